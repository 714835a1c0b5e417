"""Looking into a file, and storing it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.core import limits
from heatsoak.core.import_request import MOST_SHADER_CORES, Imported, ImportOptions
from heatsoak.core.records import Run
from heatsoak.importers import importer_for
from heatsoak.results.imports import Contents, FileImports
from heatsoak.services.placing import place_capture
from heatsoak.store import NotFound, versioned
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.rules import AMBIENT_RANGE_C
from heatsoak_agent.sources.mali.table import product_named

if TYPE_CHECKING:
    from heatsoak.results.imported import ImportedRun
    from heatsoak.store import Store


def inspect_file(path: Path, options: ImportOptions) -> Contents:
    _check(options)
    with _enough_memory(path):
        return importer_for(path).inspect(path, options)


def import_file(store: Store, path: Path, options: ImportOptions) -> Imported:
    """A file that was imported before is stored again, with a warning, unless `skip_repeated` is set."""
    _check(options)
    importer = importer_for(path)
    # A file that is refused need not be read to its end.
    owner = cache(lambda: _digest(path))
    if options.skip_repeated or options.run is not None:
        for run in _imported_before(store, owner()):
            if options.run is not None and _only_needs_placing(run, options):
                return _placed(store, run, options)
            if options.skip_repeated:
                return Imported(run, [f"This file is already stored, as {run.id}; it was skipped."], repeats=run.id)
    with _enough_memory(path):
        imported = importer.load(path, store, options)
    if imported.attached or not (digest := owner()):
        return imported
    earlier = [run.id for run in _imported_before(store, digest) if run.id != imported.run.id]
    versioned.write(store, digest, "imports", FileImports(runs=[*earlier, imported.run.id]))
    if not earlier:
        return imported
    warning = f"The same file was imported before, as {earlier[0]}; this is another copy."
    return replace(imported, warnings=[warning, *imported.warnings], repeats=earlier[0])


def describe_import(store: Store, imported: Imported) -> ImportedRun:
    from heatsoak.analysis.listing import run_view
    from heatsoak.results.imported import ImportedRun

    run = run_view(store, store.run(imported.run.id))
    return ImportedRun(**dict(run), warnings=imported.warnings, attached=imported.attached, repeats=imported.repeats)


def _check(options: ImportOptions) -> None:
    if options.ambient_c is not None and not AMBIENT_RANGE_C[0] <= options.ambient_c <= AMBIENT_RANGE_C[1]:
        raise HeatsoakError("--ambient-c must be from {} to {}".format(*AMBIENT_RANGE_C))
    if options.started_at is not None and not 0 <= options.started_at <= limits.LATEST_START:
        raise HeatsoakError("--date must be in the years 1970 to 2096")
    if options.gpu is not None and not product_named(options.gpu):
        raise HeatsoakError(f"--gpu {options.gpu!r} is not a GPU that heatsoak knows, such as Mali-G78 or Mali-G720")
    if options.shader_cores is not None and not 1 <= options.shader_cores <= MOST_SHADER_CORES:
        raise HeatsoakError(f"--shader-cores is not a number of cores from 1 to {MOST_SHADER_CORES}")
    if len(options.tags) > limits.TAGS_PER_RUN:
        raise HeatsoakError(f"a run can have at most {limits.TAGS_PER_RUN} tags")


@contextmanager
def _enough_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise HeatsoakError(f"{path}: there is not enough memory to read it; split it") from None


def _digest(path: Path) -> str | None:
    """The owner of the file's `FileImports`. None for a pipe, which cannot be read twice."""
    files = sorted(one for one in path.rglob("*") if one.is_file()) if path.is_dir() else [path] * path.is_file()
    digest = hashlib.sha256()
    for one in files:
        with one.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"file:{digest.hexdigest()}" if files else None


def _imported_before(store: Store, digest: str | None) -> Iterator[Run]:
    known = versioned.read(store, digest, "imports", FileImports) if digest else None
    for run_id in known.runs if known else ():
        with suppress(NotFound):
            yield store.run(run_id)


def _only_needs_placing(run: Run, options: ImportOptions) -> bool:
    """Whether reading the file again would give what is stored. A text export learns its GPU from its run."""
    read_alike = not (options.gpu or options.shader_cores or options.decimal_mark)
    return run.kind == "capture" and not run.parent and read_alike and run.meta.get("format") != "streamline-export"


def _placed(store: Store, capture: Run, options: ImportOptions) -> Imported:
    assert options.run is not None
    placed = place_capture(store, capture, options.run, options.offset_s)
    if placed.attached:
        return placed
    run = store.update_run(capture.id, name=options.name or capture.name, tags=capture.tags | options.tags)
    note = "This file was already stored, so that copy was placed."
    return Imported(run, [*placed.warnings, note], repeats=capture.id)
