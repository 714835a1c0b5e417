"""External frames: byte streams that others sent to gatord, interleaved. The first line of each says what it is."""

from __future__ import annotations

import io
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from heatsoak.captures.model import Capture
from heatsoak.captures.spool import Stream
from heatsoak.core.records import StartClocks
from heatsoak.core.wording import counted
from heatsoak.importers.streamline.annotations import Annotations
from heatsoak.importers.streamline.layer import Layer
from heatsoak.importers.streamline.tracepoints import Tracepoints
from heatsoak.importers.streamline.varint import Cursor

if TYPE_CHECKING:
    from heatsoak.importers.perfetto.trace import Trace

_CLOSED = -1
_MAX_STREAMS = 100_000
_ANNOTATIONS = (b"ANNOTATE 3\n", b"ANNOTATE 4\n", b"ANNOTATE 5\n")


class Streams:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._open: dict[int, Stream] = {}
        self._all: list[Stream] = []

    @property
    def size(self) -> int:
        return sum(stream.size for stream in self._all)

    def feed(self, frame: Cursor) -> None:
        """A stream's number is its file descriptor, so it is used again after a close."""
        number = frame.number()
        if number == _CLOSED:
            self._open.pop(frame.number(), None)
            return
        if number not in self._open:
            if len(self._all) == _MAX_STREAMS:
                self._capture.losses.count(f"frames of streams beyond the first {_MAX_STREAMS:,}")
                return
            self._open[number] = Stream(self._capture.spool)
            self._all.append(self._open[number])
        self._open[number].append(memoryview(frame.data)[frame.position :])

    def decode(self, clocks: StartClocks, tracepoints: Tracepoints) -> Iterator[int]:
        """Yields the number of bytes dealt with, as it goes."""
        annotations, layer = Annotations(self._capture, clocks.raw_ns), Layer(self._capture, clocks.raw_ns)
        trace = None
        for stream in self._all:
            file = io.BufferedReader(stream)
            first_line = file.readline(64)
            if first_line in _ANNOTATIONS:
                annotations.read(file)
            elif first_line == b"MALI_GPU_TIMELINE\n":
                layer.read(file)
            elif first_line == b"FTRACE 2\n":
                tracepoints.read_pages(file, clocks.raw_ns)
            elif first_line == b"PERFETTO\n":
                trace = trace or self._new_trace(clocks)
                trace.read(file)
            else:
                name = first_line.strip()[:24].decode("ascii", "replace")
                self._capture.losses.count(f"bytes of an unsupported stream ({name!r})", stream.size)
            yield stream.size
        annotations.finish()
        if trace:
            trace.finish(lambda label, start_ns: _submitted_before(layer, label, start_ns))
        self._describe_timeline(layer, timed=bool(trace and trace.stages.count))

    def _new_trace(self, clocks: StartClocks) -> Trace:
        from heatsoak.importers.perfetto.trace import Trace  # Perfetto's schema is slow to load

        return Trace(self._capture, clocks)

    def _describe_timeline(self, layer: Layer, timed: bool) -> None:
        self._capture.facts["mali_timeline"] = timed
        if not layer.kinds:
            return
        self._capture.facts["workloads"] = dict(layer.kinds)
        if not timed:
            self._capture.notes.append(
                f"The Vulkan layer described {counted(layer.kinds.total(), 'workload')}, but the driver sent no render "
                "stages, so they have no times. The Mali Timeline needs Android 10 and driver r40p0."
            )


def _submitted_before(layer: Layer, label: str, start_ns: int) -> dict[str, Any] | None:
    submits = layer.workloads.get(label)
    return submits[max(bisect_right(submits, start_ns, key=lambda one: one[0]) - 1, 0)][1] if submits else None
