"""Versions, migrations, and stores that cannot be used."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from heatsoak.store import NewerFormat, Unavailable, open_store, schema
from heatsoak_agent.errors import HeatsoakError
from support.batches import batch
from support.faults.parts import private_mounts
from support.host import free_port
from support.postgres import PASSWORD


def migrations_with(monkeypatch, *more):
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, *((statements, ()) for statements in more)])


def test_a_store_written_in_format_1_still_reads_and_takes_batches(store, location, tmp_path):
    (tmp_path / "old").mkdir()
    with closing(sqlite3.connect(tmp_path / "old" / "heatsoak.db")) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    with open_store(tmp_path / "old") as old:
        old.copy_to(location)
    store.ingest([batch(3, rows=[[4000.0, 40.0]]), batch(4, rows=[[4001.0, 41.0]])])
    found = store.read("run-1", ["temp_c", "ratio", "mali.Cy"])
    assert found["temp_c"].t_s.tolist() == [0.000001, 1, 2, 4000, 4001]
    assert found["temp_c"].values.tolist() == [38.25, 38.5, 38.75, 40, 41]
    assert found["ratio"].values.tolist() == [1 / 3, 2 / 3, 1 / 7]
    assert found["mali.Cy"].values.tolist() == [2**53, 5, 2**40]
    drawn = store.overview("run-1", ["temp_c"], points=3)["temp_c"]
    assert (drawn.low[0], drawn.high[0], round(drawn.mean[0], 4)) == (38.25, 38.75, 38.5)
    assert [event.text for event in store.events("run-1")] == ["go"]


def test_a_migration_runs_once_and_keeps_the_data(store, location, monkeypatch):
    store.ingest([batch(0)])
    migrations_with(monkeypatch, "CREATE TABLE later (data {blob}); UPDATE runs SET name = name || '+'")
    for _ in range(2):
        with open_store(location) as migrated:
            assert (migrated.run("run-1").name, migrated.latest("run-1")["temp_c"]) == ("+", 30)


def test_a_migration_that_fails_changes_nothing(store, location, monkeypatch):
    store.ingest([batch(0)])
    with monkeypatch.context() as patch:
        migrations_with(patch, "UPDATE runs SET name = 'half done'; DROP TABLE chunks; DROP TABLE no_such_table")
        with pytest.raises((sqlite3.Error, psycopg.Error)):
            open_store(location)
    with open_store(location) as again:
        again.ingest([batch(1, end="done")])
        assert (again.run("run-1").name, len(again.read("run-1", ["temp_c"])["temp_c"])) == ("", 2)


def test_a_newer_store_is_refused_untouched(location, monkeypatch):
    def contents():
        if "://" not in location:
            return {path.name: path.read_bytes() for path in Path(location).iterdir()}
        with psycopg.connect(location) as db:
            return db.execute("SELECT xmin::text, * FROM heatsoak_schema").fetchall()

    with monkeypatch.context() as patch:
        migrations_with(patch, "ALTER TABLE commands RENAME TO trials")
        open_store(location).close()
    before = contents()
    with pytest.raises(NewerFormat, match="upgrade heatsoak"):
        open_store(location)
    assert contents() == before


def test_hosts_starting_together_make_one_store(location):
    def start(number):
        with open_store(location) as store:
            store.ingest([batch(0, run=f"run-{number}")])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start, range(4)))
    with open_store(location) as store:
        assert len(store.runs()) == 4


def test_what_is_not_a_store_is_named_and_left_alone(tmp_path):
    path = tmp_path / "heatsoak.db"
    path.write_bytes(b"holiday photos" * 100)
    with pytest.raises(HeatsoakError, match="is not a heatsoak store"):
        open_store(tmp_path)
    with pytest.raises(HeatsoakError, match="is a file; give a folder"):
        open_store(path)
    assert path.read_bytes() == b"holiday photos" * 100
    with pytest.raises(HeatsoakError, match="not mysql://"):
        open_store("mysql://127.0.0.1/x")


def test_another_programs_tables_are_left_alone(postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as db:
        db.execute("CREATE TABLE events (id int)")
    with pytest.raises(HeatsoakError, match="another program's table 'events'"):
        open_store(url)


def test_no_error_shows_a_database_password(postgres):
    server, nobody = postgres.url().partition("@")[2], f"127.0.0.1:{free_port()}"
    cases = {
        postgres.url("absent"): "does not exist",
        f"postgresql://lab:x{PASSWORD}@{server}": "authentication failed",
        f"postgresql://lab:{PASSWORD}@{nobody}/db": "refused",
        f"postgresql://lab@{nobody}/db?password={PASSWORD}": "refused",
        f"postgresql://lab:%zz{PASSWORD}@{nobody}/db": "malformed",
        f"postgresql://lab:a@{PASSWORD}@{nobody}/db": "malformed",
        f"postgresql://lab:a/{PASSWORD}@{nobody}/db": "malformed",
        f"postgresql:/lab:{PASSWORD}@{nobody}/db": "write a PostgreSQL store as",
        f"host=127.0.0.1 password={PASSWORD}": "write a PostgreSQL store as",
    }
    for url, cause in cases.items():
        with pytest.raises(HeatsoakError, match=cause) as caught:
            open_store(url)
        assert PASSWORD not in str(caught.value) and "\n" not in str(caught.value)


def test_a_store_outlives_a_crash_of_its_server(postgres):
    with open_store(postgres.new_database()) as store, open_store(postgres.new_database()) as idle:
        store.ingest([batch(0)])
        postgres.kill()
        try:
            with pytest.raises(Unavailable):
                store.ingest([batch(1)])
        finally:
            postgres.start()
        store.ingest([batch(0), batch(1)])
        assert (store.run("run-1").samples, idle.runs()) == (2, [])


def test_a_backup_on_a_read_only_disk_can_be_read(tmp_path):
    folder = tmp_path / "a 100% #1 backup?"
    with open_store(folder) as store:
        store.ingest([batch(0, end="done")])
    script = 'mount --bind -o ro "$1" "$1" && heatsoak report run-1 --json --store "$1"'
    script += ' && heatsoak store retain 1 --store "$1"'
    result = subprocess.run([*private_mounts(), "sh", "-c", script, "sh", folder], capture_output=True, text=True)
    assert "run-1" in result.stdout, result.stderr
    assert result.returncode == 2 and "check its disk and permissions" in result.stderr
