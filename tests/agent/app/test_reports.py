import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatsoak_agent.app import gpu_work
from heatsoak_agent.app.reports import FIELDS
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire
from support.agents import ScriptedDevice, events_of

MS = 1_000_000


@pytest.fixture
def device():
    return ScriptedDevice()


@pytest.fixture
def recorder(device):
    recorder = device.recorder()
    device.advance(10)
    return recorder


def dispatch(device, submit_ms, start_ms, end_ms):
    """Times are milliseconds before now."""
    times = {"submit_ns": submit_ms, "start_ns": start_ms, "end_ns": end_ms}
    return {"label": "nss", **{name: device.now.mono_ns - ago * MS for name, ago in times.items()}}


def test_frames_give_the_rate_and_end_when_they_are_reported(device, recorder):
    recorder.report_app({"frames_ms": [20] * 25})
    device.advance(0.52)  # a little late
    recorder.report_app({"frames_ms": [10] * 50})
    assert recorder.tick()["fps"] == pytest.approx(75)
    batch = recorder.take_batch()
    assert batch["frames"]["ms"] == [20] * 25 + [10] * 50
    assert [batch["frames"]["t_s"][index] for index in (0, 24, 25, -1)] == pytest.approx([9.52, 10, 10.01, 10.5])
    assert "fps" not in batch["missing"]


def test_loading_stands_while_the_app_is_silent_but_not_for_ever_even_if_it_is_repeated(device, recorder):
    recorder.report_app({"state": "loading"})
    device.advance(100)
    assert recorder.tick()["app.loading"] == 1
    device.advance(30)
    recorder.report_app({"state": "loading"})
    assert "app.loading" not in recorder.tick()
    recorder.report_app({"state": "menu"})
    device.advance(1)
    reading = recorder.tick()
    assert (reading["app.loading"], reading["app.menu"]) == (0, 1)


def test_a_scene_is_marked_once_from_when_it_is_played(recorder):
    recorder.report_app({"state": "menu"})
    for state in ("loading", "loading", "playing", "playing", "menu", "playing"):
        recorder.report_app({"state": state, "scene": "City"})
    recorder.report_app({"scene": "Docks"})
    marked = [event["text"] for event in recorder.take_batch()["events"] if event["kind"] == "marker"]
    assert marked == [f"scene: {name}" for name in ("(loading)", "City", "(menu)", "City", "Docks")]
    with pytest.raises(HeatsoakError, match="state must be one of playing, menu, loading"):
        recorder.report_app({"state": "paused"})


def test_a_freeze_of_minutes_is_kept_as_one_frame(device, recorder):
    device.advance(326)
    recorder.report_app({"frames_ms": [326_000, 16]})
    assert recorder.take_batch()["frames"]["ms"] == [326_000, 16]


def test_frames_reported_faster_than_time_passes_are_all_kept_in_order(device, recorder):
    for _ in range(5):
        recorder.report_app({"frames_ms": [16] * 60})
    times = recorder.take_batch()["frames"]["t_s"]
    assert len(times) == 300
    assert times == sorted(set(times))
    assert times[-1] == pytest.approx(10, abs=0.01)


def test_the_apps_frames_replace_the_compositors_until_it_goes_quiet(device, recorder):
    device.values["fps"], device.frames = 30, [(device.now.mono_ns + MS, 33.0)]
    recorder.report_app({"frames_ms": [10] * 100})
    assert (recorder.tick()["fps"], device.told_of_frames) == (100, 1)
    assert 33 not in recorder.take_batch()["frames"]["ms"]
    device.advance(3)
    device.frames = [(device.now.mono_ns - 500 * MS, 33.0)]
    assert recorder.tick()["fps"] == 30
    assert recorder.take_batch()["frames"] == {"t_s": [12.5], "ms": [33]}


def test_rendered_and_presented_rates_stay_apart(device, recorder):
    recorder.report_app({"frames_ms": [1000 / 60] * 60, "rendered_frames": 45})
    values = recorder.tick()
    assert [values[name] for name in ("fps", "app.presented_fps", "app.rendered_fps")] == pytest.approx([60, 60, 45])


