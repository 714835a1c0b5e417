"""Writes Streamline captures for tests. The corpus holds what gatord itself wrote; these are for what it lacks.

soak_capture(folder, clock_pair, at_s=120)   # a game's capture, 120 s into the run that has this ClockPair
"""

import struct
import zipfile
from xml.sax.saxutils import escape, quoteattr

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from heatsoak.core.records import StartClocks

CLOCKS = StartClocks(
    raw_ns=1000 * 10**9, mono_ns=1000_140_000_000, boot_ns=4600_140_000_000, wall_ns=1_800_000_000 * 10**9
)
COLOUR = bytes(4)


def v(*numbers):
    """Signed LEB128, written plainly so that it checks the product's decoder."""
    packed = bytearray()
    for number in numbers:
        while True:
            group, number = number & 0x7F, number >> 7
            last = number == (-1 if group & 0x40 else 0)
            packed.append(group if last else group | 0x80)
            if last:
                break
    return bytes(packed)


def string(text):
    return v(len(text.encode())) + text.encode()


def message(code, body):
    return struct.pack("<BI", code, len(body)) + body


def protobuf(*fields):
    """Each field is (number, an integer that is not negative or bytes)."""

    def unsigned(number):
        return bytes([number & 0x7F | 0x80]) + unsigned(number >> 7) if number > 0x7F else bytes([number])

    return b"".join(
        unsigned(number << 3) + unsigned(value)
        if isinstance(value, int)
        else unsigned(number << 3 | 2) + unsigned(len(value)) + value
        for number, value in fields
    )


def layer_record(kind, *fields):
    record = protobuf((kind, protobuf(*fields)))
    return struct.pack("<I", len(record)) + record


def perf_attr(kind, config, period, sample_type, read_format=0):
    return struct.pack("<IIQQQQ", kind, 112, config, period, sample_type, read_format).ljust(112, b"\0")


