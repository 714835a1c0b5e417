import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from heatsoak.analysis import explain as explaining
from heatsoak.analysis.explain.findings import THRESHOLDS
from heatsoak.cli import main
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import ClockPair, Column, Run
from heatsoak.importers import importer_for
from heatsoak.simulator.mali import Mix
from heatsoak.store import open_store
from heatsoak_agent.model import play
from heatsoak_agent.model.sense import Sense
from support.apc import soak_capture
from support.host import api_client
from support.mali.runs import simulated_run, store_rows
from support.needs import ROOT, shared

VSYNCED = {"mhz": 800, "busy": 0.9, "fps": 60}
THROTTLED = {"mhz": 540, "busy": 1.0, "fps": 45}


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path / "store")) as opened:
        yield opened


def explain(*arguments, **interval):
    return explaining.explain(*arguments, **interval).model_dump()


def finding(explanation, name):
    return next(found for found in explanation["findings"] if found["id"] == name)


def numbers(found):
    return {number["label"]: number["value"] for number in found["numbers"]}


def imported(store, path):
    importer_for(path).load(path, store, ImportOptions())
    return store.runs(kinds=("capture",))[0]


@pytest.mark.parametrize(
    ("per_core", "says"),
    [
        ([], "cannot be told whether some cores had no work"),
        ([288_000] * 24, "All cores were idle alike"),
        ([384_000] * 18 + [0] * 6, "6 of 24 cores had little or no work"),
    ],
)
def test_where_the_active_cycles_of_a_g78_mp24_go(store, per_core, says):
    row = {"mali.duration_ns": 1e6, "mali.MaliGPUActiveCy": 400_000, "mali.MaliCoreActiveCy": 24 * 288_000}
    row |= {f"mali.core{core}.MaliCoreActiveCy": cycles for core, cycles in enumerate(per_core)}
    run = store_rows(store, [row], facts={"mali": {"product": "Mali-G78", "cores": 24}})
    cycles = finding(explain(store, run), "cycles")
    assert "112k cycles (28%) are idle" in cycles["text"]
    assert says in cycles["text"]
    assert "includes cycles blocked on memory" in cycles["text"]
    assert numbers(cycles)["Idle, per core"] == 112_000


def test_a_slower_shader_clock_is_not_idle_time(store):
    row = {"mali.duration_ns": 1e6, "mali.MaliGPUActiveCy": 400_000, "mali.MaliCoreActiveCy": 24 * 288_000}
    row |= {"mali.top_cycles": 800_000, "mali.shader_cycles": 600_000}
    run = store_rows(store, [row], facts={"mali": {"product": "Mali-G78", "cores": 24}})
    assert numbers(finding(explain(store, run), "cycles"))["Idle, per core"] == 12_000


@pytest.mark.parametrize("product", ["Mali-G52", "Mali-G78", "Mali-G715", "Mali-G720", "Mali-G2-Pro"])
@pytest.mark.parametrize(
    ("mix", "bound", "unit"),
    [
        (Mix(), "fragment", "arithmetic"),
        (Mix(arithmetic=0.3, texture=0.85), "fragment", "texture"),
        (Mix(arithmetic=0.3, varying=0.7), "fragment", "varying"),
        (Mix(fragment=0.2, non_fragment=0.95, load_store=0.9), "non-fragment", "load/store"),
        (Mix(arithmetic=0.3, memory_stall=0.3), "fragment", "memory bandwidth"),
        (Mix(arithmetic=0.3), "fragment", None),
    ],
)
def test_a_busy_gpu_is_traced_to_a_queue_and_a_unit(store, product, mix, bound, unit):
    explanation = explain(store, simulated_run(store, [THROTTLED | {"mix": mix}] * 3, product=product, cores=4))
    assert (explanation["bound"], explanation["unit"]) == (bound, unit)
    assert ("a lead, not proof" in finding(explanation, "units")["text"]) == (unit is not None)
    assert "has no NX" in finding(explanation, "nx")["text"]


def test_nx_can_be_the_bound(store):
    load = THROTTLED | {"nx_busy": 0.95, "mix": Mix(fragment=0.5)}
    explanation = explain(store, simulated_run(store, [load] * 3, product="Mali-G2-Ultra", cores=12, nx_count=4))
    assert explanation["bound"] == "neural"
    nx = numbers(finding(explanation, "nx"))
    assert (nx["NX busy"], nx["Processing, of active"]) == pytest.approx((0.95, 0.85))


