"""Each client's sample app, compiled and run against a real agent, and against what is not one."""

import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from support.agents import ScriptedDevice, ScriptedHost, agent_thread, events_of, rows_of
from support.clients import CLIENTS, STRICT, build
from support.needs import program

HERE = Path(__file__).with_name("clients")
MARKER = 'boss "fight" \\ 43 °C 🔥'
FALLBACK = "level 5, load 100%: no advice"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    out = tmp_path_factory.mktemp("clients")
    build("gcc", "-std=gnu99", "-fsanitize=address,undefined", *STRICT, CLIENTS / "c/sample.c", "-o", out / "c")
    build("g++", "-std=c++11", "-O2", *STRICT, "-x", "c++", CLIENTS / "c/sample.c", "-o", out / "c++")
    sources = [*CLIENTS.glob("java/**/*.java"), HERE / "Whole.java"]
    build("javac", "--release", "8", "-Xlint:all,-options", "-Werror", "-d", out, *sources)
    sources = [CLIENTS / "unity" / name for name in ("Sample.cs", "HeatsoakClient.cs")]
    build("mcs", "-warnaserror", f"-out:{out / 'Sample.exe'}", *sources)
    return {
        "c": [out / "c"],
        "c++": [out / "c++"],
        # In German a half is "0,5".
        "java": [program("java"), "-XX:TieredStopAtLevel=1", "-Duser.language=de", "-cp", out, "Sample"],
        "c#": [program("mono"), out / "Sample.exe"],
        "python": [sys.executable, "-B", CLIENTS / "python/sample.py"],
    }


def launch(command, port, seconds):
    environment = {**os.environ, "HEATSOAK_AGENT_PORT": str(port), "LC_ALL": "C.UTF-8"}
    environment["PYTHONPATH"] = str(CLIENTS / "python")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.Popen([*command, str(seconds), MARKER], env=environment, **pipes)


def play(command, port, seconds=1):
    with launch(command, port, seconds) as app:
        output = app.stdout.read()
    assert app.returncode == 0, output
    return output.splitlines()


def for_each(samples, job):
    """Side by side, since the samples mostly sleep."""
    with ThreadPoolExecutor(len(samples)) as pool:
        return dict(zip(samples, pool.map(job, samples), strict=True))


