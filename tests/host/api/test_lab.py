"""What the dashboard asks of the server, beside the commands that do the same; and what a lab does to a host."""

import json
import resource
import shutil
import subprocess
import time

import pytest

from heatsoak.cli import main
from heatsoak.core import limits
from heatsoak.core.records import Run
from heatsoak.services import jobs
from heatsoak.store import NotFound, devices, open_store
from support.batches import STARTED_AT, batch, body
from support.host import HEATSOAK, api_client


@pytest.fixture
def api(store):
    return api_client(store)


@pytest.fixture
def command(capsys):
    def run(*arguments, status=0):
        assert main([*arguments, "--json"]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if status == 0 else printed.err

    return run


def put_log(store, id="log", **fields):
    store.put_device(device := devices.imported_as(id, ""))
    with store.new_run(Run(id, device.id, "log", **fields)):
        pass


def test_the_command_and_the_route_list_the_same_runs(store, api, command):
    for number in range(5):
        meta = {"tags": {"build": str(number % 2), "scene": "boss"}, "package": "com.game"}
        store.ingest([batch(0, f"run-{number}", meta=meta, end="done")])
    listed = command("runs", "--tag", "build=0,scene=boss", "--search", "game")
    assert len(listed) == 3 and listed == api.get("/v1/runs?tag=build=0,scene=boss&q=game").json()
    assert {run["title"] for run in listed} == {"boss on phone-1"} and len({run["label"] for run in listed}) == 3
    page = api.get("/v1/search?q=build%3D0&limit=2&offset=0").json()
    assert (page["total"], [run["id"] for run in page["runs"]]) == (3, ["run-4", "run-2"])
    first = api.get("/v1/runs?limit=3")
    last = api.get("/v1/runs" + first.links["next"]["url"])
    assert (len(first.json()), len(last.json()), last.links) == (3, 2, {})


def test_an_edit_changes_only_what_it_names(store, api, command):
    store.ingest([batch(0, meta={"tags": {"build": "7", "old": "x"}})])
    command("runs", "tag", "run-1", "from=the, command")
    command("runs", "pin", "run-1")
    run = api.patch("/v1/runs/run-1", json={"set_tags": {"old": None, "new": "y"}, "ambient_c": 21}).json()
    assert (run["tags"], run["pinned"]) == ({"build": "7", "from": "the, command", "new": "y"}, True)
    assert run["meta"]["ambient_c"] == 21
    assert "ambient_c" not in api.patch("/v1/runs/run-1", json={"ambient_c": None}).json()["meta"]
    assert api.patch("/v1/runs/run-1", json={"name": "lost", "device": "Pixel 7"}).status_code == 400
    too_many = {f"tag{n}": "x" for n in range(limits.TAGS_PER_RUN)}
    assert api.patch("/v1/runs/run-1", json={"name": "lost", "set_tags": too_many}).status_code == 400
    assert store.run("run-1").name == ""


def test_logs_can_be_given_their_phone_and_date_and_leave_no_empty_device(store, api):
    for id in ("a", "b"):
        put_log(store, id)
    with store.new_run(Run("capture", store.run("a").device, "capture", parent="a", offset_s=60)):
        pass
    for id in ("a", "b"):
        assert api.patch(f"/v1/runs/{id}", json={"device": "Pixel 7", "started_at": STARTED_AT}).status_code == 200
    [phone] = store.devices()
    assert (phone.name, phone.model, len(api.get("/v1/runs?model=Pixel 7").json())) == ("Pixel 7", "Pixel 7", 2)
    assert (store.run("capture").device, store.run("capture").started_at) == (phone.id, STARTED_AT + 60)
    for id in ("a", "b"):
        api.delete(f"/v1/runs/{id}")
    assert store.devices() == []


def test_a_pinned_run_is_refused_by_the_command_and_by_the_route_when_asked(store, api, command):
    put_log(store, pinned=True)
    refused = api.delete("/v1/runs/log?unless_pinned=true")
    assert refused.status_code == 409 and refused.json()["detail"] in command("runs", "delete", "log", status=2)
    assert api.delete("/v1/runs/log").status_code == 204 and store.runs() == []


def test_notes_are_added_once_and_can_be_listed_edited_and_removed(store, api):
    store.ingest([batch(0, events=[{"t_s": 0, "kind": "marker", "text": "the app's"}])])
    for text in ("fan on", "fan on", "door open"):
        api.post("/v1/runs/run-1/events", json={"text": text, "t_s": 5, "end_s": 9})
    fan, door = api.get("/v1/runs/run-1/notes").json()
    path = f"/v1/runs/run-1/notes/{fan['id']}"
    assert api.patch(path, json={"t_s": 10}).status_code == 400
    assert api.patch(path, json={"text": "fan off", "end_s": None}).json() == fan | {"text": "fan off", "end_s": None}
    assert [api.delete(f"/v1/runs/run-1/notes/{id}").status_code for id in (door["id"], door["id"], 0)] == [
        204,
        404,
        404,
    ]
    assert [event.text for event in store.events("run-1")] == ["the app's", "fan off"]
    assert api.get("/v1/runs/run-1/events?limit=1").headers["x-heatsoak-more-from-s"] == "5.0"


def now_batch(name, age_s=0, seq=0, **values):
    made = batch(seq, name, name, [[float(seq), *values.values()]], [key.replace("__", ".") for key in values])
    made["clock"]["wall_ns"] = round((time.time() - age_s) * 1e9)
    return made


def test_the_fleet_is_ordered_by_trouble_and_says_how_old_its_values_are(store, api):
    store.ingest([now_batch("lost", temp_c=30)])
    store.close_lost_runs(0)
    store.ingest(
        [
            now_batch("alpha", temp_c=44.6, thermal_status=2, advice__throttling=1),
            now_batch("zulu", temp_c=58, thermal_status=5, advice__throttling=1),
            now_batch("cool", temp_c=30),
            now_batch("soon", temp_c=40, advice__time_to_throttle_s=120),
            now_batch("blind", fps=60),
            now_batch("backlog", 3600, temp_c=30),
            now_batch("deleted", temp_c=30),
            now_batch("done", temp_c=70) | {"end": "done"},
        ]
    )
    store.delete_run("deleted")
    store.ingest([now_batch("deleted", seq=1, temp_c=30)])
    fleet = {device["id"]: device for device in api.get("/v1/devices?order=trouble").json()}
    assert list(fleet) == ["deleted", "lost", "backlog", "zulu", "alpha", "blind", "soon", "cool", "done"]
    assert (fleet["backlog"]["stale"], fleet["cool"]["stale"]) == ("1 h ago", None)
    assert "nothing is recorded" in fleet["deleted"]["trouble"]["text"]
    by_name = api.get("/v1/devices").json()
    assert [(device["id"], device["trouble"]["rank"]) for device in by_name[:2]] == [("alpha", 4), ("backlog", 2)]


def test_a_device_is_removed_only_when_nothing_would_be_lost_unasked(store, api, command):
    store.ingest([batch(0, documents={"doctor": {"v": 1}})])
    command("tokens", "new", "phone-1")
    assert command("tokens") == api.get("/v1/tokens").json() != []
    assert "still sending" in api.delete("/v1/devices/phone-1?with_runs=true").text
    store.ingest([batch(1, end="done")])
    assert "has 1 run" in api.delete("/v1/devices/phone-1").text
    store.update_run("run-1", pinned=True)
    assert "is pinned" in api.delete("/v1/devices/phone-1?with_runs=true").text
    store.update_run("run-1", pinned=False)
    assert api.delete("/v1/devices/phone-1?with_runs=true").status_code == 204
    assert (store.devices(), store.runs(), store.tokens(), store.documents("device:phone-1")) == ([], [], [], {})


def test_the_command_revokes_all_of_a_devices_tokens(store, command):
    secrets = [command("tokens", "new", device)["token"] for device in ("a", "a", "b")]
    assert len(command("tokens", "revoke", "a")) == 2
    assert [store.token(secret) is None for secret in secrets] == [True, True, False]


def test_a_captures_counters_keep_their_units(store, api):
    store.ingest([batch(0, names=["Mali GPU:cycles"])])
    store.update_run("run-1", kind="capture", meta={"units": {"Mali GPU:cycles": "cycles"}})
    assert [entry["unit"] for entry in api.get("/v1/runs/run-1/names").json()] == ["cycles"]


def test_a_chart_has_a_gap_only_where_the_summary_has_one(store, api):
    store.ingest([batch(0, rows=[[t_s, 30] for t_s in (0, 1, 2, 3, 7, 8, 9, 15, 16)])])
    assert api.get("/v1/runs/run-1/series").json()["series"]["temp_c"]["gaps"] == [[9, 15]]


def test_health_fails_when_ingest_would(tmp_path):
    with open_store(tmp_path / "store") as store:
        api = api_client(store)
        assert api.get("/healthz").status_code == 200
        shutil.move(tmp_path / "store", tmp_path / "old")
        shutil.copytree(tmp_path / "old", tmp_path / "store")
        assert api.get("/healthz").status_code == api.post("/v1/ingest", content=body(batch(0))).status_code == 503


def test_a_failed_backup_leaves_nothing_that_passes_for_a_store(store, tmp_path, command):
    store.ingest([batch(0, rows=[[n, n**2 / 7] for n in range(200_000)], end="done")])

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    backup = str(tmp_path / "backup")
    assert subprocess.run([*HEATSOAK, "store", "backup", backup], preexec_fn=limit_files).returncode == 2
    assert "there is no store" in command("store", "info", "--store", backup, status=2)
    assert "there is no store" in command("store", "move", str(tmp_path / "new"), "--store", backup, status=2)
    assert command("store", "backup", backup)["runs"] == 1


def test_an_import_takes_the_place_of_an_unfinished_one(store):
    abandoned = store.new_run(Run("log", "board", "log", name="first"))
    abandoned.__enter__().put_document("left", {})
    with store.new_run(Run("log", "board", "log", name="second")), pytest.raises(NotFound, match="cleared away"):
        abandoned.__exit__(None, None, None)
    assert (store.run("log").name, store.documents("run:log")) == ("second", {})


def test_a_small_body_cannot_ask_for_much_work(store, api):
    names = [f"s{n}" for n in range(limits.SERIES_PER_RUN - 1)]
    wide = [batch(0, f"run-{n}", names=names, rows=[[0] * (len(names) + 1)], end="done") for n in range(10)]
    many = [batch(0, f"run-{n}") for n in range(limits.RUNS_PER_REQUEST + 1)]
    rivals = [batch(0, rows=[[n / 1000, 30], [9, 30]]) for n in range(limits.RUNS_PER_REQUEST + 1)]
    for n, one in enumerate(rivals):
        one["clock"]["boot_id"] = str(n)
    most_runs = limits.RUNS_PER_REQUEST
    for batches, limit in ((wide, limits.SERIES_PER_REQUEST), (many, most_runs), (rivals, most_runs)):
        reply = api.post("/v1/ingest", content=body(*batches))
        assert (reply.status_code, f"at most {limit}" in reply.text, store.runs()) == (413, True, [])


def test_one_jobs_backlog_or_bug_holds_up_no_other(store, caplog):
    done = []

    def endless(_):
        while True:
            yield "go on", lambda: time.sleep(0.001)

    def faulty(_):
        yield "divide", lambda: 1 / 0
        yield "go on", lambda: done.append(True)

    with jobs.running(store, [jobs.Job("old", endless, 0), jobs.Job("live", faulty, 0.01)]):
        while len(done) < 3:
            time.sleep(0.01)
    assert "cannot divide" in caplog.text


def test_jobs_notice_what_another_process_imported_or_deleted(store, monkeypatch):
    monkeypatch.setattr(jobs, "_SWEEP_S", 0)
    summaries, profiles = jobs.StoredSummaries(), jobs.Profiles()

    def due():
        return [what for job in (summaries, profiles) for what, _ in job.due(store)]

    assert due() == []
    put_log(store)
    fit = f"fit the profile of {store.run('log').device}"
    assert (due(), due()) == (["summarise run log", fit], [])
    store.delete_run("log")
    assert (due(), due()) == ([fit], [])
