"""Files dropped on the dashboard, beside the command that does the same."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers.logs import LogImporter
from heatsoak.services import uploads
from heatsoak.store import open_store
from heatsoak_agent.errors import HeatsoakError
from support.apc import soak_capture
from support.captures import add_run, pair_at
from support.host import api_client
from support.needs import shared
from support.soaks import command

LOG = "t_s,temp_c\n0,40\n1,41\n2,42\n"


@pytest.fixture
def store():
    with open_store(None) as opened:
        yield opened


def upload(store, content, **parameters):
    return api_client(store).post("/v1/imports", params={"filename": "night.csv", **parameters}, content=content)


def test_the_route_takes_what_the_command_takes(store, tmp_path, capsys):
    text = 'device;heat;gpu_mhz\na;401;"1,050"\nb;0;0\na;412;848\n'
    options = {
        "device": "Pixel 8",
        "name": "First night",
        "tag": "build=1,4",
        "date": "2025-03-01T22:30Z",
        "ambient_c": 21.5,
        "interval_s": 2,
        "decimal_mark": "point",
        "column": "skin_c=heat:dC",
        "limit_c": 43,
        "part": "a",
    }
    (tmp_path / "night.csv").write_text(text, encoding="utf-8")
    flags = [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]
    [by_command] = command(capsys, "import", tmp_path / "night.csv", *flags, "--json", "--store", tmp_path / "s").json
    by_route = upload(store, text, **options).json()
    assert (by_route["started_at"], by_route["tags"], by_route["duration_s"]) == (1740868200, {"build": "1,4"}, 2)
    assert json.dumps(by_route).replace(by_route["id"], "") == json.dumps(by_command).replace(by_command["id"], "")


def test_no_flag_of_the_command_lacks_a_parameter(store):
    from heatsoak.cli import build_parser

    flags = vars(build_parser("import").parse_args(["import", "file"])).keys() - {
        "files",
        "store",
        "json",
        "run_command",
    }
    described = api_client(store).get("/openapi.json").json()["paths"]["/v1/imports"]["post"]["parameters"]
    assert {"column" if flag == "columns" else flag for flag in flags} <= {one["name"] for one in described}


def test_a_log_with_no_date_is_dated_by_the_users_file(store):
    assert upload(store, LOG, modified_at=1740868200).json()["started_at"] == 1740868198


@pytest.mark.parametrize("bad", [{"tag": "night"}, {"date": "yesterday"}, {"date": "9999-01-01"}, {"gpu": "Adreno"}])
def test_a_bad_option_stores_nothing(store, bad):
    assert (upload(store, LOG, **bad).status_code, store.runs()) == (400, [])


@pytest.mark.parametrize(
    "text",
    [
        "time,temp\n12:00,40\n12:01,41\n",
        "temp,fps\n40,60\n41,59\n",
        "0,40,60\n1,41,59\n2,42,58\n",
        "t_s,battery temp\n0,105\n1,106\n",
        't_s,gpu_mhz\n0,"1,050"\n1,848\n',
        "t_s,x\n0,40\n1,41\n",
    ],
    ids=["a time of two fields", "no time", "no header", "Fahrenheit", "a comma", "no known name"],
)
def test_an_ambiguous_log_is_settled_by_the_answer_to_its_question(store, text):
    reply = upload(store, text)
    refusal = reply.json()
    assert (reply.status_code, refusal["detail"][:11]) == (400, "night.csv: ")
    assert refusal["preview"]["rows"][-1] == text.splitlines()[-1].split(",")
    choice = refusal["question"]["choices"][0]
    assert upload(store, text, **{choice["option"]: choice["value"] or 1}).status_code == 201


def test_a_repeated_file_is_noticed_under_any_name(store):
    first = upload(store, LOG).json()
    skipped = upload(store, LOG, filename="copy.csv", skip_repeated=True).json()
    assert (first["repeats"], skipped["id"], skipped["repeats"], len(store.runs())) == (None, *[first["id"]] * 2, 1)
    again = upload(store, LOG).json()
    assert (again["repeats"], len(store.runs())) == (first["id"], 2)
    assert first["id"] in again["warnings"][0]
    for run in store.runs():
        store.delete_run(run.id)
    assert upload(store, LOG, skip_repeated=True).json()["repeats"] is None


def test_a_stored_capture_is_placed_and_moved_with_no_second_copy(store, tmp_path, capsys):
    path = soak_capture(tmp_path, pair_at(0), at_s=100, seconds=1)
    [capture] = command(capsys, "import", path, "--json").json
    assert capture["parent"] is None and f"heatsoak place {capture['id']}" in capture["warnings"][0]
    route = f"/v1/runs/{capture['id']}/placement"
    assert "no stored run covers" in api_client(store).put(route, json={}).json()["detail"]

    add_run(store, "soak")
    add_run(store, "other", pairs=[], device="another")
    placed = api_client(store).put(route, json={}).json()
    assert (placed["parent"], placed["device"], placed["offset_s"]) == ("soak", "phone", pytest.approx(100, abs=1e-3))
    assert not any("not aligned" in warning for warning in placed["warnings"])

    moved = command(capsys, "place", capture["id"], "--run", "other", "--offset-s", 7, "--json").json
    assert moved == api_client(store).put(route, json={"offset_s": 7}).json()
    assert api_client(store).put(route, json={"offset_s": 9999}).status_code == 400
    assert api_client(store).put("/v1/runs/soak/placement", json={"run": "other"}).status_code == 400
    assert [(one.parent, one.offset_s) for one in store.runs(kinds=("capture",))] == [("other", 7)]


def test_a_capture_finds_a_run_that_the_host_dated(store, tmp_path, capsys):
    run, error_s = add_run(store), -400 * 86_400
    store.update_run(run.id, started_at=run.started_at - error_s, meta={"clock_error_s": error_s})
    [capture] = command(capsys, "import", soak_capture(tmp_path, pair_at(0), seconds=1), "--json").json
    assert capture["parent"] == run.id


def test_importing_an_unplaced_capture_again_with_its_run_places_it(store, tmp_path, capsys):
    path = soak_capture(tmp_path, pair_at(0), seconds=1)
    add_run(store, "log", pairs=[])
    command(capsys, "import", path)
    command(capsys, "import", path, "--run", "log", "--offset-s", 5, "--tag", "scene=cave")
    assert [(one.parent, one.tags) for one in store.runs(kinds=("capture",))] == [("log", {"scene": "cave"})]


def test_stored_nx_statistics_are_moved_into_a_run(store, capsys):
    add_run(store)
    [capture] = command(capsys, "import", shared("corpus/nx/synthetic-g2-mode0/capture"), "--json").json
    assert command(capsys, "place", capture["id"], "--run", "soak", "--json").json["attached"]
    assert store.runs(kinds=("capture",)) == []
    assert any(name.startswith("nx_statistics") for name in store.documents("run:soak"))


def test_a_captures_counters_keep_their_units(store, tmp_path):
    zipped = shutil.make_archive(tmp_path / "game", "zip", soak_capture(tmp_path, pair_at(0), seconds=1))
    with open(zipped, "rb") as file:
        capture = upload(store, file.read(), filename="game.apc.zip").json()["id"]
    names = api_client(store).get(f"/v1/runs/{capture}/names").json()
    stats = api_client(store).get(f"/v1/runs/{capture}/stats", params={"names": "Mali Clock:Frequency"}).json()
    assert {one["id"]: one["unit"] for one in names}["Mali Clock:Frequency"] == "Hz"
    assert stats["series"]["Mali Clock:Frequency"]["unit"] == "Hz"


class EndsItsReader:
    """Unpickled in the reader's process, it ends it as running out of memory in native code would."""

    def __reduce__(self):
        return os._exit, (134,)


