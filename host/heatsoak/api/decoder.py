"""From the bytes of an ingest request to checked batches, in bounded time and memory."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import TypeVar

import msgpack

from heatsoak.core import limits
from heatsoak.store import TooLarge, work
from heatsoak.store.batches import Batch, Stray, check
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire

_T = TypeVar("_T")
_MALFORMED = (msgpack.UnpackException, ValueError, TypeError, OverflowError)


def inflate(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding != "deflate":
        raise HeatsoakError("Content-Encoding must be deflate, or absent")
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(body, wire.MAX_INFLATED_BYTES + 1)
    except zlib.error:
        raise HeatsoakError("the body is not deflated data") from None
    if len(data) > wire.MAX_INFLATED_BYTES:
        raise TooLarge(f"a body may inflate to at most {wire.MAX_INFLATED_BYTES // limits.MIB} MiB")
    if not stream.eof:
        raise HeatsoakError("the deflated body is cut short")
    return data


def decode(data: bytes) -> list[Batch | Stray]:
    """A batch that cannot be read becomes a `Stray` and costs no other. A body with no batch at all is an error."""
    containers = _Allowance(limits.CONTAINERS_PER_REQUEST, "lists and maps")
    values = _Allowance(limits.VALUES_PER_REQUEST, "values")
    columns = _Allowance(limits.COLUMNS_PER_REQUEST, "names of series")
    blocks = _Allowance(limits.BLOCKS_PER_REQUEST, "blocks")
    batches: list[Batch | Stray] = []
    layouts: set[tuple[str, ...]] = set()
    work_us = 0.0
    for packed in _split(data):
        if len(batches) == wire.MAX_BATCHES:
            raise TooLarge(f"a request may hold at most {wire.MAX_BATCHES} batches")
        if len(packed) > wire.MAX_BATCH_BYTES:
            raise TooLarge(f"a batch may be at most {wire.MAX_BATCH_BYTES // limits.MIB} MiB")
        containers_before = containers.spent
        try:
            raw = msgpack.unpackb(
                packed,
                strict_map_key=False,
                unicode_errors="replace",
                list_hook=containers.count,
                object_hook=containers.count,
                ext_hook=lambda code, payload: containers.count(payload),
            )
        except _MALFORMED:
            batches.append(Stray(None, None, "a batch is malformed, cut short or nested too deep"))
            continue
        if isinstance(raw, dict) and isinstance(raw.get("blocks"), list):
            blocks.spend(len(raw["blocks"]))
        reading_us = work.to_read(len(packed), containers.spent - containers_before)
        work.check_budget(work_us + reading_us)
        batches.append(batch := check(raw))
        if isinstance(batch, Batch):
            layouts_before = len(layouts)
            for table in batch.tables:
                layouts.add(table.names)
                values.spend(table.t_s.size + table.cells.size)
                columns.spend(len(table.names))
            batch.work_us = reading_us + work.to_store(batch, len(layouts) - layouts_before)
        work_us += batch.work_us if isinstance(batch, Batch) else reading_us
        work.check_budget(work_us)
    if len({batch.run for batch in batches}) > limits.RUNS_PER_REQUEST:
        raise TooLarge(f"a request may hold batches of at most {limits.RUNS_PER_REQUEST} runs")
    if all(isinstance(batch, Stray) and batch.seq is None for batch in batches):
        cause = next((batch.reason for batch in batches if isinstance(batch, Stray)), "it is empty")
        raise HeatsoakError(f"the body must be msgpack batches: {cause}")
    return batches


def _split(data: bytes) -> Iterator[bytes]:
    """Skipping builds nothing, so a header that promises a billion items costs nothing. A broken tail comes as b""."""
    unpacker = msgpack.Unpacker(max_buffer_size=max(len(data), 1))
    unpacker.feed(data)
    while (start := unpacker.tell()) < len(data):
        try:
            unpacker.skip()
        except _MALFORMED:
            yield b""
            return
        yield data[start : unpacker.tell()]


class _Allowance:
    def __init__(self, most: int, what: str) -> None:
        self.spent = 0
        self._most = most
        self._what = what

    def spend(self, amount: int) -> None:
        self.spent += amount
        if self.spent > self._most:
            raise TooLarge(f"a request may hold at most {self._most} {self._what}")

    def count(self, container: _T) -> _T:
        self.spend(1)
        return container
