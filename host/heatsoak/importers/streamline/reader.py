"""Reads an .apc capture in one pass, with bounded memory."""

from __future__ import annotations

from itertools import chain
from pathlib import Path

from heatsoak.captures.model import Capture
from heatsoak.core.progress import Progress
from heatsoak.importers.streamline import frames
from heatsoak.importers.streamline.block_counters import BlockCounters
from heatsoak.importers.streamline.container import DATA, open_container
from heatsoak.importers.streamline.documents import Documents, read_documents
from heatsoak.importers.streamline.findings import add_findings, version_notes
from heatsoak.importers.streamline.frames import Frames, Summary, read_summary
from heatsoak.importers.streamline.gpu import find_gpu
from heatsoak.importers.streamline.naming import add_recorded
from heatsoak.importers.streamline.perf_data import PerfData
from heatsoak.importers.streamline.perf_setup import PerfSetup
from heatsoak.importers.streamline.recorded import Recorded
from heatsoak.importers.streamline.streams import Streams
from heatsoak.importers.streamline.tracepoints import Tracepoints
from heatsoak.importers.streamline.varint import Cursor, Damaged
from heatsoak_agent.errors import HeatsoakError

#: The summary is among the first frames; a file without one by now is something else.
_SUMMARY_WITHIN_FRAMES = 100_000
_PROGRESS_BYTES = 1 << 20
_NO_SUMMARY = "its data is truncated or is not gatord's: there is no summary frame to give time zero"


def read_apc(path: Path, capture: Capture, progress: Progress, shader_cores: int | None = None) -> None:
    with open_container(path) as container:
        documents = read_documents(container)
        reader = _Reader(capture, documents)
        size = container.size(DATA) or 0
        with container.open(DATA) as file:
            unread = reader.read(Frames(file, size), size, progress)
    capture.notes += version_notes(documents)
    summary = reader.finish(size, progress)
    add_recorded(capture, documents.counters, reader.recorded)
    find_gpu(capture, documents, shader_cores)
    add_findings(capture, documents, summary, set(reader.recorded.by_key), unread)


class _Reader:
    def __init__(self, capture: Capture, documents: Documents) -> None:
        self._capture = capture
        self._documents = documents
        self._summary: Summary | None = None
        self.recorded = Recorded(capture)
        self._blocks = BlockCounters(self.recorded, capture.losses)
        self._tracepoints = Tracepoints(documents.counters, self.recorded, capture.losses)
        self._setup = PerfSetup(self.recorded, self._tracepoints)
        self._perf = PerfData(capture, documents.counters, self._setup, self.recorded, self._tracepoints)
        self._streams = Streams(capture)

    def read(self, source: Frames, size: int, progress: Progress) -> int:
        """Returns the number of bytes after the last whole frame."""
        report_at = size
        for number, frame in enumerate(source):
            if number == _SUMMARY_WITHIN_FRAMES and self._summary is None:
                raise HeatsoakError(_NO_SUMMARY)
            try:
                self._dispatch(Cursor(frame))
            except Damaged:
                self._capture.losses.count(
                    "frames that are damaged or hold an unknown message, from there to their end"
                )
            if source.unread <= report_at:
                report_at = source.unread - _PROGRESS_BYTES
                progress(size - source.unread - self._deferred_bytes(), size)
        self._blocks.flush()
        return source.unread

    def finish(self, size: int, progress: Progress) -> Summary:
        """Decodes what had to wait for time zero and for the perf events' descriptions."""
        if self._summary is None:
            raise HeatsoakError(_NO_SUMMARY)
        clocks = self._capture.clocks = self._summary.clocks
        done = size - self._deferred_bytes()
        for step in chain(self._perf.decode(clocks.raw_ns), self._streams.decode(clocks, self._tracepoints)):
            done += step
            progress(min(done, size), size)
        return self._summary

    def _deferred_bytes(self) -> int:
        return self._perf.kept.size + self._streams.size

    def _dispatch(self, frame: Cursor) -> None:
        kind = frame.number()
        if not frame.remaining:
            return  # gator 7.0 ends a capture with such a frame
        if kind == frames.BLOCK_COUNTER:
            self._blocks.feed(frame.data, frame.position)
        elif kind == frames.EXTERNAL:
            self._streams.feed(frame)
        elif kind == frames.PERF_DATA:
            self._perf.feed(frame)
        elif kind == frames.PERF_ATTRS and self._documents.source == "Gator":
            self._capture.losses.count("process name frames")
        elif kind == frames.PERF_ATTRS:
            self._setup.feed(frame)
        elif kind == frames.SUMMARY:
            self._summary = self._summary or read_summary(frame, self._documents.protocol)
        elif kind == frames.COUNTER:
            while frame.remaining:
                t_ns, core, key, value = frame.numbers(4)
                self.recorded.add_one(key, core, t_ns, value)
        elif kind in frames.UNUSED:
            self._capture.losses.count(f"{frames.UNUSED[kind]} frames")
        else:
            self._capture.losses.count(f"frames of unknown type {kind}")
