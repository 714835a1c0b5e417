"""Where a run's values live, and how they move.

A live run's batches wait in the `inbox` as they came. Every minute or so they are sealed into a `segment`: one
compressed `chunk` for each series, over time `axes` that series read together share. Every half hour or so the new
chunks are summarised in `rollups`. Each move is one transaction, so a value is always in exactly one of inbox and
chunks, and counted in a rollup exactly when its segment is below `ledger.rolled`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgpack
import numpy as np

from heatsoak.core.records import Column, Envelope, Floats
from heatsoak.store import codec
from heatsoak.store.buckets import ROLLUP_S, Buckets, bucket_width, decode_rollup, encode_rollup, thinned
from heatsoak.store.database import Connection
from heatsoak.store.ledger import Ledger, SeriesNumbers

_SEAL_ROWS = 600
_BYTES_A_ROW = 4096
_ROLL_SEGMENTS = 24
_PAGE_S = 4 * 3600
#: Wider windows than this are drawn from rollups.
_RAW_WINDOW_S = 3600.0
_MICROSECOND_PLACES = 6
_NOTHING = Column(np.empty(0), np.empty(0))
#: A row of rollups: the series, the times of its first and last buckets, and the buckets encoded.
Page = tuple[int, float, float, bytes, bytes]


class Block(NamedTuple):
    """Readings that share their times: a row for each time, a column for each series, NaN where none was read."""

    series: SeriesNumbers
    t_s: Floats
    cells: Floats


def to_microseconds(t_s: Floats) -> Floats:
    return np.rint(t_s * 1e6) / 1e6


def add_to_inbox(db: Connection, ledger: Ledger, blocks: Sequence[Block], rows: int) -> None:
    from_s = min(float(block.t_s.min()) for block in blocks)
    to_s = max(float(block.t_s.max()) for block in blocks)
    data = msgpack.packb(
        [(b.series.tobytes(), b.t_s.astype("<f8").tobytes(), b.cells.astype("<f8").tobytes()) for b in blocks]
    )
    db.execute("INSERT INTO inbox VALUES (?, ?, ?, ?, ?)", ledger.run, ledger.inboxed, from_s, to_s, data)
    ledger.cover(from_s, to_s)
    ledger.inboxed += 1
    ledger.pending += max(rows, 2, len(data) // _BYTES_A_ROW)


def seal_if_due(db: Connection, ledger: Ledger) -> bool:
    # Phones that start together would all seal together; a different threshold for each spreads the work.
    if ledger.pending < _SEAL_ROWS + ledger.run % (_SEAL_ROWS // 2):
        return False
    seal(db, ledger)
    if ledger.segments - ledger.rolled >= _ROLL_SEGMENTS + ledger.run % (_ROLL_SEGMENTS // 3):
        roll_up(db, ledger)
    return True


def seal(db: Connection, ledger: Ledger) -> None:
    if ledger.inboxed:
        add_segment(db, ledger, Segment.of(Inbox(db, ledger).columns()))
        db.execute("DELETE FROM inbox WHERE run = ?", ledger.run)
        ledger.inboxed = ledger.pending = 0


def settle(db: Connection, ledger: Ledger) -> None:
    """Leaves nothing in the inbox, and nothing out of the rollups."""
    seal(db, ledger)
    roll_up(db, ledger)


class Segment(NamedTuple):
    """Columns compressed and ready to store."""

    from_s: float
    to_s: float
    axes: list[bytes]
    chunks: list[tuple[int, int, bytes]]

    @classmethod
    def of(cls, columns: Mapping[int, Column]) -> Segment:
        places: dict[bytes, int] = {}
        axes: list[bytes] = []
        chunks = []
        for series, column in columns.items():
            axis = places.setdefault(column.t_s.tobytes(), len(places))
            if axis == len(axes):
                axes.append(codec.encode_integers(np.rint(column.t_s * 1e6).astype(np.int64), _MICROSECOND_PLACES))
            chunks.append((series, axis, codec.encode(column.values)))
        from_s = min((float(column.t_s[0]) for column in columns.values()), default=0.0)
        to_s = max((float(column.t_s[-1]) for column in columns.values()), default=0.0)
        return cls(from_s, to_s, axes, chunks)


def add_segment(db: Connection, ledger: Ledger, segment: Segment) -> None:
    run, number = ledger.run, ledger.segments
    db.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", run, number, segment.from_s, segment.to_s)
    db.execute_many("INSERT INTO axes VALUES (?, ?, ?, ?)", [(run, number, *axis) for axis in enumerate(segment.axes)])
    chunks = [(run, series, number, axis, data) for series, axis, data in segment.chunks]
    db.execute_many("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", chunks)
    ledger.segments += 1


def roll_up(db: Connection, ledger: Ledger) -> None:
    if ledger.rolled == ledger.segments:
        return
    chunks = Chunks(db, ledger, first_segment=ledger.rolled)
    pages = []
    for series in range(len(ledger.names)):
        if len(column := joined(chunks.parts(series))):
            fresh = Buckets.of(column).merged(ROLLUP_S)
            pages.append(_page(series, Buckets.joined([*_take_open_page(db, ledger, series), fresh])))
    add_rollups(db, ledger, pages)


def _take_open_page(db: Connection, ledger: Ledger, series: int) -> list[Buckets]:
    """Removes and returns the series' last page if it has room. Few, long pages make a chart quick."""
    sql = "SELECT segment, to_s, from_s, counts, extremes FROM rollups WHERE run = ? AND series = ?"
    for segment, to_s, from_s, *data in db.rows(sql + " ORDER BY segment DESC LIMIT 1", ledger.run, series):
        if to_s - from_s < _PAGE_S:
            db.execute("DELETE FROM rollups WHERE run = ? AND series = ? AND segment = ?", ledger.run, series, segment)
            return [decode_rollup(from_s, *data)]
    return []


