"""Harms real agents, hosts and a database, then checks that every spooled reading is stored exactly once.

    python tests/benchmarks/faults.py --engine sqlite --faults 1000 --agents 8 --seed 1

The seed fixes each schedule; where a fault lands in the code is still up to the machine. Linux only.
"""

import argparse
import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.faults.audit import HARMLESS
from support.faults.lab import Lab
from support.faults.parts import PRIVATE_MOUNTS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--agents", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pause-s", type=float, default=2, help="the longest rest between harms to one process")
    parser.add_argument("--minutes", type=float, default=60, help="stop harming after this long, whatever the count")
    parser.add_argument("--no-mishaps", action="store_true", help="leave out clones, reused ids, restores and the like")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.in_namespace:
        os.execvp(PRIVATE_MOUNTS[0], [*PRIVATE_MOUNTS, sys.executable, *sys.argv, "--in-namespace"])
    with Lab(args.engine, args.agents, args.seed, not args.no_mishaps) as lab:
        lab.open()
        lab.harm(args.faults, args.pause_s, args.minutes * 60)
        readings = lab.settle()
    print(
        json.dumps(
            {"total": lab.faults.total(), "faults": dict(lab.faults.most_common()), "readings": readings}, indent=2
        )
    )
    return int(any(count for finding, count in readings.items() if finding not in HARMLESS))


if __name__ == "__main__":
    sys.exit(main())
