"""Frame metrics, as PerfDog, GameBench and Android vitals define them. docs/metrics.md gives each definition.

An agent may see only some of a run's frames. So rates are per second of frames seen, and a frame is compared with
those before it only if none is missing between them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from heatsoak.core.frames import FrameSummary
from heatsoak.core.records import Column
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak.results.summary import Frames

#: Android vitals: a session is slow once this share of its frames is under 20 fps.
SLOW_SESSION_SHARE = 0.25
STABLE_BAND = 0.2
DROP_FPS = 8.0

#: Gives the frames shown from one time to another, less those that touch an excluded stretch.
FrameSource = Callable[[float, float, Sequence[Span]], FrameSummary | None]
#: Gives the frames that count within these stretches.
FrameReader = Callable[[Sequence[Span]], FrameSummary | None]


def frames_in_memory(frames: Column | None) -> FrameSource:
    return lambda from_s, to_s, excluded: FrameSummary.of(frames.between(from_s, to_s), excluded) if frames else None


def frames_outside(source: FrameSource, excluded: Sequence[Span]) -> FrameReader:
    def read(stretches: Sequence[Span]) -> FrameSummary | None:
        if len(stretches) == 1:
            return source(*stretches[0], excluded)
        # Each is made small at once, or memory would follow the number of frames.
        found = (source(from_s, to_s, excluded) for from_s, to_s in stretches)
        parts = [replace(part, times=part.times.binned()) for part in found if part]
        return FrameSummary.merged(parts) if parts else None

    return read


def frame_metrics(fps: Trace | None, frames: FrameSummary | None, seconds: float) -> Frames | None:
    """`seconds` is the time that the frames could have covered."""
    if frames is not None:
        return _with_each_frame(_per_second(fps or Trace.of(frames.rate())), frames, seconds)
    return _per_second(fps) if fps else None


def _per_second(fps: Trace) -> Frames:
    median = float(np.median(fps.values))
    # These are defined on readings a second apart, and sparser ones would flatter them.
    adjacent = np.diff(fps.t_s) < 1.5
    jumps = np.diff(fps.values)[adjacent]
    each_second = fps.step_s < 1.5 and len(jumps) > 0
    return Frames(
        source="fps",
        mean_fps=fps.mean(),
        median_fps=median,
        fps_stability=float(np.mean(np.abs(fps.values - median) <= STABLE_BAND * median)) if each_second else None,
        fps_variability=float(np.abs(jumps).mean()) if each_second else None,
        drops_per_hour=float(3600 * np.mean(jumps < -DROP_FPS)) if each_second else None,
    )


def _with_each_frame(found: Frames, frames: FrameSummary, seconds: float) -> Frames:
    times = frames.times
    seen_s = max(times.total / 1000, 1e-9)
    slow = {name: count / frames.counted if frames.counted else None for name, count in frames.slow.items()}
    under_20 = slow["slow_share_20fps"]
    return Frames(
        source="frames",
        **found.model_dump(exclude={"source"}, exclude_unset=True),
        count=times.count,
        coverage=min(1.0, seen_s / seconds) if seconds > 0 else 1.0,
        p90_fps=1000 / times.quantile(0.9),
        p99_fps=1000 / times.quantile(0.99),
        low_1pct_fps=1000 / times.top_mean(max(1, round(times.count / 100))),
        jank_per_10min=frames.janks * 600 / seen_s,
        big_jank_per_10min=frames.big_janks * 600 / seen_s,
        stutter_share=frames.jank_ms / 1000 / seen_s,
        slow_share_20fps=under_20,
        slow_share_30fps=slow["slow_share_30fps"],
        slow_session=None if under_20 is None else under_20 > SLOW_SESSION_SHARE,
    )
