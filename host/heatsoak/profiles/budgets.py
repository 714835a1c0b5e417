"""Budgets by room and session length, from the agent's solver.

A budget is for a typical unit in just that room, and keeps back one margin: for what the runs left unknown. The agent's
first answer also allows for another unit, grip and room. Here those widen the intervals, and lower no budget.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from heatsoak.core.records import Run
from heatsoak.profiles.headroom import Headroom
from heatsoak.profiles.pools import Knowledge
from heatsoak.profiles.scene_loads import Played, SceneLoad, scene_loads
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
from heatsoak.results.soak import BUILD_TAG
from heatsoak.store import Store
from heatsoak_agent.app.bench import is_workload
from heatsoak_agent.model import Goal, solve
from heatsoak_agent.model.advice import Sustainable, interval
from heatsoak_agent.model.demand import Demand
from heatsoak_agent.model.estimate import Estimator
from heatsoak_agent.model.play import GPU, SHORT
from heatsoak_agent.model.policy import Levels
from heatsoak_agent.model.profile import Profile
from heatsoak_agent.model.state import HeatLine, State

ROOMS_C = (15, 20, 25, 30, 35)
HORIZONS_S = (600, 1200, None)
#: Levels that were never played are named only if changes of level have shown what each costs this well.
MEASURED_LADDER_SD = 0.3
NO_CLIENT = "The app reported no level. Add a heatsoak client to it, then run 'heatsoak calibrate'."
NO_ROOM = "No run states its room, and an error in its estimate moves every level. Soak with --ambient-c."
NO_LIMIT = "It was never seen to throttle, so its limit is assumed. Soak it for longer, harder or in a warmer room."
#: The first to have Build.SOC_MODEL.
_ANDROID_12 = 31


def state_at_rest(profile: Profile, app: str, room_c: float) -> State:
    goal = Goal(app=app)
    return Estimator(goal, profile, room_c).state(goal)


class Rooms:
    """One app on a device at rest, in each of some rooms."""

    def __init__(self, knowledge: Knowledge, profile: Profile, app: str, rooms_c: Iterable[int]) -> None:
        self.app = app
        self.states = {room_c: state_at_rest(profile, app, room_c) for room_c in rooms_c}
        self._measured_sd_c = knowledge.measured(app).end_sd_c(app)

    def rows(self, load: Played, horizons_s: Sequence[int | None]) -> list[BudgetRow]:
        return [self._row(load, room_c, horizon_s) for room_c in self.states for horizon_s in horizons_s]

    def _row(self, load: Played, room_c: int, horizon_s: int | None) -> BudgetRow:
        demand, any_unit = _at_target(load), self.states[room_c]
        heat = HeatLine(any_unit.heat.constants, any_unit.heat.body, self._measured_sd_c)
        state = State(any_unit.sensor, heat, any_unit.curves, demand)
        any_unit.demand, state.knows_watts = demand, any_unit.knows_watts
        levels = demand.ladder.levels if _is_measured(demand) else None
        goal = Goal(None, load.target_fps, levels, horizon_s)
        held = Sustainable(state, goal, demand.level)
        row = BudgetRow(ambient_c=room_c, horizon_s=horizon_s, too_hot=held.too_hot)
        if held.too_hot:
            row.no_level = TOO_HOT
            return row
        spreads = Sustainable(any_unit, Goal(None, load.target_fps, None, horizon_s), demand.level).series
        for name, typical in held.series.items():
            if typical:
                ends = (*typical, *(spreads[name] or ()))
                setattr(row, name, Interval.model_validate(interval((typical[0], min(ends), max(ends)))))
        if is_workload(self.app):
            row.throughput, row.no_level = None, "The built-in load sizes itself to the phone. Soak your own app."
            return row
        row.load_scale = held.load_scale and round(held.load_scale, 2)
        row.gpu_cycles_per_frame = held.gpu_cycles_per_frame
        if levels:
            row.level = None if held.none_holds else held.steady_level
        else:
            row.level = max((level for level, one in load.by_level.items() if _holds(state, one, goal)), default=None)
        if row.level is None:
            row.no_level = _why_no_level(load)
        else:
            row.target_fps = demand.settings.fps(row.level) or load.target_fps
        return row


def newest_load_rows(knowledge: Knowledge, profile: Profile, app: str, rooms_c: Iterable[int]) -> list[BudgetRow]:
    """Without end, for the app's newest run."""
    rooms = Rooms(knowledge, profile, app, rooms_c)
    if (demand := next(iter(rooms.states.values())).demand) is None:
        return [
            BudgetRow(ambient_c=room_c, horizon_s=None, too_hot=False, no_level=NO_CLIENT) for room_c in rooms.states
        ]
    by_level = {} if demand.level is None else {demand.level: demand}
    return rooms.rows(Played(knowledge.target_fps(app), demand, by_level), [None])


