"""One agent run during one ingest transaction: which batches it takes, and what each changes."""

from __future__ import annotations

import json
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from heatsoak.core import limits
from heatsoak.core.records import ClockPair, DeviceRecord, Event, Run
from heatsoak.store import cut_off, dating, devices, digests, documents, events, runs, series
from heatsoak.store import ledger as ledgers
from heatsoak.store.batches import Batch
from heatsoak.store.database import Connection
from heatsoak.store.errors import TooLarge
from heatsoak.store.writers import Sender, Writer, Writers

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Stop

# Clock pairs are kept this far apart, and at once when the clocks move against each other: suspend, reboot, NTP.
_CLOCK_PAIR_S = 30
_CLOCK_SHIFT_NS = 500_000
#: A killed agent's last word can be this much later than its last batch with nothing lost between them.
_UNSPOOLED_S = 2.0
#: After a power cut with no wall clock, an agent can only guess where its run had got to, by this much.
_POWER_CUT_S = 300.0
_MISSING = "These readings never reached this store: it was restored from a backup, or another host took them."


class Refusal(NamedTuple):
    reason: str
    #: The batch is sound but is a second agent's, and belongs in a run of its own.
    elsewhere: bool = False
    #: No later batch of its agent will be taken either, and it should not go on.
    stop: Stop | None = None


def _turned_away(cause: Stop) -> Refusal:
    reasons = {
        "taken": "an earlier run has this id",
        "finished": "a finished run has this id, and an agent's token cannot change it",
        "copied": "another agent, with a copy of this one's state folder, is writing this run",
    }
    return Refusal(reasons[cause], elsewhere=True, stop=cause)


