"""Batches that the host has not yet acknowledged, oldest first, in files that outlive the agent.

Each segment file holds records of one run. A batch is written before it can be sent, and stays until it is
acknowledged. Over the size limit, the oldest segment goes. While the disk refuses writes, the newest batches wait in
memory. Nothing is dropped silently: the first record after a hole is preceded by a stand-in that reports it.
"""

from __future__ import annotations

import errno
import os
import threading
from collections import deque

from heatsoak_agent.link import losses
from heatsoak_agent.link.record import HEADER_BYTES, Record, scan
from heatsoak_agent.link.spool_files import SEGMENT_BYTES, Cursor, Segment, find_segments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from io import FileIO

    from heatsoak_agent.link.wire import Batch

DEFAULT_LIMIT_BYTES = 512 << 20
MEMORY_BYTES = 1 << 20


class Spool:
    def __init__(self, folder: str, say: Callable[[str], None], limit_bytes: int = DEFAULT_LIMIT_BYTES) -> None:
        self.folder = folder
        self._say = say
        self._limit_bytes = limit_bytes
        self._segment_bytes = min(SEGMENT_BYTES, limit_bytes // 8)
        self._lock = threading.Lock()
        self._segments = find_segments(folder)
        self._bytes = sum(segment.size for segment in self._segments)
        self._file: FileIO | None = None
        self._waiting: deque[Record] = deque()
        self._waiting_bytes = 0
        self._cursor = Cursor(folder)
        self._newest: Record | None = None
        self._recent: deque[Record] = deque(maxlen=8)
        self._damaged = False
        self._said: set[str] = set()

    @property
    def is_on_disk(self) -> bool:
        """False while some batches are only in memory, where a kill would lose them."""
        return not self._waiting

    def last(self, run: str) -> Record | None:
        """The latest record of the run that is on disk, or that the host has."""
        with self._lock:
            return self._last(run)

    def _last(self, run: str) -> Record | None:
        if self._newest and self._newest.run == run:
            return self._newest
        acknowledged = self._cursor.of(run)
        for segment in reversed(self._segments):
            if segment.run == run and (found := deque(scan(run, segment.read()), maxlen=1)):
                record = found[0][0]
                return acknowledged if acknowledged and acknowledged.seq > record.seq else record
        return acknowledged

    def append(self, batch: Batch) -> None:
        with self._lock:
            # A run that is taken up again after another counts afresh, as `_extend` will have forgotten it by then.
            latest = self._newest or (self._segments[-1] if self._segments else None)
            previous = self._last(batch["run"]) if latest is None or latest.run == batch["run"] else None
            self._newest = record = Record.of(batch, previous.total if previous else 0)
            if "end" in batch:
                self._seal()  # in a segment of its own, the end outlasts the run's data, and says how much that was
            self._recent.append(record)
            self._waiting.append(record)
            self._waiting_bytes += len(record.payload)
            self._write_waiting()
            while self._waiting_bytes > MEMORY_BYTES and len(self._waiting) > 1:
                self._pop_waiting()
                self._waiting[0].after_full_disk = True
            while self._bytes > self._limit_bytes and len(self._segments) > 1:
                self._evict()

    def _pop_waiting(self) -> None:
        self._waiting_bytes -= len(self._waiting.popleft().payload)

    def _write_waiting(self) -> None:
        try:
            while self._waiting:
                self._write(self._waiting[0])
                self._pop_waiting()
        except OSError as error:
            self._say_once(f"cannot write to {self.folder} ({error.strerror}); keeping the newest readings in memory")
            self._seal()

    def _write(self, record: Record) -> None:
        if self._file and (self._segments[-1].run != record.run or self._segments[-1].size >= self._segment_bytes):
            self._seal()
        if self._file is None:
            os.makedirs(self.folder, exist_ok=True)
            segment = Segment(self.folder, self._segments[-1].number + 1 if self._segments else 0, record.run)
            self._file = open(segment.path, "wb", buffering=0)  # noqa: SIM115
            self._segments.append(segment)
        data = record.encode()
        if self._file.write(data) != len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._segments[-1].size += len(data)
        self._bytes += len(data)

    def _seal(self) -> None:
        file, self._file = self._file, None
        if file:
            try:
                file.close()
            except OSError:
                pass  # what did not reach the disk is found missing when it is read
            if not self._segments[-1].size:
                self._remove(self._segments[-1])

    def _evict(self) -> None:
        self._say_once(f"the spool has reached {self._limit_bytes / (1 << 20):g} MiB; dropping its oldest readings")
        # A run's last segment is what reports the loss of the others.
        pairs = zip(self._segments, self._segments[1:], strict=False)
        self._cursor.save()
        self._remove(next((one for one, after in pairs if one.run == after.run), self._segments[0]))

    def _remove(self, segment: Segment) -> None:
        self._segments.remove(segment)
        self._bytes -= segment.size
        try:
            os.unlink(segment.path)
        except OSError:
            pass  # at worst it is sent again, and the host ignores repeats

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)

    def peek(self) -> list[Record]:
        """The oldest unacknowledged records: all of one run, at most a segment's worth, with holes filled."""
        with self._lock:
            if self._newest and self._newest is self._cursor.record:
                return []
            if records := self._just_written():
                return records
            while self._segments:
                segment = self._segments[0]
                if records := self._unacknowledged(segment):
                    return records
                if self._file and len(self._segments) == 1:
                    if segment.offset == segment.size:
                        break
                    self._seal()  # its file was damaged or removed while in use
                self._cursor.save()
                if segment in self._segments:
                    self._remove(segment)
            records = []
            for record in self._waiting:
                if record.run == self._waiting[0].run:
                    self._extend(records, record)
            return records

    def _just_written(self) -> list[Record]:
        """While the host keeps up, all that it lacks is still in memory, and there is no need to read it back."""
        last = self._cursor.record
        if not (last and self._file and len(self._segments) == 1 and self._segments[0].run == last.run):
            return []
        records = [record for record in self._recent if record.run == last.run and record.seq > last.seq]
        if not records or records[0].seq != last.seq + 1:
            return []
        segment = self._segments[0]
        segment.offset = max(0, segment.size - sum(HEADER_BYTES + len(record.payload) for record in records))
        return records

    def _unacknowledged(self, segment: Segment) -> list[Record]:
        records: list[Record] = []
        base, expected = segment.offset, 0
        for record, start, end in scan(segment.run, segment.read()):
            self._damaged |= start != expected
            expected = end
            if not self._extend(records, record) and not records:
                segment.offset = base + end
        if not records:
            self._damaged |= segment.offset != segment.size
        return records

    def _extend(self, records: list[Record], record: Record) -> bool:
        previous = records[-1] if records else self._cursor.of(record.run)
        if previous and record.seq <= previous.seq:
            return False
        if losses.missing_before(record, previous) > 0 and record.seq:
            cause = "disk_full" if record.after_full_disk else "damaged" if self._damaged else "spool_full"
            records.append(losses.stand_in_before(record, previous, cause))
        records.append(record)
        return True

    def acknowledge(self, record: Record) -> None:
        """The host has this record, and all before it."""
        with self._lock:
            self._cursor.record = record
            if self._file is None:  # otherwise the open segment tells the next start where the run was
                self._cursor.save()
            if self._newest and (self._newest.run, self._newest.seq) == (record.run, record.seq):
                self._newest = record
            while self._waiting and self._waiting[0].run == record.run and self._waiting[0].seq <= record.seq:
                self._pop_waiting()
            self._damaged = False

    def sync(self) -> None:
        """Make the open segment survive a power cut. It is slow, so it holds no lock and is not for the sampler."""
        try:
            if file := self._file:
                os.fsync(file.fileno())
        except (OSError, ValueError):
            pass  # sealed meanwhile, or a disk that has already been reported

    def close(self) -> tuple[int, int]:
        """Returns how many unsent bytes stay on disk, and how many readings had no room there and are lost."""
        with self._lock:
            self._write_waiting()
            self.sync()
            self._seal()
            self._cursor.save()
            if self._newest and self._newest is self._cursor.record:
                for segment in list(self._segments):
                    self._remove(segment)
            left = sum(segment.size - segment.offset for segment in self._segments)
            return left, sum(record.count for record in self._waiting)
