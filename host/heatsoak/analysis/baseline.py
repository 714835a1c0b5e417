"""How bad a figure may get before it is a regression, given how much earlier runs varied."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from heatsoak.analysis.metrics import Metric
from heatsoak.core.estimate import Estimate, student_t

#: Fewer runs than this say nothing about night-to-night noise.
FEWEST_FOR_NOISE = 3
#: Only the newest runs count: phones age and seasons turn.
MOST_RUNS = 10
#: An unchanged build stays on the right side of the limit this often.
CONFIDENCE = 0.975


@dataclass(frozen=True)
class Baseline:
    metric: Metric
    mean: float
    #: The worst value that is not a regression.
    limit: float
    runs: int

    @classmethod
    def of(cls, metric: Metric, earlier: Sequence[Estimate], tolerance: float | None = None) -> Baseline:
        values = [one.value for one in earlier]
        mean, count = statistics.fmean(values), len(values)
        least = max((metric.tolerance if tolerance is None else tolerance) * abs(mean), metric.least_change)
        if count >= FEWEST_FOR_NOISE:
            # A prediction interval: where one more run of the same build would fall.
            noise = student_t(CONFIDENCE, count - 1) * statistics.stdev(values) * math.sqrt(1 + 1 / count)
            margin = max(noise, least)
        else:
            margin = least + max(one.reach for one in earlier) + (max(values) - min(values)) / 2
        return cls(metric, mean, mean - margin if metric.better == "higher" else mean + margin, count)

    def is_regression(self, value: float) -> bool:
        return value < self.limit if self.metric.better == "higher" else value > self.limit
