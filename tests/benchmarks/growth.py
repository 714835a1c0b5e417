"""What a year of runs, a three-day run and a rack of phones cost, beside another checkout of heatsoak.

    python tests/benchmarks/growth.py --baseline OTHER_CHECKOUT/.venv/bin/python [--only runs|long|rack]

Each version builds its own stores from the same synthetic readings, and is measured on SQLite and on PostgreSQL. Times
are CPU seconds, the database server's included. Linux only.
"""

import argparse
import asyncio
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import httpx
import numpy as np
import psutil
import psycopg

from heatsoak.store import open_store
from support.batches import STARTED_AT, batch, body
from support.host import api_client, free_port
from support.postgres import Postgres
from support.reference_mix import NAMES, readings, wire_rows

PHONES, RARE_RUNS = 20, 30
LEVELS = {"fps": 60, "temp_c": 38, "skin_c": 38, "battery_c": 33, "cpu_c": 60, "gpu_c": 55, "power_w": 5}
LEVELS |= {"gpu_mhz": 700, "cpu_mhz": 2400, "gpu_util": 0.8, "cpu_util": 0.3, "battery_v": 4, "battery_level": 0.8}
LEVELS |= {f"zone.sensor{n}_c": 40 for n in range(12)}


def record(store, run, device, seconds, meta):
    """25 series at 1 Hz and frames at 60 fps, ten minutes to a batch."""
    random = np.random.default_rng(1)
    for seq, from_s in enumerate(range(0, seconds, 600)):
        t_s = np.arange(from_s, min(from_s + 600, seconds), dtype=float)
        cells = np.array(list(LEVELS.values())) * random.normal(1, 0.005, (len(t_s), len(LEVELS)))
        ms = random.lognormal(np.log(16.6), 0.1, 60 * len(t_s))
        ms *= 1000 * len(t_s) / ms.sum()
        frames = {"t_s": (from_s + ms.cumsum() / 1000).tolist(), "ms": ms.round(3).tolist()}
        rows = np.column_stack([t_s, cells.round(3)]).tolist()
        made = batch(seq, run, device, rows, list(LEVELS), frames=frames, meta=meta)
        made["device"]["model"] = "Rare" if device == "rare" else f"Model {int(device[5:]) % 5}"
        store.ingest([made | ({"end": "its time was up"} if t_s[-1] == seconds - 1 else {})])


def build_lab(location, runs):
    """A run for each phone is recorded and summarised. The other nights are copies of its rows, without the values."""
    with open_store(location) as store:
        for device in ("rare", *(f"phone{n}" for n in range(PHONES))):
            record(store, device, device, 480, {"package": "com.game", "tags": {"suite": "nightly", "build": "0"}})
            api_client(store).get(f"/v1/runs/{device}").raise_for_status()
        nights = (int(runs) - RARE_RUNS) // PHONES
        with store._database.writing() as db:
            for device, key in db.rows("SELECT id, run FROM runs"):
                for night in range(1, RARE_RUNS if device == "rare" else nights):
                    _copy_run(db, device, key, night)
        store.sweep()


def _copy_run(db, device, key, night):
    """`night` counts back from the recorded one."""
    id, tags = f"{device}-{night}", json.dumps({"suite": "nightly", "build": str(night)})
    columns = "device, kind, state, name, simulated, pinned, meta"
    sql = (
        f"INSERT INTO runs (run, id, started_at, tags, {columns}) SELECT ?, ?, ?, ?, {columns} FROM runs WHERE run = ?"
    )
    db.execute(sql, key + night, id, STARTED_AT - 86400.0 * night, tags, key)
    [ledger] = db.rows("SELECT * FROM ledgers WHERE run = ?", key)
    db.execute(f"INSERT INTO ledgers VALUES ({', '.join('?' * len(ledger))})", key + night, *ledger[1:])
    db.execute(
        "INSERT INTO documents SELECT ?, name, body FROM documents WHERE owner = ?", f"run:{id}", f"run:{device}"
    )


def build_long(location, hours):
    with open_store(location) as store:
        record(store, "long", "phone0", int(float(hours) * 3600), {"package": "com.game"})


