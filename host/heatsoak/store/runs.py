"""Rows of runs.

Besides the states of a `Run`, a row can be `writing` (an import under way) or `deleted` (its data is going or gone,
and the row stays to turn its agent away). Neither is ever shown.
"""

from __future__ import annotations

import json
import math
import secrets
import time
from collections.abc import Callable, Mapping
from typing import Any

from heatsoak.core.records import Run
from heatsoak.store import ledger as ledgers
from heatsoak.store import run_index
from heatsoak.store.database import Connection, Row, placeholders
from heatsoak.store.errors import NotFound
from heatsoak.store.ledger import Ledger
from heatsoak.store.text import storable, to_json
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire

VISIBLE = "state NOT IN ('writing', 'deleted')"
COLUMNS = (
    "runs.id, device, kind, state, name, simulated, runs.started_at, duration_s, samples, tags, pinned, parent,"
    " offset_s, meta"
)
#: The `meta` of a deleted run whose data is all gone.
PURGED = "null"
#: A log with local times and no zone can be dated this far ahead without being wrong.
_TIME_ZONES_S = 86400
_ENCODERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("device", "kind", "state", "name", "parent"), storable),
    **dict.fromkeys(("simulated", "pinned"), int),
    **dict.fromkeys(("started_at", "offset_s"), float),
    **dict.fromkeys(("tags", "meta"), to_json),
}
_IN_LEDGER: dict[str, Callable[[Any], object]] = {"duration_s": float, "samples": int}


def new_run_id() -> str:
    return secrets.token_hex(6)


def lock_name(run_id: str) -> str:
    return "run:" + storable(run_id)


def insert(db: Connection, run: Run, state: str) -> Ledger:
    # A random key needs no sequence, so rows move between engines as they are. Six bytes keep the indexes small.
    ledger = Ledger(secrets.randbits(47), samples=int(run.samples), duration_s=float(run.duration_s))
    values = _encoded({name: getattr(run, name) for name in _ENCODERS} | {"state": state})
    sql = f"INSERT INTO runs (run, id, {', '.join(values)}) VALUES (?, ?, {placeholders(len(values))})"
    db.execute(sql, ledger.run, storable(run.id), *values.values())
    ledgers.save(db, ledger)
    run_index.refresh(db, ledger.run)
    return ledger


def update(db: Connection, key: int, fields: Mapping[str, Any]) -> None:
    if unknown := fields.keys() - _ENCODERS.keys() - _IN_LEDGER.keys():
        raise TypeError(f"a run has no field {unknown.pop()!r} to update")
    counts = {name: encode(fields[name]) for name, encode in _IN_LEDGER.items() if name in fields}
    for table, values in (("runs", _encoded(fields)), ("ledgers", counts)):
        if values:
            db.execute(f"UPDATE {table} SET {' = ?, '.join(values)} = ? WHERE run = ?", *values.values(), key)
    if fields.keys() & run_index.SOURCES:
        run_index.refresh(db, key)
    else:
        touch(db, key)


def touch(db: Connection, key: int) -> None:
    """Tells the background jobs of every host to look at the run again."""
    db.execute("UPDATE runs SET changed_at = ? WHERE run = ?", time.time(), key)


def move_captures(db: Connection, parent: Run) -> None:
    """A capture has its run's device, and starts `offset_s` after it."""
    for key, offset_s in db.rows(f"SELECT run, offset_s FROM runs WHERE parent = ? AND {VISIBLE}", parent.id):
        update(db, key, {"device": parent.device, "started_at": parent.started_at + (offset_s or 0.0)})


def forget(db: Connection, key: int) -> None:
    db.execute("DELETE FROM run_tags WHERE id IN (SELECT id FROM runs WHERE run = ?)", key)
    for table in ("runs", "ledgers"):
        db.execute(f"DELETE FROM {table} WHERE run = ?", key)


def _encoded(fields: Mapping[str, Any]) -> dict[str, object]:
    return {
        name: None if fields[name] is None else encode(fields[name])
        for name, encode in _ENCODERS.items()
        if name in fields
    }


def from_row(row: Row) -> Run:
    id, device, kind, state, name, simulated, started_at, duration_s, samples, tags, pinned, parent, offset_s, meta = (
        row
    )
    return Run(
        *(id, device, kind, state, name, bool(simulated), started_at, duration_s, samples),
        *(json.loads(tags), bool(pinned), parent, offset_s, json.loads(meta)),
    )


def exists(db: Connection, run_id: str) -> bool:
    return bool(db.rows("SELECT 1 FROM runs WHERE id = ?", storable(run_id)))


def changed_since(db: Connection, since: float) -> list[Run]:
    return _select(db, "changed_at >= ? ORDER BY changed_at", since)


def _select(db: Connection, condition: str, *parameters: object) -> list[Run]:
    sql = f"SELECT {COLUMNS} FROM runs JOIN ledgers USING (run) WHERE {VISIBLE} AND {condition}"
    return [from_row(row) for row in db.rows(sql, *parameters)]


def _latest(db: Connection) -> list[Run]:
    """A log that is dated in the future is not the latest while any other run can be."""
    newest = "kind IN ('agent', 'log') AND started_at <= ? ORDER BY started_at DESC, id DESC LIMIT 1"
    return _select(db, newest, time.time() + _TIME_ZONES_S) or _select(db, newest, math.inf)


def resolve(db: Connection, reference: str) -> Run:
    """By id, then "latest", then name, then the start of an id."""
    text = storable(reference)
    found = _select(db, "id = ?", text)
    if not found and text == "latest":
        found = _latest(db)
    if not found and text:
        found = _select(db, "name = ? LIMIT 4", text)
    if not found and wire.is_id(text):
        found = _select(db, "substr(id, 1, ?) = ? LIMIT 4", len(text), text)
    if not found:
        raise NotFound(f"there is no run {reference!r}; 'heatsoak runs' lists them")
    if len(found) > 1:
        ids = ", ".join(run.id for run in found[:3]) + (", …" if len(found) > 3 else "")
        raise HeatsoakError(f"{reference!r} fits several runs ({ids}); give an id")
    return found[0]
