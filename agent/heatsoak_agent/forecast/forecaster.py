"""Weighs a few filters, and "no change", by how well each has been forecasting this run."""

from __future__ import annotations

import math
from collections import deque
from operator import mul

from heatsoak_agent.forecast.filters import LEADS_S, SHAPES, Masses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.priors import Sensor
    from heatsoak_agent.model.sense import Sample

#: Each horizon, with the two leads whose errors weigh its members. Its own errors would come too late.
JUDGED_AT_S = {30: (10, 30), 60: (30, 30), 300: (30, 120)}
HORIZONS_S = tuple(JUDGED_AT_S)
#: How long the errors at each lead are remembered, and the error below which all are as good.
MEMORY_S = {10: 25.0, 30: 120.0, 120: 400.0}
SMALL_ERROR_C = 0.004
#: A fall seldom lasts five minutes, as the load comes back or the governor lets go. This share of it is forecast.
LASTING_FALL = 0.6
#: This share of what the die has gained in the last few seconds has yet to reach the skin.
DIE_SHARE, DIE_RECENT_S = 0.07, 8.0
#: An interval's reach at 30 s, in degrees of skin: always, and at the start of a run, which fades over `YOUNG_S`.
DOUBT_C, YOUNG_DOUBT_C, YOUNG_S = 0.09, 0.4, 300.0
#: It also reaches this many times the recent error, and this many times the members' disagreement.
ERROR_REACH, SPREAD_REACH = 2.0, 0.7


class Forecaster:
    """The filters take the mean of the readings every `step_s`, or at once if the temperature jumps.

    A forecast rise flattens on the way to `limit_c`, a stated limit, or else to where few devices go.
    """

    def __init__(self, step_s: float, limit_c: float | None = None) -> None:
        self._step_s, self._limit_c = step_s, limit_c
        #: The value and the ends of its 90% interval, by horizon. Empty while there is no temperature.
        self.forecasts: dict[int, tuple[float, float, float]] = {}
        self._bank: _Bank | None = None
        self._readings: list[tuple[float, float]] = []

    def watch(self, sample: Sample) -> bool:
        """True if the forecasts have changed."""
        t_s, temp_c, bank = sample.t_s, sample.temp_c, self._bank
        if temp_c is None:
            self._bank, self.forecasts = None, {}
            return bank is not None
        if not sample.temp_is_new:
            return False
        if bank is None or sample.gap_s or sample.sensor is not bank.sensor:
            bank = self._bank = _Bank(sample.sensor, t_s, temp_c)
            self._readings.clear()
        elif bank.habits.is_jump(temp_c):
            self._readings.clear()
        elif t_s - bank.stepped_s < self._step_s:
            self._readings.append((t_s, temp_c))
            return False
        bank.step([*self._readings, (t_s, temp_c)], math.nan if bank.sensor.on_chip else sample.die_c or math.nan)
        self._readings.clear()
        edge_c = bank.sensor.edge_c if self._limit_c is None else self._limit_c + bank.sensor.scale
        self.forecasts = {ahead_s: bank.forecast(ahead_s, edge_c, sample.temp_step_c) for ahead_s in HORIZONS_S}
        return True


