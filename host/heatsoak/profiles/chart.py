"""The governor's curve and the heat line as points, for a page to draw."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from heatsoak.profiles.wording import crossing
from heatsoak.results.profiles import CurvePoint, GovernorChart
from heatsoak_agent import rules
from heatsoak_agent.model import solve
from heatsoak_agent.model.demand import HIDDEN, LOWEST_SHARE, Demand, Work
from heatsoak_agent.model.play import CPU, GPU
from heatsoak_agent.model.state import State

POINTS = 33
_AXES = {GPU: ("Clock of a fully busy GPU", "MHz"), CPU: ("CPU clock", "MHz"), HIDDEN: ("Share of the full work", "")}


def governor_chart(state: State) -> GovernorChart | None:
    demand = state.demand
    if demand is None or (demand.unit == HIDDEN and not demand.feels_levels):
        return None
    unit, work_at = _sweep(state, demand)
    curve = state.curves[unit]
    lowest = demand.clocks.gpu_step_mhz / curve.top if unit == GPU else LOWEST_SHARE
    works = [work_at(share) for share in np.linspace(min(lowest, LOWEST_SHARE), 1, POINTS).tolist()]

    def on_curve(work: Work) -> CurvePoint:
        return _point(work.speed, curve.temp_c(work.speed), curve.sd_c(work.speed))

    def on_heat_line(work: Work) -> CurvePoint:
        allowed_c = curve.temp_c(work.speed)
        end_c = allowed_c + solve.excess_c(state, work.load, allowed_c, None)
        return _point(work.speed, end_c, state.heat.sd_c(work.load))

    share = solve.most_work(state, work_at, None)
    label, speed_unit = _AXES[unit]
    ambient_c = round(state.heat.body.ambient_c, 1)
    meets_at = on_heat_line(work_at(share)) if solve.LEAST_SHARE < share < 1 else None
    return GovernorChart(
        sentence=crossing(ambient_c, meets_at, speed_unit, holds_top=share >= 1),
        label=label,
        unit=speed_unit,
        source=curve.source,
        ambient_c=ambient_c,
        curve=list(map(on_curve, works)),
        heat_line=list(map(on_heat_line, works)),
        meets_at=meets_at,
        allowed=[_point(*mark) for mark in sorted(curve.marks.allowed)],
        denied=[_point(*mark) for mark in sorted(curve.marks.denied)],
    )


def _sweep(state: State, demand: Demand) -> tuple[str, Callable[[float], Work]]:
    """The processor to draw, and its work at a share of its top speed."""
    if demand.megacycles is not None:
        return GPU, solve.full_gpu(state, demand)
    free, top = demand.work(None), state.curves[demand.unit].top

    def work_at(share: float) -> Work:
        speed = top * min(1.0, share)
        return Work(free.load.slowed(speed / free.speed), free.rate, free.unit, speed)

    return demand.unit, work_at


def _point(speed: float, temp_c: float, sd_c: float | None = None) -> CurvePoint:
    point = CurvePoint(speed=float(f"{speed:.4g}"), temp_c=round(temp_c, 2))
    if sd_c is not None:
        point.low_c, point.high_c = (round(temp_c + side * rules.INTERVAL_SDS * sd_c, 2) for side in (-1, 1))
    return point
