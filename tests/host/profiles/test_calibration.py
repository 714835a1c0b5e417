import time
from dataclasses import replace

import pytest

from heatsoak.profiles.calibration import calibrate, live_device
from heatsoak.profiles.view import describe
from heatsoak.simulator.phone import Model
from heatsoak.simulator.session import Scenario, Session
from heatsoak_agent.errors import HeatsoakError, InvalidRun

GAME = Scenario("phone", Model("Phone"), "Game")


def live(store, scenario=GAME):
    session = Session(store, scenario, f"on-{scenario.device_id}", time.time())
    session.play(15)
    return session


def test_a_calibration_steps_the_app_and_ends_in_a_profile(store):
    session, said = live(store), []
    result = calibrate(store, live_device(store, None), said.append, lambda _: session.play(5)).model_dump()
    assert (result["mode"], result["advice"]["budget"]["calibrating"]) == ("stepped", False)
    assert {0, 9} < set(store.read(session.run_id, ["level"])["level"].values)
    assert len(said) > 4
    resistance = next(
        one for one in describe(store, store.device("phone")).model_dump()["figures"] if "W" in one["unit"]
    )
    assert resistance["low"] < 5.96 < resistance["high"]


def test_with_no_cooperating_app_nothing_is_started(store):
    session = live(store, replace(GAME, app_reports=False))
    result = calibrate(store, store.device("phone"), print).model_dump()
    assert (result["mode"], "learns passively" in result["sentence"]) == ("passive", True)
    session.play(5)
    session.play(5)
    assert not store.latest(session.run_id)["advice.calibrating"]


def test_an_app_that_ignores_the_levels_makes_it_invalid(store):
    session = live(store)

    def stubbornly(_):
        for _ in range(5):
            session.handset.level = 9
            session.play(1)

    with pytest.raises(InvalidRun, match="did not follow"):
        calibrate(store, store.device("phone"), print, stubbornly)


def test_a_run_that_ends_meanwhile_makes_it_invalid(store):
    session = live(store)
    with pytest.raises(InvalidRun, match="ended"):
        calibrate(store, store.device("phone"), print, lambda _: session.finish())


def test_the_device_must_be_live_and_plain(store):
    with pytest.raises(HeatsoakError, match="no agent is sending"):
        live_device(store, None)
    first, _ = live(store), live(store, replace(GAME, device_id="other"))
    with pytest.raises(HeatsoakError, match="name one: other and phone"):
        live_device(store, None)
    first.finish()
    with pytest.raises(HeatsoakError, match="no agent on phone"):
        live_device(store, "phone")
