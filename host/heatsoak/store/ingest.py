"""Stores agents' batches exactly once.

An agent numbers a run's batches and sends them in order until they are acknowledged. The run's ledger holds the lowest
number not yet seen and is written in the same transaction as the data, so a batch is either stored and known, or
neither. The acknowledgement is built inside that transaction and leaves only after it has committed.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from heatsoak.core.records import ClockPair, DeviceRecord, Event, Run
from heatsoak.store import devices, documents, runs, series
from heatsoak.store import ledger as ledgers
from heatsoak.store.batches import Batch, Stray, check
from heatsoak.store.database import Connection, Database
from heatsoak.store.errors import TooLarge

Ack = dict[str, Any]
# Clock pairs are kept this far apart, and at once when the clocks move against each other: suspend, reboot, NTP.
_CLOCK_PAIR_S = 30
_CLOCK_SHIFT_NS = 500_000
_REFUSALS_REPORTED = 100


@dataclass(frozen=True)
class Delivery:
    """One request from one agent."""

    batches: Sequence[Batch | Stray]
    #: The revision of the host's profile that the agent has already.
    profile_revision: str | None = None

    @classmethod
    def of(cls, raw_batches: Iterable[object], profile_revision: str | None = None) -> Delivery:
        return cls([check(raw) for raw in raw_batches], profile_revision)


def ingest(database: Database, deliveries: Sequence[Delivery], pause: Callable[[], None]) -> list[Ack]:
    """One commit for them all, which is what lets a host fsync for a whole lab."""
    batches = [batch for delivery in deliveries for batch in delivery.batches if isinstance(batch, Batch)]
    locks = {runs.lock_name(batch.run) for batch in batches} | {f"device:{batch.device.id}" for batch in batches}
    with database.writing(*locks) as db:
        streams: dict[str, _Stream] = {}
        acks = [_deliver(db, delivery, streams, pause) for delivery in deliveries]
        for stream in streams.values():
            stream.save()
    return acks


def _deliver(db: Connection, delivery: Delivery, streams: dict[str, _Stream], pause: Callable[[], None]) -> Ack:
    acked: dict[str, int] = {}
    refused = []
    newest = None
    for batch in delivery.batches:
        pause()
        if isinstance(batch, Stray):
            reason: str | None = batch.reason
        else:
            if batch.run not in streams:
                streams[batch.run] = _Stream(db, batch)
            reason = streams[batch.run].take(batch)
            newest = batch
        if reason is not None:
            refused.append({"run": batch.run, "seq": batch.seq, "reason": reason})
        if batch.run is not None and batch.seq is not None:
            acked[batch.run] = max(batch.seq, acked.get(batch.run, 0))
    ack: Ack = {"acked": acked, "refused": refused[:_REFUSALS_REPORTED], "commands": []}
    if newest is not None:
        if newest.end is None:
            ack["commands"] = devices.take_commands(db, newest.device.id, newest.run)
        profile = _profile_for(db, newest.device)
        if isinstance(profile, dict) and str(profile.get("revision")) != delivery.profile_revision:
            ack["profile"] = {"revision": profile.get("revision"), "document": profile.get("document")}
    return ack


def _profile_for(db: Connection, device: DeviceRecord) -> object:
    """Its own, or else that of its model, so that a unit never seen has one with its first reply."""
    own = documents.get(db, f"device:{device.id}", "profile")
    return own or documents.get(db, f"model:{device.model}", "simulated_profile" if device.simulated else "profile")


class _Stream:
    """One run during one transaction. What every batch replaces is written once, at the end."""

    def __init__(self, db: Connection, first: Batch) -> None:
        self._db = db
        self._id = first.run
        sql = f"SELECT device, kind, state, {ledgers.COLUMNS} FROM runs JOIN ledgers USING (run) WHERE id = ?"
        if rows := db.rows(sql, first.run):
            self._owner, self._kind, self._stored_state = rows[0][:3]
            self._ledger = ledgers.from_row(rows[0][3:])
        else:
            self._owner, self._kind, self._stored_state = first.device.id, "agent", "live"
            started_at = first.clock.wall_ns / 1e9 - first.clock.t_s
            run = Run(first.run, first.device.id, simulated=first.device.simulated, started_at=started_at)
            self._ledger = runs.insert(db, run, "live")
        self._state = self._stored_state
        self._device: DeviceRecord | None = None
        self._facts: dict[str, Any] = {}
        self._documents: dict[tuple[str, str], object] = {}

    def take(self, batch: Batch) -> str | None:
        """Returns the reason if the batch is refused."""
        if self._state == "deleted":
            return "this run was deleted on the host; start a new one"
        if self._kind != "agent" or self._state == "writing" or self._owner != batch.device.id:
            return "another device's run has this id; start a new run, with a state folder of its own"
        if self._is_repeat(batch):
            return "an earlier run has this id; start a new run" if self._began_again(batch) else batch.fault
        ledger = self._ledger
        since_s = max(ledger.duration_s, ledger.clock_s or 0.0)
        if fault := batch.fault or self._store_values(batch):
            gap = Event(since_s, "gap", f"the host refused a batch: {fault}", max(since_s, batch.clock.t_s))
            runs.add_events(self._db, ledger, [replace(gap, data={"cause": "refused"})])
        runs.add_events(self._db, ledger, batch.events)
        self._keep_clock(batch.clock)
        self._merge_meta(batch)
        ledger.next_seq = max(ledger.next_seq, batch.seq + 1)
        ledger.clock_s = max(ledger.clock_s or 0.0, batch.clock.t_s)
        self._device = batch.device
        self._state = "live" if batch.end is None else "finished"
        self._documents |= {(f"run:{self._id}", name): body for name, body in batch.run_documents.items()}
        self._documents |= {(f"device:{self._owner}", name): body for name, body in batch.device_documents.items()}
        return fault

    def save(self) -> None:
        if self._device is None:
            return
        if self._state == "finished":
            series.settle(self._db, self._ledger)
        if self._state != self._stored_state:
            runs.update(self._db, self._ledger.run, {"state": self._state})
        ledgers.save(self._db, self._ledger)
        devices.seen(self._db, replace(self._device, facts=self._facts), self._id)
        for (owner, name), body in self._documents.items():
            documents.put(self._db, owner, name, body)

    def _is_repeat(self, batch: Batch) -> bool:
        # A phone that lost power can forget batches that it had sent, and use their numbers again for later readings.
        later = self._ledger.clock_s is not None and batch.clock.t_s > self._ledger.clock_s
        return batch.seq < self._ledger.next_seq and not (later and batch.readings)

    def _began_again(self, batch: Batch) -> bool:
        """Whether a seeming repeat was made after the batches that it would repeat: a new agent under an old id."""
        kept, now = ClockPair(*json.loads(self._ledger.kept_clock)), batch.clock
        return now.boot_id == kept.boot_id and now.boot_ns > kept.boot_ns and now.t_s < kept.t_s

    def _store_values(self, batch: Batch) -> str | None:
        ledger = self._ledger
        tables = batch.readings + ([batch.frames] if batch.frames else [])
        try:
            numbers = ledger.numbers([name for table in tables for name in table.names])
        except TooLarge as error:
            return str(error)
        if batch.readings:
            ledger.latest[:] = np.nan
        blocks = []
        for table in tables:
            blocks.append(series.Block(numbers[: len(table.names)], table.t_s, table.cells))
            numbers = numbers[len(table.names) :]
        for block in sorted(blocks, key=lambda block: block.t_s[-1]):
            ledger.latest[block.series] = block.cells[-1]
        rows = sum(len(table.t_s) for table in batch.readings)
        ledger.samples += rows
        if blocks:
            series.add_to_inbox(self._db, ledger, blocks, rows)
        return None

    def _keep_clock(self, now: ClockPair) -> None:
        kept = json.loads(self._ledger.kept_clock)
        if kept is None or _clocks_moved(ClockPair(*kept), now):
            runs.add_clock_pairs(self._db, self._ledger.run, [now])
            self._ledger.kept_clock = json.dumps(astuple(now))

    def _merge_meta(self, batch: Batch) -> None:
        meta = batch.meta | ({} if batch.end is None else {"end": batch.end})
        if not meta and self._state != "finished":
            return
        [(name, tags, stored)] = self._db.rows("SELECT name, tags, meta FROM runs WHERE run = ?", self._ledger.run)
        stored = {key: value for key, value in json.loads(stored).items() if key != "end"}
        fields: dict[str, Any] = {"meta": stored | meta}
        # An agent repeats its name and tags when it resumes; only a change should undo what a user has edited since.
        if meta.get("name", stored.get("name")) != stored.get("name"):
            fields["name"] = meta["name"] or name
        if meta.get("tags", stored.get("tags")) != stored.get("tags"):
            fields["tags"] = json.loads(tags) | meta["tags"]
        runs.update(self._db, self._ledger.run, fields)
        self._facts = meta.get("facts", self._facts)


def _clocks_moved(before: ClockPair, now: ClockPair) -> bool:
    if now.boot_id != before.boot_id or now.t_s - before.t_s >= _CLOCK_PAIR_S:
        return True
    steps = (now.raw_ns - before.raw_ns, now.mono_ns - before.mono_ns, now.wall_ns - before.wall_ns)
    return any(abs(step - (now.boot_ns - before.boot_ns)) > _CLOCK_SHIFT_NS for step in steps)
