import numpy as np
import pytest

from heatsoak.analysis import recording
from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import Column, Event
from support.builds import frozen, game, put_build
from support.host import api_client
from support.soaks import columns_of, command, put_run, soak


def test_cycles_a_frame_do_not_depend_on_the_room(store):
    cool, warm = (run_summary(store, put_run(store, soak(ambient_c=room_c).columns)) for room_c in (20.0, 30.0))
    assert warm.sustained["fps"].value < 0.9 * cool.sustained["fps"].value
    assert warm.frame_gpu_cycles.value == pytest.approx(cool.frame_gpu_cycles.value, rel=0.003)
    assert cool.frame_gpu_cycles.value == pytest.approx(13.5e6 * 1.01, rel=0.01)


def test_each_scene_has_its_own_figures(store, capsys):
    city = (np.arange(601) // 150) % 2 == 0
    columns = columns_of(temp_c=[30] * 601, fps=np.where(city, 40, 60), gpu__active_mhz=np.where(city, 600, 300))
    markers = [Event(150 * n, "marker", f"scene: {name}") for n, name in enumerate(["City", "Menu"] * 2)]
    run = put_run(store, columns, [*markers, Event(70, "marker", "boss spawned")])
    found = {one.id: (one.visits, one.fps, one.frame_gpu_cycles) for one in run_summary(store, run).scenes}
    assert found == {"City": (2, 40, 15e6), "Menu": pytest.approx((2, 60, 5e6), rel=0.01)}
    assert "City   5 min  40 fps      15 Mcycles" in command(capsys, "report", run.id).out


def test_a_note_is_reported_however_many_markers_come_before_it(store):
    put_run(store, game(), [*(Event(n, "marker", "tick") for n in range(70)), Event(500, "note", "look here")])
    for kind in ("md", "html"):
        report = api_client(store).get(f"/v1/runs/latest/report?format={kind}").text
        assert "look here" in report and "10 later markers" in report


def test_one_reply_has_one_mean(store):
    t_s = np.concatenate([np.arange(100.0), 100 + 4 * np.arange(50.0)])
    put_run(store, {"fps": Column(t_s, np.where(t_s < 100, 60.0, 30.0))})
    found = api_client(store).get("/v1/runs/latest/stats").json()
    assert found["series"]["fps"]["mean"] == found["frames"]["mean_fps"] == pytest.approx(40.1, abs=0.1)


def test_a_long_run_is_read_as_means_and_keeps_its_short_freeze_and_its_peak(store, monkeypatch):
    columns = frozen(game(throttled_fps=50, seconds=3000), 1003, 6)
    columns["temp_c"].values[2000] = 46
    exact = run_summary(store, put_build(store, 1, columns))
    monkeypatch.setattr(recording, "LONGEST_RAW_S", 1000)
    coarse = run_summary(store, put_build(store, 1, columns))
    assert (coarse.hangs, coarse.temperature.max_c, coarse.valid, coarse.frames) == (1, 46, True, exact.frames)
    assert coarse.time_to_throttle_s == pytest.approx(exact.time_to_throttle_s, abs=15)
    assert coarse.sustained["fps"].value == pytest.approx(exact.sustained["fps"].value, rel=0.001)
