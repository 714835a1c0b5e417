"""Statistics of a long stretch without reading all of it.

For each half hour of segments, a series has a digest: its `Spread`, or for frames their `FrameSummary`. A query merges
the digests that lie wholly inside its window with the raw values of the rest. A value is in a digest exactly when its
segment is below `ledger.digested`, so a store that has none yet gives the same answers, only more slowly.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import msgpack
import numpy as np

from heatsoak.core import spans
from heatsoak.core.distribution import Distribution, Spread
from heatsoak.core.frames import SLOW_MS, FrameSummary
from heatsoak.core.records import Column, Floats
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak.store import codec, series
from heatsoak.store.database import Connection
from heatsoak.store.ledger import Ledger

DIGEST_S = 1800.0
FRAMES = "frame_ms"
#: Part of the store's format: a missing digest of one of these means that it has no value there.
_DIGESTED = (
    *(FRAMES, "fps", "throughput", "level", "temp_c", "skin_c", "battery_c", "cpu_c", "gpu_c", "thermal_status"),
    *("gpu_mhz", "gpu_cap_mhz", "gpu_max_mhz", "gpu_util", "cpu_mhz", "cpu_util", "nx_util", "npu_util"),
    *("power_w", "battery_level", "battery_v", "charging"),
)
_Part = TypeVar("_Part", Spread, FrameSummary)


def add_next(db: Connection, ledger: Ledger, to_the_end: bool = False) -> bool:
    """Digests the next half hour of segments, if there is one; `to_the_end` takes less too. False if none was."""
    group = next(_groups(db, ledger, ledger.digested), None)
    if group is None or not (group[2] or to_the_end):
        return False
    first, last, _ = group
    chunks = series.Chunks(db, ledger, first_segment=first, last_segment=last)
    rows = []
    for name, number in ledger.find(_DIGESTED).items():
        if not len(column := series.joined(chunks.parts(number))):
            continue
        from_s, to_s = float(column.t_s[0]), float(column.t_s[-1])
        if name != FRAMES:
            rows.append((ledger.run, number, first, last, from_s, to_s, _pack_spread(_spread_of(column))))
        elif summary := FrameSummary.of(column):
            rows.append((ledger.run, number, first, last, from_s, to_s, _pack_frames(summary)))
    db.execute_many("INSERT INTO digests VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    ledger.digested = last + 1
    return True


def is_behind(db: Connection, ledger: Ledger) -> bool:
    return any(is_whole for _, _, is_whole in _groups(db, ledger, ledger.digested))


def catch_up(db: Connection, ledger: Ledger, to_the_end: bool = False) -> None:
    while add_next(db, ledger, to_the_end):
        pass


def frames(db: Connection, ledger: Ledger, window: Span, excluded: Sequence[Span]) -> FrameSummary | None:
    holes = spans.merged(excluded)
    parts = list(_parts(db, ledger, FRAMES, window, holes, _unpack_frames, lambda raw: FrameSummary.of(raw, holes)))
    return FrameSummary.merged(parts) if parts else None


def spread(db: Connection, ledger: Ledger, name: str, window: Span) -> Spread | None:
    if name == FRAMES:
        return summary.spread() if (summary := frames(db, ledger, window, ())) else None
    parts = list(_parts(db, ledger, name, window, [], _unpack_spread, _spread_of))
    return Spread.merged(parts) if parts else None


def _parts(
    db: Connection,
    ledger: Ledger,
    name: str,
    window: Span,
    holes: list[Span],
    unpack: Callable[[bytes], _Part],
    summarise: Callable[[Column], _Part | None],
) -> Iterator[_Part]:
    if (number := ledger.find([name]).get(name)) is None:
        return
    raw_ranges = []
    if name in _DIGESTED and ledger.digested:
        sql = "SELECT segment, last_segment, from_s, to_s, data FROM digests WHERE run = ? AND series = ?"
        for first, last, from_s, to_s, data in db.rows(
            sql + " AND to_s >= ? AND from_s <= ?", ledger.run, number, *window
        ):
            part = unpack(data)
            # A frame that began in an excluded stretch is left out with it.
            began_s = from_s - part.head.values[0] / 1000 if isinstance(part, FrameSummary) else from_s
            clear = not any(start <= to_s and end > began_s for start, end in holes)
            if clear and window[0] <= from_s and to_s <= window[1]:
                yield part
            elif first >= ledger.expired:
                raw_ranges.append((first, last))
            elif (
                2 * spans.length(spans.without([(max(from_s, window[0]), min(to_s, window[1]))], holes)) > to_s - from_s
            ):
                yield part  # Its raw values have expired, so it counts whole or not at all.
    undigested = max(ledger.digested if name in _DIGESTED else 0, ledger.expired)
    raw_ranges += [(first, last) for first, last, _ in _groups(db, ledger, undigested)]
    for index, (first, last) in enumerate(raw_ranges or [(0, -1)]):
        pieces = series.Chunks(db, ledger, *window, first, last).parts(number)
        if index >= len(raw_ranges) - 1:
            pieces += series.Inbox(db, ledger, *window).parts(number)
        if len(column := series.joined(pieces).between(*window)) and (found := summarise(column)):
            # Each half hour is made small at once, or memory would follow the window's length.
            yield _binned(found) if len(raw_ranges) > 2 else found


def _groups(db: Connection, ledger: Ledger, first: int) -> Iterator[tuple[int, int, bool]]:
    """The segments from `first` on, as (first, last, whether they come to half an hour)."""
    if first >= ledger.segments:
        return
    seconds = 0.0
    sql = "SELECT segment, to_s - from_s FROM segments WHERE run = ? AND segment >= ? ORDER BY segment"
    for segment, length_s in db.rows(sql, ledger.run, first):
        seconds += length_s
        if seconds >= DIGEST_S or segment == ledger.segments - 1:
            yield first, segment, seconds >= DIGEST_S
            first, seconds = segment + 1, 0.0


def _spread_of(column: Column) -> Spread:
    trace = Trace.of(column)
    return Spread(Distribution.of(column.values), trace.mean(), trace.seconds)


def _binned(part: _Part) -> _Part:
    if isinstance(part, Spread):
        return replace(part, values=part.values.binned())
    return replace(part, times=part.times.binned())


def _pack_distribution(whole: Distribution) -> list[object]:
    kept = whole.binned()
    return [_bytes(kept.values), kept.counts.astype("<u4").tobytes(), kept.low, kept.high, kept.exact]


def _unpack_distribution(values: bytes, counts: bytes, low: float, high: float, exact: bool) -> Distribution:
    return Distribution(np.frombuffer(values, "<f8"), np.frombuffer(counts, "<u4").astype(np.float64), low, high, exact)


def _pack_spread(spread: Spread) -> bytes:
    return zlib.compress(msgpack.packb([_pack_distribution(spread.values), spread.mean, spread.seconds]), 1)


def _unpack_spread(data: bytes) -> Spread:
    values, mean, seconds = msgpack.unpackb(zlib.decompress(data))
    return Spread(_unpack_distribution(*values), mean, seconds)


def _pack_frames(summary: FrameSummary) -> bytes:
    tallies = [summary.janks, summary.big_janks, summary.jank_ms, summary.counted]
    columns = [_bytes(np.stack([each.t_s, each.values])) for each in (summary.pauses, summary.head, summary.tail)]
    second, count, ms = summary.seconds
    # Four bytes hold a second's frame time to 0.00001%.
    seconds = [codec.encode(second), codec.encode(count), ms.clip(1e-30, 1e30).astype("<f4").tobytes()]
    slow = [summary.slow[name] for name in SLOW_MS]
    return bytes(msgpack.packb([_pack_distribution(summary.times), tallies, slow, columns, seconds]))


def _unpack_frames(data: bytes) -> FrameSummary:
    times, (janks, big_janks, jank_ms, counted), slow, columns, (second, count, ms) = msgpack.unpackb(data)
    pauses, head, tail = (Column(*np.frombuffer(each, "<f8").reshape(2, len(each) // 16)) for each in columns)
    seconds = np.stack([codec.decode(second), codec.decode(count), np.frombuffer(ms, "<f4")])
    by_name = dict(zip(SLOW_MS, slow, strict=True))
    return FrameSummary(
        _unpack_distribution(*times), janks, big_janks, jank_ms, counted, by_name, pauses, seconds, head, tail
    )


def _bytes(values: Floats) -> bytes:
    return values.astype("<f8").tobytes()
