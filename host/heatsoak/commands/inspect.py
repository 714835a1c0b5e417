"""`heatsoak inspect`: what a capture or log holds. Nothing is stored."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import add_json_option, print_json, print_table
from heatsoak.commands._files import add_reading_flags, progress_bar, reading_options
from heatsoak.core.wording import counted, duration, printable

if TYPE_CHECKING:
    from heatsoak.results.imports import Contents, SeriesContents

MARKERS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a log, capture, trace or run archive")
    add_json_option(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.services.imports import inspect_file

    with progress_bar(args.path) as progress:
        found = inspect_file(args.path, reading_options(args, progress))
    if args.json:
        print_json(found.plain())
    else:
        _print_contents(args.path, found)
    return 0


def _print_contents(path: Path, found: Contents) -> None:
    from heatsoak.results.imports import NxContents

    series, markers = found.series, found.markers
    events = [counted(count, noun) for count, noun in ((len(markers), "marker"), (found.spans, "span")) if count]
    print(printable(", ".join([f"{path}: {found.kind}", duration(found.duration_s), f"{len(series)} series", *events])))
    if series:
        print()
        print_table(
            ["series", "count", "min", "mean", "max"], (_series_row(name, stats) for name, stats in series.items())
        )
    if markers:
        print()
        print_table(["t_s", "marker"], ((f"{one.t_s:.3f}", one.text) for one in markers[:MARKERS_SHOWN]))
        if len(markers) > MARKERS_SHOWN:
            print(f"and {len(markers) - MARKERS_SHOWN} more; --json lists them all")
    if dispatches := isinstance(found, NxContents) and found.dispatches:
        print()
        print_table(["dispatch", "cycles", "chains"], ((one.id, one.cycles, len(one.chains)) for one in dispatches))
    if found.warnings:
        print()
    for warning in found.warnings:
        print("note:", printable(warning))


def _series_row(name: str, stats: SeriesContents) -> list[object]:
    return [name, stats.count, *map(_in_full, (stats.min, stats.sum / stats.count, stats.max))]


def _in_full(value: float) -> str:
    """With enough digits to be found in the file."""
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
