"""Counters, queue and operations for a selection."""

import json

import pytest

from heatsoak.cli import main
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Event, Run
from heatsoak.importers import importer_for
from heatsoak.nx.activity import nx_activity
from heatsoak.nx.figures import figure
from heatsoak.nx.leads import find_leads
from heatsoak.nx.operations import operations_table
from heatsoak.simulator import demo
from heatsoak.simulator.game import Game
from heatsoak.simulator.nx_statistics import simulated_statistics
from heatsoak.simulator.session import Scenario, Session
from support.host import api_client
from support.needs import shared

UPSCALED = Game(frame_mcycles=21.0, presented_per_rendered=2, nx_ms=6.0)


def simulated(store, model, game, seconds):
    session = Session(store, Scenario("phone", model, "run", game), "run", 1e9)
    session.play(seconds)
    session.finish()
    return store.run("run")


def values(figures):
    return {one["id"]: one["value"] for one in figures}


def span(kind, submit_ms, start_ms=None, end_ms=None, **more):
    data = {"kind": kind, "source": "layer", "timed": start_ms is not None, "submit_s": 10 + submit_ms / 1000, **more}
    return Event(10 + (start_ms or submit_ms) / 1000, "span", kind, 10 + (end_ms or submit_ms) / 1000, data)


def test_counters_and_dispatches_tell_the_simulated_truth(store):
    run = simulated(store, demo.NEURAL, UPSCALED, 130)
    found = api_client(store).get("/v1/runs/run/nx", params={"from_s": 5}).json()
    counters, queue = values(found["counters"]), values(found["queue"])
    assert (counters["nx_util"], queue["executing"]) == pytest.approx((0.18, 0.18), rel=0.02)
    assert counters["processing_cycles"] == pytest.approx(counters["processing"] * counters["active_cycles"])
    assert (queue["rate"], queue["ms"]) == pytest.approx((30, 6), rel=0.02)
    assert values(found["frames"]) == pytest.approx({"presented_fps": 60, "rendered_fps": 30}, rel=0.02)
    assert len(found["windows"]) == 2 and [one["id"] for one in found["graphs"]] == ["NFRU"]
    parts = ("counters", "frames", "queue", "graphs", "leads")
    assert {one["source"] for part in parts for one in found[part]} == {"simulator (counters)", "simulator (app)"}

    a_few_frames = nx_activity(store, run, 60.2, 60.4).model_dump()
    assert values(a_few_frames["counters"])["nx_util"] == pytest.approx(0.18, rel=0.02)
    assert a_few_frames["graphs"][0]["count"] in (6, 7)


def test_a_gpu_with_no_nx_says_so_and_no_rate_is_halved(store, capsys):
    simulated(store, demo.CLIFF, Game(), 10)
    assert main(["nx", "run", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["counters"] == [] and "Mali-G720 has no NX" in found["missing"]["counters"]
    assert list(values(found["frames"])) == ["presented_fps"] and "rendered_fps" in found["missing"]


def test_overlap_and_gaps(store):
    with store.new_run(Run("run", "phone", duration_s=20)) as writer:
        writer.add_events(
            [
                *(span("dispatch", 0, 2, 6), span("dispatch", 0, 4, 8), span("dispatch", 10, 20, 24)),
                *(span("submit", 0, 1, 5), span("submit", 0, 3, 7), span("submit", 10, 11, 30, graphs=1)),
                span("dispatch", 40),
            ]
        )
        writer.update(duration_s=20)
    found = nx_activity(store, store.run("run")).model_dump()
    assert values(found["queue"]) == pytest.approx({"overlap": 0.5, "gap_ms": 12, "longest_gap_ms": 12})
    assert found["graphs"] == [
        pytest.approx({"id": "dispatch", "source": "layer", "count": 4, "mean_ms": 4, "p95_ms": 4, "wait_ms": 16 / 3})
    ]
    assert "only its submit time" in found["notes"][0] and "same submit" in found["notes"][1]
    assert nx_activity(store, store.run("run"), 0, 5).model_dump()["queue"] == []


@pytest.mark.parametrize(
    ("counters", "queue", "topics"),
    [
        ({"nx_util": 0.3, "processing": 0.9, "convolution": 0.8, "input reader": 0.3}, {}, ["compute"]),
        ({"nx_util": 0.3, "processing": 0.9, "convolution": 0.4, "input reader": 0.7}, {}, ["data movement"]),
        ({"nx_util": 0.3, "processing": 0.4, "convolution": 0.3}, {}, ["scheduling"]),
        ({}, {"overlap": 0.02, "executing": 0.3, "ms": 5, "wait_ms": 1}, ["scheduling"]),
        ({"nx_util": 0.0}, {"rate": 30}, ["placement"]),
        ({"nx_util": 0.3, "processing": 0.9, "convolution": 0.4}, {"overlap": 0.6, "executing": 0.3}, []),
    ],
)
def test_where_to_look(counters, queue, topics):
    figures = [
        {key: figure(key, "dispatches", one, "share", "") for key, one in part.items()} for part in (counters, queue)
    ]
    assert [lead.topic for lead in find_leads(*figures, [])] == topics


def test_the_operations_table(store, capsys):
    path = shared("corpus/nx/synthetic-g2-mode1/capture")
    run = importer_for(path).load(path, store, ImportOptions()).run
    rows = {
        grouping: {
            row["id"]: row for row in nx_activity(store, run, group_by=grouping).model_dump()["operations"][0]["rows"]
        }
        for grouping in ("operator", "chain", "graph", "dispatch")
    }
    assert {sum(row["cycles"] or 0 for row in each.values()) for each in rows.values()} == {151038}
    assert [rows["operator"]["Conv2D+Rescale"][key] for key in ("instances", "labels")] == [3, ["enc/conv1", "conv"]]
    assert rows["graph"]["synthetic-upscaler"]["cycles"] == 70975 + 68058

    chains = json.loads((path.parent / "expected.json").read_bytes())["dispatches"][0]["chains"].values()
    first = rows["dispatch"]["dispatch 0"]
    names = {name for chain in chains for name in chain["counters"]}
    shares = {name: sum(chain["counters"].get(name, 0) for chain in chains) / 70975 for name in names}
    stall = max((name for name in names if name.endswith("_stall")), key=shares.get)
    assert first["units"]["convolution"] == shares["ce_active"]
    assert first["main_stall"] == {"name": stall.removesuffix("_stall"), "share": shares[stall]}

    assert main(["nx", run.id]) == 0
    (shader,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("head/gather")]
    assert "shader cores (inferred and untimed)" in shader and rows["operator"]["head/gather"]["cycles"] is None


def test_simulated_statistics_say_so():
    table = operations_table(simulated_statistics("Mali-G2", 1e6), "dispatch").model_dump()
    assert table["source"].startswith("simulator") and table["rows"][0]["cycles"] == 1e6


@pytest.mark.parametrize(
    "words", [[], ["run", "--from-s=9", "--to-s=1"], ["--on", "run"], ["--on=a", "--off=b", "--to-s=1"], ["nowhere"]]
)
def test_bad_input_gets_one_line(store, capsys, words):
    with store.new_run(Run("run", "phone")):
        pass
    assert main(["nx", *words]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
