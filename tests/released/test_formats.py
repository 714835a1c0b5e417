"""What a release stored opens whole. docs/formats.md lists the formats; the phone's journal is in tests/host/phones."""

import json
import os
import shutil
import subprocess

import pandas
import psutil
import pytest

import heatsoak
from heatsoak import cli
from heatsoak.phones import assignments
from heatsoak.phones.bundle import Bundle
from heatsoak.services import discovery
from heatsoak.store import open_store
from support.agents import agent_command, phone_folder, run_agent
from support.host import running_host
from support.released import SAMPLES, broken, released_agent, released_store, sample, unpacked

TOKEN = "a-token-that-is-long-enough-to-be-accepted"
#: What that release derived from it for its agents.
AGENT_TOKEN = "agent-933c748f877c9df17eef39281162313d4529f36c"


def assert_whole(store, run_id):
    then, run = sample("contents")[run_id], store.run(run_id)
    assert (run.name, run.samples, run.tags) == (then["name"], then["samples"], then["tags"])
    assert len(store.events(run_id)) == then["events"]
    columns = store.read(run_id, list(then["series"]))
    assert {name: [len(one), float(one.values.sum())] for name, one in columns.items()} == then["series"]


def test_the_store(tmp_path):
    with open_store(released_store(tmp_path / "store")) as store:
        for run_id, then in sample("contents").items():
            assert_whole(store, run_id)
            assert store.run(run_id).pinned == then["pinned"]
            assert set(then["documents"]) <= store.documents(f"run:{run_id}").keys()


def test_an_expired_run_keeps_the_verdict_that_cannot_be_worked_out_again(tmp_path, capsys):
    [then] = (one["reply"] for one in sample("replies") if one["route"] == "/v1/runs/expired/summary")
    assert cli.main(["report", "expired", "--json", "--store", str(released_store(tmp_path / "store"))]) == 0
    now = json.loads(capsys.readouterr().out)
    assert (now["verdict"], now["sustained"]) == (then["verdict"], then["sustained"])


def test_a_run_archive(tmp_path):
    assert cli.main(["import", str(SAMPLES / "nightly.heatsoak")]) == 0
    with open_store(None) as store:
        runs = store.runs(kinds=["agent", "capture"])
        assert sorted(run.name for run in runs) == ["Cool", "Hot", "Nightly"]
        for run in runs:
            assert_whole(store, run.id)


def test_a_csv_export(tmp_path):
    assert cli.main(["import", str(SAMPLES / "log.csv")]) == 0
    then, now = pandas.read_csv(SAMPLES / "log.csv", comment="#"), heatsoak.load_run("latest")
    for name in ("temp_c", "fps"):
        assert now[name].dropna().tolist() == then[name].dropna().tolist()


def test_a_parquet_export_has_the_released_columns_and_metadata(tmp_path):
    from pyarrow import parquet

    store = released_store(tmp_path / "store")
    assert cli.main(["export", "log", "-o", str(tmp_path / "now.parquet"), "--store", str(store)]) == 0
    then, now = parquet.read_table(SAMPLES / "log.parquet"), parquet.read_table(tmp_path / "now.parquet")
    assert now.select(then.column_names).equals(then)
    assert broken(*(json.loads(one.schema.metadata[b"heatsoak"]) for one in (then, now))) == []


def test_a_profile_still_tells_what_the_phone_can_hold(tmp_path):
    reading = {"t_s": 1, "temp_c": 27.0, "skin_c": 27.0, "gpu_mhz": 900, "gpu_util": 0.95, "fps": 58, "level": 9}

    def width(*flags):
        command = ["heatsoak-agent", "advise", "--target-fps", "60", "--levels", "10", *flags]
        lines = "".join(json.dumps(reading | {"t_s": t_s}) + "\n" for t_s in range(1, 20))
        said = subprocess.run(command, input=lines, capture_output=True, text=True)
        assert (said.returncode, said.stderr) == (0, "")
        clock = json.loads(said.stdout.splitlines()[-1])["sustainable"]["gpu_mhz"]
        return clock["high"] - clock["low"]

    assert width("--profile", shutil.copy(SAMPLES / "profile.json", tmp_path)) < width()


def test_the_agent_carries_on_from_a_released_state_folder_and_spool(tmp_path):
    unpacked("state", tmp_path / "state")
    with running_host(tmp_path / "store") as host:
        same_run = ["--device-id", "board", "--run-id", "spooled", "--hz", 5]
        ended = run_agent(tmp_path, "--host", host.url, *same_run, "--duration-s", 1)
        assert ended.returncode == 0, ended.stderr
        [run] = host.store.runs()
        [gap] = host.store.events(run.id, ["gap"])
        t_s = host.store.read(run.id, ["temp_c"])["temp_c"].t_s
    assert (run.id, run.device, run.state) == ("spooled", "board", "finished")
    assert (t_s <= gap.t_s).sum() >= 10
    assert (t_s >= gap.end_s).sum() >= 3


@pytest.mark.parametrize("token", [None, TOKEN])
def test_the_released_agent_streams_to_this_host(tmp_path, token):
    environment, flags = {**os.environ, "PYTHONPATH": str(released_agent(tmp_path))}, []
    if token:
        (tmp_path / "token").write_text(token)
        flags = ["--token-file", tmp_path / "token"]
        environment["HEATSOAK_TOKEN"] = AGENT_TOKEN
    phone_folder(tmp_path)
    with running_host(tmp_path / "store", *flags) as host:
        command = agent_command(tmp_path, "--host", host.url, "--hz", 10, "--duration-s", 1, "--tag", "build=7")
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        [run] = host.store.runs()
    assert (ended.returncode, run.state, run.tags) == (0, "finished", {"build": "7"}), ended.stderr
    assert run.samples >= 5


def test_an_interpreter_bundle():
    assert Bundle.load(SAMPLES / "bundle.zip").files["bin/python"] == b"python"


def test_the_hosts_note_of_a_phone(tmp_path):
    folder = tmp_path / "state" / "heatsoak" / "phones"
    folder.mkdir(parents=True)
    shutil.copy(SAMPLES / "phone-note.json", folder / "phone.json")
    note = assignments.load("phone")
    assert (note.serial, note.run_id, note.token, note.options["hz"]) == ("SERIAL", "run", "made-up", 2.0)


def test_a_running_hosts_address(tmp_path):
    alive = {"pid": os.getpid(), "started": psutil.Process().create_time()}
    with open_store(tmp_path / "store") as store:
        address = json.loads((SAMPLES / "host-8750.json").read_text()) | alive
        (store.folder / "host-8750.json").write_text(json.dumps(address))
        assert discovery.running_host(store) == "http://127.0.0.1:8750"
