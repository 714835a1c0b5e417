"""Makes the equations do what a run did: throttle when it first did, and close where it closed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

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
from heatsoak_agent.model.physics import Body, Load, heat_w
from heatsoak_agent.model.state import HeatLine, State
from heatsoak_agent.model.timescales import REACTION_S


class FittedRun:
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
        self.began_warm = evidence.steps["temp_c"][0] - self.fit.room[0] > 2 * evidence.sensor.idle_rise_c
        #: Otherwise it starts as far above its room as it did in the run.
        self.starts_at_rest = self.began_warm and self.course.verdict is None and self.course.onset_s is None


@dataclass(frozen=True)
class Anchor:
    """What makes the equations meet the run at one point."""

    #: Multiplies the rise above the room that a watt gives.
    gain: float
    #: How far above its curve the governor acts.
    above_c: float


class Anchored:
    """One device that the run could have been on: a point of its fit, and a curve that is `of_curve` deviations off."""

    def __init__(self, run: FittedRun, point: list[float], of_curve: float) -> None:
        self._run, self._course, self._curve, self._of_curve = run, run.course, run.curve, of_curve
        self._sensor, closing = run.belief.sensor, run.course.closing
        self.constants = run.belief.constants(run.fit.places, point)
        self.as_run, self.rough_c = run.workload.work(1.0), ROUGH_C * self._sensor.scale
        self.room_c = min(point[-1], closing.temp_c - self.rough_c) if closing else point[-1]
        self._rise_c = self._sensor.idle_rise_c if run.starts_at_rest else run.course.start_c - self.room_c
        #: The speed at which the run was held, or else its full speed.
        self.near_speed = min(run.workload.speed_of(run.course.hold or run.workload.free), self.as_run.speed)
        self.onset = self._anchor_at_onset()
        self.close = self._anchor_at_close()

    def state(self, room_c: float, gain: float) -> State:
        constants = self.constants | {"resistance_k_per_w": gain * self.constants["resistance_k_per_w"]}
        body = Body(constants, room_c, room_c + self._rise_c, room_c + self._rise_c)
        heat = HeatLine(constants, body, lambda load: 0.0)
        return State(self._sensor, heat, self._run.curves, self._run.workload.demand)

    def watts(self, load: Load) -> float:
        return max(1e-3, heat_w(self.constants, load, self._curve.middle_c))

    def _gain_to(self, temp_c: float, after_s: float | None, watts: float) -> float:
        """With which that heat takes the device to `temp_c` just then, in the run's room."""
        return max(1e-3, self.state(self.room_c, 1.0).heat.body.allowed_w(temp_c, after_s) / watts)

    def _anchor_at_onset(self) -> Anchor:
        """The device first throttles when the run did. If the run never did, the device lasts at least as long."""
        course, work = self._course, self.as_run
        if course.onset_s is None:
            return self._anchor_with_no_onset()
        # A load that swings reaches temperatures that its mean does not.
        hottest_c = max(course.onset_c, course.start_c, course.closing.temp_c if course.closing else -math.inf)
        gain = max(1.0, self._gain_to(hottest_c + self.rough_c, None, self.watts(work.load)))
        state = self.state(self.room_c, gain)
        reached_s = course.onset_s - REACTION_S / 2 - (0.0 if self._sensor.trails else self.constants["lag_s"])
        onset_c = course.start_c - self.rough_c
        for _ in range(3 if reached_s > 0 else 0):  # leakage, and so the heat, depends on the temperature sought
            watts = state.heat.watts(work.under(self._curve.top), (course.start_c + onset_c) / 2)
            onset_c = state.heat.body.temp_c(watts, reached_s)
        return Anchor(gain, onset_c - solve.limit_c(state, work))

    def _anchor_with_no_onset(self) -> Anchor:
        course, work, verdict = self._course, self.as_run, self._course.verdict
        gain = self._free_gain(course.closing) if verdict and course.closing else 1.0
        sd_c = max(self._curve.sd_c(work.speed), self.rough_c)
        if verdict is None or verdict.throttled is not False:
            return Anchor(gain, -self._of_curve * sd_c)
        state = self.state(self.room_c, gain)
        lasted_s = None if verdict.settled else verdict.duration_s - course.start_s
        reached_c = max(course.start_c, solve.temp_c(state, work, lasted_s))
        least_c = reached_c + self.rough_c - solve.limit_c(state, work)
        # The curve's doubt, less the part of it that the run rules out.
        normal = NormalDist()
        share = normal.cdf(self._of_curve) * normal.cdf(-least_c / sd_c)
        return Anchor(gain, max(least_c, -sd_c * normal.inv_cdf(max(share, 1e-9))))

    def _anchor_at_close(self) -> Anchor:
        """The heat line goes through the point at which the run closed, or above it if the run had yet to settle."""
        course, closing = self._course, self._course.closing
        if closing is None:
            return self.onset
        curve_c = self._curve.temp_c(self.near_speed)
        if not course.held:
            return Anchor(self._free_gain(closing), max(closing.temp_c - curve_c, self.onset.above_c))
        watts = max(1e-3, heat_w(self.constants, self.as_run.under(self.near_speed), curve_c))
        gain = self._gain_to(closing.temp_c, None, watts)
        if not course.settled:
            gain = max(gain, self.real_w(closing) / watts)
        return Anchor(gain, closing.temp_c - curve_c)

    def _free_gain(self, closing: Point) -> float:
        return self._gain_to(closing.temp_c, self._course.closing_s, self.watts(self.as_run.load))

    def real_w(self, point: Point) -> float:
        """More than that of a steady load at the same speed, if the governor swings."""
        measured = point.power_w > 0 and self._run.belief.has_power
        return point.power_w if measured else heat_w(self.constants, point.load, point.temp_c)