def test_serial_queues_show_as_bubbles(store):
    run = simulated_run(store, [THROTTLED | {"mix": Mix(fragment=0.6, non_fragment=0.38)}] * 3)
    overlap = finding(explain(store, run), "overlap")
    assert overlap["title"] == "The queues leave bubbles"
    assert numbers(overlap)["Bubbles"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("row", "bound"),
    [
        ({"fps": 59.8, "gpu_util": 0.95, "screen.refresh_hz": 60}, "vsync"),
        ({"fps": 59.8, "gpu_util": 0.95, "screen.refresh_hz": 120}, "gpu"),
        ({"fps": 40, "gpu_util": 0.7, "screen.refresh_hz": 120}, "vsync"),
        ({"frame_ms": 33.3}, "vsync"),
        ({"fps": 47, "gpu_util": 0.55}, "cpu"),
        ({"throughput": 12, "gpu_util": 0.3, "cpu_util": 0.6}, "cpu"),
        ({"throughput": 12, "gpu_util": 0.3}, "unknown"),
        ({"throughput": 0}, "unknown"),
        ({"throughput": 0, "gpu_util": 0.01}, "idle"),
        ({"gpu_util": 0.99}, "gpu"),
        ({"gpu_util": 0.01}, "idle"),
        ({"gpu_util": 0.5}, "unknown"),
        ({"fps": 47, "gpu.active_mhz": 300, "gpu.lower_bound_mhz": 305}, "unknown"),
        ({"temp_c": 40}, "unknown"),
    ],
    ids=str,
)
def test_the_bound_without_counters(store, row, bound):
    explanation = explain(store, store_rows(store, [row] * 10))
    assert explanation["bound"] == bound
    assert finding(explanation, "counters")["title"] == "No GPU counters"


def test_work_reported_in_bursts_is_a_rate_over_its_pauses_too(store):
    rows = [
        {"throughput": burst * (second % 10 == 9), "cpu_mhz": mhz}
        for burst, mhz in ((80, 1800), (50, 1200))
        for second in range(500)
    ]
    slowdown = finding(explain(store, store_rows(store, rows)), "slowdown")
    assert slowdown["title"] == "Slower, with a lower CPU clock"
    assert [numbers(slowdown)[f"Rate {when}"] for when in ("before", "now")] == pytest.approx([8, 5], rel=0.1)


def test_a_real_rate_that_only_swings_has_not_slowed(store):
    path = shared("corpus/traces/pixel7-3d-stock-amb30.csv")
    run = importer_for(path).load(path, store, ImportOptions()).run
    assert finding(explain(store, run), "slowdown")["title"] in ("No slowdown", "No clear slowdown")


def test_a_mixed_run_says_so_and_each_part_can_be_asked_about(store):
    run = simulated_run(store, [VSYNCED] * 40 + [THROTTLED] * 61)
    assert "60% GPU-bound and 40% waiting for vsync" in finding(explain(store, run), "bound")["text"]
    assert (explain(store, run, to_s=40)["bound"], explain(store, run, from_s=41)["bound"]) == ("vsync", "fragment")


@pytest.mark.parametrize(
    ("later", "title"),
    [
        (THROTTLED, "Slower from a lower clock"),
        ({"mhz": 800, "busy": 1.0, "fps": 45}, "Slower from more cycles per frame"),
        ({"mhz": 600, "busy": 1.0, "fps": 35}, "Slower from both a lower clock and more cycles per frame"),
        ({"mhz": 675, "busy": 0.8, "fps": 45}, "Slower, but not because of the GPU"),
        ({"mhz": 730, "busy": 0.99, "fps": 60}, "No slowdown"),
    ],
)
@pytest.mark.parametrize("from_s", [None, 31])
def test_a_slowdown_is_put_down_to_the_clock_or_the_cycles(store, later, title, from_s):
    loads = [VSYNCED] * 30 + [later] * 30
    with_counters = simulated_run(store, loads)
    from_files = store_rows(store, [{"fps": x["fps"], "gpu_mhz": x["mhz"], "gpu_util": x["busy"]} for x in loads])
    for run in (with_counters, from_files):
        slowdown = finding(explain(store, run, from_s), "slowdown")
        assert slowdown["title"] == title
        assert numbers(slowdown)["Cycles per frame before"] == pytest.approx(12e6)


