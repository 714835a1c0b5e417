"""The model against the simulator, whose physics it does not share: three masses, two ways out, four governors."""

from dataclasses import replace

import pytest

from heatsoak.simulator.governors import GOVERNORS
from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.model.calibration import DURATION_S
from heatsoak_agent.model.curve import Curve
from heatsoak_agent.model.profile import Profile
from support.profiles import blind
from support.simulated_play import GAME, adviser, handset, play, watch

SEED, ROOM_C = 3, 26.0


@pytest.fixture(scope="module")
def profile():
    model = adviser(app="game")
    watch(handset("oscillation", SEED, 23.0), model, 1500)
    return model.profile()


@pytest.fixture
def warming(profile):
    """A known phone, about halfway to its first trip."""
    phone, model = handset("oscillation", SEED, ROOM_C), adviser(profile, app="game")
    watch(phone, model, 160)
    return phone, model


@pytest.mark.parametrize("governor", GOVERNORS)
def test_following_the_advice_keeps_the_frames_that_the_top_level_loses(governor):
    advised = play(handset(governor, SEED, ROOM_C), adviser(), 1800)
    assert advised.slow < 0.01 < 0.2 < play(handset(governor, SEED, ROOM_C), None, 1800).slow
    assert advised.changes_an_hour <= 20  # ten changes, with the way down from the top level
    lightest = handset(governor, SEED, ROOM_C)
    lightest.level = 0
    assert advised.work > 1.25 * play(lightest, None, 1800).work


def test_battery_temperature_and_frame_rate_are_enough():
    model = adviser()
    assert play(handset("staircase", SEED, ROOM_C), model, 2400, blind).slow < 0.02
    advice = model.advise()
    assert advice["sustainable"]["gpu_mhz"] is advice["sustainable"]["power_w"] is None
    assert 0.7 < advice["budget"]["load_scale"] < 1.3


def test_the_limit_and_the_room_are_learned(profile):
    assert profile["governor"]["limit_c"] == pytest.approx(handset("oscillation", SEED, 23).design.limit_c, abs=0.4)
    assert profile["ambient_c"] == pytest.approx(23, abs=2)


def test_a_trip_on_the_die_is_a_steep_curve_and_one_on_the_skin_a_flat_one(profile):
    def slope_c(document):
        known = Profile(document)
        return Curve(known.sensor, known.clocks().top("gpu"), known.marks()["gpu"]).slope_c

    model = adviser()
    watch(handset("die trip", SEED, ROOM_C), model, 1200)
    assert slope_c(profile) < 2 < 15 < slope_c(model.profile())


def test_the_throttle_and_what_follows_are_foreseen(warming):
    phone, model = warming
    said = model.advise()
    while not phone.steps_down:
        phone.advance(1.0)
    assert said["time_to_throttle_s"] == pytest.approx(phone.t_s - 160, rel=0.3)
    phone.advance(1800)
    rates = [phone.advance(1.0) or phone.fps for _ in range(600)]
    assert said["settles_at"]["fps"]["low"] < sum(rates) / 600 < said["settles_at"]["fps"]["high"] < 60


def test_a_short_match_may_run_hotter(warming):
    endless, match = (warming[1].advise(Goal(horizon_s=horizon_s)) for horizon_s in (None, 300))
    assert match["sustainable"]["gpu_mhz"]["value"] > 1.1 * endless["sustainable"]["gpu_mhz"]["value"]
    assert match["budget"]["steady_level"] > endless["budget"]["steady_level"]


def test_the_cycle_budget_is_the_clock_over_the_frame_rate_less_the_margin(warming):
    advice = warming[1].advise(Goal(target_fps=30))
    cycles = advice["sustainable"]["gpu_mhz"]["value"] * 1e6 / 30 * (1 - advice["budget"]["margin"])
    assert advice["budget"]["gpu_cycles_per_frame"] == pytest.approx(cycles, rel=1e-3)


@pytest.mark.parametrize("late", [False, True], ids=["from the start", "just after the first reading"])
def test_the_first_query_gets_a_level_that_lasts(profile, late):
    model = adviser(None if late else profile, app="game")
    if late:
        model.observe({"t_s": 0, "temp_c": 26.0, "gpu_mhz": 250, "gpu_util": 0.02})
        model.adopt(profile)
        model.observe({"t_s": 1, "temp_c": 26.0, "gpu_mhz": 250, "gpu_util": 0.02})
    advice, phone = model.advise(), handset("oscillation", SEED, 23.0)
    assert advice["basis"] == "prior"
    phone.level = advice["budget"]["level"]
    assert play(phone, None, 3000).slow == 0
    phone.level += 3
    assert play(phone, None, 3000).slow > 0


def test_each_app_keeps_its_own_load(profile):
    phone, model = handset("oscillation", SEED, ROOM_C), adviser(profile, app="puzzle")
    phone.game = replace(GAME, frame_mcycles=4.0)
    watch(phone, model, 60)
    apps = model.profile()["apps"]
    assert apps["game"] == profile["apps"]["game"]
    assert apps["puzzle"]["load"]["megacycles"] == pytest.approx(4, rel=0.05)


def test_other_questions_do_not_move_the_level():
    def levels(other_goals):
        phone, model, advised = handset("cliff", SEED, ROOM_C), adviser(), []
        for _ in range(600):
            phone.level = watch(phone, model, 1)["budget"]["level"]
            advised.append(phone.level)
            for goal in other_goals:
                model.advise(goal)
        return advised

    assert levels([Goal(horizon_s=30), Goal(target_fps=30, levels=3)]) == levels([])


def test_calibration_steps_the_level_and_learns_what_each_costs():
    phone, model, levels = handset("cliff", SEED, 22.0), adviser(), set()
    model.calibrate()
    while (budget := watch(phone, model, 1)["budget"])["calibrating"]:
        phone.level = budget["level"]
        levels.add(phone.level)
    assert phone.t_s == pytest.approx(DURATION_S, abs=2)
    assert levels >= {0, 4, 9}
    assert sum(model.profile()["apps"]["default"]["load"]["rungs"]) == pytest.approx(0.916, abs=0.08)  # ln 2.5


def test_nx_takes_from_the_graphics_budget_and_gets_its_own():
    advice = {}
    for nx_ms in (0.0, 10.0):
        phone, model = handset("oscillation", SEED, 23.0), Adviser(Goal(target_fps=60), ambient_c=23.0)
        phone.game = replace(GAME, nx_ms=nx_ms)
        for _ in range(150):
            phone.advance(1.0)
            model.observe(phone.reading() | {"nx_util": phone.nx_util})
        advice[nx_ms] = model.advise()["budget"]
    assert advice[0]["nx_load_scale"] is None
    assert advice[10]["nx_load_scale"] < 1
    assert advice[10]["load_scale"] < 0.9 * advice[0]["load_scale"]
