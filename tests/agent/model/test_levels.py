"""What may and may not move the level."""

import math
import random

import pytest

from heatsoak_agent.model import Adviser, Goal

STEPS_MHZ = (250, 320, 400, 470, 570, 680, 820, 900)
#: GPU work as a share of play's, and the frame rate that the CPU or the game allows.
PLAY, MENU, LOADING, CROWD = (1.0, 60), (0.4, 30), (0.2, 4), (1.0, 42)


def reading(t_s, level, scene=PLAY, levels=10):
    """A cool phone whose clock governor keeps the GPU under 90% busy."""
    busy_mhz = 10 * 0.4 ** (1 - level / (levels - 1)) * scene[0] * scene[1]
    mhz = next(step for step in STEPS_MHZ if 0.9 * step >= busy_mhz)
    temp_c = round(33 - 4 * math.exp(-t_s / 400), 2)
    gpu = {"gpu_mhz": mhz, "gpu_util": busy_mhz / mhz, "gpu_max_mhz": 900}
    return {"t_s": t_s, "temp_c": temp_c, "skin_c": temp_c, "fps": scene[1], "level": level, **gpu}


def play(adviser, seconds, level=9, scene=lambda t_s: PLAY, change=lambda t_s: {}, goal=None):
    said = []
    for t_s in range(seconds):
        adviser.observe(reading(t_s, level, scene(t_s)) | change(t_s))
        said.append(adviser.advise(goal))
        level = said[-1]["budget"]["level"]
    return said


def game():
    return Adviser(Goal(43, 60, 10))


@pytest.mark.parametrize("aside", [MENU, LOADING, CROWD], ids=["menu", "loading", "CPU-bound"])
def test_only_play_moves_the_level_or_teaches_the_load(aside):
    adviser = game()
    said = play(adviser, 200, scene=lambda t_s: aside if 60 <= t_s < 120 else PLAY)
    assert {advice["budget"]["level"] for advice in said} == {9}
    assert not any(advice["throttling"] for advice in said)
    load = adviser.profile()["apps"]["default"]["load"]
    assert (load["rate"], load["megacycles"]) == pytest.approx((60, 10), rel=0.01)


def test_the_reason_says_when_a_lighter_level_would_not_help():
    said = play(game(), 90, scene=lambda t_s: CROWD if t_s >= 60 else PLAY)
    assert "lighter level would not help" in said[-1]["budget"]["reason"]


def test_a_mixed_reading_on_leaving_a_menu_costs_no_level():
    mixed = {"fps": 44, "gpu_mhz": 900, "gpu_util": 0.98}
    said = play(
        game(), 140, scene=lambda t: MENU if 60 <= t < 100 else PLAY, change=lambda t: mixed if t == 100 else {}
    )
    assert {advice["budget"]["level"] for advice in said} == {9}


def test_frames_lost_to_a_full_gpu_bring_a_lighter_level_on_the_second_reading():
    full = {"fps": 50, "gpu_mhz": 900, "gpu_util": 1.0}
    said = play(game(), 62, change=lambda t_s: full if t_s >= 60 else {})
    assert said[-2]["budget"]["level"] == 9 > said[-1]["budget"]["level"]


@pytest.mark.parametrize("splash", [{}, {"fps": 0}, {"fps": 60}], ids=["no rate", "no frames", "a still picture"])
def test_there_is_no_budget_until_a_load_has_been_seen(splash):
    adviser = Adviser()
    for t_s in range(30):
        adviser.observe({"t_s": t_s, "temp_c": 30 + t_s / 100, "gpu_mhz": 250, "gpu_util": 0.02, **splash})
    budget = adviser.advise(Goal(target_fps=60, levels=10))["budget"]
    assert (budget["level"], budget["steady_level"], budget["load_scale"]) == (None, None, None)
    assert "No load" in budget["reason"]


