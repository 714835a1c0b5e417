"""What the app's play asks of the chip, at any level and rate, and what is left of that under a cap."""

from __future__ import annotations

import math

from heatsoak_agent.model.curve import MIDDLE
from heatsoak_agent.model.physics import Load
from heatsoak_agent.model.play import CPU, GPU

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

    __slots__ = ("_step_mhz", "load", "rate", "speed", "unit")

    def __init__(self, load: Load, rate: float, unit: str, speed: float, step_mhz: float = 0.0) -> None:
        self.load, self.rate, self.unit, self.speed = load, rate, unit, max(speed, 1e-9)
        self._step_mhz = min(step_mhz, load.gpu_mhz)

    @property
    def free_speed(self) -> float:
        """A cap at this speed or above changes nothing."""
        return self.load.gpu_mhz if self.unit == GPU else self.speed

    def share(self, cap: float) -> float:
        """Of the rate, under a cap."""
        return min(1.0, cap / self.speed)

    def under(self, cap: float) -> Load:
        """A cap on the GPU first takes the slack out of its clock. Only then do frames go, with the CPU's work."""
        load, share = self.load, self.share(cap)
        slowed = load.slowed(share)
        slowed.gpu_mhz = max(min(load.gpu_mhz, cap) if self.unit == GPU else slowed.gpu_mhz, self._step_mhz)
        if self.unit == GPU:
            slowed.cpu = load.cpu * share
        return slowed


class Demand:
    """The app's usual play, when heat does not hold it back. Menus and loading screens are no part of it."""

    __slots__ = (
        *("clocks", "cpu", "cpu_mhz", "full_rate", "gpu_util", "ladder", "level", "megacycles", "nx", "paced"),
        *("rate", "rate_name", "scatter", "scene", "unit"),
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
        #: As in `Load`, and the CPU's clock.
        self.cpu = self.nx = self.cpu_mhz = 0.0

    @property
    def feels_levels(self) -> bool:
        """Whether anything shows what a level does: the GPU, or at least the rate."""
        return self.megacycles is not None or self.rate_name is not None

    def on(self, clocks: Clocks, ladder: Ladder) -> Demand:
        """The same demand, with what is now known of the clocks and the levels."""
        twin = Demand(clocks, ladder, self.level, self.rate_name, self.rate)
        for name in set(self.__slots__) - {"clocks", "ladder"}:
            setattr(twin, name, getattr(self, name))
        return twin

    def work(self, level: int | None, rate: float | None = None, scale: float = 1.0, unit: str | None = None) -> Work:
        """At a level and a rate (default: its own), with `scale` times the GPU's work for a frame."""
        rate, unit, ladder = rate or self.rate, unit or self.unit, self.ladder
        share = min(4.0, rate / self.rate)
        load = Load(cpu=self.cpu * share, nx=self.nx * share)
        speeds = {CPU: self.cpu_mhz * share, HIDDEN: MIDDLE}  # a load that shows nothing meets the middle of the curve
        if self.megacycles is not None:
            speeds[GPU] = scale * rate * self.megacycles * math.exp(ladder.cost(level) - ladder.cost(self.level))
            mhz = min(self.clocks.top(GPU), max(speeds[GPU] / self.gpu_util, self.clocks.gpu_step_mhz))
            load.gpu_mhz, load.busy_mhz = max(mhz, speeds[GPU]), speeds[GPU]
        elif self.rate_name:
            load.pace, load.quality = min(4.0, scale * rate / self.full_rate), ladder.quality(level)
            speeds[HIDDEN] = hidden_need(ladder, level, load.pace)
        return Work(load, rate, unit, speeds[unit], self.clocks.gpu_step_mhz)


def hidden_need(ladder: Ladder, level: int | None, pace: float) -> float:
    return pace * math.exp(ladder.cost(level) - ladder.cost(None))
