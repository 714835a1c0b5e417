import io
import shutil
import zipfile
import zlib

import httpx
import numpy as np
import pytest

from heatsoak.core.records import Column, Run
from heatsoak.store import open_store
from support.batches import batch, body
from support.host import api_client, running_host


@pytest.fixture
def api(store):
    return api_client(store)


def test_ingest_takes_plain_and_deflated_bodies_and_hands_over_the_profile(api, store):
    store.put_document("device:phone-1", "profile", {"revision": 2, "document": {"tau": 1}})
    assert api.post("/v1/ingest", content=body(batch(0), batch(1))).json()["profile"]["revision"] == 2
    headers = {"Content-Encoding": "deflate", "X-Heatsoak-Profile": "2"}
    reply = api.post("/v1/ingest", content=zlib.compress(body(batch(1), batch(2))), headers=headers)
    assert reply.json() == {"acked": {"run-1": 2}, "refused": [], "commands": []}
    assert api.get("/v1/runs/run-1").json()["samples"] == 3


def test_a_newer_agent_is_told_to_keep_its_data(api):
    reply = api.post("/v1/ingest", content=body(batch(0, v=2)))
    assert (reply.status_code, "upgrade the host" in reply.json()["detail"]) == (426, True)


def test_devices_come_with_their_live_run_values_and_advice(api, store):
    notes = {"advice": {"throttling": True}, "health": {"gpu": {"state": "denied"}}, "missing": {"fps": "no app"}}
    store.ingest([batch(0, names=["temp_c", "zone.a_c"], rows=[[0, 41.5, 50]], **notes)])
    store.ingest([batch(0, "run-2", "phone-2", end="stopped", advice={"budget": "not one"})])
    live, idle = api.get("/v1/devices").json()
    assert (live["live_run"], live["latest"]) == ("run-1", {"t_s": 0, "temp_c": 41.5})
    assert (live["advice"]["throttling"], idle["advice"]) == (True, None)
    assert (idle["live_run"], idle["run"], idle["state"]) == (None, "run-2", "finished")
    detail = api.get("/v1/devices/phone-1").json()
    assert (detail["latest"]["zone.a_c"], detail["missing"], detail["health"]) == (
        50,
        notes["missing"],
        notes["health"],
    )
    budget = api.get("/v1/devices/phone-1/budget").json()
    assert budget["throttling"] and budget["live"] and 0 <= budget["age_s"] < 60
    assert [api.get(f"/v1/devices/{id}/budget").status_code for id in ("phone-2", "nobody")] == [404, 404]


def test_runs_are_filtered_edited_and_deleted(api, store):
    for number in range(3):
        store.ingest([batch(0, f"run-{number}", f"phone-{number % 2}", meta={"tags": {"build": f"a={number}"}})])

    def ids(query=""):
        return [run["id"] for run in api.get(f"/v1/runs?{query}").json()]

    assert (ids("device=phone-0"), ids("tag=build=a=1"), ids("limit=1&offset=2")) == (
        ["run-2", "run-0"],
        ["run-1"],
        ["run-0"],
    )
    assert all(run["summary"]["verdict"] for run in api.get("/v1/runs").json())
    changed = api.patch("/v1/runs/run-1", json={"name": "<b>night</b>", "pinned": True}).json()
    assert (changed["name"], changed["pinned"], changed["tags"]) == ("<b>night</b>", True, {"build": "a=1"})
    assert api.patch("/v1/runs/run-1", json={"samples": 5}).status_code == 422
    assert [api.delete(f"/v1/runs/{id}").status_code for id in ("latest", "run-1", "run-1")] == [400, 204, 404]
    assert ids() == ["run-2", "run-0"]


def test_notes_join_the_runs_events(api, store):
    store.ingest([batch(9, events=[{"t_s": 2, "kind": "gap", "text": "suspend", "end_s": 5}])])
    assert api.post("/v1/runs/run-1/events", json={"text": "case on"}).json()["t_s"] == 9
    assert [event["kind"] for event in api.get("/v1/runs/run-1/events?from_s=4").json()] == ["gap", "note"]
    assert [event["text"] for event in api.get("/v1/runs/run-1/events?kinds=note,marker").json()] == ["case on"]
    assert api.post("/v1/runs/run-1/events", json={"text": "x", "t_s": 5, "end_s": 4}).status_code == 400


