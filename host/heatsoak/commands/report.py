"""`heatsoak report`: a run's verdict, on the terminal or in a file."""

from __future__ import annotations

import argparse
from pathlib import Path

from heatsoak.commands import add_json_option, add_store_option
from heatsoak.commands._files import print_written
from heatsoak.commands._options import add_run_argument
from heatsoak.exports import REPORTS, format_of, whole_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write a file: .html, .md, .json or .txt")
    parser.add_argument("--format", choices=REPORTS, help="by default text, or what the file's name says")
    parser.add_argument("--all", action="store_true", help="also show how good the temperature forecasts were")
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.exports.report import render
    from heatsoak.store import open_store

    kind = args.format or (format_of(args.output, REPORTS) if args.output else "json" if args.json else "text")
    with open_store(args.store) as store:
        chosen = store.run(args.run)
        report = render(store, chosen, kind, args.all)
    if args.output:
        with whole_file(args.output) as partial:
            partial.write_text(report, encoding="utf-8")
        print_written(chosen, kind, args.output, args.json)
    else:
        print(report, end="")
    return 0
