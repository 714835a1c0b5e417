"""Three stepped minutes against three steady ones, on the simulator's phones: `bench_steps.py [PHONES [FIRST_SEED]]`.

Each of the governors has that many phones, in rooms of 18 to 30 °C, and every other one has the mixed load's CPU work.
The truth is the mean clock in the last third of 90 minutes flat out. Both loads go through the real recorder and the
same forecast; the steady one runs flat out from the start.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.analysis.summary import run_summary
from heatsoak.profiles import bench
from heatsoak.simulator.governors import RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak.store import open_store
from support.bench import run_bench, truth, with_limit
from support.simulated_play import GOVERNORS


def on_a_charger(design):
    return lambda reading: {name: value for name, value in with_limit(design)(reading).items() if name != "power_w"}


SIGHTS = {"publishes its limit": with_limit, "the same, power hidden": on_a_charger, "limit unknown": lambda _: dict}


def phones(count, first_seed):
    for number, governor in enumerate((*GOVERNORS, *RETAIL_GOVERNORS)):
        for seed in range(first_seed + number * count, first_seed + (number + 1) * count):
            retail = governor in RETAIL_GOVERNORS
            design = Design.retail(governor, seed) if retail else Design(governor, scales_cpu=True).varied(seed)
            yield seed, design, {"ambient_c": random.Random(seed).uniform(18, 30), "cpu_w": (0.3, 0.9)[seed % 2]}


def forecast(store, design, **options):
    run = run_bench(store, design, **options)
    began_s = bench.progress_of(run).began_s
    top = bench.flat_out(store, run, began_s, run_summary(store, run))
    return top.peak and top.seconds >= bench.LEAST_FLAT_OUT_S and bench.forecast(store, run, began_s, top.peak)


def main(count=3, first_seed=100):
    cases = [(seed, design, room, truth(design, **room)) for seed, design, room in phones(count, first_seed)]
    print(f"{len(cases)} simulated phones. Errors are of those that both loads gave an answer for.")
    print(f"{'':24}{'':9}answered  clock: mean  median  covered   time to throttle: median  covered")
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        for sight, alter in SIGHTS.items():
            answers = [
                [forecast(store, design, seed=seed, steady=s, alter=alter(design), **room) for s in (False, True)]
                for seed, design, room, _ in cases
            ]
            for column, name in enumerate(("stepped", "steady")):
                both = [(pair[column], case[3]) for pair, case in zip(answers, cases, strict=True) if all(pair)]
                clock = [scored(found.gpu_mhz, mhz) for found, (_, mhz) in both]
                time = [scored(found.time_to_throttle_s, true_s) for found, (true_s, _) in both if true_s]
                (errors, covered), (time_errors, time_covered) = zip(*clock, strict=True), zip(*time, strict=True)
                print(
                    f"{sight:24}{name:9}{sum(bool(pair[column]) for pair in answers):8}"
                    f"{statistics.fmean(errors):13.1%}{statistics.median(errors):8.1%}{statistics.fmean(covered):9.0%}"
                    f"{statistics.median(time_errors):27.0%}{statistics.fmean(time_covered):9.0%}",
                    flush=True,
                )


def scored(estimate, true):
    value, low, high = (float("inf") if end is None else end for end in (estimate.value, estimate.low, estimate.high))
    return abs(value / true - 1), low <= true <= high


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
