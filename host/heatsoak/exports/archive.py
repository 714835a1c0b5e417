"""A whole run and its captures as one zip file. `heatsoak.importers.archive` describes the format and reads it."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from heatsoak.analysis.recording import has_expired, require_raw_values
from heatsoak.core.progress import Progress
from heatsoak.core.records import Run
from heatsoak.importers.archive import MANIFEST, VERSION, events_entry, series_entries
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError


def write(store: Store, run: Run, path: Path, names: Sequence[str] | None, progress: Progress) -> None:
    if names:
        raise HeatsoakError("an archive holds the whole run, so series cannot be picked")
    require_raw_values(run)
    runs = [run, *(one for one in store.runs(parent=run.id, kinds=None) if not has_expired(one))]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        total, done = sum(len(store.series_names(one.id)) for one in runs), count(1)

        def step() -> None:
            progress(min(next(done), total), total)

        described = [_write_run(archive, store, one, number, step) for number, one in enumerate(runs)]
        archive.writestr(MANIFEST, json.dumps({"v": VERSION, **_device(store, run), "runs": described}))


def _device(store: Store, run: Run) -> dict[str, Any]:
    try:
        device = store.device(run.device)
    except NotFound:
        return {"device": None, "device_documents": {}}
    return {"device": asdict(device), "device_documents": store.documents(f"device:{device.id}")}


def _write_run(
    archive: zipfile.ZipFile, store: Store, run: Run, number: int, step: Callable[[], None]
) -> dict[str, Any]:
    written: list[str] = []
    # A live run goes on growing, and is cut where its record was read.
    to_s = run.duration_s if run.state == "live" else None
    for name in store.series_names(run.id):
        for column in store.read(run.id, [name], to_s=to_s).values():
            for entry, numbers in zip(series_entries(number, len(written)), (column.t_s, column.values), strict=True):
                archive.writestr(entry, numbers.astype("<f8").tobytes())
            written.append(name)
        step()
    archive.writestr(events_entry(number), json.dumps([vars(event) for event in store.events(run.id)]))
    return {
        "run": asdict(run),
        "series": written,
        "clock_pairs": [asdict(pair) for pair in store.clock_pairs(run.id)],
        # The summary is worked out again from the rest.
        "documents": {name: body for name, body in store.documents(f"run:{run.id}").items() if name != "summary"},
    }
