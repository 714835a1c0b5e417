"""CPU time of one reading of 60 thermal zones, beside the floor: `pread` on open files, and msgpack.

It measures the sources alone. Usage: python tests/benchmarks/sampling.py [SECONDS]
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import msgpack

from heatsoak_agent.device.files import open_file
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler

ZONES, HZ, ROUNDS = 60, 10, 5


class KeptOpen(SnapshotDevice):
    """The folder read as a live device reads sysfs, with no check for files that were replaced."""

    def open(self, path):
        return open_file(self._locate(path))

    def begin_tick(self):
        pass


def cpu_ms(tick, seconds):
    ticks, started_s, cpu_s = int(seconds * HZ), time.monotonic(), time.process_time()
    for count in range(1, ticks + 1):
        tick()
        time.sleep(max(0, started_s + count / HZ - time.monotonic()))
    return (time.process_time() - cpu_s) / ticks * 1000


def sampling(device):
    sampler = Sampler(device, SampleOptions(hz=HZ))
    assert len(sampler.read(device.clocks()).values) > ZONES
    return lambda: msgpack.packb(list(sampler.read(device.clocks()).values.values()))


def main(seconds):
    with tempfile.TemporaryDirectory() as root:
        files = []
        for number in range(ZONES):
            zone = Path(root, f"sys/class/thermal/thermal_zone{number}")
            zone.mkdir(parents=True)
            (zone / "type").write_text(f"{('cpu', 'gpuss', 'aoss')[number % 3]}-{number}\n", encoding="ascii")
            (zone / "temp").write_text(f"{40_000 + number}\n", encoding="ascii")
            files.append(os.open(zone / "temp", os.O_RDONLY))
        ticks = {
            "floor": lambda: msgpack.packb([int(os.pread(file, 32, 0)) for file in files]),
            "sources, as on a device": sampling(KeptOpen(root)),
            "sources, with --root": sampling(SnapshotDevice(root)),
        }
        rounds = [
            {name: cpu_ms(tick, seconds / ROUNDS / len(ticks)) for name, tick in ticks.items()} for _ in range(ROUNDS)
        ]
    medians = {name: statistics.median(each[name] for each in rounds) for name in ticks}
    for name, ms in medians.items():
        print(f"{name:<26}{ms:.3f} ms a reading, {ms / medians['floor']:.2f} times the floor")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 45)
