"""Stores a capture as a run of kind `capture`, placed in its parent."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from heatsoak.captures.comparable import ACTIVE_MHZ, mali_facts, mali_series, signals
from heatsoak.captures.model import Capture
from heatsoak.captures.placing import Placement, place
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.records import Column, Run
from heatsoak.store import Store, new_run_id
from heatsoak_agent.errors import HeatsoakError

#: The version of the run's `capture` document, which has what is too long for its `meta`.
FORMAT = 1
_HEADLINES = (ACTIVE_MHZ, "gpu_mhz", "frame_ms", "cpu_mhz")


def store_capture(capture: Capture, store: Store, options: ImportOptions) -> Imported:
    if capture.empty:
        raise HeatsoakError(" ".join(["it holds no counter, marker or span to store.", *capture.warnings[:2]]))
    shared = signals(capture)
    placement = place(capture, shared, store, options)
    warnings = [*placement.notes, *capture.warnings]
    with store.new_run(run := _record(capture, placement, options)) as writer:
        total, done = sum(map(len, capture.series.values())), 0
        for name, column in _recorded(capture):
            writer.append({name: column})
            done += len(column)
            options.progress(done, total)
        for name, column in chain(mali_series(capture.gpu) if capture.gpu else (), shared.items()):
            writer.append({name: column})
        writer.add_events(chain(capture.markers, capture.spans))
        writer.put_document("capture", {"v": FORMAT, "series": _described(capture, shared), "warnings": warnings})
        writer.update(duration_s=run.duration_s)
    told = [placement.alignment.note, thermal_state(store, run)["sentence"]] if placement.alignment else []
    return Imported(store.run(run.id), [*told, *warnings])


def capture_document(store: Store, capture: Run) -> dict[str, Any]:
    """`series` lists each recorded series' `name`, `unit` and `class`, the headlines first; then the `warnings`."""
    document = store.document(f"run:{capture.id}", "capture") or {"v": FORMAT, "series": [], "warnings": []}
    if document["v"] > FORMAT:
        raise HeatsoakError(f"capture {capture.id} was stored by a newer heatsoak; upgrade to read it")
    return dict(document)


def _recorded(capture: Capture) -> Iterator[tuple[str, Column]]:
    return ((name, column) for name, series in capture.series.items() for column in series.columns())


def _record(capture: Capture, placement: Placement, options: ImportOptions) -> Run:
    parent, alignment = placement.run, placement.alignment
    meta: dict[str, Any] = {
        "format": capture.kind,
        "facts": {**capture.facts, **({"mali": mali_facts(capture.gpu)} if capture.gpu else {})},
        "units": {name: series.unit for name, series in capture.series.items() if series.unit},
    }
    if parent and alignment:
        meta["alignment"] = {
            "method": alignment.method,
            "uncertainty_s": alignment.uncertainty_s,
            "note": alignment.note,
        }
        started_at = parent.started_at + alignment.offset_s
    else:
        started_at = capture.clocks.wall_ns / 1e9 if capture.clocks and capture.clocks.wall_ns else time.time()
    return Run(
        id=new_run_id(),
        device=parent.device if parent else options.device or capture.facts.get("target", "unknown"),
        kind="capture",
        name=options.name or "capture",
        simulated=capture.simulated or bool(parent and parent.simulated),
        started_at=started_at,
        duration_s=capture.duration_s,
        samples=max(map(len, capture.series.values()), default=0),
        tags=options.tags,
        parent=parent.id if parent else None,
        offset_s=alignment.offset_s if alignment else None,
        meta=meta,
    )


def _described(capture: Capture, shared: Mapping[str, Column]) -> list[dict[str, str]]:
    headlines = [
        {"name": name, "unit": "ms" if name == "frame_ms" else "MHz", "class": "absolute"}
        for name in _HEADLINES
        if name in shared
    ]
    ranked = sorted(capture.series.items(), key=lambda one: (one[1].kind == "constant", not one[0].startswith("Mali")))
    return headlines + [{"name": name, "unit": series.unit, "class": series.kind} for name, series in ranked]