def test_a_lower_bound_is_never_taken_for_a_lower_clock(store):
    loads = [VSYNCED] * 30 + [THROTTLED | {"fps": 43}] * 30
    explanation = explain(store, simulated_run(store, loads, clock_file=False), 31)
    assert explanation["bound"] == "unknown"
    assert finding(explanation, "slowdown")["title"] == "Slower, for a cause that cannot be told"


def test_an_estimated_clock_is_labelled(store):
    explanation = explain(store, simulated_run(store, [THROTTLED] * 3, product="Mali-G720", clock_file=False))
    assert explanation["estimated"] == ["gpu_mhz", "gpu_util"]
    assert numbers(finding(explanation, "bound"))["GPU clock (estimated)"] == 540


def test_a_load_that_android_estimated_is_labelled(store):
    run = store_rows(store, [{"fps": 41, "gpu_util": 0.97}] * 5, facts={"estimated": ["gpu_util"]})
    assert numbers(finding(explain(store, run), "bound"))["GPU busy (estimated)"] == pytest.approx(0.97)


def test_a_capture_is_explained_like_a_run(store, tmp_path):
    pair = ClockPair(0.0, "boot", 10**12, 10**12, 10**12, 17 * 10**17)
    explanation = explain(store, imported(store, soak_capture(tmp_path, pair, fps=45, busy=0.98)))
    assert explanation["bound"] in ("gpu", "fragment")
    assert numbers(finding(explanation, "bound"))["GPU busy"] == pytest.approx(0.98, abs=0.01)
    assert numbers(finding(explanation, "cycles"))["Idle share"] == pytest.approx(0.1, abs=0.01)


def test_a_capture_with_no_clock_has_it_estimated_from_its_busy_stretches(store):
    t_s = np.arange(1, 4001) / 1000
    active = np.where(np.arange(4000) % 20 < 12, 800_000.0, 0.0)
    columns = {"mali.MaliGPUActiveCy": active, "mali.duration_ns": np.full(4000, 1e6), "gpu.active_mhz": active / 1000}
    run = Run("capture", "phone", "capture", meta={"facts": {"mali": {"product": "Mali-G78"}}})
    with store.new_run(run) as writer:
        writer.append({name: Column(t_s, values) for name, values in columns.items()}, samples=4000)
    assert numbers(finding(explain(store, run), "bound")) == pytest.approx(
        {"GPU clock (estimated)": 800, "GPU busy (estimated)": 0.6}
    )


@pytest.mark.parametrize("name", ["g780-mali-g78", "g972-mali-g710-agent"])
def test_gatords_captures_of_invented_counts_are_not_explained_away(store, name):
    explanation = explain(store, imported(store, shared(f"corpus/captures/{name}/{name}.apc")))
    assert explanation["bound"] in ("vsync", "unknown")
    assert finding(explanation, "cycles")["title"] == "Idle cycles cannot be told"
    assert "each of the 4 execution cores" in finding(explanation, "cycles")["text"]


