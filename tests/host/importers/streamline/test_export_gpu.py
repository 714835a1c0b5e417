"""A text export's Mali counters are explained as a capture's are. The titles are those in gatord's own events.xml."""

import pytest

from heatsoak.analysis.explain import explain
from support.captures import add_run, imported, inspected, opened, warned
from support.needs import shared
from support.soaks import command

BUSY = {
    "Mali GPU Cycles:GPU active": 800_000,
    "Mali GPU Cycles:Fragment queue active": 780_000,
    "Mali GPU Cycles:Non-fragment queue active": 200_000,
    "Mali Shader Core Cycles:Execution core active": 3_000_000,
    "Mali Load/Store Unit Cycles:Full reads": 30_000,
    "Mali Texture Unit Cycles:Filtering active [0]": 2_700_000,
    "Mali Clock:Frequency": 800_000_000,
}


def export(tmp_path, columns, rows=3000):
    cells = ",".join(map(str, columns.values()))
    lines = [",".join(["Index (s)", *columns]), *(f"{row / 1000},{cells}" for row in range(rows))]
    (tmp_path / "timeline.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return tmp_path / "timeline.csv"


def test_an_export_is_explained_once_its_gpu_is_named(tmp_path, capsys):
    path, store = export(tmp_path, BUSY), tmp_path / "store"
    warned(inspected(path), "--gpu Mali-")
    assert inspected(path)["mali"] is None
    assert command(capsys, "import", path, "--gpu", "G78", "--shader-cores", 4, "--store", store).code == 0
    found = command(capsys, "explain", "timeline.csv", "--json", "--store", store).json
    assert (found["bound"], found["unit"]) == ("fragment", "texture")
    assert command(capsys, "inspect", path, "--gpu", "Adreno").code == 2


def test_the_run_names_the_gpu(tmp_path, store):
    add_run(store, meta={"facts": {"mali": {"product": "Mali-G78", "cores": 4, "bus_bytes": 16}}})
    capture = imported(export(tmp_path, BUSY), store, run="soak", offset_s=10).run
    assert capture.meta["facts"]["mali"] == {"product": "Mali-G78", "cores": 4, "bus_bytes": 16}
    assert explain(store, capture, None, None).unit == "texture"


def test_counters_that_one_gpu_alone_has_name_it(tmp_path):
    columns = BUSY | {"Mali Shader Core Cycles:Any workload active": 3_100_000, "Mali Constants:Shader Core Count": 4}
    found = inspected(export(tmp_path, columns, rows=3))
    assert (found["mali"]["product"], found["mali"]["cores"]) == ("Mali-G78", 4)
    warned(found, "read as a Mali-G78")
    warned(inspected(export(tmp_path, columns, rows=3), gpu="G720"), "is --gpu right?")


@pytest.mark.parametrize(
    ("executing", "flags"),
    [
        (288_000, {}),
        (288_000, {"gpu": "G78"}),
        (288_000, {"gpu": "G78", "shader_cores": 24}),
        (24 * 288_000, {"gpu": "G78", "shader_cores": 24}),
    ],
    ids=str,
)
def test_older_titles_explain_idle_cycles_whether_they_hold_means_or_sums(tmp_path, store, executing, flags):
    columns = {"Mali GPU Cycles:GPU active": 400_000, "Mali Core Cycles:Execution core active": executing}
    capture = imported(export(tmp_path, columns, rows=3), store, **flags)
    warned(capture, "read as means" if executing < 400_000 else "read as sums")
    [cycles] = [one for one in explain(store, capture.run).findings if one.id == "cycles"]
    for words in ("(28%) are idle", "cache maintenance", "too few workgroups"):
        assert words in cycles.text


def test_older_titles_are_left_out_where_a_mean_cannot_be_told_from_a_sum(tmp_path):
    columns = {"Mali GPU Cycles:GPU active": 400_000, "Mali Core Load/Store Cycles:Full read cycles": 50_000}
    found = inspected(export(tmp_path, columns, rows=3), gpu="G78", shader_cores=24)
    warned(found, "as a mean or as a sum")
    assert "mali.MaliLSFullRd" not in found["mali"]["totals"]


def test_gator_7s_own_capture_comes_to_the_same_totals_from_an_export(tmp_path):
    native = inspected(shared("corpus/captures/g780-mali-g78/g780-mali-g78.apc"))
    sums = {name: one["sum"] / 2 for name, one in native["series"].items() if one["class"] == "delta"}
    sums["Mali GPU Cycles:GPU active"] = sums["Mali Core Cycles:Execution core active"]
    totals = inspected(export(tmp_path, sums, rows=2), gpu="G78", shader_cores=4)["mali"]["totals"]
    assert totals["mali.MaliCoreActiveCy"] == pytest.approx(native["mali"]["totals"]["mali.MaliCoreActiveCy"])


def test_a_real_captures_counters_come_to_the_same_totals_from_an_export(tmp_path):
    apc = shared("corpus/captures/g972-mali-g710-agent/g972-mali-g710-agent.apc")
    native = inspected(apc)
    with opened(apc) as capture:
        sums = {name: native["series"][name]["sum"] / 2 for name, one in capture.series.items() if one.kind == "delta"}
    totals = inspected(export(tmp_path, sums, rows=2), gpu="G710")["mali"]["totals"]
    del totals["mali.duration_ns"]
    assert len(totals) >= 3
    assert totals == pytest.approx({name: native["mali"]["totals"][name] for name in totals})
