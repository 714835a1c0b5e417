"""What the commands that read and write files share: the flags for reading, a progress bar, and the last line."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import print_json
from heatsoak.commands._options import positive_integer
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.progress import Progress, unwatched
from heatsoak.core.wording import duration, printable

if TYPE_CHECKING:
    from heatsoak.results.imported import ImportedRun


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--decimal-mark",
        choices=["point", "comma"],
        help="the decimal mark, if a file's numbers could be read either way",
    )
    logs = parser.add_argument_group("logs")
    logs.add_argument(
        "--column",
        dest="columns",
        action="append",
        default=[],
        metavar="SERIES=COLUMN[:UNIT]",
        help="read SERIES from a column, by name or by number from 1, as in t_s=stamp:ms; "
        "with no COLUMN, leave SERIES out; repeatable",
    )
    logs.add_argument("--interval-s", type=float, metavar="S", help="the time between rows, if none is logged")
    logs.add_argument("--part", metavar="NAME", help="which app, device or list to read, if the file holds several")
    logs.add_argument("--limit-c", type=float, metavar="C", help="the temperature at which the device throttles")
    captures = parser.add_argument_group("Streamline")
    captures.add_argument(
        "--shader-cores", type=positive_integer, metavar="N", help="the GPU's shader cores, if the capture has it wrong"
    )
    captures.add_argument("--gpu", metavar="NAME", help="the GPU of a text export, such as Mali-G720")


def reading_options(args: argparse.Namespace, progress: Progress) -> ImportOptions:
    return ImportOptions(
        columns=args.columns,
        interval_s=args.interval_s,
        decimal_mark=args.decimal_mark,
        part=args.part,
        limit_c=args.limit_c,
        gpu=args.gpu,
        shader_cores=args.shader_cores,
        progress=progress,
    )


def print_import(source: object, run: ImportedRun) -> None:
    place = f", at {run.offset_s:.3f} s of run {run.parent}" if run.parent and run.offset_s is not None else ""
    kind = "capture" if run.kind == "capture" else "run"
    done = "attached to" if run.attached else "stored as"
    print(printable(f"{source}: {done} {kind} {run.id} ({duration(run.duration_s)}{place})"))
    if run.summary:
        print(" ", printable(run.summary.verdict))
    for warning in run.warnings:
        print("  note:", printable(warning))


def print_written(subject: str, kind: str, path: Path, as_json: bool) -> None:
    if as_json:
        print_json({"id": subject, "format": kind, "path": str(path)})
    elif path.is_file():  # not into the pipe that carries the file itself
        print(printable(f"Wrote {path}"))


@contextmanager
def progress_bar(path: Path) -> Iterator[Progress]:
    """Drawn on a terminal only, and only once the work has taken half a second."""
    if not sys.stderr.isatty():
        yield unwatched
        return
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(desc=printable(path.name), total=1, delay=0.5, leave=False, bar_format=shape) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = max(total, 1)
            bar.update(done - bar.n)

        yield advance