class Stream:
    """What every batch replaces is written once, by `save`."""

    def __init__(self, db: Connection, first: Batch, sender: Sender) -> None:
        self._db = db
        self._id = first.run
        sql = (
            f"SELECT device, kind, state, started_at, {ledgers.COLUMNS} FROM runs JOIN ledgers USING (run) WHERE id = ?"
        )
        #: The run as it was stored, and its fields as they should be left; read only when one changes.
        self._edited: tuple[Run, dict[str, Any]] | None = None
        if rows := db.rows(sql, first.run):
            self._owner, self._kind, self._stored_state, self._started_at = rows[0][:4]
            self.ledger = ledgers.from_row(rows[0][4:])
            self._writers = Writers.of(self.ledger)
        else:
            self._owner, self._kind, self._stored_state = first.device.id, "agent", "live"
            self._started_at = dating.at_first(first.clock)
            run = Run(first.run, first.device.id, simulated=first.device.simulated, started_at=self._started_at)
            self.ledger = runs.insert(db, run, "live")
            self._writers = Writers(first.key, sender.token is not None)
            self._date(self._started_at, first.clock, is_new=True)
        self._state = self._stored_state
        self._stored_times = series.StoredTimes(db, self.ledger)
        self._device: DeviceRecord | None = None
        self._facts: dict[str, Any] = {}
        self._documents: dict[tuple[str, str], object] = {}
        self._newest_clock: ClockPair | None = None
        self._has_rejected = False

    def take(self, batch: Batch, sender: Sender) -> Refusal | None:
        if self._state == "deleted":
            self._device = batch.device if batch.device.id == self._owner else None
            return Refusal("this run was deleted on the host; start a new one")
        if self._kind != "agent" or self._state == "writing" or self._owner != batch.device.id:
            reason = "another device's run has this id; start a new run, with a state folder of its own"
            return Refusal(reason, stop="taken")
        if not self._writers.admits(batch.key, sender):
            return _turned_away("taken")
        writer = self._writers.find(batch.clock)
        if writer and writer.rejected:
            return _turned_away(writer.rejected)
        before = writer or self._writers.current
        if before and self._is_repeat(batch, before) and (writer or self._writers.shares_a_clock(batch.clock)):
            return Refusal(batch.fault) if batch.fault else None
        if writer is None:
            writer = Writer(batch.clock.boot_id, batch.clock.origin_ns, batch.first_s, batch.clock.t_s)
            writer.rejected = self._objection_to_newcomer(batch, sender)
            self._writers.known.append(writer)
            if writer.rejected:
                self._has_rejected = True
                return _turned_away(writer.rejected)
        elif self._state == "finished" and not sender.is_user and not self._writers.was_ended_for(writer):
            return _turned_away("finished")._replace(elsewhere=not writer.ended)
        else:
            self._oust_rivals(writer, batch)
        self._note_hole(batch, before)
        return self._store(batch, writer)

    def save(self) -> None:
        db, ledger = self._db, self.ledger
        if self._state == "deleted":
            if self._device:  # so that the fleet can say that it is not being recorded
                devices.still_sending(db, self._device.id, self._id)
            return
        ledger.writers = self._writers.to_json()
        if self._device is None:
            if self._has_rejected:
                ledgers.save(db, ledger, touch=False)
            return
        if self._stored_state == "lost" and self._state != "lost":
            cut_off.remove_gap(db, ledger)
        if self._state == "finished":
            series.settle(db, ledger)
        if self._state == "finished" or series.seal_if_due(db, ledger):
            digests.catch_up(db, ledger)
        if self._newest_clock:
            self._date(dating.corrected(self._started_at, self._newest_clock, ledger), self._newest_clock)
        changes = {"state": self._state} if self._state != self._stored_state else {}
        if self._edited:
            run, fields = self._edited
            changes |= {name: value for name, value in fields.items() if value != getattr(run, name)}
        if changes or self._state == "finished":
            runs.update(db, ledger.run, changes)
        ledgers.save(db, ledger)
        devices.seen(db, replace(self._device, facts=self._facts), self._id)
        for (owner, name), body in self._documents.items():
            documents.put(db, owner, name, body)

    def _is_repeat(self, batch: Batch, writer: Writer) -> bool:
        """A number alone does not make a repeat: a phone that lost power uses its numbers again for later readings."""
        if batch.seq >= writer.next_seq:
            return False
        for table in batch.tables:
            if len(read := table.t_s[~np.isnan(table.cells).all(axis=1)]):
                t_s = float(read[0])
                return self._stored_times.has(t_s) or self._has_expired(t_s) or self._has_no_room(batch)
        # One false batch with a high number must not make repeats of all that follow the last true one.
        return batch.seq != writer.last_seq + 1

    def _is_straggler(self, batch: Batch, writer: Writer) -> bool:
        """An old batch that a restored store lacked adds its readings, but does not say how the run stands now."""
        if self._writers.key is not None and writer is not self._writers.current:
            return True
        return writer.ended and bool(batch.readings) and batch.clock.t_s < writer.clock_s

    def _has_expired(self, t_s: float) -> bool:
        return bool(self.ledger.expired) and t_s <= self._fields()["meta"].get("raw_expired_to_s", self.ledger.clock_s)

    def _has_no_room(self, batch: Batch) -> bool:
        """Such a batch was refused the first time, and has its gap already."""
        names = {name for table in batch.tables for name in table.names}
        return len(names.union(self.ledger.names)) > limits.SERIES_PER_RUN

    def _objection_to_newcomer(self, batch: Batch, sender: Sender) -> Stop | None:
        if (current := self._writers.current) is None:
            # A run that came from an archive has readings, but no writer.
            if self.ledger.names and batch.first_s <= self.ledger.duration_s:
                return "taken"
        elif self._writers.shares_a_clock(batch.clock):
            if batch.first_s < current.clock_s and batch.readings:
                return "copied"
        else:
            may_overlap_s = _POWER_CUT_S if batch.seq and batch.clock.boot_id != current.boot_id else 0
            if current.clock_s - batch.first_s > may_overlap_s:
                return "taken"
        return "finished" if self._state == "finished" and not sender.is_user else None

    def _oust_rivals(self, writer: Writer, batch: Batch) -> None:
        """A writer that goes on after another has taken over was never dead, so the other was no restart of it."""
        for rival in self._writers.after(writer):
            if batch.readings and (batch.clock.t_s > rival.first_s or (rival.ended and self._writers.key is None)):
                rival.rejected = "copied"
                # It took the run for dead, and said so in a gap that never was.
                events.remove_gaps_ending(self._db, self.ledger.run, rival.first_s - _UNSPOOLED_S, rival.first_s)
                text = "Another agent, with a copy of the state folder, wrote to the run here."
                span = (rival.first_s, rival.clock_s + _UNSPOOLED_S)
                events.add(
                    self._db, self.ledger, [Event(span[0], kind, text, span[1]) for kind in ("excluded", "warning")]
                )

    def _note_hole(self, batch: Batch, before: Writer | None) -> None:
        """A jump in the numbers that the agent does not explain is of batches that this store never got."""
        next_seq, since_s = (before.next_seq, before.clock_s) if before else (0, 0.0)
        if batch.seq <= next_seq:
            return
        explained_s = min((event.t_s for event in batch.events if event.kind == "gap"), default=None)
        until_s = batch.first_s if explained_s is None else min(explained_s, batch.first_s)
        if until_s - since_s > (0.0 if batch.readings and explained_s is None else _UNSPOOLED_S):
            events.add(self._db, self.ledger, [Event(since_s, "gap", _MISSING, until_s, {"cause": "missing"})])

    def _store(self, batch: Batch, writer: Writer) -> Refusal | None:
        ledger = self.ledger
        since_s = max(ledger.duration_s, ledger.clock_s or 0.0)
        if fault := batch.fault or self._store_values(batch):
            gap = Event(since_s, "gap", f"the host refused a batch: {fault}", max(since_s, batch.clock.t_s))
            events.add(self._db, ledger, [replace(gap, data={"cause": "refused"})])
        events.add(self._db, ledger, batch.events)
        self._keep_clock(batch.clock)
        if not self._is_straggler(batch, writer):
            self._merge_meta(batch)
            writer.ended = batch.end is not None
            self._state = "finished" if writer.ended else "live"
        writer.next_seq, writer.last_seq = max(writer.next_seq, batch.seq + 1), batch.seq
        writer.clock_s = (
            batch.clock.t_s if batch.readings and not writer.ended else max(writer.clock_s, batch.clock.t_s)
        )
        ledger.next_seq = max(ledger.next_seq, batch.seq + 1)
        ledger.clock_s = max(ledger.clock_s or 0.0, batch.clock.t_s)
        if batch.readings:
            self._newest_clock = batch.clock
        self._device = batch.device
        self._documents |= {(f"run:{self._id}", name): body for name, body in batch.run_documents.items()}
        self._documents |= {(f"device:{self._owner}", name): body for name, body in batch.device_documents.items()}
        return Refusal(fault) if fault else None

    def _store_values(self, batch: Batch) -> str | None:
        ledger = self.ledger
        try:
            numbers = ledger.numbers([name for table in batch.tables for name in table.names])
        except TooLarge as error:
            return str(error)
        if batch.readings:
            ledger.latest[:] = np.nan
        blocks = []
        for table in batch.tables:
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
        kept = json.loads(self.ledger.kept_clock)
        if kept is None or _clocks_moved(ClockPair(*kept), now):
            events.add_clock_pairs(self._db, self.ledger.run, [now])
            self.ledger.kept_clock = json.dumps(astuple(now))

    def _fields(self) -> dict[str, Any]:
        if self._edited is None:
            run = runs.resolve(self._db, self._id)
            self._edited = run, {"name": run.name, "tags": dict(run.tags), "meta": dict(run.meta)}
        return self._edited[1]

    def _date(self, started_at: float, clock: ClockPair, is_new: bool = False) -> None:
        error_s = dating.by_device(clock) - started_at
        if started_at != self._started_at or (is_new and error_s):
            fields = self._fields()
            fields["started_at"] = self._started_at = started_at
            fields["meta"].pop("clock_error_s", None)
            if error_s:
                fields["meta"]["clock_error_s"] = round(error_s)

    def _merge_meta(self, batch: Batch) -> None:
        if not batch.meta and batch.end is None and self._state != "finished":
            return
        fields = self._fields()
        meta, said = fields["meta"], batch.meta
        # An agent repeats its name and tags when it resumes; only a change should undo what a user has edited since.
        if said.get("name", meta.get("name")) != meta.get("name"):
            fields["name"] = said["name"] or fields["name"]
        if said.get("tags", meta.get("tags")) != meta.get("tags"):
            fields["tags"] = dict(list((fields["tags"] | said["tags"]).items())[: 2 * limits.TAGS_PER_RUN])
        for key, value in said.items():
            if key in meta or len(meta) < limits.META_KEYS:
                meta[key] = value
        meta.pop("end", None)
        if batch.end is not None:
            meta["end"] = batch.end
        self._facts = said.get("facts", self._facts)


def _clocks_moved(before: ClockPair, now: ClockPair) -> bool:
    if now.boot_id != before.boot_id or now.t_s - before.t_s >= _CLOCK_PAIR_S:
        return True
    steps = (now.raw_ns - before.raw_ns, now.mono_ns - before.mono_ns, now.wall_ns - before.wall_ns)
    return any(abs(step - (now.boot_ns - before.boot_ns)) > _CLOCK_SHIFT_NS for step in steps)
