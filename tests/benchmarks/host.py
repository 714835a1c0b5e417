"""The host's five figures, over real HTTP on loopback, each beside a SQLite table with a row for every value.

    python tests/benchmarks/host.py [--engine postgresql] [--phones 200] [--seconds 120]

The host is pinned to one core and the phones to another. The baseline is called directly, so it pays nothing for
HTTP, msgpack or JSON. Linux only.
"""

import argparse
import asyncio
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import httpx
import numpy as np
import psutil

from heatsoak.analysis.summary import run_summary
from heatsoak.store import open_store
from heatsoak_agent.link.spool import Spool
from heatsoak_agent.model import Adviser, Goal
from support.batches import batch, body
from support.host import HostProcess
from support.postgres import Postgres
from support.reference_mix import HZ, NAMES, readings, wire_rows

NIGHT_S = 8 * 3600
CHARTED = NAMES[::13]
CORES = sorted(os.sched_getaffinity(0))
ADVICE = Adviser(Goal()).advise()


def report(figure, heatsoak, baseline=""):
    print(f"{figure:<52}{heatsoak:<34}{baseline}", flush=True)


def percentiles(seconds):
    return "median {:.0f} ms, 95% {:.0f} ms".format(*np.percentile(seconds, [50, 95]) * 1000)


def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def cpu_s(host):
    return sum(psutil.Process(host.process.pid).cpu_times()[:2])


@contextmanager
def pinned_host(location):
    with (
        HostProcess(location, prefix=["taskset", "-c", str(CORES[0])]) as host,
        httpx.Client(
            base_url=host.url, timeout=600, event_hooks={"response": [httpx.Response.raise_for_status]}
        ) as api,
    ):
        yield host, api


class Baseline:
    """Clustered by series, and as durable as the store."""

    def __init__(self, path):
        self.path, self.db = path, sqlite3.connect(path)
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE points (run INTEGER, series INTEGER, t_us INTEGER, value NUMERIC,"
            " PRIMARY KEY (run, series, t_us)) WITHOUT ROWID"
        )

    def add(self, run, table):
        t_us = (table[:, 0] * 1e6).round().astype(int).tolist()
        for series, values in enumerate(table[:, 1:].T.tolist()):
            self.db.executemany(f"INSERT INTO points VALUES ({run}, {series}, ?, ?)", zip(t_us, values, strict=True))

    def chart(self, run):
        sql = "SELECT avg(value), min(value), max(value) FROM points WHERE run = ? AND series = ?"
        sql += " GROUP BY t_us / 30000000"
        return [self.db.execute(sql, (run, NAMES.index(name))).fetchall() for name in CHARTED]


def catch_up(folder, location, host, api, baseline):
    """The real agent finds a night in its spool. That run is then the one that is weighed and charted."""
    spool, baseline_s = Spool(str(folder / "agent" / "spool"), print), 0
    for from_s in range(0, NIGHT_S, 600):
        table = readings(600, from_s=from_s)
        baseline_s += timed(baseline.add, 0, table) + timed(baseline.db.commit)
        for second, rows in enumerate(np.split(table, 600), from_s):
            end = "morning" if second == NIGHT_S - 1 else None
            spool.append(
                batch(second, "night", names=NAMES, rows=wire_rows(rows), advice=ADVICE) | ({"end": end} if end else {})
            )
    spool.close()
    flags = ["--host", host.url, "--state", folder / "agent", "--port", "0"]
    started, spent_s = time.perf_counter(), cpu_s(host)
    with open_store(location) as store:
        with subprocess.Popen(
            [sys.executable, "-m", "heatsoak_agent", "run", *flags],
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        ) as agent:
            while not any(run.id == "night" for run in store.runs(state="finished")):
                time.sleep(0.2)
            took_s, spent_s = time.perf_counter() - started, cpu_s(host) - spent_s
            agent.terminate()
        assert store.run("night").samples == NIGHT_S * HZ
        assert (store.read("night", NAMES[-1:], from_s)[NAMES[-1]].values == table[:, -1]).all()
        values, stored_bytes = NIGHT_S * HZ * len(NAMES), store.size_bytes()
    report(
        "catching up 8 hours, times real time",
        f"{NIGHT_S / took_s:.0f} (host CPU {spent_s:.0f} s)",
        f"{NIGHT_S / baseline_s:.0f}",
    )
    report("disk, bytes a value", f"{stored_bytes / values:.2f}", f"{baseline.path.stat().st_size / values:.1f}")


