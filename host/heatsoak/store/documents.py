"""JSON documents, each named within its owner: "run:<id>", "device:<id>", "model:<name>", "host" and so on."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from heatsoak.store.database import Connection, placeholders
from heatsoak.store.text import storable, to_json

_OWNERS_AT_ONCE = 500


def put(db: Connection, owner: str, name: str, document: object) -> None:
    """None removes the document."""
    if document is None:
        db.execute("DELETE FROM documents WHERE owner = ? AND name = ?", storable(owner), storable(name))
    else:
        sql = "INSERT INTO documents VALUES (?, ?, ?) ON CONFLICT (owner, name) DO UPDATE SET body = excluded.body"
        db.execute(sql, storable(owner), storable(name), to_json(document))


def get(db: Connection, owner: str, name: str) -> Any:
    rows = db.rows("SELECT body FROM documents WHERE owner = ? AND name = ?", storable(owner), storable(name))
    return json.loads(rows[0][0]) if rows else None


def owned_by(db: Connection, owner: str) -> dict[str, Any]:
    rows = db.rows("SELECT name, body FROM documents WHERE owner = ?", storable(owner))
    return {name: json.loads(body) for name, body in sorted(rows)}


def of_runs(db: Connection, run_ids: Sequence[str], name: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for start in range(0, len(run_ids), _OWNERS_AT_ONCE):
        owners = [f"run:{storable(id)}" for id in run_ids[start : start + _OWNERS_AT_ONCE]]
        sql = f"SELECT owner, body FROM documents WHERE name = ? AND owner IN ({placeholders(len(owners))})"
        found |= {owner.removeprefix("run:"): json.loads(body) for owner, body in db.rows(sql, name, *owners)}
    return found
