"""`heatsoak export`: a run as a file for another tool, or for another host."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from heatsoak.commands import add_json_option, add_store_option
from heatsoak.commands._files import print_written, progress_bar
from heatsoak.commands._options import add_run_argument
from heatsoak.exports import EXPORTS, export, file_name, format_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="a .csv, .parquet, .pftrace or .heatsoak file to write"
    )
    parser.add_argument("--format", choices=EXPORTS, help="by default what the file's name says, or csv")
    parser.add_argument(
        "--series", metavar="A,B", default="", help="only these series; tables have frame_ms only if it is named"
    )
    add_store_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.analysis.tabular import raw_values_from_s
    from heatsoak.store import open_store

    kind = args.format or (format_of(args.output, EXPORTS) if args.output else "csv")
    with open_store(args.store) as store:
        chosen = store.run(args.run)
        path = args.output or Path(file_name(chosen, EXPORTS[kind]))
        names = [name.strip() for name in args.series.split(",") if name.strip()]
        with progress_bar(path) as progress:
            export(store, chosen, kind, path, names, progress)
    if (from_s := raw_values_from_s(chosen)) is not None:
        print(f"heatsoak: the raw values up to {from_s:.0f} s have expired, so it starts there", file=sys.stderr)
    print_written(chosen.id, kind, path, args.json)
    return 0
