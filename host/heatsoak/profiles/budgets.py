"""Budgets by room and session length: what the agent would answer to an app's first query, given the profile."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from heatsoak.profiles.headroom import Headroom
from heatsoak.profiles.pools import Knowledge
from heatsoak.profiles.scene_loads import SceneLoad, scene_loads
from heatsoak.results.base import Interval
from heatsoak.results.budgets import (
    NOTHING_LASTS,
    TOO_HOT,
    AppBudgets,
    BudgetRow,
    ChipFallback,
    ModelBudgets,
    SceneBudgets,
)
from heatsoak.store import Store
from heatsoak_agent.app.bench import is_workload
from heatsoak_agent.model import Goal, solve
from heatsoak_agent.model.advice import Sustainable, interval
from heatsoak_agent.model.demand import Demand
from heatsoak_agent.model.estimate import Estimator
from heatsoak_agent.model.play import SHORT
from heatsoak_agent.model.policy import Levels
from heatsoak_agent.model.profile import Profile
from heatsoak_agent.model.state import State

ROOMS_C = (15, 20, 25, 30, 35)
HORIZONS_S = (600, 1200, None)
#: Levels that were never played are named only if changes of level have shown what each costs this well.
MEASURED_LADDER_SD = 0.3


def state_at_rest(profile: Profile, app: str, room_c: float) -> State:
    goal = Goal(app=app)
    return Estimator(goal, profile, room_c).state(goal)


def budget_rows(
    profile: Profile, app: str, target_fps: float | None, rooms_c: Iterable[int], horizons_s: Iterable[int | None]
) -> list[BudgetRow]:
    """For the app's newest run."""
    states = {room_c: state_at_rest(profile, app, room_c) for room_c in rooms_c}
    return [
        _row(app, state, room_c, target_fps, horizon_s, [state.demand] if state.demand else [])
        for room_c, state in states.items()
        for horizon_s in horizons_s
    ]


def model_budgets(store: Store, model: str, knowledge: Knowledge) -> ModelBudgets:
    profile = Profile(knowledge.profile())
    runs = sorted((store.run(id) for unit in knowledge.units for id in unit.runs), key=lambda run: -run.started_at)
    headroom = Headroom(store, runs, state_at_rest(profile, knowledge.units[0].fit.app, ROOMS_C[0]))
    loads = scene_loads(store, runs, profile)
    chips = (store.device(unit.device).facts.get("soc") for unit in knowledge.units)
    return ModelBudgets(
        id=model,
        chip=next((chip for chip in chips if chip and isinstance(chip, str)), None),
        units=len(knowledge.units),
        runs=len(runs),
        limit_learned=any(unit.has_throttled for unit in knowledge.units),
        headroom=headroom.first_loss,
        no_headroom=headroom.reason,
        apps=[_app(profile, app, loads[app], headroom) for app in sorted(loads)],
    )


def chip_fallbacks(models: Sequence[ModelBudgets]) -> list[ChipFallback]:
    """Phones with one chip differ in how they shed heat, so the weakest of them speaks for one not seen."""
    kin: dict[tuple[str, str], dict[str, list[BudgetRow]]] = {}
    for model in models:
        for app in model.apps if model.chip else ():
            kin.setdefault((str(model.chip), app.id), {})[model.id] = app.budgets
    return [ChipFallback(id=chip, app=app, model=_weakest(each)) for (chip, app), each in sorted(kin.items())]


def _weakest(rows_of: dict[str, list[BudgetRow]]) -> str:
    """A model whose levels are not all known only seems to hold the least, if another can afford fewer cycles."""
    cycles = {model: sum(row.gpu_cycles_per_frame or 0 for row in rows) for model, rows in rows_of.items()}
    fewest = min(filter(None, cycles.values()), default=0)
    known = {model for model, rows in rows_of.items() if all(row.level_to_play is not None for row in rows)}
    candidates = (model for model in rows_of if model in known or cycles[model] <= fewest)
    return min(candidates, key=lambda model: (_total_level(rows_of[model]), cycles[model], model))


def _app(profile: Profile, app: str, loads: dict[str, SceneLoad], headroom: Headroom) -> AppBudgets:
    states = {room_c: state_at_rest(profile, app, room_c) for room_c in ROOMS_C}
    scenes = [_scene(app, name, load, states, headroom) for name, load in loads.items()]
    scenes.sort(key=lambda scene: _lightness(scene.budgets, loads[scene.id].demand))
    if all(_is_measured(load.demand) and load.demand.level is not None for load in loads.values()):
        scenes.sort(key=lambda scene: _total_level(scene.budgets))
    heaviest = scenes[0]
    return AppBudgets(
        id=app,
        target_fps=heaviest.target_fps,
        levels=heaviest.levels,
        measured_level=heaviest.measured_level,
        budgets=heaviest.budgets,
        scenes=scenes,
    )


