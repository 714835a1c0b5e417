"""Traces are written with Perfetto's own builder and schema."""

import json
import zlib

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import FtraceClock, GpuCounterDescriptor, Trace, TrackEvent
from perfetto.trace_builder.proto_builder import TraceProtoBuilder

from heatsoak.importers.perfetto import IMPORTER
from heatsoak.store import open_store
from heatsoak_agent.errors import HeatsoakError
from support.apc import CLOCKS, protobuf
from support.captures import add_run, imported, inspected, opened, pair_at, samples_of, warned
from support.needs import shared

S = 10**9


def snapshot(builder, t_s=0, suspended_s=0):
    clocks = builder.add_packet().clock_snapshot.clocks
    for clock, zero_ns in (
        (6, CLOCKS.boot_ns + suspended_s * S),
        (1, CLOCKS.wall_ns),
        (3, CLOCKS.mono_ns),
        (5, CLOCKS.raw_ns),
    ):
        clocks.add(clock_id=clock, timestamp=zero_ns + t_s * S)


def packet(builder, t_s, sequence=1):
    added = builder.add_packet()
    added.timestamp, added.trusted_packet_sequence_id = CLOCKS.boot_ns + round(t_s * S), sequence
    return added


def phone_trace():
    builder = TraceProtoBuilder()
    snapshot(builder)
    bundle = packet(builder, 2).ftrace_events
    bundle.cpu, events = 0, bundle.event
    events.add(timestamp=CLOCKS.boot_ns + S, gpu_frequency={"gpu_id": 0, "state": 848_000})
    events.add(timestamp=CLOCKS.boot_ns + S, cpu_frequency={"cpu_id": 7, "state": 2_850_000})
    events.add(timestamp=CLOCKS.boot_ns + 2 * S, thermal_temperature={"thermal_zone": "skin", "temp": 41_500})
    events.add(timestamp=CLOCKS.boot_ns + 2 * S, cdev_update={"type": "gpu", "target": 3})
    events.add(timestamp=CLOCKS.boot_ns + 2 * S, sched_waking={"pid": 1})
    for event in events:
        event.pid = 1
    polled = packet(builder, 3).sys_stats
    polled.gpufreq_mhz.append(572)
    polled.cpufreq_khz.extend([0, 1_200_000])
    polled.thermal_zone.add(name="thermal_zone3", type="skin", temp=42)
    counters = packet(builder, 4).gpu_counter_event
    counters.counters.add(counter_id=9, int_value=77)
    units = {"numerator_units": [GpuCounterDescriptor.BYTE], "denominator_units": [GpuCounterDescriptor.SECOND]}
    counters.counter_descriptor.specs.add(counter_id=9, name="Read bytes", **units)
    track = builder.add_packet().track_descriptor
    track.uuid, track.name, track.counter.unit_name = 5, "Headroom", "share"
    value = packet(builder, 5).track_event
    value.type, value.track_uuid, value.double_counter_value = TrackEvent.TYPE_COUNTER, 5, 0.75
    for t_s, duration_s in ((1, 1), (1.5, 1)):
        stage = packet(builder, t_s).gpu_render_stage_event
        stage.hw_queue_iid, stage.stage_iid, stage.duration = 1, 2, duration_s * S
        stage.event_id = round(10 * t_s)
    for sequence, queue in ((1, "fragment"), (2, "another producer's")):
        names = packet(builder, 5, sequence).interned_data.gpu_specifications
        names.add(iid=1, name=queue)
        names.add(iid=2, name="main")
    return builder


def saved(tmp_path, data, name="trace.pftrace"):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


def compressed(data):
    return Trace(packet=[{"compressed_packets": zlib.compress(data)}]).SerializeToString()


