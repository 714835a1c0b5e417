"""Stores agents' batches exactly once.

An agent numbers a run's batches and sends them in order until they are acknowledged. The run's ledger holds the number
expected next and is written in the same transaction as the data, so a batch is either stored and known, or neither.
The acknowledgement is built inside that transaction and leaves only after it has committed.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from heatsoak.core import limits
from heatsoak.core.records import DeviceRecord, Event
from heatsoak.store import commands, device_tokens, documents, runs, work
from heatsoak.store.batches import Batch, Stray, check
from heatsoak.store.database import Connection, Database
from heatsoak.store.errors import Forbidden, Revoked, TooLarge
from heatsoak.store.stream import Refusal, Stream
from heatsoak.store.writers import Sender

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Ack

_REFUSALS_REPORTED = 100


@dataclass(frozen=True)
class Delivery:
    """One request from one agent."""

    batches: Sequence[Batch | Stray]
    #: The revision of the host's profile that the agent has already.
    profile_revision: str | None = None
    sender: Sender = field(default_factory=Sender)

    @classmethod
    def of(cls, raw_batches: Iterable[object], profile_revision: str | None = None) -> Delivery:
        return cls([check(raw) for raw in raw_batches], profile_revision)


def ingest(database: Database, deliveries: Sequence[Delivery], pause: Callable[[], None]) -> list[Ack]:
    """One commit for them all, which is what lets a host fsync for a whole lab."""
    batches = [batch for delivery in deliveries for batch in delivery.batches if isinstance(batch, Batch)]
    run_ids = {run_id for batch in batches for run_id in (batch.run, _split_id(batch))}
    locks = {*map(runs.lock_name, run_ids), *(f"device:{batch.device.id}" for batch in batches)}
    with database.writing(*locks) as db:
        streams: dict[str, Stream] = {}
        acks = [_Receipt(db, delivery, streams).acknowledge(pause) for delivery in deliveries]
        for stream in streams.values():
            stream.save()
    return acks


class _Receipt:
    """One delivery on its way into the transaction's streams."""

    def __init__(self, db: Connection, delivery: Delivery, streams: dict[str, Stream]) -> None:
        self._db = db
        self._delivery = delivery
        self._streams = streams
        self._series: dict[str, int] = {}
        self._work_us = sum(batch.work_us for batch in delivery.batches if isinstance(batch, Batch))

    def acknowledge(self, pause: Callable[[], None]) -> Ack:
        self._check_token()
        ack: Ack = {"acked": {}, "refused": [], "commands": []}
        newest = None
        for batch in self._delivery.batches:
            pause()
            refusal = Refusal(batch.reason) if isinstance(batch, Stray) else self._take(batch)
            if isinstance(batch, Batch) and not (refusal and refusal.stop):
                newest = batch
            if refusal and len(ack["refused"]) < _REFUSALS_REPORTED:
                ack["refused"].append({"run": batch.run, "seq": batch.seq, "reason": refusal.reason})
                if refusal.stop:
                    ack["refused"][-1]["stop"] = refusal.stop
            if batch.run is not None and batch.seq is not None:
                ack["acked"][batch.run] = max(batch.seq, ack["acked"].get(batch.run, 0))
        if newest is not None:
            if newest.end is None:
                ack["commands"] = commands.take(self._db, newest.device.id, newest.run)
            profile = _profile_for(self._db, newest.device)
            if isinstance(profile, dict) and str(profile.get("revision")) != self._delivery.profile_revision:
                ack["profile"] = {"revision": profile.get("revision"), "document": profile.get("document")}
        return ack

    def _check_token(self) -> None:
        """These fail the whole request, so that the agent keeps its data until it has the right token."""
        if (token := self._delivery.sender.token) is None:
            return
        if not device_tokens.exists(self._db, token.id):
            raise Revoked("this device's token was revoked; deploy the agent again")
        for batch in self._delivery.batches:
            if isinstance(batch, Batch) and batch.device.id != token.device:
                raise Forbidden(f"this token is for device {token.device}, not {batch.device.id}; give each its own")

    def _take(self, batch: Batch) -> Refusal | None:
        refusal = self._offer(batch)
        if not (refusal and refusal.elsewhere):
            return refusal
        own = replace(batch, run=_split_id(batch))
        if own.run not in self._streams and not runs.exists(self._db, own.run):
            if not batch.readings:
                return refusal._replace(reason=f"{refusal.reason}; start a new run")
            text = f"These readings were sent as run {batch.run}, but {refusal.reason}."
            own.events = [Event(batch.first_s, "warning", text), *batch.events]
            if batch.seq:
                text = f"What came before this is in run {batch.run}."
                own.events.append(Event(0.0, "gap", text, batch.first_s, {"cause": "split"}))
        return self._offer(own) or refusal._replace(reason=f"{refusal.reason}; its readings are kept as run {own.run}")

    def _offer(self, batch: Batch) -> Refusal | None:
        if batch.run not in self._streams:
            self._streams[batch.run] = Stream(self._db, batch, self._delivery.sender)
        stream = self._streams[batch.run]
        refusal = stream.take(batch, self._delivery.sender)
        # Sealing a run costs by its series, however few bytes asked for it.
        if not (refusal and refusal.stop) and self._series.get(batch.run) != len(stream.ledger.names):
            self._series[batch.run] = len(stream.ledger.names)
            # The decoder cannot count the runs that are split off.
            if len(self._series) > limits.RUNS_PER_REQUEST:
                raise TooLarge(f"a request may hold batches of at most {limits.RUNS_PER_REQUEST} runs")
            if sum(self._series.values()) > limits.SERIES_PER_REQUEST:
                raise TooLarge(f"the runs of one request may hold at most {limits.SERIES_PER_REQUEST} series in all")
            work.check_budget(self._work_us + work.to_seal(len(self._series), sum(self._series.values())))
        return refusal


def _split_id(batch: Batch) -> str:
    """The run that takes the batch if its own turns it away, so that nothing is lost and nothing is mixed."""
    # To the second, since the origin's last digits are rounding; a restart then carries this run on.
    process = f"{batch.run} {batch.key} {batch.clock.boot_id} {round(batch.clock.origin_ns / 1e9)}"
    return f"{batch.run[:55]}-{zlib.crc32(process.encode()):08x}"


def _profile_for(db: Connection, device: DeviceRecord) -> object:
    """Its own, or else that of its model, so that a unit never seen has one with its first reply."""
    own = documents.get(db, f"device:{device.id}", "profile")
    return own or documents.get(db, f"model:{device.model}", "simulated_profile" if device.simulated else "profile")