def cpu_s(*processes):
    """Of these processes and their children, living or reaped."""
    total = 0.0
    for root in filter(None, processes):
        for process in (parent := psutil.Process(root), *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def ask(location, server, repeats, *paths):
    """In a process of its own: prints each request's least CPU time with the server's mean, and the peak memory."""
    figures = []
    with open_store(location) as store:
        api = api_client(store)
        api.get("/v1/runs/none/stats")
        for path in paths:
            if int(repeats) > 1:
                api.get(path)
            served_s, own_s = cpu_s(int(server)), []
            for _ in range(int(repeats)):
                began = time.process_time()
                api.get(path).raise_for_status()
                own_s.append(time.process_time() - began)
            figures.append(min(own_s) + (cpu_s(int(server)) - served_s) / int(repeats))
    print(json.dumps([*figures, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


class Version:
    def __init__(self, name, python, folder, server):
        self.name, self._python, self._folder, self._server = name, python, folder / name, server

    def call(self, function, *arguments):
        command = [self._python, __file__, "--call", function.__name__, *map(str, arguments)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout or "null")

    def command(self, *arguments):
        return [self._python, "-m", "heatsoak", *map(str, arguments)]

    def stores(self, build, size):
        """{engine: (location, the server's pid or 0)}"""
        self.call(build, folder := self._folder / f"{build.__name__}-{size}", size)
        url = self._server.new_database()
        subprocess.run(self.command("store", "move", url, "--store", folder), check=True, stdout=subprocess.DEVNULL)
        with psycopg.connect(url, autocommit=True) as db:
            db.execute("VACUUM ANALYZE")
        return {"SQLite": (folder, 0), "PostgreSQL": (url, self._server.process.pid)}

    def check_s(self, location, server):
        began = sum(os.times()[2:4]) + cpu_s(server)
        command = self.command("check", "build=0", "--baseline", "suite=nightly", "--store", location)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return sum(os.times()[2:4]) + cpu_s(server) - began

    @contextmanager
    def serving(self, engine):
        location = self._folder / "rack" if engine == "SQLite" else self._server.new_database()
        command = self.command("serve", "--store", location, "--port", port := free_port())
        with subprocess.Popen(command, stdout=subprocess.PIPE) as host:
            host.stdout.readline()
            try:
                yield port, (host.pid, self._server.process.pid * (engine != "SQLite"))
            finally:
                host.terminate()


def report(version, engine, figure, small, large, unit):
    print(f"{version.name:<10}{engine:<12}{figure:<44}{small:8.3f} to {large:8.3f} {unit:<4}{large / small:5.1f} times")


def many_runs(version):
    requests = {
        "a search by tag, first run": "/v1/runs?tag=suite=nightly&limit=1",
        "a search by tag, one night": "/v1/runs?tag=build=7",
        "the fleet page's finished runs": "/v1/runs?state=finished&limit=8",
        f"the trend of a model with {RARE_RUNS} runs": "/v1/trends?model=Rare",
    }
    few, many = (version.stores(build_lab, runs) for runs in (740, 7300))
    for engine in few:
        sizes = (few[engine], many[engine])
        report(version, engine, "check --baseline", *(version.check_s(*store) for store in sizes), "s")
        found = [version.call(ask, *store, 10, *requests.values()) for store in sizes]
        for figure, small, large in zip(requests, *found, strict=False):
            report(version, engine, figure, small, large, "s")
        found = [version.call(ask, *store, 1, "/v1/trends?model=Model 1")[0] for store in sizes]
        report(version, engine, "the trend of a model with a fifth of all runs", *found, "s")


def long_run(version):
    short, long = (version.stores(build_long, hours) for hours in (7.2, 72))
    for engine in short:
        sizes = (short[engine], long[engine])
        for figure, repeats in (("summary", 1), ("stats", 2)):
            seconds, memory = zip(
                *(version.call(ask, *each, repeats, f"/v1/runs/long/{figure}") for each in sizes), strict=True
            )
            report(version, engine, f"/{figure}, from 7.2 hours to 72", *seconds, "s")
            report(version, engine, "  the host's peak memory", *memory, "MiB")


async def _is_taken(reader, writer, data):
    """False if the host is overloaded, as it is on a busy machine."""
    writer.write(b"POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(data), data))
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    assert head.startswith((b"HTTP/1.1 200", b"HTTP/1.1 503")), head
    return head.startswith(b"HTTP/1.1 200")


def rack(version, phones=200, seconds=15):
    """Each phone starts with a backlog of its own length, so that runs are compressed as often as in a long night."""
    rows = wire_rows(readings(120))

    def request(number, seq, from_s, to_s):
        return body(batch(seq, f"run-{number}", f"phone-{number}", rows[10 * from_s : 10 * to_s], NAMES))

    async def phone(port, number, start):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for second in range(seconds):
            await asyncio.sleep(start + second + number / phones - time.monotonic())
            data = request(number, second + 1, at := 1 + number % 60 + second, at + 1)
            while not await _is_taken(reader, writer, data):
                await asyncio.sleep(1)
        writer.close()

    async def everyone(port):
        await asyncio.gather(*(phone(port, number, time.monotonic()) for number in range(phones)))

    for engine in ("SQLite", "PostgreSQL"):
        with version.serving(engine) as (port, processes), httpx.Client(timeout=600) as client:
            for number in range(phones):
                client.post(f"http://127.0.0.1:{port}/v1/ingest", content=request(number, 0, 0, 1 + number % 60))
            began = [cpu_s(process) for process in processes]
            asyncio.run(everyone(port))
            host, server = ((cpu_s(each) - was) / seconds for each, was in zip(processes, began, strict=True))
        print(f"{version.name:<10}{engine:<12}{phones} phones: {host:.0%} of a core, database {server:.0%}")


def main():
    parts = {"runs": many_runs, "long": long_run, "rack": rack}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", metavar="PYTHON", help="the Python of another checkout")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--call", nargs="+", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.call:
        globals()[args.call[0]](*args.call[1:])
        return
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="heatsoak-growth-") as folder, Postgres() as server:
        os.environ["XDG_DATA_HOME"] = folder
        pythons = {"this": sys.executable, "baseline": args.baseline}
        for part in [args.only] if args.only else parts:
            for name, python in pythons.items():
                if python:
                    parts[part](Version(name, python, Path(folder), server))


if __name__ == "__main__":
    main()