@pytest.mark.parametrize(
    "glitch",
    [
        lambda t_s: {"temp_c": 85.0, "skin_c": 85.0} if 100 <= t_s < 105 else {},
        lambda t_s: {"t_s": t_s + 600 * (t_s >= 100)} | ({"temp_c": 66.0, "skin_c": 66.0} if t_s == 100 else {}),
        lambda t_s: {"gpu_mhz": 2550} if t_s in (100, 101) else {},
        lambda t_s: {"temp_c": 65.0, "skin_c": 65.0} if t_s < 2 else {},
        lambda t_s: {"gpu_mhz": 900, "gpu_util": 1.0, "fps": 20} if 60 <= t_s < 75 else {},
        lambda t_s: {"fps": 0, "gpu_util": 0.3} if t_s < 5 else {},
        lambda t_s: {"gpu_util": 0} if t_s == 100 else {},
    ],
    ids=["85 °C", "after a suspend", "a clock spike", "hot at first", "heavy loading", "no frames at first", "idle"],
)
def test_a_glitch_neither_moves_the_level_nor_enters_the_profile(glitch):
    clean, glitched = game(), game()
    play(clean, 200)
    assert {advice["budget"]["level"] for advice in play(glitched, 200, change=glitch)} == {9}
    clean, glitched = clean.profile(), glitched.profile()
    assert (glitched["clocks"], glitched["curves"]["gpu"]["denied"]) == (clean["clocks"], [])
    assert glitched["governor"]["hottest_free_c"] == pytest.approx(clean["governor"]["hottest_free_c"], abs=0.3)
    assert glitched["apps"]["default"]["load"]["megacycles"] == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize("first", [3, 40])
def test_an_earlier_query_with_another_number_of_levels_changes_nothing(first):
    def levels(asked_before):
        adviser = Adviser(Goal(limit_c=43))
        if asked_before:
            adviser.advise(Goal(target_fps=60, levels=first))
        said = play(adviser, 300, level=2, goal=Goal(target_fps=60, levels=10))
        return [advice["budget"]["level"] for advice in said], adviser.profile()["apps"]["default"]["load"]["levels"]

    assert levels(True) == levels(False)
    assert levels(True)[0][-1] == 9


def test_the_reading_that_ends_a_freeze_teaches_nothing():
    adviser = game()
    for t_s in (*range(100), *range(133, 160)):
        adviser.observe(reading(t_s, 9) | ({"fps": 1.67} if t_s == 133 else {}))
    load = adviser.profile()["apps"]["default"]["load"]
    assert (load["rate"], load["megacycles"]) == pytest.approx((60, 10), rel=0.01)


def test_one_hitch_costs_no_level():
    said = play(game(), 70, change=lambda t_s: {"fps": 48, "gpu_mhz": 900, "gpu_util": 1.0} if t_s == 61 else {})
    assert {advice["budget"]["level"] for advice in said} == {9}


def test_one_saturated_second_that_loses_no_frame_is_no_cap():
    adviser = Adviser()
    for t_s in range(200):
        gpu = (
            {"gpu_mhz": 490, "gpu_util": 0.97, "fps": 73}
            if t_s == 150
            else {"gpu_mhz": 525, "gpu_util": 0.6, "fps": 72}
        )
        adviser.observe({"t_s": t_s, "battery_c": 34 + t_s / 50, **gpu})
    advice = adviser.advise()
    assert (advice["limit_source"], advice["settles_at"]["fps"]["value"] > 65) == ("assumed", True)


@pytest.mark.parametrize("target_fps", [60, None])
def test_a_game_that_a_cap_holds_to_every_second_vsync_is_not_in_a_menu(target_fps):
    adviser = Adviser(Goal(43, target_fps, 10))
    for t_s in range(70):
        capped = {"gpu_cap_mhz": 570, "gpu_mhz": 570, "gpu_util": 0.53, "fps": 30} if t_s >= 60 else {}
        adviser.observe(
            reading(t_s, 9) | {"temp_c": 42 + t_s / 60, "skin_c": 42 + t_s / 60, "gpu_cap_mhz": 900} | capped
        )
        advice = adviser.advise()
    assert advice["throttling"]
    assert 6 <= advice["budget"]["level"] < 9


