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

    def sensed_c(
        self, constants: Mapping[str, float], source_c: Floats, fast_c: float, slow_c: float, sensor_c: float
    ) -> Floats:
        """Each step's mean reading. `source_c` is where each step's heat would end; the rest start as given."""
        fast = self._follow(np.array([source_c, np.zeros_like(source_c)]), constants["fast_s"], fast_c)
        slow = self._follow(fast, constants["slow_s"], slow_c)
        means: Floats = self._follow(slow + constants["fast_share"] * (fast - slow), constants["lag_s"], sensor_c)[0]
        return means

    def _follow(self, source: Floats, time_constant_s: float, start: float) -> Floats:
        """A first-order lag behind `source`. Both have two rows: each step's mean, and the rise during the step.

        Without the rise, a lag behind a lag is wrong after each change of load, and the fit bends to hide that.
        """
        (means, rises), lapse = source, self.step_s / time_constant_s
        kept = math.exp(-lapse)
        gained = (1 - kept) * means + ((1 + kept) / 2 - (1 - kept) / lapse) * rises
        # What is left at each step's edge of the first value, and of what every step has brought since.
        left = kept ** np.arange(len(means) + 1)
        edges = np.convolve(np.append(start, gained), left)[: len(left)]
        own_rises = edges[1:] - edges[:-1]
        return np.array([means - own_rises / lapse, own_rises])
