"""Frame metrics, as PerfDog, GameBench and Android vitals define them. docs/metrics.md gives each definition.

An agent may see only some of a run's frames. So rates are per second of frames seen, and a frame is compared with
those before it only if none is missing between them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.core.records import Column
from heatsoak.core.spans import Mask
from heatsoak.core.trace import Trace

FILM_FRAME_MS = 1000 / 24
JANK_MS = 2 * FILM_FRAME_MS
BIG_JANK_MS = 3 * FILM_FRAME_MS
#: Android vitals: a frame is slow from these times, a session is slow past this share, and its first minute is ignored.
SLOW_MS = {"slow_share_20fps": 50.0, "slow_share_30fps": 34.0}
SLOW_SESSION_SHARE = 0.25
IGNORED_START_S = 60.0
STABLE_BAND = 0.2
DROP_FPS = 8.0
#: Three periods of a 60 Hz display come to 50 ms, give or take the clock's rounding.
_ROUNDING_MS = 0.05
_PER_FRAME = (
    *("count", "coverage", "p90_fps", "p99_fps", "low_1pct_fps"),
    *("jank_per_10min", "big_jank_per_10min", "stutter_share", *SLOW_MS, "slow_session"),
)


def frame_metrics(recording: Recording, seconds: float) -> dict[str, Any] | None:
    """`seconds` is the time that the frames could have covered."""
    frames, fps = recording.frames, recording.traces.get("fps")
    if frames is not None:
        per_second = _per_second(fps or _rate_of(frames))
        return {"source": "frames", **per_second, **_per_frame(frames, seconds)}
    return {"source": "fps", **dict.fromkeys(_PER_FRAME), **_per_second(fps)} if fps else None


def _rate_of(frames: Column) -> Trace:
    first = np.flatnonzero(np.diff(np.floor(frames.t_s), prepend=-np.inf))
    rate = 1000 * np.diff(first, append=len(frames)) / np.add.reduceat(frames.values, first)
    return Trace.of(Column(np.floor(frames.t_s[first]), rate))


def _per_second(fps: Trace) -> dict[str, Any]:
    median = float(np.median(fps.values))
    # These are defined on readings a second apart, and sparser ones would flatter them.
    adjacent = np.diff(fps.t_s) < 1.5
    jumps = np.diff(fps.values)[adjacent]
    each_second = fps.step_s < 1.5 and len(jumps) > 0
    return {
        "mean_fps": fps.mean(),
        "median_fps": median,
        "fps_stability": float(np.mean(np.abs(fps.values - median) <= STABLE_BAND * median)) if each_second else None,
        "fps_variability": float(np.abs(jumps).mean()) if each_second else None,
        "drops_per_hour": float(3600 * np.mean(jumps < -DROP_FPS)) if each_second else None,
    }


def _per_frame(frames: Column, seconds: float) -> dict[str, Any]:
    ms = frames.values
    seen_s = float(ms.sum()) / 1000
    worst = max(1, round(len(ms) / 100))
    p90, p99 = np.percentile(ms, [90, 99])
    jank = _sudden(frames) & (ms > JANK_MS + _ROUNDING_MS)
    counted = ms[frames.t_s >= IGNORED_START_S]
    slow = {
        name: float(np.mean(counted >= bar - _ROUNDING_MS)) if len(counted) else None for name, bar in SLOW_MS.items()
    }
    slow_share = slow["slow_share_20fps"]
    return {
        "count": len(ms),
        "coverage": min(1.0, seen_s / seconds) if seconds > 0 else 1.0,
        "p90_fps": float(1000 / p90),
        "p99_fps": float(1000 / p99),
        "low_1pct_fps": float(1000 / np.partition(ms, -worst)[-worst:].mean()),
        "jank_per_10min": float(jank.sum() * 600 / seen_s),
        "big_jank_per_10min": float((jank & (ms > BIG_JANK_MS + _ROUNDING_MS)).sum() * 600 / seen_s),
        "stutter_share": float(ms[jank].sum() / 1000 / seen_s),
        **slow,
        "slow_session": None if slow_share is None else slow_share > SLOW_SESSION_SHARE,
    }


def _sudden(frames: Column) -> Mask:
    """Frames that took over twice the mean of the three before them."""
    ms, sudden = frames.values, np.zeros(len(frames), dtype=bool)
    if len(ms) > 3:
        before = ms[:-3] + ms[1:-2] + ms[2:-1]
        unbroken = (frames.t_s[3:] - frames.t_s[:-3]) * 1000 <= 1.5 * (ms[1:-2] + ms[2:-1] + ms[3:])
        sudden[3:] = unbroken & (ms[3:] > 2 * before / 3)
    return sudden
