"""Stores a capture as a run of kind `capture`, placed in its parent."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from heatsoak.captures.agreement import forget_agreement
from heatsoak.captures.comparable import ACTIVE_MHZ, mali_facts, mali_series, signals
from heatsoak.captures.model import Capture
from heatsoak.captures.placing import Clues, Placement, place
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.records import Column, Placing, Run
from heatsoak.results.imports import CaptureDocument, RecordedSeries
from heatsoak.store import Store, new_run_id, versioned
from heatsoak_agent.errors import HeatsoakError

_HEADLINES = (ACTIVE_MHZ, "gpu_mhz", "frame_ms", "cpu_mhz")
_PLACEMENT_NOTES = ("The capture is not aligned with a run", "The capture was placed as told")


def store_capture(capture: Capture, store: Store, options: ImportOptions) -> Imported:
    if capture.empty:
        raise HeatsoakError(" ".join(["it holds no counter, marker or span to store.", *capture.warnings[:2]]))
    shared = signals(capture)
    clues = Clues(
        capture.duration_s, capture.clocks, capture.gpu.name if capture.gpu else None, capture.markers, shared
    )
    placement = place(clues, store, options)
    run = _placed(_record(capture, options), placement)
    unplaced = (
        f"The capture is not aligned with a run: {placement.why_not}. To place it, name its run: "
        f"heatsoak place {run.id} --run RUN."
    )
    warnings = [*(placement.notes if placement.run else [unplaced]), *capture.warnings]
    document = CaptureDocument(series=_described(capture, shared), warnings=warnings, clocks=capture.clocks)
    with store.new_run(run) as writer:
        total, done = sum(map(len, capture.series.values())), 0
        for name, column in _recorded(capture):
            writer.append({name: column})
            done += len(column)
            options.progress(done, total)
        for name, column in chain(mali_series(capture.gpu) if capture.gpu else (), shared.items()):
            writer.append({name: column})
        writer.add_events(chain(capture.markers, capture.spans))
        writer.put_document("capture", document.model_dump(by_alias=True))
        writer.update(duration_s=run.duration_s)
    return _outcome(store, run, placement, warnings)


def move_capture(store: Store, capture: Run, placement: Placement) -> Imported:
    """Its values count from its own start, so they stay as they are."""
    document = read_document(store, capture)
    kept = [warning for warning in document.warnings if not warning.startswith(_PLACEMENT_NOTES)]
    document.warnings = [*placement.notes, *kept]
    moved = _placed(capture, placement)
    changed = {name: value for name, value in vars(moved).items() if value != getattr(capture, name)}
    store.update_run(capture.id, **changed)
    store.put_document(f"run:{capture.id}", "capture", document.model_dump(by_alias=True))
    forget_agreement(store, capture)
    return _outcome(store, moved, placement, document.warnings)


def stored_clues(store: Store, capture: Run) -> Clues:
    return Clues(
        capture.duration_s,
        read_document(store, capture).clocks,
        capture.gpu_facts.get("product"),
        store.events(capture.id, ["marker"]),
        store.read(capture.id, [*_HEADLINES, "fps", "temp_c"]),
    )


def read_document(store: Store, capture: Run) -> CaptureDocument:
    return versioned.read(store, f"run:{capture.id}", "capture", CaptureDocument) or CaptureDocument()


def _outcome(store: Store, run: Run, placement: Placement, warnings: list[str]) -> Imported:
    told = [placement.alignment.note, thermal_state(store, run).sentence] if placement.alignment else []
    return Imported(store.run(run.id), [*told, *warnings])


def _recorded(capture: Capture) -> Iterator[tuple[str, Column]]:
    return ((name, column) for name, series in capture.series.items() for column in series.columns())


def _record(capture: Capture, options: ImportOptions) -> Run:
    recorded_at = capture.clocks.wall_ns / 1e9 if capture.clocks and capture.clocks.wall_ns else time.time()
    return Run(
        id=new_run_id(),
        device=options.device or capture.facts.get("target", "unknown"),
        kind="capture",
        name=options.name or "capture",
        simulated=capture.simulated,
        started_at=recorded_at if options.started_at is None else options.started_at,
        duration_s=capture.duration_s,
        samples=max(map(len, capture.series.values()), default=0),
        tags=options.tags,
        meta={
            "format": capture.kind,
            "facts": {**capture.facts, **({"mali": mali_facts(capture.gpu)} if capture.gpu else {})},
            "units": {name: series.unit for name, series in capture.series.items() if series.unit},
        },
    )


def _placed(capture: Run, placement: Placement) -> Run:
    parent, alignment = placement.run, placement.alignment
    if not (parent and alignment):
        return capture
    how: Placing = {"method": alignment.method, "uncertainty_s": alignment.uncertainty_s, "note": alignment.note}
    return replace(
        capture,
        device=parent.device,
        simulated=capture.simulated or parent.simulated,
        started_at=parent.started_at + alignment.offset_s,
        parent=parent.id,
        offset_s=alignment.offset_s,
        meta={**capture.meta, "alignment": how},
    )


def _described(capture: Capture, shared: Mapping[str, Column]) -> list[RecordedSeries]:
    headlines = [(name, "ms" if name == "frame_ms" else "MHz", "absolute") for name in _HEADLINES if name in shared]
    ranked = sorted(capture.series.items(), key=lambda one: (one[1].kind == "constant", not one[0].startswith("Mali")))
    return [
        RecordedSeries.model_validate({"name": name, "unit": unit, "class": kind})
        for name, unit, kind in (*headlines, *((name, series.unit, series.kind) for name, series in ranked))
    ]
