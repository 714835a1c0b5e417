"""A store that the first release wrote, migrated where it stands on either engine."""

import lzma
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from heatsoak.core.records import Column, Run
from heatsoak.store import RunQuery, open_store, schema
from heatsoak.store.database import placeholders
from heatsoak.store.engines import database_at
from support.batches import batch
from support.needs import ROOT

NEW_COLUMNS = {"runs": "words workload changed_at", "ledgers": "digested step_origin step_s writers"}
NEW_TABLES = ("run_tags", "digests", "device_tokens")


def in_format_1(source, location, monkeypatch):
    """Puts the rows of a SQLite file into tables of format 1 at `location`."""
    with monkeypatch.context() as patch, closing(database_at(location)) as database:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        database.prepare()
        with database.writing("schema") as db, closing(sqlite3.connect(source)) as old:
            schema.migrate(db, database)
            for table in set(schema.TABLES) - set(NEW_TABLES):
                names = [row[1] for row in old.execute(f"PRAGMA table_info({table})")]
                names = [name for name in names if name not in NEW_COLUMNS.get(table, "").split()]
                rows = old.execute(f"SELECT {', '.join(names)} FROM {table}").fetchall()
                db.execute_many(f"INSERT INTO {table} VALUES ({placeholders(len(names))})", rows)


def test_the_released_store_is_whole_and_can_be_searched(location, tmp_path, monkeypatch):
    released = tmp_path / "released.db"
    released.write_bytes(lzma.decompress((ROOT / "tests/released/1de2286/heatsoak.db.xz").read_bytes()))
    with closing(sqlite3.connect(released)) as old:
        sql = "SELECT id, started_at, samples FROM runs JOIN ledgers USING (run) WHERE state <> 'deleted'"
        expected = sorted(old.execute(sql))
    in_format_1(released, location, monkeypatch)
    with open_store(location) as store:
        runs = store.runs(kinds=None)
        assert sorted((run.id, run.started_at, run.samples) for run in runs) == expected
        assert any(run.tags for run in runs)
        for run in runs:
            assert run in store.find_runs(RunQuery(list(run.tags.items()), workload=run.workload, kinds=None))
            assert run in store.find_runs(RunQuery(text=run.name, kinds=None))
            for name, column in store.read(run.id, ["temp_c", "frame_ms"]).items():
                assert store.spreads(run.id, [name])[name].values.count == len(column)
        assert store.token(store.issue_token("phone")[1]).device == "phone"


def test_old_runs_are_dated_digested_and_carried_on(location, tmp_path, monkeypatch):
    with open_store(tmp_path / "made") as made:
        for run in ("ahead", "behind", "live"):
            made.ingest([batch(0, run), batch(1, run)])
        true_start = made.run("live").started_at
        made.update_run("ahead", started_at=8e9)
        made.update_run("behind", started_at=true_start - 30 * 86400)
        with made.new_run(Run("long", "board", "log")) as writer:
            writer.append({"temp_c": Column(t_s := np.arange(20_000.0), 30 + t_s / 7e3)})
    in_format_1(tmp_path / "made" / "heatsoak.db", location, monkeypatch)
    with open_store(location) as store:
        assert [store.run(id).started_at for id in ("ahead", "behind")] == [true_start] * 2
        assert store.ingest([batch(n, "live") for n in range(4)])["refused"] == []
        assert (store.run("live").samples, store.events("live")) == (4, [])
        before = store.spreads("long", ["temp_c"])["temp_c"]
        store.add_digests("long")
        with store._database.reading() as db:
            assert db.rows("SELECT count(*) FROM digests") == [(5,)]
        after = store.spreads("long", ["temp_c"])["temp_c"]
        assert (after.values.count, after.mean) == pytest.approx((20_000, before.mean))
