"""What a run's content would do in other conditions: the agent's solver, for many draws of all that is uncertain.

The equations only say how things change. Each draw is first made to do what the run itself did, so an answer is as sure
as the run when nothing is changed, and less sure the further the question lies from it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from heatsoak.profiles import observed
from heatsoak.profiles.course import Course
from heatsoak.profiles.documents import AgentJson
from heatsoak.profiles.evidence import Evidence
from heatsoak.profiles.fit import fit
from heatsoak.profiles.posterior import Belief
from heatsoak.profiles.workload import Point, Workload
from heatsoak.results.summary import Summary
from heatsoak_agent.model import solve
from heatsoak_agent.model.curve import ROUGH_C
from heatsoak_agent.model.demand import LOWEST_SHARE, Work
from heatsoak_agent.model.physics import Body, Load, heat_w
from heatsoak_agent.model.play import GPU
from heatsoak_agent.model.priors import BATTERY
from heatsoak_agent.model.state import HeatLine, State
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
SETTLED_LEFT = 0.02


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


class Predictor:
    """The run is fitted again, starting from the profile, because its room and its constants err together."""

    def __init__(
        self,
        evidence: Evidence,
        belief: Belief,
        seen: AgentJson,
        level: int | None = None,
        summary: Summary | None = None,
    ) -> None:
        _, [self.fit] = fit(belief, [evidence])
        self.belief, self.curves = belief, observed.curves(evidence.sensor, seen)
        self.workload = Workload(evidence, observed.clocks(seen), level)
        self.course = Course(evidence, self.workload, summary)
        self.curve = self.curves[self.workload.demand.unit]
        self.began_warm = self.course.start_c - self.fit.room[0] > 2 * evidence.sensor.idle_rise_c
        #: Otherwise it starts as far above its room as it did in the run.
        self.starts_at_rest = self.began_warm and self.course.verdict is None and self.course.onset_s is None
        random = np.random.default_rng(0)
        points = random.multivariate_normal(self.fit.mean, self.fit.covariance, DRAWS // 2, method="eigh")
        errors = random.standard_normal((DRAWS // 2, 5))
        mirrored = np.vstack([points, 2 * self.fit.mean - points]).tolist(), np.vstack([errors, -errors]).tolist()
        self._draws = [_Draw(self, *draw) for draw in zip(*mirrored, strict=True)]

    def outcomes(self, setting: Setting) -> list[Outcome]:
        """The same draws serve every question, so that two answers differ only by what was asked."""
        return [draw.outcome(setting) for draw in self._draws]


@dataclass(frozen=True)
class _Anchor:
    """What makes the equations meet the run at one point."""

    #: Multiplies the rise above the room that a watt gives.
    gain: float
    #: How far above its curve the governor acts.
    above_c: float


class _Draw:
    """One device that the run could have been on. The `_of_` values are its errors, in standard deviations."""

    def __init__(self, predictor: Predictor, point: list[float], errors: list[float]) -> None:
        self._predictor, self._workload, self._course = predictor, predictor.workload, predictor.course
        self._sensor, self._curve = predictor.belief.sensor, predictor.curve
        self._of_curve, self._of_speed, self._of_law, self._of_time, self._of_work = errors
        self._constants = predictor.belief.constants(predictor.fit.places, point)
        self._as_run, self._rough_c = self._workload.work(1.0), ROUGH_C * self._sensor.scale
        closing = self._course.closing
        self._room_c = min(point[-1], closing.temp_c - self._rough_c) if closing else point[-1]
        self._rise_c = self._sensor.idle_rise_c if predictor.starts_at_rest else self._course.start_c - self._room_c
        self._near = closing if closing and self._course.held else self._workload.free
        self._near_speed = min(self._workload.speed_of(self._near), self._as_run.speed)
        self._onset = self._anchor_at_onset()
        self._close = self._anchor_at_close()
        self._fills_s = self._filling_s()

    def outcome(self, setting: Setting) -> Outcome:
        room_c = self._room_c + setting.warmer_c if setting.room_c is None else setting.room_c
        work, horizon_s = self._workload.work(setting.work), setting.horizon_s or math.inf
        astray_c = self._of_curve * HOLD_SD * self._sensor.scale * abs(room_c - self._room_c)
        state, early_c = self._state(room_c, self._onset.gain), astray_c - self._onset.above_c
        throttle_s, cap, overheats = self._throttle_s(state, work, early_c), math.inf, False
        if throttle_s < horizon_s:
            cap, overheats = self._end_cap(room_c, work, astray_c)
            # While the slow mass still fills, the governor can allow more than it will in the end.
            cap += max(0.0, work.speed - cap) * math.exp(-(horizon_s - throttle_s) / self._fills_s)
        else:
            throttle_s = math.inf
        is_capped = math.isfinite(cap)
        load = work.under(min(cap, self._curve.top) if work.unit == GPU else cap)
        gain = self._onset.gain if self._course.held and not is_capped else self._close.gain
        temp_c = self._state(room_c, gain).heat.body.temp_c(self._watts(load), setting.horizon_s)
        if is_capped and not overheats:
            held_c = self._curve.temp_c(min(cap, work.speed)) + self._close.above_c - astray_c
            temp_c = held_c if cap < work.speed or self._course.held else min(held_c, temp_c)
        return Outcome(
            throttle_s,
            self._rate(work, cap),
            self._gpu_mhz(load, is_capped),
            max(room_c, temp_c - self._of_curve * self._rough_c),
            self._power_w(load, is_capped),
            self._load_scale(state, setting.horizon_s, early_c),
            overheats,
        )

    def _state(self, room_c: float, gain: float) -> State:
        constants = self._constants | {"resistance_k_per_w": gain * self._constants["resistance_k_per_w"]}
        body = Body(constants, room_c, room_c + self._rise_c, room_c + self._rise_c)
        heat = HeatLine(constants, body, lambda load: 0.0)
        return State(self._sensor, heat, self._predictor.curves, self._workload.demand)

    def _watts(self, load: Load) -> float:
        return max(1e-3, heat_w(self._constants, load, self._curve.middle_c))

    def _gain_to(self, temp_c: float, after_s: float | None, load: Load) -> float:
        """With which `load` takes the device to `temp_c` just then, in the run's room."""
        return max(1e-3, self._state(self._room_c, 1.0).heat.body.allowed_w(temp_c, after_s) / self._watts(load))

    def _anchor_at_onset(self) -> _Anchor:
        """The device first throttles when the run did. If the run never did, the device lasts at least as long."""
        course, work = self._course, self._as_run
        if course.onset_s is None:
            return self._anchor_with_no_onset()
        # A load that swings reaches temperatures that its mean does not.
        hottest_c = max(course.onset_c, course.start_c, course.closing.temp_c if course.closing else -math.inf)
        gain = max(1.0, self._gain_to(hottest_c + self._rough_c, None, work.load))
        state = self._state(self._room_c, gain)
        reached_s = course.onset_s - REACTION_S / 2 - (0.0 if self._sensor is BATTERY else self._constants["lag_s"])
        onset_c = course.start_c - self._rough_c
        for _ in range(3 * (reached_s > 0)):  # leakage, and so the heat, depends on the temperature that is sought
            watts = state.heat.watts(work.under(self._curve.top), (course.start_c + onset_c) / 2)
            onset_c = state.heat.body.temp_c(watts, reached_s)
        return _Anchor(gain, onset_c - solve.limit_c(state, work))

    def _anchor_with_no_onset(self) -> _Anchor:
        course, work, verdict = self._course, self._as_run, self._course.verdict
        gain = self._gain_to(course.closing.temp_c, course.closing_s, work.load) if verdict and course.closing else 1.0
        sd_c = max(self._curve.sd_c(work.speed), self._rough_c)
        if verdict is None or verdict.throttled is not False:
            return _Anchor(gain, -self._of_curve * sd_c)
        state = self._state(self._room_c, gain)
        reached_c = max(course.start_c, solve.temp_c(state, work, None if verdict.settled else verdict.duration_s))
        least_c = reached_c + self._rough_c - solve.limit_c(state, work)
        # The curve's doubt, less the part of it that the run rules out.
        normal = NormalDist()
        share = normal.cdf(self._of_curve) * normal.cdf(-least_c / sd_c)
        return _Anchor(gain, max(least_c, -sd_c * normal.inv_cdf(max(share, 1e-9))))

    def _anchor_at_close(self) -> _Anchor:
        """The heat line goes through the point at which the run closed, or above it if the run had yet to settle."""
        course, closing, work = self._course, self._course.closing, self._as_run
        if closing is None:
            return self._onset
        above_c = closing.temp_c - self._curve.temp_c(self._near_speed)
        if not course.held:
            return _Anchor(
                self._gain_to(closing.temp_c, course.closing_s, work.load), max(above_c, self._onset.above_c)
            )
        load = work.under(self._near_speed)
        watts = max(1e-3, heat_w(self._constants, load, closing.temp_c - above_c))
        gain = self._gain_to(closing.temp_c, None, load) * self._watts(load) / watts
        if not (course.verdict and course.verdict.settled):
            gain = max(gain, self._real_w(closing) / watts)
        return _Anchor(gain, above_c)

    def _real_w(self, point: Point) -> float:
        """More than that of a steady load at the same speed, if the governor swings."""
        measured = point.power_w > 0 and self._predictor.belief.has_power
        return point.power_w if measured else heat_w(self._constants, point.load, point.temp_c)

    def _filling_s(self) -> float:
        """The time constant with which speed is lost. It takes the run from its onset to where it closed."""
        constants, course = self._constants, self._course
        fills_s = constants["fast_s"] + max(0.0, constants["fast_share"]) * constants["slow_s"]
        if course.onset_s is None or not course.held or course.closing_s <= course.onset_s:
            return fills_s
        taken_s, end = course.closing_s - course.onset_s, self._end_cap(self._room_c, self._as_run, 0.0)[0]
        left = (self._near_speed - end) / max(self._as_run.speed - end, 1e-9)
        if left <= SETTLED_LEFT:
            return min(fills_s, -taken_s / math.log(SETTLED_LEFT))
        return -taken_s / math.log(min(left, 1 - SETTLED_LEFT))

    def _throttle_s(self, state: State, work: Work, early_c: float) -> float:
        changed_c = solve.temp_c(state, work, None) - solve.temp_c(state, self._as_run, None)
        if (until_s := solve.time_to_throttle_s(state, work, early_c + WORK_SD * self._of_work * changed_c)) is None:
            return math.inf
        reaction_s = REACTION_S / 2 * math.expm1(self._of_time * REACTION_SD)
        return max(0.0, until_s * math.exp(self._of_time * TIME_SD) + reaction_s)

    def _load_scale(self, state: State, horizon_s: float | None, early_c: float) -> float:
        demand = self._workload.demand
        scale = solve.most_work(state, lambda scale: demand.work(demand.level, None, scale), horizon_s, early_c)
        if scale <= solve.LEAST_SHARE:
            return 0.0
        scale = min(scale, demand.clocks.top(GPU) / max(self._as_run.load.busy_mhz, 1e-9))
        return float(scale ** math.exp(WORK_SD * self._of_work)) * math.exp(SPEED_SD * self._of_speed)

    def _end_cap(self, room_c: float, work: Work, astray_c: float) -> tuple[float, bool]:
        """The speed that the governor leaves in the end, and whether it has none left to take."""
        state, curve, near = self._state(room_c, self._close.gain), self._curve, self._near_speed
        early_c = astray_c - self._close.above_c
        # The curve is less well known away from the speed at which the run met it.
        far_sd_c = curve.sd_c(solve.settled_cap(state, self._as_run, None, early_c))
        early_c += self._of_curve * max(0.0, far_sd_c - curve.sd_c(near))
        cap = solve.settled_cap(state, work, None, early_c)
        if work.unit != GPU:
            # One run cannot tell the heat that goes with the rate from the heat that stays. So the rate is taken to
            # fall no faster than the heat that is allowed.
            rise_c = state.heat.body.temp_c(self._watts(self._as_run.under(near)), None) - room_c
            cap = max(cap, near * min(1.0, (curve.temp_c(near) - early_c - room_c) / rise_c))
        floor = min(self._floor(work), near)
        return max(floor, near * (cap / near) ** math.exp(POWER_LAW_SD * self._of_law)), cap < 0.99 * floor

    def _floor(self, work: Work) -> float:
        """The least speed that a governor leaves. It is only a guess until the lowest clock has been seen."""
        clocks = self._workload.demand.clocks
        step = clocks.gpu_step_mhz if work.unit == GPU else LOWEST_SHARE**2 * self._curve.top
        sd = SPEED_SD if work.unit == GPU and clocks.gpu_floor_mhz else FLOOR_SD
        return step * math.exp(sd * (self._of_speed - 0.5))

    def _seen(self, is_capped: bool) -> tuple[Point, float]:
        """The point of the run that is most like an outcome, and its cap."""
        closing = self._course.closing
        if closing and self._course.held:
            return (closing, self._near_speed) if is_capped else (self._workload.free, math.inf)
        return closing or self._workload.free, math.inf

    def _wobble(self, series: str | None) -> float:
        return math.exp(self._of_speed * max(SPEED_SD, self._course.sd(series)))

    def _rate(self, work: Work, cap: float) -> float:
        demand, closing, free = self._workload.demand, self._course.closing, self._workload.free
        # Where the run closed at a rate that heat does not explain, the content had changed, and is taken to stay so.
        scale = closing.rate / free.rate if closing and (not self._course.held or closing.rate > free.rate) else 1.0
        full = scale * work.rate
        most = full if demand.paced else max(full, self._workload.most_rate or math.inf)
        return min(full * work.share(cap) * self._wobble(demand.rate_name), most)

    def _gpu_mhz(self, load: Load, is_capped: bool) -> float:
        (point, cap), clocks = self._seen(is_capped), self._workload.demand.clocks
        # A clock that swings averages less than the one that makes its heat.
        mhz = load.gpu_mhz * point.mean_mhz / max(self._as_run.under(cap).gpu_mhz, 1e-9)
        # Only more work than the run's is a reason to expect a clock that the device has not shown.
        wanted = load.gpu_mhz if load.busy_mhz > self._as_run.load.busy_mhz else 0.0
        top = min(clocks.top(GPU), max(clocks.gpu_top_mhz, clocks.gpu_highest_mhz, wanted))
        mhz = min(top, max(clocks.gpu_step_mhz, mhz)) * self._wobble("gpu_mhz")
        return min(top, max(clocks.gpu_step_mhz, mhz))

    def _power_w(self, load: Load, is_capped: bool) -> float:
        point, cap = self._seen(is_capped)
        return self._watts(load) * self._real_w(point) / self._watts(self._as_run.under(cap)) * self._wobble("power_w")
