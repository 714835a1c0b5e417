"""How right the what-if answers are: on the real Pixel 7 runs, and on the simulator's four governors.

python tests/benchmarks/what_if.py [--phones N] [--first-seed N]
"""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers import importer_for
from heatsoak.profiles import refit
from heatsoak.profiles.what_if import Question, what_if
from heatsoak.simulator.game import Game
from heatsoak.simulator.governors import GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak.simulator.phone import Model
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store
from support.needs import shared
from support.profiles import add_run, blind, truth

ROOM_C = 24.0
#: Any governor, seen through the battery's temperature and the frame rate alone.
BLIND = "blind"
QUESTIONS = {
    "10 °C warmer": Question(warmer_c=10),
    "5 °C cooler": Question(warmer_c=-5),
    "for 20 minutes": Question(minutes=20),
    "20% less GPU work": Question(gpu_work=0.8),
    "all three": Question(warmer_c=10, minutes=20, gpu_work=0.8),
}


def pixel7(store):
    folder = shared("corpus/traces")
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    print("Pixel 7: the stock governor's profile at 10 °C, asked about 30 °C (fps over the last quarter)")
    path = folder / "pixel7-3d-stock-amb10.csv"
    run = importer_for(path).load(path, store, ImportOptions(device="Pixel 7", ambient_c=10)).run
    refit.set_included(store, run, True)  # it was heated beforehand, which makes it invalid
    result = what_if(store, run, Question(ambient_c=30)).model_dump()
    fps, unchanged = result["answer"]["fps"], result["as_run"]["fps"]["value"]
    print(f"  predicted {fps['value']:.1f} ({fps['low']:.1f} to {fps['high']:.1f}); at 10 °C {unchanged:.1f}")
    print("  predicted draw {value:.2f} W ({low:.2f} to {high:.2f})".format(**result["answer"]["power_w"]))
    for name in sorted(trace["name"] for trace in index if trace["name"].endswith("amb30")):
        rows = (folder / f"{name}.csv").read_text(encoding="utf-8").split()
        columns = dict(zip(rows[0].split(","), zip(*(row.split(",") for row in rows[1:]), strict=True), strict=True))
        actual, watts = (fmean(map(float, columns[each][-len(rows) // 4 :])) for each in ("fps", "power_w"))
        errors = f"error {fps['value'] / actual - 1:+.0%}, assuming no change {unchanged / actual - 1:+.0%}"
        inside = "inside" if fps["low"] <= actual <= fps["high"] else "outside"
        print(f"  {name}: measured {actual:.1f} at {watts:.2f} W, {errors}, {inside}")


def one_phone(store, group, seed):
    """One 30-minute run, then each question against what the simulator really does."""
    governor = list(GOVERNORS)[seed % len(GOVERNORS)] if group == BLIND else group
    design, game = Design(governor=governor).varied(seed), Game(frame_mcycles=13.0 + seed % 3)
    name = f"phone-{seed}"
    if group == BLIND:
        name = add_run(store, name, design, game, ROOM_C, 1800, model=name, alter=blind).id
    else:
        session = Session(store, Scenario(name, Model(name, design), name, game, ambient_c=ROOM_C), name, 1.8e9, seed)
        session.play(1800)
        session.finish()
    before = truth(design, game, ROOM_C)
    for label, question in QUESTIONS.items():
        answer = what_if(store, store.run(name), question).answer.model_dump()
        lighter = replace(game, frame_mcycles=game.frame_mcycles * (question.gpu_work or 1))
        # A governor swings, so the rate at a given minute is the mean over the 8 minutes about it.
        length = (round(60 * question.minutes) + 240, 480) if question.minutes else (7200, 1920)
        throttle_s, fps = truth(design, lighter, ROOM_C + (question.warmer_c or 0), *length)
        throttle_s = None if question.minutes and (throttle_s or 0) > 60 * question.minutes else throttle_s
        until, rate = answer["time_to_throttle_s"], answer["fps"]
        timed = throttle_s and until["value"] is not None
        yield {
            "group": group,
            "question": label,
            "rate": abs(rate["value"] / fps - 1),
            "unchanged rate": abs(before[1] / fps - 1),
            "rate covered": rate["low"] <= round(fps, 1) <= rate["high"],
            "throttles": (until["value"] is None) == (throttle_s is None),
            "time": abs(until["value"] / throttle_s - 1) if timed else None,
            "unchanged time": abs(before[0] / throttle_s - 1) if timed and before[0] else None,
            "time covered": until["low"] <= throttle_s <= (until["high"] or 1e9) if timed else None,
        }


def report(label, cases):
    def over(average, field):
        values = [case[field] for case in cases if case[field] is not None]
        return f"{average(values):.1%}" if values else "-"

    parts = [
        f"{what} {over(average, what)} (unchanged {over(average, f'unchanged {what}')}),"
        f" covered {over(fmean, f'{what} covered')}"
        for what, average in (("rate", fmean), ("time", median))
    ]
    print(f"  {label:18} {len(cases):3} cases: {'; '.join(parts)}; throttles or not {over(fmean, 'throttles')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phones", type=int, default=4, help="for each governor")
    parser.add_argument("--first-seed", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        pixel7(store)
        seeds = iter(range(args.first_seed, sys.maxsize))
        groups = [*GOVERNORS, BLIND]
        cases = [case for each in groups for _ in range(args.phones) for case in one_phone(store, each, next(seeds))]
    print("Simulator: mean error of the frame rate, median error of the time to throttle")
    for group in groups:
        report(group, [case for case in cases if case["group"] == group])
    for question in QUESTIONS:
        report(question, [case for case in cases if case["question"] == question and case["group"] != BLIND])


if __name__ == "__main__":
    main()
