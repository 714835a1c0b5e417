"""Reads a Perfetto trace into a capture, a packet at a time, with Perfetto's own schema."""

from __future__ import annotations

import io
import zlib
from collections.abc import Callable
from typing import IO, Any

from google.protobuf.message import DecodeError
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import FtraceClock, TracePacket, TrackEvent

from heatsoak.captures.model import Capture
from heatsoak.core.records import StartClocks
from heatsoak.importers.perfetto.clocks import BOOTTIME, MONOTONIC_RAW, TraceClocks
from heatsoak.importers.perfetto.counters import Counters
from heatsoak.importers.perfetto.frame_timeline import PACKET_FIELD, FrameTimeline
from heatsoak.importers.perfetto.packets import Truncated, packets
from heatsoak.importers.perfetto.power import PowerRails
from heatsoak.importers.perfetto.render_stages import Describe, RenderStages
from heatsoak.importers.raw_message import RawMessage
from heatsoak.importers.sizes import MAX_RATIO
from heatsoak_agent.errors import HeatsoakError

#: Perfetto compresses half a megabyte at a time.
_MAX_INFLATED_BYTES = 16 << 20
#: Packets about the trace itself, which hold no measurement.
_BOOKKEEPING = {
    None, "trace_config", "trace_stats", "trace_uuid", "service_event", "system_info", "synchronization_marker",
    "ftrace_stats", "trigger",
}  # fmt: skip
_PROGRESS_PACKETS = 1000


class Trace:
    def __init__(self, capture: Capture, start: StartClocks | None = None) -> None:
        """`start` is the time zero of the capture that the trace is embedded in, if it is."""
        self._capture = capture
        self._clocks = TraceClocks(start)
        self._counters = Counters(capture)
        self._rails = PowerRails(capture)
        self._frames = FrameTimeline(capture)
        self._default_clocks: dict[int, int] = {}
        self._deflated = self._inflated = 0
        self.stages = RenderStages(capture)
        self.packets = 0

    def read(self, file: IO[bytes], on_progress: Callable[[], None] = lambda: None, nested: bool = False) -> None:
        try:
            for data in packets(file):
                try:
                    self._packet(data, nested)
                except (DecodeError, zlib.error):
                    self._capture.losses.count("damaged Perfetto packets")
                    continue
                self.packets += 1
                if self.packets % _PROGRESS_PACKETS == 0:
                    on_progress()
        except Truncated:
            self._capture.losses.count("ends of Perfetto data that are cut short or damaged")

    def finish(self, describe: Describe | None = None, layer: str | None = None) -> None:
        self._capture.clocks = self._clocks.start
        self._counters.finish()
        self._rails.finish()
        self._frames.finish(layer)
        self.stages.finish(describe)

    def _packet(self, data: bytes, nested: bool) -> None:
        packet = TracePacket.FromString(data)
        sequence, kind = packet.trusted_packet_sequence_id, packet.WhichOneof("data")
        self._definitions(sequence, packet)
        if kind == "clock_snapshot":
            self._clocks.snapshot(packet.clock_snapshot)
        elif kind == "ftrace_events":
            self._kernel_events(packet.ftrace_events)
        elif kind == "track_descriptor":
            self._counters.describe_track(packet.track_descriptor)
        elif kind == "compressed_packets" and not nested:
            self.read(io.BytesIO(self._inflate(packet.compressed_packets)), nested=True)
        elif kind == "gpu_render_stage_event":
            self._timed(packet, lambda t_ns: self.stages.add(sequence, t_ns, packet.gpu_render_stage_event))
        elif kind == "gpu_counter_event":
            self._counters.describe_gpu_counters(packet.gpu_counter_event.counter_descriptor)
            if packet.gpu_counter_event.counters:
                self._timed(packet, lambda t_ns: self._counters.gpu_counters(t_ns, packet.gpu_counter_event))
        elif kind == "sys_stats":
            self._timed(packet, lambda t_ns: self._counters.polled(t_ns, packet.sys_stats))
        elif kind == "track_event" and packet.track_event.type == TrackEvent.TYPE_COUNTER:
            self._timed(packet, lambda t_ns: self._counters.track_value(t_ns, packet.track_event))
        elif kind == "battery":
            self._timed(packet, lambda t_ns: self._counters.battery(t_ns, packet.battery))
        elif kind == "power_rails":
            self._rails.add(packet.power_rails, self._time_of(packet), lambda ns: self._since_start(BOOTTIME, ns))
        elif kind in (None, "frame_timeline_event") and (frame := RawMessage(data).string(PACKET_FIELD)):
            self._timed(packet, lambda t_ns: self._frames.add(t_ns, frame))
        elif kind not in _BOOKKEEPING:
            self._capture.losses.count(f"Perfetto {kind} packets")

    def _definitions(self, sequence: int, packet: Any) -> None:
        if packet.HasField("trace_packet_defaults"):
            self._default_clocks[sequence] = packet.trace_packet_defaults.timestamp_clock_id
        if packet.HasField("interned_data"):
            self.stages.intern(sequence, packet.interned_data.gpu_specifications)
            for interned in getattr(packet.interned_data, "gpu_counter_descriptors", ()):  # only in newer schemas
                self._counters.describe_gpu_counters(interned.counter_descriptor)
        if packet.HasField("gpu_render_stage_event"):
            self.stages.list_names(packet.gpu_render_stage_event.specifications)
        # The service sets this on the first packet of every sequence too.
        if packet.previous_packet_dropped and sequence in self._default_clocks:
            self._capture.losses.count("runs of packets that Perfetto dropped")
        self._default_clocks.setdefault(sequence, 0)

    def _timed(self, packet: Any, record: Callable[[int], None]) -> None:
        if (t_ns := self._time_of(packet)) is not None:
            record(t_ns)

    def _time_of(self, packet: Any) -> int | None:
        if not packet.HasField("timestamp"):
            return None
        clock = packet.timestamp_clock_id or self._default_clocks[packet.trusted_packet_sequence_id] or BOOTTIME
        return self._since_start(clock, packet.timestamp)

    def _kernel_events(self, bundle: Any) -> None:
        self._capture.losses.count("runs of kernel events that were overwritten", bundle.lost_events)
        if bundle.ftrace_clock == FtraceClock.FTRACE_CLOCK_MONO_RAW:
            clock, shift_ns = MONOTONIC_RAW, 0
        else:
            # A kernel without the boot clock notes both together; otherwise the two fields are absent, and so 0.
            clock, shift_ns = BOOTTIME, bundle.boot_timestamp - bundle.ftrace_timestamp
        for event in bundle.event:
            if (t_ns := self._since_start(clock, event.timestamp + shift_ns)) is not None:
                self._counters.kernel_event(t_ns, event)

    def _since_start(self, clock: int, timestamp: int) -> int | None:
        t_ns = self._clocks.since_start(clock, timestamp)
        if t_ns is None:
            self._capture.losses.count("Perfetto events on a clock that the trace does not relate to the others")
        return t_ns

    def _inflate(self, deflated: bytes) -> bytes:
        data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(deflated, _MAX_INFLATED_BYTES)
        self._deflated += len(deflated)
        self._inflated += len(data)
        if len(data) == _MAX_INFLATED_BYTES or self._inflated > max(_MAX_INFLATED_BYTES, MAX_RATIO * self._deflated):
            raise HeatsoakError("refused as a compression bomb: its packets inflate far beyond any real trace's")
        return data
