"""How a series' values are spread, in a form that can be kept small and merged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats

#: Values that agree in this many leading bits of their mantissas share a bin.
_BITS = 9
#: The most by which a value in a bin, and so any quantile, can differ from the bin's mean: 0.2%.
RELATIVE_ERROR = 2.0**-_BITS


@dataclass(frozen=True)
class Distribution:
    """Rising `values`, each read `counts` times. The count, total and extremes stay exact when it is `binned`."""

    values: Floats
    counts: Floats
    low: float
    high: float
    #: False once values have been gathered into bins.
    exact: bool = True

    @classmethod
    def of(cls, readings: Floats) -> Distribution:
        """`readings` must not be empty."""
        values, counts = np.unique(readings, return_counts=True)
        return cls(values, counts.astype(np.float64), float(values[0]), float(values[-1]))

    @classmethod
    def merged(cls, parts: Sequence[Distribution]) -> Distribution:
        values = np.concatenate([part.values for part in parts])
        order = np.argsort(values)
        counts = np.concatenate([part.counts for part in parts])
        low, high = min(part.low for part in parts), max(part.high for part in parts)
        return cls(values[order], counts[order], low, high, all(part.exact for part in parts))

    def binned(self) -> Distribution:
        bins = np.ascontiguousarray(self.values).view(np.int64) >> (52 - _BITS)
        starts = np.flatnonzero(np.diff(bins, prepend=bins[0] + 1))
        if len(starts) == len(bins):
            return self
        counts = np.add.reduceat(self.counts, starts)
        means = np.add.reduceat(self.values * self.counts, starts) / counts
        # Rounding must not take a mean out of its bin.
        means = means.clip(self.values[starts], np.maximum.reduceat(self.values, starts))
        return Distribution(means, counts, self.low, self.high, exact=False)

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def total(self) -> float:
        return float((self.values * self.counts).sum())

    def quantile(self, share: float) -> float:
        """Interpolated between the two nearest readings, as `numpy.quantile` is."""
        if not 0 < share < 1:
            return self.low if share <= 0 else self.high
        rank = share * (self.count - 1)
        below, above = self.values[np.searchsorted(self.counts.cumsum(), [np.floor(rank), np.ceil(rank)], "right")]
        return float(below + (above - below) * (rank % 1))

    def top_mean(self, count: int) -> float:
        """The mean of the highest `count` readings."""
        taken = np.diff(np.minimum(self.counts[::-1].cumsum(), count), prepend=0)
        return float(np.average(self.values[::-1], weights=taken))


@dataclass(frozen=True)
class Spread:
    """A series over a stretch: its values, and their mean over the `seconds` that they stand for."""

    values: Distribution
    mean: float
    seconds: float

    @classmethod
    def merged(cls, parts: Sequence[Spread]) -> Spread:
        values = Distribution.merged([part.values for part in parts])
        seconds = [part.seconds for part in parts]
        mean = np.average([part.mean for part in parts], weights=seconds).clip(values.low, values.high)
        return cls(values, float(mean), sum(seconds))