def test_presents_give_frame_times_but_no_rendered_rate(device, recorder):
    for _ in range(2):
        device.advance(0.5)
        recorder.report_app({"source": "layer", "presents": [device.now.mono_ns - 25 * MS * ago for ago in range(20)]})
    values = recorder.tick()
    assert values["fps"] == pytest.approx(40)
    assert "app.rendered_fps" not in values
    assert recorder.take_batch()["frames"]["ms"] == pytest.approx([25] * 39)


def test_values_lapse_instead_of_standing_for_ever(device, recorder):
    recorder.report_app({"level": 3, "throughput": 12.5})
    device.advance(20)
    assert recorder.tick().items() >= {"level": 3, "throughput": 12.5}.items()
    device.advance(20)
    assert recorder.tick().keys().isdisjoint({"level", "throughput"})


def test_markers_keep_their_moment_and_lose_control_characters(recorder):
    recorder.report_app({"markers": [{"text": "a\x1b[0m\ud800", "age_ms": 250}, "x" * 5000]})
    first, second = events_of([recorder.take_batch()], "marker")
    assert (first["t_s"], first["text"], len(second["text"])) == (9.75, "a [0m ", 200)


def test_a_flood_of_markers_is_bounded_and_counted(recorder):
    for _ in range(3):
        recorder.report_app({"markers": ["spam"] * 1000})
    dropped, batch = recorder.tick()["app.dropped"], recorder.take_batch()
    assert (len(events_of([batch], "marker")), dropped, len(events_of([batch], "warning"))) == (100, 2900, 1)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"frames_ms": [16, float("nan")]}, "frames_ms"),
        ({"frames_ms": [16] * 2001}, "at most 2000"),
        ({"level": 1.5}, "level"),
        ({"throughput": True}, "throughput"),
        ({"presents": [1_800_000_000 * 10**9]}, "CLOCK_MONOTONIC"),
        ({"dispatches": [{"submit_ns": 10**12, "start_ns": 10**12}]}, "come together"),
        ({"source": "counters"}, "source"),
    ],
)
def test_a_report_with_one_bad_field_changes_nothing(recorder, bad, cause):
    with pytest.raises(HeatsoakError, match=cause):
        recorder.report_app({"markers": ["good"], **bad})
    assert recorder.take_batch() is None


def test_gpu_work_is_totalled_by_the_second_and_overlap_counts_once(device, recorder):
    work = [dispatch(device, 900, 880, 780), dispatch(device, 840, 800, 700)]
    recorder.report_app({"source": "layer", "dispatches": work, "submits": [{"submit_ns": work[0]["submit_ns"]}]})
    device.advance(1)
    totals = {name: value for name, value in recorder.tick().items() if name.startswith("layer.")}
    expected = {"dispatch_hz": 2, "dispatch_util": 0.18, "dispatch_ms": 100, "dispatch_wait_ms": 30, "submit_hz": 1}
    assert totals == pytest.approx({f"layer.{name}": value for name, value in expected.items()})
    span = next(span for span in events_of([recorder.take_batch()], "span") if span["text"] == "nss")
    assert (span["t_s"], span["end_s"], span["data"]["source"]) == (pytest.approx(9.12), pytest.approx(9.22), "layer")
    device.advance(10)
    assert "layer.dispatch_hz" not in recorder.tick()


def test_a_long_run_keeps_only_windows_of_detail(device, recorder):
    for _ in range(150):
        device.advance(1)
        recorder.report_app({"kernels": [dispatch(device, ago, ago, ago - 1) for ago in range(995, 0, -10)]})
        values = recorder.tick()
    assert values["app.kernel_hz"] == 100
    spans = events_of([recorder.take_batch()], "span")
    assert len(spans) == pytest.approx(3 * gpu_work.WINDOW_S * 100, abs=3)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4) | st.just(10**12),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "age_ms", "label", "submit_ns", "start_ns", "end_ns"]), inner)
    ),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(st.sampled_from([*FIELDS, "source"]), ANYTHING, max_size=2), max_size=6))
def test_any_report_is_refused_or_makes_a_clean_batch(reports):
    recorder = ScriptedDevice().recorder()
    for report in reports:
        try:
            recorder.report_app(report)
        except HeatsoakError:
            continue
    recorder.tick()
    assert json.dumps(wire.unpack(wire.pack(recorder.take_batch())), allow_nan=False)
