"""Levels with their own frame rates and NX, and scenes that are known by name."""

import json

import pytest

from heatsoak.simulator.handset import Design
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Adviser, Goal
from support.real_settings import GOAL, play

DESIGN = Design.retail("set point", 0)
LOADING = {"temp_c": 30.0, "gpu_mhz": 250, "gpu_util": 0.1, "fps": 7, "level": 3, "app.loading": 1}


@pytest.fixture(scope="module")
def evening():
    adviser = Adviser(GOAL)
    return play(DESIGN, 28.0, adviser, 1800), json.loads(json.dumps(adviser.profile()))


def test_each_level_holds_its_own_target(evening):
    played, profile = evening
    assert played.slow < 0.01 < 0.2 < play(DESIGN, 28.0, None, 1800).slow
    assert {1, 2} & {level for _, level, _ in played.seconds}
    seen_nx = {level: nx for level, _, nx in profile["apps"]["default"]["load"]["seen_levels"]}
    assert seen_nx[3] < 0.05 < max(seen_nx.values())


def test_a_known_scene_has_its_budget_while_it_loads(evening):
    budgets = {}
    for scene in ("Harbour", "Market"):
        adviser = Adviser(GOAL, evening[1])
        adviser.set_scene(scene)
        for t_s in range(3):
            adviser.observe({"t_s": t_s, **LOADING})
        budgets[scene] = adviser.advise()["budget"]
    assert budgets["Harbour"]["load_scale"] / budgets["Market"]["load_scale"] == pytest.approx(1.25 / 0.8, rel=0.2)
    assert budgets["Harbour"]["level"] == 3 > budgets["Market"]["level"]


def test_a_level_at_its_own_lower_target_is_play_and_not_a_menu():
    adviser = Adviser(GOAL)
    for t_s in range(8):
        adviser.observe({"t_s": t_s, "temp_c": 30.0, "gpu_mhz": 320, "gpu_util": 0.8, "fps": 30, "level": 0})
    advice = adviser.advise()
    assert (advice["cause"], advice["settles_at"]["fps"]["value"]) == (None, pytest.approx(30, rel=0.02))
    assert advice["budget"]["target_fps"] == GOAL.level_fps[advice["budget"]["level"]]


def test_a_menu_that_looks_like_play_teaches_nothing_if_the_app_says_so():
    adviser = Adviser(Goal(target_fps=60, levels=4))
    for t_s in range(120):
        util = {"gpu_util": 0.8} if t_s < 30 else {"gpu_util": 0.6, "app.menu": 1}
        adviser.observe({"t_s": t_s, "temp_c": 30 + t_s / 100, "gpu_mhz": 750, "fps": 60, "level": 3, **util})
    assert adviser.profile()["apps"]["default"]["load"]["megacycles"] == pytest.approx(10)


@pytest.mark.parametrize(
    "fields", [{"levels": 3, "level_fps": [30, 60]}, {"level_fps": [0, 60]}, {"level_fps": [30, 60], "nx_levels": [2]}]
)
def test_senseless_settings_are_refused(fields):
    with pytest.raises(HeatsoakError, match="must be"):
        Goal(**fields)
