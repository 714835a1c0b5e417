"""A day's readings in a few minutes: the agent's memory, and how fast it catches up after 8 hours with no host.

    python tests/benchmarks/agent_endurance.py [--hz 1] [--hours 24] [--outage-hours 8]

The real agent reads 100 thermal zones from files and hears from an app, on a clock that skips every wait. It spools
the first hours with no host. Then it starts again beside a real host, sends them, and records the rest. Linux only.
It exits with 1 if a target is missed.
"""

import argparse
import json
import math
import os
import sys
import threading
import time

from heatsoak_agent.clocks import Clocks
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.running.loop import Agent, Settings

ZONES = 100


class Hurried(SnapshotDevice):
    """Both the device and the agent's `stop` event, whose every wait moves the clock instead."""

    def __init__(self, folder, hz, from_s, to_s):
        super().__init__(f"{folder}/phone")
        self.rss_mib = []
        self.app = None
        self._skin = os.open(f"{folder}/phone/sys/class/thermal/thermal_zone0/temp", os.O_WRONLY)
        self._hz, self._tick, self._last_tick = hz, round(from_s * hz), round(to_s * hz) - 1

    def clocks(self):
        ns = 10**12 + self._tick * 10**9 // self._hz
        return Clocks(ns, ns, ns, 1_800_000_000 * 10**9 + ns)

    def wait(self, _):
        if self._tick >= self._last_tick:
            return True
        self._tick += 1
        t_s, part = divmod(self._tick, self._hz)
        if not part:
            os.pwrite(self._skin, b"%d\n" % (39_000 + 5000 * math.sin(t_s / 900)), 0)
            self.app.report_app({"frames_ms": [1000 / 60] * 60, "level": t_s // 600 % 10})
            self.app.budget()
            if t_s % 600 == 0:
                with open("/proc/self/statm", "rb") as file:
                    self.rss_mib.append(int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
        return False


def be_the_agent(folder, hz, from_s, to_s, host):
    """Runs in a process of its own, which imports nothing of the host's."""
    device = Hurried(folder, hz, from_s, to_s)
    settings = Settings(state=f"{folder}/state", host=host, run_id="day", hz=hz, levels=10, target_fps=60, drain_s=600)
    agent = Agent(device, settings)
    device.app = agent.recorder
    began_s = time.monotonic()
    agent.run(device, threading.Event())
    with open("/proc/self/status", encoding="ascii") as file:
        peak_mib = next(int(line.split()[1]) for line in file if line.startswith("VmHWM")) / 1024
    print(json.dumps({"took_s": time.monotonic() - began_s, "rss_mib": device.rss_mib, "peak_mib": peak_mib}))


def main():
    import subprocess
    import tempfile
    from pathlib import Path

    sys.path.insert(0, str(Path(__file__).parents[1]))
    from heatsoak.store import open_store
    from support.agents import write_zones
    from support.host import HostProcess

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hz", type=int, default=1)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--outage-hours", type=float, default=8)
    args = parser.parse_args()
    outage_s, end_s = args.outage_hours * 3600, args.hours * 3600

    def agent(from_s, to_s, host=None):
        job = json.dumps([folder, args.hz, from_s, to_s, host])
        return json.loads(
            subprocess.run([sys.executable, __file__, "--agent", job], check=True, stdout=subprocess.PIPE).stdout
        )

    with tempfile.TemporaryDirectory() as folder:
        write_zones(Path(folder, "phone/sys/class/thermal"), ZONES)
        offline = agent(0, outage_s)
        spool_mib = sum(path.stat().st_size for path in Path(folder, "state/spool").iterdir()) / 2**20
        with HostProcess(Path(folder, "store")) as host:
            catching_up = agent(outage_s, outage_s + 1, host.url)
            online = agent(outage_s + 1, outage_s + end_s, host.url)
        with open_store(str(Path(folder, "store"))) as store:
            stored = store.run("day").samples

    speed, rss = outage_s / catching_up["took_s"], online["rss_mib"]
    quarter = len(rss) // 4
    growth_mib = max(rss[-quarter:]) - max(rss[quarter : 2 * quarter])
    peak_mib = max(part["peak_mib"] for part in (offline, catching_up, online))
    taken = round((outage_s + end_s) * args.hz)
    checks = [
        (f"{args.outage_hours:g} h spooled in {spool_mib:.0f} MiB, sent at {speed:.0f} times real time", speed >= 200),
        (f"peak RSS {peak_mib:.1f} MiB", peak_mib <= 24),
        (f"RSS from the second quarter of {args.hours:g} h to the last: {growth_mib:+.2f} MiB", growth_mib < 0.5),
        (f"{stored} of {taken} readings stored", stored == taken),
    ]
    for line, met in checks:
        print(line + ("" if met else "  MISSED"))
    return 0 if all(met for _, met in checks) else 1


if __name__ == "__main__":
    sys.exit(be_the_agent(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--agent"] else main())
