"""The verdict's throttling is the live detector's, smoothed."""

import numpy as np
import pytest

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.summarising import summary_from
from heatsoak.core.records import Column, Event, Run
from heatsoak.simulator.game import WHOLE_GAME, Game
from heatsoak.simulator.governors import RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design, Handset
from support.readings import watched
from support.soaks import columns_of, length_of

T_S = np.arange(1200)
WARMING = 28 + 14 * (1 - np.exp(-T_S / 300))


def during(from_s, to_s, then, otherwise):
    return np.where((from_s <= T_S) & (to_s > T_S), then, otherwise)


def summary_of(columns, events=(), **meta):
    return summary_from(Recording(Run("run", "phone", duration_s=length_of(columns), meta=meta), columns, events))


def says(summary, words):
    return any(words in caveat for caveat in summary.caveats)


def played(governor, mcycles, ambient_c):
    handset = Handset(Design.retail(governor, 1), Game(frame_mcycles=mcycles, scenes=WHOLE_GAME), ambient_c)
    for _ in range(1200):
        handset.advance(1)
        yield handset.reading(), handset.fps < 0.96 * handset.uncapped_fps


def columns_from(readings, *denied):
    return columns_of(**{name: [one[name] for one in readings] for name in readings[0].keys() - {"t_s", *denied}})


@pytest.mark.parametrize("governor", RETAIL_GOVERNORS)
def test_the_onset_is_the_live_one_and_is_when_speed_was_first_lost(governor):
    readings, lost = zip(*played(governor, 13, 29), strict=True)
    summary, live = summary_of(columns_from(readings)), [throttle.active for _, throttle in watched(readings)]
    assert summary.time_to_throttle_s == pytest.approx(np.argmax(lost), abs=2)
    assert summary.time_to_throttle_s == pytest.approx(np.argmax(live), abs=3)
    assert summary.time_throttled_s == pytest.approx(sum(live), rel=0.15)


@pytest.mark.parametrize("denied", [(), ("gpu_cap_mhz", "cpu.cap_mhz"), ("gpu_cap_mhz", "gpu_mhz", "gpu_util")])
def test_menus_loading_and_a_cpu_bound_scene_on_a_warm_phone_are_not_throttling(denied):
    readings, lost = zip(*played("set point", 9, 24), strict=True)
    assert not any(lost) and readings[-1]["skin_c"] > 36
    assert summary_of(columns_from(readings, *denied)).throttled is False


def test_a_brief_fall_in_the_rate_alone_is_left_to_a_caveat():
    summary = summary_of(columns_of(temp_c=WARMING, fps=during(500, 540, 43, 60)))
    assert (summary.outcome, says(summary, "first at 8 min 2")) == ("held", True)


def test_a_brief_fall_does_not_move_the_onset_of_a_later_one():
    summary = summary_of(
        columns_of(temp_c=WARMING, fps=np.minimum(during(500, 540, 43, 60), during(900, 1200, 43, 60)))
    )
    assert summary.time_to_throttle_s == pytest.approx(900, abs=5)


def test_time_that_is_left_out_does_not_count_towards_the_onset():
    slow = {"gpu_mhz": during(700, 1200, 500, 850), "gpu_util": np.ones(1200)}
    fps = during(0, 100, 0, during(700, 1200, 35, 58))
    summary = summary_of(columns_of(temp_c=WARMING, fps=fps, **slow), [Event(300, "excluded", "a capture", 330)])
    assert (summary.time_to_throttle_s, summary.throttled_spans[0][0]) == (570, 700)


def test_throttling_only_in_a_stretch_that_is_left_out_is_not_the_runs():
    slow = {"gpu_mhz": during(700, 760, 500, 850), "fps": during(700, 760, 35, 58), "gpu_util": np.ones(1200)}
    columns = columns_of(temp_c=WARMING, advice__throttling=during(700, 760, 1, 0), **slow)
    summary = summary_of(columns, [Event(690, "excluded", "a capture", 770)])
    assert (summary.throttled, says(summary, "only in stretches that are left out")) == (False, True)


def test_a_rate_that_is_read_late_does_not_delay_the_onset_of_a_shown_cap():
    mhz = during(700, 1200, 500, 850)
    summary = summary_of(columns_of(temp_c=WARMING, gpu_mhz=mhz, gpu_cap_mhz=mhz, fps=during(712, 1200, 35, 60)))
    assert summary.time_to_throttle_s == 700


@pytest.mark.parametrize(("saturated_s", "onset_s"), [(700, 700), (708, 708)])
def test_of_two_cuts_before_a_late_rate_the_onset_is_the_one_that_filled_the_gpu(saturated_s, onset_s):
    mhz = during(708, 1200, 500, during(700, 1200, 750, 850))
    gpu = {"gpu_mhz": mhz, "gpu_cap_mhz": mhz, "gpu_util": during(saturated_s, 1200, 0.99, 0.8)}
    summary = summary_of(columns_of(temp_c=WARMING, fps=during(712, 1200, 35, 60), **gpu))
    assert summary.time_to_throttle_s == onset_s


def test_a_crash_is_left_out_once_and_only_from_when_it_happened():
    columns = columns_of(temp_c=WARMING, fps=during(500, 510, 0, 60), app__foreground=during(501, 512, 0, 1))
    [left_out] = summary_of(columns, [Event(500, "excluded", "the app crashed", 510)]).excluded
    assert (left_out.from_s, left_out.to_s, left_out.reason) == (500, 513, "the app crashed")


def test_an_idle_clock_is_not_sustained():
    idle = {"gpu_mhz": during(800, 1200, 160, 734), "gpu_util": during(800, 1200, 0, 0.95)}
    summary = summary_of(columns_of(temp_c=WARMING, cpu_mhz=T_S * 0 + 300, cpu_util=T_S * 0 + 0.01, **idle))
    assert (summary.sustained["gpu_mhz"].value, "cpu_mhz" in summary.sustained) == (734, False)


def test_a_glitch_is_not_the_runs_temperature_and_a_stuck_sensor_is_named():
    skin_c = during(0, 3, 85, np.minimum(WARMING, WARMING[120]))
    summary = summary_of(columns_of(temp_c=skin_c, skin_c=skin_c, fps=T_S * 0 + 60))
    assert (summary.temperature.max_c, summary.valid) == (WARMING[120], True)
    assert says(summary, "may have stuck")


def test_a_long_run_is_read_sparsely_and_its_onset_is_still_close():
    t_s = np.arange(0.0, 86_400)
    mhz = np.where(t_s < 50_000, 850.0, 500.0)
    series = {"temp_c": 44 + np.sin(t_s / 50), "gpu_mhz": mhz, "gpu_cap_mhz": mhz, "fps": mhz / 15}
    summary = summary_of({name: Column(t_s, values) for name, values in series.items()})
    assert summary.time_to_throttle_s == pytest.approx(50_000, abs=30)
    assert summary.time_throttled_s == pytest.approx(36_400, abs=30)
