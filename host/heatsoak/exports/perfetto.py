"""A Perfetto trace: a counter track for each series, and a track for each kind of event.

Times are on the device's CLOCK_BOOTTIME where the run has it, as a trace recorded on that device is.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackDescriptor, TrackEvent

from heatsoak.analysis.summary import run_summary
from heatsoak.analysis.tabular import chosen_series
from heatsoak.core.progress import Progress
from heatsoak.core.records import Column, Event, Run
from heatsoak.counters import derived
from heatsoak.store import Store
from heatsoak_agent.catalogue import describe

PACKETS_AT_ONCE = 20_000
#: A capture's first readings can come before its zero, and a trace's times cannot be negative.
CAPTURE_LEAD_S = 3600
#: These open the trace. Other headline series follow, then events, then detail, and last the advice.
FIRST_TRACKS = ("fps", "throughput", "temp_c", "gpu_mhz", "gpu_util", "power_w", "frame_ms")


def write(store: Store, run: Run, path: Path, names: Sequence[str] | None, progress: Progress) -> None:
    chosen = chosen_series(store, run, names)
    events = store.events(run.id)
    if run.kind != "capture":
        events += [
            Event(start, "throttled", "throttled", end) for start, end in run_summary(store, run).throttled_spans
        ]
    with path.open("wb") as file:
        title = f"heatsoak: {run.name or run.id}" + (" (simulated)" if run.simulated else "")
        writer = _TraceWriter(file, title, _zero_ns(store, run, events))
        for done, name in enumerate(chosen, 1):
            for column in derived.read(store, run, [name]).values():
                writer.counter(name, derived.unit_of(run, name) or describe(name).unit, column)
            progress(done, len(chosen))
        by_track = defaultdict(list)
        for event in events:
            by_track[str(event.data.get("track", event.kind))].append(event)
        for track, its_events in by_track.items():
            writer.events(track, its_events)
        writer.flush()


def _zero_ns(store: Store, run: Run, events: list[Event]) -> int:
    earliest_s = -CAPTURE_LEAD_S if run.kind == "capture" else min([0.0, *(event.t_s for event in events)])
    pairs = store.clock_pairs(run.id)
    return max(pairs[0].origin_ns if pairs else 0, round(-earliest_s * 1e9))


def _rank(series: str) -> int:
    if series in FIRST_TRACKS:
        return FIRST_TRACKS.index(series)
    return len(FIRST_TRACKS) + (3 if series.startswith("advice.") else 2 if "." in series or ":" in series else 0)


class _TraceWriter:
    def __init__(self, file: BinaryIO, title: str, zero_ns: int) -> None:
        self._file, self._zero_ns = file, zero_ns
        self._trace = Trace()
        self._uuids = itertools.count(1)
        root = self._track(title)
        # Perfetto otherwise sorts tracks by name.
        root.child_ordering = TrackDescriptor.EXPLICIT
        self._root = root.uuid

    def counter(self, name: str, unit: str, column: Column) -> None:
        track = self._track(name)
        track.parent_uuid, track.counter.unit_name = self._root, unit
        track.sibling_order_rank, uuid = _rank(name), track.uuid
        # A counter holds its value until the next, so repeats add nothing.
        kept = np.diff(column.values, prepend=np.nan) != 0
        kept[-1] = True
        for t_s, value in zip(column.t_s[kept].tolist(), column.values[kept].tolist(), strict=True):
            self._event(uuid, t_s, TrackEvent.TYPE_COUNTER).double_counter_value = value

    def events(self, name: str, events: list[Event]) -> None:
        """Slices on a track must nest, so those that overlap go to further tracks of the same name."""
        free_from: dict[int, float] = {}
        for event in sorted(events, key=lambda one: one.t_s):
            uuid = next((uuid for uuid, free_s in free_from.items() if free_s <= event.t_s), None)
            if uuid is None:
                track = self._track(name)
                track.parent_uuid, track.sibling_order_rank, uuid = self._root, len(FIRST_TRACKS) + 1, track.uuid
            if event.end_s is None or event.end_s <= event.t_s:
                self._event(uuid, event.t_s, TrackEvent.TYPE_INSTANT).name = event.text
            else:
                self._event(uuid, event.t_s, TrackEvent.TYPE_SLICE_BEGIN).name = event.text
                self._event(uuid, event.end_s, TrackEvent.TYPE_SLICE_END)
            free_from[uuid] = event.end_s or event.t_s

    def flush(self) -> None:
        # Traces can be joined end to end.
        self._file.write(self._trace.SerializeToString())
        self._trace = Trace()

    def _track(self, name: str) -> Any:
        track = self._trace.packet.add().track_descriptor
        track.uuid, track.name = next(self._uuids), name
        return track

    def _event(self, track: int, t_s: float, kind: int) -> Any:
        if len(self._trace.packet) >= PACKETS_AT_ONCE:
            self.flush()
        timestamp = min(max(0, self._zero_ns + round(t_s * 1e9)), 2**63 - 1)
        event = self._trace.packet.add(timestamp=timestamp, trusted_packet_sequence_id=1).track_event
        event.track_uuid, event.type = track, kind
        return event
