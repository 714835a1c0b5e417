"""An interval cut into short windows, each with its mean frame rate, clock and load.

A long interval is seldom one thing: half vsynced and half GPU-bound averages to something that it never was.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from heatsoak.core.records import Column, Floats, Run
from heatsoak.counters import derived
from heatsoak_agent.sources.mali import clock
from heatsoak_agent.sources.mali.selection import GPU_ACTIVE
from heatsoak_agent.sources.mali.table import DURATION, PREFIX

if TYPE_CHECKING:
    from collections.abc import Iterable

    from heatsoak.store import Store

#: Each series that has a reading in the window, and its mean there.
Window = dict[str, float]

_SHORTEST_WINDOW_S = 2.0
_MOST_WINDOWS = 500
_PLATEAU_SAMPLES = 100
_SERIES = (
    *("fps", "frame_ms", "throughput", "app.rendered_fps", "screen.refresh_hz", "cpu_util", "nx_util"),
    *("gpu_mhz", "gpu_cap_mhz", "gpu_util", "gpu.active_mhz", "gpu.estimated_mhz"),
)


@dataclass(frozen=True)
class Windows:
    from_s: float | None
    to_s: float | None
    #: In order of time, without those that hold no reading.
    each: list[Window] = field(default_factory=list)
    #: The series here that were estimated, not read.
    estimated: list[str] = field(default_factory=list)


def mean_of(windows: Iterable[Window], series: str) -> float | None:
    values = [window[series] for window in windows if series in window]
    return sum(values) / len(values) if values else None


def load_windows(store: Store, run: Run, from_s: float | None, to_s: float | None) -> Windows:
    columns = {name: column for name, column in store.read(run.id, _SERIES, from_s, to_s).items() if len(column)}
    if not columns:
        return Windows(from_s, to_s)
    first_s = min(float(column.t_s[0]) for column in columns.values())
    last_s = max(float(column.t_s[-1]) for column in columns.values())
    count = min(max(math.floor((last_s - first_s) / _SHORTEST_WINDOW_S), 1), _MOST_WINDOWS)
    starts_s = np.linspace(first_s, last_s, count + 1)[:-1]
    windows: list[Window] = [{} for _ in range(count)]
    for name, column in columns.items():
        for window, values in zip(windows, _cut(column, starts_s), strict=True):
            if len(values):
                window[name] = float(values.mean())
    if "gpu_mhz" not in columns and run.kind == "capture":
        _estimate_clocks(store, run, windows, starts_s, last_s)
    for window in windows:
        _complete(window)
    estimated = {name for name in run.meta.get("facts", {}).get("estimated", ()) if name in columns} - {"gpu_mhz"}
    if any("gpu.estimated_mhz" in window for window in windows):
        estimated |= {"gpu_mhz"} if "gpu_util" in columns else {"gpu_mhz", "gpu_util"}
    return Windows(first_s, last_s, [window for window in windows if window], sorted(estimated))


def _cut(column: Column, starts_s: Floats) -> list[Floats]:
    return np.split(column.values, np.searchsorted(column.t_s, starts_s[1:]))


def _estimate_clocks(store: Store, run: Run, windows: list[Window], starts_s: Floats, last_s: float) -> None:
    """A capture samples as fast as the agent's bursts do, so the same flat stretches give its clock."""
    found = derived.read(store, run, [PREFIX + GPU_ACTIVE, DURATION], float(starts_s[0]), last_s)
    active, durations = found.get(PREFIX + GPU_ACTIVE), found.get(DURATION)
    if active is None or durations is None or len(active) != len(durations):
        return
    for window, cycles, lengths in zip(windows, _cut(active, starts_s), _cut(durations, starts_s), strict=True):
        burst = list(zip(map(int, cycles[:_PLATEAU_SAMPLES]), map(int, lengths), strict=False))
        mhz = clock.plateau_mhz(burst)
        if mhz and not clock.outruns(window.get("gpu.active_mhz", 0), mhz):
            window["gpu_mhz"] = window["gpu.estimated_mhz"] = mhz


def _complete(window: Window) -> None:
    if "fps" not in window and window.get("frame_ms"):
        window["fps"] = 1000 / window["frame_ms"]
    mhz = window.get("gpu_mhz")
    if mhz and "gpu.active_mhz" in window:
        window.setdefault("gpu_util", min(window["gpu.active_mhz"] / mhz, 1.0))
    elif mhz and "gpu_util" in window:
        window["gpu.active_mhz"] = mhz * window["gpu_util"]
