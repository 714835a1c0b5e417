"""What the app's play asks of the chip, at any level and rate, and what is left of that under a cap."""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model.curve import MIDDLE
from heatsoak_agent.model.physics import Load
from heatsoak_agent.model.play import CPU, GPU
from heatsoak_agent.model.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.ladder import Ladder

#: Stands for the processors where only the rate shows their speed. Its speed is 1 at the top level and the full rate.
HIDDEN = "hidden"
UNITS = (GPU, CPU, HIDDEN)
#: Clock governors keep a GPU about this busy.
USUAL_UTIL = 0.85
#: A GPU that has not shown its top clock is assumed to reach this one.
USUAL_TOP_MHZ = 850.0
#: Few GPUs have their lowest step above this share of their top clock.
LOWEST_SHARE = 0.3
#: A level that uses NX is taken to keep it this busy, until one has been seen.
USUAL_NX = 0.3


class Clocks:
    """The range of the clocks, in MHz, as far as the device has shown it. 0 is unknown."""

    __slots__ = ("cpu_highest_mhz", "gpu_floor_mhz", "gpu_highest_mhz", "gpu_lowest_mhz", "gpu_top_mhz")

    def __init__(self, **mhz: float) -> None:
        #: Stated by the device, or the clock at which it was saturated with no sign of heat.
        self.gpu_top_mhz = mhz.get("gpu_top_mhz", 0.0)
        self.gpu_highest_mhz = mhz.get("gpu_highest_mhz", 0.0)
        self.gpu_lowest_mhz = mhz.get("gpu_lowest_mhz", 0.0)
        #: The lowest clock at which the GPU was half idle, so that it has no lower step.
        self.gpu_floor_mhz = mhz.get("gpu_floor_mhz", 0.0)
        self.cpu_highest_mhz = mhz.get("cpu_highest_mhz", 0.0)

    def top(self, unit: str) -> float:
        if unit == GPU:
            return max(self.gpu_top_mhz or USUAL_TOP_MHZ, self.gpu_highest_mhz)
        return (self.cpu_highest_mhz or 1.0) if unit == CPU else 1.0

    @property
    def gpu_step_mhz(self) -> float:
        """The GPU's lowest step."""
        return min(self.gpu_lowest_mhz or math.inf, self.gpu_floor_mhz or LOWEST_SHARE * self.top(GPU))


class Work:
    """A load at its full `rate`, which needs `speed` of `unit`: busy MHz of the GPU, or the CPU's clock."""

    __slots__ = ("_step_mhz", "free_speed", "load", "lowest_speed", "rate", "speed", "unit")

    def __init__(self, load: Load, rate: float, unit: str, speed: float, step_mhz: float = 0.0) -> None:
        self.load, self.rate, self.unit, self.speed = load, rate, unit, max(speed, 1e-9)
        self._step_mhz = min(step_mhz, load.gpu_mhz)
        #: No cap is under the first, and one at the second or above changes nothing.
        self.lowest_speed, self.free_speed = (self._step_mhz, load.gpu_mhz) if unit == GPU else (0.0, self.speed)

    def share(self, cap: float) -> float:
        """Of the rate, under a cap."""
        return min(1.0, cap / self.speed)

    def under(self, cap: float) -> Load:
        """A cap on the GPU first takes the slack out of its clock. Only then do frames go, with the CPU's work."""
        load, share = self.load, self.share(cap)
        slowed = load.slowed(share)
        if self.unit == GPU:
            slowed.gpu_mhz, slowed.cpu = min(load.gpu_mhz, cap), load.cpu * share
        slowed.gpu_mhz = max(slowed.gpu_mhz, self._step_mhz)
        return slowed


