"""What each scene of an app asks of a phone model, from the runs that its profile rests on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.scenes import scene_stretches
from heatsoak.core import spans
from heatsoak.core.records import Run
from heatsoak.core.spans import Mask
from heatsoak.profiles.device_fit import on_one_scale
from heatsoak.profiles.evidence import Evidence, Unusable, evidence_of
from heatsoak.profiles.workload import MOSTLY, Workload
from heatsoak.store import Store
from heatsoak_agent.app.reports import ASIDES
from heatsoak_agent.model.demand import USUAL_UTIL, Clocks, Demand
from heatsoak_agent.model.play import GPU, SATURATED, SHORT
from heatsoak_agent.model.profile import Profile
from heatsoak_agent.model.sense import SAME_CLOCK

#: Stands for the scene of a run that has neither a `scene` tag nor markers.
UNNAMED_SCENE = "unnamed"
#: A scene, or a level within it, counts once it has been played for this long.
SHORTEST_PLAY_S = 30.0


@dataclass
class Played:
    target_fps: float | None
    demand: Demand
    #: The load at each level that this build was seen to play.
    by_level: dict[int, Demand]


@dataclass
class SceneLoad(Played):
    run: Run


def scene_loads(store: Store, runs: Sequence[Run], profile: Profile) -> dict[str, dict[str, SceneLoad]]:
    """By app and scene. `runs` are newest first, and a scene's newest run gives its load."""
    found: dict[str, dict[str, SceneLoad]] = {}
    usable = []
    for run in runs:
        with suppress(Unusable):
            usable.append((run, evidence_of(store, run)))
    gpu_util = _governed_util([evidence for _, evidence in usable], profile.clocks())
    for run, evidence in usable:
        usual, own = profile.demand(evidence.app), Profile(evidence.learned).demand(evidence.app)
        if usual is None or own is None:
            continue
        play = _Play(on_one_scale(evidence, profile.document["apps"][evidence.app]["load"]), own, usual, gpu_util)
        for name, steps in _scenes(store, run, play):
            load = SceneLoad(evidence.target_fps, play.whole if steps is None else play.demand(steps), {}, run)
            newest = found.setdefault(evidence.app, {}).setdefault(name, load)
            if newest.run.tags.get("build") == run.tags.get("build"):
                newest.by_level = play.by_level(steps) | newest.by_level
    return found


def _governed_util(runs: Sequence[Evidence], clocks: Clocks) -> float:
    """How busy the clock's governor keeps a GPU that is free to move.

    A scene that was played under a cap or at either end of the clocks cannot show this, so all scenes share one figure.
    """
    busy_mhz = mhz = 0.0
    for steps in (evidence.steps for evidence in runs):
        free = (
            (steps["playing"] > MOSTLY) & (steps["throttled"] == 0) & (steps["busy_mhz"] < SATURATED * steps["gpu_mhz"])
        )
        free &= (steps["gpu_mhz"] > clocks.gpu_step_mhz / SAME_CLOCK) & (
            steps["gpu_mhz"] < SAME_CLOCK * clocks.top(GPU)
        )
        busy_mhz, mhz = busy_mhz + steps["busy_mhz"][free].sum(), mhz + steps["gpu_mhz"][free].sum()
    return float(busy_mhz / mhz) if mhz else USUAL_UTIL


class _Play:
    """One run's steps. Its loads are put on the model's clocks, and on the app's best measured ladder."""

    def __init__(self, evidence: Evidence, own: Demand, usual: Demand, gpu_util: float) -> None:
        self._evidence, self.steps = evidence, evidence.steps
        self.has_times = "t_s" in evidence.stretches[0]
        self.playing = self.steps["playing"] > MOSTLY
        self.at_target = self.steps["rate"] >= SHORT * (evidence.target_fps or np.inf)
        self.whole = own.on(usual.clocks, usual.ladder if usual.ladder.levels == own.ladder.levels else own.ladder)
        self.whole.gpu_util = gpu_util

    def is_long(self, steps: Mask) -> bool:
        return bool(steps.sum() >= max(2, SHORTEST_PLAY_S / self._evidence.step_s))

    def demand(self, steps: Mask) -> Demand:
        part = replace(self._evidence, stretches=[{name: values[steps] for name, values in self.steps.items()}])
        workload, whole = Workload(part, copy(self.whole.clocks)), self.whole
        demand = workload.demand.on(whole.clocks, whole.ladder)
        demand.gpu_util = whole.gpu_util
        if demand.megacycles and demand.rate_name:
            # How this scene differs from the others is already in its cycles, so only its own swings are left.
            cycles = part.steps["busy_mhz"][workload.playing] / np.fmax(part.steps["rate"][workload.playing], 1e-3)
            demand.scatter = min(whole.scatter, float(np.log(np.maximum(cycles, 1e-3)).std()))
        else:
            demand.scatter = whole.scatter
        if not workload.seen_free and not demand.settings:  # a capped CPU spends less on a frame than a free one will
            demand.cpu = max(demand.cpu, whole.cpu * demand.rate / whole.rate)
        return demand

    def by_level(self, steps: Mask | None) -> dict[int, Demand]:
        levels = np.where(self.playing if steps is None else steps, self.steps["level"], np.nan)
        at = {int(level): levels == level for level in np.unique(levels[levels == levels.round()])}
        return {level: self.demand(chosen) for level, chosen in at.items() if self.is_long(chosen)}


def _scenes(store: Store, run: Run, play: _Play) -> Iterator[tuple[str, Mask | None]]:
    """Each scene's steps of play; None is the whole run. Menus and loading screens are left out."""
    marked = {}
    markers = store.events(run.id, ["marker"]) if play.has_times else []
    for name, visits in scene_stretches(Recording(run, {}, markers)).items():
        within = spans.inside(play.steps["t_s"], spans.merged(visits))
        # After a heavy scene the model takes a very light one for a menu, but the marker knows better.
        steps = within & (play.playing if play.is_long(within & play.playing) else play.at_target)
        if play.is_long(steps) and name not in ASIDES.values():
            marked[name] = steps
    if tag := run.tags.get("scene"):
        yield tag, None
        # Runs of different scenes may well use the same markers.
        yield from ((f"{tag}/{name}", steps) for name, steps in marked.items() if len(marked) > 1)
    else:
        yield from marked.items() or [(UNNAMED_SCENE, None)]
