"""Three stepped minutes against three steady ones, on the simulator's phones: `bench_steps.py [PHONES [FIRST_SEED]]`.

Each governor has that many phones, in rooms of 18 to 30 °C, and every other one has the mixed load's CPU work. The
"usual" phones are the simulator's own, which all share their heat between the GPU and the rest much as the model's
priors do. The "diverse" ones are the same with GPUs of 0.6 to 1.8 times the power, and screens of 0.3 to 1.6 W.

The truth is the mean clock in the last third of 90 minutes flat out. Both loads go through the real recorder and the
same forecast; the steady one runs flat out from the start.
"""

import math
import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.analysis.summary import run_summary
from heatsoak.core.estimate import mean_of
from heatsoak.profiles import bench
from heatsoak.simulator.governors import RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak.store import open_store
from support.bench import run_bench, truth, with_limit
from support.simulated_play import GOVERNORS


def without_power(reading):
    return {name: value for name, value in reading.items() if name != "power_w"}


def phones(count, first_seed, diverse):
    for number, governor in enumerate((*GOVERNORS, *RETAIL_GOVERNORS)):
        for seed in range(first_seed + number * count, first_seed + (number + 1) * count):
            retail, rng = governor in RETAIL_GOVERNORS, random.Random(f"bench {seed}")
            design = Design.retail(governor, seed) if retail else Design(governor, scales_cpu=True).varied(seed)
            room = {"ambient_c": rng.uniform(18, 30), "cpu_w": (0.3, 0.9)[seed % 2]}
            if diverse:
                gpu_top_w = design.gpu_top_w * 0.6 * 3 ** rng.random()
                design = replace(design, gpu_top_w=gpu_top_w, screen_w=rng.uniform(0.3, 1.6))
            yield seed, design, room


def forecast(store, design, **options):
    run = run_bench(store, design, **options)
    began_s = bench.progress_of(run).began_s
    top = bench.flat_out(store, run, began_s, run_summary(store, run))
    return top.peak and top.seconds >= bench.LEAST_FLAT_OUT_S and bench.forecast(store, run, began_s, top.peak)


def scored(estimate, true):
    value, low, high = (math.inf if end is None else end for end in (estimate.value, estimate.low, estimate.high))
    return abs(value / true - 1), low <= true <= high


def compared(count, first_seed, kind):
    diverse, open_phone = kind
    cases, clock_errors = [], []
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        for seed, design, room in phones(count, first_seed, diverse):
            options = {"seed": seed, "alter": with_limit(design) if open_phone else without_power, **room}
            cases.append(([forecast(store, design, steady=s, **options) for s in (False, True)], truth(design, **room)))
    shown = "limit and power shown" if open_phone else "neither shown"
    lines = [f"{len(cases)} {'diverse' if diverse else 'usual'} phones, {shown}:"]
    for column, name in enumerate(("stepped", "steady")):
        both = [(pair[column], true) for pair, true in cases if all(pair)]
        errors, covered = zip(*(scored(found.gpu_mhz, mhz) for found, (_, mhz) in both), strict=True)
        times = [scored(found.time_to_throttle_s, true_s) for found, (true_s, _) in both if true_s]
        clock_errors.append(errors)
        lines.append(
            f"  {name:8}{sum(bool(pair[column]) for pair, _ in cases)} answered. Clock: mean error "
            f"{statistics.fmean(errors):.1%}, median {statistics.median(errors):.1%}, covered "
            f"{statistics.fmean(covered):.0%}. Time to throttle: median error "
            f"{statistics.median(error for error, _ in times):.0%}, covered {statistics.fmean(c for _, c in times):.0%}"
        )
    gain = mean_of([steady - stepped for stepped, steady in zip(*clock_errors, strict=True)])
    return "\n".join([*lines, f"  The steps save {gain.value:.1%} (90%: {gain.low:.1%} to {gain.high:.1%})"])


def main(count=4, first_seed=200):
    print("Simulated. Errors are of the phones that both loads gave an answer for.")
    with ProcessPoolExecutor(4) as pool:
        for text in pool.map(partial(compared, count, first_seed), product((False, True), (True, False))):
            print(text, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
