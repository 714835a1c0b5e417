"""Closing, expiring and deleting runs. Each job may be cut short at any point, or run by several hosts at once."""

from __future__ import annotations

import json
import time

from heatsoak.core.records import Event
from heatsoak.store import cut_off, devices, digests, run_index, runs, series
from heatsoak.store import events as run_events
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Connection, Database, Row, placeholders
from heatsoak.store.errors import Conflict
from heatsoak.store.schema import RUN_TABLES
from heatsoak.store.text import storable

_ABANDONED_IMPORT_S = 6 * 3600
_ROWS_DELETED_AT_ONCE = 2000
_RAW_TABLES = ("chunks", "axes", "segments")
_IDLE = "SELECT id FROM runs JOIN ledgers USING (run) WHERE written_at < ? AND "
_EXPIRABLE = (
    _IDLE + "state IN ('finished', 'lost') AND pinned = 0 AND expired < segments"
    " AND NOT EXISTS (SELECT 1 FROM runs parents WHERE parents.id = runs.parent AND parents.pinned = 1)"
)


def close_lost(database: Database, silence_s: float) -> list[str]:
    closed = []
    for run_id in _idle(database, "state = 'live'", silence_s):
        with database.writing(runs.lock_name(run_id)) as db:
            if db.rows(_IDLE + "state = 'live' AND id = ?", time.time() - silence_s, run_id):
                ledger = ledgers.load(db, run_id)
                series.settle(db, ledger)
                cut_off.add_gap(db, run_id, ledger)
                ledgers.save(db, ledger, touch=False)
                runs.update(db, ledger.run, {"state": "lost"})
                closed.append(run_id)
    return closed


def expirable(database: Database, age_s: float) -> list[str]:
    with database.reading() as db:
        return [run_id for (run_id,) in db.rows(_EXPIRABLE + " ORDER BY written_at", time.time() - age_s)]


def expire(database: Database, run_id: str, age_s: float) -> bool:
    """Drops the run's raw values, unless it has been pinned or reopened meanwhile."""
    with database.writing(runs.lock_name(run_id)) as db:
        if not db.rows(_EXPIRABLE + " AND id = ?", time.time() - age_s, run_id):
            return False
        ledger = ledgers.load(db, run_id)
        series.settle(db, ledger)
        digests.catch_up(db, ledger, to_the_end=True)
        ledger.expired = ledger.segments
        run_events.add(db, ledger, [Event(0.0, "warning", "Raw values have expired; charts show 10 s rollups.")])
        ledgers.save(db, ledger, touch=False)
        [(meta,)] = db.rows("SELECT meta FROM runs WHERE run = ?", ledger.run)
        expiry = {"raw_expired_at": time.time(), "raw_expired_to_s": ledger.duration_s}
        runs.update(db, ledger.run, {"meta": json.loads(meta) | expiry})
    _drop_expired(database, ledger.run, ledger.expired)
    return True


def delete(database: Database, run_id: str, unless_pinned: bool = False) -> None:
    """The run and its captures vanish at once; their rows go afterwards, a slice at a time."""
    with database.writing(runs.lock_name(run_id)) as db:
        if unless_pinned:
            refuse_pinned(db, run_id)
        doomed = _doom(db, run_id)
    for row in doomed:
        _purge(database, *row)


def refuse_pinned(db: Connection, run_id: str) -> None:
    sql = f"SELECT id FROM runs WHERE (id = ? OR parent = ?) AND pinned = 1 AND {runs.VISIBLE} LIMIT 1"
    for (pinned,) in db.rows(sql, *[storable(run_id)] * 2):
        raise Conflict(f"run {pinned} is pinned; 'heatsoak runs unpin {pinned}' first")


def clear_unfinished(database: Database, run_id: str, key: int | None = None) -> None:
    """Removes what an import or a deletion left under this id; with `key`, only if it is still that import's."""
    with database.writing(runs.lock_name(run_id)) as db:
        sql = f"SELECT run FROM runs WHERE id = ? AND NOT ({runs.VISIBLE})"
        left = [found for (found,) in db.rows(sql, storable(run_id)) if key in (None, found)]
        doomed = _doom(db, run_id) if left else []
    for row in doomed:
        _purge(database, *row)


def _doom(db: Connection, run_id: str) -> list[Row]:
    doomed = db.rows("SELECT run, id, kind FROM runs WHERE id = ? OR parent = ?", *[storable(run_id)] * 2)
    for key, _, _ in doomed:
        runs.update(db, key, {"state": "deleted"})
    return doomed


def add_digests(database: Database, run_id: str) -> None:
    """For a run that an older release stored."""
    with database.reading() as db:
        more = digests.is_behind(db, ledgers.load(db, run_id))
    while more:
        with database.writing(runs.lock_name(run_id)) as db:
            ledger = ledgers.load(db, run_id)
            more = digests.add_next(db, ledger)
            ledgers.save(db, ledger, touch=False)


def sweep(database: Database) -> None:
    """Finishes what a killed process left: imports, deletions and expiries."""
    for run_id in _idle(database, "state = 'writing'", _ABANDONED_IMPORT_S):
        delete(database, run_id)
    with database.writing() as db:
        run_index.add_missing(db)
    with database.reading() as db:
        unpurged = db.rows("SELECT run, id, kind FROM runs WHERE state = 'deleted' AND meta <> ?", runs.PURGED)
        undropped = db.rows(
            "SELECT run, expired FROM ledgers WHERE expired > 0"
            " AND EXISTS (SELECT 1 FROM segments WHERE segments.run = ledgers.run AND segment < expired)"
        )
    for row in unpurged:
        _purge(database, *row)
    for row in undropped:
        _drop_expired(database, *row)


def _idle(database: Database, condition: str, idle_s: float) -> list[str]:
    with database.reading() as db:
        return [run_id for (run_id,) in db.rows(_IDLE + condition, time.time() - idle_s)]


def _drop_expired(database: Database, key: int, segments: int) -> None:
    for table in _RAW_TABLES:
        _empty(database, table, f"run = {key} AND segment < {segments}")


def _purge(database: Database, key: int, run_id: str, kind: str) -> None:
    for table in RUN_TABLES:
        _empty(database, table, f"run = {key}")
    with database.writing(runs.lock_name(run_id)) as db:
        if not db.rows("SELECT 1 FROM runs WHERE run = ?", key):
            return
        db.execute("DELETE FROM documents WHERE owner = ?", f"run:{run_id}")
        [(device_id,)] = db.rows("SELECT device FROM runs WHERE run = ?", key)
        devices.forget_if_only_imported(db, device_id)
        if kind == "agent":
            # The bare row stays, or the agent's next batch would bring the run back without its start.
            db.execute("UPDATE runs SET name = '', tags = '{}', meta = ? WHERE run = ?", runs.PURGED, key)
            db.execute("DELETE FROM run_tags WHERE id = ?", run_id)
            ledgers.save(db, ledgers.Ledger(key))
        else:
            runs.forget(db, key)


def _empty(database: Database, table: str, condition: str) -> None:
    order = RUN_TABLES[table]
    while True:
        with database.writing() as db:
            sql = (
                f"SELECT {order} FROM {table} WHERE {condition} ORDER BY {order} LIMIT 1 OFFSET {_ROWS_DELETED_AT_ONCE}"
            )
            if not (rows := db.rows(sql)):
                db.execute(f"DELETE FROM {table} WHERE {condition}")
                return
            db.execute(
                f"DELETE FROM {table} WHERE {condition} AND ({order}) <= ({placeholders(len(rows[0]))})", *rows[0]
            )
