"""The advice: its declared shape, and how one `State` becomes it. docs/model.md explains each field."""

from __future__ import annotations

from heatsoak_agent import rules
from heatsoak_agent.model import solve
from heatsoak_agent.model.curve import ASSUMED
from heatsoak_agent.model.demand import HIDDEN
from heatsoak_agent.model.play import GPU
from heatsoak_agent.model.recent import SETTLING, WINDOW_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from heatsoak_agent.model.demand import Demand
    from heatsoak_agent.model.goal import Goal
    from heatsoak_agent.model.solve import Estimate
    from heatsoak_agent.model.state import State

    class Interval(TypedDict):
        value: float
        low: float
        high: float

    class Budget(TypedDict):
        level: int | None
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


class Outlook:
    """The solver's answers for one goal. What is not known is None, and all of it is unless the model is `informed`."""

    def __init__(self, state: State, goal: Goal, informed: bool) -> None:
        self.state, self.goal, self.informed = state, goal, informed
        self.level = state.sample.level if goal.level is None and state.sample else goal.level
        self.basis = "prior" if informed else "insufficient"
        self.until_s = 0.0 if state.throttle.active else None
        self.curve = state.curves[state.demand.unit if state.demand else HIDDEN]
        self.limit_c = self.curve.temp_c(self.curve.top / 2)
        self.sustainable: dict[str, Estimate | None] = dict.fromkeys(("gpu_mhz", "power_w", "fps", "throughput"))
        self.settles_at: dict[str, Estimate | None] = dict.fromkeys(SETTLING)
        self.load_scale: float | None = None
        self.nx_load_scale: float | None = None
        self.gpu_cycles_per_frame: int | None = None
        #: Not even the least GPU work could be held beside the rest of the load.
        self.too_hot = False
        if informed and state.demand:
            self._solve(state.demand)

    def _solve(self, demand: Demand) -> None:
        state, goal, level = self.state, self.goal, demand.level if self.level is None else self.level
        work = demand.work(level)
        self.limit_c = solve.limit_c(state, work)
        if self.until_s is None:
            self.until_s = solve.time_to_throttle_s(state, work)
        self.settles_at.update(solve.settles_at(state, demand, level))
        self.basis = self._basis(demand, level)
        wanted = demand.work(level, goal.target_fps if demand.rate_name == "fps" else None)
        if demand.megacycles is None:
            scale = solve.most_work(state, lambda scale: demand.work(level, wanted.rate * scale), goal.horizon_s)
            if demand.feels_levels:
                scale = solve.most_work(state, lambda x: demand.work(level, wanted.rate, x, HIDDEN), goal.horizon_s)
            self.too_hot, held = scale <= solve.LEAST_SHARE, work
            cap = solve.settled_cap(state, work, goal.horizon_s)
            self.load_scale = (1 - MARGIN / 2) * min(scale, 2.0) if work.load.pace or work.load.cpu else None
        else:
            cap = self._gpu_budget(demand, wanted.load.busy_mhz, wanted.rate)
            held = solve.full_gpu(state, demand)(1.0)
        watts = solve.allowed_w(state, held, cap, goal.horizon_s)
        self.sustainable["power_w"] = watts if state.knows_watts else None
        if demand.rate_name:
            self.sustainable[demand.rate_name] = self._rate(demand, level)
        if work.load.nx >= rules.IDLE / 10:
            spare_w = watts[0] - state.heat.watts(work.load, self.limit_c)
            scale = 1 + spare_w / (state.heat.constants["nx_w"] * work.load.nx)
            self.nx_load_scale = (1 - MARGIN) * max(0.0, min(scale, solve.MOST_SCALE, 1 / work.load.nx))

    def _gpu_budget(self, demand: Demand, wanted_mhz: float, rate: float) -> float:
        ends = solve.sustainable_mhz(self.state, demand, self.goal.horizon_s)
        step_mhz, busy_mhz = demand.clocks.gpu_step_mhz, ends[0]
        self.too_hot = busy_mhz <= solve.LEAST_SHARE * self.state.curves[GPU].top
        if ends[2] > step_mhz or ends[2] == self.state.curves[GPU].top:
            self.sustainable["gpu_mhz"] = max(step_mhz, busy_mhz), max(step_mhz, ends[1]), ends[2]
        self.load_scale = min(solve.MOST_SCALE, (1 - MARGIN) * busy_mhz / max(wanted_mhz, 1.0))
        if fps := self.goal.target_fps or (rate if demand.rate_name == "fps" else None):
            self.gpu_cycles_per_frame = int(round((1 - MARGIN) * busy_mhz * 1e6 / fps, -3))
        return busy_mhz

    def _rate(self, demand: Demand, level: int | None) -> Estimate | None:
        """What could be held at this level. An app that paces itself is promised no more than it asks for."""
        state, horizon_s = self.state, self.goal.horizon_s
        if not demand.paced and horizon_s is None and (settled := self.settles_at.get(demand.rate_name or "")):
            return settled
        work = demand.work(level, self.goal.target_fps if demand.rate_name == "fps" else None)
        value, low, high = (work.rate * work.share(cap) for cap in solve.settled_caps(state, work, horizon_s))
        return None if high <= 1.01 * solve.LEAST_SHARE * work.rate else (value, low, high)

    def _basis(self, demand: Demand, level: int | None) -> str:
        state, work = self.state, demand.work(level)
        if state.throttled_s >= WINDOW_S and self.goal.horizon_s is None:
            return "observed"
        if state.played_s < WINDOW_S / 2:
            return "prior"
        # An assumed limit is no weakness if the load stays far from it.
        near = solve.excess_c(state, work.load, self.limit_c, None) > -solve.doubt_c(state, work, work.speed)
        return "prior" if self.curve.source == ASSUMED and near else "extrapolated"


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