def _scene(app: str, name: str, load: SceneLoad, states: dict[int, State], headroom: Headroom) -> SceneBudgets:
    demand, rows, level_headroom = load.demand, [], None
    for room_c, state in states.items():
        state.demand = demand
        rows += [
            _row(app, state, room_c, load.target_fps, horizon_s, load.by_level.values()) for horizon_s in HORIZONS_S
        ]
    if headroom.first_loss and _is_measured(demand) and not is_workload(app):
        each = Levels(state, demand, Goal(target_fps=load.target_fps))
        limits_c = (solve.limit_c(state, each.work(n), math.exp(demand.scatter)) for n in range(demand.ladder.levels))
        level_headroom = [headroom.at(limit_c) for limit_c in limits_c]
    return SceneBudgets(
        id=name,
        run=load.run.id,
        target_fps=load.target_fps,
        levels=demand.ladder.levels if demand.ladder.levels > 1 else None,
        measured_level=demand.level,
        level_headroom=level_headroom,
        budgets=rows,
    )


def _total_level(rows: Sequence[BudgetRow]) -> int:
    return sum(-1 if row.level is None else row.level for row in rows)


def _lightness(rows: Sequence[BudgetRow], demand: Demand) -> tuple[float, float, float]:
    """How much of its top level's work a scene could be given; then its cycles, or the rate where those are unseen."""
    to_top = math.exp(demand.ladder.cost(None) - demand.ladder.cost(demand.level))
    return sum(row.load_scale or 0.0 for row in rows) / to_top, -(demand.megacycles or 0.0) * to_top, demand.rate


def _is_measured(demand: Demand) -> bool:
    return demand.ladder.span_sd <= MEASURED_LADDER_SD


def _row(
    app: str, state: State, room_c: int, target_fps: float | None, horizon_s: int | None, played: Iterable[Demand]
) -> BudgetRow:
    demand = state.demand
    levels = demand.ladder.levels if demand and _is_measured(demand) else None
    goal = Goal(None, target_fps, levels, horizon_s)
    held = Sustainable(state, goal, demand.level if demand else None)
    row = BudgetRow(ambient_c=room_c, horizon_s=horizon_s, too_hot=held.too_hot)
    if held.too_hot:
        row.no_level = TOO_HOT
        return row
    for name, estimate in held.series.items():
        setattr(row, name, Interval(**ends) if (ends := interval(estimate)) else None)
    if is_workload(app):
        row.throughput, row.no_level = None, "The built-in load sizes itself to the phone. Soak your own app."
        return row
    row.load_scale = held.load_scale and round(held.load_scale, 2)
    row.gpu_cycles_per_frame = held.gpu_cycles_per_frame
    if levels:
        row.level = None if held.none_holds else held.steady_level
    else:
        row.level = max(
            (one.level for one in played if one.level is not None and _holds(state, one, goal)), default=None
        )
    if row.level is None:
        row.no_level = _why_no_level(demand, played)
    elif demand:
        row.target_fps = demand.settings.fps(row.level) or target_fps
    return row


def _holds(state: State, demand: Demand, goal: Goal) -> bool:
    """At the level that was played. Where the GPU is not seen, only the frame rate shows that it is fast enough."""
    target_fps = demand.settings.fps(demand.level) or goal.target_fps or 0
    too_slow = demand.megacycles is None and demand.rate_name == "fps" and demand.rate < SHORT * target_fps
    return demand.feels_levels and not too_slow and Levels(state, demand, goal).holds(demand.level or 0)


def _why_no_level(demand: Demand | None, played: Iterable[Demand]) -> str:
    if demand is None or demand.level is None:
        return "The app reported no level. Add a heatsoak client to it, then run 'heatsoak calibrate'."
    if not demand.feels_levels:
        return "Neither the GPU nor a frame rate was read. Have the app report its frames."
    lightest = min([demand.level, *(one.level for one in played if one.level is not None)])
    if _is_measured(demand) or lightest == 0:
        return NOTHING_LASTS
    if demand.megacycles is None:
        return f"Level {lightest} does not last, and this phone hides its GPU. Soak the scene at a lighter level."
    return f"Level {lightest} does not last, and no run shows what the others cost. Run 'heatsoak calibrate'."
