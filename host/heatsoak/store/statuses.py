"""Each device at a glance: what its newest agent run last said."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Any

from heatsoak.core.records import DeviceRecord, State
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Connection
from heatsoak.store.devices import RECORD, by_name, records
from heatsoak.store.text import storable

#: An agent that was heard from this recently is still sending.
_SENDING_S = 10
#: An agent sends a batch every second, so one that has been silent this long is not connected.
SILENT_S = 30.0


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

    @property
    def is_up(self) -> bool:
        return self.state == "live" and time.time() - (self.device.last_seen or 0) < SILENT_S


def select(db: Connection, device_id: str | None = None) -> list[DeviceStatus]:
    rows = db.rows(
        f"SELECT {RECORD}, runs.id, state, advice.body, health.body, started_at, newest_run, meta, {ledgers.COLUMNS}"
        " FROM devices"
        " LEFT JOIN runs ON runs.id = newest_run AND state <> 'deleted' LEFT JOIN ledgers ON ledgers.run = runs.run"
        " LEFT JOIN documents advice ON advice.owner = 'run:' || runs.id AND advice.name = 'advice'"
        " LEFT JOIN documents health ON health.owner = 'run:' || runs.id AND health.name = 'health'"
        + ("" if device_id is None else " WHERE devices.id = ?"),
        *(() if device_id is None else (storable(device_id),)),
    )
    found = []
    for device, row in zip(records(rows), rows, strict=True):
        run, state, advice, health, started_at, newest_run, meta = row[5:12]
        ledger = ledgers.Ledger(0) if run is None else ledgers.from_row(row[12:])
        latest, step_s = ledger.latest_values(), ledger.duration_s / max(ledger.samples - 1, 1)
        advice, health = (body and json.loads(body) for body in (advice, health))
        read_at = started_at + latest["t_s"] if latest else None
        refused = run is None and newest_run is not None and time.time() - (device.last_seen or 0) < _SENDING_S
        unit = json.loads(meta).get("throughput_unit") if "throughput" in latest else None
        unit = unit if isinstance(unit, str) else None
        found.append(DeviceStatus(device, run, state, latest, advice, health, read_at, step_s, refused, unit))
    return sorted(found, key=lambda status: by_name(status.device))
