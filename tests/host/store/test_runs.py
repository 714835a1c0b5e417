"""Imported runs, and reading any run back."""

import numpy as np
import pytest

from heatsoak.core.records import ClockPair, Column, DeviceRecord, Event, Run
from heatsoak.store import NotFound, RunQuery, open_store
from heatsoak.store.schema import TABLES
from heatsoak_agent.errors import HeatsoakError
from support import reference_mix
from support.batches import batch


def rows_in(store):
    with store._database.reading() as db:
        return sum(db.rows(f"SELECT count(*) FROM {table}")[0][0] for table in TABLES)


def add_run(store, id, columns=None, **fields):
    with store.new_run(Run(id, **{"device": "phone", "kind": "log", **fields})) as writer:
        writer.append(columns or {})


def test_series_on_their_own_axes_come_back_exactly(store):
    random = np.random.default_rng(0)
    fast_s = (np.arange(-2000, 20_000) / 2000).round(6)
    frames_s = random.uniform(0.008, 0.03, 500).cumsum().round(6)
    columns = {
        "Mali Cycles:GPU active": Column(fast_s, random.integers(0, 2**53, len(fast_s)).astype(float)),
        "frame_ms": Column(frames_s, random.uniform(8, 30, 500)),
        "temp_c": Column(np.array([0.0, 5.0]), np.array([-40.5, 1e-300])),
    }
    with store.new_run(Run("capture", "phone", "capture")) as writer:
        for window in ((None, 2.0001), (2.0002, None)):
            writer.append({name: column.between(*window) for name, column in columns.items()}, samples=7)
    for window in ((None, None), (-0.5, 0.5), (4.9995, 5.0)):
        found = store.read("capture", [*columns, "absent"], *window)
        for name, column in columns.items():
            if len(expected := column.between(*window)):
                assert found[name].t_s.tolist() == expected.t_s.tolist()
                assert found.pop(name).values.tolist() == expected.values.tolist()
        assert found == {}
    assert (store.run("capture").samples, store.run("capture").duration_s) == (14, fast_s[-1])


def test_an_import_is_invisible_until_it_ends_and_does_not_hold_up_phones(store, location):
    with store.new_run(Run("log", "phone", "log")) as writer, open_store(location) as host:
        writer.add_events([Event(0, "marker", "start")])
        assert host.ingest([batch(0)])["acked"] == {"run-1": 0}
        assert [run.id for run in host.runs()] == ["run-1"]
        writer.update(name="late name")
        writer.add_clock_pairs([ClockPair(0, "boot", 1, 2, 3, 2**62)])
    assert store.run("late name").state == "finished"
    assert store.clock_pairs("log") == [ClockPair(0, "boot", 1, 2, 3, 2**62)]


def test_a_failed_import_leaves_nothing(store):
    with pytest.raises(KeyboardInterrupt), store.new_run(Run("log", "phone", "log")) as writer:
        writer.add_events([Event(0, "marker", "start")])
        writer.put_document("missing", {})
        raise KeyboardInterrupt
    assert rows_in(store) == 0


def test_an_id_is_free_again_only_after_its_run_is_deleted(store):
    add_run(store, "same", kind="agent")
    with pytest.raises(HeatsoakError, match="already has a run"):
        add_run(store, "same")
    store.delete_run("same")
    add_run(store, "same", name="again")
    assert store.run("same").name == "again"


def test_runs_are_listed_newest_first_and_filtered(store):
    add_run(store, "aa1", started_at=1, tags={"build": "1", "scene": "x"})
    add_run(store, "aa2", started_at=2, tags={"build": "2", "scene": "x"}, device="other", name="twin")
    add_run(store, "bb3", started_at=3, name="twin")
    add_run(store, "cap", started_at=4, kind="capture", parent="aa1", offset_s=3.5)

    def ids(**filters):
        return [run.id for run in store.runs(**filters)]

    assert ids() == ["bb3", "aa2", "aa1"]
    assert [run.id for run in store.find_runs(RunQuery(), limit=1, offset=1)] == ["aa2"]
    assert ids(device="other") == ids(tags={"scene": "x"}, limit=1) == ["aa2"]
    assert ids(tags={"scene": "x", "build": "1"}) == ["aa1"]
    assert ids(parent="aa1", kinds=["capture"]) == ["cap"]
    assert ids(kinds=[]) == ids(state="live") == []
    assert [store.run(reference).id for reference in ("latest", "b", "aa2")] == ["bb3", "bb3", "aa2"]
    for ambiguous in ("aa", "twin"):
        with pytest.raises(HeatsoakError, match="fits several runs"):
            store.run(ambiguous)
    for unknown in ("", "%", "a_1", "\0"):
        with pytest.raises(NotFound):
            store.run(unknown)
    store.delete_run("aa1")
    assert ids(kinds=None) == ["bb3", "aa2"]


