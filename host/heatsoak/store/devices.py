"""Rows of devices."""

from __future__ import annotations

import json
import re
import time
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from heatsoak.core.records import DeviceRecord
from heatsoak.store.database import Connection, Row
from heatsoak.store.errors import Conflict, NotFound
from heatsoak.store.text import storable, to_json
from heatsoak_agent.errors import HeatsoakError

RECORD = "devices.id, devices.name, model, devices.simulated, last_seen"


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


def records(rows: list[Row]) -> list[DeviceRecord]:
    """Phones that share a name are told apart by the end of their ids."""
    uses = Counter(row[1] for row in rows)
    return [
        DeviceRecord(id, name if uses[name] == 1 else f"{name} ({id[-6:]})", model, bool(simulated), last_seen)
        for id, name, model, simulated, last_seen, *_ in rows
    ]


def by_name(device: DeviceRecord) -> tuple[str, str]:
    return device.name.casefold(), device.id


def select(db: Connection) -> list[DeviceRecord]:
    rows = db.rows(f"SELECT {RECORD}, facts FROM devices")
    devices = [replace(device, facts=json.loads(row[5])) for device, row in zip(records(rows), rows, strict=True)]
    return sorted(devices, key=by_name)


def names(db: Connection) -> dict[str, str]:
    return {device.id: device.name for device in records(db.rows(f"SELECT {RECORD} FROM devices"))}


def resolve(db: Connection, reference: str) -> DeviceRecord:
    rows = db.rows(f"SELECT {RECORD} FROM devices")
    devices = records(rows)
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
    return {device.id: device.model or device.name for device in records(db.rows(f"SELECT {RECORD} FROM devices"))}


def of_model(db: Connection, model: str) -> list[str]:
    """A device with no record goes by its id."""
    known = models(db)
    return [id for id, its_model in known.items() if its_model == model] + [model] * (model not in known)


def searchable(db: Connection) -> dict[str, tuple[str, str, str]]:
    """Each device's model, name and name as shown, in lower case and with single spaces."""
    rows = db.rows(f"SELECT {RECORD} FROM devices")
    return {
        device.id: (_folded(device.model), _folded(row[1]), _folded(device.name))
        for device, row in zip(records(rows), rows, strict=True)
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
