"""Estimates with 90% intervals."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from heatsoak_agent.rules import INTERVAL_SHARE


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def reach(self) -> float:
        return (self.high - self.low) / 2

    @classmethod
    def around(cls, value: float, reach: float = 0.0) -> Estimate:
        return cls(value, value - reach, value + reach)

    def scaled(self, factor: float) -> Estimate:
        """By a positive factor."""
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def shown(self) -> dict[str, float | None]:
        """With null ends where there is no interval."""
        return {"value": self.value, "low": self.low if self.reach else None, "high": self.high if self.reach else None}


def student_t(share: float, degrees: int) -> float:
    """The value that `share` of Student's distribution lies under."""
    from scipy.special import stdtrit  # slow to load, and most commands never need it

    return float(stdtrit(degrees, share))


def mean_of(values: Sequence[float]) -> Estimate:
    """The mean of independent values. One value alone gives no width."""
    mean, count = statistics.fmean(values), len(values)
    if count == 1:
        return Estimate.around(mean)
    error = statistics.stdev(values) / math.sqrt(count)
    return Estimate.around(mean, student_t((1 + INTERVAL_SHARE) / 2, count - 1) * error)


def ratio_of(amounts: Sequence[float], counts: Sequence[float]) -> Estimate:
    """One total over another, such as cycles over frames, with an interval from the scatter of their stretches."""
    value, mean_count = sum(amounts) / sum(counts), statistics.fmean(counts)
    misses = [(amount - value * count) / mean_count for amount, count in zip(amounts, counts, strict=True)]
    return Estimate.around(value, mean_of(misses).reach)


def difference(new: Estimate, old: Estimate) -> Estimate:
    return Estimate.around(new.value - old.value, math.hypot(new.reach, old.reach))
