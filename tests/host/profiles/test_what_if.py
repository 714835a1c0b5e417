from dataclasses import replace

import pytest

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers import importer_for
from heatsoak.services import profiles
from heatsoak.services.profiles import Question
from heatsoak.simulator.game import Game
from heatsoak.simulator.governors import GOVERNORS
from heatsoak.simulator.handset import Design
from heatsoak_agent.errors import HeatsoakError
from support.needs import shared
from support.profiles import HEAVY, add_run, blind, truth
from support.what_if import differences

GPU = ["gpu_mhz", "gpu_cap_mhz", "gpu_max_mhz", "gpu_util", "gpu_c"]


def what_if(store, run, question):
    return profiles.what_if(store, run, question).model_dump()


def imported(store, name, **options):
    path = shared(f"corpus/{name}.csv")
    return importer_for(path).load(path, store, ImportOptions(**options)).run


@pytest.mark.parametrize("governor", GOVERNORS)
def test_the_answers_are_what_the_simulator_then_does(store, governor):
    design = Design(governor=governor)
    run = add_run(store, design=design, seconds=1500, stated=True)
    for question, room_c, work in ((Question(ambient_c=30), 30, 1), (Question(gpu_work=0.8), 24, 0.8)):
        answer = what_if(store, run, question)["answer"]
        throttle_s, fps = truth(design, replace(HEAVY, frame_mcycles=work * HEAVY.frame_mcycles), room_c)
        assert answer["fps"]["value"] == pytest.approx(fps, rel=0.1)
        assert answer["fps"]["low"] < fps < answer["fps"]["high"]
        until = answer["time_to_throttle_s"]
        # Seen from the skin, a trip on the chip comes in treads of several degrees.
        assert until["value"] == pytest.approx(throttle_s, rel=0.4 if governor == "die trip" else 0.25, abs=25)


def test_a_short_session_can_carry_more_and_the_work_that_would_last_does(store):
    run = add_run(store)
    short, endless = (what_if(store, run, Question(minutes=minutes)) for minutes in (3, None))
    assert "for 3 min without throttling" in short["sentence"]
    assert short["answer"]["time_to_throttle_s"]["value"] is None
    scale = endless["answer"]["load_scale"]
    assert short["answer"]["load_scale"]["value"] > scale["high"]
    for end, throttles in (("low", False), ("high", True)):
        throttle_s, _ = truth(Design(), replace(HEAVY, frame_mcycles=scale[end] * HEAVY.frame_mcycles), 24)
        assert (throttle_s is not None) == throttles


def test_a_published_limit_comes_before_an_assumed_one(store):
    light = Game("com.example.puzzle", frame_mcycles=4)
    run = add_run(store, game=light, alter=lambda reading: reading | {"thermal.limit_c": 53.0})
    caveat = what_if(store, run, Question())["caveats"][0]
    assert "near 48 °C is estimated from the one that it publishes" in caveat


def test_a_limit_that_was_never_met_is_said_to_be_assumed_until_another_run_meets_it(store):
    light = add_run(store, game=Game("com.example.puzzle", frame_mcycles=4))
    assert "is assumed" in what_if(store, light, Question())["caveats"][0]
    add_run(store)
    result = what_if(store, light, Question(warmer_c=12))
    assert result["as_run"]["throttle_chance"] == 0 and result["answer"]["throttle_chance"] > 0.8
    assert not any("is assumed" in caveat for caveat in result["caveats"])


def test_battery_temperature_and_frame_rate_are_enough(store):
    run = add_run(store, seconds=1800, alter=blind)
    answer = what_if(store, run, Question(warmer_c=5))["answer"]
    assert (answer["gpu_mhz"], answer["power_w"]) == (None, None)
    assert answer["fps"]["low"] < truth(Design(), HEAVY, 29)[1] < answer["fps"]["high"] < truth(Design(), HEAVY, 24)[1]


def test_a_real_pixel_7_at_10_degrees_foretells_its_draw_at_30(store):
    run = imported(store, "traces/pixel7-3d-stock-amb10", ambient_c=10)
    answer = what_if(store, run, Question(ambient_c=30))["answer"]
    assert answer["power_w"]["low"] < 0.96 < answer["power_w"]["high"] < 2  # it drew 2.6 W at 10 °C
    # What a smooth governor made of those watts. The stock one swings at 30 °C and gets 21.7, which is not foreseen.
    assert answer["fps"]["low"] < 30.5 < answer["fps"]["high"] < 45


