"""What the commands that read and write files share: the importers' flags, a progress bar, and the last line."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak.commands import print_json
from heatsoak.core.progress import Progress, unwatched
from heatsoak.core.wording import printable
from heatsoak.importers import default_flags

if TYPE_CHECKING:
    from heatsoak.core.records import Run


def importer_flags(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in default_flags()}


def print_written(run: Run, kind: str, path: Path, as_json: bool) -> None:
    if as_json:
        print_json({"id": run.id, "format": kind, "path": str(path)})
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
