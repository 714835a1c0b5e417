"""The frames that a capture covers, from the best source that has them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from heatsoak.core.records import Column, Run
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources.mali.table import DURATION

if TYPE_CHECKING:
    from heatsoak.store import Store

#: A capture is cut into this many stretches, whose scatter gives a figure's interval.
STRETCHES = 8


def _counted_span(store: Store, capture: Run) -> tuple[float, float]:
    durations = store.read(capture.id, [DURATION]).get(DURATION)
    return (float(durations.t_s[0]), float(durations.t_s[-1])) if durations else (0.0, capture.duration_s)


def seconds_of(store: Store, capture: Run) -> Column:
    """In the shape of a running count of frames."""
    from_s, to_s = _counted_span(store, capture)
    if to_s <= from_s:
        raise HeatsoakError(f"capture {capture.id} is too short to compare")
    t_s = np.linspace(from_s, to_s, STRETCHES + 1)
    return Column(t_s, t_s)


def frames_of(store: Store, capture: Run) -> tuple[Column, str]:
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
