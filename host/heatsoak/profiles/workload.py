"""What one run's content asks of the chip."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.core.spans import Mask
from heatsoak.profiles.evidence import Evidence, Steps
from heatsoak_agent.app.bench import LEVELS, is_workload
from heatsoak_agent.model.content import unit_of
from heatsoak_agent.model.demand import HIDDEN, USUAL_UTIL, Clocks, Demand, Work
from heatsoak_agent.model.ladder import Ladder
from heatsoak_agent.model.physics import Load
from heatsoak_agent.model.play import CPU, GPU, OTHER_CONTENT, SATURATED, SHORT
from heatsoak_agent.model.profile import Profile

#: What is true of this share of a step, or of a run's steps, is taken to be true of all of it.
MOSTLY = 0.9
#: The steps above this quantile of speed are a run's best.
BEST_STEPS = 0.8


@dataclass(frozen=True)
class Point:
    """The means over some steps. `rate` is 1 where none was read; any other figure is then NaN."""

    load: Load
    rate: float
    temp_c: float
    cpu_mhz: float
    mean_mhz: float
    power_w: float


class Workload:
    """The app at `level`, or else at the one that it played most. Menus and loading screens are left out."""

    def __init__(self, evidence: Evidence, clocks: Clocks, level: int | None = None) -> None:
        steps = evidence.steps
        if level is None and is_workload(evidence.app):
            level = LEVELS - 1  # the built-in load is asked about flat out
        level, self.at_level = _steps_at(steps["level"], level)
        playing = self.at_level & (steps["playing"] > MOSTLY)
        lobby = _in_lobby(steps, playing)
        playing &= ~lobby
        #: How many steps the run spent in a lobby before it began to play.
        self.lobby_steps = int(playing.argmax()) if lobby[: playing.argmax()].any() else 0
        self.playing = playing if playing.sum() >= 2 else self.at_level
        free = self.playing & ~np.logical_or.accumulate(steps["throttled"] > 0.5)
        #: False if the run was throttled all along, so that its best steps stand in for the unthrottled content.
        self.seen_free = bool(free.sum() >= 2)
        learned = Profile(evidence.learned).demand(evidence.app)
        rate_name = learned.rate_name if learned and np.nansum(steps["rate"]) > 0 else None
        speed = np.nan_to_num(steps["rate"]) if rate_name else steps["busy_mhz"] + steps["cpu"]
        # Heat never speeds a load up, so one that was faster later on had not reached its full pace before.
        if not self.seen_free or speed[free].mean() < SHORT * speed[self.playing].mean():
            free = self.playing & (speed >= np.quantile(speed[self.playing], BEST_STEPS))
        self.free = point_of(steps, free)
        clocks.gpu_floor_mhz = evidence.lowest_mhz or clocks.gpu_floor_mhz
        clocks.gpu_lowest_mhz = evidence.lowest_mhz or clocks.gpu_lowest_mhz
        self.demand = Demand(clocks, learned.ladder if learned else Ladder(1), level, rate_name, self.free.rate)
        self._fill(self.demand, learned)
        if learned:
            self.demand.settings, self.demand.seen_levels = learned.settings, learned.seen_levels
        self.most_rate = (self.demand.settings.fps(level) or evidence.target_fps) if rate_name == "fps" else None
        #: The content may go faster than it ever did in the run.
        self.hides_full_rate = bool(
            steps["throttled"][0] > 0.5 and rate_name and self.free.rate < SHORT * (self.most_rate or math.inf)
        )

    def _fill(self, demand: Demand, learned: Demand | None) -> None:
        free, load = self.free, self.free.load
        demand.cpu, demand.nx, demand.cpu_mhz = load.cpu, load.nx, float(np.nan_to_num(free.cpu_mhz))
        demand.full_rate, demand.gpu_share = free.rate / (load.pace or 1.0), load.pace
        if load.gpu_mhz:
            demand.megacycles = max(load.busy_mhz, 1.0) / free.rate
            demand.gpu_util = max(load.busy_mhz, 1.0) / load.gpu_mhz
            if load.gpu_mhz >= SATURATED * demand.clocks.top(GPU):  # with less to do, it would be given some slack
                demand.gpu_util = min(demand.gpu_util, USUAL_UTIL)
        demand.paced = bool(learned and learned.paced)
        demand.unit = unit_of(demand, learned is not None and learned.unit == CPU)

    @property
    def gpu_sets_rate(self) -> bool:
        """A GPU that cannot be read is taken to, unless the app paces itself."""
        demand, load = self.demand, self.free.load
        if demand.unit == HIDDEN:
            return demand.rate_name is not None and not demand.paced
        saturated = demand.unit == GPU and load.busy_mhz >= SATURATED * load.gpu_mhz
        return saturated and bool(self.most_rate or not demand.paced)

    def work(self, scale: float) -> Work:
        """With `scale` times the GPU's work for a frame. Content that the GPU holds back runs faster with less."""
        demand, load = self.demand, self.free.load
        rate = demand.rate
        if self.gpu_sets_rate:
            rate = min(rate / scale, max(rate, self.most_rate or math.inf))
        elif load.busy_mhz:
            rate = min(rate, rate * demand.clocks.top(GPU) / (scale * load.busy_mhz))
        return demand.work(demand.level, rate, scale)

    def speed_of(self, point: Point) -> float:
        """On the governor's curve."""
        free, full = self.free, self.work(1.0).speed
        if self.demand.rate_name:
            return full * point.rate / free.rate
        by_unit = {GPU: point.load.busy_mhz, CPU: point.cpu_mhz}
        return max(1e-3 * full, by_unit.get(self.demand.unit, full))


def _steps_at(levels: Floats, level: int | None) -> tuple[int | None, Mask]:
    """That level, or else the one most played in the run's second half, and the steps at it."""
    late = levels[len(levels) // 2 :]
    late = late[np.isfinite(late)].round().astype(int)
    if level is None and len(late):
        level = int(np.bincount(late).argmax())
    if level is not None and (at_level := np.abs(levels - level) < 0.05).sum() >= 2:
        return level, at_level
    return None, np.ones(len(levels), bool)


def _in_lobby(steps: Steps, playing: Mask) -> Mask:
    """The agent takes a lobby for play if a run starts in it or stays long. The whole run shows that it was not."""
    cycles = steps["busy_mhz"] / np.where(steps["rate"] > 0, steps["rate"], np.nan)
    known = cycles[playing & (cycles > 0)]
    return playing & (OTHER_CONTENT * cycles < (np.median(known) if len(known) else 0.0))


def point_of(steps: Steps, chosen: Mask) -> Point:
    def mean(name: str) -> float:
        values = steps[name][chosen]
        return float(np.nanmean(values)) if np.isfinite(values).any() else math.nan

    mhz = math.sqrt(np.average(steps["gpu_mhz"][chosen] ** 2, weights=steps["busy_mhz"][chosen] + 1e-3))
    load = Load(mhz, *map(mean, ("busy_mhz", "cpu", "nx", "pace", "quality")))
    rate = mean("rate") if mean("rate") > 0 else 1.0
    return Point(load, rate, *map(mean, ("temp_c", "cpu_mhz", "mean_mhz", "power_w")))
