"""What a run's content would do in other conditions: the agent's solver, for many draws of all that is uncertain.

The equations only say how things change. Each draw is first made to do what the run itself did, so an answer is as sure
as the run when nothing is changed, and less sure the further the question lies from it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heatsoak.profiles.anchoring import Anchored, FittedRun
from heatsoak.profiles.workload import Point
from heatsoak_agent.model import solve
from heatsoak_agent.model.curve import LEARNED
from heatsoak_agent.model.demand import LOWEST_SHARE, Work
from heatsoak_agent.model.physics import Load
from heatsoak_agent.model.play import CPU, GPU
from heatsoak_agent.model.sense import SAME_CLOCK
from heatsoak_agent.model.state import State
from heatsoak_agent.model.timescales import REACTION_S

DRAWS = 200
#: How much a repeat of the run would differ, as shares: in its speed and draw, and in its time to throttle.
SPEED_SD, TIME_SD = 0.02, 0.08
#: Speed goes as the cube root of heat under a smooth governor with voltage to give up, and as the heat itself under one
#: that swings or has none. One run cannot show which lies further on. This is the spread of the power's logarithm.
POWER_LAW_SD = 0.33
#: Of the lowest clock, as a share, until it has been seen.
FLOOR_SD = 0.15
#: Governors decide every 1 to 30 s. This is the spread of the logarithm of that.
REACTION_SD = 1.2
#: How far from the run's temperature a governor may act, in degrees of skin for each degree of another room.
HOLD_SD = 0.07
#: Of the heat that a change of GPU work saves or adds, as a share of that heat.
WORK_SD = 0.05
#: Of the speed that a run is to lose, no more than this share is still to go once it has settled.
SETTLED_LEFT = 0.005


@dataclass(frozen=True)
class Setting:
    """The room is `room_c` if that is given, and else `warmer_c` above the run's."""

    warmer_c: float = 0.0
    room_c: float | None = None
    horizon_s: float | None = None
    #: Multiplies the GPU's work for a frame.
    work: float = 1.0


@dataclass(frozen=True)
class Outcome:
    """At the end of the horizon. `throttle_s` is infinite if it does not throttle by then."""

    throttle_s: float
    rate: float
    gpu_mhz: float
    temp_c: float
    power_w: float
    #: The most GPU work, as a multiple of the run's, that lasts to the horizon without throttling. 0 if none does.
    load_scale: float
    #: Even the lowest clock makes more heat than the governor allows.
    overheats: bool


