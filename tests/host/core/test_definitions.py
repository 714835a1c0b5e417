"""The definitions that every surface shares."""

import numpy as np
import pytest
from scipy import stats

from heatsoak.core.change import change_between, paired_change
from heatsoak.core.estimate import Estimate, mean_of, ratio_of
from heatsoak.core.records import Column
from heatsoak.core.trace import gaps_after, time_mean
from heatsoak_agent import rules


def test_an_interval_is_students():
    values = [41.0, 44.5, 43.0, 39.5, 42.0]
    found = mean_of(values)
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.9, 4, np.mean(values), stats.sem(values)))


def test_the_agents_intervals_are_as_wide_as_the_hosts():
    assert pytest.approx(stats.norm.interval(rules.INTERVAL_SHARE)[1], abs=0.001) == rules.INTERVAL_SDS
    assert pytest.approx(stats.t.interval(rules.INTERVAL_SHARE, 3)[1], abs=0.001) == rules.INTERVAL_ERRORS_OF_FOUR


def test_a_ratios_interval_holds_the_truth_nine_times_in_ten():
    random = np.random.default_rng(1)
    held = 0
    for _ in range(500):
        frames = random.integers(50, 70, 8)
        found = ratio_of(random.normal(12 * frames, 30).tolist(), frames.tolist())
        held += found.low <= 12 <= found.high
    assert 0.86 <= held / 500 <= 0.94


def test_a_mean_weighs_each_reading_by_its_time():
    t_s = np.concatenate([np.arange(0, 60, 1.0), np.arange(60, 120, 4.0)])
    assert time_mean(Column(t_s, np.where(t_s < 60, 60.0, 30.0))) == pytest.approx(45, abs=0.5)


def test_a_few_late_readings_are_not_a_gap():
    assert gaps_after(np.array([0, 1, 2, 6, 7, 8, 20, 21.0])).tolist() == [0, 0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("new", "better", "verdict"),
    [
        (Estimate(50, 49, 51), "higher", "worse"),
        (Estimate(50, 49, 51), "lower", "better"),
        (Estimate(50, 49, 51), None, "differs"),
        (Estimate(50, 35, 65), "higher", "same"),
        (Estimate(60.1, 60.09, 60.11), "higher", "same"),
        (Estimate.around(50), "higher", "unknown"),
    ],
)
def test_a_change_counts_only_past_its_noise(new, better, verdict):
    assert change_between(new, Estimate.around(60), better).verdict == verdict


def test_pairing_shows_what_the_spread_between_phones_hides():
    old, new = [24.0, 41.0, 47.0, 58.0], [20.5, 35.0, 40.0, 49.5]
    assert change_between(mean_of(new), mean_of(old), "higher").verdict == "same"
    paired = paired_change([(Estimate.around(a), Estimate.around(b)) for a, b in zip(new, old, strict=True)], "higher")
    assert (paired.verdict, paired.share.value) == ("worse", pytest.approx(-0.147, abs=0.001))


def test_a_like_share_on_a_fast_and_a_slow_phone_is_a_clear_change():
    pairs = [(Estimate.around(51.1), Estimate.around(60)), (Estimate.around(17), Estimate.around(20))]
    assert paired_change(pairs, "higher").verdict == "worse"


@pytest.mark.parametrize(
    ("fps", "busy", "known", "cap"),
    [
        (45.2, False, {}, 45),
        (45.2, True, {}, None),
        (59.8, True, {"target_fps": 60}, 60),
        (55.0, False, {"refresh_hz": 165}, 55),
        (42.0, False, {}, None),
    ],
)
def test_a_round_rate_is_a_cap_only_if_it_was_asked_for_or_the_gpu_has_time_to_spare(fps, busy, known, cap):
    assert rules.frame_cap(fps, busy, **known) == cap
