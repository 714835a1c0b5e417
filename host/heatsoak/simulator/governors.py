"""The shapes of throttling seen in real phones' logs and policy files. A governor picks each processor's cap."""

from __future__ import annotations

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """A processor as a governor sees it. Steps count down from the top clock."""

    cap: int
    #: The step that it runs at, and the lowest that there is.
    step: int
    lowest: int
    watts: float

    def at_share(self, depth: float) -> int:
        return round(depth * self.lowest)


class Governor(ABC):
    #: Seconds between decisions.
    poll_s: float
    #: How far under the design's limit it first caps anything.
    lead_c = 0.0

    @abstractmethod
    def caps(self, gpu: Unit, cpu: Unit, over_c: float, die_c: float) -> tuple[int, int]:
        """The next caps of the GPU and the CPU. `over_c` is how far the skin is above the design's limit."""


class GpuGovernor(Governor):
    """Leaves the CPU alone."""

    def caps(self, gpu: Unit, cpu: Unit, over_c: float, die_c: float) -> tuple[int, int]:
        return self.steps_down(gpu.cap, gpu.lowest, over_c, die_c), 0

    @abstractmethod
    def steps_down(self, now: int, most: int, over_c: float, die_c: float) -> int: ...


class Staircase(GpuGovernor):
    """One tread at a time, with a long wait on each, so a plateau is no proof of settling."""

    poll_s = 30.0

    def steps_down(self, now: int, most: int, over_c: float, die_c: float) -> int:
        return now + (over_c > 0) - (over_c < -1.0)


class Cliff(GpuGovernor):
    """Most of the clock goes at once, and part of it comes back slowly."""

    poll_s = 10.0

    def steps_down(self, now: int, most: int, over_c: float, die_c: float) -> int:
        if over_c > 0:
            return max(now + 1, round(0.7 * most))
        return now - (over_c < -0.8)


class Oscillation(GpuGovernor):
    """Too much gain and little hysteresis: the cap swings for as long as the load lasts."""

    poll_s = 7.0

    def steps_down(self, now: int, most: int, over_c: float, die_c: float) -> int:
        return now + 2 if over_c > 0 else now - 1


class DieTrip(GpuGovernor):
    """Watches the chip and ignores the skin, as boards do."""

    poll_s = 1.0

    def __init__(self, trip_c: float) -> None:
        self._trip_c = trip_c

    def steps_down(self, now: int, most: int, over_c: float, die_c: float) -> int:
        return now + (die_c > self._trip_c) - (die_c < self._trip_c - 2.0)


class SetPoint(Governor):
    """Qualcomm's `ss` rule: a step down at each poll while over the set point. The CPU's is lower, and has a floor."""

    poll_s = 4.0
    lead_c = 1.0

    def caps(self, gpu: Unit, cpu: Unit, over_c: float, die_c: float) -> tuple[int, int]:
        cpu_over_c = over_c + self.lead_c
        cpu_cap = min(cpu.at_share(0.6), cpu.cap + (cpu_over_c > 0) - (cpu_over_c < -0.5))
        return gpu.cap + (over_c > 0) - (over_c < -0.5), cpu_cap


class Thresholds(Governor):
    """Qualcomm's `monitor` rule: a table of temperatures and caps, each lifted a little under where it was set."""

    poll_s = 2.0
    CLEAR_C = 1.0

    def __init__(self, gpu: dict[float, float], cpu: dict[float, float]) -> None:
        """Each table maps degrees over the limit to a cap's depth: 0 is the top clock, and 1 the lowest."""
        self._gpu, self._cpu = gpu, cpu
        self.lead_c = -min(*gpu, *cpu)

    def caps(self, gpu: Unit, cpu: Unit, over_c: float, die_c: float) -> tuple[int, int]:
        return self._cap(gpu, self._gpu, over_c), self._cap(cpu, self._cpu, over_c)

    def _cap(self, unit: Unit, table: dict[float, float], over_c: float) -> int:
        rows = ((from_c, unit.at_share(depth)) for from_c, depth in table.items())
        return max((cap for from_c, cap in rows if over_c >= from_c - self.CLEAR_C * (unit.cap >= cap)), default=0)


class PowerBudget(Governor):
    """A Pixel's loop: from the limit on, the CPU and the GPU share watts that fall as the skin warms.

    With no integral the phone settles on that falling line. With one it creeps on to the target.
    """

    poll_s = 7.0
    TARGET_OVER_C = 8.0
    HYSTERESIS_C = 1.9
    TARGET_W, W_PER_C, MOST_W = 0.8, 0.3, 3.9
    #: The deepest cap that the loop may ask of the CPU.
    CPU_CEILING = 0.8

    def __init__(self, integral_w_per_c: float) -> None:
        self._gain = integral_w_per_c
        self._awake = False
        self._integral_w = 0.0

    def caps(self, gpu: Unit, cpu: Unit, over_c: float, die_c: float) -> tuple[int, int]:
        self._awake = over_c >= (-self.HYSTERESIS_C if self._awake else 0.0)
        if not self._awake:
            self._integral_w = 0.0
            return 0, 0
        error_c = self.TARGET_OVER_C - over_c
        self._integral_w = min(self.MOST_W, max(-self.MOST_W, self._integral_w + self._gain * error_c))
        budget_w = min(self.MOST_W, max(self.TARGET_W, self.TARGET_W + self.W_PER_C * error_c + self._integral_w))
        # The CPU has a quarter, and what one leaves of its share goes to the other. Caps move a step a poll.
        cpu_share_w = max(budget_w / 4, budget_w - gpu.watts)
        gpu_share_w = max(3 * budget_w / 4, budget_w - cpu.watts)
        return _towards(gpu, gpu_share_w), min(cpu.at_share(self.CPU_CEILING), _towards(cpu, cpu_share_w))


def _towards(unit: Unit, share_w: float) -> int:
    return unit.step + 1 if unit.watts > share_w else unit.cap - (unit.watts < 0.9 * share_w)


#: These cap the GPU alone, at one limit.
GOVERNORS: dict[str, GpuGovernor] = {
    "staircase": Staircase(),
    "cliff": Cliff(),
    "oscillation": Oscillation(),
    "die trip": DieTrip(trip_c=62.0),
}
#: These follow makers' policy files, and cap the CPU too. With each goes the range of its limit across phones.
RETAIL_GOVERNORS: dict[str, tuple[Governor, tuple[float, float]]] = {
    "set point": (SetPoint(), (40.0, 47.5)),
    "threshold staircase": (
        Thresholds({0: 0.2, 2: 0.4, 4: 0.6, 6: 0.8, 8: 1.0}, {-2: 0.15, 0: 0.3, 3: 0.5, 6: 0.7}),
        (36.0, 43.0),
    ),
    "threshold cliff": (Thresholds({0: 0.7, 4: 1.0}, {-4: 0.3, 0: 0.6}), (41.0, 46.0)),
    "power budget": (PowerBudget(0.0), (36.0, 38.0)),
    "creeping budget": (PowerBudget(0.005), (36.0, 38.0)),
}


def new_governor(name: str) -> Governor:
    """A copy, since some keep state."""
    return copy(GOVERNORS[name] if name in GOVERNORS else RETAIL_GOVERNORS[name][0])
