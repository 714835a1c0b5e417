import math
import random

import pytest

from heatsoak.phones.soak.fair_start import Readiness


def opens_at(gate, temperature):
    return next((t_s for t_s in range(0, 3600, 2) if not gate.obstacles(t_s, {"temp_c": temperature(t_s)})), None)


def cooling(room_c):
    noise = random.Random(1)
    return lambda t_s: room_c + (45 - room_c) * math.exp(-t_s / 300) + noise.gauss(0, 0.1)


def test_a_phone_at_room_temperature_starts_at_once():
    assert opens_at(Readiness(None, 0), lambda _: 27) == 0


def test_in_a_hot_room_it_waits_until_the_cooling_levels_off():
    t_s = opens_at(Readiness(None, 0), cooling(34))
    assert 0.3 < 11 * math.exp(-t_s / 300) < 1


def test_a_stated_target_is_kept_to():
    assert opens_at(Readiness(32, 0), cooling(34)) is None
    assert opens_at(Readiness(32, 0), cooling(22)) == pytest.approx(300 * math.log(2.3), abs=10)


def test_charge_and_thermal_status_hold_the_gate():
    gate = Readiness(None, 0.5)
    assert gate.obstacles(0, {"battery_level": 0.2, "thermal_status": 2}) == [
        "its thermal status is 2",
        "its battery has 20% of the 50% needed, and is not charging",
    ]
    assert gate.obstacles(0, {"battery_level": 0.5, "thermal_status": 0}) == []
