"""What a run's content would do in other conditions: the agent's solver, for many draws of all that is uncertain.

The equations say how things change. Where they start from is what the run itself did: when it first throttled, and the
speed, heat and temperature at which it was then held.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from heatsoak.profiles import observed
from heatsoak.profiles.documents import AgentJson
from heatsoak.profiles.evidence import Evidence
from heatsoak.profiles.fit import fit
from heatsoak.profiles.posterior import Belief
from heatsoak.profiles.workload import Point, Workload
from heatsoak_agent.model import solve
from heatsoak_agent.model.demand import HIDDEN, LOWEST_SHARE, Work
from heatsoak_agent.model.governor import REACTION_S
from heatsoak_agent.model.physics import Body
from heatsoak_agent.model.play import GPU
from heatsoak_agent.model.priors import BATTERY
from heatsoak_agent.model.profile import VERSION, Profile
from heatsoak_agent.model.state import HeatLine, State

DRAWS = 200
#: What the equations leave out, as a share of the speed. It grows with the distance from what the run showed.
SPEED_SD, FAR_SPEED_SD = 0.02, 0.25
FLOOR_SD, TIME_SD = 0.15, 0.08
#: Governors decide every 1 to 30 s. This is the spread of the logarithm of that.
REACTION_SD = 1.2
#: How far from its usual temperature a governor may hold another load, in degrees of skin.
HOLD_SD_C = 0.4
#: The heat that a change of GPU work saves or adds, as a share of that heat.
WORK_SD = 0.1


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

    def __init__(self, evidence: Evidence, belief: Belief, seen: AgentJson, level: int | None = None) -> None:
        _, [self.fit] = fit(belief, [evidence])
        self.belief, self.curves = belief, observed.curves(evidence.sensor, seen)
        self.workload = Workload(evidence, Profile({"version": VERSION, **seen}).clocks(), level)
        self.curve = self.curves[self.workload.demand.unit]
        self.start_c = float(evidence.stretches[0]["temp_c"][0])
        self.began_warm = self.start_c - self.fit.room[0] > 2 * evidence.sensor.idle_rise_c

    def outcomes(self, setting: Setting) -> list[Outcome]:
        """The same draws serve every question, so that two answers differ only by what was asked."""
        random = np.random.default_rng(0)
        points = random.multivariate_normal(self.fit.mean, self.fit.covariance, DRAWS // 2, method="eigh")
        errors = random.standard_normal((DRAWS // 2, 4))
        mirrored = np.vstack([points, 2 * self.fit.mean - points]).tolist(), np.vstack([errors, -errors]).tolist()
        return [_Draw(self, setting, *draw).outcome() for draw in zip(*mirrored, strict=True)]


class _Draw:
    """One device that the run could have been on, under the conditions asked about."""

    def __init__(self, predictor: Predictor, setting: Setting, point: list[float], errors: list[float]) -> None:
        self._predictor, self._setting, self._workload = predictor, setting, predictor.workload
        self._of_curve, self._of_speed, self._of_time, self._of_work = errors
        self._constants = predictor.belief.constants(predictor.fit.places, point)
        self._own_room_c = point[-1]
        room_c = self._own_room_c + setting.warmer_c if setting.room_c is None else setting.room_c
        self._warmer_c = room_c - self._own_room_c
        rise_c = predictor.belief.sensor.idle_rise_c if predictor.began_warm else predictor.start_c - self._own_room_c
        self._state = self._at_rest(room_c, room_c + rise_c)
        self._resistance = self._constants["resistance_k_per_w"]
        self._as_run = self._workload.work(1.0)

    def outcome(self) -> Outcome:
        state, workload, horizon_s = self._state, self._workload, self._setting.horizon_s
        work, curve = workload.work(self._setting.work), self._predictor.curve
        early_c = self._early_c()
        load_scale = self._load_scale(early_c)
        changed_c = solve.temp_c(state, work, None) - solve.temp_c(state, self._as_run, None)
        throttle_s = self._throttle_s(work, early_c + WORK_SD * self._of_work * changed_c / 2)
        cap, overheats, near = math.inf, False, workload.free
        if math.isfinite(throttle_s):
            (cap, overheats), near = self._cap(work, early_c, throttle_s), workload.held or near
        load = work.under(min(cap, curve.top) if work.unit == GPU else cap)
        watts = state.heat.watts(load, curve.middle_c) * self._heat_ratio(near)
        temp_c = max(state.heat.body.ambient_c, state.heat.body.temp_c(watts, horizon_s))
        if math.isfinite(throttle_s) and not overheats:
            temp_c = max(state.heat.body.ambient_c, curve.temp_c(min(cap, work.speed)) + self._held_above_c(early_c))
        # A clock that swings averages less than the one that makes its heat.
        held = workload.held if math.isfinite(cap) else None
        swing = held.mean_mhz / held.load.gpu_mhz if held and held.load.gpu_mhz and work.unit != GPU else 1.0
        # A governor hunts even at the bottom, between the lowest step and the next.
        mhz = max(load.gpu_mhz * swing, workload.demand.clocks.gpu_step_mhz * (1 + SPEED_SD * abs(self._of_speed)))
        # Even with no throttling, only a frame cap makes a rate exact.
        wobble = math.exp(SPEED_SD * self._of_speed * math.isinf(cap))
        mhz = min(max(mhz * wobble, workload.demand.clocks.gpu_step_mhz), workload.demand.clocks.top(GPU))
        return Outcome(
            throttle_s,
            work.rate * work.share(cap) * wobble ** (not workload.demand.paced),
            mhz,
            temp_c,
            watts,
            load_scale,
            overheats,
        )

    def _at_rest(self, room_c: float, start_c: float) -> State:
        heat = HeatLine(self._constants, Body(self._constants, room_c, start_c, start_c), lambda load: 0.0)
        return State(self._predictor.belief.sensor, heat, self._predictor.curves, self._workload.demand)

    def _early_c(self) -> float:
        """How far under the curve this device first throttles: as this run did, or else by the curve's doubt."""
        predictor, onset_s = self._predictor, self._workload.onset_s
        if onset_s is None or predictor.began_warm:
            return self._of_curve * predictor.curve.sd_c(self._as_run.speed)
        own = self._at_rest(self._own_room_c, predictor.start_c)
        late_s = REACTION_S / 2 + (0.0 if own.sensor is BATTERY else self._constants["lag_s"])
        onset_c = solve.temp_c(own, self._as_run, max(1.0, onset_s - late_s))
        return solve.limit_c(own, self._as_run) - onset_c + self._of_curve * self._hold_sd_c()

    def _hold_sd_c(self) -> float:
        otherness = min(2.5, 0.3 + abs(self._warmer_c) / 7)
        return HOLD_SD_C * self._state.sensor.scale * otherness

    def _load_scale(self, early_c: float) -> float:
        demand = self._workload.demand
        unit = HIDDEN if demand.megacycles is None else GPU
        scale = solve.most_work(
            self._state, lambda scale: demand.work(demand.level, None, scale, unit), self._setting.horizon_s, early_c
        )
        return scale * math.exp(self._of_work * WORK_SD * math.log(scale) / 2) if scale > solve.LEAST_SHARE else 0.0

    def _throttle_s(self, work: Work, early_c: float) -> float:
        if (until_s := solve.time_to_throttle_s(self._state, work, early_c)) is None:
            return math.inf
        until_s = until_s * math.exp(self._of_time * TIME_SD) + REACTION_S / 2 * math.expm1(self._of_time * REACTION_SD)
        return max(0.0, until_s) if until_s <= (self._setting.horizon_s or math.inf) else math.inf

    def _held_above_c(self, early_c: float) -> float:
        """How far above the curve the governor then holds the device. One that overshoots holds it below."""
        if (held := self._workload.held) is None:
            return -early_c
        curve_c = self._predictor.curve.temp_c(self._workload.speed_of(held))
        return held.temp_c - curve_c - self._of_curve * self._hold_sd_c()

    def _heat_ratio(self, point: Point) -> float:
        """The heat that the run really made at `point`, over that of a smooth governor at the same speed."""
        heat, cap = self._state.heat, math.inf if point is self._workload.free else self._workload.speed_of(point)
        real_w = heat.watts(point.load, point.temp_c)
        real_w = point.power_w if point.power_w > 0 and self._predictor.belief.has_power else real_w
        return real_w / max(1e-3, heat.watts(self._as_run.under(cap), point.temp_c))

    def _floor(self, work: Work) -> float:
        """The least speed that a governor leaves. It is only a guess until the lowest clock has been seen."""
        clocks = self._workload.demand.clocks
        step = clocks.gpu_step_mhz if work.unit == GPU else LOWEST_SHARE**2 * self._predictor.curve.top
        sd = SPEED_SD if work.unit == GPU and clocks.gpu_floor_mhz else FLOOR_SD
        return step * math.exp(sd * (self._of_speed - 0.5))

    def _cap(self, work: Work, early_c: float, throttle_s: float) -> tuple[float, bool]:
        """The speed that the governor leaves at the horizon, and whether it has none left to take."""
        state, workload, curve = self._state, self._workload, self._predictor.curve
        near = workload.held or workload.free
        near_speed, ratio = workload.speed_of(near), self._heat_ratio(near)
        scaled = {**self._constants, "resistance_k_per_w": self._resistance * ratio}
        room_c = state.heat.body.ambient_c
        heat = HeatLine(self._constants, Body(scaled, room_c, room_c, room_c), state.heat.sd_c)
        above_c = self._held_above_c(early_c)
        anchored = State(state.sensor, heat, state.curves, state.demand)
        # The curve is less well known away from the speed at which the run met it.
        far_sd_c = curve.sd_c(solve.settled_cap(anchored, self._as_run, None, -above_c))
        above_c -= self._of_curve * max(0.0, far_sd_c - curve.sd_c(near_speed))
        cap = solve.settled_cap(anchored, work, None, -above_c)
        if work.unit != GPU:
            # One run cannot tell the heat that goes with the rate from the heat that stays. So the rate is taken to
            # fall no faster than the heat that is allowed.
            near_c = self._resistance * ratio * state.heat.watts(self._as_run.under(near_speed), near.temp_c)
            cap = max(cap, near_speed * min(1.0, (curve.temp_c(near_speed) + above_c - room_c) / max(near_c, 1e-3)))
        floor = min(self._floor(work), near_speed)
        overheats = cap <= floor
        cap *= math.exp(self._of_speed * math.hypot(SPEED_SD, FAR_SPEED_SD * math.log(max(cap, floor) / near_speed)))
        cap = max(cap, floor)
        # While the slow mass still fills, the governor can allow more than it will in the end.
        fills_s = self._constants["fast_s"] + max(0.0, self._constants["fast_share"]) * self._constants["slow_s"]
        left = math.exp(-((self._setting.horizon_s or math.inf) - throttle_s) / fills_s)
        return cap + max(0.0, work.speed - cap) * left, overheats
