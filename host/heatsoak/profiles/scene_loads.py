"""What each scene of an app asks of a phone model, from the runs that its profile rests on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.scenes import scene_stretches
from heatsoak.core import spans
from heatsoak.core.records import Run
from heatsoak.core.spans import Mask
from heatsoak.profiles.device_fit import on_one_scale
from heatsoak.profiles.evidence import Evidence, Unusable, evidence_of
from heatsoak.profiles.workload import Workload
from heatsoak.store import Store
from heatsoak_agent.app.reports import ASIDES
from heatsoak_agent.model.demand import Demand
from heatsoak_agent.model.play import SHORT
from heatsoak_agent.model.profile import Profile

#: Stands for the scene of a run that has neither a `scene` tag nor markers.
UNNAMED_SCENE = "unnamed"
#: A scene, or a level within it, counts once it has been played for this long.
SHORTEST_PLAY_S = 30.0


@dataclass
class SceneLoad:
    run: Run
    target_fps: float | None
    demand: Demand
    #: The load at each level that this build was seen to play.
    by_level: dict[int, Demand] = field(default_factory=dict)


def scene_loads(store: Store, runs: Sequence[Run], profile: Profile) -> dict[str, dict[str, SceneLoad]]:
    """By app and scene. `runs` are newest first, and a scene's newest run gives its load."""
    found: dict[str, dict[str, SceneLoad]] = {}
    for run in runs:
        try:
            evidence = evidence_of(store, run)
        except Unusable:
            continue
        usual, own = profile.demand(evidence.app), Profile(evidence.learned).demand(evidence.app)
        if usual is None or own is None:
            continue
        play = _Play(on_one_scale(evidence, profile.document["apps"][evidence.app]["load"]), own, usual, profile)
        for name, steps in _scenes(store, run, play):
            load = SceneLoad(run, evidence.target_fps, play.whole if steps is None else play.demand(steps))
            newest = found.setdefault(evidence.app, {}).setdefault(name, load)
            if newest.run.tags.get("build") == run.tags.get("build"):
                newest.by_level = play.by_level(steps) | newest.by_level
    return found


class _Play:
    """One run's steps. Its loads are put on the model's clocks, and on the app's best measured ladder."""

    def __init__(self, evidence: Evidence, own: Demand, usual: Demand, profile: Profile) -> None:
        self._evidence, self._profile = evidence, profile
        parts = evidence.stretches
        self.steps = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        self.playing = self.steps.get("playing", np.ones(len(self.steps["level"]))) > 0.9
        self.at_target = self.steps["rate"] >= SHORT * (evidence.target_fps or np.inf)
        self.whole = own.on(profile.clocks(), usual.ladder if usual.ladder.levels == own.ladder.levels else own.ladder)

    def is_long(self, steps: Mask) -> bool:
        return bool(steps.sum() >= max(2, SHORTEST_PLAY_S / self._evidence.step_s))

    def demand(self, steps: Mask) -> Demand:
        part = replace(self._evidence, stretches=[{name: values[steps] for name, values in self.steps.items()}])
        demand = Workload(part, self._profile.clocks()).demand
        demand.scatter = self.whole.scatter
        return demand.on(self.whole.clocks, self.whole.ladder)

    def by_level(self, steps: Mask | None) -> dict[int, Demand]:
        levels = np.where(self.playing if steps is None else steps, self.steps["level"], np.nan)
        at = {int(level): levels == level for level in np.unique(levels[levels == levels.round()])}
        return {level: self.demand(chosen) for level, chosen in at.items() if self.is_long(chosen)}


def _scenes(store: Store, run: Run, play: _Play) -> Iterator[tuple[str, Mask | None]]:
    """Each scene's steps of play; None is the whole run. Menus and loading screens are left out."""
    marked = {}
    if "t_s" in play.steps:
        for name, visits in scene_stretches(Recording(run, {}, store.events(run.id, ["marker"]))).items():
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
