"""The fit's equations give what the agent's do, or a fitted constant would mean something else on the device."""

import numpy as np
import pytest

from heatsoak.profiles.response import Stretch
from heatsoak_agent.model.physics import Body, Load, heat_w
from heatsoak_agent.model.priors import SENSORS

LOADS = [Load(700, 640, 0.4, 0.2), Load(250, 20), Load(cpu=0.3, pace=0.8, quality=0.3), Load()]


def stretch_of(loads, step_s):
    steps = {part: np.array([getattr(load, part) for load in loads], float) for part in Load.__slots__}
    return Stretch(steps | {"temp_c": np.full(len(loads), 38.0)}, step_s)


@pytest.fixture(params=SENSORS)
def constants(request):
    return {name: value for name, (value, _) in SENSORS[request.param].constants.items()}


def test_the_heat_is_the_agent_s(constants):
    assert stretch_of(LOADS, 10).heat_w(constants) == pytest.approx([heat_w(constants, load, 38) for load in LOADS])


def test_the_temperature_is_the_agent_s(constants):
    source_c = np.full(600, 21 + 3.5 * constants["resistance_k_per_w"])
    expected = [Body(constants, 21, 33, 27).temp_c(3.5, t_s + 0.5) for t_s in range(600)]
    found = stretch_of([Load()] * 600, 1).sensed_c(constants | {"lag_s": 1e-3}, source_c, 33, 27, 30)
    assert found == pytest.approx(expected, abs=0.02)


def test_long_steps_follow_a_change_of_load_as_short_ones_do():
    constants = {"fast_s": 28, "slow_s": 500, "fast_share": 0.25, "lag_s": 12}
    source_c = np.repeat([28.0, 60, 28], 6)
    fine = stretch_of([Load()] * 900, 0.2).sensed_c(constants, np.repeat(source_c, 50), 25, 25, 25)
    coarse = stretch_of([Load()] * 18, 10).sensed_c(constants, source_c, 25, 25, 25)
    assert coarse == pytest.approx(fine.reshape(-1, 50).mean(axis=1), abs=0.02)
