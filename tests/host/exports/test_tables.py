"""Each export is read back by the library that its users would use."""

import csv
import json

import pyarrow.csv
import pyarrow.parquet
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from heatsoak.analysis import tabular
from heatsoak.analysis.dataframe import load_run
from heatsoak_agent.errors import HeatsoakError
from support.host import api_client
from support.soaks import command


def present(table, name):
    rows = table.filter(table[name].is_valid())
    return rows["t_s"].to_pylist(), rows[name].to_pylist()


def stored(store, run, name):
    column = store.read(run.id, [name])[name]
    return column.t_s.tolist(), column.values.tolist()


def test_parquet_holds_every_value_across_batches(store, run, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(tabular, "CELLS_PER_BATCH", 1000)
    assert command(capsys, "export", run.id, "-o", tmp_path / "run.parquet").code == 0
    table = pyarrow.parquet.read_table(tmp_path / "run.parquet")
    for name in set(store.series_names(run.id)) - {"frame_ms"}:
        assert present(table, name) == stored(store, run, name)
    assert present(table, "marker")[0] == [10.5, 20]
    assert json.loads(table.schema.metadata[b"heatsoak"])["summary"]["provenance"] == "simulated"


def test_csv_is_exact_and_holds_no_formula(store, run, hostile, capsys, tmp_path):
    command(capsys, "export", run.id, "-o", tmp_path / "run.csv")
    _, formula = hostile
    assert present(pyarrow.csv.read_csv(tmp_path / "run.csv"), f"'{formula}") == stored(store, run, formula)
    with (tmp_path / "run.csv").open(encoding="utf-8", newline="") as file:
        assert [cell for row in csv.reader(file) for cell in row if formula in cell] == [f"'{formula}"] * 2


def test_an_exported_csv_imports_as_the_same_simulated_run(store, run, capsys, tmp_path):
    command(capsys, "export", run.id, "-o", tmp_path / "run.csv")
    [again] = command(capsys, "import", tmp_path / "run.csv", "--json").json
    assert again["simulated"]
    for name in ("temp_c", "fps", "gpu_cap_mhz", "screen.on"):
        assert stored(store, store.run(again["id"]), name) == stored(store, run, name)


def test_a_dataframe_in_one_call(store, run):
    frame = load_run("latest")
    assert frame.loc[100, "fps"] == stored(store, run, "fps")[1][100]
    assert frame.attrs["summary"]["throttled"]
    assert load_run(run.id, store.folder, ["frame_ms"])["frame_ms"].tolist() == stored(store, run, "frame_ms")[1]
    with pytest.raises(HeatsoakError, match="has no series 'nothing'"):
        load_run(run.id, names=["nothing"])


def test_perfetto_trace(store, run, hostile):
    reply = api_client(store).get(f"/v1/runs/{run.id}/export?format=perfetto")
    assert reply.headers["content-disposition"].endswith(f'-{run.id}.pftrace"')
    packets = Trace.FromString(reply.content).packet
    tracks = {p.track_descriptor.uuid: p.track_descriptor for p in packets if p.HasField("track_descriptor")}
    events = [
        (tracks[p.track_event.track_uuid], p.timestamp / 1e9, p.track_event) for p in packets if p.track_event.type
    ]

    def on(name):
        return [(t_s, event) for track, t_s, event in events if track.name == name]

    markup, formula = hostile
    assert [(t_s, event.double_counter_value) for t_s, event in on(formula)] == [(0, 1 / 3), (7, -2), (14, 2**53)]
    assert [(t_s, event.name) for t_s, event in on("marker")] == [(10.5, formula), (20, markup)]
    assert on("throttled")[0][1].type == TrackEvent.TYPE_SLICE_BEGIN
    assert len({event.track_uuid for _, event in on("queue")}) == 2, "overlapping slices may not share a track"
    assert next(track for track in tracks.values() if track.name == "gpu_mhz").counter.unit_name == "MHz"
    [root] = [track for track in tracks.values() if not track.parent_uuid]
    shown = sorted((track for track in tracks.values() if track is not root), key=lambda one: one.sibling_order_rank)
    assert (root.child_ordering, [track.name for track in shown[:2]]) == (root.EXPLICIT, ["fps", "temp_c"])


def test_a_backlog_that_came_after_expiry_is_exported_and_named_so(store, run, capsys, tmp_path):
    store.update_run(run.id, meta=run.meta | {"raw_expired_at": 1.0, "raw_expired_to_s": 400.0})
    outcome = command(capsys, "export", run.id, "-o", tmp_path / "run.csv")
    assert (outcome.code, "up to 400 s have expired" in outcome.err) == (0, True)
    assert "after-400s.csv" in api_client(store).get(f"/v1/runs/{run.id}/export").headers["content-disposition"]
    assert command(capsys, "export", run.id, "-o", tmp_path / "run.heatsoak").code == 2


def test_a_failed_export_leaves_the_old_file(store, run, capsys, tmp_path):
    target = tmp_path / "out/run.csv"
    target.parent.mkdir()
    target.write_text("old", encoding="utf-8")
    assert "has no series 'nothing'" in command(capsys, "export", run.id, "-o", target, "--series", "nothing").err
    store.expire_raw_values(run.id, -1)
    assert "have expired" in command(capsys, "export", run.id, "-o", target).err
    assert [(path.name, path.read_text(encoding="utf-8")) for path in target.parent.iterdir()] == [("run.csv", "old")]