def test_events_are_found_by_kind_and_overlap_and_deleted_in_slices(store):
    with store.new_run(Run("capture", "phone", "capture")) as writer:
        writer.add_events(Event(n / 100, "span", f"pass {n}", n / 100 + 0.02, {"track": "gpu"}) for n in range(5500))
        writer.add_events([Event(30, "marker", "b"), Event(30, "marker", "a")])
    store.add_events("capture", [Event(-1, "note", "before")])
    assert [event.text for event in store.events("capture", ["marker", "note"])] == ["before", "b", "a"]
    assert [event.text for event in store.events("capture", ["span"], 10.005, 10.015)] == [
        "pass 999",
        "pass 1000",
        "pass 1001",
    ]
    assert store.events("capture", limit=2)[1] == Event(0, "span", "pass 0", 0.02, {"track": "gpu"})
    store.delete_run("capture")
    assert rows_in(store) == 0


def test_devices_and_documents_round_trip(store):
    device = DeviceRecord("id", "Galaxy 温", "SM-S911B", True, 12.5, {"gpu": "Xclipse"})
    store.put_device(device)
    assert store.devices() == [store.device("Galaxy 温")] == [device]
    store.put_document("model:x", "fit", {"tau": np.float32(1.5), "bad": [np.inf]})
    assert store.document("model:x", "fit") == {"tau": 1.5, "bad": [None]}
    store.put_document("model:x", "fit", None)
    assert store.documents("model:x") == {}


def test_a_long_live_run_is_drawn_from_rollups_chunks_and_inbox_alike(store):
    t_s = np.delete(np.arange(45_100.0), slice(20_000, 21_000))
    values = (35 + np.sin(t_s / 900)).round(2)
    spikes = [5, 30_000, len(t_s) - 1500, len(t_s) - 1]
    values[spikes] = [91.1, -92.2, 93.3, 94.4]
    parts = np.split(np.column_stack([t_s, values]), 441)
    store.ingest(batch(seq, rows=rows.tolist()) for seq, rows in enumerate(parts))

    assert store.read("run-1", ["temp_c"])["temp_c"].values.tolist() == values.tolist()
    for from_s, to_s in ((None, None), (15_003, 44_000), (30_900, 31_100), (-5, 10**9)):
        raw = Column(t_s, values).between(from_s, to_s)
        drawn = store.overview("run-1", ["temp_c"], from_s, to_s, 500)["temp_c"]
        assert min(len(raw), 400) <= len(drawn.t_s) <= 500
        assert raw.t_s[0] <= drawn.t_s[0] and drawn.t_s[-1] <= raw.t_s[-1]
        assert {*drawn.low, *drawn.high} >= {value for value in raw.values if abs(value) > 90}
        assert np.median(np.abs(drawn.mean - np.interp(drawn.t_s, t_s, values))) < 0.01
        assert not ((drawn.t_s > 20_000) & (drawn.t_s < 20_999)).any()
    assert store.overview("run-1", ["temp_c"], 50_000, 60_000) == {}


def test_a_sparse_series_in_a_long_run_is_given_as_read(store):
    add_run(store, "log", {"battery_level": Column(np.array([1.5, 2.5, 20_000.0]), np.array([1.0, 0.99, 0.2]))})
    drawn = store.overview("log", ["battery_level"])["battery_level"]
    assert (drawn.t_s.tolist(), drawn.bucket_s) == ([1.5, 2.5, 20_000], 0)


def test_the_reference_mix_takes_under_two_bytes_a_value_and_is_exact(tmp_path):
    table = reference_mix.readings(1500)
    with open_store(tmp_path) as store:
        empty = store.size_bytes()
        for seq, rows in enumerate(np.split(table, 150)):
            end = "done" if seq == 149 else None
            store.ingest([batch(seq, names=reference_mix.NAMES, rows=reference_mix.wire_rows(rows), end=end)])
        store.release_space()
        assert (store.size_bytes() - empty) / table[:, 1:].size < 2
        found = store.read("run-1", reference_mix.NAMES)
    assert (np.column_stack([found["zone.sensor0_c"].t_s, *(each.values for each in found.values())]) == table).all()
