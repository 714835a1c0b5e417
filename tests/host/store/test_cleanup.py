"""Retention, backup and moving, through `heatsoak store`."""

import json
import threading

import numpy as np
import pytest

from heatsoak.analysis.summary import run_summary
from heatsoak.cli import main
from heatsoak.core.records import Column, Run
from heatsoak.store import cleanup, open_store
from support.batches import batch
from support.host import running_host


@pytest.fixture
def command(capsys):
    def run(*words, code=0):
        assert main(["store", *map(str, words), "--json"]) == code
        output = capsys.readouterr()
        return json.loads(output.out) if code == 0 else output.err

    return run


def record(store, run_id, end="done"):
    rows = [[t, 99.5 if t == 333 else 35, 60] for t in range(1000)]
    store.ingest([batch(0, run_id, rows=rows, names=["temp_c", "fps"], end=end)])


def test_retention_takes_raw_values_and_keeps_rollups_summaries_and_pinned_runs(store, location, command):
    for run_id in ("old", "pinned"):
        record(store, run_id)
    record(store, "live", end=None)
    store.update_run("pinned", pinned=True)
    with store.new_run(Run("its-capture", "phone-1", "capture", parent="pinned")) as writer:
        writer.append({"temp_c": Column(np.zeros(1), np.ones(1))})

    assert command("retain", 30, "--store", location) == {"retention_days": 30, "expired": []}
    assert command("retain", 1e-9, "--store", location)["expired"] == ["old"]

    assert [run.id for run in store.runs(kinds=None) if not store.read(run.id, ["temp_c"])] == ["old"]
    drawn = store.overview("old", ["temp_c"], 300, 400)["temp_c"]
    assert (drawn.bucket_s, drawn.high.max(), drawn.low.min()) == (10, 99.5, 35)
    assert run_summary(store, store.run("old")).sustained["fps"].value == 60
    assert command("retain", "forever", "--store", location) == {"retention_days": None, "expired": []}


def test_retention_gives_the_disk_space_back(tmp_path, command):
    with open_store(tmp_path) as store, store.new_run(Run("log", "phone", "capture")) as writer:
        writer.append({"x": Column(np.arange(500_000) / 2000, np.random.default_rng(0).random(500_000))})
    before = (tmp_path / "heatsoak.db").stat().st_size
    command("retain", 1e-9, "--store", tmp_path)
    assert (tmp_path / "heatsoak.db").stat().st_size < before / 4


@pytest.mark.parametrize("days", ["0", "-1", "nan", "soon"])
def test_a_period_that_would_expire_everything_is_refused(command, days):
    assert "above 0" in command("retain", days, code=2)


def test_work_cut_short_is_finished_by_the_next_sweep(store, tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    record(store, "deleted")
    record(store, "expired")
    with monkeypatch.context() as patch:
        patch.setattr(cleanup, "_empty", killed)
        with pytest.raises(KeyboardInterrupt):
            store.delete_run("deleted")
        with pytest.raises(KeyboardInterrupt):
            store.expire_raw_values("expired", 0)
    importing = store.new_run(Run("abandoned", "phone", "log"))
    importing.__enter__().add_events([])
    monkeypatch.setattr(cleanup, "_ABANDONED_IMPORT_S", 0)
    store.sweep()
    with store._database.reading() as db:
        assert [db.rows(f"SELECT count(*) FROM {table}")[0][0] for table in ("chunks", "rollups", "runs")] == [0, 2, 2]


def test_a_backup_taken_during_ingest_is_a_whole_store(store, location, tmp_path, command):
    record(store, "earlier")
    stop = threading.Event()

    def send():
        for seq in range(1, 100_000):
            store.ingest([batch(seq, rows=[[seq + n / 100, 30] for n in range(100)])])
            if stop.is_set():
                break

    store.ingest([batch(0)])
    phone = threading.Thread(target=send)
    phone.start()
    try:
        assert command("backup", tmp_path / "backup", "--store", location)["runs"] == 2
    finally:
        stop.set()
        phone.join()
    with open_store(tmp_path / "backup") as backup:
        for run in backup.runs():
            assert len(np.unique(backup.read(run.id, ["temp_c"])["temp_c"].t_s)) == run.samples > 0
    assert "already holds data" in command("backup", tmp_path / "backup", "--store", location, code=2)


def test_a_mistyped_store_is_not_backed_up_as_an_empty_one(tmp_path, command):
    assert "there is no store" in command("backup", tmp_path / "backup", "--store", tmp_path / "typo", code=2)
    assert "there is no store" in command("info", "--store", tmp_path / "typo", code=2)


def test_a_live_run_carries_on_after_a_move_to_postgresql(postgres, tmp_path, command):
    url = postgres.new_database()
    with running_host(tmp_path) as host:
        record(host.store, "finished")
        host.store.ingest(batch(seq, advice={"seq": seq}) for seq in range(500))
        before = host.store.runs(), host.store.statuses()
        assert command("info", "--store", tmp_path)["host"] == host.url
        assert "stop it first" in command("move", url, "--store", tmp_path, code=2)
    assert "s3cret" not in str(command("move", url, "--store", tmp_path))
    with open_store(url) as moved:
        assert (moved.runs(), moved.statuses()) == before
        moved.ingest(map(batch, range(490, 510)))
        assert moved.read("run-1", ["temp_c"])["temp_c"].t_s.tolist() == list(range(510))
