"""The store as the rest of the host sees it. Every method is one transaction unless it says otherwise."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak.core.distribution import Spread
from heatsoak.core.frames import FrameSummary
from heatsoak.core.records import ClockPair, Column, DeviceRecord, Envelope, Event, Note, Run
from heatsoak.core.spans import Span
from heatsoak.store import (
    cleanup,
    commands,
    device_tokens,
    devices,
    digests,
    documents,
    engines,
    ingest,
    query,
    runs,
    series,
    statuses,
    transfer,
)
from heatsoak.store import events as run_events
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Database
from heatsoak.store.device_tokens import DeviceToken
from heatsoak.store.errors import Unavailable
from heatsoak.store.ingest import Delivery
from heatsoak.store.query import RunQuery
from heatsoak.store.run_index import Tag
from heatsoak.store.statuses import DeviceStatus
from heatsoak.store.text import storable
from heatsoak.store.writer import RunWriter
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Ack


class Store:
    """Safe to share between threads, and to open from several processes. Made by `open_store`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        #: Where it is, without any password.
        self.location: str = database.location
        #: What `open_store` takes to open it again. It may hold a password, so it is never shown.
        self.address: str = database.address
        #: None unless it is a folder on this machine.
        self.folder: Path | None = database.folder

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def check_writable(self) -> None:
        """Raises `Unavailable` if agents' data could not be stored now. It writes nothing."""
        self._database.check_writable()
        with self._database.reading() as db:
            db.rows("SELECT version FROM heatsoak_schema")

    # Agents

    def ingest(self, batches: Iterable[object], profile_revision: str | None = None) -> Ack:
        """Stores decoded wire batches. What the reply acknowledges is on disk."""
        return self.ingest_together([Delivery.of(batches, profile_revision)])[0]

    def ingest_together(self, deliveries: Sequence[Delivery], pause: Callable[[], None] = lambda: None) -> list[Ack]:
        """`pause` is called before each batch, and may wait briefly for more urgent work."""
        self._database.check_room()
        return ingest.ingest(self._database, deliveries, pause)

    def queue_command(self, device_id: str, command: Mapping[str, Any]) -> str:
        """The command rides on the reply to the device's next batch. Returns its id."""
        with self._database.writing() as db:
            return commands.queue(db, device_id, command)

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

    def remove_device(self, device_id: str) -> None:
        """With its profile and its tokens. It must have no runs."""
        with self._database.writing(f"device:{storable(device_id)}") as db:
            devices.remove(db, storable(device_id))

    def statuses(self, device_id: str | None = None) -> list[DeviceStatus]:
        """Each device with its newest run, values, advice and health, in one query."""
        with self._database.reading() as db:
            return statuses.select(db, device_id)

    def issue_token(self, device_id: str) -> tuple[DeviceToken, str]:
        """A new token, and its secret, which cannot be had again."""
        with self._database.writing() as db:
            return device_tokens.issue(db, device_id)

    def token(self, secret: str) -> DeviceToken | None:
        with self._database.reading() as db:
            return device_tokens.find(db, secret)

    def tokens(self) -> list[DeviceToken]:
        with self._database.reading() as db:
            return device_tokens.select(db)

    def revoke_token(self, token_id: str) -> None:
        with self._database.writing() as db:
            device_tokens.revoke(db, token_id)

    # Runs

    def runs(
        self,
        device: str | None = None,
        tags: Mapping[str, str] | None = None,
        parent: str | None = None,
        kinds: Sequence[str] | None = RunQuery.kinds,
        limit: int | None = None,
        state: str | None = None,
    ) -> list[Run]:
        """Newest first. `device` is an id."""
        states = None if state is None else [state]
        chosen = RunQuery(list((tags or {}).items()), device, parent=parent, kinds=kinds, states=states)
        return self.find_runs(chosen, limit)

    def find_runs(self, chosen: RunQuery, limit: int | None = None, offset: int = 0) -> list[Run]:
        with self._database.reading() as db:
            return query.find(db, chosen, limit, offset)

    def each_run(self, chosen: RunQuery) -> Iterator[Run]:
        """In order of `started_at`, a page to a transaction, for a caller that stops when it has enough."""
        chosen, size, last = replace(chosen, order="started_at"), 16, None
        while True:
            with self._database.reading() as db:
                page = query.find(db, chosen, size, after=last)
            yield from page
            if len(page) < size:
                return
            size, last = min(2 * size, 512), page[-1]

    def count_runs(self, chosen: RunQuery) -> int:
        with self._database.reading() as db:
            return query.count(db, chosen)

    def count_by_workload(self, chosen: RunQuery) -> Mapping[tuple[str, bool, str], int]:
        """How many of these runs each (model, simulated, workload) has."""
        with self._database.reading() as db:
            return query.count_by_workload(db, chosen)

    def parse_tags(self, text: str) -> list[Tag]:
        """KEY=VALUE,KEY=VALUE. A stored value with a comma in it still matches."""
        with self._database.reading() as db:
            return query.parse_tags(db, text)

    def runs_changed_since(self, since: float) -> list[Run]:
        """Those made, edited, closed or reopened since this Unix time. New readings alone are no change."""
        with self._database.reading() as db:
            return runs.changed_since(db, since)

    def run_marks(self) -> dict[str, tuple[int, float]]:
        """For each device, a mark that differs whenever one of its closed runs has changed, come or gone."""
        sql = "SELECT device, count(*), max(changed_at) FROM runs WHERE state IN ('finished', 'lost') GROUP BY device"
        with self._database.reading() as db:
            return {device: (count, changed_at) for device, count, changed_at in db.rows(sql)}

    def totals(self) -> tuple[int, int]:
        """The runs and captures in the store, and their readings."""
        sql = f"SELECT count(*), coalesce(sum(samples), 0) FROM runs JOIN ledgers USING (run) WHERE {runs.VISIBLE}"
        with self._database.reading() as db:
            [(count, samples)] = db.rows(sql)
        return count, int(samples)

    def run(self, reference: str) -> Run:
        """By id, name, the start of an id, or "latest"."""
        with self._database.reading() as db:
            return runs.resolve(db, reference)

    def update_run(self, run_id: str, /, **fields: Any) -> Run:
        """Replaces these fields of the `Run`, each as a whole."""
        with self._database.writing(runs.lock_name(run_id)) as db:
            runs.update(db, ledgers.load(db, run_id).run, fields)
            return runs.resolve(db, run_id)

    def edit_run(self, run_id: str, edit: Callable[[Run], Run]) -> Run:
        """`edit` is given the run as it is now, and nobody else can change it meanwhile."""
        with self._database.writing(runs.lock_name(run_id)) as db:
            key, before = ledgers.load(db, run_id).run, runs.resolve(db, run_id)
            after = edit(before)
            runs.update(db, key, {name: value for name, value in vars(after).items() if value != vars(before)[name]})
            if after.device != before.device or after.started_at != before.started_at:
                runs.move_captures(db, after)
                devices.forget_if_only_imported(db, before.device)
            return runs.resolve(db, run_id)

    def refuse_pinned(self, run_id: str) -> None:
        """Raises `Conflict` if the run or one of its captures is pinned."""
        with self._database.reading() as db:
            cleanup.refuse_pinned(db, run_id)

    def delete_run(self, run_id: str, unless_pinned: bool = False) -> None:
        """Deletes its captures too."""
        with self._database.reading() as db:
            ledgers.load(db, run_id)
        cleanup.delete(self._database, run_id, unless_pinned)

    @contextmanager
    def new_run(self, run: Run) -> Iterator[RunWriter]:
        """The run appears when the block ends, and leaves no trace if the block fails.

        It takes the place of an unfinished import of the same id, which then fails if it is still going.
        """
        cleanup.clear_unfinished(self._database, run.id)
        with self._database.writing(runs.lock_name(run.id)) as db:
            for key, meta in db.rows("SELECT run, meta FROM runs WHERE id = ?", storable(run.id)):
                if meta != runs.PURGED:
                    raise HeatsoakError(f"the store already has a run {run.id!r}")
                runs.forget(db, key)
            ledger = runs.insert(db, run, "writing")
        try:
            yield (writer := RunWriter(self._database, run, ledger))
            writer.finish()
        except BaseException:
            # If the store is the trouble, a host's upkeep clears the run away later.
            with suppress(Unavailable):
                cleanup.clear_unfinished(self._database, run.id, ledger.run)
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

    def frames(
        self, run_id: str, from_s: float | None = None, to_s: float | None = None, excluded: Sequence[Span] = ()
    ) -> FrameSummary | None:
        """The frames shown in the window, but for those that touch an excluded stretch. Quick for any window."""
        with self._database.reading() as db:
            return digests.frames(db, ledgers.load(db, run_id), _window(from_s, to_s), excluded)

    def spreads(
        self, run_id: str, names: Iterable[str], from_s: float | None = None, to_s: float | None = None
    ) -> dict[str, Spread]:
        """How each series is spread over the window. A series with no value there is left out."""
        with self._database.reading() as db:
            ledger = ledgers.load(db, run_id)
            found = {name: digests.spread(db, ledger, name, _window(from_s, to_s)) for name in names}
        return {name: spread for name, spread in found.items() if spread}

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
            return run_events.select(db, ledgers.load(db, run_id).run, kinds, *_window(from_s, to_s), limit)

    def add_events(self, run_id: str, events: Iterable[Event]) -> None:
        events = list(events)
        with self._database.writing(runs.lock_name(run_id)) as db:
            ledger = ledgers.load(db, run_id)
            run_events.add(db, ledger, events)
            ledgers.save(db, ledger, touch=False)

    def add_event_once(self, run_id: str, event: Event) -> None:
        """Does nothing if the run has this very event, so that a repeated request is harmless."""
        with self._database.writing(runs.lock_name(run_id)) as db:
            ledger = ledgers.load(db, run_id)
            if event not in run_events.select(db, ledger.run, [event.kind], event.t_s, event.t_s, None):
                run_events.add(db, ledger, [event])
                ledgers.save(db, ledger, touch=False)

    def notes(self, run_id: str) -> list[Note]:
        with self._database.reading() as db:
            return run_events.notes(db, ledgers.load(db, run_id).run)

    def edit_note(self, run_id: str, note_id: int, edit: Callable[[Note], Note]) -> Note:
        with self._database.writing(runs.lock_name(run_id)) as db:
            key = ledgers.load(db, run_id).run
            run_events.put_note(db, key, edited := edit(run_events.remove_note(db, key, note_id)))
            return edited

    def remove_note(self, run_id: str, note_id: int) -> None:
        with self._database.writing(runs.lock_name(run_id)) as db:
            run_events.remove_note(db, ledgers.load(db, run_id).run, note_id)

    def clock_pairs(self, run_id: str) -> list[ClockPair]:
        with self._database.reading() as db:
            return run_events.clock_pairs(db, ledgers.load(db, run_id).run)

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

    def run_documents(self, run_ids: Sequence[str], name: str) -> dict[str, Any]:
        """The document of this name of each run that has one, by the run's id."""
        with self._database.reading() as db:
            return documents.of_runs(db, run_ids, name)

    # Upkeep: many short transactions each

    def close_lost_runs(self, silence_s: float) -> list[str]:
        """Marks live runs as lost when their agents have been silent this long. A later batch reopens them."""
        return cleanup.close_lost(self._database, silence_s)

    def expirable_runs(self, age_s: float) -> list[str]:
        """Closed, unpinned runs that still have raw values and were last written more than `age_s` ago."""
        return cleanup.expirable(self._database, age_s)

    def expire_raw_values(self, run_id: str, age_s: float) -> bool:
        return cleanup.expire(self._database, run_id, age_s)

    def add_digests(self, run_id: str) -> None:
        """Makes the statistics of a long run that an older release stored as quick as a new one's."""
        cleanup.add_digests(self._database, run_id)

    def sweep(self) -> None:
        """Clears what killed processes left half done."""
        cleanup.sweep(self._database)

    def size_bytes(self) -> int:
        with self._database.reading() as db:
            return int(db.rows(self._database.size_query)[0][0])

    def release_space(self) -> None:
        self._database.release_space()

    def copy_to(self, location: str) -> str:
        """Makes a store there from a snapshot of this one, while hosts go on writing. Returns where, fit to print."""
        with closing(engines.database_at(location)) as target:
            transfer.copy(self._database, target)
            return target.location


def _window(from_s: float | None, to_s: float | None) -> tuple[float, float]:
    return -math.inf if from_s is None else float(from_s), math.inf if to_s is None else float(to_s)