class Demand:
    """The app's usual play, when heat does not hold it back. Menus and loading screens are no part of it."""

    __slots__ = (
        *("clocks", "cpu", "cpu_mhz", "full_rate", "gpu_share", "gpu_util", "ladder", "level", "megacycles", "nx"),
        *("paced", "rate", "rate_name", "scatter", "scene", "scenes", "seen_levels", "settings", "unit"),
    )

    def __init__(self, clocks: Clocks, ladder: Ladder, level: int | None, rate_name: str | None, rate: float) -> None:
        self.clocks, self.ladder, self.level = clocks, ladder, level
        #: The rate is 1 where none is read.
        self.rate_name, self.rate = rate_name, rate
        #: The rate that `Load.pace` is a share of.
        self.full_rate = rate
        #: Whether the app holds itself to its rate, rather than taking all the speed that it is given.
        self.paced = False
        #: The processor whose cap decides the rate.
        self.unit = HIDDEN
        #: Busy GPU cycles for a frame or unit of work at `level`; None if the GPU is not seen.
        self.megacycles: float | None = None
        #: This scene's cycles as a multiple of those, and the spread of the logarithm of that.
        self.scene, self.scatter = 1.0, 0.0
        self.gpu_util = USUAL_UTIL
        #: How busy the GPU is, where neither its clock nor a rate is read.
        self.gpu_share = 0.0
        #: As in `Load`, and the CPU's clock.
        self.cpu = self.nx = self.cpu_mhz = 0.0
        self.settings = Settings()
        #: With `settings`, levels differ in more than the GPU's work: `cpu` and `nx` at each other level played.
        self.seen_levels: dict[int | None, tuple[float, float]] = {}
        #: By name: the level at which a scene was last played, and its `megacycles` (0 if unseen) and `cpu` there.
        self.scenes: dict[str, tuple[int | None, float, float]] = {}

    @property
    def feels_levels(self) -> bool:
        """Whether anything shows what a level does: the rate, or a GPU that is at work."""
        return self.rate_name is not None or (self.megacycles or 0) > rules.IDLE * self.clocks.gpu_step_mhz

    def on(self, clocks: Clocks, ladder: Ladder, settings: Settings | None = None) -> Demand:
        """The same demand, with what is now known of the clocks and the levels."""
        twin = Demand(clocks, ladder, self.level, self.rate_name, self.rate)
        for name in set(self.__slots__) - {"clocks", "ladder"}:
            setattr(twin, name, getattr(self, name))
        twin.settings = settings or self.settings
        return twin

    def cpu_and_nx(self, level: int | None) -> tuple[float, float]:
        """At that level's own rate."""
        settings, seen = self.settings, {**self.seen_levels, self.level: (self.cpu, self.nx)}
        if not settings or level in seen:
            return seen[level if settings else self.level]
        faster = settings.faster(level, self.level)
        nx = max([nx for other, (_, nx) in seen.items() if other in settings.nx_levels], default=USUAL_NX)
        return self.cpu * faster, nx * (level in settings.nx_levels) if settings.nx_levels else self.nx * faster

    def dearer(self, new: int | None, old: int | None) -> float:
        """The GPU's work for a frame at one level over that at another. The ladder's costs are for a second."""
        return math.exp(self.ladder.cost(new) - self.ladder.cost(old)) / self.settings.faster(new, old)

    def work(self, level: int | None, rate: float | None = None, scale: float = 1.0, unit: str | None = None) -> Work:
        """At a level and a rate (default: that level's own), with `scale` times the GPU's work for a frame."""
        faster, (cpu, nx) = self.settings.faster(level, self.level), self.cpu_and_nx(level)
        rate, unit, ladder = rate or self.rate * faster, unit or self.unit, self.ladder
        share = min(4.0, rate / (self.rate * faster))
        load = Load(cpu=cpu * share, nx=nx * share)
        # A load that shows nothing meets the middle of the curve.
        speeds = {CPU: self.cpu_mhz * share * faster, HIDDEN: MIDDLE}
        if self.megacycles is not None:
            speeds[GPU] = scale * rate * self.megacycles * self.dearer(level, self.level)
            mhz = min(self.clocks.top(GPU), max(speeds[GPU] / self.gpu_util, self.clocks.gpu_step_mhz))
            load.gpu_mhz, load.busy_mhz = max(mhz, speeds[GPU]), speeds[GPU]
        elif self.rate_name:
            load.pace, load.quality = min(4.0, scale * rate / (self.full_rate * faster)), ladder.quality(level)
            speeds[HIDDEN] = hidden_need(ladder, level, load.pace)
        else:
            load.pace = scale * share * self.gpu_share
        return Work(load, rate, unit, speeds[unit], self.clocks.gpu_step_mhz)

    def in_scene(self, name: str) -> Demand:
        """The same app in one of its `scenes`."""
        (level, megacycles, cpu), twin = self.scenes[name], self.on(self.clocks, self.ladder)
        twin.megacycles = self.megacycles and (megacycles * self.dearer(self.level, level) or self.megacycles)
        busier = (cpu + 1e-3) / (self.cpu_and_nx(level)[0] + 1e-3)
        twin.cpu, twin.scene = self.cpu * busier, 1.0
        twin.seen_levels = {other: (cpu * busier, nx) for other, (cpu, nx) in self.seen_levels.items()}
        return twin


def hidden_need(ladder: Ladder, level: int | None, pace: float) -> float:
    return pace * math.exp(ladder.cost(level) - ladder.cost(None))