@pytest.mark.parametrize("form", [bytes, compressed])
def test_gpu_thermal_and_frequency_tracks(tmp_path, form):
    with opened(saved(tmp_path, form(phone_trace().serialize()), "no-suffix")) as capture:
        assert {name: samples_of(capture, name) for name in capture.series} == {
            "GPU:Frequency": [(1, 848e6), (3, 572e6)],
            "Clock:Frequency [7]": [(1, 2.85e9)],
            "Clock:Frequency [1]": [(3, 1.2e9)],
            "Temperature:skin": [(2, 41.5), (3, 42)],
            "Cooling:gpu": [(2, 3)],
            "GPU:Read bytes": [(4, 77)],
            "Track:Headroom": [(5, 0.75)],
        }
        assert capture.series["GPU:Read bytes"].unit == "byte/second"
        # The second stage waited for the first.
        assert [(one.t_s, one.end_s, one.data["track"], one.text) for one in capture.spans] == [
            (1, 2, "GPU fragment", "main"),
            (2, 2.5, "GPU fragment", "main"),
        ]
        assert capture.warnings == ["Skipped kernel events that are not about frequency or heat: 1."]


def test_a_trace_is_placed_by_its_clocks(tmp_path):
    with open_store(None) as store:
        add_run(store, pairs=[pair_at(t_s, zero_at_s=100) for t_s in (90, 120)])
        run = imported(saved(tmp_path, phone_trace().serialize()), store).run
        assert (run.parent, run.offset_s) == ("soak", pytest.approx(100, abs=1e-6))
        assert store.read(run.id, ["gpu_mhz"])["gpu_mhz"].values.tolist() == [848, 572]


def test_each_clock_is_converted_by_the_latest_snapshot(tmp_path):
    builder = TraceProtoBuilder()
    snapshot(builder)
    snapshot(builder, t_s=10, suspended_s=100)
    packet(builder, 111).sys_stats.gpufreq_mhz.append(1)
    bundle = builder.add_packet().ftrace_events
    bundle.ftrace_clock = FtraceClock.FTRACE_CLOCK_MONO_RAW
    bundle.event.add(timestamp=CLOCKS.raw_ns + 12 * S, gpu_frequency={"state": 2000})
    for clock in (3, 64):
        timed = packet(builder, 0)
        timed.timestamp, timed.timestamp_clock_id = CLOCKS.mono_ns + 13 * S, clock
        timed.sys_stats.gpufreq_mhz.append(3)
    with opened(saved(tmp_path, builder.serialize())) as capture:
        assert samples_of(capture, "GPU:Frequency") == [(11, 1e6), (12, 2e6), (13, 3e6)]
        warned(capture, "on a clock that the trace does not relate")


def test_an_older_driver_lists_its_queues(tmp_path):
    builder = TraceProtoBuilder()
    listed = builder.add_packet().gpu_render_stage_event.specifications
    listed.hw_queue.add(name="vertex")
    listed.stage.add(name="binning")
    packet(builder, 1).gpu_render_stage_event.duration = S
    assert inspected(saved(tmp_path, builder.serialize()))["tracks"] == {"GPU vertex": 1}


def test_a_real_pixels_trace(tmp_path):
    folder = shared("corpus/failing/files/perfetto-pixel6a")
    path, right = folder / "pixel6a.perfetto-trace", json.loads((folder / "expected.json").read_bytes())["right"]
    with opened(path) as capture:
        assert [value for _, value in samples_of(capture, "Battery:Current")] == right["battery_current_ua"]
        assert [capture.series[name].unit for name in right["units"]] == ["kHz", "percent"]
        counters = {name.partition(":")[2].partition(" [")[0] for name in capture.series if name.startswith("Atrace:")}
        assert counters == set(right["atrace_counter_tracks"])
    with open_store(None) as store:
        add_run(store, pairs=[])
        placed = imported(path, store, run="soak", offset_s=0)
        warned(placed, f"at {right['gpu_mhz']} MHz")
        assert 0 < store.read(placed.run.id, ["gpu.power_w"])["gpu.power_w"].values.max() < 0.1


@pytest.mark.parametrize(("changes_of_second", "mhz"), [(20, 251), (2, 434)], ids=["two clocks", "two GPUs"])
def test_the_gpus_clock_is_the_shader_cores_and_never_zero(tmp_path, changes_of_second, mhz):
    builder = TraceProtoBuilder()
    events = packet(builder, 0).ftrace_events.event
    for gpu, khz, changes in ((0, 434_000, 20), (1, 251_000, changes_of_second)):
        for n in range(changes):
            events.add(timestamp=CLOCKS.boot_ns + n * S, gpu_frequency={"gpu_id": gpu, "state": khz * (n % 2)})
    with open_store(None) as store:
        run = imported(saved(tmp_path, builder.serialize()), store).run
        assert set(store.read(run.id, ["gpu_mhz"])["gpu_mhz"].values.tolist()) == {mhz}


