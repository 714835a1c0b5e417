"""No answer is impossible, on random devices and for random questions."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from heatsoak.services.profiles import Question, show_profile, what_if
from heatsoak.simulator.game import WHOLE_GAME, Game
from heatsoak.simulator.governors import GOVERNORS, RETAIL_GOVERNORS
from heatsoak.simulator.handset import Design, Handset
from heatsoak.store import open_store
from heatsoak_agent.model import Adviser, Goal
from support.profiles import add_run
from support.what_if import impossibilities

SHAPES = [*RETAIL_GOVERNORS, *GOVERNORS]
HIDEABLE = ("gpu_cap_mhz", "gpu_max_mhz", "power_w", "cpu.cap_mhz", "gpu_c")


def device(seed):
    """A design, a game, a room, and the series that do not show."""
    rng, shape = random.Random(seed), SHAPES[seed % len(SHAPES)]
    design = Design.retail(shape, seed) if shape in RETAIL_GOVERNORS else Design(governor=shape).varied(seed)
    game = Game(frame_mcycles=rng.uniform(5, 15))
    game = replace(game, scenes=WHOLE_GAME) if seed % 2 else game
    return design, game, rng.uniform(15, 36), [name for name in HIDEABLE if rng.random() < 0.5]


@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_the_advice(seed):
    design, game, room_c, hidden = device(seed)
    phone, adviser = Handset(design, game, room_c, seed), Adviser(Goal(target_fps=60, levels=game.levels))
    for t_s in range(1, 901):
        phone.advance(1.0)
        adviser.observe({name: value for name, value in phone.reading().items() if name not in hidden})
        if t_s % 60:
            continue
        advice = adviser.advise()
        if clock := advice["sustainable"]["gpu_mhz"]:
            assert design.clocks_mhz[0] <= clock["low"] <= clock["value"] <= clock["high"] <= design.clocks_mhz[-1]
            assert clock["low"] < clock["high"] or clock["value"] >= 0.94 * design.clocks_mhz[-1]
        rates = [adviser.advise(Goal(level=level))["sustainable"]["fps"] for level in (0, 4, 9)]
        rates = [rate["value"] if rate else 0 for rate in rates]
        assert 60.01 >= rates[0] >= 0.999 * rates[1] >= 0.998 * rates[2]
        short = adviser.advise(Goal(horizon_s=120))["budget"]
        assert short["steady_level"] >= advice["budget"]["steady_level"]


def test_a_device_can_sustain_what_it_has_been_seen_to_hold():
    adviser = Adviser()
    for t_s in range(600):  # far above the usual limit, and at a level temperature
        adviser.observe({"t_s": t_s, "temp_c": 48 + t_s % 7 / 50, "gpu_mhz": 600, "gpu_util": 0.8, "fps": 55.5})
    clock = adviser.advise()["sustainable"]["gpu_mhz"]
    assert clock["low"] < 480 <= clock["value"] < clock["high"]
    assert adviser.advise(Goal(limit_c=42))["sustainable"]["gpu_mhz"]["value"] < 430, "a stated limit comes first"


def test_a_room_in_which_nothing_can_be_held_is_said_to_be_one():
    phone, adviser = Handset(Design(), Game(), 42.0), Adviser(Goal(43, 60, 10), ambient_c=42)
    for _ in range(200):
        phone.advance(1.0)
        adviser.observe(phone.reading())
    advice = adviser.advise()
    assert advice["sustainable"]["gpu_mhz"] is None
    assert "no GPU load can be held" in advice["budget"]["reason"]


@pytest.mark.parametrize("seed", range(4))
def test_what_if_and_the_profile(tmp_path, seed):
    design, game, room_c, hidden = device(2 * seed + seed % 2)
    rng = random.Random(seed)
    with open_store(tmp_path) as store:
        run = add_run(store, "a", design, game, min(room_c, 27), 900, hidden=hidden, stated=seed % 2)
        warmer_c, minutes = rng.uniform(-15, 25), rng.choice([None, 5, 30])
        asked = [(warmer_c, rng.uniform(0.3, 1)), (warmer_c, 1.3), (warmer_c + rng.uniform(0.5, 12), 1.3)]
        results = [what_if(store, run, Question(warmer_c=c, minutes=minutes, gpu_work=work)) for c, work in asked]
        [app] = show_profile(store, store.device("a")).apps
    assert list(impossibilities(results, design.clocks_mhz[0], design.clocks_mhz[-1])) == []
    for result in results:
        assert result.answer.power_w is None or result.answer.power_w.low > 0.3
        is_far = abs(result.question.warmer_c) > 12
        assert any("room is far" in caveat for caveat in result.caveats) == is_far
    assert all(a.temp_c >= b.temp_c for a, b in pairwise(app.governor.curve))
    assert all(app.governor.ambient_c < a.temp_c < b.temp_c for a, b in pairwise(app.governor.heat_line))
    cycles = [row.gpu_cycles_per_frame or 0 for row in app.sustainable]
    assert cycles == sorted(cycles, reverse=True)
    assert all(row.fps is None or row.fps.high <= 60 for row in app.sustainable)


def test_a_throttling_phone_that_hides_its_gpu_says_so_too():
    adviser = Adviser(Goal(43, 60, 10), ambient_c=42)
    for t_s in range(200):
        adviser.observe({"t_s": t_s, "skin_c": 44 + t_s / 100, "fps": 60 if t_s < 60 else 43.1, "level": 9})
    advice = adviser.advise()
    assert advice["throttling"] and "no GPU load can be held" in advice["budget"]["reason"]
