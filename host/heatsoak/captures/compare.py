"""Two captures frame for frame. Cycles a frame do not depend on the clock, so they tell more work from less speed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from heatsoak.captures.agreement import counted_until
from heatsoak.captures.comparable import ACTIVE_MHZ
from heatsoak.captures.storing import capture_document
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.records import Column, Floats, Run
from heatsoak.counters.derived import unit_of
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources.mali.table import DURATION, PREFIX

if TYPE_CHECKING:
    from heatsoak.store import Store

FRAME_TIME, CLOCK, GPU_CYCLES = "frame time", "GPU clock", "GPU cycles"
#: A capture is cut into this many stretches, whose scatter gives the interval. With it, Student's t for 90%.
_STRETCHES, _T_90 = 8, 1.895
_LEAST_CHANGE = 0.03


@dataclass(frozen=True)
class _Figure:
    unit: str
    value: float
    #: The standard error, as a share of the value.
    error: float = 0.0


def compare_captures(store: Store, a: Run, b: Run) -> dict[str, Any]:
    """`change` is the share by which `b` exceeds `a`; `low` to `high` is its 90% interval."""
    thermal = [thermal_state(store, capture) for capture in (a, b)]
    (frames_a, source_a), (frames_b, source_b) = _frames(store, a), _frames(store, b)
    per, warnings = "frame", []
    if not (source_a and source_b):
        per, frames_a, frames_b = "second", _seconds(store, a), _seconds(store, b)
        warnings.append(
            f"Capture {(b if source_a else a).name} has no frames, so counts are per second, and change with the clock "
            "too. Record with the Vulkan timeline layer, or place the capture in a run that has a frame rate."
        )
    first, second = _figures(store, a, thermal[0], frames_a, per), _figures(store, b, thermal[1], frames_b, per)
    rows = {name: _row(name, first[name], second[name]) for name in first if name in second}
    if not rows:
        raise HeatsoakError(f"captures {a.id} and {b.id} have no frames and no counter in common")
    gpus = [capture.meta.get("facts", {}).get("mali", {}) for capture in (a, b)]
    if len({(gpu.get("product"), gpu.get("cores")) for gpu in gpus if gpu}) > 1:
        warnings.append("The captures are from different GPUs, whose cycles and counters do not measure the same work.")
    if per == "frame" and source_a != source_b:
        warnings.append(f"Frames were counted differently: from {source_a} in one, and from {source_b} in the other.")
    if a.simulated or b.simulated:
        warnings.append("Simulated: these figures are not from a physical phone.")
    return {
        "sentence": _sentence(rows, per),
        "per": per,
        "captures": [
            {"id": capture.id, "name": capture.name, "frames_from": source, "thermal": state}
            for capture, source, state in zip((a, b), (source_a, source_b), thermal, strict=True)
        ],
        "rows": list(rows.values()),
        "warnings": warnings,
    }


def _figures(store: Store, capture: Run, thermal: dict[str, Any], frames: Column, per: str) -> dict[str, _Figure]:
    # Stretches end on frames, so that none holds a part of a frame's work.
    ends = np.unique(np.linspace(0, len(frames) - 1, _STRETCHES + 1).round().astype(int))
    edges, counts = frames.t_s[ends], np.diff(frames.values[ends])
    figures = {FRAME_TIME: _ratio("ms", np.diff(edges) * 1000, counts)} if per == "frame" else {}
    if thermal["gpu_mhz"] and thermal["gpu_mhz_basis"] != "lower bound":
        figures[CLOCK] = _Figure("MHz", thermal["gpu_mhz"])
    stored = store.series_names(capture.id)
    if ACTIVE_MHZ in stored:
        rate = store.read(capture.id, [ACTIVE_MHZ])[ACTIVE_MHZ]
        cycles = Column(rate.t_s, rate.values * 1e6 * np.diff(rate.t_s, prepend=0))
        figures[GPU_CYCLES] = _ratio(f"cycles/{per}", _between(cycles, edges), counts)
    units = {name: unit_of(capture, name) or "" for name in stored if name.startswith(PREFIX) and name != DURATION}
    for series in capture_document(store, capture)["series"]:
        if series["class"] in ("delta", "incident") and not (units and series["name"].startswith("Mali ")):
            units[series["name"]] = series["unit"]
    for name, unit in units.items():
        if column := store.read(capture.id, [name]).get(name):
            figures[name] = _ratio(f"{unit}/{per}", _between(column, edges), counts)
    return figures


def _counted_span(store: Store, capture: Run) -> tuple[float, float]:
    durations = store.read(capture.id, [DURATION]).get(DURATION)
    return (float(durations.t_s[0]), float(durations.t_s[-1])) if durations else (0.0, capture.duration_s)


def _seconds(store: Store, capture: Run) -> Column:
    """In the shape of a running count of frames."""
    from_s, to_s = _counted_span(store, capture)
    if to_s <= from_s:
        raise HeatsoakError(f"capture {capture.id} is too short to compare")
    t_s = np.linspace(from_s, to_s, _STRETCHES + 1)
    return Column(t_s, t_s)


def _frames(store: Store, capture: Run) -> tuple[Column, str]:
    """A running count of frames while the counters ran, and where it came from: nowhere, if there are too few."""
    frames, source = _all_frames(store, capture)
    frames = frames.between(*_counted_span(store, capture))
    return frames, source if len(frames) > 1 and frames.values[-1] > frames.values[0] else ""


def _all_frames(store: Store, capture: Run) -> tuple[Column, str]:
    if own := store.read(capture.id, ["frame_ms"]).get("frame_ms"):
        return Column(own.t_s, np.arange(len(own), dtype=np.float64)), "the capture's presents"
    if capture.parent and capture.offset_s is not None:
        read = store.read(capture.parent, ["frame_ms", "fps"], capture.offset_s, capture.offset_s + capture.duration_s)
        if frames := read.get("frame_ms"):
            # The agent may see only some of the frames; a stretch that it missed is taken to be like its neighbours.
            gaps_ms = np.diff(frames.t_s, prepend=frames.t_s[0]) * 1000
            counts = np.where(gaps_ms > 1.5 * frames.values, gaps_ms / frames.values.mean(), 1.0)
            return Column(frames.t_s - capture.offset_s, np.cumsum(counts)), "the run's frames"
        if fps := read.get("fps"):
            counts = fps.values * np.diff(fps.t_s, prepend=fps.t_s[0])
            return Column(fps.t_s - capture.offset_s, np.cumsum(counts)), "the run's frame rate"
    return Column(np.empty(0), np.empty(0)), ""


def _between(counts: Column, edges: Floats) -> Floats:
    return np.diff(counted_until(counts, max(float(counts.t_s[0]), 0.0), edges))


def _ratio(unit: str, amounts: Floats, frames: Floats) -> _Figure:
    value = float(amounts.sum() / frames.sum())
    if len(frames) < 2 or not value:
        return _Figure(unit, value)
    error = np.std(amounts - value * frames, ddof=1) * np.sqrt(len(frames)) / abs(amounts.sum())
    return _Figure(unit, value, float(error))


def _row(name: str, a: _Figure, b: _Figure) -> dict[str, Any]:
    row = {"name": name, "unit": a.unit, "a": a.value, "b": b.value, "change": None, "low": None, "high": None}
    if a.value:
        ratio = b.value / a.value
        margin = _T_90 * abs(ratio) * float(np.hypot(a.error, b.error))
        row.update(change=ratio - 1, low=ratio - 1 - margin, high=ratio - 1 + margin)
    return row


def _moved(row: dict[str, Any] | None) -> float | None:
    """The change; 0 if it is small or within the noise, and None if it is not known."""
    if row is None or row["change"] is None:
        return None
    return 0.0 if abs(row["change"]) < _LEAST_CHANGE or row["low"] <= 0 <= row["high"] else float(row["change"])


def _sentence(rows: dict[str, dict[str, Any]], per: str) -> str:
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
