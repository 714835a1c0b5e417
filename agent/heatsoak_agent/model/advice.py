"""The advice: its declared shape, and how one `State` becomes it. docs/model.md explains each field."""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model import solve
from heatsoak_agent.model.curve import ASSUMED, MIDDLE, STATED
from heatsoak_agent.model.play import GPU
from heatsoak_agent.model.policy import Levels
from heatsoak_agent.model.recent import SETTLING
from heatsoak_agent.model.timescales import STEADY_S, TREND_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from heatsoak_agent.model.demand import Demand, Work
    from heatsoak_agent.model.goal import Goal
    from heatsoak_agent.model.solve import Estimate
    from heatsoak_agent.model.state import State

    class Interval(TypedDict):
        value: float
        low: float
        high: float

    class Budget(TypedDict):
        level: int | None
        target_fps: float | None
        steady_level: int | None
        load_scale: float | None
        nx_load_scale: float | None
        gpu_cycles_per_frame: int | None
        margin: float
        calibrating: bool
        reason: str

    class Advice(TypedDict):
        #: By seconds ahead.
        forecast_c: dict[str, Interval | None]
        throttling: bool
        cause: str | None
        time_to_throttle_s: int | None
        limit_c: float | None
        limit_source: str | None
        ambient_c: float | None
        #: By the name of a series.
        sustainable: dict[str, Interval | None]
        settles_at: dict[str, Interval | None]
        basis: str
        budget: Budget


#: The share of the sustainable cycles that a budget keeps back for heavy scenes and for the clock's steps.
MARGIN = 0.1


