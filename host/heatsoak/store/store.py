"""The store as the rest of the host sees it. Every method is one transaction unless it says otherwise."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from heatsoak.core.records import ClockPair, Column, DeviceRecord, Envelope, Event, Run
from heatsoak.store import cleanup, devices, documents, ingest, runs, series, transfer
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Database
from heatsoak.store.devices import DeviceStatus
from heatsoak.store.errors import Unavailable
from heatsoak.store.ingest import Ack, Delivery
from heatsoak.store.text import storable
from heatsoak.store.writer import RunWriter
from heatsoak_agent.errors import HeatsoakError


class Store:
    """Safe to share between threads, and to open from several processes. Made by `open_store`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        #: Where it is, without any password.
        self.location: str = database.location
        #: None unless it is a folder on this machine.
        self.folder: Path | None = database.folder

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def ping(self) -> None:
        """Raises `Unavailable` if the database does not answer."""
        with self._database.reading() as db:
            db.rows("SELECT version FROM heatsoak_schema")

    # Agents

    def ingest(self, batches: Iterable[object], profile_revision: str | None = None) -> Ack:
        """Stores decoded wire batches. What the reply acknowledges is on disk."""
        return self.ingest_together([Delivery.of(batches, profile_revision)])[0]

    def ingest_together(self, deliveries: Sequence[Delivery], pause: Callable[[], None] = lambda: None) -> list[Ack]:
        """`pause` is called before each batch, and may wait briefly for more urgent work."""
        return ingest.ingest(self._database, deliveries, pause)

    def queue_command(self, device_id: str, command: Mapping[str, Any]) -> str:
        """The command rides on the reply to the device's next batch. Returns its id."""
        with self._database.writing() as db:
            return devices.queue_command(db, device_id, command)

    # Devices

    def devices(self) -> list[DeviceRecord]:
        with self._database.reading() as db:
            return devices.select(db)

    def device(self, reference: str) -> DeviceRecord:
        """By id or name."""
        with self._database.reading() as db:
            return devices.resolve(db, reference)

    def device_names(self) -> dict[str, str]:
        with self._database.reading() as db:
            return devices.names(db)

    def put_device(self, device: DeviceRecord) -> None:
        with self._database.writing() as db:
            devices.put(db, device)

    def statuses(self, device_id: str | None = None) -> list[DeviceStatus]:
        """Each device with its newest run, values, advice and health, in one query."""
        with self._database.reading() as db:
            return devices.statuses(db, device_id)

    # Runs

    def runs(
        self,
        device: str | None = None,
        tags: Mapping[str, str] | None = None,
        parent: str | None = None,
        kinds: Sequence[str] | None = ("agent", "log"),
        limit: int | None = None,
        offset: int = 0,
        state: str | None = None,
    ) -> list[Run]:
        """Newest first. `device` is an id."""
        with self._database.reading() as db:
            return runs.select(db, {"device": device, "parent": parent, "state": state}, kinds, tags, limit, offset)

    def run(self, reference: str) -> Run:
        """By id, name, the start of an id, or "latest"."""
        with self._database.reading() as db:
            return runs.resolve(db, reference)

    def update_run(self, run_id: str, /, **fields: Any) -> Run:
        """Replaces these fields of the `Run`, each as a whole."""
        with self._database.writing(runs.lock_name(run_id)) as db:
            runs.update(db, ledgers.load(db, run_id).run, fields)
            return runs.resolve(db, run_id)

    def delete_run(self, run_id: str) -> None:
        """Deletes its captures too."""
        with self._database.reading() as db:
            ledgers.load(db, run_id)
        cleanup.delete(self._database, run_id)

    @contextmanager
    def new_run(self, run: Run) -> Iterator[RunWriter]:
        """The run appears when the block ends, and leaves no trace if the block fails."""
        with self._database.writing(runs.lock_name(run.id)) as db:
            for key, meta in db.rows("SELECT run, meta FROM runs WHERE id = ?", storable(run.id)):
                if meta != runs.PURGED:
                    raise HeatsoakError(f"the store already has a run {run.id!r}")
                runs.forget(db, key)
            writer = RunWriter(self._database, run, runs.insert(db, run, "writing"))
        try:
            yield writer
            writer.finish()
        except BaseException:
            # If the store is the trouble, a host's upkeep clears the run away later.
            with suppress(Unavailable):
                cleanup.delete(self._database, run.id)
            raise

    # Values

    def series_names(self, run_id: str) -> list[str]:
        with self._database.reading() as db:
            return sorted(ledgers.load(db, run_id).names)

    def read(
        self, run_id: str, names: Iterable[str], from_s: float | None = None, to_s: float | None = None
    ) -> dict[str, Column]:
        """Every value in the window, ends included. A series with none there is left out."""
        with self._database.reading() as db:
            ledger = ledgers.load(db, run_id)
            numbers = ledger.find(list(names))
            columns = series.read(db, ledger, numbers.values(), *_window(from_s, to_s))
        return {name: columns[number] for name, number in numbers.items() if len(columns[number])}

    def overview(
        self,
        run_id: str,
        names: Iterable[str],
        from_s: float | None = None,
        to_s: float | None = None,
        points: int = 1000,
    ) -> dict[str, Envelope]:
        """At most `points` buckets of each series, quick for any window, and there after raw values expire."""
        with self._database.reading() as db:
            ledger = ledgers.load(db, run_id)
            numbers = ledger.find(list(names))
            envelopes = series.overview(db, ledger, list(numbers.values()), *_window(from_s, to_s), points)
        return {name: envelopes[number] for name, number in numbers.items() if len(envelopes[number].t_s)}

    def latest(self, run_id: str) -> dict[str, float]:
        """The newest reading, with its `t_s`. For an imported run, the last value of each series."""
        with self._database.reading() as db:
            return ledgers.load(db, run_id).latest_values()

    def events(
        self,
        run_id: str,
        kinds: Sequence[str] | None = None,
        from_s: float | None = None,
        to_s: float | None = None,
        limit: int | None = None,
    ) -> list[Event]:
        """Those that overlap the window, earliest first."""
        with self._database.reading() as db:
            return runs.events(db, ledgers.load(db, run_id).run, kinds, *_window(from_s, to_s), limit)

    def add_events(self, run_id: str, events: Iterable[Event]) -> None:
        events = list(events)
        with self._database.writing(runs.lock_name(run_id)) as db:
            ledger = ledgers.load(db, run_id)
            runs.add_events(db, ledger, events)
            ledgers.save(db, ledger, touch=False)

    def clock_pairs(self, run_id: str) -> list[ClockPair]:
        with self._database.reading() as db:
            return runs.clock_pairs(db, ledgers.load(db, run_id).run)

    # Documents

    def put_document(self, owner: str, name: str, document: object) -> None:
        """`owner` is "run:<id>", "device:<id>", "model:<name>" or "host". None removes the document."""
        with self._database.writing() as db:
            documents.put(db, owner, name, document)

    def document(self, owner: str, name: str) -> Any:
        with self._database.reading() as db:
            return documents.get(db, owner, name)

    def documents(self, owner: str) -> dict[str, Any]:
        with self._database.reading() as db:
            return documents.owned_by(db, owner)

    # Upkeep: many short transactions each

    def close_lost_runs(self, silence_s: float) -> list[str]:
        """Marks live runs as lost when their agents have been silent this long. A later batch reopens them."""
        return cleanup.close_lost(self._database, silence_s)

    def expirable_runs(self, age_s: float) -> list[str]:
        """Closed, unpinned runs that still have raw values and were last written more than `age_s` ago."""
        return cleanup.expirable(self._database, age_s)

    def expire_raw_values(self, run_id: str, age_s: float) -> bool:
        return cleanup.expire(self._database, run_id, age_s)

    def sweep(self) -> None:
        """Clears what killed processes left half done."""
        cleanup.sweep(self._database)

    def size_bytes(self) -> int:
        with self._database.reading() as db:
            return int(db.rows(self._database.size_query)[0][0])

    def release_space(self) -> None:
        self._database.release_space()

    def copy_to(self, target: Store) -> int:
        """Fills an empty store with a snapshot of this one, while hosts go on writing. Returns the rows copied."""
        return transfer.copy(self._database, target._database)


def _window(from_s: float | None, to_s: float | None) -> tuple[float, float]:
    return -math.inf if from_s is None else float(from_s), math.inf if to_s is None else float(to_s)
