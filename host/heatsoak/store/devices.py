"""Rows of devices, the state of each at a glance, and the commands that wait for them."""

from __future__ import annotations

import json
import re
import secrets
import time
import zlib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from heatsoak.core.records import DeviceRecord, State
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Connection, Row
from heatsoak.store.errors import Conflict, NotFound
from heatsoak.store.text import storable, to_json
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Command

#: A command that its phone has not fetched by then would come as a surprise.
_COMMAND_LIFE_S = 600
#: A reply can be lost, so a command is repeated for this long. The agent knows repeats by their id.
_COMMAND_REPEAT_S = 10
#: An agent that was heard from this recently is still sending.
_SENDING_S = 10
_RECORD = "devices.id, devices.name, model, devices.simulated, last_seen"


@dataclass(frozen=True)
class DeviceStatus:
    """A device with what its newest agent run last said. `device.facts` is left empty, to keep a fleet's list small."""

    device: DeviceRecord
    run: str | None
    state: State | None
    latest: dict[str, float]
    advice: dict[str, Any] | None
    health: dict[str, Any] | None
    #: Unix time of the `latest` reading.
    read_at: float | None = None
    #: The usual time between its readings.
    step_s: float = 1.0
    #: The run that its agent is sending has been deleted, so nothing is being recorded.
    refused: bool = False
    throughput_unit: str | None = None


def put(db: Connection, device: DeviceRecord) -> None:
    db.execute(
        "INSERT INTO devices (id, name, model, simulated, last_seen, facts) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET name = excluded.name, model = excluded.model, simulated = excluded.simulated,"
        " last_seen = coalesce(excluded.last_seen, devices.last_seen), facts = excluded.facts",
        *map(storable, (device.id, device.name, device.model)),
        *(int(device.simulated), device.last_seen, to_json(device.facts)),
    )


def seen(db: Connection, device: DeviceRecord, run_id: str) -> None:
    """Notes that an agent has spoken. Facts that it did not repeat are kept."""
    db.execute(
        "INSERT INTO devices VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name,"
        " model = excluded.model, simulated = excluded.simulated, last_seen = excluded.last_seen,"
        " newest_run = excluded.newest_run" + (", facts = excluded.facts" if device.facts else ""),
        *(device.id, device.name, device.model, int(device.simulated), time.time(), run_id, to_json(device.facts)),
    )


def still_sending(db: Connection, device_id: str, run_id: str) -> None:
    db.execute("UPDATE devices SET last_seen = ? WHERE id = ? AND newest_run = ?", time.time(), device_id, run_id)


def _records(rows: list[Row]) -> list[DeviceRecord]:
    """Phones that share a name are told apart by the end of their ids."""
    uses = Counter(row[1] for row in rows)
    return [
        DeviceRecord(id, name if uses[name] == 1 else f"{name} ({id[-6:]})", model, bool(simulated), last_seen)
        for id, name, model, simulated, last_seen, *_ in rows
    ]


def _by_name(device: DeviceRecord) -> tuple[str, str]:
    return device.name.casefold(), device.id


def select(db: Connection) -> list[DeviceRecord]:
    rows = db.rows(f"SELECT {_RECORD}, facts FROM devices")
    devices = [replace(device, facts=json.loads(row[5])) for device, row in zip(_records(rows), rows, strict=True)]
    return sorted(devices, key=_by_name)


def names(db: Connection) -> dict[str, str]:
    return {device.id: device.name for device in _records(db.rows(f"SELECT {_RECORD} FROM devices"))}


def resolve(db: Connection, reference: str) -> DeviceRecord:
    rows = db.rows(f"SELECT {_RECORD} FROM devices")
    devices = _records(rows)
    found = [device for device in devices if device.id == reference] or [
        device for device, row in zip(devices, rows, strict=True) if reference in (device.name, row[1])
    ]
    if not found:
        raise NotFound(f"there is no device {reference!r}")
    if len(found) > 1:
        raise HeatsoakError(
            f"{len(found)} devices are named {reference!r}; give an id: {', '.join(d.id for d in found)}"
        )
    [(facts,)] = db.rows("SELECT facts FROM devices WHERE id = ?", found[0].id)
    return replace(found[0], facts=json.loads(facts))


def imported_as(name: str, model: str) -> DeviceRecord:
    """The record of a device that is known only by the name given to its logs."""
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return DeviceRecord(f"log-{readable}-{zlib.crc32(name.encode(errors='replace')):08x}", name, model)


def models(db: Connection) -> dict[str, str]:
    """Each device's model; one with none goes by its name."""
    return {device.id: device.model or device.name for device in _records(db.rows(f"SELECT {_RECORD} FROM devices"))}


