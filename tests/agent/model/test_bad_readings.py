import json
import math
import random

import pytest

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.model.sense import RANGES
from heatsoak_agent.model.series import advice_series


def warming_c(t_s):
    return 45 - 17 * math.exp(-t_s / 400)


def forecast_error_c(times, sensor=warming_c):
    adviser = Adviser()
    for t_s in times:
        adviser.observe({"t_s": t_s, "temp_c": sensor(t_s)})
    return abs(adviser.advise()["forecast_c"]["60"]["value"] - warming_c(t_s + 60))


@pytest.mark.parametrize(
    "times",
    [
        range(240),
        [i / 10 for i in range(2400)],
        range(0, 241, 30),
        sorted(random.Random(1).sample(range(240), 80)),
        [t_s for t_s in range(240) for _ in range(2)],
        [t_s + (-3 if t_s % 7 == 0 else 0) for t_s in range(10, 240)],
    ],
    ids=["1 Hz", "10 Hz", "sparse", "uneven", "repeated", "out of order"],
)
def test_any_pace_of_readings_beats_no_change(times):
    assert forecast_error_c(times) < 0.4 * (warming_c(300) - warming_c(240))


@pytest.mark.parametrize(
    "sensor",
    [
        lambda t_s: round(2 * warming_c(t_s)) / 2,
        lambda t_s: {200: 0.0, 215: 127.0, 230: -273.0, 236: math.nan}.get(t_s, warming_c(t_s)),
    ],
    ids=["coarse", "spikes"],
)
def test_a_poor_sensor_still_beats_no_change(sensor):
    assert forecast_error_c(range(240), sensor) < 0.6 * (warming_c(300) - warming_c(240))


@pytest.mark.parametrize("resumed_s", [30_000, 0], ids=["suspend", "clock reset"])
def test_the_forecast_starts_over_after_a_break(resumed_s):
    adviser = Adviser()
    for t_s in range(600):
        adviser.observe({"t_s": t_s, "temp_c": warming_c(t_s)})
    for t_s in range(25):  # a jump is believed once it has lasted
        adviser.observe({"t_s": resumed_s + t_s, "temp_c": 25.0})
    assert adviser.advise()["forecast_c"]["30"]["value"] == pytest.approx(25, abs=1)


def test_a_stuck_sensor_is_not_taken_for_headroom():
    adviser = Adviser(Goal(target_fps=60, levels=8))
    for t_s in range(400):
        adviser.observe({"t_s": t_s, "temp_c": 25.0, "gpu_mhz": 800, "gpu_util": 0.8, "fps": 60, "level": 3})
    advice = adviser.advise()
    assert (advice["basis"], advice["sustainable"]["gpu_mhz"], advice["budget"]["level"]) == ("insufficient", None, 3)
    assert "stuck" in advice["budget"]["reason"]


def test_before_any_reading_nothing_is_known():
    assert advice_series(Adviser(Goal(levels=5)).advise()) == {"advice.throttling": 0, "advice.calibrating": 0}


@pytest.mark.parametrize("seed", range(40))
def test_nonsense_gives_well_formed_advice_and_a_profile_that_loads(seed):
    rng = random.Random(seed)
    goal = Goal(*(rng.choice(options) for options in ([None, 5, 43], [None, 60], [None, 1, 12, 500], [None, 1, 600])))
    names, profile = rng.sample(sorted(RANGES), rng.randint(3, len(RANGES))), None
    for _ in range(2):
        adviser, t_s, reading = Adviser(goal, profile), 0.0, {}
        for _ in range(120):
            t_s += rng.choices([1, 4, 0.1, 0, 60, -100, 1e6], [20, 20, 2, 1, 3, 0.3, 0.3])[0]
            for name in rng.sample(names, 3):
                low, high = RANGES[name]
                odd = [low, high, 0, -1, math.nan, math.inf, None, "hot", [], 10**400]
                reading[name] = rng.choice(odd) if rng.random() < 0.3 else rng.uniform(low, min(high, 2000))
            adviser.observe(reading | {"t_s": t_s})
            advice = json.loads(json.dumps(adviser.advise(), allow_nan=False))
            for estimate in (e for part in ("forecast_c", "sustainable", "settles_at") for e in advice[part].values()):
                assert estimate is None or estimate["low"] <= estimate["value"] <= estimate["high"]
            assert advice["budget"]["level"] in (None, *range(goal.levels or 0))
        profile = json.loads(json.dumps(adviser.profile(), allow_nan=False))
    Adviser(goal, profile).advise()


@pytest.mark.parametrize(
    "fields", [{"levels": 0}, {"levels": 2.5}, {"target_fps": math.nan}, {"horizon_s": -1}, {"levels": 3, "level": 3}]
)
def test_a_senseless_goal_is_refused(fields):
    with pytest.raises(HeatsoakError, match="must be"):
        Goal(**fields)
