"""Watches the governor at work, and notes which speeds it allows and denies at each temperature."""

from __future__ import annotations

import math
from collections import deque
from functools import lru_cache

from heatsoak_agent import rules
from heatsoak_agent.model.curve import Curve, Marks
from heatsoak_agent.model.demand import HIDDEN, UNITS
from heatsoak_agent.model.detect import SETTING_LAG_S, THERMAL, UNKNOWN
from heatsoak_agent.model.means import Mean
from heatsoak_agent.model.play import CPU, FRAME_CAP, GPU, SHORT
from heatsoak_agent.model.timescales import REACTION_S, STEP_S, TYPICAL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heatsoak_agent.model.demand import Clocks
    from heatsoak_agent.model.detect import Throttle
    from heatsoak_agent.model.priors import Sensor
    from heatsoak_agent.model.profile import Published
    from heatsoak_agent.model.sense import Sample

SEVERE_STATUS = 3


class Governor:
    def __init__(self, sensor: Sensor, marks: Mapping[str, Marks], published: Published) -> None:
        self.marks = {unit: marks.get(unit) or Marks() for unit in UNITS}
        #: The temperature while it throttles.
        self.hold = Mean(rules.SHORTEST_SETTLED_S)
        self.throttled_s = 0.0
        self._sensor = sensor
        self._peak_c = self._marked_s = self._denied_s = -math.inf
        #: The marks without the latest caps, which a setting that is seen late may yet explain.
        self._sure_marks = dict(self.marks)
        #: The limit and the first cap that the device publishes.
        self.published = published
        self._was_slow = self._paced = False
        self._caps = dict.fromkeys(UNITS, math.inf)
        #: The play of the last `REACTION_S`: time, temperature, and the speed of each of `UNITS`.
        self._play: deque[tuple[float, float, float, float, float]] = deque()
        #: A curve is worked out again only when something that it rests on has changed.
        self._curve = lru_cache(4 * len(UNITS))(Curve)

    def watch(self, sample: Sample, throttle: Throttle, body_c: float, pace: float, hidden_speed: float) -> None:
        """`pace` is the share of the full rate, and `hidden_speed` is 0 unless only the rate shows the speed."""
        scale, values, play = self._sensor.scale, sample.values, self._play
        # A cap outlasts the heat that brought it, so it is put down to a recent peak, which fades by a degree in time.
        self._peak_c = max(body_c, self._peak_c - scale * (sample.gap_s or sample.dt_s) / TYPICAL_S)
        limit_c = values.get("thermal.limit_c", self.published[0])
        if limit_c is None and values.get("thermal.skin_status", 0) >= SEVERE_STATUS:
            limit_c = body_c
        self.published = limit_c, values.get("thermal.first_cap_c")
        if throttle.active:
            self.throttled_s += sample.dt_s
            self.hold.add(body_c, sample.dt_s)
        if not 0 <= sample.t_s - self._denied_s <= SETTING_LAG_S:
            self._sure_marks = dict(self.marks)
        elif throttle.excused:
            self.marks = dict(self._sure_marks)
        if sample.gap_s or not sample.comparable:
            play.clear()
            return
        play.append((sample.t_s, body_c, sample.gpu.busy_mhz or 0.0, sample.cpu.mhz or 0.0, hidden_speed))
        while len(play) > 2 and sample.t_s - play[1][0] >= REACTION_S:
            play.popleft()
        if sample.t_s - play[0][0] < REACTION_S:
            return
        # Where only the rate shows, the level may fall before the detector is sure. So for an app that had been
        # holding its frame cap, two slow readings on a warm device are enough.
        self._paced = self._paced or sample.bound == FRAME_CAP
        warm = throttle.active or (self._paced and body_c >= self._sensor.limit_c - 2 * self._sensor.limit_sd_c)
        # A job's throughput may change with its level, so only the detector can say that it has lost any.
        lost = sample.rate_name == "fps" or throttle.seen_s == sample.t_s
        slow = sample.bound is None and throttle.cause in (None, UNKNOWN, THERMAL) and pace < SHORT and lost
        is_cut, self._was_slow = warm and slow and self._was_slow, slow
        # How much of its CPU an app needs is hidden in the mean of all cores, so only a cap that costs speed counts.
        cpu_cap = throttle.cpu_cap_mhz if throttle.unit == sample.bound == CPU else None
        # A clock may be saturated for a moment by chance, so a cap that does not show must have cost speed.
        cost_speed = lost and (throttle.active or pace < 1 - rules.AT_CAP)
        gpu_cap = throttle.gpu_cap_mhz if sample.gpu.cap_mhz or cost_speed else None
        caps = {GPU: gpu_cap, CPU: cpu_cap, HIDDEN: None}
        if is_cut and not sample.gpu.mhz:  # Mali's counters may show the cycles that were left
            caps |= {GPU: gpu_cap or sample.gpu.busy_mhz, HIDDEN: hidden_speed}
        for unit in UNITS:
            cap = caps[unit] or math.inf
            if cap < self._caps[unit]:
                self.marks[unit], self._denied_s = self.marks[unit].denying(cap, self._peak_c, scale), sample.t_s
            self._caps[unit] = cap
        # A speed counts as allowed once it has lasted while the governor could react.
        if abs(sample.t_s - self._marked_s) >= STEP_S:
            self._marked_s = sample.t_s
            _, coolest_c, *speeds = map(min, zip(*play, strict=True))
            for unit, speed in zip(UNITS, speeds, strict=True):
                self.marks[unit] = self.marks[unit].allowing(speed, coolest_c, scale)

    def curves(self, clocks: Clocks, stated_c: float | None) -> dict[str, Curve]:
        sensor, published = self._sensor, self.published
        return {unit: self._curve(sensor, clocks.top(unit), self.marks[unit], stated_c, *published) for unit in UNITS}
