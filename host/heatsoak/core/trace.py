"""A series ready for analysis: at most a reading a second, each weighted by the time that it stands for."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heatsoak.core.estimate import Estimate, mean_of
from heatsoak.core.records import Column, Floats
from heatsoak.core.spans import Mask, Span, merged, stretches
from heatsoak_agent.rules import longest_step

#: Readings next to each other are not independent, so an interval comes from the means of this many batches.
BATCHES = 6


@dataclass(frozen=True)
class Trace:
    t_s: Floats
    values: Floats
    #: Seconds until the next reading; one usual step before a gap.
    weights: Floats
    step_s: float

    @classmethod
    def of(cls, column: Column, is_state: bool = False) -> Trace:
        """A second of faster readings becomes their mean; or their first, where a mean of states would be none."""
        t_s, values = column.t_s, column.values
        if usual_step(t_s) < 0.75:
            first = np.flatnonzero(np.diff(np.floor(t_s), prepend=-np.inf))
            values = values[first] if is_state else np.add.reduceat(values, first) / np.diff(first, append=len(t_s))
            t_s = t_s[first]
        step_s = max(usual_step(t_s), 0.5)
        steps = np.diff(t_s, append=t_s[-1] + step_s)
        return cls(t_s, values, np.where(steps > longest_step(step_s), step_s, np.maximum(steps, 1e-6)), step_s)

    def __len__(self) -> int:
        return len(self.t_s)

    @property
    def seconds(self) -> float:
        return float(self.weights.sum())

    def where(self, kept: Mask | slice) -> Trace:
        return Trace(self.t_s[kept], self.values[kept], self.weights[kept], self.step_s)

    def between(self, from_s: float, to_s: float) -> Trace:
        return self.where(slice(np.searchsorted(self.t_s, from_s), np.searchsorted(self.t_s, to_s, "right")))

    def mean(self) -> float:
        # Rounding must not take the mean of equal readings off their value.
        return float(np.average(self.values, weights=self.weights).clip(self.values.min(), self.values.max()))

    def batches(self) -> list[Trace]:
        """Cut by readings and not by time, so that no batch falls wholly in a gap."""
        edges = np.linspace(0, len(self), min(BATCHES, len(self)) + 1).astype(int)
        return [self.where(slice(first, after)) for first, after in pairwise(edges)]

    def estimate(self) -> Estimate:
        """The mean, with an interval that stays within the readings."""
        value, reach = self.mean(), mean_of([batch.mean() for batch in self.batches()]).reach
        lowest, highest = float(self.values.min()), float(self.values.max())
        return Estimate(value, max(value - reach, lowest), min(value + reach, highest))

    def at(self, t_s: Floats) -> Floats:
        """The reading in force at each time; the first, for times before it."""
        return self.values[np.maximum(np.searchsorted(self.t_s, t_s, "right") - 1, 0)]

    def rows_in(self, seconds: float) -> int:
        return max(1, round(seconds / self.step_s))

    def smoothed(self, seconds: float) -> Floats:
        """A running median, which takes out spikes and keeps a step where it is."""
        reach = min(self.rows_in(seconds) // 2, (len(self) - 1) // 2)
        padded = np.pad(self.values, reach, "reflect")
        return np.partition(sliding_window_view(padded, 2 * reach + 1), reach, axis=1)[:, reach]

    def running_means(self, seconds: float) -> Floats:
        """The mean of every stretch of that length."""
        rows = min(self.rows_in(seconds), len(self))
        total, time = (np.concatenate([[0], np.cumsum(each)]) for each in (self.values * self.weights, self.weights))
        means: Floats = (total[rows:] - total[:-rows]) / (time[rows:] - time[:-rows])
        return means.clip(None, self.values.max())

    def spans(self, mask: Mask) -> list[Span]:
        ends = self.t_s + self.weights
        return merged((float(self.t_s[a]), float(ends[b - 1])) for a, b in stretches(mask))


def usual_step(t_s: Floats) -> float:
    return float(np.median(np.diff(t_s))) if len(t_s) > 1 else 1.0


def gaps_after(t_s: Floats) -> Mask:
    """For each reading but the last, whether a gap follows it."""
    return np.diff(t_s) > longest_step(usual_step(t_s))


def time_mean(column: Column) -> float:
    """The mean of a series, each reading weighted by the time that it stands for."""
    return Trace.of(column).mean()
