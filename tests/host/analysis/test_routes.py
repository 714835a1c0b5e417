import pytest

from support.host import api_client
from support.needs import shared
from support.soaks import columns_of, command, put_run, soak, steady


@pytest.fixture
def client(store):
    return api_client(store)


def test_summary_has_figures_ready_to_show(store, client):
    put_run(store, steady(60))
    figures = {one["id"]: one["text"] for one in client.get("/v1/runs/latest/summary").json()["figures"]}
    assert figures.items() >= {"time_to_throttle_s": "not reached", "power_w": "3 W", "completeness": "100%"}.items()
    assert client.get("/v1/runs/nothing/summary").status_code == 404


def test_a_selections_statistics(store, client):
    put_run(store, columns_of(temp_c=range(101)) | {"frame_ms": soak(seconds=100, frames=True).columns["frame_ms"]})
    found = client.get("/v1/runs/latest/stats?from_s=10&to_s=30").json()
    spread = {"count": 21, "min": 10, "p5": 11, "median": 20, "mean": 20, "p95": 29, "max": 30, "unit": "°C"}
    assert found["series"]["temp_c"] == spread
    assert (found["frames"]["count"], found["frames"]["coverage"]) == pytest.approx((1200, 1), rel=0.02)
    assert client.get("/v1/runs/latest/stats?from_s=500").status_code == 200
    assert client.get("/v1/runs/latest/stats?from_s=5&to_s=1").status_code == 400


def test_compare(store, client):
    ids = [put_run(store, steady(fps)).id for fps in (60, 50)]
    assert [side["id"] for side in client.get(f"/v1/compare?runs={','.join(ids)}").json()["runs"]] == ids
    assert client.get(f"/v1/compare?runs={ids[0]}").status_code == 400


def test_trends_mark_a_regression_for_its_model_alone(store, client):
    for build, fps in enumerate((60, 60.5, 59.5, 60, 50, 50, 60)):
        put_run(store, steady(fps), tags={"build": str(build)})
        put_run(store, steady(30, start_c=45 if build == 5 else 30), device="other", model="Model B")
    first, second = client.get("/v1/trends").json()
    assert [point["build"] for point in first["points"] if point["regressions"]] == ["4"]
    assert first["points"][4]["regressions"] == ["sustained_fps", "mj_per_frame"]
    assert [(point["valid"], point["regressions"]) for point in second["points"][4:6]] == [(True, []), (False, [])]
    assert [len(trend["points"]) for trend in client.get("/v1/trends?tag=build=4").json()] == [1]


def test_a_dropped_file_becomes_a_run(client):
    log = b"a,b\n" + b"".join(b"%d,%d\n" % (n, 30 + n // 20) for n in range(100))
    refusal = client.post("/v1/imports?filename=../../night.csv", content=log)
    assert (refusal.status_code, refusal.json()["detail"][:21]) == (400, "night.csv: no column ")
    reply = client.post("/v1/imports?filename=night.csv&column=t_s=a:s&column=temp_c=b", content=log)
    assert (reply.status_code, reply.json()["name"], reply.json()["samples"]) == (201, "night", 100)
    assert [run["id"] for run in client.get("/v1/runs").json()] == [reply.json()["id"]]
    assert "empty" in client.post("/v1/imports?filename=x", content=b"").json()["detail"]


def test_a_runs_report_is_the_same_from_the_command_and_agrees_with_the_page(store, client, capsys):
    put_run(store, soak(seconds=400).columns)
    report = command(capsys, "report", "latest", "--json").json
    assert report == client.get("/v1/runs/latest/report?format=json").json()
    assert report["figures"] == client.get("/v1/runs/latest/summary").json()["figures"]
    assert report["figures"][0]["label"] == "Latest frame rate"
    drawn = [panel["title"] for panel in client.get("/v1/runs/latest/panels").json() if panel["in_report"]]
    html = client.get("/v1/runs/latest/report").text
    assert [title for title in drawn if f"{title} over the run" not in html] == ["Throughput", "Frame time"]


def imported(client, capsys, name):
    [run] = command(capsys, "import", shared(f"corpus/{name}"), "--json").json
    return client.get(f"/v1/runs/{run['id']}").json()


def test_a_real_phone_that_cooled_under_its_limit_is_not_said_to_throttle(client, capsys):
    summary = imported(client, capsys, "traces/pixel7-3d-geardvfs-amb10.csv")["summary"]
    assert not summary["throttled"] and not summary["throttled_spans"]


def test_a_real_phone_s_sustainable_clock_agrees_with_what_it_held(client, capsys):
    """It held 306 MHz at 79% load for 24 minutes, which is 240 MHz of a fully busy GPU."""
    run = imported(client, capsys, "traces/pixel7-3d-stock-amb10.csv")
    clock = run["advice"]["sustainable"]["gpu_mhz"]
    assert 230 < clock["value"] < 400 and clock["low"] < clock["high"]


def test_a_verdict_and_the_figures_under_it_give_one_number(client, capsys):
    run = imported(client, capsys, "traces/pixel8pro-onnx-1280-a.csv")
    assert run["texts"]["sustained_throughput"] in run["summary"]["verdict"]


def test_a_verdict_does_not_set_a_brief_cap_beside_a_share_of_peak_that_denies_it(client, capsys):
    verdict = imported(client, capsys, "logs/galaxys25-zones.json")["summary"]["verdict"]
    assert "in all" in verdict and "of peak" not in verdict


def test_what_if_with_nothing_changed_is_what_a_real_run_did(client, capsys):
    run = imported(client, capsys, "logs/pixel8pro-minutes.csv")
    onset = client.get(f"/v1/runs/{run['id']}/what-if").json()["answer"]["time_to_throttle_s"]
    assert onset["value"] == pytest.approx(run["summary"]["time_to_throttle_s"], abs=20)
