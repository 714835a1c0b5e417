"""Mali drivers for tests: Arm's decoded vectors as recordings, and a simulated driver in C."""

import base64
import copy
import functools
import json
import os
import subprocess
import zlib
from pathlib import Path

from heatsoak_agent.clocks import read_clocks
from heatsoak_agent.device import Device
from heatsoak_agent.device.mali.recording import RecordedPort
from heatsoak_agent.sources.base import Reading, SampleOptions
from heatsoak_agent.sources.mali.source import MaliSource
from support.needs import program, shared

#: Settings of driver.c for a GPU of each back end. The first is also its default.
G78_MP24 = {"gpu_id": 0x92020010, "major": 11, "minor": 35}
G720_MP24 = {"gpu_id": 0xC8700008, "major": 1, "minor": 30}
G2_WITH_NX = {"gpu_id": 0x0F080000F0000000, "major": 1, "minor": 40, "nx": 4, "states": 1}


@functools.cache
def _vectors():
    golden = json.loads(shared("reference/mali/golden.json").read_text(encoding="utf-8"))
    return {vector["name"]: vector for vector in golden["vectors"]}


def vector(name):
    return copy.deepcopy(_vectors()[name])


def vector_names():
    return list(_vectors())


def raw_of(sample):
    return bytearray(zlib.decompress(base64.b64decode(sample["raw_zlib_base64"])))


def set_raw(sample, raw):
    sample["raw_zlib_base64"] = base64.b64encode(zlib.compress(raw, 1)).decode()


def write_snapshot(root, recording):
    path = root / "dev" / "mali0.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({key: recording[key] for key in ("calls", "samples")}), encoding="utf-8")
    return path


class GpuOnly(Device):
    """A device with nothing but a counter driver."""

    def __init__(self, open_driver, kind="snapshot"):
        self.counter_driver = open_driver
        self.kind = kind


def source_of(open_driver, counters="default", kind="snapshot"):
    return MaliSource(GpuOnly(open_driver, kind), SampleOptions(counters=counters))


def replay(root, recording, counters="default", sample=0):
    path = write_snapshot(root, recording)
    return source_of(lambda: RecordedPort(path, sample), counters)


def read(source, **already_read):
    reading = Reading()
    reading.values.update(already_read)
    source.read(reading, read_clocks())
    return reading


def build_driver(folder):
    library = Path(folder) / "mali-driver.so"
    source = Path(__file__).with_name("driver.c")
    subprocess.run([program("gcc"), "-shared", "-fPIC", "-O1", "-o", library, source, "-ldl"], check=True)
    return library


def preloading(library, **settings):
    """An environment in which /dev/mali0 is driver.c, and tests' helpers can be imported."""
    described = {f"SIM_{name.upper()}": str(value) for name, value in settings.items()}
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    return {**os.environ, **described, "LD_PRELOAD": str(library), "PYTHONPATH": path}
