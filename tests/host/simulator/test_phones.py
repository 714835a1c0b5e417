import time

import numpy as np
import pytest

from heatsoak.simulator import demo
from heatsoak.simulator.game import Game
from heatsoak.simulator.governors import GOVERNORS
from heatsoak.simulator.handset import Design, Handset
from heatsoak.simulator.session import Session
from heatsoak.store import open_store


def caps_over(seconds, governor, ambient_c=24.0):
    handset, caps = Handset(Design(governor=governor), Game(), ambient_c), []
    for _ in range(seconds):
        handset.advance(1)
        caps.append(handset.gpu_cap_mhz)
    return np.array(caps)


@pytest.mark.parametrize("governor", GOVERNORS)
def test_every_governor_throttles_within_minutes_and_harder_in_a_warm_room(governor):
    cool, warm = caps_over(1800, governor), caps_over(1800, governor, ambient_c=32)
    assert 120 < np.argmax(cool < cool[0]) < 600
    assert warm[-600:].mean() < 0.85 * cool[-600:].mean()


def test_governors_have_their_own_shapes():
    staircase, cliff, oscillation = (caps_over(1800, name) for name in ("staircase", "cliff", "oscillation"))
    assert np.abs(np.diff(staircase)).max() <= 80
    assert np.diff(cliff).min() < -400
    assert np.ptp(oscillation[-600:]) > 3 * np.ptp(staircase[-600:])


def test_at_equilibrium_the_heat_made_is_the_heat_lost():
    handset = Handset(design := Design(limit_c=99), Game(frame_mcycles=6))
    handset.advance(6000)
    lost_w = (handset.skin_c - 24) / design.frame_to_air_k_per_w + (
        handset.battery_c - 24
    ) / design.battery_to_air_k_per_w
    assert lost_w == pytest.approx(handset.power_w, rel=0.05)  # scenes swing the load by this much


@pytest.mark.parametrize("scenario", [scenario for scenario, _ in demo.LIVE], ids=lambda scenario: scenario.device_id)
def test_the_real_sources_read_a_demo_phone_and_its_counters_agree_with_its_load(tmp_path, scenario):
    with open_store(tmp_path) as store:
        session = Session(store, scenario, "run", time.time())
        session.play(60)
        latest, handset = store.latest("run"), session.handset
        assert store.run("run").simulated
        assert store.run("run").samples == 60
        assert store.read("run", ["fps"])["fps"].values[-30:].mean() == pytest.approx(handset.fps, rel=0.03)
    assert latest["power_w"] == pytest.approx(handset.power_w, rel=0.1)
    assert latest["gpu.active_mhz"] == pytest.approx(handset.gpu_mhz * handset.gpu_util, rel=0.01)
    assert latest.get("nx_util", 0) == pytest.approx(handset.nx_util, abs=0.01)
    assert latest.get("gpu_mhz") == (handset.gpu_mhz if scenario.model.shows_gpu_clock else None)
    governing_c = handset.skin_c if scenario.model.shows_thermals else handset.battery_c
    # Far from a cap, the thermal service is asked seldom, so a warming phone reads a little low.
    assert governing_c - 0.6 <= latest["temp_c"] <= governing_c + 0.3


def test_a_second_demo_repeats_nothing_and_leaves_a_deleted_run_deleted(tmp_path):
    night = demo.FINISHED[0]
    with open_store(tmp_path) as store:
        demo.record_night(store, night)
        demo.record_night(store, night)
        assert [run.samples for run in store.runs()] == [1800]
        assert len(store.runs(kinds=["capture"])) == 2
        store.delete_run(night.id)
        demo.record_night(store, night)
        assert store.runs(kinds=None) == []
