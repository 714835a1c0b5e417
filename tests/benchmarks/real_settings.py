"""A ladder of "30", "NFRU 30 to 60", "NSS 60" and "native 60", played for an hour. Everything here is simulated.

    python tests/benchmarks/real_settings.py [--room-c 27]

A slow second is one of play under 95% of its own level's target. The phone is new, and no limit is stated.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from heatsoak.simulator.governors import RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak_agent.model import Adviser
from support.real_settings import GOAL, LEVELS, play


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--room-c", type=float, default=27)
    room_c = parser.parse_args().room_c
    for seed, governor in enumerate(RETAIL_GOVERNORS):
        design = Design.retail(governor, seed)
        played, fixed = play(design, room_c, Adviser(GOAL)), play(design, room_c, None)
        counts = Counter(level for _, level, _ in played.seconds)
        shares = ", ".join(f"{name} {counts[i] / len(played.seconds):.0%}" for i, name in enumerate(LEVELS))
        changes = f"{played.changes_in_play} changes in play and {played.changes_between} between"
        print(f"{governor}: slow {played.slow:.2%} (native 60: {fixed.slow:.0%}); {changes}; {shares}", flush=True)


if __name__ == "__main__":
    main()
