"""`heatsoak place`: place a stored capture in a run, or move it."""

from __future__ import annotations

import argparse

from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.commands._files import print_import
from heatsoak.commands._options import finite_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", metavar="CAPTURE", help="a stored capture: its id, the start of its id, or its name")
    parser.add_argument("--run", metavar="ID", help="the run that it belongs to (default: found by its clocks)")
    parser.add_argument("--offset-s", type=finite_number, metavar="S", help="where in that run it starts")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.services.imports import describe_import
    from heatsoak.services.placing import place_capture
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        placed = describe_import(store, place_capture(store, store.run(args.capture), args.run, args.offset_s))
    if args.json:
        print_json(placed.model_dump(mode="json"))
    else:
        print_import(args.capture, placed)
    return 0
