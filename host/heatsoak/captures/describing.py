"""A stored capture as the dashboard and `heatsoak capture` show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.captures.agreement import agreement
from heatsoak.captures.storing import read_document
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.records import Run
from heatsoak.results.captures import CaptureView

if TYPE_CHECKING:
    from heatsoak.store import Store


def describe_capture(store: Store, capture: Run) -> CaptureView:
    document = read_document(store, capture)
    return CaptureView(
        id=capture.id,
        name=capture.name,
        simulated=capture.simulated,
        parent=capture.parent,
        offset_s=capture.offset_s,
        duration_s=capture.duration_s,
        alignment=capture.meta.get("alignment"),
        thermal=thermal_state(store, capture),
        agreement=agreement(store, capture),
        warnings=document.warnings,
        series=[series.name for series in document.series],
        units={series.name: series.unit for series in document.series},
    )


def captures_of(store: Store, run: Run) -> list[CaptureView]:
    """A run's captures, earliest first. Asked of a capture, it gives that capture."""
    captures = [run] if run.kind == "capture" else store.runs(parent=run.id, kinds=("capture",))
    return [describe_capture(store, one) for one in sorted(captures, key=lambda one: one.offset_s or 0)]
