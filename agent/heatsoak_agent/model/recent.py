"""What the last minutes show with no model: the rates and clocks, how fast heat builds, and what has been held."""

from __future__ import annotations

import math
from collections import deque

from heatsoak_agent import rules
from heatsoak_agent.model.means import Mean
from heatsoak_agent.model.timescales import REACTION_S, SWING_S, TREND_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.sense import Sample

SETTLING = ("fps", "throughput", "gpu_mhz", "cpu_mhz")


class Recent:
    def __init__(self) -> None:
        #: The GPU's busy MHz in this run's best spell at a level temperature, unless it has fallen short since.
        self.held_mhz = 0.0
        #: The mean of each series and of its square.
        self._moments = {name: (Mean(TREND_S), Mean(TREND_S)) for name in SETTLING}
        #: Time, temperature and busy GPU megacycles so far.
        self._marks: deque[tuple[float, float, float]] = deque()
        self._latest = (0.0, 0.0, 0.0)

    def watch(self, sample: Sample, throttling: bool) -> None:
        for name, (mean, square) in self._moments.items():
            if (value := sample.values.get(name)) is None:
                mean.forget()
                square.forget()
            elif sample.comparable:
                mean.add(value, sample.dt_s)
                square.add(value * value, sample.dt_s)
        if sample.temp_c is None:
            return
        marks = self._marks
        self._latest = (sample.t_s, sample.temp_c, self._latest[2] + (sample.gpu.busy_mhz or 0.0) * sample.dt_s)
        if marks and sample.t_s - marks[-1][0] < REACTION_S:
            return
        marks.append(self._latest)
        while len(marks) > 2 and sample.t_s - marks[1][0] >= rules.SHORTEST_SETTLED_S:
            marks.popleft()
        if held_mhz := self.level_mhz(rules.SHORTEST_SETTLED_S):
            self.held_mhz = held_mhz if throttling else max(self.held_mhz, held_mhz)

    def forget_rates(self) -> None:
        for moments in self._moments.values():
            for moment in moments:
                moment.forget()

    def means(self) -> dict[str, float]:
        """Of each series that has been read lately, and was not 0."""
        return {name: mean.value for name, (mean, _) in self._moments.items() if mean.value}

    def scatter(self, name: str) -> float:
        """A series' standard deviation as a share of its mean."""
        mean, square = (moment.value for moment in self._moments[name])
        return math.sqrt(max(0.0, square - mean * mean)) / mean

    def warming(self, span_s: float = TREND_S) -> float:
        """°C a second, over the last `span_s` or as much of it as there is."""
        (now_s, now_c, _), (then_s, then_c, _) = self._latest, self._mark_before(span_s)
        return (now_c - then_c) / max(now_s - then_s, SWING_S)

    def level_mhz(self, span_s: float) -> float:
        """The GPU's busy MHz over the last `span_s`, if the device has not warmed in it; else 0."""
        (now_s, _, now), (then_s, _, then) = self._latest, self._mark_before(span_s)
        is_level = now_s - then_s >= span_s and 60 * self.warming(span_s) <= rules.SETTLED_C_PER_MIN / 2
        return (now - then) / (now_s - then_s) if is_level else 0.0

    def _mark_before(self, span_s: float) -> tuple[float, float, float]:
        earlier = (mark for mark in reversed(self._marks) if self._latest[0] - mark[0] >= span_s)
        return next(earlier, next(iter(self._marks), self._latest))