def _page(series: int, rollup: Buckets) -> Page:
    return series, float(rollup.t_s[0]), float(rollup.t_s[-1]), *encode_rollup(rollup)


def rollups_of(columns: Iterable[tuple[int, Column]]) -> list[Page]:
    return [_page(series, Buckets.of(column).merged(ROLLUP_S)) for series, column in columns]


def add_rollups(db: Connection, ledger: Ledger, rollups: Sequence[Page]) -> None:
    """`rollups` must take in every segment that none covers yet."""
    rows = [(ledger.run, series, ledger.rolled, *rest) for series, *rest in rollups]
    db.execute_many("INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    ledger.rolled = ledger.segments


def read(
    db: Connection, ledger: Ledger, numbers: Iterable[int], from_s: float, to_s: float, first_segment: int = 0
) -> dict[int, Column]:
    chunks = Chunks(db, ledger, from_s, to_s, max(first_segment, ledger.expired))
    inbox = Inbox(db, ledger, from_s, to_s)
    return {series: joined(chunks.parts(series) + inbox.parts(series)).between(from_s, to_s) for series in numbers}


def overview(
    db: Connection, ledger: Ledger, numbers: Sequence[int], from_s: float, to_s: float, points: int
) -> dict[int, Envelope]:
    from_s, to_s = max(from_s, ledger.first_s), min(to_s, ledger.duration_s)
    width_s = bucket_width(from_s, to_s, points)
    envelopes = {}
    if ledger.expired or (ledger.rolled and to_s - from_s > _RAW_WINDOW_S):
        rolled_width_s = math.ceil(width_s / ROLLUP_S) * ROLLUP_S
        for series, recent in read(db, ledger, numbers, from_s, to_s, first_segment=ledger.rolled).items():
            buckets = Buckets.joined([*_rollups(db, ledger, series, from_s, to_s), Buckets.of(recent)])
            if ledger.expired or buckets.size.sum() > points:
                envelopes[series] = buckets.merged(rolled_width_s).envelope(rolled_width_s)
    if rest := [series for series in numbers if series not in envelopes]:
        for series, column in read(db, ledger, rest, from_s, to_s).items():
            envelopes[series] = thinned(column, points, width_s)
    return envelopes


def _rollups(db: Connection, ledger: Ledger, series: int, from_s: float, to_s: float) -> list[Buckets]:
    """Every bucket that the window touches, with its time moved inside the window."""
    start_s, end_s = from_s // ROLLUP_S * ROLLUP_S, (to_s // ROLLUP_S + 1) * ROLLUP_S - 1e-6
    sql = "SELECT from_s, counts, extremes FROM rollups WHERE run = ? AND series = ? AND to_s >= ? AND from_s <= ?"
    rows = db.rows(sql, ledger.run, series, start_s, end_s) if from_s <= to_s else []
    pages = (decode_rollup(*row).between(start_s, end_s) for row in rows)
    return [page._replace(t_s=page.t_s.clip(from_s, to_s)) for page in pages]


class Chunks:
    """The sealed values of a window. Each time axis is decoded once, when a series first needs it."""

    def __init__(
        self,
        db: Connection,
        ledger: Ledger,
        from_s: float = -math.inf,
        to_s: float = math.inf,
        first_segment: int = 0,
        last_segment: int = 2**62,
    ) -> None:
        self._db, self._run = db, ledger.run
        sql = "SELECT min(segment), max(segment) FROM segments WHERE run = ? AND segment BETWEEN ? AND ?"
        sql += " AND to_s >= ? AND from_s <= ?"
        [self._range] = db.rows(sql, ledger.run, first_segment, last_segment, from_s, to_s)
        self._axes: dict[tuple[int, int], Floats] = {}

    def parts(self, series: int) -> list[Column]:
        if self._range[0] is None:
            return []
        sql = "SELECT segment, axis, data FROM chunks WHERE run = ? AND series = ? AND segment BETWEEN ? AND ?"
        rows = self._db.rows(sql + " ORDER BY segment", self._run, series, *self._range)
        self._load_axes(series, {(segment, axis) for segment, axis, _ in rows} - self._axes.keys())
        return [Column(self._axes[segment, axis], codec.decode(data)) for segment, axis, data in rows]

    def _load_axes(self, series: int, wanted: set[tuple[int, int]]) -> None:
        """Looks each up by its whole key: a segment may have as many axes as series, and a scan for each is slow."""
        if wanted:
            sql = "SELECT segment, axis, (SELECT data FROM axes WHERE axes.run = chunks.run"
            sql += " AND axes.segment = chunks.segment AND axes.axis = chunks.axis)"
            sql += " FROM chunks WHERE run = ? AND series = ? AND segment BETWEEN ? AND ?"
            for segment, axis, data in self._db.rows(sql, self._run, series, min(wanted)[0], max(wanted)[0]):
                if (segment, axis) in wanted:
                    self._axes[segment, axis] = codec.decode(data)


class Inbox:
    """The unsealed values of a window, with blocks of the same series stacked into one."""

    def __init__(self, db: Connection, ledger: Ledger, from_s: float = -math.inf, to_s: float = math.inf) -> None:
        sql = "SELECT data FROM inbox WHERE run = ? AND to_s >= ? AND from_s <= ? ORDER BY number"
        stacks: dict[bytes, tuple[list[bytes], list[bytes]]] = defaultdict(lambda: ([], []))
        for (data,) in db.rows(sql, ledger.run, from_s, to_s) if ledger.inboxed else ():
            for series, t_s, cells in msgpack.unpackb(data):
                stacks[series][0].append(t_s)
                stacks[series][1].append(cells)
        self._places: dict[int, list[tuple[Floats, Floats, int]]] = defaultdict(list)
        for series, (times, rows) in stacks.items():
            t_s = np.frombuffer(b"".join(times), "<f8")
            cells = np.frombuffer(b"".join(rows), "<f8").reshape(len(t_s), -1)
            for place, number in enumerate(np.frombuffer(series, "<u2").tolist()):
                self._places[number].append((t_s, cells, place))

    def parts(self, series: int) -> list[Column]:
        columns = [(t_s, cells[:, place]) for t_s, cells, place in self._places.get(series, ())]
        return [Column(t_s[present := ~np.isnan(values)], values[present]) for t_s, values in columns]

    def columns(self) -> dict[int, Column]:
        return {series: column for series in self._places if len(column := joined(self.parts(series)))}


def joined(parts: Sequence[Column]) -> Column:
    if not parts:
        return _NOTHING
    t_s = np.concatenate([part.t_s for part in parts])
    values = np.concatenate([part.values for part in parts])
    if (t_s[1:] < t_s[:-1]).any():
        order = np.argsort(t_s, kind="stable")
        return Column(t_s[order], values[order])
    return Column(t_s, values)


class StoredTimes:
    """Tells whether a run has a reading at a time. It reads each segment's times at most once."""

    def __init__(self, db: Connection, ledger: Ledger) -> None:
        self._db, self._ledger = db, ledger
        self._inboxed = 0
        self._unsealed: set[float] = set()
        self._sealed: dict[int, Floats] = {}

    def has(self, t_s: float) -> bool:
        db, ledger = self._db, self._ledger
        if self._inboxed < ledger.inboxed:
            for (data,) in db.rows("SELECT data FROM inbox WHERE run = ? AND number >= ?", ledger.run, self._inboxed):
                for _, times, _ in msgpack.unpackb(data):
                    self._unsealed.update(np.frombuffer(times, "<f8").tolist())
            self._inboxed = ledger.inboxed
        if t_s in self._unsealed:
            return True
        sql = "SELECT segment FROM segments WHERE run = ? AND from_s <= ? AND to_s >= ?"
        for (segment,) in db.rows(sql, ledger.run, t_s, t_s):
            if segment not in self._sealed:
                axes = db.rows("SELECT data FROM axes WHERE run = ? AND segment = ?", ledger.run, segment)
                self._sealed[segment] = np.unique(np.concatenate([_NOTHING.t_s, *(codec.decode(a) for (a,) in axes)]))
            times = self._sealed[segment]
            if t_s in times[np.searchsorted(times, t_s) :][:1]:
                return True
        return False
