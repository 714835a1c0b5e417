"""The budget table's levels beside the heaviest that each simulated phone really holds.

    python tests/benchmarks/budget_table.py [--phones 18] [--first-seed 300]

Each phone has one run of 30 minutes in a stated room: a calibration, then the top level. A level holds if under 1% of
the seconds are slow, on a phone that starts as warm as the table assumes. "Without end" is an hour.
"""

import argparse
import random
import sys
import tempfile
from bisect import bisect_left
from collections import Counter
from functools import cache
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.services.profiles import budget_table
from heatsoak.simulator.game import Game
from heatsoak.simulator.governors import GOVERNORS, RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design, Handset
from heatsoak.store import open_store
from heatsoak_agent.model.priors import SKIN
from support.profiles import add_played, calibrated

SHAPES = [*GOVERNORS, *RETAIL_GOVERNORS]
ROOMS_C, HOUR_S = (15, 20, 25, 30), 3600
KINDS = ("too heavy", "the heaviest that holds", "one under it", "two or more under it")


def phone(seed):
    rng, shape = random.Random(seed), SHAPES[seed % len(SHAPES)]
    design = Design.retail(shape, seed) if shape in RETAIL_GOVERNORS else Design(governor=shape).varied(seed)
    return design, Game(frame_mcycles=rng.uniform(12, 14.2)), round(rng.uniform(20, 28))


@cache
def slow_seconds(seed, room_c, level):
    design, game, _ = phone(seed)
    handset, slow = Handset(design, game, room_c), []
    handset.level = level
    handset.die_c = handset.skin_c = handset.battery_c = room_c + SKIN.idle_rise_c
    for t_s in range(HOUR_S):
        handset.advance(1.0)
        slow += [t_s] * (handset.fps < 0.95 * game.target_fps)
    return slow


def heaviest_held(seed, room_c, seconds):
    """-1 if no level holds."""

    def fails(level):
        return bisect_left(slow_seconds(seed, room_c, level), seconds) >= seconds / 100

    return bisect_left(range(Game().levels), True, key=fails) - 1


def record(store, seed):
    design, game, room_c = phone(seed)
    add_played(store, str(seed), design, game, calibrated, ambient_c=room_c, seconds=1800, model=str(seed))


def shortfalls(model):
    """For each row, how many levels it is under the heaviest that holds."""
    for row in model.apps[0].budgets:
        if row.ambient_c in ROOMS_C:
            held = heaviest_held(int(model.id), row.ambient_c, row.horizon_s or HOUR_S)
            yield row.horizon_s, held - (-1 if row.level is None else row.level)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--phones", type=int, default=18)
    parser.add_argument("--first-seed", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        for seed in range(args.first_seed, args.first_seed + args.phones):
            record(store, seed)
        rows = [row for model in budget_table(store).models for row in shortfalls(model)]
    for horizon_s in (600, 1200, None):
        counts = Counter(KINDS[1 + max(-1, min(2, under))] for of_s, under in rows if of_s == horizon_s)
        label = f"{horizon_s} s" if horizon_s else "without end"
        print(f"{label:12}", ", ".join(f"{kind} {counts[kind]}" for kind in KINDS))
    print(f"The worst row is {-min(under for _, under in rows)} levels too heavy.")


if __name__ == "__main__":
    main()
