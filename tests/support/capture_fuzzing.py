"""Damages captures, traces and exports at random. Whatever comes of it must be a result or a refusal."""

import json
import random
import shutil
import struct
import warnings

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from heatsoak.captures.describing import describe_capture
from heatsoak.core.import_request import ImportOptions
from heatsoak.importers import perfetto, streamline
from heatsoak_agent.errors import HeatsoakError
from support.apc import CLOCKS, COLOUR, Apc, mali_timeline, message, perf_attr, perf_record, v

FORMAT = (
    b"name: cpu_frequency\nID: 3\n\tfield:u32 state;\toffset:8;\tsize:4;\n\tfield:u32 cpu_id;\toffset:12;\tsize:4;\n\0"
)
EXPORTS = [
    b'Report\nIndex (s),Mali GPU Cycles:GPU active,B:b\n"0,000","1.234,5 ",7\n"0,001",12,-\n"0,002",13,2\n',
    b"When (s),Duration,Message,Group,Channel\n1:02.500,0.25,Region Start a,g,c\n3.5,,heatsoak t_s=4.0,,\n",
]
NASTY = [
    b"\0",
    b"\x7f",
    b"\xff" * 4,
    b"\x80" * 12,
    v(2**63 - 1),
    v(-(2**63)),
    v(2**31),
    b'"',
    b"\n",
    b"9" * 40,
    b"e99",
    b"-",
]


def every_frame_type():
    apc = Apc()
    keys = apc.mali("G710", ["GPU_ACTIVE", "EXEC_CORE_ACTIVE"])
    clock = apc.counter("ARM_Mali-clock-0", "Mali Clock:Frequency", multiplier=1, **{"class": "absolute"})
    cpu, faults = apc.counter("c_freq", "Clock:Frequency", tracepoint="power/cpu_frequency"), apc.counter("f", "F:f")
    apc.block((ms / 1000, {**dict.fromkeys(keys, 1000 * ms), clock: 10**8}) for ms in range(1, 9))
    apc.frame(4, v(5, 0, clock, 6))
    attrs = v(1) + perf_attr(2, 3, 1, 0x10434, 0xF) + v(cpu, 1) + perf_attr(1, 2, 0, 0x10004) + v(faults)
    apc.frame(11, v(0) + attrs + v(2, 2, 8, cpu, 9, faults, 3) + FORMAT + v(10, 0, 0, cpu, 10**9, -1))
    raw = struct.pack("<H6xII", 3, 900_000, 0)
    apc.perf_data(
        0, *[perf_record(9, struct.pack("<8qI", 8, apc.raw(t_s), 1, 0, 0, 50, 9, 0, 16) + raw) for t_s in (1, 2)]
    )
    apc.stream(b"FTRACE 2\n" + struct.pack("<QQI", apc.raw(1), 20, 4) + raw)
    apc.annotate(
        message(8, v(1, 0, 3, 1, 10, 1, 1, 0, 0, 0, 1, 1) + COLOUR + b"run\0" + COLOUR + b"T\0n\0u\0"),
        *(message(code, v(apc.raw(1), 0, 1, 5)) for code in (1, 2, 3, 4, 9, 10)),
        message(12, v(1, 2, 3, apc.raw(1), 100) + COLOUR + v(-1, 1, 4) + b"job"),
        message(14, v(1, 5, 3, apc.raw(1)) + COLOUR),
        message(15, v(1, 5, 0, 2, 0)),
        message(16, v(1, 5, apc.raw(2))),
        apc.marker(1, "Region Start a"),
    )
    mali_timeline(apc, [(1, 0.01, 1.02), (1.02, 0.01, 1.04)])
    return apc


def small_trace():
    clocks = [
        {"clock_id": clock, "timestamp": ns}
        for clock, ns in ((6, CLOCKS.boot_ns), (5, CLOCKS.raw_ns), (1, CLOCKS.wall_ns))
    ]
    timestamp = CLOCKS.boot_ns + 10**9
    kinds = {"gpu_frequency": {"state": 5}, "thermal_temperature": {"thermal_zone": "a", "temp": 5}}
    specs = [{"counter_id": 1, "name": "c", "numerator_units": [7]}]
    timed = {
        "battery": {"current_ua": -91_250, "capacity_percent": 80},
        "power_rails": {
            "rail_descriptor": [{"index": 1, "rail_name": "S2S_VDD_G3D"}],
            "energy_data": [{"index": 1, "timestamp_ms": timestamp // 10**6 + n, "energy": n} for n in (1, 2)],
        },
        "ftrace_events": {"event": [{"timestamp": timestamp, kind: body} for kind, body in kinds.items()]},
        "sys_stats": {"cpufreq_khz": [1, 2], "gpufreq_mhz": [3]},
        "gpu_counter_event": {
            "counter_descriptor": {"specs": specs},
            "counters": [{"counter_id": 1, "double_value": 2}],
        },
        "gpu_render_stage_event": {"duration": 9, "hw_queue_iid": 1, "extra_data": [{"name": "Labels", "value": "t1"}]},
    }
    packets = [{"timestamp": timestamp, kind: body} for kind, body in timed.items()]
    return Trace(packet=[{"clock_snapshot": {"clocks": clocks}}, *packets]).SerializeToString()


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.randbytes(1), rng.choice(NASTY), data[rng.randrange(len(data) + 1) :][:16], b""])
        data[at : at + rng.choice([len(piece), len(piece), 0, 1, 8])] = piece
    return bytes(data)


def damaged_file(rng, folder, apc):
    """Most damage goes inside frames, with their lengths put right, or it would never get past the framing."""
    target = rng.choice(["frames"] * 6 + ["data", "captured", "events", "zip", "trace", "trace", "export", "export"])
    if target == "frames":
        bodies = [frame[4:] for frame in apc.frames]
        for index in rng.choices(range(len(bodies)), [len(body) ** 0.5 for body in bodies], k=rng.randint(1, 3)):
            bodies[index] = mutated(rng, bodies[index])
        return apc.write(folder / "a.apc", data=b"".join(struct.pack("<I", len(body)) + body for body in bodies))
    if target in ("data", "captured", "events"):
        original = apc.files()["0000000000" if target == "data" else f"{target}.xml"]
        return apc.write(folder / "a.apc", **{target: mutated(rng, original)})
    path = folder / {"zip": "a.apc.zip", "trace": "a.pftrace", "export": "a.csv"}[target]
    original = (
        apc.write(path).read_bytes() if target == "zip" else small_trace() if target == "trace" else rng.choice(EXPORTS)
    )
    path.write_bytes(mutated(rng, original))
    return path


def survives(seed, folder, apc, store=None):
    """True if the damaged file was read, and False if it was refused. Anything else raises."""
    shutil.rmtree(folder / "a.apc", ignore_errors=True)
    path = damaged_file(random.Random(seed), folder, apc)
    importer = perfetto.IMPORTER if path.suffix == ".pftrace" else streamline.IMPORTER
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            importer.claims(path)
            json.dumps(importer.inspect(path, ImportOptions()).model_dump(), allow_nan=False)
            if store:
                view = describe_capture(store, importer.load(path, store, ImportOptions()).run)
                json.dumps(view.model_dump(), allow_nan=False)
    except HeatsoakError:
        return False
    return True
