import numpy as np
import pytest

from heatsoak.core.records import Column, Event
from support.soaks import columns_of, summary_of


def frames(ms):
    return Column(np.cumsum(ms) / 1000, np.array(ms, dtype=float))


def metrics(column, events=()):
    return summary_of({"frame_ms": column}, events)["frames"]


def test_one_percent_low_and_p99_are_different_figures():
    ms = np.full(36_000, 1000 / 60)
    ms[50::200], ms[100::1800] = 1000 / 30, 200
    found = metrics(frames(ms))
    assert (found["low_1pct_fps"], found["p99_fps"]) == pytest.approx((28.4, 60), abs=0.1)
    assert found["jank_per_10min"] == found["big_jank_per_10min"] == pytest.approx(20 * 600_000 / ms.sum())
    assert found["stutter_share"] == pytest.approx(20 * 200 / ms.sum())


def test_jank_needs_both_a_sudden_and_a_long_frame():
    ms = [16] * 5 + [80] + [16] * 5 + [90] + [50] * 5 + [95] + [16] * 5 + [130]
    found = metrics(frames(ms))
    per_jank = 600_000 / sum(ms)
    assert (found["jank_per_10min"], found["big_jank_per_10min"]) == pytest.approx((2 * per_jank, per_jank))


def test_a_slow_session_ignores_its_first_minute():
    found = metrics(frames([100] * 599 + [16] * 600 + [40] * 100 + [50] * 300))
    assert (found["slow_share_20fps"], found["slow_share_30fps"]) == pytest.approx((0.3, 0.4), abs=0.005)
    assert found["slow_session"] is True


def test_rates_are_per_second_of_frames_seen():
    whole = frames(([20] * 95 + [100]) * 300)
    seen = whole.t_s % 10 < 2.01
    partial = summary_of({"frame_ms": Column(whole.t_s[seen], whole.values[seen])})
    assert partial["frames"]["coverage"] == pytest.approx(0.2, abs=0.03)
    assert partial["frames"]["jank_per_10min"] == pytest.approx(metrics(whole)["jank_per_10min"], rel=0.15)
    assert any("Frame times cover 2" in caveat for caveat in partial["caveats"])


def test_frames_from_before_a_gap_do_not_make_a_jank():
    before, after = frames([16] * 50), frames([100] * 50)
    joined = Column(np.concatenate([before.t_s, after.t_s + 30]), np.concatenate([before.values, after.values]))
    assert metrics(joined)["jank_per_10min"] == 0


def test_the_frame_that_spans_an_excluded_stretch_is_left_out():
    paused = frames([20] * 500 + [60_000] + [20] * 500)
    assert metrics(paused, [Event(15, "excluded", "asleep", 65)])["low_1pct_fps"] == 50


def test_a_rate_alone_gives_no_per_frame_figures():
    fps = [60] * 50 + [40] * 10 + [60] * 41
    found = summary_of(columns_of(fps=fps))["frames"]
    assert (found["source"], found["jank_per_10min"], found["median_fps"]) == ("fps", None, 60)
    assert (found["fps_stability"], found["fps_variability"]) == pytest.approx((91 / 101, 0.4))
    assert found["drops_per_hour"] == 36
    assert summary_of(columns_of(10, fps=fps))["frames"]["drops_per_hour"] is None