class Sustainable:
    """What can be held, and where the load settles, for one goal. It moves slowly. What is not known is None."""

    def __init__(self, state: State, goal: Goal, level: int | None, informed: bool = True) -> None:
        self._state, self._horizon_s = state, goal.horizon_s
        self.series: dict[str, Estimate | None] = dict.fromkeys(("gpu_mhz", "power_w", "fps", "throughput"))
        self.settles_at: dict[str, Estimate | None] = dict.fromkeys(SETTLING)
        self.load_scale: float | None = None
        self.nx_load_scale: float | None = None
        self.gpu_cycles_per_frame: int | None = None
        self.steady_level: int | None = None
        #: Not even the least GPU work could be held beside the rest of the load.
        self.too_hot = False
        #: That is so even at the hopeful end of the interval, or the device has shown it by throttling.
        self.surely_too_hot = False
        #: The steady level is the lightest only because there is no lighter.
        self.none_holds = False
        self.basis = "prior" if informed else "insufficient"
        if informed and state.demand:
            self._solve(state, state.demand, goal, level)

    def _solve(self, state: State, demand: Demand, goal: Goal, level: int | None) -> None:
        each, work = Levels(state, demand, goal), demand.work(level)
        wanted = each.work(level)
        self.settles_at.update(solve.settles_at(state, demand, level))
        self.basis = self._basis(work)
        if demand.megacycles is None:
            held, cap = work, solve.settled_cap(state, work, self._horizon_s)
            self._scale_unseen(demand, each, level)
        else:
            held, cap = solve.full_gpu(state, demand)(1.0), self._gpu_budget(demand, wanted, goal)
        if self.load_scale and (state.throttle.active or self.too_hot):
            self.load_scale = min(self.load_scale, 1.0)
        watts = solve.allowed_w(state, held, cap, self._horizon_s)
        self.series["power_w"] = watts if state.knows_watts else None
        if demand.rate_name:
            self.series[demand.rate_name] = self._rate(demand, demand.work(level, wanted.rate))
        if round(work.load.nx, 2):  # NX is in use
            spare_w = watts[0] - state.heat.watts(work.load, solve.limit_c(state, work))
            scale = 1 + spare_w / (state.heat.constants["nx_w"] * work.load.nx)
            self.nx_load_scale = (1 - MARGIN) * max(0.0, min(scale, solve.MOST_SCALE, 1 / work.load.nx))
        if goal.levels and demand.feels_levels:
            self.steady_level = each.steady(goal.levels)
            self.none_holds = self.steady_level == 0 and not each.holds(0)

    def _gpu_budget(self, demand: Demand, wanted: Work, goal: Goal) -> float:
        busy_mhz, low_mhz, high_mhz = solve.sustainable_mhz(self._state, demand, self._horizon_s)
        step_mhz, top_mhz = demand.clocks.gpu_step_mhz, demand.clocks.top(GPU)
        least_mhz = 1.1 * solve.LEAST_SHARE * top_mhz
        self.too_hot = busy_mhz <= least_mhz
        self.surely_too_hot = high_mhz <= least_mhz or (self.too_hot and self._state.throttle.active)
        usable_mhz = busy_mhz
        if not self.surely_too_hot and (high_mhz > (1 + rules.AT_CAP) * step_mhz or high_mhz == top_mhz):
            usable_mhz = max(step_mhz, busy_mhz)
            self.series["gpu_mhz"] = usable_mhz, max(step_mhz, low_mhz), high_mhz
        usable_mhz = min(usable_mhz, self._state.standing_cap_mhz or top_mhz)
        if demand.feels_levels:  # an idle GPU has no work to scale
            self.load_scale = min(solve.MOST_SCALE, (1 - MARGIN) * usable_mhz / max(wanted.speed, 1.0))
        if fps := wanted.rate if demand.rate_name == "fps" else goal.target_fps:
            self.gpu_cycles_per_frame = int(round((1 - MARGIN) * usable_mhz * 1e6 / fps, -3))
        return busy_mhz

    def _scale_unseen(self, demand: Demand, each: Levels, level: int | None) -> None:
        """With no GPU to read, the scale is of the work that the rate implies, or else of the CPU's."""

        def work_at(scale: float) -> Work:
            return each.work(level, scale) if demand.rate_name else demand.work(level, scale)

        if demand.rate_name or demand.cpu:
            scale = solve.most_work(self._state, work_at, self._horizon_s)
            self.load_scale, self.too_hot = (1 - MARGIN / 2) * min(scale, 2.0), scale <= solve.LEAST_SHARE
            self.surely_too_hot = self.too_hot and self._state.throttle.active

    def _rate(self, demand: Demand, wanted: Work) -> Estimate | None:
        """What could be held at this level. An app is promised no more than it asks for."""
        if not demand.paced and self._horizon_s is None and (settled := self.settles_at.get(demand.rate_name or "")):
            return settled
        value, low, high = map(wanted.share, solve.settled_caps(self._state, wanted, self._horizon_s))
        low = low if value == 1 else min(low, (1 - rules.AT_CAP) * value)
        cannot = value < 1 and (self.surely_too_hot or (self.too_hot and demand.megacycles is None))
        return None if cannot else (wanted.rate * value, wanted.rate * low, wanted.rate * high)

    def _basis(self, work: Work) -> str:
        state = self._state
        if state.throttled_s >= TREND_S and self._horizon_s is None:
            return "observed"
        # An assumed limit is no weakness if the load stays far from it.
        spare_c = -solve.excess_c(state, work.load, solve.limit_c(state, work), None)
        guessed = state.curves[work.unit].source == ASSUMED and spare_c < solve.doubt_c(state, work, work.speed)
        return "prior" if guessed or state.played_s < STEADY_S else "extrapolated"


class Outlook:
    """How the next minutes look at one level. Without a temperature or a profile, the model is not `informed`."""

    def __init__(self, state: State, goal: Goal, informed: bool) -> None:
        self.state, self.goal, self.informed = state, goal, informed
        #: As the app has reported it, and else as it was last known.
        self.reported_level = state.sample.level if goal.level is None else goal.level
        self.level = state.demand.level if state.demand and self.reported_level is None else self.reported_level
        if state.demand and informed:
            work = state.demand.work(self.level)
            self.curve, self.limit_c = state.curves[work.unit], solve.limit_c(state, work)
            self.until_s = solve.time_to_throttle_s(state, work)
        else:
            self.curve, self.until_s = state.curves[GPU], None
            self.limit_c = self.curve.temp_c(MIDDLE * self.curve.top)
        if state.throttle.active:
            self.until_s = 0.0
            if self.curve.source != STATED:
                self.limit_c = min(self.limit_c, (state.temp_c or math.inf) + state.sensor.scale)


def interval(estimate: Estimate | None) -> Interval | None:
    if estimate is None:
        return None
    value, low, high = estimate
    digits = 2 if value >= 10 else 4
    return {
        "value": round(value, digits),
        "low": round(min(low, value), digits),
        "high": round(max(high, value), digits),
    }
