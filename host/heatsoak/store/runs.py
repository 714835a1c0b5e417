"""Rows of runs, with their events, clock pairs and documents.

Besides the states of a `Run`, a row can be `writing` (an import under way) or `deleted` (its data is going or gone,
and the row stays to turn its agent away). Neither is ever shown.
"""

from __future__ import annotations

import json
import math
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple
from typing import Any

from heatsoak.core.records import ClockPair, Event, Run
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Connection, Row, placeholders
from heatsoak.store.errors import NotFound
from heatsoak.store.ledger import Ledger
from heatsoak.store.text import storable, to_json
from heatsoak_agent.errors import HeatsoakError

VISIBLE = "state NOT IN ('writing', 'deleted')"
_SELECT = (
    "SELECT id, device, kind, state, name, simulated, started_at, duration_s, samples, tags, pinned, parent, offset_s,"
    f" meta FROM runs JOIN ledgers USING (run) WHERE {VISIBLE}"
)
#: The `meta` of a deleted run whose data is all gone.
PURGED = "null"
_NEWEST_FIRST = " ORDER BY started_at DESC, id DESC"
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
    return ledger


def update(db: Connection, key: int, fields: Mapping[str, Any]) -> None:
    if unknown := fields.keys() - _ENCODERS.keys() - _IN_LEDGER.keys():
        raise TypeError(f"a run has no field {unknown.pop()!r} to update")
    counts = {name: encode(fields[name]) for name, encode in _IN_LEDGER.items() if name in fields}
    for table, values in (("runs", _encoded(fields)), ("ledgers", counts)):
        if values:
            db.execute(f"UPDATE {table} SET {' = ?, '.join(values)} = ? WHERE run = ?", *values.values(), key)


def forget(db: Connection, key: int) -> None:
    for table in ("runs", "ledgers"):
        db.execute(f"DELETE FROM {table} WHERE run = ?", key)


def _encoded(fields: Mapping[str, Any]) -> dict[str, object]:
    return {
        name: None if fields[name] is None else encode(fields[name])
        for name, encode in _ENCODERS.items()
        if name in fields
    }


def _from_row(row: Row) -> Run:
    id, device, kind, state, name, simulated, started_at, duration_s, samples, tags, pinned, parent, offset_s, meta = (
        row
    )
    return Run(
        *(id, device, kind, state, name, bool(simulated), started_at, duration_s, samples),
        *(json.loads(tags), bool(pinned), parent, offset_s, json.loads(meta)),
    )


def select(
    db: Connection,
    equal: Mapping[str, str | None],
    kinds: Sequence[str] | None,
    tags: Mapping[str, str] | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Run]:
    """Newest first. `equal` maps a column to the value that it must have, or to None for any."""
    wanted = {column: storable(value) for column, value in equal.items() if value is not None}
    sql = _SELECT + "".join(f" AND {column} = ?" for column in wanted)
    parameters: list[object] = list(wanted.values())
    if kinds is not None:
        sql += f" AND kind IN ({placeholders(len(kinds)) or 'NULL'})"
        parameters += map(storable, kinds)
    sql += _NEWEST_FIRST
    if limit is not None and not tags:
        return [_from_row(row) for row in db.rows(sql + " LIMIT ? OFFSET ?", *parameters, limit, offset)]
    found = [run for run in map(_from_row, db.rows(sql, *parameters)) if (tags or {}).items() <= run.tags.items()]
    return found[offset:][:limit]


def resolve(db: Connection, reference: str) -> Run:
    """By id, then "latest", then name, then the start of an id."""
    text = storable(reference)
    found = select(db, {"id": text}, None)
    if not found and text == "latest":
        found = select(db, {}, ("agent", "log"), limit=1)
    if not found and text:
        found = select(db, {"name": text}, None, limit=4)
    if not found and text:
        found = list(map(_from_row, db.rows(_SELECT + " AND substr(id, 1, ?) = ? LIMIT 4", len(text), text)))
    if not found:
        raise NotFound(f"there is no run {reference!r}; 'heatsoak runs' lists them")
    if len(found) > 1:
        ids = ", ".join(run.id for run in found[:3]) + (", …" if len(found) > 3 else "")
        raise HeatsoakError(f"{reference!r} fits several runs ({ids}); give an id")
    return found[0]


def add_events(db: Connection, ledger: Ledger, events: Iterable[Event]) -> None:
    rows = []
    for number, event in enumerate(events, ledger.events):
        if not math.isfinite(event.t_s):
            raise HeatsoakError(f"the event {event.text!r} has no time")
        end_s = float(event.end_s) if event.end_s is not None and math.isfinite(event.end_s) else None
        data = to_json(event.data) if event.data else "{}"
        rows.append((ledger.run, storable(event.kind), float(event.t_s), number, end_s, storable(event.text), data))
    if rows:
        db.execute_many("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        ledger.events += len(rows)


def events(
    db: Connection, key: int, kinds: Sequence[str] | None, from_s: float, to_s: float, limit: int | None
) -> list[Event]:
    """Those that overlap the window, earliest first."""
    sql = "SELECT t_s, kind, text, end_s, data FROM events WHERE run = ? AND t_s <= ? AND (t_s >= ? OR end_s >= ?)"
    parameters: list[object] = [key, to_s, from_s, from_s]
    if kinds is not None:
        sql += f" AND kind IN ({placeholders(len(kinds)) or 'NULL'})"
        parameters += map(storable, kinds)
    sql += " ORDER BY t_s, number"
    if limit is not None:
        sql += " LIMIT ?"
        parameters.append(limit)
    rows = db.rows(sql, *parameters)
    # One parse for all: a capture has hundreds of thousands of spans.
    extras = json.loads(f"[{','.join(row[4] for row in rows)}]")
    return [Event(row[0], row[1], row[2], row[3], data) for row, data in zip(rows, extras, strict=True)]


def add_clock_pairs(db: Connection, key: int, pairs: Iterable[ClockPair]) -> None:
    rows = [(key, float(pair.t_s), storable(pair.boot_id), *map(int, astuple(pair)[2:])) for pair in pairs]
    db.execute_many("INSERT INTO clocks VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)


def clock_pairs(db: Connection, key: int) -> list[ClockPair]:
    sql = "SELECT t_s, boot_id, raw_ns, mono_ns, boot_ns, wall_ns FROM clocks WHERE run = ? ORDER BY t_s"
    return [ClockPair(*row) for row in db.rows(sql, key)]
