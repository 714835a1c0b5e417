"""Runs written for other tools and for people.

Each file format is a module with `write(store, run, path, names, progress)`.
"""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from heatsoak.core.progress import Progress, unwatched
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.core.records import Run
    from heatsoak.store import Store


class Format(NamedTuple):
    #: The first is the one that is written.
    suffixes: tuple[str, ...]
    media_type: str


EXPORTS = {
    "csv": Format((".csv",), "text/csv; charset=utf-8"),
    "parquet": Format((".parquet",), "application/vnd.apache.parquet"),
    "perfetto": Format((".pftrace", ".perfetto-trace", ".perfetto"), "application/octet-stream"),
    "archive": Format((".heatsoak", ".zip"), "application/zip"),
}
REPORTS = {
    "text": Format((".txt",), "text/plain; charset=utf-8"),
    "html": Format((".html", ".htm"), "text/html; charset=utf-8"),
    "md": Format((".md", ".markdown"), "text/markdown; charset=utf-8"),
    "json": Format((".json",), "application/json"),
}


def export(
    store: Store, run: Run, kind: str, path: Path, names: Sequence[str] | None = None, progress: Progress = unwatched
) -> None:
    with whole_file(path) as partial:
        importlib.import_module(f"{__name__}.{kind}").write(store, run, partial, names, progress)


def file_name(run: Run, kind: Format) -> str:
    """Safe in any file system and in an HTTP header."""
    expired_to_s = run.meta.get("raw_expired_to_s") if kind in EXPORTS.values() else None
    part = "" if expired_to_s is None else f"after {expired_to_s:.0f}s"
    name = re.sub(r"[^A-Za-z0-9]+", "-", f"{run.name[:60]} {run.id} {part}").strip("-")
    return f"{name or 'run'}{kind.suffixes[0]}"


def format_of(path: Path, formats: dict[str, Format]) -> str:
    for kind, known in formats.items():
        if path.suffix.lower() in known.suffixes:
            return kind
    raise HeatsoakError(f"{path}: its name does not tell a format; give --format {'|'.join(formats)}")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Where to write, so that `path` is either complete or as it was."""
    if path.is_dir():
        raise HeatsoakError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name[:100]}.{os.getpid()}.partial")
    try:
        partial.touch()
    except OSError as error:
        raise HeatsoakError(f"{path}: {error.strerror}") from error
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
