"""From a run's end to the next agent's first answer."""

import json
import time
from dataclasses import replace

import pytest

from heatsoak.analysis.summary import run_summary
from heatsoak.profiles.refit import refit as refit_device
from heatsoak.profiles.refit import reset
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design, Handset
from heatsoak.simulator.phone import Model, SimulatedPhone
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store
from heatsoak_agent.link import wire
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler
from support.agents import agent_thread, direct
from support.host import running_host
from support.profiles import play
from support.waiting import eventually

MODEL = Model("Phone", Design(limit_c=45))
GAME = Game()
SOAK = Scenario("known", MODEL, "Soak", GAME)


def record(store, run_id, scenario=SOAK, seconds=900):
    session = Session(store, scenario, run_id, time.time() - seconds)
    session.play(seconds)
    session.finish()


def phone(game=GAME):
    return SimulatedPhone(MODEL, Handset(MODEL.design, game), time.time())


def lasts(game, level):
    return not any(handset.steps_down for handset in play(MODEL.design, game, 24, 3600, level=level))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """A host whose background job has fitted one unit, from a soak and from a run that followed the advice."""
    folder = tmp_path_factory.mktemp("store")
    with open_store(folder) as store:
        record(store, "soak")
        advised = Session(store, replace(SOAK, app_obeys=True), "advised", time.time())
        advised.play(900)
        with running_host(folder) as running:
            eventually(lambda: store.document("model:Phone", "simulated_profile"))
            before = store.document("device:known", "fit")["fitted_at"]
            advised.finish()
            eventually(lambda: store.document("device:known", "fit")["fitted_at"] > before, timeout_s=50)
            yield running


@pytest.mark.parametrize("unit", ["known", "new"])
def test_the_first_query_gets_a_budget_near_what_really_lasts(host, tmp_path, unit):
    settings = {"host": host.url, "device_id": unit, "package": GAME.package, "ambient_c": 24}
    with agent_thread(tmp_path, phone(), **settings) as agent:
        eventually(lambda: agent.recorder.profile_revision)
        with direct.open(f"http://127.0.0.1:{agent.port}/v1/budget?target_fps=60&levels=10") as reply:
            advice = json.load(reply)
    assert (advice["limit_source"], advice["limit_c"]) == ("learned", pytest.approx(45, abs=1))
    best = max(level for level in range(GAME.levels) if lasts(GAME, level))
    assert best - 2 <= advice["budget"]["level"] <= best  # the agent keeps some back for its doubts
    mcycles, top = advice["budget"]["gpu_cycles_per_frame"] / 1e6, GAME.levels - 1
    assert lasts(replace(GAME, frame_mcycles=0.9 * mcycles), top)
    assert not lasts(replace(GAME, frame_mcycles=1.2 * mcycles), top)


def test_the_run_has_its_forecasts_scored_beside_persistence(host):
    skill = run_summary(host.store, host.store.run("soak")).forecast_skill
    assert set(skill) == {"30", "60", "300"}
    assert all(horizon.error_c > 0 and horizon.persistence_error_c > 0 for horizon in skill.values())


class Unit:
    """The real recorder, whose batches reach the store only when the test sends them."""

    def __init__(self, store, run_id, game=GAME, profile=None):
        self._store, self._phone = store, phone(game)
        sampler = Sampler(self._phone, SampleOptions(package=game.package), threaded=False)
        self.recorder = Recorder(self._phone, sampler, RunInfo(run_id, "known", package=game.package), None, profile)

    def play(self, seconds):
        for _ in range(seconds):
            self._phone.advance(1.0)
            self.recorder.tick()
        return self

    def send(self, end=None):
        batch = wire.unpack(wire.pack(self.recorder.take_batch(end)))
        self.recorder.accept(self._store.ingest([batch], self.recorder.profile_revision))
        return self.recorder.profile()


def refit(store):
    refit_device(store, store.device("known"))


def test_what_was_learned_away_from_the_host_survives_its_offers(store):
    record(store, "soak", seconds=320)
    refit(store)
    at_home = Unit(store, "first").play(1).send("finished")
    puzzle = replace(GAME, package="com.example.puzzle", frame_mcycles=5)
    away = Unit(store, "never-sent", puzzle, at_home).play(200).recorder.profile()
    unit = Unit(store, "back", profile=away)
    assert unit.play(1).send("finished") == away
    assert unit.recorder.profile_revision is not None

    refit(store)
    offered = Unit(store, "next", profile=away).play(1).send()
    assert offered["apps"][puzzle.package] == away["apps"][puzzle.package]
    assert offered["constants"] == store.document("device:known", "profile")["document"]["constants"]
    assert offered["constants"] != away["constants"]


def test_an_offer_in_mid_run_leaves_the_running_model_alone(store):
    unit = Unit(store, "live").play(200)
    record(store, "elsewhere", replace(SOAK, device_id="sibling"), 320)
    refit_device(store, store.device("sibling"))
    before = unit.recorder.profile()
    assert unit.send() == before
    assert unit.recorder.profile_revision is not None


def test_a_reset_reaches_an_agent_that_knows_more(store):
    learned = Unit(store, "first").play(600).send("finished")
    reset(store, store.device("known"))
    unit = Unit(store, "second", profile=learned)
    assert unit.play(1).recorder.budget()["limit_source"] == "learned"
    assert not unit.send().get("apps")
    assert unit.play(30).recorder.budget()["limit_source"] != "learned"
