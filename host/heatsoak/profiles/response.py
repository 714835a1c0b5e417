"""The agent's equations over a whole stretch at once, which is what a fit needs. A test holds the two together."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.profiles.evidence import Steps
from heatsoak_agent.model.physics import Load, gpu_activity


class Stretch:
    def __init__(self, steps: Steps, step_s: float) -> None:
        self.steps, self.step_s = steps, step_s
        gpu = zip(*(steps[name].tolist() for name in ("gpu_mhz", "busy_mhz", "temp_c")), strict=True)
        self._activity = np.array([gpu_activity(Load(mhz, busy_mhz), temp_c) for mhz, busy_mhz, temp_c in gpu])

    def heat_w(self, constants: Mapping[str, float]) -> Floats:
        steps = self.steps

        def at_voltage(work: Floats, speed: Floats) -> Floats:
            return work * (1 + constants["voltage_share"] * (speed * speed - 1))

        hidden = steps["pace"] * np.exp(constants["level_span"] * steps["quality"])
        watts = constants["rest_w"] + constants["cpu_w"] * steps["cpu"] + constants["nx_w"] * steps["nx"]
        watts += constants["gpu_w"] * at_voltage(self._activity, steps["gpu_mhz"] / 1000)
        return watts + constants["hidden_w"] * at_voltage(hidden, hidden)

    def body_c(self, constants: Mapping[str, float], source_c: Floats, fast_c: float, slow_c: float) -> Floats:
        """Each step's mean temperature. `source_c` is where each step's heat would end; the masses start as given."""
        fast = self.follow(source_c, constants["fast_s"], fast_c)
        slow = self.follow(fast, constants["slow_s"], slow_c)
        return slow + constants["fast_share"] * (fast - slow)

    def follow(self, source: Floats, time_constant_s: float, start: float) -> Floats:
        """Each step's mean of a first-order lag behind `source`."""
        lapse = self.step_s / time_constant_s
        kept = math.exp(-lapse)
        # What is left at each step's start of the first value, and of every step's source since.
        left = kept ** np.arange(len(source))
        at_start: Floats = start * left + np.convolve(source, np.append(0, (1 - kept) * left))[: len(source)]
        return source + (at_start - source) * (1 - kept) / lapse
