"""Stores an archive's runs under their own ids, all or none."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.records import Run
from heatsoak.importers.archive.reading import Manifest, open_archive
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link.wire import is_id


def store_archive(path: Path, store: Store, options: ImportOptions) -> Imported:
    if options.run or options.device or options.offset_s is not None:
        raise HeatsoakError(f"{path}: an archive is stored as it was, without --run, --offset-s or --device")
    with open_archive(path) as archive, ExitStack() as writers:
        entries = archive.manifest.runs
        runs = [_as_asked(entries[0].run, store, options), *(entry.run for entry in entries[1:])]
        done, total = 0, sum(len(entry.series) for entry in entries)
        for number, (run, entry) in enumerate(zip(runs, entries, strict=True)):
            if not is_id(run.id):
                raise ValueError(f"{run.id[:70]!r} is not a run's id")
            writer = writers.enter_context(store.new_run(run))
            for name, column in archive.series(number):
                writer.append({name: column})
                options.progress(done := done + 1, total)
            writer.add_events(archive.events(number))
            writer.add_clock_pairs(entry.clock_pairs)
            for name in entry.documents.keys() - {"summary"}:
                writer.put_document(name, entry.documents[name])
            writer.update(duration_s=run.duration_s, samples=run.samples)
    _add_device(store, archive.manifest)
    was_live = entries[0].run.state == "live"
    return Imported(store.run(runs[0].id), ["The run was still live when it was exported."] * was_live)


def _as_asked(run: Run, store: Store, options: ImportOptions) -> Run:
    meta = run.meta if options.ambient_c is None else run.meta | {"ambient_c": options.ambient_c}
    run = replace(run, name=options.name or run.name, tags=run.tags | options.tags, meta=meta)
    if options.started_at is not None:
        run = replace(run, started_at=options.started_at)
    if run.parent and not _has_run(store, run.parent):
        run = replace(run, parent=None, offset_s=None)
    return replace(run, state="finished") if run.state == "live" else run


def _has_run(store: Store, run_id: str) -> bool:
    try:
        return store.run(run_id).id == run_id
    except NotFound:
        return False


def _add_device(store: Store, manifest: Manifest) -> None:
    """What this host already knows of the device is newer than the archive."""
    device = manifest.device
    if device and device.id not in store.device_names():
        store.put_device(device)
        for name, document in manifest.device_documents.items():
            store.put_document(f"device:{device.id}", name, document)