def perf_record(kind, body):
    body = body.ljust(-(-len(body) // 8) * 8, b"\0")
    record = struct.pack("<IHH", kind, 0, 8 + len(body)) + body
    return v(*struct.unpack(f"<{len(record) // 8}q", record))


def _attributes(values):
    return " ".join(f"{name}={quoteattr(str(value))}" for name, value in values.items())


class Apc:
    def __init__(self, version=972, clocks=CLOCKS, gpus=1, source="Perf", setup=""):
        self.version, self.clocks, self.gpus, self.source, self.setup = version, clocks, gpus, source, setup
        self.protocol = 950 if 950 <= version < 980 else version
        self.frames, self._declared, self._events, self._streams = [], [], [], 0
        uptime = clocks.boot_ns if version >= 800 else clocks.raw_ns
        fourth = [clocks.mono_ns] if version >= 910 else []
        texts = map(string, ["uname", "Linux phone 6.1", "nosync", "", ""])
        self.frame(
            1, v(1) + string("1\n2\r\n3\r4\n\r5") + v(clocks.wall_ns, uptime, clocks.raw_ns, *fourth) + b"".join(texts)
        )

    def raw(self, t_s):
        return self.clocks.raw_ns + round(t_s * 1e9)

    @staticmethod
    def framed(kind, body):
        return struct.pack("<I", len(v(kind) + body)) + v(kind) + body

    def frame(self, kind, body):
        self.frames.append(self.framed(kind, body))

    def declare(self, **attributes):
        key = 4 + 2 * len(self._declared)
        self._declared.append(f'<counter key="{key:#x}" {_attributes(attributes)}/>')
        return key

    def describe(self, category, **attributes):
        self._events.append(f"<category {_attributes(category)}><event {_attributes(attributes)}/></category>")

    def counter(self, counter, label, **attributes):
        """Returns its key."""
        title, name = label.split(":")
        self.describe({"name": "Test"}, counter=counter, title=title, name=name, **attributes)
        return self.declare(type=counter)

    def mali(self, gpu, hardware_names, cores=4):
        """Declares a GPU's constants and counters, and returns the counters' keys."""
        if self.version >= 750:
            for name, value in (("SHADER_CORE_COUNT", cores), ("L2_SLICE_COUNT", 2), ("BUS_WIDTH_BITS", 128)):
                described = {"title": "Mali Constants", "name": name.title().replace("_", " "), "class": "constant"}
                self.block([(0, {self.declare(counter=f"ARM_Mali-CONST_{name}", **described): value})])
        return [
            self.counter(f"ARM_Mali-{gpu}_{name}", f"Mali Cycles:{name}", units="cycles") for name in hardware_names
        ]

    def block(self, rows, core=0):
        """Each row is (t_s, {key: value})."""
        pairs = (
            v(0, round(t_s * 1e9), *(number for pair in values.items() for number in pair)) for t_s, values in rows
        )
        self.frame(5, v(core) + b"".join(pairs))

    def stream(self, data, piece=4096):
        self._streams += 1
        for start in range(0, len(data), piece):
            self.frame(10, v(self._streams) + data[start : start + piece])

    def annotate(self, *messages, pid=7, tid=7, piece=4096):
        self.stream(b"ANNOTATE 5\n" + struct.pack("<IIB", tid, pid, 0) + b"".join(messages), piece)

    def marker(self, t_s, text):
        return message(6, v(self.raw(t_s)) + text.encode())

    def perf_data(self, cpu, *records):
        self.frame(12, v(cpu) + struct.pack("<I", len(b"".join(records))) + b"".join(records))

    def files(self):
        product = f' product="{self.version}"' if self.version >= 950 else ""
        return {
            "0000000000": b"".join(self.frames),
            "captured.xml": (
                f'<captured type="{self.source}" protocol="{self.protocol}"{product} created="1900000000">'
                f'<target name="Test" gpu_cores="{self.gpus}"/>'
                f"<counters>{''.join(self._declared)}</counters></captured>"
            ).encode(),
            "events.xml": f"<events>{''.join(self._events)}</events>".encode(),
            "counters.xml": f"<counters><setup_warnings>{escape(self.setup)}</setup_warnings></counters>".encode(),
        }

    def write(self, path, **replaced):
        """A folder, or a zip if `path` ends so. `replaced` overrides `data`, `captured`, `events` or `counters`."""
        files = self.files() | {"0000000000" if k == "data" else f"{k}.xml": data for k, data in replaced.items()}
        files = {name: data for name, data in files.items() if data is not None}
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, data in files.items():
                    archive.writestr(f"{path.stem}/{name}", data)
        else:
            path.mkdir(parents=True, exist_ok=True)
            for name, data in files.items():
                (path / name).write_bytes(data)
        return path


def clocks_at(pair, at_s):
    """The clocks `at_s` into the run that `pair` is from, had the phone stayed awake in between."""
    step = round((at_s - pair.t_s) * 1e9)
    return StartClocks(pair.raw_ns + step, pair.mono_ns + step, pair.boot_ns + step, pair.wall_ns + step)


def mali_timeline(apc, frames):
    """Both halves of a Mali Timeline. Each frame is (start_s, busy_s, present_s): a render pass, then a graph."""
    trace, records = Trace(), [layer_record(1)]
    snapshot = trace.packet.add().clock_snapshot
    snapshot.clocks.add(clock_id=6, timestamp=apc.clocks.boot_ns)
    snapshot.clocks.add(clock_id=5, timestamp=apc.clocks.raw_ns)
    for number, (start_s, busy_s, present_s) in enumerate(frames, 1):
        records += [
            layer_record(4, (1, apc.raw(start_s))),
            layer_record(5, (1, 2 * number), (2, 1920), (3, 1080), (4, 120), (6, b"main pass")),
            layer_record(13, (1, 2 * number + 1), (2, b"upscale")),
            layer_record(3, (1, number), (3, apc.raw(present_s))),
        ]
        for queue, share_before, share in ((1, 0, 0.8), (2, 0.8, 0.2)):
            packet = trace.packet.add(timestamp=apc.clocks.boot_ns + round((start_s + share_before * busy_s) * 1e9))
            event = packet.gpu_render_stage_event
            event.hw_queue_iid, event.stage_iid, event.duration = queue, queue, round(share * busy_s * 1e9)
            event.extra_data.add(name="Labels", value=f"t{2 * number + queue - 1}")
    names = trace.packet.add().interned_data.gpu_specifications
    names.add(iid=1, name="fragment")
    names.add(iid=2, name="compute")
    apc.stream(b"MALI_GPU_TIMELINE\n" + b"".join(records))
    apc.stream(b"PERFETTO\n\x0a\x00" + trace.SerializeToString())


#: Counts for each GPU active cycle of a game that is bound by fragment arithmetic.
_PER_CORE = {
    "SHADER_CORE_ACTIVE": 1,
    "EXEC_CORE_ACTIVE": 0.9,
    "FRAG_ACTIVE": 0.85,
    "EXEC_INSTR_FMA": 1.4,
    "EXEC_INSTR_CVT": 0.3,
    "EXEC_INSTR_SFU": 0.05,
}
_PER_GPU = {
    "GPU_ACTIVE": 1,
    "GPU_ITER_ACTIVE": 1,
    "ITER_FRAG_ACTIVE": 0.93,
    "ITER_FRAG_READY_BLOCKED": 0.01,
    "ITER_TILER_ACTIVE": 0.3,
    "ITER_TILER_READY_BLOCKED": 0.01,
    "ITER_COMP_ACTIVE": 0.2,
    "ITER_COMP_READY_BLOCKED": 0.01,
    "L2_EXT_READ_BEATS": 0.2,
}


def soak_capture(
    folder, clock_pair, at_s=0.0, seconds=3, gpu_mhz=850, fps=60, busy=0.9, gpu="G710", cores=4, name="game"
):
    """A game's capture, with Mali counters at 1 kHz, the GPU's clock, markers and a Mali Timeline."""
    apc = Apc(clocks=clocks_at(clock_pair, at_s))
    shares = {name: share * cores for name, share in _PER_CORE.items()} | _PER_GPU
    keys = dict(zip(apc.mali(gpu, shares, cores), shares.values(), strict=True))
    clock = apc.counter("ARM_Mali-clock-0", "Mali Clock:Frequency", units="Hz", **{"class": "absolute"})

    def cycles_until(t_s):
        whole, part = divmod(t_s * fps, 1)
        return (whole * busy + min(part, busy)) / fps * gpu_mhz * 1e6

    steps = [
        (ms / 1000, cycles_until(ms / 1000) - cycles_until((ms - 1) / 1000)) for ms in range(1, seconds * 1000 + 1)
    ]
    apc.block((t_s, {key: round(share * cycles) for key, share in keys.items()}) for t_s, cycles in steps)
    apc.block((tenth / 10, {clock: round(gpu_mhz * 1e6)}) for tenth in range(seconds * 10))
    apc.annotate(apc.marker(0.5, "Region Start boss fight"), apc.marker(seconds - 0.25, "Region End boss fight"))
    mali_timeline(apc, [(frame / fps, busy / fps, (frame + 1) / fps) for frame in range(int(seconds * fps))])
    return apc.write(folder / f"{name}.apc")
