"""`heatsoak import`: store logs as runs, and place captures in theirs."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak.commands import add_json_option, add_store_option, print_json
from heatsoak.commands._files import importer_flags, progress_bar
from heatsoak.commands._options import add_tag_option, finite_number
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.wording import duration, printable
from heatsoak.importers import add_importer_flags, importer_for
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="logs, captures, traces or run archives")
    parser.add_argument("--run", metavar="ID", help="the run that a capture belongs to (default: found by its clocks)")
    parser.add_argument("--offset-s", type=finite_number, metavar="S", help="where in that run the capture starts")
    parser.add_argument("--device", metavar="NAME", help="the device that was recorded (default: the file's name)")
    parser.add_argument("--name", help="a name for the run (default: the file's name)")
    parser.add_argument("--ambient-c", type=finite_number, metavar="C", help="the room's temperature")
    add_tag_option(parser, "tag the run")
    add_store_option(parser)
    add_json_option(parser)
    add_importer_flags(parser)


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
                _print_import(path, imported[-1])
    if args.json:
        print_json(imported)
    return HeatsoakError.exit_code if failures else 0


def _import_file(path: Path, store: Store, args: argparse.Namespace) -> dict[str, Any]:
    from heatsoak.analysis.listing import describe_import

    importer = importer_for(path)
    with progress_bar(path) as progress:
        options = ImportOptions(
            run=args.run,
            offset_s=args.offset_s,
            device=args.device,
            name=args.name,
            tags=dict(args.tag),
            ambient_c=args.ambient_c,
            flags=importer_flags(args),
            progress=progress,
        )
        imported = importer.load(path, store, options)
    try:
        return describe_import(store, imported)
    except KeyboardInterrupt:
        # Too late to stop it, and a second import would store it twice.
        print(printable(f"{path}: already stored whole, as {imported.run.id}"), file=sys.stderr)
        raise


def _print_import(path: Path, run: dict[str, Any]) -> None:
    place = (
        f", at {run['offset_s']:.3f} s of run {run['parent']}" if run["parent"] and run["offset_s"] is not None else ""
    )
    kind = "capture" if run["kind"] == "capture" else "run"
    done = "attached to" if run["attached"] else "stored as"
    print(printable(f"{path}: {done} {kind} {run['id']} ({duration(run['duration_s'])}{place})"))
    for warning in run["warnings"]:
        print("  note:", printable(warning))
    if run["summary"]:
        print(" ", printable(run["summary"]["verdict"]))