def test_a_cut_that_wins_no_frames_back_is_undone():
    adviser, level = game(), 9
    for t_s in range(100):
        adviser.observe(
            {"t_s": t_s, "temp_c": 26 + t_s / 100, "fps": 60 if t_s < 60 else 42 + t_s % 3 / 5, "level": level}
        )
        level = adviser.advise()["budget"]["level"]
    assert level == 9


def test_a_cap_that_is_not_heat_bounds_the_budget():
    budget = play(game(), 40, level=2, change=lambda t_s: {"gpu_cap_mhz": 400})[-1]["budget"]
    assert budget["steady_level"] < 5
    assert budget["gpu_cycles_per_frame"] <= 400e6 / 60
    assert "400 MHz" in budget["reason"]


def test_a_rate_that_dwindles_to_nothing_is_no_error():
    adviser = game()
    for t_s in range(400):
        adviser.observe(reading(t_s, 9) | {"fps": 60 * 0.5**t_s})
        assert adviser.advise()["budget"]["level"] in range(10)


def test_a_gpu_that_shows_only_its_load_still_heats_the_phone():
    adviser = Adviser(Goal(limit_c=43))
    for t_s in range(120):
        adviser.observe({"t_s": t_s, "skin_c": round(52 - 20 * math.exp(-t_s / 500), 2), "gpu_util": 0.9 * (t_s > 0)})
    reached_s = 500 * math.log(20 / 9) - 119
    assert reached_s / 2.5 < adviser.advise()["time_to_throttle_s"] < 2.5 * reached_s
    assert adviser.profile()["apps"]["default"]["load"]["gpu_share"] == pytest.approx(0.9, abs=0.01)


def test_a_job_whose_throughput_falls_with_its_level_has_met_no_cap():
    adviser = Adviser(Goal(levels=10))
    for t_s in range(200):
        job = {"level": 9, "gpu_mhz": 900, "gpu_util": 1.0, "throughput": 900}
        lighter = {"level": 4, "gpu_mhz": 520, "gpu_util": 0.85, "throughput": 442}
        adviser.observe({"t_s": t_s, "skin_c": 33 + min(t_s, 140) / 25, **(job if t_s < 130 else lighter)})
    assert adviser.advise()["limit_source"] == "assumed"


@pytest.mark.parametrize("shown", [("gpu_mhz", "gpu_util"), ("gpu.active_mhz",)])
def test_a_job_that_steps_down_while_it_is_throttled_has_met_no_lower_cap(shown):
    adviser = Adviser(Goal(levels=10))
    for t_s in range(200):
        level, mhz, util = (9, 900, 1.0) if t_s < 100 else (9, 700, 1.0) if t_s < 160 else (0, 300, 0.8)
        gpu = {"gpu_mhz": mhz, "gpu_util": util, "gpu.active_mhz": mhz * util}
        job = {"level": level, "throughput": mhz * util} | {name: gpu[name] for name in shown}
        adviser.observe({"t_s": t_s, "skin_c": 36 + min(t_s, 160) / 25, **job})
    assert min(cap for cap, _ in adviser.profile()["curves"]["gpu"]["denied"]) == 700


def test_an_idle_gpu_beside_a_busy_cpu_is_given_no_budget():
    adviser = Adviser(Goal(target_fps=60, levels=10))
    for t_s in range(60):
        adviser.observe({"t_s": t_s, "skin_c": 30 + t_s / 100, "gpu_mhz": 250, "gpu_util": 0.01, "cpu_util": 0.2})
    budget = adviser.advise()["budget"]
    assert (budget["level"], budget["steady_level"], budget["load_scale"]) == (None, None, None)


