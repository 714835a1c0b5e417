"""Frame metrics, as PerfDog, GameBench and Android vitals define them. docs/metrics.md gives each definition.

An agent may see only some of a run's frames. So rates are per second of frames seen, and a frame is compared with
those before it only if none is missing between them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from heatsoak.core.records import Column
from heatsoak.core.spans import Mask, Span, inside
from heatsoak.core.trace import Trace
from heatsoak.results.summary import Frames

FILM_FRAME_MS = 1000 / 24
JANK_MS = 2 * FILM_FRAME_MS
BIG_JANK_MS = 3 * FILM_FRAME_MS
#: Android vitals: a frame is slow from these times, a session is slow past this share, and its first minute is ignored.
SLOW_MS = (50.0, 34.0)
SLOW_SESSION_SHARE = 0.25
IGNORED_START_S = 60.0
STABLE_BAND = 0.2
DROP_FPS = 8.0
#: Three periods of a 60 Hz display come to 50 ms, give or take the clock's rounding.
_ROUNDING_MS = 0.05


#: Gives the frames shown within these stretches, less those that the analysis leaves out.
FrameReader = Callable[[list[Span]], Column | None]


def frames_in_memory(frames: Column | None, excluded: list[Span]) -> FrameReader:
    def read(stretches: list[Span]) -> Column | None:
        if frames is None:
            return None
        # The first frame after a pause began before it ended.
        edges = np.ravel(excluded)
        began, shown = (np.searchsorted(edges, t, "right") for t in (frames.t_s - frames.values / 1000, frames.t_s))
        kept = (frames.values > 0) & (began == shown) & (shown % 2 == 0) & inside(frames.t_s, stretches)
        return Column(frames.t_s[kept], frames.values[kept]) if kept.any() else None

    return read


def frame_metrics(fps: Trace | None, frames: Column | None, seconds: float) -> Frames | None:
    """`seconds` is the time that the frames could have covered."""
    if frames is not None:
        return _with_each_frame(_per_second(fps or _rate_of(frames)), frames, seconds)
    return _per_second(fps) if fps else None


def _rate_of(frames: Column) -> Trace:
    first = np.flatnonzero(np.diff(np.floor(frames.t_s), prepend=-np.inf))
    rate = 1000 * np.diff(first, append=len(frames)) / np.add.reduceat(frames.values, first)
    return Trace.of(Column(np.floor(frames.t_s[first]), rate))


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


def _with_each_frame(found: Frames, frames: Column, seconds: float) -> Frames:
    ms = frames.values
    seen_s = float(ms.sum()) / 1000
    worst = max(1, round(len(ms) / 100))
    p90, p99 = np.percentile(ms, [90, 99])
    jank = _sudden(frames) & (ms > JANK_MS + _ROUNDING_MS)
    counted = ms[frames.t_s >= IGNORED_START_S]
    under_20, under_30 = (float(np.mean(counted >= bar - _ROUNDING_MS)) if len(counted) else None for bar in SLOW_MS)
    return Frames(
        source="frames",
        **found.model_dump(exclude={"source"}, exclude_unset=True),
        count=len(ms),
        coverage=min(1.0, seen_s / seconds) if seconds > 0 else 1.0,
        p90_fps=float(1000 / p90),
        p99_fps=float(1000 / p99),
        low_1pct_fps=float(1000 / np.partition(ms, -worst)[-worst:].mean()),
        jank_per_10min=float(jank.sum() * 600 / seen_s),
        big_jank_per_10min=float((jank & (ms > BIG_JANK_MS + _ROUNDING_MS)).sum() * 600 / seen_s),
        stutter_share=float(ms[jank].sum() / 1000 / seen_s),
        slow_share_20fps=under_20,
        slow_share_30fps=under_30,
        slow_session=None if under_20 is None else under_20 > SLOW_SESSION_SHARE,
    )


def _sudden(frames: Column) -> Mask:
    """Frames that took over twice the mean of the three before them."""
    ms, sudden = frames.values, np.zeros(len(frames), dtype=bool)
    if len(ms) > 3:
        before = ms[:-3] + ms[1:-2] + ms[2:-1]
        unbroken = (frames.t_s[3:] - frames.t_s[:-3]) * 1000 <= 1.5 * (ms[1:-2] + ms[2:-1] + ms[3:])
        sudden[3:] = unbroken & (ms[3:] > 2 * before / 3)
    return sudden
