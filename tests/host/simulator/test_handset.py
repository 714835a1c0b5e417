import numpy as np
import pytest

from heatsoak.simulator.game import WHOLE_GAME, Game
from heatsoak.simulator.governors import RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design, Handset

HEAVY = Game(frame_mcycles=14, cpu_w=1.8)


def states(design, game, seconds, ambient_c=24.0):
    handset = Handset(design, game, ambient_c)
    for _ in range(seconds):
        handset.advance(1)
        yield handset


def settled_c(governor, ambient_c):
    return np.mean([one.skin_c for one in states(Design.retail(governor, 0), HEAVY, 3600, ambient_c)][-600:])


@pytest.mark.parametrize("governor", RETAIL_GOVERNORS)
def test_a_retail_governor_caps_the_cpu_no_later_than_the_gpu_and_costs_frames(governor):
    design = Design.retail(governor, 0)
    rows = [(one.skin_c, one.cpu_steps_down, one.steps_down, one.fps) for one in states(design, HEAVY, 1800, 28)]
    skin_c, cpu, gpu, fps = np.array(rows).T
    assert 0 < np.argmax(cpu > 0) <= np.argmax(gpu > 0)
    assert skin_c[np.argmax(cpu > 0)] == pytest.approx(design.first_cap_c, abs=0.5)
    assert fps[-600:].mean() < 55


def test_a_budget_settles_on_its_line_and_an_integral_takes_it_to_the_target():
    assert settled_c("power budget", 30) - settled_c("power budget", 20) > 3
    target_c = Design.retail("creeping budget", 0).limit_c + 8
    assert settled_c("creeping budget", 30) == pytest.approx(target_c, abs=0.5)


def test_a_whole_game_has_menus_loading_screens_and_a_cpu_bound_scene():
    game = Game(frame_mcycles=10, scenes=WHOLE_GAME)
    seen = {one.scene.name: (one.fps, one.gpu_util) for one in states(Design(limit_c=99), game, 1100)}
    assert (seen["Harbour"][0], seen["Menu"][0]) == (60, 30)
    assert seen["Loading"][0] < 20
    assert seen["Siege"][0] < 50 and seen["Siege"][1] <= 0.92


def test_a_game_freezes_and_crashes():
    game = Game(freezes=((10, 5),), crashes_at_s=30)
    rows = [(one.t_s, one.fps, one.app_running) for one in states(Design(), game, 40)]
    assert [t_s for t_s, fps, _ in rows if not fps] == [*range(10, 15), *range(30, 41)]
    assert [t_s for t_s, _, running in rows if not running] == [*range(30, 41)]
