"""The commands and the routes."""

import json

import pytest

from heatsoak.cli import main
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design
from support.host import api_client
from support.profiles import add_run, play


@pytest.fixture
def heatsoak(store, capsys):
    def run(*words, status=0):
        assert main([*map(str, words), "--store", str(store.folder)]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run


def test_the_profile_command(store, heatsoak):
    assert "no devices" in heatsoak("profile", "show")
    run = add_run(store, "red\x1b[31m", seconds=600)
    text = heatsoak("profile", "show", run.device)
    assert "Thermal resistance" in text and "What com.example.game can hold" in text and "\x1b" not in text
    assert "no: you excluded it" in heatsoak("profile", "exclude", run.id)
    assert heatsoak("profile", "include", "latest", "--json")["source"] == "own"
    assert [profile["id"] for profile in heatsoak("profile", "refit", "--json")] == [run.device]
    assert "No profile yet" in heatsoak("profile", "reset", run.device)
    assert "no device 'b'" in heatsoak("profile", "show", "b", status=2)


def test_the_what_if_command_and_route_agree(store, heatsoak):
    run = add_run(store, seconds=900, stated=True)
    flags = ("what-if", run.id, "--ambient-c", 30, "--minutes", 20, "--gpu-work", "80%")
    assert heatsoak(*flags).startswith("In a room at 30 °C, with 20% less GPU work, it throttles after")
    route = f"/v1/runs/{run.id}/what-if"
    client = api_client(store)
    assert client.get(f"{route}?ambient_c=30&minutes=20&gpu_work=0.8").json() == heatsoak(*flags, "--json")
    assert [client.get(f"{route}?{query}").status_code for query in ("minutes=nan", "gpu_work=x")] == [400, 422]
    assert "minutes must be from" in heatsoak("what-if", run.id, "--minutes", 0, status=2)


def test_the_routes_exclude_and_reset(store):
    run, client = add_run(store, seconds=600), api_client(store)
    assert client.get("/v1/devices/a/profile").json()["source"] == "own"
    for included, source in ((False, None), (True, "own")):
        assert client.put(f"/v1/runs/{run.id}/profile", json={"included": included}).json()["source"] == source
    assert client.put(f"/v1/runs/{run.id}/profile", json={"included": "no"}).status_code == 422
    assert client.delete("/v1/devices/a/profile").json()["source"] is None
    assert client.get("/v1/devices/b/profile").status_code == 404


def test_the_exported_table_holds_on_the_phone_and_has_no_simulated_model(store, heatsoak, tmp_path):
    add_run(store, "twin", seconds=400, simulated=True, model="Twin")
    assert "no real device" in heatsoak("profile", "export", status=2)
    add_run(store, stated=True)
    heatsoak("profile", "export", "-o", tmp_path / "budgets.json")
    table = json.loads((tmp_path / "budgets.json").read_text(encoding="utf-8"))
    assert (table["version"], [model["id"] for model in table["models"]]) == (1, ["Phone"])
    assert table == api_client(store).get("/v1/budgets").json()
    rows = {(row["ambient_c"], row["horizon_s"]): row for row in table["models"][0]["apps"][0]["budgets"]}
    cycles = {key: row["gpu_cycles_per_frame"] for key, row in rows.items()}
    assert cycles[20, 600] > cycles[20, None] > cycles[25, None]
    assert rows[35, None]["gpu_mhz"] is None  # not even the lowest clock could be held
    for room_c, horizon_s in ((20, None), (25, 600)):
        for share, throttles in ((0.9, False), (1.25, True)):
            game = Game(frame_mcycles=share * cycles[room_c, horizon_s] / 1e6)
            assert any(handset.steps_down for handset in play(Design(), game, room_c, horizon_s or 3600)) == throttles
    assert all(row["level"] is None for row in rows.values())  # no run showed what a level costs
    assert heatsoak("profile", "export", "--simulated", "--json")["provenance"] == "simulated"
