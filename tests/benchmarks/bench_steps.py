"""The bench's three stepped minutes against three steady ones. Everything here is simulated.

    python tests/benchmarks/bench_steps.py [TOOLS] [--phones 8] [--first-seed 5000]

Each row has that many phones of each of our nine governors, in rooms of 18 to 30 °C. Every other one has the mixed
load's CPU work. The "usual" phones are the simulator's own, which share their heat between the GPU and the rest much
as the model's priors do. The "diverse" ones have GPUs of 0.6 to 1.8 times the power, and screens of 0.3 to 1.6 W.
TOOLS is the folder of field.py, a simulator that heatsoak does not share, and adds a row of its phones.

The truth is the mean clock in the last third of 90 minutes flat out. Both loads go through the real recorder and the
same forecast; the steady one runs flat out throughout. "Governor known" is the clock at which the fitted heat line
reaches the temperature that the phone really holds, so it is the error that is left for steps to reduce.
"""

import argparse
import importlib
import math
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.analysis.summary import run_summary
from heatsoak.core.estimate import mean_of
from heatsoak.profiles import bench
from heatsoak.profiles.evidence import evidence_until
from heatsoak.profiles.what_if import lone_predictor
from heatsoak.simulator.governors import GOVERNORS, RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak.store import open_store
from heatsoak_agent.app.bench import LEVELS, STEPPED_S
from heatsoak_agent.model.physics import heat_w, highest
from support.bench import TOP, player, record_bench, truth, with_limit

ALL_GOVERNORS = (*GOVERNORS, *RETAIL_GOVERNORS)


class Errors(NamedTuple):
    clock: float
    covered: bool
    governor_known: float
    #: None if the phone never throttles.
    time: float | None


def without_power(reading):
    return {name: value for name, value in reading.items() if name != "power_w"}


def ours(diverse, shows_both, seed):
    """What starts the phone afresh, and what alters its readings."""
    governor, rng = ALL_GOVERNORS[seed % len(ALL_GOVERNORS)], random.Random(f"bench {seed}")
    retail = governor in RETAIL_GOVERNORS
    design = Design.retail(governor, seed) if retail else Design(governor, scales_cpu=True).varied(seed)
    ambient_c, cpu_w = rng.uniform(18, 30), (0.3, 0.9)[seed % 2]
    if diverse:
        design = replace(design, gpu_top_w=design.gpu_top_w * 0.6 * 3 ** rng.random(), screen_w=rng.uniform(0.3, 1.6))
    return partial(player, design, ambient_c, cpu_w, seed), with_limit(design) if shows_both else without_power


def theirs(tools, seed):
    sys.path.append(tools)
    field = importlib.import_module("field")

    def start():
        phone = field.Field(field.Visit(seed, seed, phases=False))
        return lambda level: phone.step(0, (level + 1) / LEVELS) | {"fps": phone.fps * (level + 1)}

    return start, dict


def clock_at(predictor, held_c):
    constants, work = predictor.belief.constants(predictor.fit.places, predictor.fit.mean), predictor.workload.work(1)
    allowed_w = (held_c - predictor.fit.room[0]) / constants["resistance_k_per_w"]
    clocks = predictor.workload.demand.clocks
    return highest(lambda mhz: heat_w(constants, work.under(mhz), held_c) <= allowed_w, clocks.gpu_step_mhz, work.speed)


def errors(store, run, true_s, true_mhz, true_c):
    """None if the bench gives no answer."""
    summary = run_summary(store, run)
    top = bench.flat_out(store, run, 0, summary)
    if not top.peak or top.seconds < bench.LEAST_FLAT_OUT_S:
        return None
    found = bench.forecast(store, run, 0, top.peak, summary)
    known_mhz = clock_at(lone_predictor(evidence_until(store, run, STEPPED_S), TOP), true_c)
    clock, until_s = found.gpu_mhz, found.time_to_throttle_s.value
    return Errors(
        abs(clock.value / true_mhz - 1),
        clock.low <= true_mhz <= clock.high,
        abs(known_mhz / true_mhz - 1),
        true_s and (math.inf if until_s is None else abs(until_s / true_s - 1)),
    )


def stepped_and_steady(kind, seeds):
    pairs = []
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        for start, alter in map(kind, seeds):
            runs, true = [record_bench(store, start(), steady=s, alter=alter) for s in (False, True)], truth(start())
            pairs.append([errors(store, run, *true) for run in runs])
    return pairs


def show(title, pairs):
    both = [pair for pair in pairs if all(pair)]
    print(f"{title}: {len(both)} of {len(pairs)} phones were answered by both loads.")
    for name, each in zip(("stepped", "steady"), zip(*both, strict=True), strict=True):
        clock, covered, known, times = zip(*each, strict=True)
        print(
            f"  {name:8}clock {fmean(clock):.1%}, covered {fmean(covered):.0%}, governor known {fmean(known):.1%}, "
            f"time to throttle (median) {median(time for time in times if time is not None):.0%}"
        )
    for name in ("clock", "governor_known"):
        gain = mean_of([getattr(steady, name) - getattr(stepped, name) for stepped, steady in both])
        print(f"  {name}: the steps save {gain.value:.1%} (90%: {gain.low:.1%} to {gain.high:.1%})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tools", nargs="?")
    parser.add_argument("--phones", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=5000)
    args = parser.parse_args()
    rows = {
        "Usual, showing limit and power": partial(ours, False, True),
        "Usual, showing neither": partial(ours, False, False),
        "Diverse, showing both": partial(ours, True, True),
        "Diverse, showing neither": partial(ours, True, False),
    } | ({"field.py": partial(theirs, args.tools)} if args.tools else {})
    count, found = args.phones * len(ALL_GOVERNORS), []
    seeds = [range(args.first_seed + row * count, args.first_seed + (row + 1) * count) for row in range(len(rows))]
    with ProcessPoolExecutor() as pool:
        for title, pairs in zip(rows, pool.map(stepped_and_steady, rows.values(), seeds), strict=True):
            show(title, pairs)
            found += pairs * (title != "field.py")
    show("All of ours", found)


if __name__ == "__main__":
    main()
