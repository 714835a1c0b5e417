"""One batch as the spool stores it.

    magic  crc32 | length  seq  total  count  from_s  to_s  after_full_disk | the packed batch

The checksum covers everything after it, and a reader that meets damage searches for the next magic, so a bad record
costs only itself. `total` counts the run's readings up to the record's end: any record shows how many are missing
before it, whatever became of them.
"""

from __future__ import annotations

import struct
from zlib import crc32

from heatsoak_agent.link import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

VERSION = 1
#: No UTF-8 text holds these bytes, so no marker can pass for a record.
_MAGIC = b"\xc1\xffH" + bytes([VERSION])
_PREFIX = struct.Struct("<4sI")
_FIELDS = struct.Struct("<IQQIdd?")
HEADER_BYTES = _PREFIX.size + _FIELDS.size


class Record:
    __slots__ = ("after_full_disk", "count", "from_s", "payload", "run", "seq", "to_s", "total")

    def __init__(
        self, run: str, payload: bytes, seq: int, total: int, count: int, from_s: float, to_s: float, full: bool = False
    ) -> None:
        self.run = run
        self.payload = payload
        self.seq = seq
        self.total = total
        self.count = count
        self.from_s = from_s
        self.to_s = to_s
        #: The records just before this one were dropped because neither disk nor memory had room.
        self.after_full_disk = full

    @classmethod
    def of(cls, batch: wire.Batch, total_before: int) -> Record:
        blocks = batch["blocks"]
        count = sum(len(block["rows"]) for block in blocks)
        from_s = to_s = batch["clock"]["t_s"]
        if blocks:
            from_s, to_s = blocks[0]["rows"][0][0], blocks[-1]["rows"][-1][0]
        return cls(batch["run"], wire.pack(batch), batch["seq"], total_before + count, count, from_s, to_s)

    def encode(self) -> bytes:
        fields = _FIELDS.pack(
            len(self.payload), self.seq, self.total, self.count, self.from_s, self.to_s, self.after_full_disk
        )
        return b"".join((_PREFIX.pack(_MAGIC, crc32(self.payload, crc32(fields))), fields, self.payload))

    def with_payload(self, payload: bytes) -> Record:
        return Record(self.run, payload, self.seq, self.total, self.count, self.from_s, self.to_s)


def scan(run: str, data: bytes) -> Iterator[tuple[Record, int, int]]:
    """Each sound record in `data`, with where it starts and ends."""
    start = 0
    while 0 <= (start := data.find(_MAGIC, start)) <= len(data) - HEADER_BYTES:
        length, *fields = _FIELDS.unpack_from(data, start + _PREFIX.size)
        end = start + HEADER_BYTES + length
        checksum = _PREFIX.unpack_from(data, start)[1]
        if end <= len(data) and crc32(memoryview(data)[start + _PREFIX.size : end]) == checksum:
            yield Record(run, data[start + HEADER_BYTES : end], *fields), start, end
            start = end
        else:
            start += 1