def test_rails_give_watts_and_the_gpus_are_added_up(tmp_path):
    builder = TraceProtoBuilder()
    snapshot(builder)
    for index, name in enumerate(("S2S_VDD_G3D", "S8S_VDD_G3D_L2", "S1M_VDD_MIF")):
        packet(builder, 0).power_rails.rail_descriptor.add(index=index, rail_name=name)
    for t_s, joules in ((1, 5), (3, 9), (3, 9), (4, 0), (5, 1)):  # read twice over, and then reset
        rails = packet(builder, t_s).power_rails
        for index in range(3):
            rails.energy_data.add(index=index, energy=joules * 10**6 * (index + 1))
    with opened(saved(tmp_path, builder.serialize())) as capture:
        assert samples_of(capture, "Power:S1M_VDD_MIF") == [(3, 6), (5, 3)]
        assert samples_of(capture, "Power:GPU") == [(3, 6), (5, 3)]


def test_counters_of_programs_and_drivers(tmp_path):
    builder = TraceProtoBuilder()
    snapshot(builder)
    events = packet(builder, 1).ftrace_events.event
    for line in ("C|7|VIRTUAL-SKIN|41500\n", "C|7|heap|1", "C|8|heap|2|category\n", "B|7|draw\n"):
        events.add(timestamp=CLOCKS.boot_ns + S, print={"buf": line})
    events.add(timestamp=CLOCKS.boot_ns + S, mali_tracing_mark_write={"name": "cores", "type": ord("C"), "value": 7})
    track = builder.add_packet().track_descriptor
    track.uuid, track.name, track.counter.unit, track.counter.unit_multiplier = 5, "Memory", 3, 1024
    value = packet(builder, 1).track_event
    value.type, value.track_uuid, value.counter_value = TrackEvent.TYPE_COUNTER, 5, 2
    found = inspected(saved(tmp_path, builder.serialize()))
    assert {name: one["max"] for name, one in found["series"].items()} == {
        "Atrace:VIRTUAL-SKIN": 41_500,
        "Atrace:heap [7]": 1,
        "Atrace:heap [8]": 2,
        "Atrace:cores": 7,
        "Track:Memory": 2048,
    }


def test_frames_are_those_that_one_layer_got_on_the_screen(tmp_path):
    events = []
    for n in range(1, 7):
        events.append((20 * n - 5, 2, protobuf((1, n), (2, 100 + n))))
        events.append((20 * n, 5, protobuf((1, n))))
        events.append((20 * n - 15, 4, protobuf((3, 100 + n), (5, b"TX - game#1"), (6, 4 if n == 3 else 1))))
        events += [(20 * n - 15, 4, protobuf((3, 100 + n), (5, b"TX - StatusBar#2"), (6, 1)))] * (n % 2)
    packets = [protobuf((8, ms * 10**6), (76, protobuf((kind, body)))) for ms, kind, body in events]
    path = saved(tmp_path, protobuf(*((1, one) for one in packets)))
    with open_store(None) as store:
        for part, frames_ms in ((None, [20, 40, 20, 20]), ("Status", [40, 40])):
            run = imported(path, store, part=part).run
            assert store.read(run.id, ["frame_ms"])["frame_ms"].values.tolist() == frames_ms


def test_a_cut_trace_gives_its_whole_packets(tmp_path):
    found = inspected(saved(tmp_path, phone_trace().serialize()[:-3]))
    assert found["spans"] == 2
    warned(found, "cut short")


@pytest.mark.parametrize(
    ("make", "cause"),
    [(lambda: b'{"traceEvents": []}', "not a Perfetto trace"), (lambda: compressed(bytes(20 << 20)), "bomb")],
)
def test_refusals(tmp_path, make, cause):
    with pytest.raises(HeatsoakError, match=cause):
        inspected(saved(tmp_path, make()))


def test_text_that_starts_with_a_newline_is_not_a_trace(tmp_path):
    assert not IMPORTER.claims(saved(tmp_path, b"\n" * 60 + b"time,temp\n", "log.csv"))
