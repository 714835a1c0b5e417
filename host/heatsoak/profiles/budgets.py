"""Budgets by room and session length: what the agent would answer to an app's first query, given the profile."""

from __future__ import annotations

from collections.abc import Iterable

from heatsoak.profiles.pools import Knowledge
from heatsoak.results.base import Interval
from heatsoak.results.profiles import AppBudgets, BudgetRow, ModelBudgets
from heatsoak_agent.model import Goal
from heatsoak_agent.model.advice import Sustainable, interval
from heatsoak_agent.model.estimate import Estimator
from heatsoak_agent.model.profile import Profile
from heatsoak_agent.model.state import State

ROOMS_C = (15, 20, 25, 30, 35)
HORIZONS_S = (600, 1200, None)
#: A level is named only for an app that has been seen to change it, so that what each costs is known this well.
MEASURED_LADDER_SD = 0.3


def state_at_rest(profile: Profile, app: str, room_c: float) -> State:
    goal = Goal(app=app)
    return Estimator(goal, profile, room_c).state(goal)


def budget_rows(
    profile: Profile, app: str, target_fps: float | None, rooms_c: Iterable[int], horizons_s: Iterable[int | None]
) -> list[BudgetRow]:
    states = {room_c: state_at_rest(profile, app, room_c) for room_c in rooms_c}
    return [_row(state, room_c, target_fps, horizon_s) for room_c, state in states.items() for horizon_s in horizons_s]


def model_budgets(model: str, knowledge: Knowledge) -> ModelBudgets:
    profile = Profile(knowledge.profile())
    apps = [
        AppBudgets(
            id=app,
            target_fps=knowledge.target_fps(app),
            levels=demand.ladder.levels if demand and demand.ladder.levels > 1 else None,
            measured_level=demand.level if demand else None,
            budgets=budget_rows(profile, app, knowledge.target_fps(app), ROOMS_C, HORIZONS_S),
        )
        for app in sorted(profile.document["apps"])
        for demand in [profile.demand(app)]
    ]
    runs, learned = sum(len(unit.runs) for unit in knowledge.units), any(u.has_throttled for u in knowledge.units)
    return ModelBudgets(id=model, units=len(knowledge.units), runs=runs, limit_learned=learned, apps=apps)


def _row(state: State, room_c: int, target_fps: float | None, horizon_s: int | None) -> BudgetRow:
    demand = state.demand
    levels = demand.ladder.levels if demand and demand.ladder.span_sd <= MEASURED_LADDER_SD else None
    held = Sustainable(state, Goal(None, target_fps, levels, horizon_s), demand.level if demand else None)
    row = BudgetRow(ambient_c=room_c, horizon_s=horizon_s, too_hot=held.too_hot)
    if held.too_hot:
        return row
    for name, estimate in held.series.items():
        setattr(row, name, Interval(**ends) if (ends := interval(estimate)) else None)
    row.level = None if held.none_holds else held.steady_level
    row.load_scale = held.load_scale and round(held.load_scale, 2)
    row.gpu_cycles_per_frame = held.gpu_cycles_per_frame
    return row
