"""The readings since the network's last step, summed over time."""

from __future__ import annotations

import math

from heatsoak_agent.model.physics import Load


class Window:
    def __init__(self) -> None:
        self.span_s = self._power_s = self._joules = 0.0
        self._busy = self._switching = self._cpu = self._nx = self._pace = self._quality = 0.0
        self.forget_temps()

    def add(self, dt_s: float, load: Load, power_w: float | None) -> None:
        self.span_s += dt_s
        self._busy += dt_s * (load.busy_mhz + 1e-3)
        self._switching += dt_s * (load.busy_mhz + 1e-3) * load.gpu_mhz**2
        self._cpu += dt_s * load.cpu
        self._nx += dt_s * load.nx
        self._pace += dt_s * load.pace
        self._quality += dt_s * load.quality
        if power_w is not None:
            self._power_s += dt_s
            self._joules += dt_s * power_w

    def add_temp(self, temp_c: float, variance: float) -> None:
        self.temp_weight += 1 / variance
        self.temp_sum += temp_c / variance
        self.temp_time += self.span_s / variance

    def forget_temps(self) -> None:
        self.temp_weight = self.temp_sum = self.temp_time = 0.0

    @property
    def power_w(self) -> float | None:
        return self._joules / self._power_s if self._power_s else None

    def load(self) -> Load:
        """The steady load that makes the same heat."""
        mhz = math.sqrt(self._switching / self._busy)
        return Load(
            mhz, *(total / self.span_s for total in (self._busy, self._cpu, self._nx, self._pace, self._quality))
        )
