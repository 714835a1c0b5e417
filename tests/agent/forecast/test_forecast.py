import math
import random
from statistics import fmean, geometric_mean

import pytest

from heatsoak_agent.forecast import Forecaster
from heatsoak_agent.model.sense import Sense
from heatsoak_agent.model.timescales import STEP_S
from support.needs import shared
from support.thermal_traces import forecasts_of, load_traces


def test_a_warming_curve_is_followed_to_its_end():
    rng = random.Random(0)

    def true_c(t_s):
        return 40 - 14 * math.exp(-t_s / 400)

    forecasts = forecasts_of({"t_s": t_s, "skin_c": rng.gauss(true_c(t_s), 0.03)} for t_s in range(401))
    for ahead_s, (value, low, high) in forecasts[-1].items():
        assert abs(value - true_c(400 + ahead_s)) < 0.35 * (true_c(400 + ahead_s) - true_c(400))
        assert low < true_c(400 + ahead_s) < high


@pytest.mark.parametrize("seed", range(5))
def test_wild_readings_and_clock_resets_give_a_possible_forecast_or_none(seed):
    rng, t_s, readings = random.Random(seed), 0.0, []
    for _ in range(1500):
        t_s += rng.choices([1, 5, 60, 4000, -500], [200, 10, 3, 1, 1])[0]
        readings.append({"t_s": t_s, "skin_c": rng.choices([rng.gauss(36, 0.3), 85, 127, -40], [30, 1, 1, 1])[0]})
    made = [one for forecasts in forecasts_of(readings) for one in forecasts.values()]
    assert len(made) > 3000
    assert all(33 < value < 39 and low < value < high for value, low, high in made)


def test_a_stated_limit_flattens_a_rise_and_a_stuck_sensor_gives_no_forecast():
    sense, free, limited = Sense(), Forecaster(STEP_S), Forecaster(STEP_S, 38)
    for t_s in range(600):
        sample = sense.take(t_s, {"skin_c": 30 + min(t_s, 200) / 30})
        free.watch(sample), limited.watch(sample)
        if t_s == 200:
            assert 37 < limited.forecasts[300][0] < 42 < free.forecasts[300][0]
    assert free.forecasts == {}


@pytest.mark.parametrize("kind", ["phone", "board"])
def test_on_real_logs_it_beats_no_change_and_its_intervals_hold(kind):
    ratios, covered = [], []
    for trace in load_traces(shared("corpus/traces")):
        if trace.kind == kind:
            forecasts, outcomes = forecasts_of(trace.readings), trace.outcomes(60)
            outcomes = [(i, true_c) for i, true_c in outcomes if forecasts[i]]  # none while a jump is doubted
            error_c = fmean(abs(forecasts[i][60][0] - true_c) for i, true_c in outcomes)
            ratios.append(error_c / fmean(abs(trace.readings[i]["temp_c"] - true_c) for i, true_c in outcomes))
            covered.append(fmean(forecasts[i][60][1] <= true_c <= forecasts[i][60][2] for i, true_c in outcomes))
    assert geometric_mean(ratios) < 0.92
    assert 0.85 < fmean(covered) < 0.95
