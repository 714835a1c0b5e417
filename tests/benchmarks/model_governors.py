"""The advice on each of the simulator's governors, driving a whole game for an hour. Everything here is simulated.

    python tests/benchmarks/model_governors.py [--phones 2] [--first-seed 0]

`cold` has never seen the phone. `learned` has the profile of 40 minutes at the top level in another room. `patient` has
no model: it goes down when a busy GPU misses frames, and up after 450 good seconds. Slow seconds and work count play
only, and work is relative to the best fixed level, chosen with hindsight.
"""

import argparse
import random
from statistics import fmean

from heatsoak.simulator.game import WHOLE_GAME, Game
from heatsoak.simulator.governors import GOVERNORS, RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design, Handset
from heatsoak_agent.model import Adviser, Goal

GAME = Game(frame_mcycles=13.0, scenes=WHOLE_GAME)
TOP = GAME.levels - 1


def play(design, room_c, controller, level=TOP // 2, seconds=3600):
    """The share of slow seconds, the mean work, and the number of changes."""
    phone, slow, work, changes = Handset(design, GAME, room_c), [], [], 0
    phone.level = level
    for _ in range(seconds):
        phone.advance(1.0)
        if phone.scene.is_play and phone.scene.cpu <= 1.5:
            slow.append(phone.fps < 0.95 * GAME.target_fps)
            work.append(GAME.mcycles(phone.level, phone.t_s) * phone.fps)
        level = min(TOP, max(0, controller(phone)))
        changes += level != phone.level
        phone.level = level
    return fmean(slow), fmean(work), changes


def advised(adviser, obeys=True):
    def controller(phone):
        adviser.observe(phone.reading())
        return adviser.advise()["budget"]["level"] if obeys else TOP

    return controller


def patient():
    good = 0

    def controller(phone):
        nonlocal good
        if phone.fps >= 0.95 * GAME.target_fps:
            good = (good + 1) % 450
            return phone.level + (good == 0)
        good = 0 if phone.gpu_util > 0.96 else good
        return phone.level - (phone.gpu_util > 0.96)

    return controller


def one_phone(governor, seed):
    design = Design.retail(governor, seed) if governor in RETAIL_GOVERNORS else Design(governor).varied(seed)
    rng, goal = random.Random(f"rooms {seed}"), Goal(target_fps=GAME.target_fps, levels=GAME.levels)
    room_c, earlier = rng.uniform(19, 26), Adviser(goal)
    play(design, rng.uniform(19, 26), advised(earlier, obeys=False), TOP, 2400)
    for level in range(TOP, -1, -1):
        slow, best, _ = play(design, room_c, lambda phone: phone.level, level)
        if slow <= 0.01:
            break
    runs = {
        "cold": play(design, room_c, advised(Adviser(goal))),
        "learned": play(design, room_c, advised(Adviser(goal, earlier.profile()))),
        "patient": play(design, room_c, patient(), TOP),
    }
    return {name: (slow, work / best, changes) for name, (slow, work, changes) in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phones", type=int, default=2, help="for each governor")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    print("slow seconds / work / changes an hour")
    for governor in (*RETAIL_GOVERNORS, *GOVERNORS):
        phones = [one_phone(governor, seed) for seed in range(args.first_seed, args.first_seed + args.phones)]
        means = {name: map(fmean, zip(*(phone[name] for phone in phones), strict=True)) for name in phones[0]}
        print(f"{governor:20}", *("{} {:.2%} / {:.2f} / {:<4.0f}".format(n, *m) for n, m in means.items()), flush=True)


if __name__ == "__main__":
    main()