def test_the_command_and_the_route_agree(store, tmp_path, capsys):
    run = simulated_run(store, [VSYNCED] * 20 + [THROTTLED] * 20)
    command = ["explain", "latest", "--store", str(tmp_path / "store"), "--from-s", "21"]
    assert main([*command, "--json"]) == 0
    route = f"/v1/runs/{run.id}/explain"
    assert json.loads(capsys.readouterr().out) == api_client(store).get(route, params={"from_s": 21}).json()
    assert main(command) == 0
    assert "GPU-bound, on the fragment queue" in capsys.readouterr().out
    assert main([*command, "--to-s", "5"]) == 2
    assert "before it starts" in capsys.readouterr().err
    assert [api_client(store).get(route, params={"from_s": bad}).status_code // 100 for bad in ("nan", 999)] == [4, 4]


@pytest.mark.parametrize("fps", [40, 45, 48, 72])
def test_a_frame_cap_is_the_same_to_the_advice_and_to_the_explanation(store, fps):
    row = {"fps": fps, "gpu_util": 0.6}
    assert Sense().take(0, row).bound == play.FRAME_CAP
    assert explain(store, store_rows(store, [row] * 10))["bound"] == "vsync"


def test_rows_count_for_the_time_that_they_stand_for(store):
    t_s = np.concatenate([np.arange(0, 100, 1.0), np.arange(100, 400, 4.0)])
    with store.new_run(Run("uneven", "phone", "log")) as writer:
        fps = Column(t_s, np.where(t_s < 100, 57.0, 33.0))
        writer.append({"fps": fps, "gpu_util": Column(t_s, np.ones(len(t_s)))}, len(t_s))
    found = numbers(finding(explain(store, store.run("uneven")), "bound"))
    assert found["Frame rate"] == pytest.approx(39, abs=0.1)


@pytest.mark.parametrize("length_s", [0, 0.03, 0.2, 0.5, 1.2])
def test_a_selection_between_readings_is_explained_by_those_around_it(store, length_s):
    run = simulated_run(store, [VSYNCED] * 10 + [THROTTLED] * 20)
    for from_s in np.linspace(15.05, 15.95, 7):
        found = explain(store, run, from_s, from_s + length_s)
        assert (found["bound"], found["unit"]) == ("fragment", "arithmetic")
        assert found["widened"] == ("from those around it" in finding(found, "bound")["text"])
        assert found["widened"] or length_s > 1
    assert not explain(store, run, 15, 20)["widened"]


def test_readings_across_a_gap_explain_nothing(store):
    rows = [{"fps": 41, "gpu_util": 1}] * 20
    found = explain(store, store_rows(store, rows + [{}] * 60 + rows), 50.1, 50.2)
    assert (found["bound"], found["widened"]) == ("unknown", False)


def test_the_future_of_a_live_run_is_no_error(store):
    run = replace(store_rows(store, [{"fps": 60}] * 5), state="live")
    assert finding(explain(store, run, 120, 240), "bound")["title"] == "Not yet recorded"


def test_a_batch_that_lands_between_reads_loses_no_counters(store, monkeypatch):
    run, read, done = simulated_run(store, [THROTTLED] * 10), store.read, []

    def read_as_it_grows(run_id, names, from_s=None, to_s=None):
        names = list(names)
        first = names == ["mali.duration_ns"] and not done
        done.extend([True] * first)
        return read(run_id, names, from_s, 9 if first else to_s)

    monkeypatch.setattr(store, "read", read_as_it_grows)
    assert explain(store, run)["bound"] == "fragment"
    assert done


@pytest.mark.parametrize(
    "meta",
    [
        {"facts": {"estimated": 5}},
        {"facts": {"estimated": [[], {}]}},
        {"facts": {"mali": {"product": "Mali-G78", "cores": "many", "bus_bytes": [], "l2_slices": -1}}},
        {"target_fps": "sixty"},
    ],
    ids=str,
)
def test_odd_facts_from_an_agent_are_passed_over(store, meta):
    row = {"fps": 41, "gpu_util": 1, "mali.duration_ns": 1e6, "mali.MaliGPUActiveCy": 4e5, "mali.MaliCoreActiveCy": 1e6}
    run = store_rows(store, [row] * 5, **meta)
    assert api_client(store).get(f"/v1/runs/{run.id}/explain").json()["bound"] == "gpu"


def test_the_manual_publishes_every_threshold():
    manual = (ROOT / "docs" / "counters.md").read_text(encoding="utf-8")
    for name, value in asdict(THRESHOLDS).items():
        assert f"| `{name}` | {value:.0%} |" in manual


def test_a_unit_of_work_cannot_steer_the_terminal(store, tmp_path, capsys):
    with store.new_run(Run("job", "phone", meta={"throughput_unit": "\x1b[2Jtokens/s"})) as writer:
        writer.append({"throughput": Column(np.arange(60.0), np.full(60, 20.0))}, samples=60)
    assert main(["explain", "job", "--store", str(tmp_path / "store")]) == 0
    printed = capsys.readouterr().out
    assert "Rate now" in printed
    assert "\x1b" not in printed
