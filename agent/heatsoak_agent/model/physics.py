"""The equations, as pure functions of the constants: load to heat, and heat to temperature.

`constants` maps the names in `priors.CONSTANTS` to values. The filter on the device and the fit on the
host both use these, so they cannot disagree about what a profile means.
"""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

#: Leakage at 40 °C as a share of a busy GPU's switching power, and the rise that multiplies it by e.
LEAKAGE_SHARE = 0.04
LEAKAGE_SCALE_C = 35.0
#: Beyond this a crossing says more about the model's error than about the device.
FARTHEST_S = 7200.0
_DOUBLINGS_S = (0.0, *(FARTHEST_S / 2**halvings for halvings in range(10, -1, -1)))


class Load:
    """What the chip is asked to do. Each part is 0 when it is idle or cannot be seen.

    `gpu_mhz` is the clock and `busy_mhz` the cycles spent at it. `cpu` and `nx` are shares of full power.
    Where the GPU is hidden, `pace` (the share of the wanted rate that is delivered) and `quality`
    (the level, from -0.5 at the lightest to 0.5 at the heaviest) stand in for it.
    """

    __slots__ = ("busy_mhz", "cpu", "gpu_mhz", "nx", "pace", "quality")

    def __init__(
        self,
        gpu_mhz: float = 0.0,
        busy_mhz: float = 0.0,
        cpu: float = 0.0,
        nx: float = 0.0,
        pace: float = 0.0,
        quality: float = 0.0,
    ) -> None:
        self.gpu_mhz = gpu_mhz
        self.busy_mhz = busy_mhz
        self.cpu = cpu
        self.nx = nx
        self.pace = pace
        self.quality = quality

    def with_gpu(self, gpu_mhz: float, busy_mhz: float) -> Load:
        return Load(gpu_mhz, busy_mhz, self.cpu, self.nx)

    def slowed(self, share: float) -> Load:
        """Every clock and the rate at `share` of what they are."""
        cpu = self.cpu * cpu_share(share, 1.0)
        return Load(self.gpu_mhz * share, self.busy_mhz * share, cpu, self.nx * share, self.pace * share, self.quality)


def cpu_share(speed: float, util: float) -> float:
    """The share of full CPU power at `speed` times the top clock."""
    return util * speed * (0.4 + 0.6 * speed * speed)


def volts_squared(constants: Mapping[str, float], speed: float) -> float:
    """Relative to speed 1, which for a GPU is 1 GHz. Voltage has a floor, and rises with the clock above it."""
    return 1 + constants["voltage_share"] * (speed * speed - 1)


def gpu_activity(load: Load, temp_c: float) -> float:
    """Switching and leakage, in busy GHz."""
    if not load.gpu_mhz:
        return 0.0
    return load.busy_mhz / 1000 + LEAKAGE_SHARE * math.exp((min(temp_c, 100.0) - 40) / LEAKAGE_SCALE_C)


def hidden_speed(constants: Mapping[str, float], load: Load) -> float:
    """The work of a GPU that cannot be seen, relative to the middle level at full rate."""
    return load.pace * math.exp(constants["level_span"] * load.quality)


def heat_w(constants: Mapping[str, float], load: Load, temp_c: float) -> float:
    """Everything on the chip draws on one budget."""
    watts = constants["rest_w"] + constants["cpu_w"] * load.cpu + constants["nx_w"] * load.nx
    watts += constants["gpu_w"] * gpu_activity(load, temp_c) * volts_squared(constants, load.gpu_mhz / 1000)
    speed = hidden_speed(constants, load)
    return watts + constants["hidden_w"] * speed * volts_squared(constants, speed)


class Body:
    """Two thermal masses in a room, and where a constant heat takes them from here.

    Heat reaches the fast mass first and the slow mass through it. The temperature that matters lies
    between the two.
    """

    __slots__ = ("_constants", "ambient_c", "fast_c", "slow_c")

    def __init__(self, constants: Mapping[str, float], ambient_c: float, fast_c: float, slow_c: float) -> None:
        self._constants = constants
        self.ambient_c = ambient_c
        self.fast_c = fast_c
        self.slow_c = slow_c

    def response(self, ahead_s: float | None) -> tuple[float, float]:
        """The temperature with no heat at all, and what each watt adds. None is the steady state."""
        constants = self._constants
        of_fast = of_slow = 0.0
        if ahead_s is not None:
            fast_s, slow_s, share = constants["fast_s"], constants["slow_s"], constants["fast_share"]
            if abs(fast_s - slow_s) < 1e-3:
                slow_s += 2e-3
            fast, slow = math.exp(-ahead_s / fast_s), math.exp(-ahead_s / slow_s)
            of_fast = share * fast + (1 - share) * fast_s / (fast_s - slow_s) * (fast - slow)
            of_slow = (1 - share) * slow
        settled = 1 - of_fast - of_slow
        unheated_c = settled * self.ambient_c + of_fast * self.fast_c + of_slow * self.slow_c
        return unheated_c, settled * constants["resistance_k_per_w"]

    def temp_c(self, watts: float, ahead_s: float | None) -> float:
        unheated_c, k_per_w = self.response(ahead_s)
        return unheated_c + k_per_w * watts

    def allowed_w(self, limit_c: float, ahead_s: float | None) -> float:
        """The heat that arrives at `limit_c` just then."""
        unheated_c, k_per_w = self.response(ahead_s)
        return (limit_c - unheated_c) / max(k_per_w, 1e-6)

    def time_to_s(self, limit_c: float, watts: float) -> float | None:
        """Until `limit_c` is first reached; None if it never is."""
        # The fast mass may overshoot and fall back, so the first crossing is bracketed before it is sought.
        after_s = next((s for s in _DOUBLINGS_S if self.temp_c(watts, s) >= limit_c), None)
        return after_s and highest(lambda ahead_s: self.temp_c(watts, ahead_s) < limit_c, after_s / 2, after_s)


def highest(is_good: Callable[[float], bool], low: float, high: float) -> float:
    """To within 0.2%, for a test that only fails more as its argument grows. `low` if it never passes."""
    if is_good(high):
        return high
    while high > 1.002 * low:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_good(middle) else (low, middle)
    return low
