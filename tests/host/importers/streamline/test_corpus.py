"""Captures that Arm's gatord wrote, against a separate decoder's output and what the emitting programs logged."""

import json
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from heatsoak.captures.comparable import mali_series
from heatsoak.cli import main
from heatsoak.counters import gator
from heatsoak.importers.capture_contents import contents
from support.captures import inspected, opened, samples_of, warned
from support.needs import shared

NAMES = ["g780-mali-g78", "g972-mali-g710-agent", "g972-soak-2khz", "g972-killed"]


def capture_path(name):
    return next(shared(f"corpus/captures/{name}").glob("*.apc*"))


@pytest.fixture(scope="module", params=NAMES)
def sample(request):
    path = capture_path(request.param)
    expected, truth = (json.loads((path.parent / f"{name}.json").read_text("utf-8")) for name in ("expected", "truth"))
    with ExitStack() as stack:
        capture = stack.enter_context(opened(path))
        yield SimpleNamespace(
            capture=capture,
            found=contents(capture).plain(),
            expected=expected,
            truth=truth,
            whole="killed" not in request.param,
        )


def test_clocks_and_duration(sample):
    stored, clocks = sample.expected["start_clocks"], sample.capture.clocks
    assert (clocks.raw_ns, clocks.mono_ns, clocks.wall_ns) == (
        stored["monotonic_raw_ns"],
        stored["monotonic_ns"],
        stored["realtime_ns"],
    )
    assert clocks.boot_ns == (None if sample.expected["protocol"] == 780 else stored["boottime_ns"])
    assert sample.found["duration_s"] == pytest.approx(sample.expected["duration_s"], abs=1e-9)


def test_every_counter(sample):
    for counter in sample.expected["counters"]:
        name = counter["label"] or f"Unnamed:key {counter['key']:#x}"
        scale = (counter.get("multiplier") or 1) / counter.get("modifier", 1)
        found, samples = sample.found["series"][name], samples_of(sample.capture, name)
        assert found["count"] == counter["count"]
        assert found["sum"] == (counter["sum"] if scale == 1 else pytest.approx(counter["sum"] * scale))
        assert (found["class"], found["unit"]) == (counter["class"] or "unknown", counter["units"] or "")
        assert [value for _, value in samples[:5]] == pytest.approx([raw * scale for raw in counter["first_values"]])
        assert samples[-1] == pytest.approx((counter["last_t_s"], counter["last_value"] * scale))
        assert samples[0][0] == pytest.approx(counter["first_t_s"], abs=1e-9)


def test_perf_counters_and_counters_without_data(sample):
    periods = {one["name"]: (one["samples"], one["period_sum"]) for one in sample.expected["perf"]["samples_by_key"]}
    faults = sample.found["series"].get("Page Faults:Faults")
    assert (faults and (faults["count"], faults["sum"])) == periods.get("PERF_COUNT_SW_PAGE_FAULTS")
    silent = any("without samples: Page Faults:Faults" in warning for warning in sample.found["warnings"])
    assert silent == bool(sample.expected["declared_without_data"])


def test_markers(sample):
    assert sample.found["markers"] == [
        {"t_s": pytest.approx(one["t_s"], abs=1e-9), "text": one["text"]} for one in sample.expected["markers"]
    ]
    logged = {one["text"]: one for one in sample.truth["markers"]}
    for marker in sample.found["markers"]:
        raw_ns = sample.capture.clocks.raw_ns + round(marker["t_s"] * 1e9)
        assert logged[marker["text"]]["raw_before_ns"] <= raw_ns <= logged[marker["text"]]["raw_after_ns"]


def test_jobs_and_channels(sample):
    def row(track, text, start_s, end_s, after=None):
        return track, text, round(start_s * 1e9), end_s and round(end_s * 1e9), after

    expected = [
        row(
            f"{job['view']} / {job['track']}",
            job["name"],
            job["start_s"],
            job["duration_s"] and job["start_s"] + job["duration_s"],
            job["deps"],
        )
        for job in sample.expected["jobs"]
    ] + [
        row(f"{span['group']} / {span['channel_name']}", span["text"], span["start_s"], span["end_s"])
        for span in sample.expected["channel_spans"]
    ]
    found = [
        row(span.data["track"], span.text, span.t_s, span.end_s, span.data.get("after"))
        for span in sample.capture.spans
    ]
    assert sorted(found) == sorted(expected)


def test_activity_switches(sample):
    found = [(t_s, core, value) for core in (0, 1) for t_s, value in samples_of(sample.capture, f"NX:State [{core}]")]
    assert sorted(found) == [(one["t_s"], one["core"], one["activity"]) for one in sample.expected["activity_switches"]]


def test_mali_totals_are_what_the_driver_counted_whether_summed_or_averaged(sample):
    if not sample.whole:
        assert sample.capture.gpu is None
        return
    driver, series = sample.truth["mali"], dict(mali_series(sample.capture.gpu))
    assert {name: sample.found["mali"][name] for name in ("product", "cores", "l2_slices", "bus_bytes")} == {
        "product": driver["gpu"],
        "cores": driver["shader_cores"],
        "l2_slices": driver["l2_slices"],
        "bus_bytes": driver["bus_width_bits"] // 8,
    }
    for counter, logged in driver["counters"].items():
        column = series[gator.lookup(counter).series]
        assert column.values.sum() == logged["total_over_instances"]
        assert [sample.capture.clocks.raw_ns + round(t_s * 1e9) for t_s in column.t_s.tolist()] == driver[
            "sample_raw_ns"
        ]


def test_layer_records_without_render_stages_are_counted():
    found = inspected(capture_path("g972-mali-g710-agent"))
    assert (found["frames"], found["facts"]["workloads"]) == (3, {"render pass": 3, "graph dispatch": 3})
    assert "6 workloads" in warned(found, "no render stages")


def test_a_killed_capture_says_what_it_lost():
    found = inspected(capture_path("g972-killed"))
    assert "4,328 bytes" in warned(found, "cut short")
    warned(found, "captured.xml is missing")


def test_zip_folder_and_command_agree(tmp_path, capsys):
    with zipfile.ZipFile(capture_path("g972-soak-2khz")) as archive:
        archive.extractall(tmp_path)
    assert main(["inspect", "--json", str(capture_path("g972-soak-2khz"))]) == 0
    assert json.loads(capsys.readouterr().out) == inspected(tmp_path)