class Predictor(FittedRun):
    @cached_property
    def _draws(self) -> list[_Draw]:
        random = np.random.default_rng(0)
        points = random.multivariate_normal(self.fit.mean, self.fit.covariance, DRAWS // 2, method="eigh")
        errors = random.standard_normal((DRAWS // 2, 5))
        mirrored = np.vstack([points, 2 * self.fit.mean - points]).tolist(), np.vstack([errors, -errors]).tolist()
        return [_Draw(self, *draw) for draw in zip(*mirrored, strict=True)]

    def outcomes(self, setting: Setting) -> list[Outcome]:
        """The same draws serve every question, so that two answers differ only by what was asked."""
        start_s = self.course.start_s
        in_play = replace(setting, horizon_s=setting.horizon_s and max(1.0, setting.horizon_s - start_s))
        outcomes = (draw.outcome(in_play) for draw in self._draws)
        return [replace(one, throttle_s=start_s + one.throttle_s) for one in outcomes]


class _Draw:
    """The answers for one anchored device. The `_of_` values are its errors, in standard deviations."""

    def __init__(self, run: FittedRun, point: list[float], errors: list[float]) -> None:
        self._workload, self._course, self._curve = run.workload, run.course, run.curve
        self._of_curve, self._of_speed, self._of_law, self._of_time, self._of_work = errors
        self._device, self._scale = Anchored(run, point, self._of_curve), run.belief.sensor.scale
        #: Takes up what the anchor leaves, where the heat hardly depends on the speed.
        self._trim = 1.0
        if self._course.held:
            trim = self._device.near_speed / self._met_cap(self._device.room_c, self._device.as_run, 0.0)
            self._trim = trim if self._course.settled else min(1.0, trim)
        self._fills_s = self._filling_s()

    def outcome(self, setting: Setting) -> Outcome:
        room_c = self._device.room_c + setting.warmer_c if setting.room_c is None else setting.room_c
        work, horizon_s = self._workload.work(setting.work), setting.horizon_s or math.inf
        astray_c = self._of_curve * HOLD_SD * self._scale * abs(room_c - self._device.room_c)
        state, early_c = self._device.state(room_c, self._device.onset.gain), astray_c - self._device.onset.above_c
        throttle_s, cap, overheats = self._throttle_s(state, work, early_c), math.inf, False
        if throttle_s < horizon_s:
            cap, overheats = self._end_cap(room_c, work, astray_c)
            cap = self._on_the_way(cap, work, throttle_s, horizon_s)
        else:
            throttle_s = math.inf
        is_capped = math.isfinite(cap)
        load = work.under(min(cap, self._curve.top) if work.unit == GPU else cap)
        gain = self._device.onset.gain if self._course.held and not is_capped else self._device.close.gain
        temp_c = self._device.state(room_c, gain).heat.body.temp_c(self._device.watts(load), setting.horizon_s)
        if is_capped and not overheats:
            held_c = self._curve.temp_c(min(cap, work.speed)) + self._device.close.above_c - astray_c
            temp_c = held_c if cap < work.speed or self._course.held else min(held_c, temp_c)
        return Outcome(
            throttle_s,
            self._rate(work, cap),
            self._gpu_mhz(load, is_capped),
            max(room_c, temp_c - self._of_curve * self._device.rough_c),
            self._power_w(load, is_capped),
            self._load_scale(state, setting.horizon_s, early_c),
            overheats,
        )

    def _on_the_way(self, end_cap: float, work: Work, throttle_s: float, horizon_s: float) -> float:
        """While the slow mass still fills, the governor can allow more than it will in the end."""
        course, first_cap = self._course, work.speed
        if course.onset_s is not None and course.closing and not course.held:
            # The run throttled only in bursts, and ran free as it closed. Any lasting loss comes after that.
            first_cap, throttle_s = work.free_speed, throttle_s + course.closing_s - course.onset_s
        return end_cap + max(0.0, first_cap - end_cap) * math.exp(-max(0.0, horizon_s - throttle_s) / self._fills_s)

    def _filling_s(self) -> float:
        """The time constant with which speed is lost. It takes the run from its onset to where it closed."""
        device, constants, course = self._device, self._device.constants, self._course
        fills_s = constants["fast_s"] + max(0.0, constants["fast_share"]) * constants["slow_s"]
        if course.onset_s is None or not course.held or course.closing_s <= course.onset_s:
            return fills_s
        taken_s, (end, _) = course.closing_s - course.onset_s, self._end_cap(device.room_c, device.as_run, 0.0)
        left = (device.near_speed - end) / max(device.as_run.speed - end, 1e-9)
        if left <= SETTLED_LEFT:
            return min(fills_s, -taken_s / math.log(SETTLED_LEFT))
        return -taken_s / math.log(min(left, 1 - SETTLED_LEFT))

    def _throttle_s(self, state: State, work: Work, early_c: float) -> float:
        # A GPU that holds the rate back spares the CPU, but more work is never credited with throttling later for it.
        free, load = self._device.as_run.load, work.load
        load = Load(load.gpu_mhz, load.busy_mhz, free.cpu, free.nx, load.pace, load.quality)
        work = Work(load, work.rate, work.unit, work.speed if work.unit != CPU else self._device.as_run.speed)
        if self._course.onset_s is not None and self._curve.source != LEARNED:
            early_c += state.sensor.past_limit_c  # the solver allows for that, but the run's own onset has it already
        changed_c = solve.temp_c(state, work, None) - solve.temp_c(state, self._device.as_run, None)
        if (until_s := solve.time_to_throttle_s(state, work, early_c + WORK_SD * self._of_work * changed_c)) is None:
            return math.inf
        reaction_s = REACTION_S / 2 * math.expm1(self._of_time * REACTION_SD)
        return max(0.0, until_s * math.exp(self._of_time * TIME_SD) + reaction_s)

    def _load_scale(self, state: State, horizon_s: float | None, early_c: float) -> float:
        demand = self._workload.demand
        scale = solve.most_work(state, lambda scale: demand.work(demand.level, None, scale), horizon_s, early_c)
        if scale <= solve.LEAST_SHARE:
            return 0.0
        scale = min(scale, demand.clocks.top(GPU) / max(self._device.as_run.load.busy_mhz, 1e-9))
        return float(scale ** math.exp(WORK_SD * self._of_work)) * math.exp(SPEED_SD * self._of_speed)

    def _end_cap(self, room_c: float, work: Work, astray_c: float) -> tuple[float, bool]:
        """The speed that the governor leaves in the end, and whether it has none left to take."""
        cap, near = self._trim * self._met_cap(room_c, work, astray_c), self._device.near_speed
        floor = min(self._floor(work), near)
        return max(floor, near * (cap / near) ** math.exp(POWER_LAW_SD * self._of_law)), cap < SAME_CLOCK * floor

    def _met_cap(self, room_c: float, work: Work, astray_c: float) -> float:
        """Where the heat line meets the curve."""
        device, curve, near = self._device, self._curve, self._device.near_speed
        state, early_c = device.state(room_c, device.close.gain), astray_c - device.close.above_c
        # The curve is less well known away from the speed at which the run met it.
        far_sd_c = curve.sd_c(solve.settled_cap(state, device.as_run, None, early_c))
        early_c += self._of_curve * max(0.0, far_sd_c - curve.sd_c(near))
        cap = solve.settled_cap(state, work, None, early_c)
        if work.unit == GPU:
            return cap
        # One run cannot tell the heat that goes with the rate from the heat that stays. So the rate is taken to fall
        # no faster than the heat that is allowed.
        rise_c = state.heat.body.temp_c(device.watts(work.under(near)), None) - room_c
        return max(cap, near * min(1.0, (curve.temp_c(near) - early_c - room_c) / rise_c))

    def _floor(self, work: Work) -> float:
        """The least speed that a governor leaves. It is only a guess until the lowest clock has been seen."""
        clocks = self._workload.demand.clocks
        step = clocks.gpu_step_mhz if work.unit == GPU else LOWEST_SHARE**2 * self._curve.top
        sd = SPEED_SD if work.unit == GPU and clocks.gpu_floor_mhz else FLOOR_SD
        return step * math.exp(sd * (self._of_speed - 0.5))  # a lower step may exist, and a higher floor cannot

    def _seen(self, is_capped: bool) -> tuple[Point, float]:
        """The point of the run that is most like an outcome, and its cap."""
        closing = self._course.closing
        if closing and self._course.held:
            return (closing, self._device.near_speed) if is_capped else (self._workload.free, math.inf)
        return closing or self._workload.free, math.inf

    def _wobble(self, series: str | None) -> float:
        return math.exp(self._of_speed * max(SPEED_SD, self._course.sd(series)))

    def _rate(self, work: Work, cap: float) -> float:
        demand, closing, free = self._workload.demand, self._course.closing, self._workload.free
        held_rate = min(free.rate, (self._course.hold or free).rate)
        rate, full, gap = work.rate * work.share(cap), work.rate, closing.rate / held_rate if closing else 1.0
        if self._course.hold and held_rate < free.rate:
            # The run closed at some point of a swing, which says less the further the speed is from the run's.
            away = abs(math.log(min(cap, work.speed) / self._device.near_speed))
            rate *= gap ** max(0.0, 1 - away / (2 * abs(math.log(gap)) + SPEED_SD))
            full = max(full, closing.rate if closing else 0.0)
        else:
            # Heat does not explain the rate at which the run closed, so the content had changed, and stays so.
            rate, full = gap * rate, gap * full
        most = full if demand.paced else max(full, self._workload.most_rate or math.inf)
        return min(rate * self._wobble(demand.rate_name), most)

    def _gpu_mhz(self, load: Load, is_capped: bool) -> float:
        (point, cap), clocks = self._seen(is_capped), self._workload.demand.clocks
        # A clock that swings averages less than the one that makes its heat.
        mhz = load.gpu_mhz * point.mean_mhz / max(self._device.as_run.under(cap).gpu_mhz, 1e-9)
        # Only more work than the run's is a reason to expect a clock that the device has not shown.
        wanted = load.gpu_mhz if load.busy_mhz > self._device.as_run.load.busy_mhz else 0.0
        top = min(clocks.top(GPU), max(clocks.gpu_top_mhz, clocks.gpu_highest_mhz, wanted))
        mhz = min(top, max(clocks.gpu_step_mhz, mhz)) * self._wobble("gpu_mhz")
        return min(top, max(clocks.gpu_step_mhz, mhz))

    def _power_w(self, load: Load, is_capped: bool) -> float:
        device, (point, cap) = self._device, self._seen(is_capped)
        return (
            device.real_w(point) * device.watts(load) / device.watts(device.as_run.under(cap)) * self._wobble("power_w")
        )
