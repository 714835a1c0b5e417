"""How far a figure may move before it is a change, given how much earlier builds varied."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median, median_high, median_low
from typing import NamedTuple

from heatsoak.analysis.metrics import Metric
from heatsoak.core.estimate import Estimate, student_t

#: Fewer builds than this say nothing about night-to-night noise.
FEWEST_FOR_NOISE = 3
#: Only the newest builds count: phones age and seasons turn.
MOST_BUILDS = 10
#: An unchanged build lands on the wrong side of a limit this often. A report of many figures shares this among them.
FALSE_ALARMS = 0.025
#: The present level is the median of this many newest builds, so a change becomes the norm with its third build.
NORM_BUILDS = 5
#: A build this many robust standard deviations from the present level was a real change, and is not noise.
#: Three builds give so rough a deviation that it takes three times as many.
APART_SDS = 5.0
#: So far out in the tail, Student's t on a few builds would pass anything. These made-up degrees of freedom, with a
#: standard deviation of a third of the tolerance, hold it in.
PRIOR_DEGREES = 4
#: The median distance between two draws from a normal distribution, in standard deviations.
_MEDIAN_STEP_SDS = 0.954


class Sample(NamedTuple):
    """One run's figure."""

    estimate: Estimate
    device: str
    #: Runs of one build share a night and a room, so they are not independent.
    build: str
    run: str = ""


class _Noise(NamedTuple):
    variance: float
    degrees: int
    #: What the variance is multiplied by to give that of the difference between the new runs and the baseline.
    factor: float


@dataclass(frozen=True)
class Baseline:
    #: What the new runs would read if nothing had changed.
    mean: float
    #: The largest difference that is noise.
    noise: float
    #: The smallest difference that matters.
    least: float
    #: The earlier runs that it rests on.
    samples: Sequence[Sample]

    @classmethod
    def of(
        cls,
        metric: Metric,
        new: Sequence[Sample],
        earlier: Sequence[Sample],
        tolerance: float | None = None,
        figures: int = 1,
    ) -> Baseline:
        """`earlier` is newest first. `figures` is how many are judged together, which must not fail any more often."""
        new, earlier = _by_phone(new, earlier)
        earlier = _at_present_level(metric, earlier)
        expected = {device: fmean(values) for device, values in _grouped(earlier, "device").items()}
        if not {one.device for one in new} <= expected.keys():
            expected = defaultdict(lambda: fmean(one.estimate.value for one in earlier))
        mean = fmean(expected[one.device] for one in new)
        least = max((metric.tolerance if tolerance is None else tolerance) * abs(mean), metric.least_change)
        if found := _noise(_less(new, expected), _less(earlier, expected)):
            return cls(mean, _reach(found, least, figures), least, earlier)
        values = [one.estimate.value - expected[one.device] for one in earlier]
        own_noise = max(one.estimate.reach for one in earlier)
        if not metric.per_rise:  # What varies within a run is then the content, which the next run plays again.
            own_noise = min(own_noise, least)
        return cls(mean, least + own_noise + (max(values) - min(values)) / 2, least, earlier)

    @property
    def builds(self) -> int:
        return len({one.build for one in self.samples})

    def margin(self, allowance: float = 0.0) -> float:
        """With an allowance for something known to differ, such as the room."""
        return max(math.hypot(self.noise, allowance), self.least + allowance)


def _grouped(samples: Sequence[Sample], field: str) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for one in samples:
        groups[getattr(one, field)].append(one.estimate.value)
    return groups


def _less(samples: Sequence[Sample], expected: dict[str, float]) -> list[Sample]:
    return [one._replace(estimate=Estimate.around(one.estimate.value - expected[one.device])) for one in samples]


def _by_phone(new: Sequence[Sample], earlier: Sequence[Sample]) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Phones of one model differ, so each is held against itself. If one has too short a past, they count as one."""
    needed = min(FEWEST_FOR_NOISE, len({one.build for one in earlier}))
    phones = {one.device for one in new}
    if all(len({one.build for one in earlier if one.device == phone}) >= needed for phone in phones):
        return new, [one for one in earlier if one.device in phones]
    return [one._replace(device="") for one in new], [one._replace(device="") for one in earlier]


def _at_present_level(metric: Metric, earlier: Sequence[Sample]) -> Sequence[Sample]:
    """Without the builds of an older level, or of a regression that is not yet the norm. They would hide the next."""
    typical = {device: median(values) for device, values in _grouped(earlier, "device").items()}
    means = {build: fmean(values) for build, values in _grouped(_less(earlier, typical), "build").items()}
    if len(means) < (FEWEST_FOR_NOISE if metric.per_rise else 2):
        return earlier
    newest = list(means.values())[:NORM_BUILDS]
    level = median_high(newest) if metric.better == "higher" else median_low(newest)
    spread = median_low(abs(a - b) for a, b in pairwise(means.values())) / _MEDIAN_STEP_SDS
    # The room alone moves a figure that depends on heat by more than its tolerance.
    least = metric.tolerance * (3 if metric.per_rise else 1) * abs(fmean(typical.values()) + level)
    if not metric.per_rise and len(means) <= FEWEST_FOR_NOISE:
        # One bad build among so few is part of every step. Only the gap between the other two, if any, shows noise.
        gaps = sorted(b - a for a, b in pairwise(sorted(means.values())))
        spread, least = (gaps[0] / _MEDIAN_STEP_SDS if gaps[1:] else 0.0), 2 * least
    apart = max(APART_SDS * spread * (3 if len(means) == FEWEST_FOR_NOISE else 1), least, metric.least_change)
    return [one for one in earlier if abs(means[one.build] - level) <= apart]


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) * (value - mean) for value in values)


def _noise(new: Sequence[Sample], earlier: Sequence[Sample]) -> _Noise | None:
    """Of samples less their phones' means: between builds if there are enough, or else between repeats."""
    builds = list(_grouped(earlier, "build").values())
    if len(builds) >= FEWEST_FOR_NOISE:
        variance = _squares([fmean(values) for values in builds]) / (len(builds) - 1)
        if (repeats := len(earlier) - len(builds)) and (fewer := 1 / len(new) - len(builds) / len(earlier)) > 0:
            variance += fewer * sum(map(_squares, builds)) / repeats
        return _Noise(variance, len(builds) - 1, 1 + 1 / len(builds))
    degrees = len(earlier) - len({one.device for one in earlier})
    if degrees < FEWEST_FOR_NOISE - 1:
        return None
    return _Noise(_squares([one.estimate.value for one in earlier]) / degrees, degrees, 1 / len(new) + 1 / len(earlier))


def _reach(noise: _Noise, least: float, figures: int) -> float:
    """A prediction interval: where one more night of the same build would fall."""
    alone = student_t(1 - FALSE_ALARMS, noise.degrees) * math.sqrt(noise.variance * noise.factor)
    if figures == 1:
        return alone
    degrees = noise.degrees + PRIOR_DEGREES
    variance = (noise.degrees * noise.variance + PRIOR_DEGREES * least * least / 9) / degrees
    return max(alone, student_t(1 - FALSE_ALARMS / figures, degrees) * math.sqrt(variance * noise.factor))