class _Bank:
    """The members and their records, over one unbroken stretch of one sensor's readings."""

    def __init__(self, sensor: Sensor, t_s: float, temp_c: float) -> None:
        self.sensor, scale = sensor, sensor.scale
        self.habits = _Habits(scale, temp_c)
        self.stepped_s = self._middle_s = self._began_s = t_s
        self._temp_c = temp_c
        self._filters = [Masses(shape, temp_c, scale) for shape in SHAPES]
        self._records = {lead_s: _Record(lead_s, len(SHAPES) + 1) for lead_s in MEMORY_S}
        self._by_lead: dict[int, tuple[float, ...]] = {}
        self._die_mean_c, self._die_gain_c = math.nan, 0.0

    def step(self, readings: list[tuple[float, float]], die_c: float) -> None:
        """`die_c` is NaN unless a die is read beside this sensor."""
        t_s, latest_c = readings[-1]
        middle_s, temp_c = (sum(column) / len(readings) for column in zip(*readings, strict=True))
        dt_s = middle_s - self._middle_s
        # A forecast is served until the next step, so it is made for the middle of that time.
        late_s = 2 * (t_s - middle_s)
        self.habits.step(temp_c, latest_c)
        members = [one.step(dt_s, temp_c, self.habits.noise, late_s) for one in self._filters]
        self._by_lead = dict(zip(LEADS_S, zip(*members, [temp_c] * len(LEADS_S), strict=True), strict=True))
        for lead_s, record in self._records.items():
            record.settle(self.stepped_s, self._temp_c, t_s, temp_c)
            record.open.append((t_s, self._by_lead[lead_s]))
        gain_c = (die_c - self._die_mean_c) * math.exp(-dt_s / DIE_RECENT_S)
        self._die_gain_c = 0.0 if math.isnan(gain_c) else gain_c
        self._die_mean_c = die_c - self._die_gain_c
        self.stepped_s, self._middle_s, self._temp_c = t_s, middle_s, temp_c

    def forecast(self, ahead_s: int, edge_c: float, step_c: float) -> tuple[float, float, float]:
        """`step_c` is the size of the sensor's usual change."""
        temp_c, scale = self._temp_c, self.sensor.scale
        near, far = (self._records[lead_s].errors_c for lead_s in JUDGED_AT_S[ahead_s])
        merits = [((a + SMALL_ERROR_C) * (b + SMALL_ERROR_C)) ** -2 for a, b in zip(near, far, strict=True)]
        total = sum(merits)

        def mean(values: list[float]) -> float:
            return float(sum(map(mul, merits, values))) / total

        # Half as much again as the way to the edge, and never nothing.
        room_c = scale * (0.3 + 3 * math.log1p(math.exp((edge_c - temp_c) / scale / 2)))
        fall = LASTING_FALL if ahead_s == HORIZONS_S[-1] else 1.0
        changes = [member_c - temp_c for member_c in self._by_lead[ahead_s]]
        changes = [room_c * math.tanh(c / room_c) if c > 0 else fall * c for c in changes]
        change_c = mean(changes)
        spread_c = mean([abs(c - change_c) for c in changes])
        age_s = self.stepped_s - self._began_s
        # The first few readings cannot tell a trend from noise.
        change_c = change_c * min(1.0, age_s / HORIZONS_S[0]) + DIE_SHARE * self._die_gain_c
        # A coarse sensor will not show a change of under half its step.
        change_c *= change_c**4 / (change_c**4 + (step_c * math.sqrt(self.habits.repeats) / 2 + 1e-3) ** 4)

        spans = ahead_s / HORIZONS_S[0]
        doubt_c = scale * (DOUBT_C + YOUNG_DOUBT_C * math.exp(-age_s / YOUNG_S))
        error_c = mean(self._records[HORIZONS_S[0]].errors_c)
        reach_c = doubt_c * spans + ERROR_REACH * error_c * math.sqrt(spans) + SPREAD_REACH * spread_c
        return temp_c + change_c, temp_c + change_c - reach_c, temp_c + change_c + reach_c


class _Habits:
    """How the sensor behaves from one step to the next."""

    def __init__(self, scale: float, temp_c: float) -> None:
        #: The variance of a step's mean, and the share of steps in which it does not move.
        self.noise = (0.1 * scale) ** 2
        self.repeats = 0.0
        self._steps = 0
        self._means_c = (temp_c, temp_c)
        self._latest_c = temp_c
        self._usual_move_c = 0.3

    def is_jump(self, temp_c: float) -> bool:
        return abs(temp_c - self._latest_c) > 0.05 + 3.5 * self._usual_move_c

    def step(self, mean_c: float, latest_c: float) -> None:
        """Each mean takes in only part of an outlier, so that a step in the load is not learned as noise."""
        first_c, second_c = self._means_c
        self._steps += 1
        if self._steps > 1:
            self.repeats += ((abs(mean_c - self._latest_c) < 1e-9) - self.repeats) / min(self._steps, 10)
            move_c = min(abs(latest_c - self._latest_c), 3 * self._usual_move_c + 0.05)
            self._usual_move_c += (move_c - self._usual_move_c) / 10
        if self._steps > 2:
            bend = min((mean_c - 2 * second_c + first_c) ** 2 / 6, 6 * self.noise) + 0.02**2
            self.noise += (bend - self.noise) / min(self._steps, 15)
        self._means_c, self._latest_c = (second_c, mean_c), latest_c


class _Record:
    """The members' mean errors at one lead, as their forecasts fall due."""

    def __init__(self, lead_s: int, members: int) -> None:
        self.errors_c = [0.0] * members
        self.open: deque[tuple[float, tuple[float, ...]]] = deque()
        self._lead_s = lead_s

    def settle(self, last_s: float, last_c: float, t_s: float, temp_c: float) -> None:
        while self.open and self.open[0][0] + self._lead_s <= t_s:
            made_s, forecasts = self.open.popleft()
            true_c = last_c + (temp_c - last_c) * (made_s + self._lead_s - last_s) / (t_s - last_s)
            share = -math.expm1((made_s - (self.open[0][0] if self.open else t_s)) / MEMORY_S[self._lead_s])
            pairs = zip(self.errors_c, forecasts, strict=True)
            self.errors_c = [error + share * (abs(forecast - true_c) - error) for error, forecast in pairs]