def test_a_reader_that_dies_costs_one_upload(store, tmp_path):
    (tmp_path / "night.csv").write_text(LOG, encoding="utf-8")
    with pytest.raises(HeatsoakError, match=r"^night\.csv: its reader was stopped"):
        uploads.import_upload(store, tmp_path / "night.csv", ImportOptions(name=EndsItsReader()))
    assert upload(store, LOG).status_code == 201


def test_running_out_of_memory_is_said_plainly(capsys, tmp_path, monkeypatch):
    (tmp_path / "night.csv").write_text(LOG, encoding="utf-8")
    monkeypatch.setattr(LogImporter, "load", lambda *_: bytearray(1 << 60))
    assert "not enough memory" in command(capsys, "import", tmp_path / "night.csv").err


KILLED_IMPORT = """
import os, sys
from heatsoak.cli import main
from heatsoak.store import RunWriter
RunWriter.add_events = lambda *_: os.kill(os.getpid(), {})
main(sys.argv[1:])
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)])
def test_a_killed_import_of_an_archive_can_be_repeated_at_once(store, capsys, tmp_path, how):
    add_run(store)
    command(capsys, "export", "soak", "-o", tmp_path / "soak.heatsoak")
    words = ["import", str(tmp_path / "soak.heatsoak"), "--store", str(tmp_path / "other")]
    assert subprocess.run([sys.executable, "-c", KILLED_IMPORT.format(int(how)), *words], check=False).returncode
    assert command(capsys, *words).code == 0
    with open_store(tmp_path / "other") as other:
        assert len(other.read("soak", ["temp_c"])["temp_c"]) == 601
