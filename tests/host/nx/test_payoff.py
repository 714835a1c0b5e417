"""Does it pay?"""

import numpy as np
import pytest

from heatsoak.cli import main
from heatsoak.core.records import Column, Event, Run
from heatsoak.nx import payoff as nx_payoff
from heatsoak.simulator import demo
from heatsoak_agent.errors import HeatsoakError
from support.host import api_client

OFF = {"fps": 45.0, "power_w": 3.6, "gpu.active_mhz": 900.0, "nx_util": 0.0, "temp_c": 30.0}
ON = {"fps": 60.0, "power_w": 3.0, "gpu.active_mhz": 600.0, "nx_util": 0.2, "temp_c": 30.0}


def record(store, name, *stretches, seconds=600, markers=(), tags=None, phone="phone"):
    """Each stretch holds its values, with 1% of noise."""
    rng = np.random.default_rng(list(name.encode()))
    t_s = np.arange(1.0, seconds * len(stretches) + 1)
    with store.new_run(Run(name, phone, tags=tags or {})) as writer:
        for series in stretches[0]:
            held = np.repeat([stretch[series] for stretch in stretches], seconds)
            writer.append({series: Column(t_s, held * rng.normal(1, 0.01 * (series != "charging"), len(t_s)))})
        writer.add_events([Event(at_s, "marker", text) for at_s, text in markers])
        writer.update(duration_s=t_s[-1])
    return store.run(name)


def payoff(*arguments):
    return nx_payoff.payoff(*arguments).model_dump()


def rows_of(result):
    return {row["id"]: row for row in result["metrics"]}


def test_the_demo_s_upscaling_pays(store, capsys):
    for night in demo.FINISHED:
        if "nfru" in night.id:
            demo.record_night(store, night)
    found = api_client(store).get("/v1/nx/payoff", params={"on": "demo-nfru-off", "off": "nfru=on"}).json()
    rows = rows_of(found)
    assert (found["answer"], found["at_equilibrium"], found["on"]["name"]) == ("yes", True, "NFRU on")
    assert "taken as on" in found["warnings"][0]
    assert (rows["presented_fps"]["on"]["value"], rows["rendered_fps"]["on"]["value"]) == pytest.approx((60, 30), 0.01)
    assert rows["rendered_fps"]["difference"]["verdict"] == "worse"
    cycles = rows["gpu_mcycles_per_frame"]
    assert (cycles["on"]["value"], cycles["off"]["value"]) == pytest.approx((21 / 2, 19.5), rel=0.05)
    assert rows["nx_mcycles_per_frame"]["difference"]["low"] > 0
    throttle = rows["time_to_throttle_s"]
    assert throttle["on"]["value"] is None and throttle["difference"]["verdict"] == "better"
    assert throttle["off"]["low"] < throttle["off"]["value"] < throttle["off"]["high"]
    assert all(row["on"]["source"].startswith("simulator") for row in rows.values())
    assert main(["nx", "--on", "demo-nfru-on", "--off", "demo-nfru-off"]) == 0
    assert capsys.readouterr().out.startswith("It pays: presented frame rate")


@pytest.mark.parametrize(
    ("on", "answer"),
    [
        (ON, "yes"),
        (ON | {"fps": 45.0, "power_w": 4.2}, "no"),
        (ON | {"power_w": 6.0}, "mixed"),
        (OFF | {"nx_util": 0.2}, "same"),
    ],
)
def test_the_answer_follows_the_figures(store, on, answer):
    record(store, "on", on)
    record(store, "off", OFF)
    found = payoff(store, "on", "off")
    assert (found["answer"], found["nx_use_differs"]) == (answer, True)
    energy = rows_of(found)["mj_per_presented_frame"]["difference"]
    assert energy["value"] == pytest.approx(1000 * on["power_w"] / on["fps"] - 80, abs=0.5)
    assert 0 < energy["high"] - energy["low"] < 2
    assert "rendered_fps" not in rows_of(found) and any("only the app can tell" in note for note in found["notes"])


def test_two_marked_stretches(store):
    markers = [(0, "NSS off"), (300, "Harbour"), (600.5, "NSS on")]
    run = record(store, "both", OFF, ON | {"temp_c": 25.0}, markers=markers)
    found = payoff(store, "NSS on", "NSS off", run)
    rates = rows_of(found)["presented_fps"]
    assert (rates["on"]["value"], rates["off"]["value"]) == pytest.approx((60, 45), rel=0.005)
    assert found["off"]["runs"][0]["to_s"] == 600 and found["on"]["runs"][0]["from_s"] == pytest.approx(1050, abs=2)
    assert any("start temperatures differ" in warning for warning in found["warnings"])
    with pytest.raises(HeatsoakError, match="no marker 'NFRU on'; it has 'NSS off', 'Harbour' and 'NSS on'"):
        payoff(store, "NFRU on", "NSS off", run)


def test_repeats_give_intervals_across_runs(store):
    for number, fps in enumerate((52, 60, 68)):
        record(store, f"on-{number}", ON | {"fps": fps}, tags={"nss": "on"})
        record(store, f"off-{number}", OFF, tags={"nss": "off"})
    rate = rows_of(payoff(store, "nss=on", "nss=off"))["presented_fps"]["on"]
    assert (rate["low"], rate["high"]) == pytest.approx((46.5, 73.5), abs=0.5)


@pytest.mark.parametrize(
    ("other", "why"),
    [
        ({"phone": "twin", "tags": {"scene": "city"}}, "phones (phone against twin)"),
        ({"tags": {"scene": "cave"}}, "scenes (city against cave)"),
    ],
)
def test_it_cannot_tell_across_phones_or_scenes(store, other, why):
    record(store, "on", ON, tags={"scene": "city"})
    record(store, "off", OFF, **other)
    found = payoff(store, "on", "off")
    assert found["answer"] == "unknown"
    assert found["sentence"] == f"Whether it pays cannot be told: the sides are of different {why}."


def test_a_phone_that_ran_only_one_side_is_left_out(store):
    record(store, "on", ON, tags={"nss": "on"})
    record(store, "off", OFF, tags={"nss": "off"})
    record(store, "flagship", OFF | {"fps": 120.0}, tags={"nss": "off"}, phone="flagship")
    found = payoff(store, "nss=on", "nss=off")
    assert (found["answer"], [one["id"] for one in found["off"]["runs"]]) == ("yes", ["off"])
    assert "nss=off leaves out 1 run" in found["warnings"][0]


def test_what_is_not_known_is_not_judged(store):
    record(store, "on", OFF | {"fps": 60.0, "charging": 1.0}, seconds=100)
    record(store, "off", OFF, seconds=100)
    found = payoff(store, "on", "off")
    assert not found["nx_use_differs"] and not found["at_equilibrium"] and "so far" in found["sentence"]
    assert rows_of(found)["mj_per_presented_frame"]["on"] is None
    with pytest.raises(HeatsoakError, match="must be different"):
        payoff(store, "on", "on")


def test_empty_runs(store):
    for name in ("on", "off"):
        with store.new_run(Run(name, "phone")):
            pass
    assert payoff(store, "on", "off")["answer"] == "unknown"