async def phone(port, number, phones, seconds, start, delays):
    """Sends a second's readings each second. A delay counts from when they were due, so a backlog shows in it."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    table = readings(seconds, seed=number + 1)
    for second, rows in enumerate(np.split(table, seconds)):
        due = start + second + number / phones
        await asyncio.sleep(due - time.monotonic())
        data = body(batch(second, f"run-{number}", f"phone-{number}", wire_rows(rows), NAMES, advice=ADVICE))
        writer.write(b"POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(data), data))
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readuntil(b"[]}")
        delays.append(time.monotonic() - due)
    writer.close()


def fleet(host, api, baseline, phones, seconds):
    delays, charts, fleets, start = [], [], [], time.monotonic() + 3 + phones * seconds / 5000

    def watch():
        time.sleep(start - time.monotonic())
        spent_s = cpu_s(host)
        while time.monotonic() < start + seconds:
            charts.append(timed(api.get, f"/v1/runs/night/series?names={','.join(CHARTED)}"))
            fleets.append(timed(api.get, "/v1/devices"))
            time.sleep(1)
        return (cpu_s(host) - spent_s) / (time.monotonic() - start)

    async def everyone():
        senders = (phone(host.port, number, phones, seconds, start, delays) for number in range(phones))
        return await asyncio.gather(asyncio.to_thread(watch), *senders)

    load = asyncio.run(everyone())[0]
    stored = sum(run["samples"] for run in api.get("/v1/runs?limit=5000").json() if run["id"].startswith("run-"))
    assert stored == phones * seconds * HZ
    table, spent_s = readings(10), time.process_time()
    for rows in np.split(table, 10):
        for number in range(phones):
            baseline.add(number + 1, rows)
        baseline.db.commit()
    baseline_load = (time.process_time() - spent_s) / 10
    report(f"{phones} phones and one viewer, share of a core", f"{load:.0%}", f"{baseline_load:.0%}")
    report("  from due to acknowledged", percentiles(delays))
    report(
        "  the worst, and the worst of the last second",
        f"{max(delays) * 1e3:.0f} ms, {max(delays[-phones:]) * 1e3:.0f} ms",
    )
    report(
        "  8 series over 8 hours meanwhile",
        percentiles(charts),
        percentiles([timed(baseline.chart, 0) for _ in range(3)]),
    )
    report("  the list of devices meanwhile", percentiles(fleets))


def growth(locations, folder, few):
    """Two hosts, one with ten times the runs, asked in turn so that both see the same machine."""
    table = readings(10)
    rows, baselines = wire_rows(table), [Baseline(folder / f"growth{n}.db") for n in (1, 10)]
    for location, baseline, count in zip(locations, baselines, (few, 10 * few), strict=True):
        with open_store(location) as store:
            for number in range(count):
                store.ingest([batch(0, f"old-{number}", f"phone-{number % 20}", rows, NAMES, end="done")])
                run_summary(store, store.run(f"old-{number}"))
                baseline.add(number, table)
        baseline.db.commit()
    pages = ["/v1/devices", "/v1/runs", "/v1/runs/old-7", f"/v1/runs/old-7/series?names={','.join(CHARTED)}"]
    times = np.zeros((60, 2, 4))
    with pinned_host(locations[0]) as small, pinned_host(locations[1]) as large:
        for second, part in enumerate(np.split(readings(60), 60)):
            data = body(batch(second, names=NAMES, rows=wire_rows(part)))
            for side, ((_, api), baseline) in enumerate(zip((small, large), baselines, strict=True)):
                times[second, side] = (
                    sum(timed(api.get, page) for page in pages),
                    timed(lambda api=api, data=data: api.post("/v1/ingest", content=data)),
                    timed(baseline.chart, 7),
                    timed(baseline.add, -1, part) + timed(baseline.db.commit),
                )
        memory = [psutil.Process(host.process.pid).memory_info().rss >> 20 for host, _ in (small, large)]
    before, after = np.median(times, axis=0) * 1000
    change = [f"{a:.1f} to {b:.1f} ms ({b / a:.2f} times)" for a, b in zip(before, after, strict=True)]
    report(f"from {few} stored runs to {10 * few}: pages", change[0], change[2])
    report("  one batch", change[1], change[3])
    report("  the host's memory", f"{memory[0]} to {memory[1]} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--phones", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=120, help="at least 90, for every run to be compressed once")
    parser.add_argument("--runs", type=int, default=200, help="stored runs, before growing tenfold")
    parser.add_argument("--only", choices=["night", "growth"], help="the first four figures, or the last")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="heatsoak-benchmark-")))
        os.environ["XDG_DATA_HOME"] = str(folder)
        server = stack.enter_context(Postgres()) if args.engine == "postgresql" else None
        locations = [server.new_database() if server else folder / f"store{n}" for n in range(3)]
        os.sched_setaffinity(0, CORES[-1:])
        sys.setswitchinterval(0.0005)  # or the viewer would time its own wait behind the phones
        report("", f"heatsoak on {args.engine}", "a row for every value")
        if args.only != "growth":
            with pinned_host(locations[0]) as (host, api):
                baseline = Baseline(folder / "baseline.db")
                catch_up(folder, locations[0], host, api, baseline)
                fleet(host, api, baseline, args.phones, args.seconds)
        if args.only != "night":
            growth(locations[1:], folder, args.runs)


if __name__ == "__main__":
    main()
