"""Readings that no host has taken go into the store before a phone's files are deleted."""

from __future__ import annotations

import tempfile
from pathlib import Path

from heatsoak.phones import assignments, pushed
from heatsoak.phones.phone import Phone
from heatsoak.store import Store
from heatsoak_agent.link import wire
from heatsoak_agent.link.spool import Spool


def rescue_readings(phone: Phone, store: Store) -> int:
    """Returns how many there were. No agent may be running."""
    count = _ingest(assignments.tether_state(phone.id) / "spool", store)
    if phone.exists(pushed.SPOOL):
        with tempfile.TemporaryDirectory(prefix="heatsoak-") as copy:
            phone.pull(pushed.SPOOL, Path(copy))
            count += _ingest(Path(copy), store)
    return count


def _ingest(folder: Path, store: Store) -> int:
    spool, count = Spool(str(folder), say=lambda _line: None), 0
    try:
        while records := spool.peek():
            store.ingest(wire.unpack(record.payload) for record in records)
            spool.acknowledge(records[-1])
            count += sum(record.count for record in records)
    finally:
        spool.close()
    return count
