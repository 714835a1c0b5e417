"""Commands that wait for a device, to ride on the reply to its next batch."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from heatsoak.store.database import Connection
from heatsoak.store.text import storable, to_json

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Command


#: A command that its phone has not fetched by then would come as a surprise.
_LIFE_S = 600
#: A reply can be lost, so a command is repeated for this long. The agent knows repeats by their id.
_REPEAT_S = 10


def queue(db: Connection, device_id: str, command: Mapping[str, Any]) -> str:
    command = {"id": secrets.token_hex(6), **command}
    id = storable(str(command["id"]))
    sql = "INSERT INTO commands VALUES (?, ?, ?, NULL, ?) ON CONFLICT DO NOTHING"
    db.execute(sql, storable(device_id), id, time.time(), to_json(command))
    return id


def take(db: Connection, device_id: str, run_id: str) -> list[Command]:
    """What this run's agent should do now. A repeat goes only to the run that got it first."""
    now, due = time.time(), []
    sql = "SELECT id, queued_at, sent_at, body FROM commands WHERE device = ? ORDER BY queued_at"
    for id, queued_at, sent_at, body in db.rows(sql, device_id):
        command = json.loads(body)
        deadline = queued_at + _LIFE_S if sent_at is None else sent_at + _REPEAT_S
        if now > deadline:
            db.execute("DELETE FROM commands WHERE device = ? AND id = ?", device_id, id)
        elif command.get("run") in (None, run_id):
            due.append(command)
            if sent_at is None:
                sql = "UPDATE commands SET sent_at = ?, body = ? WHERE device = ? AND id = ?"
                db.execute(sql, now, to_json(command | {"run": run_id}), device_id, id)
    return due
