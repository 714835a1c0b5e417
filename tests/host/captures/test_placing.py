from dataclasses import replace

import numpy as np
import pytest

from heatsoak.core.records import Event
from heatsoak_agent.errors import HeatsoakError
from support.alignment_cases import case
from support.apc import CLOCKS, Apc, clocks_at
from support.captures import add_run, imported, pair_at, warned

ANOTHER_BOOT = replace(CLOCKS, wall_ns=CLOCKS.wall_ns + 3000 * 10**9)


def capture(tmp_path, clocks, gpu="G710"):
    apc = Apc(clocks=clocks)
    [active] = apc.mali(gpu, ["GPU_ACTIVE"])
    apc.block([(1, {active: 5}), (2, {active: 5})])
    apc.annotate(apc.marker(0.5, "boss"))
    return apc.write(tmp_path / "boss fight.apc")


def at(t_s):
    return clocks_at(pair_at(0), t_s)


def test_the_right_run_is_found_among_others(tmp_path, store):
    add_run(store, "earlier")
    add_run(store, "later", pairs=[pair_at(t_s, zero_at_s=-1000) for t_s in (0, 300)], simulated=True)
    add_run(store, "other-phone", pairs=[pair_at(0, ANOTHER_BOOT)], device="other")
    result = imported(capture(tmp_path, at(1200.25)), store)
    run = result.run
    assert (run.kind, run.parent, run.offset_s, run.device, run.name, run.simulated) == (
        "capture",
        "later",
        200.25,
        "phone",
        "boss fight",
        True,
    )
    warned(result, "Aligned by the shared clock, to within")


@pytest.mark.parametrize(
    ("clocks", "gpu", "cause"),
    [
        (ANOTHER_BOOT, "G710", "another boot"),
        (at(900), "G710", "5 min after the run's end"),
        (at(-60), "G710", "1 min before the run"),
        (at(10), "G78", "another phone, with a Mali-G78"),
    ],
)
def test_a_misfit_is_refused_by_a_named_run_and_otherwise_stored_unaligned(tmp_path, store, clocks, gpu, cause):
    add_run(store, events=[Event(50, "marker", "boss")], meta={"facts": {"mali": {"product": "Mali-G710"}}})
    with pytest.raises(HeatsoakError, match=cause):
        imported(capture(tmp_path, clocks, gpu), store, run="soak")
    assert store.runs(kinds=["capture"]) == []
    result = imported(capture(tmp_path, clocks, gpu), store)
    assert (result.run.parent, result.run.offset_s) == (None, None)
    warned(result, "not aligned with a run")


def test_two_phones_that_both_fit_are_not_chosen_between(tmp_path, store):
    add_run(store, "a", device="one")
    add_run(store, "b", device="two")
    warned(imported(capture(tmp_path, at(5)), store), "of different devices")
    assert imported(capture(tmp_path, at(5)), store, device="two").run.parent == "b"


def test_a_log_has_no_clocks_so_markers_are_used(tmp_path, store):
    add_run(store, pairs=[], events=[Event(50, "marker", "boss")])
    run = imported(capture(tmp_path, CLOCKS), store, run="soak").run
    assert (run.offset_s, run.meta["alignment"]["method"]) == (49.5, "markers")


@pytest.mark.parametrize(("series", "scale"), [("gpu.active_mhz", 1), ("gpu_util", 1 / 900)])
def test_a_text_export_is_placed_by_correlation(tmp_path, store, series, scale):
    one = next(one for one in map(case, range(10)) if one.tick_s == 1)
    run_series = {series: lambda t_s: np.interp(t_s, one.in_run.t_s, one.in_run.values) * scale}
    add_run(store, duration_s=int(one.in_run.t_s[-1]), series=run_series)
    rows = (
        f"{t_s - 0.02:.3f},{mhz * 20_000:.0f}\n" for t_s, mhz in zip(one.captured.t_s, one.captured.values, strict=True)
    )
    (tmp_path / "timeline.csv").write_text("Index (s),Mali GPU Cycles:GPU active\n" + "".join(rows))
    run = imported(tmp_path / "timeline.csv", store, run="soak").run
    assert run.offset_s == pytest.approx(one.offset_s, abs=1)
    assert run.meta["alignment"]["method"] == "correlation"


def test_a_given_offset_is_obeyed_and_any_doubt_is_said(tmp_path, store):
    add_run(store)
    result = imported(capture(tmp_path, at(100)), store, run="soak", offset_s=40)
    assert result.run.offset_s == 40
    warned(result, "its clock says 100.000 s")
    warned(imported(capture(tmp_path, ANOTHER_BOOT), store, run="soak", offset_s=40), "another boot")
    for options, cause in (({"run": "soak", "offset_s": 4000}, "after the run's end"), ({"offset_s": 4}, "with --run")):
        with pytest.raises(HeatsoakError, match=cause):
            imported(capture(tmp_path, at(100)), store, **options)


@pytest.mark.parametrize("facts", [None, {"mali": "G710"}, {"mali": {"product": 710}, "estimated": 5}])
def test_a_run_with_odd_facts_still_takes_its_capture(tmp_path, store, facts):
    run = add_run(store, meta={"facts": facts})
    assert imported(capture(tmp_path, at(20)), store).run.parent == run.id
