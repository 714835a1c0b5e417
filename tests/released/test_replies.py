"""A program written against a release's JSON keeps working: no field goes away, and none changes its type."""

import json
import subprocess

import pytest

from heatsoak import cli
from heatsoak.simulator.game import Game
from heatsoak.simulator.handset import Design, Handset
from heatsoak.store import open_store
from support.agents import agent_process, direct
from support.host import api_client
from support.released import broken, released_store, sample, unpacked

LOG = "time,{},fps\n" + "".join(f"{t},{30 + t / 40},{60 - t // 200 * 9}\n" for t in range(0, 400, 4))


def test_the_check_sees_a_lost_field_and_a_changed_type():
    then = {"rows": [{"id": "a", "value": 1.5, "low": None}], "notes": ["x"]}
    assert broken(then, {"rows": [{"id": "b", "value": 2, "low": 1, "more": 0}], "notes": []}) == []
    assert broken(then, {"rows": [{"id": 7, "value": None}], "notes": []}) == [
        "/rows/[]/id (str)",
        "/rows/[]/low (NoneType)",
        "/rows/[]/value (number)",
    ]


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    return released_store(tmp_path_factory.mktemp("released") / "store")


@pytest.fixture(scope="module")
def api(location):
    with open_store(location) as store:
        yield api_client(store)


@pytest.mark.parametrize("asked", sample("replies"), ids=lambda one: f"{one['method']} {one['route']}")
def test_a_route_answers_with_the_released_fields(api, asked):
    reply = api.request(asked["method"], asked["route"], **asked["body"])
    assert reply.status_code < 300, reply.text
    assert broken(asked["reply"], reply.json()) == []


@pytest.mark.parametrize(("words", "printed"), sample("printed").items(), ids=list(sample("printed")))
def test_a_command_prints_the_released_fields(location, words, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(unpacked("inputs", tmp_path))
    monkeypatch.setenv("HEATSOAK_STORE", str(location))
    (tmp_path / "log.csv").write_text(LOG.format("skin_c"))
    (tmp_path / "other.csv").write_text(LOG.format("gpu_c"))
    cli.main([*words.split(), "--json"])
    shown = capsys.readouterr()
    assert shown.out, shown.err
    assert broken(printed, json.loads(shown.out)) == []


def agent_says(*words, text=None):
    return subprocess.run(["heatsoak-agent", *map(str, words)], input=text, capture_output=True, text=True).stdout


@pytest.mark.parametrize("command", ["sample", "doctor"])
def test_a_released_snapshot_reads_with_the_released_fields(command, tmp_path):
    now = json.loads(agent_says(command, "--root", unpacked("snapshot", tmp_path), "--json"))
    assert broken(sample("agent")[command], now) == []


def test_advice_has_the_released_fields():
    phone = Handset(Design(), Game(frame_mcycles=15.0), 24.0, 0)
    lines = "".join(json.dumps(phone.advance(1.0) or phone.reading()) + "\n" for _ in range(600))
    advice = agent_says("advise", "--target-fps", 60, "--levels", 10, text=lines).splitlines()
    assert broken(sample("agent")["advise"], list(map(json.loads, advice))) == []


def test_a_running_agent_answers_with_the_released_fields(tmp_path):
    then = sample("agent")
    with agent_process(tmp_path, "--hz", 5) as agent:
        budget = json.load(direct.open(f"http://127.0.0.1:{agent.ready['port']}/v1/budget?target_fps=60&levels=10"))
    assert broken(then["ready"], agent.ready) == []
    # No load has been seen yet, so any value may be unknown.
    assert then["budget"].keys() <= budget.keys()
    assert then["budget"]["budget"].keys() <= budget["budget"].keys()
