"""What a run's content asks of the chip, at any rate and with more or less GPU work, anchored on what the run did."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.core.spans import Mask
from heatsoak.profiles.evidence import FEWEST_STEPS, Evidence, Steps
from heatsoak_agent.model.physics import Load, cpu_share
from heatsoak_agent.model.throttle import is_frame_limit

#: A GPU this busy is what holds the rate back. Given room, its governor keeps it at the second share.
SATURATED = 0.95
EASY_UTIL = 0.87
#: The governor is taken to be holding the device if it acts for this share of the closing stretch.
HOLDING_SHARE = 0.3


@dataclass(frozen=True)
class Point:
    """The means over some steps. `rate` is 1 where none was read; any other figure is then NaN."""

    load: Load
    rate: float
    temp_c: float
    cpu_mhz: float
    mean_mhz: float
    power_w: float


class Demand:
    def __init__(self, evidence: Evidence, top_mhz: float | None) -> None:
        steps = {name: np.concatenate([one[name] for one in evidence.stretches]) for name in evidence.stretches[0]}
        self.rate_name: str | None = evidence.load.get("rate_name") if np.nansum(steps["rate"]) > 0 else None
        self.level, at_level = _usual_level(steps["level"])
        place, throttled = np.arange(len(at_level)), steps["throttled"] > 0.5
        onset = int(throttled.argmax()) if throttled.any() else len(place)
        free, closing = at_level & (place < onset), at_level & (place >= (onset + len(place)) / 2)
        #: False if the run was throttled all along, so that its best steps stand in for the unthrottled content.
        self.seen_free = bool(free.sum() >= 2)
        speed = np.nan_to_num(steps["rate"]) if self.rate_name else steps["busy_mhz"] + steps["cpu"]
        self.free = _point(steps, free if self.seen_free else at_level & (speed >= np.quantile(speed[at_level], 0.8)))
        holding = closing.sum() >= FEWEST_STEPS and throttled[closing].mean() >= HOLDING_SHARE
        self.held = _point(steps, closing) if holding else None
        #: Where throttled loads are scaled from.
        self.anchor = self.held if self.held and self.rate_name else self.free
        load = self.free.load
        self._top_mhz = max(top_mhz or 0.0, load.gpu_mhz)
        self._lowest_mhz = evidence.lowest_mhz or 0.0
        self._gpu_bound = load.busy_mhz >= SATURATED * load.gpu_mhz > 0
        is_paced = self.rate_name == "fps" and is_frame_limit(self.free.rate)
        paced_rate = self.free.rate if is_paced else math.inf
        self._ceiling = (evidence.target_fps if self.rate_name == "fps" else None) or paced_rate

    @property
    def feels_gpu_work(self) -> bool:
        return bool(self.free.load.gpu_mhz or self.free.load.pace)

    def most_work(self, ceiling: float) -> float:
        """What the top clock can do at the run's unthrottled rate, heat aside."""
        busy_mhz = self.free.load.busy_mhz
        return min(ceiling, max(1.0, SATURATED * self._top_mhz / busy_mhz)) if busy_mhz else ceiling

    def wanted_rate(self, work: float) -> float:
        """With nothing but the GPU's top clock and the app's own pacing to hold it back."""
        load, rate = self.free.load, self.free.rate
        if self._gpu_bound:
            return min(rate / work, max(rate, self._ceiling))
        return min(rate, rate * self._top_mhz / (work * load.busy_mhz)) if load.busy_mhz else rate

    def wanted_load(self, work: float) -> Load:
        load, share = self.free.load, self.wanted_rate(work) / self.free.rate
        busy_mhz, util = load.busy_mhz * share * work, load.busy_mhz / (load.gpu_mhz or 1)
        if load.gpu_mhz >= 0.97 * self._top_mhz:
            util = min(util, EASY_UTIL)
        mhz = min(self._top_mhz, busy_mhz / util) if util else load.gpu_mhz
        return Load(mhz, busy_mhz, load.cpu * share, load.nx * share, load.pace * share * work, load.quality)

    def least_rate(self, work: float) -> float:
        """What a governor that caps only the GPU leaves at the lowest clock."""
        load = self.anchor.load
        return 0.98 * self._lowest_mhz * self.anchor.rate / (load.busy_mhz * work) if load.busy_mhz else 0.0

    def mean_mhz(self, capped: Load) -> float:
        """A clock that swings averages less than the one that makes its heat."""
        anchor = self.anchor
        return max(capped.busy_mhz, self._lowest_mhz, capped.gpu_mhz * anchor.mean_mhz / (anchor.load.gpu_mhz or 1))

    def capped_load(self, rate: float, work: float, slows_cpu: bool) -> Load:
        """Under a governor that lets `rate` through."""
        anchor = self.anchor
        load, share = anchor.load, rate / anchor.rate
        # A cap first takes the slack out of the clock, unless it is the CPU that sets the pace.
        mhz = load.gpu_mhz if slows_cpu or anchor is self.held else min(load.gpu_mhz, load.busy_mhz / 0.98)
        cpu, gpu = load.cpu * (cpu_share(share, 1.0) if slows_cpu else share), share * work
        return Load(mhz * gpu, load.busy_mhz * gpu, cpu, load.nx * share, load.pace * gpu, load.quality)

    def slows_cpu(self, cpu_heat_share: float) -> bool:
        """Whether the governor lowers the CPU's clock too: as seen, or else if the CPU makes much of the heat."""
        if self.held and self.seen_free and math.isfinite(self.held.cpu_mhz + self.free.cpu_mhz):
            return self.held.cpu_mhz < 0.95 * self.free.cpu_mhz
        return not self._gpu_bound and cpu_heat_share > 1 / 3


def _usual_level(levels: Floats) -> tuple[int | None, Mask]:
    """The level most played in the run's second half, and the steps at it."""
    late = levels[len(levels) // 2 :]
    late = late[np.isfinite(late)].round().astype(int)
    if len(late):
        level = int(np.bincount(late).argmax())
        if (at_level := np.abs(levels - level) < 0.05).sum() >= 2:
            return level, at_level
    return None, np.ones(len(levels), bool)


def _point(steps: Steps, chosen: Mask) -> Point:
    def mean(name: str) -> float:
        values = steps[name][chosen]
        return float(np.nanmean(values)) if np.isfinite(values).any() else math.nan

    mhz = math.sqrt(np.average(steps["gpu_mhz"][chosen] ** 2, weights=steps["busy_mhz"][chosen] + 1e-3))
    load = Load(mhz, *map(mean, ("busy_mhz", "cpu", "nx", "pace", "quality")))
    return Point(
        load,
        mean("rate") if mean("rate") > 0 else 1.0,
        mean("temp_c"),
        mean("cpu_mhz"),
        mean("mean_mhz"),
        mean("power_w"),
    )
