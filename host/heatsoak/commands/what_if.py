"""`heatsoak what-if`: a run's content in another room, for a given time, or with more or less GPU work."""

from __future__ import annotations

import argparse

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.commands._estimates import worded_text
from heatsoak.commands._options import add_run_argument, factor, finite_number
from heatsoak.core.wording import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    room = parser.add_mutually_exclusive_group()
    room.add_argument("--warmer-c", type=finite_number, metavar="C", help="a room this much warmer; negative is cooler")
    room.add_argument("--ambient-c", type=finite_number, metavar="C", help="a room at this temperature")
    parser.add_argument("--minutes", type=finite_number, metavar="N", help="the session's length (default: endless)")
    parser.add_argument("--gpu-work", type=factor, metavar="FACTOR", help="0.8 or 80%% is 20%% less GPU work")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.services.profiles import Question, what_if
    from heatsoak.store import open_store

    question = Question(args.warmer_c, args.ambient_c, args.minutes, args.gpu_work)
    with open_store(args.store) as store:
        result = what_if(store, store.run(args.run), question)
    if args.json:
        print_json(result.model_dump(mode="json"))
        return 0
    print(printable(result.sentence), end="\n\n")
    rows = [[one.label, worded_text(one), worded_text(one.unchanged)] for one in result.figures]
    columns = 3 if any(one.unchanged for one in result.figures) else 2
    print_table(["", "What if", "As run, endless"][:columns], [row[:columns] for row in rows])
    runs = counted(result.runs, "simulated run" if result.provenance == "simulated" else "run")
    print(f"\nEstimated from {runs}, with 90% intervals.", *map(printable, result.caveats), sep="\n")
    return 0