@pytest.mark.parametrize(
    "name",
    [
        "traces/pixel7-3d-stock-amb30",  # throttled from its first reading
        "traces/pixel7-3d-eardvfs-amb10",  # faster at its end than at its start
        "traces/odroidxu4-instbench-2ghz",  # throttled only in bursts
        "traces/galaxys25-llm-0304-1158",  # began hot, and never settled
        "traces/galaxys25-llm-0129-0859",  # its GPU was idle for long stretches
        "soaks/quest-gymclass",  # passed the usual limit and never throttled
    ],
)
def test_with_nothing_changed_the_answer_is_the_verdict_of_a_real_log(store, name):
    assert list(differences(store, imported(store, name))) == []


def test_a_run_that_the_equations_cannot_repeat_is_refused(store, monkeypatch):
    monkeypatch.setattr("heatsoak_agent.model.solve.time_to_throttle_s", lambda *_: None)
    with pytest.raises(HeatsoakError, match="It throttled, and the equations do not"):
        what_if(store, add_run(store, seconds=700), Question(warmer_c=5))


def test_a_run_that_was_throttled_all_along_cannot_say_what_it_would_do_when_cool(store):
    with pytest.raises(HeatsoakError, match="never showed how fast"):
        what_if(store, imported(store, "traces/pixel7-3d-stock-amb30"), Question(warmer_c=-15))


def test_a_run_that_first_throttles_near_its_end_is_answered(store):
    def cut_at(from_s):
        return lambda row: (
            row | ({"gpu_cap_mhz": 570, "gpu_mhz": 570, "gpu_util": 1, "fps": 40} if row["t_s"] > from_s else {})
        )

    for from_s in (250, 288):  # the second is after the last whole step of a fit
        run = add_run(store, str(from_s), seconds=299, alter=cut_at(from_s))
        assert what_if(store, run, Question())["answer"]["time_to_throttle_s"]["value"] == pytest.approx(from_s, abs=5)


def test_a_lobby_at_the_start_is_no_part_of_the_load_and_delays_every_answer(store):
    class WithLobby(Game):
        def mcycles(self, level, t_s):
            return HEAVY.mcycles(level, t_s) * (0.2 if t_s < 240 else 1)

    game = WithLobby(**vars(HEAVY))
    run = add_run(store, game=game, seconds=1000, stated=True)
    result = what_if(store, run, Question(ambient_c=30))
    until, (throttle_s, fps) = result["answer"]["time_to_throttle_s"], truth(Design(), game, 30)
    assert 240 <= until["low"] <= throttle_s <= until["high"]
    assert result["answer"]["fps"]["value"] == pytest.approx(fps, rel=0.1)
    assert any("lobby" in caveat for caveat in result["caveats"])


def test_more_gpu_work_costs_frames_when_the_governor_holds_the_cpu(store):
    result = what_if(store, imported(store, "traces/pixel7-3d-stock-amb30"), Question(gpu_work=1.5))
    answer, as_run = result["answer"], result["as_run"]
    assert answer["fps"]["high"] < as_run["fps"]["value"]
    assert answer["power_w"]["value"] == pytest.approx(as_run["power_w"]["value"], rel=0.1)  # at the same temperature


def test_an_unpaced_load_on_an_unread_gpu_spends_less_work_on_more_speed(store):
    result = what_if(store, imported(store, "soaks/galaxys24ultra-splat-stump"), Question(gpu_work=0.5))
    answer, as_run = result["answer"], result["as_run"]
    assert answer["fps"]["value"] == pytest.approx(2 * as_run["fps"]["value"], rel=0.05)
    assert answer["time_to_throttle_s"] == as_run["time_to_throttle_s"]
    assert any("A frame cap or the CPU may stop it" in caveat for caveat in result["caveats"])


def test_other_content_in_the_profile_does_not_move_a_run_s_room(store):
    names = ("truck", "museum", "cap60", "truck-cap64")
    run, *_ = [imported(store, f"soaks/galaxys24ultra-splat-{name}", device="S24") for name in names]
    start_c = store.read(run.id, ["temp_c"])["temp_c"].values[0]
    assert start_c - 10 < what_if(store, run, Question())["question"]["ambient_c"] < start_c


def test_an_interval_widens_with_the_distance_from_the_run(store):
    run = add_run(store, stated=True)
    rates = [what_if(store, run, Question(warmer_c=warmer_c))["answer"]["fps"] for warmer_c in (0, 2, 5)]
    same, near, far = (rate["high"] / rate["low"] for rate in rates)
    assert 1 < same < near < far


def test_what_cannot_be_answered_is_refused_with_the_cause(store):
    run = add_run(store, seconds=400, hidden=[*GPU, "fps"])
    with pytest.raises(HeatsoakError, match="neither the GPU"):
        what_if(store, run, Question(gpu_work=0.8))
    with pytest.raises(HeatsoakError, match="long enough"):
        what_if(store, add_run(store, seconds=30), Question())
    for nonsense in ({"minutes": 0}, {"gpu_work": float("nan")}, {"warmer_c": 1, "ambient_c": 30}):
        with pytest.raises(HeatsoakError):
            Question(**nonsense)
