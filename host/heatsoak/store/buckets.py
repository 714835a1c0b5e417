"""Series thinned into time buckets that keep their extremes, and the stored form of those buckets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from heatsoak.core.records import Column, Envelope, Floats
from heatsoak.store import codec

ROLLUP_S = 10.0
# A rollup's mean is stored as its place between low and high, and its mean time as its place in the bucket.
_MEAN_STEPS = 65535
_TIME_STEPS = 200


class Buckets(NamedTuple):
    """Groups of readings in rising time. `t_s` is each group's mean time."""

    t_s: Floats
    size: Floats
    mean: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, column: Column) -> Buckets:
        return cls(column.t_s, np.ones(len(column)), column.values, column.values, column.values)

    @classmethod
    def joined(cls, parts: Sequence[Buckets]) -> Buckets:
        whole = cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))
        order = np.argsort(whole.t_s, kind="stable")
        return cls(*(field[order] for field in whole))

    def between(self, from_s: float, to_s: float) -> Buckets:
        inside = (self.t_s >= from_s) & (self.t_s <= to_s)
        return Buckets(*(field[inside] for field in self))

    def merged(self, width_s: float) -> Buckets:
        """Buckets start at multiples of `width_s`, so that a chart does not shimmer as its window moves."""
        slots = np.floor(self.t_s / width_s)
        starts = np.flatnonzero(np.diff(slots, prepend=-np.inf))
        size = np.add.reduceat(self.size, starts)
        low, high = np.minimum.reduceat(self.low, starts), np.maximum.reduceat(self.high, starts)
        mean = np.clip(np.add.reduceat(self.mean * self.size, starts) / size, low, high)
        return Buckets(np.add.reduceat(self.t_s * self.size, starts) / size, size, mean, low, high)

    def envelope(self, bucket_s: float) -> Envelope:
        return Envelope(self.t_s, self.mean, self.low, self.high, bucket_s)


def bucket_width(from_s: float, to_s: float, points: int) -> float:
    """The narrowest width at which the window cannot touch more than `points` buckets."""
    return max((to_s - from_s) / max(points - 1, 1) * (1 + 1e-9), 1e-6)


def thinned(column: Column, points: int, width_s: float | None = None) -> Envelope:
    """The readings themselves if they fit in `points`."""
    if len(column) <= points:
        return Envelope(column.t_s, column.values, column.values, column.values, 0.0)
    width_s = width_s or bucket_width(column.t_s[0], column.t_s[-1], points)
    return Buckets.of(column).merged(width_s).envelope(width_s)


def _ticks(t_s: Floats) -> Floats:
    # The nudge, far under a microsecond, keeps a decoded time on its tick when its page is written again.
    ticks: Floats = np.floor(t_s / ROLLUP_S * _TIME_STEPS + 1e-6)
    return ticks


def encode_rollup(rollup: Buckets) -> tuple[bytes, bytes]:
    spread = rollup.high - rollup.low
    share = np.divide(rollup.mean - rollup.low, spread, out=np.zeros_like(spread), where=spread > 0)
    ticks = _ticks(rollup.t_s)
    counts = np.concatenate([np.diff(ticks, prepend=ticks[0]), rollup.size, np.rint(share * _MEAN_STEPS)])
    return codec.encode(counts), codec.encode(np.concatenate([rollup.low, rollup.high]))


def decode_rollup(first_s: float, counts: bytes, extremes: bytes) -> Buckets:
    """`first_s` is the time of the first bucket."""
    steps, size, share = codec.decode(counts).reshape(3, -1)
    low, high = codec.decode(extremes).reshape(2, -1)
    ticks = _ticks(np.array(first_s)) + steps.cumsum()
    return Buckets(ticks * ROLLUP_S / _TIME_STEPS, size, low + (high - low) * (share / _MEAN_STEPS), low, high)
