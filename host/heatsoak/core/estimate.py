"""Estimates with 90% intervals."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def reach(self) -> float:
        return (self.high - self.low) / 2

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
    reach = student_t(0.95, count - 1) * statistics.stdev(values) / math.sqrt(count) if count > 1 else 0.0
    return Estimate(mean, mean - reach, mean + reach)


def difference(new: Estimate, old: Estimate) -> Estimate:
    change, reach = new.value - old.value, math.hypot(new.reach, old.reach)
    return Estimate(change, change - reach, change + reach)
