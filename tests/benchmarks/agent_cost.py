"""What the agent costs, beside the floor, a psutil loop and node_exporter, all reading the same 60 thermal zones.

    python tests/benchmarks/agent_cost.py [--node-exporter PATH] [--baseline PYTHON] [--window-s 20]

The zones are files, mounted over /sys/class/thermal in private mount and network namespaces. The agent is the real
command, with model, spool and uplink on, and streams to a real host. CPU time is each process's own clock, with its
threads and its children. `--baseline` is the Python of another install, whose agent runs too. Linux only.
"""

import argparse
import itertools
import json
import math
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import psutil

from heatsoak.store import open_store
from support.agents import write_zones
from support.costs import confined_arguments, cpu_s, every, start
from support.host import HostProcess, free_port
from support.waiting import eventually

ZONES = 60
WINDOWS = 3
WARM_UP_S = 12
PACED = """
import sys, time
period_s, due_s = 1 / float(sys.argv[1]), time.monotonic()
while True:
    sample()
    due_s += period_s
    time.sleep(max(0, due_s - time.monotonic()))
"""
FLOOR = f"""
import os, msgpack
files = [os.open(f"/sys/class/thermal/thermal_zone{{n}}/temp", os.O_RDONLY) for n in range({ZONES})]
def sample(): msgpack.packb([int(os.pread(file, 32, 0)) for file in files])
{PACED}"""
PSUTIL = f"""
import psutil
def sample(): assert sum(map(len, psutil.sensors_temperatures().values())) == {ZONES}
{PACED}"""

BARE_SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with listener.accept()[0] as client:
        client.recv(4096)
        client.sendall(b'"budget"'.ljust(1000))
"""


def start_agent(stack, state, host, hz, python=sys.executable):
    flags = ["--state", state, "--host", host.url, "--hz", hz, "--port", 0, "--levels", 10, "--target-fps", 60]
    process = start(stack, python, "-m", "heatsoak_agent", "run", *flags)
    eventually((state / "ready.json").exists)
    process.ready = json.loads((state / "ready.json").read_bytes())
    return process


def start_exporter(stack, path, hz):
    port = free_port()
    flags = ["--collector.disable-defaults", "--collector.thermal_zone", "--web.disable-exporter-metrics"]
    process = start(stack, path, *flags, "--log.level=error", f"--web.listen-address=127.0.0.1:{port}")
    eventually(lambda: psutil.Process(process.pid).net_connections())
    connection = HTTPConnection("127.0.0.1", port)

    def scrape():
        connection.request("GET", "/metrics")
        assert connection.getresponse().read().count(b"\nnode_thermal_zone_temp") == ZONES

    every(stack, 1 / hz, scrape)
    return process


def warm(zones):
    """A phone that heats up, so that the model has something to fit."""
    began_s = time.monotonic()

    def step():
        millidegrees = round(45_000 - 15_000 * math.exp((began_s - time.monotonic()) / 200))
        with open(zones / "thermal_zone0/temp", "r+b") as file:
            file.write(b"%d\n" % millidegrees)

    return step


def latencies_ms(ports, seconds):
    """A new connection for each request, at a rate that does not keep step with the sampling."""
    found, end_s = {name: [] for name in ports}, time.monotonic() + seconds
    for name, port in itertools.takewhile(lambda _: time.monotonic() < end_s, itertools.cycle(ports.items())):
        began_s = time.perf_counter()
        with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as reply:
            client.sendall(b"GET /v1/budget?target_fps=60&levels=10 HTTP/1.0\r\n\r\n")
            assert b'"budget"' in reply.read()
        found[name].append(1000 * (time.perf_counter() - began_s))
        time.sleep(0.0037)
    return found


def measure(folder, args):
    with ExitStack() as stack:
        every(stack, 1, warm(folder / "zones"))
        host = stack.enter_context(HostProcess(folder / "store"))
        subjects = {}
        for hz in (1, 10):
            subjects["floor", hz] = start(stack, sys.executable, "-c", FLOOR, hz)
            subjects["agent", hz] = start_agent(stack, folder / f"state{hz}", host, hz)
            subjects["psutil", hz] = start(stack, sys.executable, "-c", PSUTIL, hz)
            if args.node_exporter:
                subjects["node_exporter", hz] = start_exporter(stack, args.node_exporter, hz)
            if args.baseline:
                subjects["baseline", hz] = start_agent(stack, folder / f"baseline{hz}", host, hz, args.baseline)
        ports = {"agent": subjects["agent", 10].ready["port"], "bare": free_port()}
        start(stack, sys.executable, "-c", BARE_SERVER, ports["bare"])
        time.sleep(WARM_UP_S)
        windows = {key: [] for key in subjects}
        for _ in range(WINDOWS):
            before = {key: cpu_s(process) for key, process in subjects.items()}
            time.sleep(args.window_s)
            for (name, hz), process in subjects.items():
                assert process.poll() is None, f"{name} has stopped"
                windows[name, hz].append(1000 * (cpu_s(process) - before[name, hz]) / (args.window_s * hz))
        latencies = latencies_ms(ports, args.window_s)
        rss = {key: psutil.Process(process.pid).memory_info().rss / 2**20 for key, process in subjects.items()}
    with open_store(str(folder / "store")) as store:
        run = subjects["agent", 10].ready["run"]
        assert sum(name.startswith("zone.") for name in store.series_names(run)) == ZONES
        missed = store.read(run, ["agent.missed_ticks"])["agent.missed_ticks"]
    return {key: statistics.median(found) for key, found in windows.items()}, rss, latencies, missed


def report(cpu, rss, latencies, missed):
    print(f"{'':14}{'CPU ms, 1 Hz':>14}{'floors':>8}{'CPU ms, 10 Hz':>15}{'floors':>8}{'RSS MiB':>9}")
    for name in dict.fromkeys(name for name, _ in cpu):
        slow, fast = (f"{cpu[name, hz]:14.2f}{cpu[name, hz] / cpu['floor', hz]:8.1f}" for hz in (1, 10))
        print(f"{name:14}{slow} {fast}{max(rss[name, 1], rss[name, 10]):9.1f}")
    late_s = [
        t_s - (index + skipped) / 10 for index, (t_s, skipped) in enumerate(zip(missed.t_s, missed.values, strict=True))
    ]
    slowest = {name: statistics.quantiles(found, n=100)[-1] for name, found in latencies.items()}
    print(f"\nGET /v1/budget answers 99% within {slowest['agent']:.2f} ms, a fixed reply {slowest['bare']:.2f} ms.")
    drift_ms = 1000 * abs(min(late_s[-100:]) - min(late_s[1:100]))
    print(f"At 10 Hz the agent missed {missed.values[-1]:.0f} of {len(missed)} ticks and drifted by {drift_ms:.2f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--node-exporter", default=shutil.which("prometheus-node-exporter"), metavar="PATH")
    args = confined_arguments(parser, window_s=20)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_zones(folder / "zones", ZONES, 30_000)
        for zone in (folder / "zones").iterdir():
            (zone / "policy").write_bytes(b"step_wise\n")
        subprocess.run(["mount", "--bind", folder / "zones", "/sys/class/thermal"], check=True)
        report(*measure(folder, args))


if __name__ == "__main__":
    main()
