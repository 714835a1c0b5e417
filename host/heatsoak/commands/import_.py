"""`heatsoak import`: store logs as runs, and place captures in theirs."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.commands._files import add_reading_flags, print_import, progress_bar, reading_options
from heatsoak.commands._options import add_tag_option, finite_number
from heatsoak.core.import_request import unix_time
from heatsoak.core.wording import printable
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.results.imported import ImportedRun
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="logs, captures, traces or run archives")
    parser.add_argument("--run", metavar="ID", help="the run that a capture belongs to (default: found by its clocks)")
    parser.add_argument("--offset-s", type=finite_number, metavar="S", help="where in that run the capture starts")
    parser.add_argument("--device", metavar="NAME", help="the device that was recorded (default: the file's name)")
    parser.add_argument("--name", help="a name for the run (default: the file's name)")
    parser.add_argument("--ambient-c", type=finite_number, metavar="C", help="the room's temperature")
    parser.add_argument(
        "--date",
        type=unix_time,
        help="when it began, as in 2025-03-01T22:30 (default: from the file)",
    )
    parser.add_argument("--skip-repeated", action="store_true", help="store no file that has been imported before")
    add_tag_option(parser, "tag the run")
    add_store_option(parser)
    add_json_option(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.store import open_store

    imported, failures = [], 0
    with open_store(args.store) as store:
        for path in args.files:
            try:
                imported.append(_import_file(path, store, args))
            except (HeatsoakError, OSError) as error:
                if len(args.files) == 1:
                    raise
                # One bad file in a folder should not cost the user the rest.
                failures += 1
                print(f"heatsoak: {printable(error)}", file=sys.stderr)
                continue
            if not args.json:
                print_import(path, imported[-1])
    if args.json:
        print_json([one.model_dump(mode="json") for one in imported])
    return HeatsoakError.exit_code if failures else 0


def _import_file(path: Path, store: Store, args: argparse.Namespace) -> ImportedRun:
    from heatsoak.services.imports import describe_import, import_file

    with progress_bar(path) as progress:
        options = replace(
            reading_options(args, progress),
            run=args.run,
            offset_s=args.offset_s,
            device=args.device,
            name=args.name,
            tags=dict(args.tag),
            ambient_c=args.ambient_c,
            started_at=args.date,
            skip_repeated=args.skip_repeated,
        )
        imported = import_file(store, path, options)
    try:
        return describe_import(store, imported)
    except KeyboardInterrupt:
        # Too late to stop it, and a second import would store it twice.
        print(printable(f"{path}: already stored whole, as {imported.run.id}"), file=sys.stderr)
        raise