def model_budgets(store: Store, model: str, knowledge: Knowledge) -> ModelBudgets:
    profile = Profile(knowledge.profile())
    runs = sorted((store.run(id) for unit in knowledge.units for id in unit.runs), key=lambda run: -run.started_at)
    headroom = Headroom(store, runs, state_at_rest(profile, knowledge.units[0].fit.app, ROOMS_C[0]))
    loads = scene_loads(store, runs, profile)
    limit_learned = any(unit.has_throttled for unit in knowledge.units)
    caveats = [NO_LIMIT] * (not limit_learned) + [NO_ROOM] * all(run.meta.get("ambient_c") is None for run in runs)
    apps = [_app(Rooms(knowledge, profile, app, ROOMS_C), loads[app], headroom, caveats) for app in sorted(loads)]
    return ModelBudgets(
        id=model,
        chip=_chip(store, knowledge),
        units=len(knowledge.units),
        runs=len(runs),
        limit_learned=limit_learned,
        headroom=headroom.first_loss,
        no_headroom=headroom.reason,
        apps=apps,
    )


def _chip(store: Store, knowledge: Knowledge) -> str | None:
    """Games ask by Build.SOC_MODEL, so a unit on an older Android names the chip only if no other does."""
    facts = [store.device(unit.device).facts for unit in knowledge.units]
    facts.sort(key=lambda one: not (isinstance(sdk := one.get("sdk"), int) and sdk >= _ANDROID_12))
    return next((chip for one in facts if (chip := one.get("soc")) and isinstance(chip, str)), None)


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


def _app(rooms: Rooms, loads: dict[str, SceneLoad], headroom: Headroom, caveats: list[str]) -> AppBudgets:
    newest = max((load.run for load in loads.values()), key=lambda run: (BUILD_TAG in run.tags, run.started_at))
    scenes = [
        _scene(rooms, name, load, headroom, caveats + _of_another_build(name, load.run, newest))
        for name, load in loads.items()
    ]
    scenes.sort(key=lambda scene: _lightness(scene.budgets, loads[scene.id].demand))
    if all(_is_measured(load.demand) and load.demand.level is not None for load in loads.values()):
        scenes.sort(key=lambda scene: _total_level(scene.budgets))
    heaviest = scenes[0]
    return AppBudgets(
        id=rooms.app,
        target_fps=heaviest.target_fps,
        levels=heaviest.levels,
        measured_level=heaviest.measured_level,
        budgets=heaviest.budgets,
        scenes=scenes,
    )


def _of_another_build(scene: str, run: Run, newest: Run) -> list[str]:
    """A scene that has since been made lighter, or taken out, would otherwise pass for today's heaviest."""
    own, latest = run.tags.get(BUILD_TAG), newest.tags.get(BUILD_TAG)
    if own in (None, latest):
        return []
    return [f"{scene} was last played in build {own}, not {latest}. Soak it again, or exclude its runs if it is gone."]


def _scene(rooms: Rooms, name: str, load: SceneLoad, headroom: Headroom, caveats: list[str]) -> SceneBudgets:
    demand, level_headroom = load.demand, None
    if headroom.first_loss and _is_measured(demand) and not is_workload(rooms.app):
        state = rooms.states[ROOMS_C[0]]
        state.demand = demand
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
        budgets=rooms.rows(load, HORIZONS_S),
        caveats=caveats,
    )


def _total_level(rows: Sequence[BudgetRow]) -> int:
    return sum(-1 if row.level is None else row.level for row in rows)


def _lightness(rows: Sequence[BudgetRow], demand: Demand) -> tuple[float, float, float]:
    """How much of its top level's work a scene could be given; then its cycles, or the rate where those are unseen."""
    to_top = math.exp(demand.ladder.cost(None) - demand.ladder.cost(demand.level))
    return sum(row.load_scale or 0.0 for row in rows) / to_top, -(demand.megacycles or 0.0) * to_top, demand.rate


def _is_measured(demand: Demand) -> bool:
    return demand.ladder.span_sd <= MEASURED_LADDER_SD


def _at_target(load: Played) -> Demand:
    """A GPU budget is for the target frame rate, so it must leave room for the CPU's work at that rate."""
    demand = load.demand.on(load.demand.clocks, load.demand.ladder)
    target_fps = demand.settings.fps(demand.level) or load.target_fps
    if target_fps and demand.rate_name == "fps" and demand.unit == GPU and demand.rate < target_fps:
        faster, demand.rate = target_fps / demand.rate, target_fps
        demand.cpu, demand.nx = faster * demand.cpu, faster * demand.nx
    return demand


def _holds(state: State, demand: Demand, goal: Goal) -> bool:
    """At the level that was played. Where the GPU is not seen, only the frame rate shows that it is fast enough."""
    target_fps = demand.settings.fps(demand.level) or goal.target_fps or 0
    too_slow = demand.megacycles is None and demand.rate_name == "fps" and demand.rate < SHORT * target_fps
    return demand.feels_levels and not too_slow and Levels(state, demand, goal).holds(demand.level or 0)


def _why_no_level(load: Played) -> str:
    demand = load.demand
    if demand.level is None:
        return NO_CLIENT
    if not demand.feels_levels:
        return "Neither the GPU nor a frame rate was read. Have the app report its frames."
    lightest = min([demand.level, *load.by_level])
    if _is_measured(demand) or lightest == 0:
        return NOTHING_LASTS
    if demand.megacycles is None:
        return f"Level {lightest} may not last, and this phone hides its GPU. Soak the scene at a lighter level."
    return f"Level {lightest} may not last, and no run shows what the others cost. Run 'heatsoak calibrate'."
