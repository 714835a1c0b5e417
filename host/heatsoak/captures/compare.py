"""Two captures frame for frame. Cycles a frame do not depend on the clock, so they tell more work from less speed."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from heatsoak.captures.agreement import counted_until
from heatsoak.captures.comparable import ACTIVE_MHZ
from heatsoak.captures.frames import STRETCHES, frames_of, seconds_of
from heatsoak.captures.storing import read_document
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.change import change_between
from heatsoak.core.estimate import Estimate, ratio_of
from heatsoak.core.records import Column, Floats, Run
from heatsoak.core.wording import figure, signed_percent
from heatsoak.counters.derived import unit_of
from heatsoak.results.captures import CaptureComparison, CaptureRow, ComparedCapture, RowKind, ThermalState
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources.mali.table import DURATION, PREFIX

if TYPE_CHECKING:
    from heatsoak.store import Store

FRAME_TIME, CLOCK, GPU_CYCLES = "frame time", "GPU clock", "GPU cycles"
_LEAST_CHANGE = 0.03
#: Only the passes, kernels and graphs that take longest are compared.
_MOST_SPANS = 50


@dataclass(frozen=True)
class _Figure:
    kind: RowKind
    unit: str
    amount: Estimate


def compare_captures(store: Store, *captures: Run) -> CaptureComparison:
    if [one.kind for one in captures] != ["capture", "capture"]:
        raise HeatsoakError("compare runs with runs, or one capture with another")
    a, b = captures
    thermal = [thermal_state(store, capture) for capture in (a, b)]
    (frames_a, source_a), (frames_b, source_b) = frames_of(store, a), frames_of(store, b)
    per: Literal["frame", "second"] = "frame"
    warnings = []
    if not (source_a and source_b):
        per, frames_a, frames_b = "second", seconds_of(store, a), seconds_of(store, b)
        warnings.append(
            f"Capture {(b if source_a else a).name} has no frames, so counts are per second, and change with the clock "
            "too. Record with the Vulkan timeline layer, or place the capture in a run that has a frame rate."
        )
    first, second = _figures(store, a, thermal[0], frames_a, per), _figures(store, b, thermal[1], frames_b, per)
    rows = {
        name: _row(name, one, second[name])
        for name, one in first.items()
        if name in second and one.unit == second[name].unit
    }
    if not rows:
        raise HeatsoakError(f"captures {a.id} and {b.id} have no frames and no counter in common")
    gpus = [capture.gpu_facts for capture in (a, b)]
    if len({(gpu.get("product"), gpu.get("cores")) for gpu in gpus if gpu}) > 1:
        warnings.append("The captures are from different GPUs, whose cycles and counters do not measure the same work.")
    if per == "frame" and source_a != source_b:
        warnings.append(f"Frames were counted differently: from {source_a} in one, and from {source_b} in the other.")
    if a.simulated or b.simulated:
        warnings.append("Simulated: these figures are not from a physical phone.")
    return CaptureComparison(
        sentence=_sentence(rows, per),
        per=per,
        captures=[
            ComparedCapture(id=capture.id, name=capture.name, frames_from=source, thermal=state)
            for capture, source, state in zip((a, b), (source_a, source_b), thermal, strict=True)
        ],
        rows=list(rows.values()),
        warnings=warnings,
    )


def _figures(store: Store, capture: Run, thermal: ThermalState, frames: Column, per: str) -> dict[str, _Figure]:
    # Stretches end on frames, so that none holds a part of a frame's work.
    ends = np.unique(np.linspace(0, len(frames) - 1, STRETCHES + 1).round().astype(int))
    edges, counts = frames.t_s[ends], np.diff(frames.values[ends]).tolist()

    def each(kind: RowKind, unit: str, amounts: Floats) -> _Figure:
        return _Figure(kind, unit, ratio_of(amounts.tolist(), counts))

    figures = {FRAME_TIME: each("pace", "ms", np.diff(edges) * 1000)} if per == "frame" else {}
    mhz = thermal.gpu_mhz if thermal.gpu_mhz_basis != "lower bound" else None
    if mhz:
        figures[CLOCK] = _Figure("clock", "MHz", Estimate.around(mhz))
    stored = store.series_names(capture.id)
    if ACTIVE_MHZ in stored:
        rate = store.read(capture.id, [ACTIVE_MHZ])[ACTIVE_MHZ]
        cycles = Column(rate.t_s, rate.values * 1e6 * np.diff(rate.t_s, prepend=0))
        figures[GPU_CYCLES] = each("work", f"cycles/{per}", _between(cycles, edges))
    for name, seconds in _span_seconds(store, capture, edges).items():
        # In cycles where the clock is known, so that a lower clock does not make every pass look dearer.
        figures[name] = each("span", f"{'cycles' if mhz else 'ms'}/{per}", seconds * (mhz * 1e6 if mhz else 1000))
    units = {name: unit_of(capture, name) or "" for name in stored if name.startswith(PREFIX) and name != DURATION}
    for series in read_document(store, capture).series:
        if series.kind in ("delta", "incident") and not (units and series.name.startswith("Mali ")):
            units[series.name] = series.unit
    for name, unit in units.items():
        if column := store.read(capture.id, [name]).get(name):
            figures[name] = each("counter", f"{unit}/{per}", _between(column, edges))
    return figures


def _span_seconds(store: Store, capture: Run, edges: Floats) -> dict[str, Floats]:
    """The time that each named piece of work ran in each stretch."""
    seconds: dict[str, Floats] = defaultdict(lambda: np.zeros(len(edges) - 1))
    for span in store.events(capture.id, ["span"], float(edges[0]), float(edges[-1])):
        if span.end_s is not None:
            name = f"{span.text} ({track})" if (track := span.data.get("track")) else span.text
            seconds[name] += np.diff(edges.clip(span.t_s, span.end_s))
    return dict(sorted(seconds.items(), key=lambda item: -item[1].sum())[:_MOST_SPANS])


def _between(counts: Column, edges: Floats) -> Floats:
    return np.diff(counted_until(counts, max(float(counts.t_s[0]), 0.0), edges))


def _row(name: str, a: _Figure, b: _Figure) -> CaptureRow:
    change = change_between(b.amount, a.amount, negligible=_LEAST_CHANGE)
    share = change.share
    low, high = (signed_percent(share.low), signed_percent(share.high)) if share else ("", "")
    return CaptureRow(
        name=name,
        kind=a.kind,
        unit=a.unit,
        a=a.amount.value,
        b=b.amount.value,
        change=share.value if share else None,
        low=share.low if share else None,
        high=share.high if share else None,
        # A capture's figures are exact counts, so one with no scatter has still changed.
        verdict="same" if change.verdict == "same" else "differs",
        a_text=_amount(a.amount.value),
        b_text=_amount(b.amount.value),
        change_text=signed_percent(share.value) if share else "",
        interval_text=f"{low} to {high}" if low != high else "",
    )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else figure(value)


def _moved(row: CaptureRow | None) -> float | None:
    """The change; 0 if it is small or within the noise, and None if it is not known."""
    if row is None or row.change is None:
        return None
    return 0.0 if row.verdict == "same" else row.change


def _sentence(rows: dict[str, CaptureRow], per: str) -> str:
    time, clock, work = (_moved(rows.get(name)) for name in (FRAME_TIME, CLOCK, GPU_CYCLES))

    def said(change: float | None, more: str, less: str) -> str:
        if not change:
            return "unknown" if change is None else "the same"
        return f"{abs(change):.0%} {more if change > 0 else less}"

    pace = f"frame time is {said(time, 'longer', 'shorter')}: " if per == "frame" else ""
    facts = (
        f"In the second capture, {pace}the GPU's clock is "
        f"{said(clock, 'higher', 'lower')}, and its work per {per} is {said(work, 'more', 'less')}."
    )
    if not time or clock is None or work is None:
        return facts
    causes = [name for name, push in (("the clock", -clock), ("the work", work)) if push * time > 0]
    return f"{facts} " + (f"The cause is {' and '.join(causes)}." if causes else "The cause is not the GPU.")