def test_a_cap_that_a_setting_explains_late_stays_out_of_the_profile():
    adviser = Adviser(Goal(target_fps=60, levels=10))
    for t_s in range(160):
        capped = {"gpu_cap_mhz": 470, "gpu_mhz": 470, "gpu_util": 1.0, "fps": 47} if t_s >= 100 else {}
        heat = dict.fromkeys(("temp_c", "skin_c"), 34 + t_s / 40)
        adviser.observe(reading(t_s, 9) | heat | {"gpu_cap_mhz": 900, "battery.saver": int(t_s >= 120)} | capped)
        assert t_s != 115 or adviser.advise()["limit_source"] == "learned"
    assert adviser.profile()["curves"]["gpu"]["denied"] == []


def test_a_cpu_bound_scene_that_lasts_costs_no_level_and_is_soon_forgotten():
    def cpu(t_s):
        return {"cpu_mhz": 2800, "cpu.cap_mhz": 2800, "cpu_util": 0.5 if 60 <= t_s < 400 else 0.2}

    said = play(game(), 425, scene=lambda t_s: CROWD if 60 <= t_s < 400 else PLAY, change=cpu)
    assert {advice["budget"]["level"] for advice in said} == {9}
    assert said[-1]["settles_at"]["fps"]["value"] == pytest.approx(60, abs=0.5)


def test_a_lasting_frame_limit_is_planned_for_at_its_own_rate():
    said = play(Adviser(Goal(43, 120, 10)), 260, scene=lambda t_s: (0.7, 60))
    assert (said[-1]["cause"], said[-1]["budget"]["steady_level"]) == ("frame limit", 9)


def test_a_vendors_lower_frame_cap_is_no_menu():
    said = play(game(), 500, scene=lambda t_s: PLAY if t_s < 60 else (1.0, 45))
    assert said[-1]["settles_at"]["fps"]["value"] == pytest.approx(45, abs=1.5)


def test_a_load_that_stays_under_the_limit_is_foretold_no_loss():
    adviser = Adviser()
    for t_s in range(400):
        skin_c = round(34 - 6 * math.exp(-t_s / 400), 2)
        adviser.observe({"t_s": t_s, "skin_c": skin_c, "gpu_mhz": 470, "gpu_util": 0.8, "fps": 55})
    advice = adviser.advise()
    assert (advice["time_to_throttle_s"], advice["settles_at"]["fps"]["value"]) == (None, 55)


def test_a_phone_that_shows_its_cycles_but_no_clock_learns_its_governor():
    adviser = Adviser(Goal(target_fps=60))
    for t_s in range(460):
        fps = 60 if t_s < 400 else 43.1
        skin_c = round(48 - 20 * math.exp(-min(t_s, 400) / 500), 2) + t_s % 2 / 100
        adviser.observe({"t_s": t_s, "skin_c": skin_c, "fps": fps, "gpu.active_mhz": 13 * fps})
    advice = adviser.advise()
    assert (advice["limit_source"], advice["limit_c"]) == ("learned", pytest.approx(39, abs=1))
    assert advice["sustainable"]["gpu_mhz"]["value"] < 13 * 50


def test_noise_in_the_load_does_not_make_the_gpu_free():
    def sustainable_mhz(noise):
        adviser, rng = game(), random.Random(0)
        for t_s in range(330):
            skin_c, util = round(46 - 18 * math.exp(-t_s / 450), 2), 0.8 * rng.uniform(1 - noise, 1 + noise)
            gpu = {"gpu_mhz": 820, "gpu_util": util, "gpu_max_mhz": 900}
            adviser.observe({"t_s": t_s, "skin_c": skin_c, "fps": 60, "cpu_util": 0.2, "power_w": 4.2, **gpu})
        return adviser.advise()["sustainable"]["gpu_mhz"]["value"]

    assert sustainable_mhz(0.15) == pytest.approx(sustainable_mhz(0), rel=0.08)


def test_one_heavy_minute_does_not_turn_the_usual_play_into_a_menu():
    adviser = game()
    for t_s in range(330):
        adviser.observe(reading(t_s, 0, (2.2, 60) if 60 <= t_s < 120 else PLAY))
    assert adviser.profile()["apps"]["default"]["load"]["megacycles"] == pytest.approx(4, rel=0.1)
