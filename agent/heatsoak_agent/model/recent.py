"""What the last minutes show with no model: the rates and clocks, how fast heat builds, and what has been held."""

from __future__ import annotations

import math
from collections import deque

from heatsoak_agent import rules
from heatsoak_agent.model.means import Mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.sense import Sample

SETTLING = ("fps", "throughput", "gpu_mhz", "cpu_mhz")
#: Long enough to span a governor's swings.
WINDOW_S = 120.0
MARK_EVERY_S = 10.0


class Recent:
    def __init__(self) -> None:
        #: The GPU's busy MHz in this run's best spell at a level temperature, unless it has fallen short since.
        self.held_mhz = 0.0
        self._moments: dict[str, tuple[Mean, Mean]] = {}
        #: Time, temperature and busy GPU megacycles so far.
        self._marks: deque[tuple[float, float, float]] = deque()
        self._latest = (0.0, 0.0, 0.0)

    def watch(self, sample: Sample, throttling: bool) -> None:
        for name in SETTLING:
            if (value := sample.values.get(name)) is None:
                self._moments.pop(name, None)
            elif sample.comparable:
                mean, square = self._moments.get(name) or self._moments.setdefault(name, (Mean(90.0), Mean(90.0)))
                mean.add(value, sample.dt_s)
                square.add(value * value, sample.dt_s)
        if sample.temp_c is None:
            return
        marks = self._marks
        self._latest = (sample.t_s, sample.temp_c, self._latest[2] + (sample.gpu.busy_mhz or 0.0) * sample.dt_s)
        if marks and sample.t_s - marks[-1][0] < MARK_EVERY_S:
            return
        marks.append(self._latest)
        while len(marks) > 2 and sample.t_s - marks[1][0] >= rules.SHORTEST_SETTLED_S:
            marks.popleft()
        if held_mhz := self.level_mhz(rules.SHORTEST_SETTLED_S):
            self.held_mhz = held_mhz if throttling else max(self.held_mhz, held_mhz)

    def forget_rates(self) -> None:
        self._moments.clear()

    def mean(self, name: str) -> float | None:
        return self._moments[name][0].value if name in self._moments else None

    def scatter(self, name: str) -> float:
        """A series' standard deviation as a share of its mean."""
        mean, square = (moment.value for moment in self._moments[name])
        return math.sqrt(max(0.0, square - mean * mean)) / mean if mean else 0.0

    def warming(self, span_s: float = WINDOW_S) -> float:
        """°C a second, over the last `span_s` or as much of it as there is."""
        (now_s, now_c, _), (then_s, then_c, _) = self._latest, self._mark_before(span_s)
        return (now_c - then_c) / max(now_s - then_s, 3 * MARK_EVERY_S)

    def level_mhz(self, span_s: float) -> float:
        """The GPU's busy MHz over the last `span_s`, if the device has not warmed in it; else 0."""
        (now_s, _, now), (then_s, _, then) = self._latest, self._mark_before(span_s)
        is_level = now_s - then_s >= span_s and 60 * self.warming(span_s) <= rules.SETTLED_C_PER_MIN / 2
        return (now - then) / (now_s - then_s) if is_level else 0.0

    def _mark_before(self, span_s: float) -> tuple[float, float, float]:
        mark = self._latest
        for mark in reversed(self._marks):
            if self._latest[0] - mark[0] >= span_s:
                break
        return mark