@contextmanager
def impostor(replies, heard=None):
    """Answers requests for advice with `replies` in turn, repeating the last. It hangs once the list is emptied."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            request, left = self.request.recv(1 << 16), replies[:]
            if heard is not None:
                if request.startswith(b"POST") and not request.endswith(b"}"):
                    request += self.request.recv(1 << 16)
                heard.append(request.decode())
            if not left:
                self.request.recv(1)
            elif request.startswith(b"GET"):
                if len(left) > 1:
                    del replies[0]
                self.request.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + left[0])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def advice(level, load_scale, age_s=0):
    budget = {"level": level, "load_scale": load_scale, "calibrating": False, "reason": 'Skin is "hot": 43 °C.'}
    return json.dumps({"throttling": True, "time_to_throttle_s": None, "budget": budget, "age_s": age_s}).encode()


def test_each_obeys_a_real_agent_and_reports_to_it(samples, tmp_path):
    def session(language):
        with ScriptedHost() as host, agent_thread(tmp_path / language, host=host.url) as agent:
            return play(samples[language], agent.port, seconds=2), host.batches

    for language, (lines, batches) in for_each(samples, session).items():
        advised = [batch["advice"]["budget"] for batch in batches if "advice" in batch]
        assert any(line.endswith(budget["reason"]) for line in lines for budget in advised), language
        assert [event["text"] for event in events_of(batches, "marker")] == [MARKER], language
        assert sum(len(batch["frames"]["ms"]) for batch in batches if "frames" in batch) == 120, language
        row = next(row for row in reversed(rows_of(batches)) if "fps" in row)
        assert row["app.rendered_fps"] == pytest.approx(row["fps"]), language
        assert 1 < row["fps"] < 70, language
        assert any(line.startswith(f"level {row['level']},") for line in lines), language
        assert ("throughput" in row, batches[-1]["meta"]["target_fps"]) == (True, 60), language


def whole_advice():
    """A real agent's reply with a different value in every field, and those values by the clients' names."""
    reply, expected, numbers = dict(ScriptedDevice().recorder().budget()), {}, count(4)
    reply["budget"] = dict(reply["budget"])
    fixed = {"level": 2, "steady_level": 1, "age_s": 0.25, "ambient_c": -5.5, "target_fps": 59.5}
    fixed |= {"reason": 'It is "hot" {now}', "cause": "frame limit", "basis": "prior", "limit_source": "stated"}
    reply["budget"]["target_fps"] = None
    for part in (reply, reply["budget"]):
        for name, old in part.items():
            if isinstance(old, dict) and name != "budget":
                part[name] = {key: {end: next(numbers) + 0.5 for end in ("value", "low", "high")} for key in old}
                pattern = "forecast_{}_c" if name == "forecast_c" else name + "_{}"
                expected |= {pattern.format(key): list(ends.values()) for key, ends in part[name].items()}
            elif name != "budget":
                part[name] = value = fixed.get(name) or isinstance(old, bool) or next(numbers)
                expected[name] = value if isinstance(value, str) else [float(value)]
    return json.dumps(reply).encode(), {name.replace("_", ""): value for name, value in expected.items()}


def test_each_describes_its_levels_and_scene_and_reads_the_whole_advice(samples, tmp_path):
    build("gcc", "-std=gnu99", "-fsanitize=address,undefined", *STRICT, HERE / "whole.c", "-o", tmp_path / "c")
    build("mcs", f"-out:{tmp_path / 'Whole.exe'}", HERE / "Whole.cs", CLIENTS / "unity/HeatsoakClient.cs")
    programs = {"c": [tmp_path / "c"], "c#": [program("mono"), tmp_path / "Whole.exe"]}
    programs |= {"java": [*samples["java"][:-1], "Whole"], "python": [sys.executable, "-B", HERE / "whole.py"]}
    (reply, expected), requests = whole_advice(), []

    def session(language):
        heard = []
        with impostor([reply], heard) as port:
            return [line.split("=") for line in play(programs[language], port)], heard

    for language, (lines, heard) in for_each(programs, session).items():
        shown = {name.replace("_", "").lower(): value for name, value in lines}
        for name, value in expected.items():
            got = shown[name] if isinstance(value, str) else [float(json.loads(n)) for n in shown[name].lower().split()]
            assert got == pytest.approx(value), (language, name)
        query = dict(parse_qsl(heard[0].split()[1].partition("?")[2]))
        assert (query["levels"], query["nx_levels"]) == ("4", "1,2"), language
        assert list(map(float, query["level_fps"].split(","))) == [30, 60, 59.5, 60], language
        report = json.loads(heard[-1].partition("\r\n\r\n")[2])
        assert (report["state"], report["scene"]) == ("loading", MARKER), language
        requests += [heard[0], heard[-1]]
    with agent_thread(tmp_path) as agent:
        for request in requests:
            with socket.create_connection(("127.0.0.1", agent.port)) as connection:
                connection.sendall(request.encode())
                assert connection.recv(12).endswith(b" 200"), request


def test_nonsense_is_never_obeyed_and_advice_runs_out_when_the_agent_hangs(samples):
    obeyed = 'level 2, load 74%: Skin is "hot": 43 °C.\n'

    def session(language):
        nonsense = [b'\xff{"budget": {"reason": "\\u12', advice(3, 0.5, age_s=60), advice(level=10, load_scale=-3)]
        replies = [*nonsense, advice(level=2, load_scale=0.74, age_s=3.5)]
        with impostor(replies) as port, launch(samples[language], port, seconds=60) as app:
            before = {line.partition(":")[0] for line in takewhile(obeyed.__ne__, app.stdout)}
            replies.clear()
            after = app.stdout.readline().strip()
            app.kill()
        return before, after

    assert for_each(samples, session) == dict.fromkeys(samples, ({"level 5, load 100%"}, FALLBACK))


def test_with_no_agent_the_app_keeps_its_own_level(samples, tmp_path):
    build("gcc", "-DHEATSOAK_DISABLE", *STRICT, CLIENTS / "c/sample.c", "-o", tmp_path / "disabled")
    samples = {**samples, "c, disabled": [tmp_path / "disabled"]}
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        shown = for_each(samples, lambda language: play(samples[language], reserved.getsockname()[1]))
    assert shown == {language: [FALLBACK] for language in samples}
