"""How often the build report fails an unchanged build, and how often it catches 8% more GPU work in one scene.

Usage: python tests/benchmarks/nightly_gate.py [--seed N] [--released PYTHON]

Twenty simulated phones of five models, each model with a retail governor of its own, play three scenes for 20 minutes
on each of 200 nights. The room is drawn anew each night from 21 to 27 °C. Phones of one model differ in their cooling
and power, each run's content varies by 1%, and the GPU's load is read with 3% of noise. To keep the cost down, each
phone and scene is simulated twice at every half degree, and the nights draw on those runs.

PYTHON is an interpreter with release 1de2286 installed. That release has no build report, so the same runs go through
its own summaries and `check --baseline`.
"""

import argparse
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.selection import Judged

try:
    from heatsoak.core.records import Column, Run
except ModuleNotFoundError:  # under the released interpreter
    from heatsoak.records import Column, Run

NIGHTS, SECONDS, PHONES_PER_MODEL, DRAWS = 200, 1200, 4, 2
ROOMS_C = [21 + step / 2 for step in range(13)]
SCENES = {"menu": 7.0, "city": 12.5, "forest": 14.0}
HEAVIER_SCENE, HEAVIER = "city", 1.08
BASELINE_NIGHTS = (1, 3, 10)


def simulated_runs(seed):
    """By (model, phone, scene, whether it is heavier, room, draw): each series' values, a second apart."""
    from heatsoak.simulator.game import Game
    from heatsoak.simulator.governors import RETAIL_GOVERNORS
    from heatsoak.simulator.handset import Design, Handset

    rng, noise = random.Random(seed), np.random.default_rng(seed)
    loads = [*((scene, False) for scene in SCENES), (HEAVIER_SCENE, True)]
    for number, governor in enumerate(RETAIL_GOVERNORS):
        model = Design.retail(governor, 100 * seed + number)
        for phone in range(PHONES_PER_MODEL):
            cooling, power = rng.gauss(1, 0.03), rng.gauss(1, 0.04)
            design = replace(
                model, frame_to_air_k_per_w=model.frame_to_air_k_per_w * cooling, gpu_top_w=model.gpu_top_w * power
            )
            for (scene, heavier), room_c, draw in ((a, b, c) for a in loads for b in ROOMS_C for c in range(DRAWS)):
                game = Game(frame_mcycles=SCENES[scene] * (HEAVIER if heavier else 1) * rng.gauss(1, 0.01))
                handset, rows = Handset(design, game, room_c + rng.gauss(0, 0.3), rng.getrandbits(32)), []
                for _ in range(SECONDS + 1):
                    rows.append(handset.reading())
                    handset.advance(1.0)
                values = dict(zip(rows[0], np.array([list(row.values()) for row in rows]).T, strict=True))
                values["gpu_util"] = (values["gpu_util"] * noise.normal(1, 0.03, len(rows))).clip(0, 1)
                yield (governor, phone, scene, heavier, room_c, draw), values


def recording_of(values):
    """The room is not stated, as in most labs."""
    columns = {name: Column(values["t_s"], series) for name, series in values.items() if name != "t_s"}
    return Recording(Run("run", "phone", duration_s=SECONDS), columns)


def nights(summaries, seed):
    """For each night, the runs of an unchanged build and of a heavier one."""
    rng = random.Random(seed)
    places = sorted({key[:3] for key in summaries})
    for night in range(NIGHTS + max(BASELINE_NIGHTS)):
        room_c, draws = rng.choice(ROOMS_C), [rng.randrange(DRAWS) for _ in places]
        builds = []
        for heavier in (False, True):
            runs = []
            for (model, phone, scene), draw in zip(places, draws, strict=True):
                device, tags = f"{model} {phone}", {"build": str(night), "scene": scene}
                run = Run(f"{night} {device} {scene}", device, started_at=night, tags=tags)
                summary = summaries[model, phone, scene, heavier and scene == HEAVIER_SCENE, room_c, draw]
                runs.append(Judged(run, summary, device, model))
            builds.append(runs)
        yield builds


def trials(summaries, seed, count):
    """Each night's two builds, and the unchanged runs of the `count` nights before, newest first."""
    every = list(nights(summaries, seed))
    for night in range(max(BASELINE_NIGHTS), len(every)):
        yield *every[night], [one for before, _ in reversed(every[night - count : night]) for one in before]


def score_report(summaries, seed):
    from heatsoak.analysis.build import judge_build
    from heatsoak.analysis.earlier import Earlier
    from heatsoak.analysis.gate import Rules
    from heatsoak.analysis.night import UnderTest

    class InMemory(list):
        def of(self, one):
            kin = one.kin
            return Earlier([other for other in self if other.kin == kin])

        def newest_build(self, *_):
            return []

    def report(runs, earlier):
        return judge_build("build", {}, UnderTest(runs, []), InMemory(earlier), [], Rules())

    for count in BASELINE_NIGHTS:
        failed = caught = placed = everywhere = 0
        for same, heavier, earlier in trials(summaries, seed, count):
            failed += report(same, earlier).exit_code != 0
            cells = [cell for cell in report(heavier, earlier).cells if cell.outcome == "regressed"]
            explained = [one for one in cells if one.scene == HEAVIER_SCENE and one.causes[0].kind == "gpu_work"]
            caught += bool(explained)
            placed += bool(cells) and explained == cells
            everywhere += explained == cells and len(cells) == len({one.model for one in heavier})
        print(
            f"build report, baseline of {count:2}: an unchanged build fails {failed} of {NIGHTS} nights; "
            f"the heavier one is caught on {caught}, placed and explained on {placed}, "
            f"and on every model on {everywhere}"
        )


def score_released(seed):
    """Runs under the released interpreter, which is sent each run's values."""
    from heatsoak.analysis.gate import Gate
    from heatsoak.analysis.summary import summarise

    summaries = {}
    while sys.stdin.buffer.peek(1):
        key, values = pickle.load(sys.stdin.buffer)
        summaries[key] = summarise(recording_of(values))
    for count in BASELINE_NIGHTS:
        failed = caught = placed = 0
        for same, heavier, earlier in trials(summaries, seed, count):
            gates = {kin: Gate(baseline=[one for one in earlier if one.kin == kin]) for kin in {o.kin for o in same}}
            failed += any(gates[one.kin].apply(one)["status"] != "pass" for one in same)
            scenes = {one.workload for one in heavier if gates[one.kin].apply(one)["status"] == "fail"}
            caught += HEAVIER_SCENE in scenes
            placed += scenes == {HEAVIER_SCENE}
        print(
            f"1de2286's check, baseline of {count:2}: an unchanged build fails {failed} of {NIGHTS} nights; "
            f"the heavier one is caught on {caught} and placed on {placed}; it gives no cause"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--released", metavar="PYTHON")
    parser.add_argument("--as-released", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_released:
        score_released(args.seed)
        return
    from heatsoak.analysis.summarising import summary_from

    command = [args.released, __file__, "--as-released", "--seed", str(args.seed)]
    released = subprocess.Popen(command, stdin=subprocess.PIPE) if args.released else None
    summaries = {}
    for key, values in simulated_runs(args.seed):
        summaries[key] = summary_from(recording_of(values))
        if released:
            pickle.dump((key, values), released.stdin)
    print(
        f"{len(summaries)} simulated runs, {sum(bool(one.throttled) for one in summaries.values())} of which throttled"
    )
    if released:
        released.stdin.close()
    score_report(summaries, args.seed)
    if released:
        released.wait()


if __name__ == "__main__":
    main()
