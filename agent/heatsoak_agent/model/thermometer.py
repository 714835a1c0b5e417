"""One temperature sensor: which of its readings to believe, how precise they are, and whether it has stuck."""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model.priors import COLDEST_C, Sensor
from heatsoak_agent.model.timescales import HELD_S

#: A skin sensor moves by at most this much at once, and this much more for each second between readings.
JUMP_C, JUMP_C_PER_S = 3.0, 0.3
#: A sensor has stuck when it is still for longer than a load takes to settle, and this many times its longest pause.
STUCK_PAUSES = 10


class Thermometer:
    def __init__(self, sensor: Sensor) -> None:
        self.sensor = sensor
        #: The last reading that was believed, and its time.
        self.temp_c = math.nan
        self.read_s = -math.inf
        #: The size of its usual change. For a coarse sensor, or one that is seldom asked, that is what it may lag by.
        self.step_c = 0.1
        #: Whether the last reading overturned the first ones, which had nothing to be judged by.
        self.starts_over = False
        self._changes, self._watched_s = 0, 0.0
        self._resolution_c = 0.0
        self._changed_s = self._doubted_s = math.inf
        self._longest_pause_s = self._last_change_c = 0.0
        self._noise = (0.05 * sensor.scale) ** 2

    @property
    def stuck(self) -> bool:
        return self.read_s - self._changed_s >= max(rules.SHORTEST_SETTLED_S, STUCK_PAUSES * self._longest_pause_s)

    @property
    def has_moved(self) -> bool:
        return self._changes > 0

    @property
    def sd_c(self) -> float:
        """The error of one reading, from noise and rounding."""
        return math.sqrt(self._noise + self._resolution_c**2 / 12)

    def read(self, t_s: float, dt_s: float, temp_c: float) -> bool:
        """Whether the reading is believed. `dt_s` leaves out any gap, so that a jump across one is doubted too."""
        scale = self.sensor.scale
        if not COLDEST_C < temp_c < self.sensor.hottest_c:
            return False
        change_c = temp_c - self.temp_c
        jumped = abs(change_c) > scale**2 * (JUMP_C + JUMP_C_PER_S * dt_s)
        self.starts_over, self._watched_s = jumped and self._watched_s < HELD_S / scale**2, self._watched_s + dt_s
        if jumped:
            # A jump is believed once it has outlasted a bad reading. A die, which moves faster, waits less.
            self._doubted_s = min(self._doubted_s, t_s)
            if t_s - self._doubted_s < HELD_S / scale and not self.starts_over:
                return False
        elif abs(change_c) > 1e-6:
            self._changes += 1
            self.step_c += (min(abs(change_c), 2.0) - self.step_c) / min(self._changes, 8)
            self._resolution_c = min(self._resolution_c or 1.0, abs(change_c))
            self._longest_pause_s = max(self._longest_pause_s, 0.0 if self.stuck else t_s - self._changed_s)
            # Only a change that undoes the last is noise: a run of changes in one direction is signal.
            self._noise += 0.03 * (min(max(0.0, -change_c * self._last_change_c) / 2, 25 * self._noise) - self._noise)
            self._last_change_c = change_c
        if temp_c != self.temp_c:
            self._changed_s = t_s
        self.temp_c, self.read_s, self._doubted_s = temp_c, t_s, math.inf
        return True
