"""What is counted of a stretch of frames, in a form that can be merged. docs/metrics.md gives each definition."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatsoak.core.distribution import Distribution, Spread
from heatsoak.core.records import Column, Floats
from heatsoak.core.spans import Span

FILM_FRAME_MS = 1000 / 24
JANK_MS = 2 * FILM_FRAME_MS
BIG_JANK_MS = 3 * FILM_FRAME_MS
#: Android vitals: a frame is slow from these times, and a session's first minute is ignored.
SLOW_MS = {"slow_share_20fps": 50.0, "slow_share_30fps": 34.0}
IGNORED_START_S = 60.0
#: Frames this long are kept one by one.
PAUSE_MS = 1000.0
#: Three periods of a 60 Hz display come to 50 ms, give or take the clock's rounding.
_ROUNDING_MS = 0.05
#: A jank is told by comparison with this many frames before it.
_CONTEXT = 3


@dataclass(frozen=True)
class FrameSummary:
    """Everything here is exact, however it was merged, but the quantiles of binned `times`. Stores keep these."""

    #: Frame times in ms.
    times: Distribution
    janks: int
    big_janks: int
    jank_ms: float
    #: Frames after the ignored start, and how many of them reach each of `SLOW_MS`.
    counted: int
    slow: dict[str, int]
    pauses: Column
    #: For each whole second with frames: its time, their number and their total ms, as three rows.
    seconds: Floats
    #: The first and last frames, by which a jank just after a join is found.
    head: Column
    tail: Column

    @classmethod
    def of(cls, frames: Column, excluded: Sequence[Span] = ()) -> FrameSummary | None:
        """None if no frame is left. `excluded` must be sorted, and must not overlap."""
        frames = _included(frames, excluded)
        if not len(frames):
            return None
        ms = frames.values
        counted = ms[frames.t_s >= IGNORED_START_S]
        return cls(
            Distribution.of(ms),
            *_janks(frames),
            len(counted),
            {name: int((counted >= bar - _ROUNDING_MS).sum()) for name, bar in SLOW_MS.items()},
            Column(frames.t_s[ms >= PAUSE_MS], ms[ms >= PAUSE_MS]),
            _by_second(np.floor(frames.t_s), np.ones(len(ms)), ms),
            Column(frames.t_s[:_CONTEXT].copy(), ms[:_CONTEXT].copy()),
            Column(frames.t_s[-_CONTEXT:].copy(), ms[-_CONTEXT:].copy()),
        )

    @classmethod
    def merged(cls, parts: Sequence[FrameSummary]) -> FrameSummary:
        parts = sorted(parts, key=lambda part: part.head.t_s[0])
        tallies = [(part.janks, part.big_janks, part.jank_ms) for part in parts]
        tail = parts[0].tail
        for part in parts[1:]:
            tallies.append(_janks(_joined([tail, part.head])))
            both = _joined([tail, part.tail])
            tail = Column(both.t_s[-_CONTEXT:], both.values[-_CONTEXT:])
        janks, big_janks, jank_ms = map(sum, zip(*tallies, strict=True))
        heads = _joined([part.head for part in parts[:_CONTEXT]])
        seconds = np.concatenate([part.seconds for part in parts], axis=1)
        if (seconds[0, 1:] < seconds[0, :-1]).any():
            seconds = seconds[:, np.argsort(seconds[0], kind="stable")]
        return cls(
            Distribution.merged([part.times for part in parts]),
            janks,
            big_janks,
            jank_ms,
            sum(part.counted for part in parts),
            {name: sum(part.slow[name] for part in parts) for name in SLOW_MS},
            _joined([part.pauses for part in parts]),
            _by_second(*seconds),
            Column(heads.t_s[:_CONTEXT], heads.values[:_CONTEXT]),
            tail,
        )

    def spread(self) -> Spread:
        """Of the frame times, whose mean is by frame and not by time."""
        return Spread(self.times, self.times.total / self.times.count, self.times.total / 1000)

    def rate(self) -> Column:
        """Frames a second, over the frames seen in each second."""
        t_s, count, ms = self.seconds
        return Column(t_s, 1000 * count / ms)


def _included(frames: Column, excluded: Sequence[Span]) -> Column:
    kept = frames.values > 0
    if excluded:
        # The first frame after a pause began before it ended.
        edges = np.ravel(excluded)
        began, shown = (np.searchsorted(edges, t, "right") for t in (frames.t_s - frames.values / 1000, frames.t_s))
        kept &= (began == shown) & (shown % 2 == 0)
    return frames if kept.all() else Column(frames.t_s[kept], frames.values[kept])


def _janks(frames: Column) -> tuple[int, int, float]:
    """Janks, big janks and the time in janks. A frame is judged only if none is missing among the three before it."""
    t_s, ms = frames.t_s, frames.values
    late = np.flatnonzero(ms[_CONTEXT:] > JANK_MS + _ROUNDING_MS) + _CONTEXT
    two_before = ms[late - 2] + ms[late - 1]
    unbroken = (t_s[late] - t_s[late - _CONTEXT]) * 1000 <= 1.5 * (two_before + ms[late])
    janks = ms[late][unbroken & (ms[late] > 2 * (ms[late - _CONTEXT] + two_before) / _CONTEXT)]
    return len(janks), int((janks > BIG_JANK_MS + _ROUNDING_MS).sum()), float(janks.sum())


def _by_second(second: Floats, count: Floats, ms: Floats) -> Floats:
    first = np.flatnonzero(np.concatenate([[True], second[1:] != second[:-1]]))
    rows = np.empty((3, len(first)))
    rows[0] = second[first]
    np.add.reduceat(count, first, out=rows[1])
    np.add.reduceat(ms, first, out=rows[2])
    return rows


def _joined(parts: Sequence[Column]) -> Column:
    return Column(np.concatenate([part.t_s for part in parts]), np.concatenate([part.values for part in parts]))