def of_model(db: Connection, model: str) -> list[str]:
    """A device with no record goes by its id."""
    known = models(db)
    return [id for id, its_model in known.items() if its_model == model] + [model] * (model not in known)


def searchable(db: Connection) -> dict[str, tuple[str, str, str]]:
    """Each device's model, name and name as shown, in lower case and with single spaces."""
    rows = db.rows(f"SELECT {_RECORD} FROM devices")
    return {
        device.id: (_folded(device.model), _folded(row[1]), _folded(device.name))
        for device, row in zip(_records(rows), rows, strict=True)
    }


def called(db: Connection, text: str, field: str) -> list[str]:
    """The devices whose "model", or as "device" whose name or id, is this text in any case."""
    return [
        id
        for id, (model, name, shown) in searchable(db).items()
        if _folded(text) in ((model or name,) if field == "model" else (name, shown, id.casefold()))
    ]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def remove(db: Connection, device_id: str) -> None:
    if db.rows("SELECT 1 FROM runs WHERE device = ? AND state <> 'deleted' LIMIT 1", device_id):
        raise Conflict("the device still has runs; delete them first")
    db.execute("DELETE FROM devices WHERE id = ?", device_id)
    db.execute("DELETE FROM documents WHERE owner = ?", f"device:{device_id}")
    for table in ("commands", "device_tokens"):
        db.execute(f"DELETE FROM {table} WHERE device = ?", device_id)


def forget_if_only_imported(db: Connection, device_id: str) -> None:
    """A device that no agent has spoken for goes with its last run."""
    if db.rows("SELECT 1 FROM devices WHERE id = ? AND last_seen IS NULL", device_id):
        with suppress(Conflict):
            remove(db, device_id)


def statuses(db: Connection, device_id: str | None = None) -> list[DeviceStatus]:
    rows = db.rows(
        f"SELECT {_RECORD}, runs.id, state, advice.body, health.body, started_at, newest_run, meta, {ledgers.COLUMNS}"
        " FROM devices"
        " LEFT JOIN runs ON runs.id = newest_run AND state <> 'deleted' LEFT JOIN ledgers ON ledgers.run = runs.run"
        " LEFT JOIN documents advice ON advice.owner = 'run:' || runs.id AND advice.name = 'advice'"
        " LEFT JOIN documents health ON health.owner = 'run:' || runs.id AND health.name = 'health'"
        + ("" if device_id is None else " WHERE devices.id = ?"),
        *(() if device_id is None else (storable(device_id),)),
    )
    found = []
    for device, row in zip(_records(rows), rows, strict=True):
        run, state, advice, health, started_at, newest_run, meta = row[5:12]
        ledger = ledgers.Ledger(0) if run is None else ledgers.from_row(row[12:])
        latest, step_s = ledger.latest_values(), ledger.duration_s / max(ledger.samples - 1, 1)
        advice, health = (body and json.loads(body) for body in (advice, health))
        read_at = started_at + latest["t_s"] if latest else None
        refused = run is None and newest_run is not None and time.time() - (device.last_seen or 0) < _SENDING_S
        unit = json.loads(meta).get("throughput_unit") if "throughput" in latest else None
        unit = unit if isinstance(unit, str) else None
        found.append(DeviceStatus(device, run, state, latest, advice, health, read_at, step_s, refused, unit))
    return sorted(found, key=lambda status: _by_name(status.device))


def queue_command(db: Connection, device_id: str, command: Mapping[str, Any]) -> str:
    command = {"id": secrets.token_hex(6), **command}
    id = storable(str(command["id"]))
    sql = "INSERT INTO commands VALUES (?, ?, ?, NULL, ?) ON CONFLICT DO NOTHING"
    db.execute(sql, storable(device_id), id, time.time(), to_json(command))
    return id


def take_commands(db: Connection, device_id: str, run_id: str) -> list[Command]:
    """What this run's agent should do now. A repeat goes only to the run that got it first."""
    now, due = time.time(), []
    sql = "SELECT id, queued_at, sent_at, body FROM commands WHERE device = ? ORDER BY queued_at"
    for id, queued_at, sent_at, body in db.rows(sql, device_id):
        command = json.loads(body)
        deadline = queued_at + _COMMAND_LIFE_S if sent_at is None else sent_at + _COMMAND_REPEAT_S
        if now > deadline:
            db.execute("DELETE FROM commands WHERE device = ? AND id = ?", device_id, id)
        elif command.get("run") in (None, run_id):
            due.append(command)
            if sent_at is None:
                sql = "UPDATE commands SET sent_at = ?, body = ? WHERE device = ? AND id = ?"
                db.execute(sql, now, to_json(command | {"run": run_id}), device_id, id)
    return due