def test_series_keep_spikes_show_gaps_and_say_what_they_are(api, store):
    t_s = np.delete(np.arange(3000.0), slice(1000, 1300))
    values = np.where(t_s == 2222, 77.7, 40.0)
    with store.new_run(Run("log", "phone", "log", meta={"facts": {"estimated": ["gpu_mhz"]}})) as writer:
        writer.append(dict.fromkeys(["temp_c", "gpu_mhz", "zone.a,b_c"], Column(t_s, values)))
    reply = api.get("/v1/runs/log/series?names=temp_c,gpu_mhz,nothing&points=100").json()
    temperature = reply["series"]["temp_c"]
    assert len(temperature["t_s"]) <= 100 and max(temperature["high"]) == 77.7 > max(temperature["values"])
    [(before, after)] = temperature["gaps"]
    assert 960 < before < 1000 and 1300 <= after < 1340
    assert (temperature["unit"], temperature["provenance"]) == ("°C", "measured")
    assert (reply["series"]["gpu_mhz"]["provenance"], reply["absent"]) == ("estimated", ["nothing"])
    raw = api.get("/v1/runs/log/series", params={"names": "zone.a,b_c", "from_s": 2221, "to_s": 2223}).json()
    assert raw["series"]["zone.a,b_c"]["values"] == [40, 77.7, 40]
    assert list(api.get("/v1/runs/log/series").json()["series"]) == ["gpu_mhz", "temp_c"]


def test_values_derived_from_gpu_counters_are_listed_and_served(api, store):
    meta = {"facts": {"mali": {"product": "Mali-G710", "cores": 7}}}
    rows = [[t, 500_000_000, 300_000_000] for t in (0.5, 1.0)]
    store.ingest([batch(0, names=["mali.duration_ns", "mali.MaliGPUActiveCy"], rows=rows, meta=meta)])
    rate = "mali.MaliGPUActiveCy_per_s"
    assert rate in [entry["id"] for entry in api.get("/v1/runs/run-1/names").json()]
    assert api.get(f"/v1/runs/run-1/series?names={rate}").json()["series"][rate]["values"] == [6e8, 6e8]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("points=1000000", "points"),
        ("from_s=nan", "from_s"),
        ("from_s=2&to_s=1", "before it starts"),
        ("names=" + ",".join(map(str, range(129))), "at most 128 series"),
        ("points=20000&names=" + ",".join(map(str, range(26))), "500000 points"),
    ],
)
def test_a_bad_query_gets_one_sentence(api, store, query, cause):
    store.ingest([batch(0)])
    reply = api.get(f"/v1/runs/run-1/series?{query}")
    assert reply.status_code in (400, 422) and cause in reply.json()["detail"]


def test_the_host_serves_its_agent_and_no_page_that_needs_another_site(api):
    assert "heatsoak_agent/cli.py" in zipfile.ZipFile(io.BytesIO(api.get("/agent.pyz").content)).namelist()
    assert [api.get(path).status_code for path in ("/healthz", "/docs", "/redoc")] == [200, 404, 404]


def test_a_blank_parameter_counts_as_not_given(api, store):
    store.ingest([batch(0)])
    for path, blanks in (("/v1/runs/run-1/series", "names=&from_s=&to_s=&points="), ("/v1/runs", "device=&limit=")):
        assert api.get(f"{path}?{blanks}").json() == api.get(path).raise_for_status().json()


def test_head_is_answered_as_get_is_but_with_no_body(tmp_path):
    with running_host(tmp_path) as host, httpx.Client(base_url=host.url) as client:
        head, whole = client.head("/healthz"), client.get("/healthz")  # a stray body would spoil the second reply
    assert (head.status_code, int(head.headers["content-length"])) == (200, len(whole.content))


def test_json_sent_as_a_form_is_told_which_header_it_lacks(api, store):
    store.ingest([batch(0)])
    headers = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` sends
    reply = api.patch("/v1/runs/run-1", content='{"name": "x"}', headers=headers)
    assert reply.status_code == 422 and "Content-Type: application/json" in reply.text


@pytest.mark.parametrize("made_again", [False, True])
def test_nothing_is_acknowledged_into_a_store_that_was_deleted(api, store, made_again):
    store.ingest([batch(0)])
    shutil.rmtree(store.folder)
    if made_again:
        open_store(store.folder).close()
    reply = api.post("/v1/ingest", content=body(batch(1)))
    assert reply.status_code == 503 and "start" in reply.text
