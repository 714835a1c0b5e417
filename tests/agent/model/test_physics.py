import math

import pytest

from heatsoak_agent.model.coordinates import beliefs_of, filter_from
from heatsoak_agent.model.physics import Body, highest
from heatsoak_agent.model.priors import SENSORS, SKIN

CONSTANTS = {name: value for name, (value, _) in SKIN.constants.items()}


@pytest.mark.parametrize("fast_s", [35, CONSTANTS["slow_s"]])
def test_closed_form_agrees_with_stepping_the_masses(fast_s):
    constants = CONSTANTS | {"fast_s": fast_s}
    fast_c, slow_c = 35.0, 30.0
    body = Body(constants, 22.0, fast_c, slow_c)
    for _ in range(20_000):
        slow_c += 0.01 * (fast_c - slow_c) / constants["slow_s"]
        fast_c += 0.01 * (22 + 4 * constants["resistance_k_per_w"] - fast_c) / fast_s
    assert body.temp_c(4.0, 200) == pytest.approx(slow_c + constants["fast_share"] * (fast_c - slow_c), abs=0.01)


def test_the_search_finds_the_root_or_the_nearer_end():
    assert highest(lambda x: math.exp(x) < 5, 0.1, 4) == pytest.approx(math.log(5), abs=0.01)
    assert (highest(lambda x: False, 0.1, 4), highest(lambda x: True, 0.1, 4)) == (0.1, 4)


@pytest.mark.parametrize("sensor", SENSORS.values(), ids=SENSORS)
def test_beliefs_survive_the_filters_coordinates(sensor):
    beliefs, _ = beliefs_of(filter_from(sensor, {}, {}))
    for name, prior in sensor.constants.items():
        assert beliefs[name] == pytest.approx(prior, abs=1e-6), name
