"""Learns the app's `Demand` from the seconds in which it plays."""

from __future__ import annotations

import math
from collections import deque

from heatsoak_agent.model.demand import HIDDEN, USUAL_UTIL, Clocks, Demand
from heatsoak_agent.model.detect import FALLEN
from heatsoak_agent.model.ladder import Ladder
from heatsoak_agent.model.means import Mean
from heatsoak_agent.model.physics import Load, cpu_share
from heatsoak_agent.model.play import CPU, DRAWING, FRAME_CAP, GPU, OTHER_CONTENT
from heatsoak_agent.model.timescales import HELD_S, NEW_NORMAL_S, STEADY_S, STEP_S, TYPICAL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.goal import Goal
    from heatsoak_agent.model.sense import Sample
    from heatsoak_agent.model.settings import Settings

#: The spread of the logarithm of a game's cycles for a frame, until its own is seen.
USUAL_SCATTER = 0.08
#: A level's cost is measured over this many readings either side of a change.
READINGS_A_SIDE = 3
MOST_SCENES, LONGEST_SCENE_NAME = 64, 100


def load_of(sample: Sample, clocks: Clocks, full_rate: float, quality: float) -> Load:
    """What the chip does in one sample. Where the GPU is hidden, the rate and the level stand in for it."""
    gpu, cpu, values = sample.gpu, sample.cpu, sample.values
    load = Load(cpu=cpu.util or 0.0, nx=values.get("nx_util", 0.0) + values.get("npu_util", 0.0))
    if cpu.mhz:
        load.cpu = cpu_share(min(1.0, cpu.mhz / clocks.top(CPU)), 0.7 if cpu.util is None else cpu.util)
    if gpu.busy_mhz is not None:
        load.gpu_mhz, load.busy_mhz = gpu.mhz or gpu.busy_mhz / USUAL_UTIL, gpu.busy_mhz
    elif gpu.mhz:
        load.gpu_mhz, load.busy_mhz = gpu.mhz, gpu.mhz * USUAL_UTIL
    elif sample.rate:
        load.pace, load.quality = min(1.2, sample.rate / (full_rate or sample.rate)), quality
    else:
        load.pace = gpu.util or 0.0
    return load


