"""A run's events, the notes among them, and its clock pairs."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple

from heatsoak.core.records import ClockPair, Event, Note
from heatsoak.store.database import Connection, placeholders
from heatsoak.store.errors import NotFound
from heatsoak.store.ledger import Ledger
from heatsoak.store.text import storable, to_json
from heatsoak_agent.errors import HeatsoakError


def add(db: Connection, ledger: Ledger, events: Iterable[Event]) -> None:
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


def select(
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


def remove_gaps_ending(db: Connection, key: int, from_s: float, to_s: float) -> None:
    db.execute("DELETE FROM events WHERE run = ? AND kind = 'gap' AND end_s BETWEEN ? AND ?", key, from_s, to_s)


def notes(db: Connection, key: int) -> list[Note]:
    sql = "SELECT number, t_s, end_s, text FROM events WHERE run = ? AND kind = 'note' ORDER BY t_s, number"
    return [Note(*row) for row in db.rows(sql, key)]


def remove_note(db: Connection, key: int, number: int) -> Note:
    for note in notes(db, key):
        if note.id == number:
            db.execute("DELETE FROM events WHERE run = ? AND kind = 'note' AND number = ?", key, number)
            return note
    raise NotFound(f"the run has no note {number}")


def put_note(db: Connection, key: int, note: Note) -> None:
    sql = "INSERT INTO events VALUES (?, 'note', ?, ?, ?, ?, '{}')"
    db.execute(sql, key, note.t_s, note.id, note.end_s, storable(note.text))


def add_clock_pairs(db: Connection, key: int, pairs: Iterable[ClockPair]) -> None:
    rows = [(key, float(pair.t_s), storable(pair.boot_id), *map(int, astuple(pair)[2:])) for pair in pairs]
    db.execute_many("INSERT INTO clocks VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)


def clock_pairs(db: Connection, key: int) -> list[ClockPair]:
    sql = "SELECT t_s, boot_id, raw_ns, mono_ns, boot_ns, wall_ns FROM clocks WHERE run = ? ORDER BY t_s"
    return [ClockPair(*row) for row in db.rows(sql, key)]
