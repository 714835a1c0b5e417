"""An interval cut into short windows, each with its mean frame rate, clock and load.

A long interval is seldom one thing: half vsynced and half GPU-bound averages to something that it never was.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from heatsoak.analysis.explain.selection import reach_s
from heatsoak.core.records import Column, Floats, Run
from heatsoak.core.trace import gaps_after, usual_step
from heatsoak.counters import derived
from heatsoak_agent.sources.mali import clock
from heatsoak_agent.sources.mali.selection import GPU_ACTIVE
from heatsoak_agent.sources.mali.table import DURATION, PREFIX

if TYPE_CHECKING:
    from collections.abc import Iterable

    from heatsoak.store import Store

_SHORTEST_WINDOW_S = 2.0
_MOST_WINDOWS = 500
_PLATEAU_SAMPLES = 100
_MEASURES = (
    *("fps", "throughput", "app.rendered_fps", "cpu_util", "nx_util"),
    *("gpu_mhz", "gpu_util", "gpu.active_mhz", "gpu.estimated_mhz"),
)
#: These may be read seldom, so the last reading before an interval counts for it.
_SETTINGS = ("screen.refresh_hz", "gpu_cap_mhz", "cpu_mhz", "cpu.cap_mhz", "screen.on", "app.foreground")
_SETTINGS_REACH_S = 60.0
#: A capture has these only where they change.
_CAPTURED_ON_CHANGE = ("gpu_mhz", "cpu_mhz")


@dataclass(frozen=True)
class Window:
    #: Each series that has a reading in force in the window, and its mean there.
    means: dict[str, float]
    #: How much of the window has readings.
    seconds: float


@dataclass(frozen=True)
class Windows:
    from_s: float | None
    to_s: float | None
    #: In order of time, without those that lie in a gap.
    each: list[Window] = field(default_factory=list)
    #: The series here that were estimated, not read.
    estimated: list[str] = field(default_factory=list)


def mean_of(windows: Iterable[Window], series: str) -> float | None:
    having = [window for window in windows if series in window.means]
    return sum(one.means[series] * one.seconds for one in having) / seconds_of(having) if having else None


def seconds_of(windows: Iterable[Window]) -> float:
    return sum(window.seconds for window in windows)


def load_windows(store: Store, run: Run, from_s: float | None, to_s: float | None) -> Windows:
    columns = store.read(run.id, _MEASURES, from_s, to_s)
    if "fps" not in columns:
        columns |= store.read(run.id, ["frame_ms"], from_s, to_s)
    if not columns:
        return Windows(from_s, to_s)
    first_s = min(float(column.t_s[0]) for column in columns.values())
    last_s = max(float(column.t_s[-1]) for column in columns.values())
    step_s = max(min(usual_step(column.t_s) for column in columns.values()), 1e-6)
    # A window of whole steps blends no reading with its neighbour's.
    span_s = last_s + step_s - first_s
    width_s = math.ceil(max(_SHORTEST_WINDOW_S, span_s / _MOST_WINDOWS) / step_s) * step_s
    count = max(round(span_s / width_s), 1)
    edges_s = np.append(first_s + width_s * np.arange(count), first_s + span_s)
    on_change = _CAPTURED_ON_CHANGE if run.kind == "capture" else ()
    columns |= store.read(run.id, _SETTINGS, first_s - max(_SETTINGS_REACH_S, reach_s(run)), last_s)
    columns |= store.read(run.id, on_change, None, last_s) if on_change else {}

    means: list[dict[str, float]] = [{} for _ in range(count)]
    seconds = np.zeros(count)
    for name, column in columns.items():
        values, held_s = (
            _by_frame(column, edges_s) if name == "frame_ms" else _by_time(column, edges_s, name in on_change)
        )
        for row in np.flatnonzero(held_s > step_s * 1e-3):
            means[row][name] = float(values[row])
        seconds = seconds if name in _SETTINGS else np.maximum(seconds, held_s)
    if "gpu_mhz" not in columns and run.kind == "capture":
        _estimate_clocks(store, run, means, edges_s)
    estimated = (run.estimated & columns.keys()) - {"gpu_mhz"}
    if any("gpu.estimated_mhz" in one for one in means):
        estimated |= {"gpu_mhz"} if "gpu_util" in columns else {"gpu_mhz", "gpu_util"}
    windows = [Window(_completed(one), held_s) for one, held_s in zip(means, seconds.tolist(), strict=True)]
    return Windows(first_s, last_s, [one for one in windows if one.means and one.seconds], sorted(estimated))


def _by_time(column: Column, edges_s: Floats, on_change: bool) -> tuple[Floats, Floats]:
    """Each window's mean, and the time that it rests on. A reading holds until the next one, but not across a gap."""
    t_s, step_s = column.t_s, usual_step(column.t_s)
    held_s = np.diff(t_s, append=max(edges_s[-1], t_s[-1]) if on_change else t_s[-1] + step_s)
    if not on_change:
        held_s[:-1][gaps_after(t_s)] = step_s
    row = np.maximum(np.searchsorted(t_s, edges_s, "right") - 1, 0)
    into_s = np.clip(edges_s - t_s[row], 0, held_s[row])

    def integral(values: Floats) -> Floats:
        before = np.cumsum(values * held_s) - values * held_s
        return np.diff(before[row] + values[row] * into_s)

    seconds = integral(np.ones(len(t_s)))
    means = integral(column.values) / np.where(seconds > 0, seconds, 1)
    # Rounding must not move a steady reading off its value, or a load of 90% would fall short of busy.
    return np.round(means, 6).clip(column.values.min(), column.values.max()), seconds


def _by_frame(frames: Column, edges_s: Floats) -> tuple[Floats, Floats]:
    """Frame times are averaged by frame, so that their mean gives the frame rate."""
    pieces = _cut(frames, edges_s)
    total_ms = np.array([piece.sum() for piece in pieces])
    return total_ms / [max(len(piece), 1) for piece in pieces], np.minimum(total_ms / 1000, np.diff(edges_s))


def _cut(column: Column, edges_s: Floats) -> list[Floats]:
    return np.split(column.values, np.searchsorted(column.t_s, edges_s[1:-1]))


def _estimate_clocks(store: Store, run: Run, means: list[dict[str, float]], edges_s: Floats) -> None:
    """A capture samples as fast as the agent's bursts do, so the same flat stretches give its clock."""
    found = derived.read(store, run, [PREFIX + GPU_ACTIVE, DURATION], float(edges_s[0]), float(edges_s[-1]))
    active, durations = found.get(PREFIX + GPU_ACTIVE), found.get(DURATION)
    if active is None or durations is None or len(active) != len(durations):
        return
    for window, cycles, lengths in zip(means, _cut(active, edges_s), _cut(durations, edges_s), strict=True):
        burst = list(zip(map(int, cycles[:_PLATEAU_SAMPLES]), map(int, lengths), strict=False))
        mhz = clock.plateau_mhz(burst)
        if mhz and not clock.outruns(window.get("gpu.active_mhz", 0), mhz):
            window["gpu_mhz"] = window["gpu.estimated_mhz"] = mhz


def _completed(means: dict[str, float]) -> dict[str, float]:
    if means.get("frame_ms"):
        means["fps"] = 1000 / means["frame_ms"]
    mhz = means.get("gpu_mhz")
    if mhz and "gpu.active_mhz" in means:
        means.setdefault("gpu_util", min(means["gpu.active_mhz"] / mhz, 1.0))
    elif mhz and "gpu_util" in means:
        means["gpu.active_mhz"] = mhz * means["gpu_util"]
    return means