class Content:
    """`remembered` is the app's demand in an earlier run. It stands until the app is seen to play."""

    def __init__(self, goal: Goal, clocks: Clocks, remembered: Demand | None) -> None:
        self.remembered, self._clocks = remembered, clocks
        self.settings: Settings = goal.settings
        known = remembered or Demand(Clocks(), Ladder(1), None, None, 0.0)
        self.level, self.ladder = known.level, known.ladder.with_levels(goal.levels or known.ladder.levels)
        self._full_rates = {known.rate_name: known.full_rate}
        self._full_rates["fps"] = goal.target_fps or self._full_rates.get("fps", 0.0)
        self._scenes, self._seen_levels = dict(known.scenes), dict(known.seen_levels)
        self.scene_name = ""
        #: How often a scene has been named whose load was known.
        self.recalls = 0
        self._in_scene_s = 0.0
        #: Seconds of play so far.
        self.played_s = self._waited_s = 0.0
        self._shows: tuple[str | None, bool] | None = None
        self._latest: deque[float] = deque(maxlen=READINGS_A_SIDE)
        #: The level before a change, and the work at it, until the work at the new one has been measured.
        self._step: tuple[int, float] | None = None
        self._start_over()

    def full_rate(self, rate_name: str | None) -> float:
        """The target, or the best rate seen; 0 if neither is known."""
        return (rate_name == "fps" and self.settings.fps(self.level)) or self._full_rates.get(rate_name, 0.0)

    def _start_over(self) -> None:
        self._rate, self._cpu, self._cpu_mhz, self._nx = (Mean(STEADY_S) for _ in range(4))
        self._gpu_share, self._paced, self._cpu_bound = (Mean(STEADY_S) for _ in range(3))
        #: Logarithms of the busy GPU megacycles for a frame at the present level: typically, and in this scene.
        self._work, self._scene = Mean(TYPICAL_S), Mean(STEP_S)
        self._variance = Mean(TYPICAL_S, USUAL_SCATTER**2, NEW_NORMAL_S)
        self._util = Mean(TYPICAL_S, USUAL_UTIL, STEP_S)

    def watch_level(self, level: int | None) -> bool:
        """True if it changed, so that this reading may span two levels."""
        old = self.level
        if level is None or level == old:
            return False
        self.ladder = self.ladder.with_levels(max(self.ladder.levels, level + 1))
        faster = self.settings.faster(level, old)
        self._shift_work(self.ladder.cost(level) - self.ladder.cost(old) - math.log(faster))
        if self.settings and self.played_s and (demand := self.demand(None)):
            self._seen_levels[old], self._rate.value = (demand.cpu, demand.nx), demand.rate * faster
            self._cpu, self._nx = (Mean(STEADY_S, value, STEP_S) for value in demand.cpu_and_nx(level))
            self._cpu_mhz = Mean(STEADY_S, demand.cpu_mhz * faster, STEP_S)
        self._step = (old, sum(self._latest) / len(self._latest)) if old is not None and self._latest else None
        self._latest.clear()
        self.level = level
        return bool(self.played_s)

    def set_scene(self, name: str) -> None:
        """The scene that is left is remembered, and one that was played before is the demand at once."""
        name, demand = name[:LONGEST_SCENE_NAME], self.demand(None)
        if name == self.scene_name:
            return
        self._scenes, self.scene_name, self._in_scene_s = demand.scenes if demand else {}, name, 0.0
        self._work.span_s = min(self._work.span_s, STEP_S)
        if demand and name in demand.scenes:
            demand, self.recalls = demand.in_scene(name), self.recalls + 1
            self.remembered, self._seen_levels = self.remembered and demand, demand.seen_levels
            self._cpu = Mean(STEADY_S, demand.cpu, STEP_S)
            self._work.value = self._scene.value = math.log(demand.megacycles or 1.0)
            self._work.span_s *= STEADY_S / STEP_S
        self._latest.clear()
        self._step = None

    def watch(self, sample: Sample, load: Load, held_back: bool) -> None:
        """One reading. While the app is `held_back`, what it gets is not what it asks for."""
        if not sample.comparable or self._is_starting(sample):
            self._latest.clear()
            self._step = None
            return
        dt_s, rate = sample.dt_s, sample.rate or 1.0
        self.played_s, self._in_scene_s = self.played_s + dt_s, self._in_scene_s + dt_s
        if self._shows != (sample.rate_name, bool(load.gpu_mhz)):
            self._begin((sample.rate_name, bool(load.gpu_mhz)))
        if sample.bound == FRAME_CAP and self._rate.value < FALLEN * rate:  # whatever slowed it is over
            for mean in (self._rate, self._cpu, self._cpu_mhz, self._paced, self._cpu_bound):
                mean.forget()
        if not held_back or not self._rate.span_s:
            self._rate.add(rate, dt_s)
            self._cpu.add(load.cpu, dt_s)
            self._cpu_mhz.add(sample.cpu.mhz or 0.0, dt_s)
            self._nx.add(load.nx, dt_s)
            self._gpu_share.add(load.pace, dt_s)
            self._paced.add(sample.bound == FRAME_CAP, dt_s)
            self._full_rates[sample.rate_name] = max(self.full_rate(sample.rate_name), self._rate.value)
        self._cpu_bound.add(sample.bound == CPU, dt_s)
        if load.gpu_mhz and (sample.rate or not held_back or not self._work.span_s):
            self._watch_work(math.log(load.busy_mhz / rate), dt_s)
        if not held_back and load.gpu_mhz > self._clocks.gpu_step_mhz:
            self._util.add(max(0.3, load.busy_mhz / load.gpu_mhz), dt_s)

    def demand(self, levels: int | None) -> Demand | None:
        """For an app that has this many levels. None until it has been seen to play, in this run or an earlier one."""
        ladder = self.ladder.with_levels(max(levels or self.ladder.levels, (self.level or 0) + 1))
        if self._shows is None:
            return self.remembered and self.remembered.on(self._clocks, ladder, self.settings)
        demand = Demand(self._clocks, ladder, self.level, self._shows[0], self._rate.value)
        demand.full_rate, demand.paced = self.full_rate(demand.rate_name) or demand.rate, self._paced.value > 0.5
        demand.cpu, demand.cpu_mhz, demand.nx = self._cpu.value, self._cpu_mhz.value, self._nx.value
        demand.gpu_share = self._gpu_share.value
        if self._work.span_s:
            demand.megacycles, demand.gpu_util = math.exp(self._work.value), self._util.value
            demand.scene, demand.scatter = math.exp(self._scene.value - self._work.value), self._variance.value**0.5
        demand.unit = unit_of(demand, self._cpu_bound.value > 0.5)
        demand.settings, demand.seen_levels, demand.scenes = self.settings, self._seen_levels, self._scenes
        if self.scene_name and self._in_scene_s >= HELD_S:
            others = [entry for entry in self._scenes.items() if entry[0] != self.scene_name][1 - MOST_SCENES :]
            demand.scenes = dict([*others, (self.scene_name, (self.level, demand.megacycles or 0.0, demand.cpu))])
        return demand

    def _is_starting(self, sample: Sample) -> bool:
        """Whether the app has yet to play: it has no rate though it used to, or draws no more than a title."""
        if self.played_s:
            return False
        self._waited_s += sample.dt_s
        busy_mhz = sample.gpu.busy_mhz
        is_still = sample.rate_name == "fps" and busy_mhz is not None and busy_mhz < DRAWING * self._clocks.top(GPU)
        is_silent = self.remembered is not None and self.remembered.rate_name is not None and not sample.rate
        return is_silent or (is_still and self._waited_s < NEW_NORMAL_S)

    def _begin(self, shows: tuple[str | None, bool]) -> None:
        """With the first play, and again if the series that show it change."""
        old, self.remembered = self.remembered, None
        self._shows = shows
        self._start_over()
        if old and old.megacycles and shows == (old.rate_name, True):
            work = math.log(
                old.megacycles * old.on(self._clocks, self.ladder, self.settings).dearer(self.level, old.level)
            )
            self._work = Mean(TYPICAL_S, work, NEW_NORMAL_S)

    def _watch_work(self, work: float, dt_s: float) -> None:
        self._latest.append(work)
        if self._step and self.level is not None:
            if len(self._latest) < READINGS_A_SIDE:
                return
            (old, before), guessed, self._step = self._step, self.ladder, None
            jump = sum(self._latest) / READINGS_A_SIDE - before + math.log(self.settings.faster(self.level, old))
            self.ladder = guessed.with_step(old, self.level, jump)
            self._shift_work(
                self.ladder.cost(self.level) - self.ladder.cost(old) - guessed.cost(self.level) + guessed.cost(old)
            )
        self._scene.add(work, dt_s)
        apart = self._scene.value - self._work.value
        if abs(apart) > math.log(OTHER_CONTENT) / 2:  # more than scenes differ by, so the typical work has changed
            self._work.span_s = min(self._work.span_s, HELD_S)
        elif self._work.span_s:
            self._variance.add(apart**2, dt_s)
        self._work.add(work, dt_s)

    def _shift_work(self, by: float) -> None:
        self._work.value += by
        self._scene.value += by


def unit_of(demand: Demand, cpu_bound: bool) -> str:
    """The processor whose cap decides the rate."""
    if demand.cpu_mhz and (cpu_bound or not demand.feels_levels):
        return CPU
    return HIDDEN if demand.megacycles is None else GPU
