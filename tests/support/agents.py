"""For tests of the running agent: a scripted host, a scripted device, and the agent as a process or a thread."""

import json
import os
import subprocess
import sys
import threading
import time
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import msgpack

from heatsoak_agent.clocks import Clocks
from heatsoak_agent.device import Device
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.link import wire
from heatsoak_agent.running.loop import Agent, Settings
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.sources.base import Reading
from support.waiting import eventually

direct = build_opener(ProxyHandler({}))


def rows_of(batches):
    blocks = (block for batch in batches for block in batch["blocks"])
    return [dict(zip(block["names"], row, strict=True)) for block in blocks for row in block["rows"]]


def events_of(batches, kind):
    return [event for batch in batches for event in batch.get("events", ()) if event["kind"] == kind]


def numbered_batch(seq, run="run", rows=1, **more):
    """Batch `seq` holds the readings of second `seq`."""
    batch = wire.empty_batch(run, seq, {"id": "phone"}, {"t_s": float(seq)})
    if rows:
        batch["blocks"] = [{"names": ["t_s", "temp_c"], "rows": [[seq + row / rows, 30.0] for row in range(rows)]}]
    return {**batch, **more}


class ScriptedHost:
    """Stores each batch once, as a host does. `script(batches)` may return (status, document, headers) instead."""

    def __init__(self, tls=None):
        self.batches, self.requests, self.extra = [], [], {}
        self.script = lambda batches: None
        self._highest = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Ingest)
        self._server.host = self
        self._server.handle_error = lambda *_: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def store(self, batches):
        for batch in batches:
            if batch["seq"] > self._highest.get(batch["run"], -1):
                self._highest[batch["run"]] = batch["seq"]
                self.batches.append(batch)
        return 200, {"acked": {batch["run"]: batch["seq"] for batch in batches}, **self.extra}, {}


class _Ingest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        host = self.server.host
        body = self.rfile.read(int(self.headers["Content-Length"]))
        unpacker = msgpack.Unpacker(strict_map_key=False)
        unpacker.feed(zlib.decompress(body) if self.headers["Content-Encoding"] == "deflate" else body)
        batches = list(unpacker)
        host.requests.append({"path": self.path, "headers": self.headers, "batches": batches, "at_s": time.monotonic()})
        status, document, headers = host.script(batches) or host.store(batches)
        reply = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(reply), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class ScriptedDevice(Device):
    """A device and its sampler in one, whose clocks and readings the test sets."""

    kind = "snapshot"

    def __init__(self):
        self.now = Clocks(10**12, 10**12, 2 * 10**12, 1_800_000_000 * 10**9)
        self.values = {"temp_c": 30.0}
        self.frames = []
        self.told_of_frames = 0
        self.owners = {}

    def advance(self, seconds, asleep=False):
        step, now = round(seconds * 1e9), self.now
        awake = 0 if asleep else step
        self.now = Clocks(now.raw_ns + awake, now.mono_ns + awake, now.boot_ns + step, now.wall_ns + step)

    def clocks(self):
        return self.now

    def read(self, now):
        reading = self.last = Reading()
        reading.values, reading.missing = dict(self.values), {"fps": "no compositor"}
        reading.frames, self.frames = self.frames, []
        return reading

    def app_reports_frames(self, now):
        self.told_of_frames += 1

    def follow_advice(self, throttling, time_to_throttle_s):
        pass

    def has_stopped(self, series):
        return False

    def facts(self):
        return {"model": "Bench", "boot_id": "boot"}

    def health(self):
        return {}

    def offers(self):
        return {}

    def recorder(self, **options):
        return Recorder(self, self, RunInfo("run", "phone"), **options)


def write_zones(folder, count=2, millidegrees=35_000):
    for number in range(count):
        zone = folder / f"thermal_zone{number}"
        zone.mkdir(parents=True, exist_ok=True)
        (zone / "type").write_text("skin\n" if number == 0 else f"sensor{number}\n", encoding="utf-8")
        (zone / "temp").write_text(f"{millidegrees + 100 * number}\n", encoding="utf-8")


def phone_folder(tmp_path):
    root = tmp_path / "phone"
    if not root.exists():
        write_zones(root / "sys/class/thermal")
    return root


def agent_command(tmp_path, *flags):
    common = ["--root", phone_folder(tmp_path), "--state", tmp_path / "state", "--port", 0]
    return [sys.executable, "-m", "heatsoak_agent", "run", *map(str, (*common, *flags))]


def run_agent(tmp_path, *flags, **options):
    return subprocess.run(agent_command(tmp_path, *flags), capture_output=True, encoding="utf-8", timeout=90, **options)


@contextmanager
def agent_process(tmp_path, *flags, **options):
    """The process, with its ready.json as `.ready`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(agent_command(tmp_path, *flags), **pipes, **options) as process:

        def ready():
            assert process.poll() is None, process.stderr.read()
            path = tmp_path / "state" / "ready.json"
            document = json.loads(path.read_bytes()) if os.path.exists(path) else {}
            return document if document.get("pid") == process.pid else None

        try:
            process.ready = eventually(ready)
            yield process
        finally:
            process.kill()


@contextmanager
def agent_thread(tmp_path, device=None, **settings):
    """A running `Agent`, with what it said as `.said`."""
    said, stop = [], threading.Event()
    settings = Settings(**{"state": tmp_path / "state", "port": 0, "hz": 20, **settings})
    agent = Agent(device or SnapshotDevice(phone_folder(tmp_path)), settings, said.append)
    agent.said = said
    thread = threading.Thread(target=agent.run, args=(stop,))
    thread.start()
    try:
        yield agent
    finally:
        stop.set()
        thread.join()
