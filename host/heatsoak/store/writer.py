"""Writes an imported run in many short transactions, so that live phones are never kept waiting behind it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from heatsoak.core import limits
from heatsoak.core.records import ClockPair, Column, Event, Run
from heatsoak.store import digests, documents, runs, series
from heatsoak.store import events as run_events
from heatsoak.store import ledger as ledgers
from heatsoak.store.database import Connection, Database
from heatsoak.store.errors import NotFound, TooLarge
from heatsoak.store.ledger import Ledger
from heatsoak.store.text import storable
from heatsoak_agent.errors import HeatsoakError

_CHUNK_ROWS = 4096
#: Appends are gathered up to this many values, so that small ones compress as well as large ones.
_BUFFERED_VALUES = 2_000_000
_EVENTS_AT_ONCE = 5000


class RunWriter:
    """Made by `Store.new_run`. For one thread."""

    def __init__(self, database: Database, run: Run, ledger: Ledger) -> None:
        self._database = database
        self._id = run.id
        self._ledger = ledger
        self._fields: dict[str, Any] = {"state": run.state}
        self._buffer: dict[int, list[Column]] = defaultdict(list)
        self._buffered = 0
        self._appended = 0

    def append(self, columns: Mapping[str, Column], samples: int = 0) -> None:
        """`samples` is how many readings these columns add. A value that is not finite was not read."""
        for name, given in columns.items():
            if len(name) > limits.NAME_CHARACTERS:
                raise TooLarge(f"the name of series {name[:40]!r}… is over {limits.NAME_CHARACTERS} characters")
            if len(column := _cleaned(name, given)):
                [number] = self._ledger.numbers([storable(name)]).tolist()
                self._ledger.latest[number] = column.values[-1]
                self._ledger.cover(float(column.t_s[0]), float(column.t_s[-1]))
                self._buffer[number].append(column)
                self._buffered += len(column)
        self._appended += int(samples)
        if self._buffered >= _BUFFERED_VALUES:
            self._flush()

    def add_events(self, events: Iterable[Event]) -> None:
        rest = iter(events)
        while some := list(islice(rest, _EVENTS_AT_ONCE)):
            with self._writing() as db:
                run_events.add(db, self._ledger, some)

    def add_clock_pairs(self, pairs: Iterable[ClockPair]) -> None:
        with self._writing() as db:
            run_events.add_clock_pairs(db, self._ledger.run, pairs)

    def put_document(self, name: str, document: object) -> None:
        with self._writing() as db:
            documents.put(db, f"run:{self._id}", name, document)

    def update(self, **fields: Any) -> None:
        """Sets fields of the `Run`. A `duration_s` or `samples` given here wins over what was counted."""
        self._fields |= fields

    def finish(self) -> None:
        self._flush()
        # The run's own count stands only if no append gave one: an archive gives both.
        self._ledger.samples = self._appended or self._ledger.samples
        with self._writing() as db:
            ledgers.save(db, self._ledger)
            runs.update(db, self._ledger.run, self._fields)

    def _flush(self) -> None:
        columns = {number: series.joined(parts) for number, parts in self._buffer.items()}
        self._buffer.clear()
        self._buffered = 0
        if not columns:
            return
        for segment in _segments(columns):
            with self._writing() as db:
                series.add_segment(db, self._ledger, segment)
        rollups = series.rollups_of(columns.items())
        with self._writing() as db:
            series.add_rollups(db, self._ledger, rollups)
        more = True
        while more:
            with self._writing() as db:
                more = digests.add_next(db, self._ledger)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._database.writing(runs.lock_name(self._id)) as db:
            if db.rows("SELECT state FROM runs WHERE run = ?", self._ledger.run) != [("writing",)]:
                raise NotFound("this import was cleared away: it stalled for hours, or another of the same run began")
            ledgers.save(db, self._ledger)
            yield db


def _cleaned(name: str, column: Column) -> Column:
    t_s, values = np.asarray(column.t_s, np.float64), np.asarray(column.values, np.float64)
    read = np.abs(values) <= limits.LARGEST_VALUE
    if not (np.abs(t_s[read]) <= limits.LATEST_T_S).all():
        raise HeatsoakError(f"the times of {name} are not seconds since the run began")
    return series.joined([Column(series.to_microseconds(t_s[read]), values[read])])


def _segments(columns: Mapping[int, Column]) -> Iterator[series.Segment]:
    """Cuts every column at the same times, taken from the densest."""
    cuts = max(columns.values(), key=len).t_s[_CHUNK_ROWS::_CHUNK_ROWS]
    bounds = {number: [0, *np.searchsorted(column.t_s, cuts), len(column)] for number, column in columns.items()}
    for index in range(len(cuts) + 1):
        rows = {number: slice(*bounds[number][index : index + 2]) for number in columns}
        pieces = {number: Column(each.t_s[rows[number]], each.values[rows[number]]) for number, each in columns.items()}
        yield series.Segment.of({number: piece for number, piece in pieces.items() if len(piece)})
