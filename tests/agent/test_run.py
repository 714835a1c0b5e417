"""`heatsoak-agent run` as a user starts it."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

from heatsoak_agent import cli
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.running import loop
from heatsoak_agent.running.loop import Agent, Settings
from support.agents import (
    ScriptedHost,
    agent_command,
    agent_process,
    agent_thread,
    direct,
    events_of,
    phone_folder,
    rows_of,
    run_agent,
)
from support.waiting import eventually

#: Each of these costs the agent a mebibyte or more, or is not on a phone.
FORBIDDEN = {
    *("asyncio", "dataclasses", "email", "hashlib", "http", "inspect", "logging", "pathlib", "random", "shutil"),
    *("ssl", "statistics", "typing", "unicodedata", "urllib", "uuid", "heatsoak", "numpy", "scipy", "fastapi"),
}


@pytest.fixture
def host():
    with ScriptedHost() as host:
        yield host


@pytest.fixture
def dead_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def budget(process):
    with direct.open(f"http://127.0.0.1:{process.ready['port']}/v1/budget") as reply:
        return json.load(reply)


def test_a_timed_run_reaches_the_host_whole(tmp_path, host):
    (tmp_path / "token").write_text("secret\r\n", encoding="utf-16")
    flags = ["--hz", 10, "--duration-s", 1.5, "--tag", "build=a=b", "--device", "rack 7", "--name", "night"]
    result = run_agent(tmp_path, "--host", host.url, "--token-file", tmp_path / "token", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    rows, first, last = rows_of(host.batches), host.batches[0], host.batches[-1]
    assert 1 < len(rows) <= 15
    assert {row["temp_c"] for row in rows} == {35}
    assert (first["device"]["name"], last["end"]) == ("rack 7", "its time was up")
    assert first["meta"].items() >= {"name": "night", "tags": {"build": "a=b"}, "hz": 10}.items()
    assert (last["meta"]["facts"]["temp_source"], "profile" in last["documents"]) == ("skin_c", True)
    assert {"id": "forecast", "supported": True}.items() <= last["documents"]["doctor"]["answers"][0].items()
    assert host.requests[0]["headers"]["Authorization"] == "Bearer secret"
    kept = {path.name for path in (tmp_path / "state").rglob("*") if path.is_file()}
    assert kept == {"device.json", "run.json", "profile.json", "acknowledged.v1"}


def test_with_no_host_it_advises_and_a_later_start_sends_the_run(tmp_path, host):
    with agent_process(tmp_path) as offline:
        assert budget(offline)["basis"]
        offline.terminate()
        assert offline.wait() == 0
        assert "readings wait in" in offline.stderr.read()
    run_agent(tmp_path, "--host", host.url, "--duration-s", 0.1)
    earlier = [batch for batch in host.batches if batch["run"] == offline.ready["run"]]
    assert (bool(rows_of(earlier)), earlier[-1]["end"]) == (True, "stopped")
    assert host.batches[-1]["run"] != offline.ready["run"]


def test_a_kill_loses_at_most_a_second_and_the_run_carries_on(tmp_path, host, dead_url):
    with agent_process(tmp_path, "--hz", 10, "--host", dead_url) as killed:
        started_s = json.loads((tmp_path / "state/run.json").read_bytes())["clock"]["t_s"]
        eventually(lambda: sum(path.read_bytes().count(b"blocks") for path in (tmp_path / "state/spool").iterdir()) > 2)
        assert budget(killed)["age_s"] is not None
    assert "Carrying on" in run_agent(tmp_path, "--hz", 10, "--host", host.url, "--duration-s", 0.3).stdout
    assert {batch["run"] for batch in host.batches} == {killed.ready["run"]}
    [gap] = [gap for gap in events_of(host.batches, "gap") if gap["data"]["cause"] == "restart"]
    times = [row["t_s"] for row in rows_of(host.batches)]
    assert times == sorted(set(times))
    assert gap["t_s"] == max(t_s for t_s in times if t_s < gap["end_s"]) > started_s + 1
    assert max(len(rows_of([batch])) for batch in host.batches) <= 10


def test_an_unreachable_host_is_one_line_and_a_second_signal_ends_the_drain(tmp_path, dead_url):
    with agent_process(tmp_path, "--host", dead_url, env={**os.environ, "HEATSOAK_TOKEN": "secret"}) as agent:
        assert agent.stderr.readline().startswith(f"heatsoak-agent: cannot reach {dead_url}: Connection refused;")
        agent.send_signal(signal.SIGINT)
        eventually(lambda: json.loads((tmp_path / "state/run.json").read_bytes())["ended"])
        assert agent.poll() is None
        agent.send_signal(signal.SIGINT)
        assert agent.wait(10) == 0
        assert ["readings wait in" in line for line in agent.stderr] == [True]
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())


def test_a_second_agent_is_told_what_is_taken(tmp_path):
    with agent_process(tmp_path) as first:
        same_state = run_agent(tmp_path)
        same_port = run_agent(tmp_path, "--state", tmp_path / "other", "--port", first.ready["port"])
        assert budget(first)["basis"]
    for result, cause in ((same_state, f"another agent (pid {first.pid})"), (same_port, "it is in use")):
        assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (2, 1, True)


def test_where_nothing_can_be_written_it_still_advises_and_streams(tmp_path, host):
    import resource

    def refuse_writes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    command = agent_command(tmp_path, "--host", host.url, "--hz", 5)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=refuse_writes) as agent:
        try:
            with direct.open(agent.stdout.readline().split()[-1].decode()) as reply:
                assert json.load(reply)["age_s"] is not None
            eventually(lambda: len(host.batches) > 1)
        finally:
            agent.terminate()
        assert (agent.wait(), agent.stderr.read().count(b"cannot write")) == (0, 2)
    assert ([batch["seq"] for batch in host.batches], host.batches[-1]["end"]) == (
        [*range(len(host.batches))],
        "stopped",
    )


def test_the_hosts_profile_outlasts_the_agent_and_the_host_can_stop_a_run(tmp_path, host):
    with agent_thread(tmp_path, host=host.url) as agent:
        profile = {"revision": 3, "document": agent.recorder.profile()}
        host.extra = {"profile": profile, "commands": [{"id": "1", "kind": "stop"}]}
        eventually(lambda: host.batches and host.batches[-1].get("end") == "the host stopped it")
    host.extra, host.requests = {}, []
    with agent_thread(tmp_path, host=host.url):
        pass
    assert host.requests[0]["headers"]["X-Heatsoak-Profile"] == "3"


def test_what_the_app_reports_is_sent_between_slow_readings(tmp_path, host):
    with agent_thread(tmp_path, host=host.url, hz=0.01) as agent:
        eventually(lambda: host.batches)
        agent.recorder.report_app({"markers": ["boss"]})
        eventually(lambda: events_of(host.batches, "marker"))
    assert len(rows_of(host.batches)) == 1


def test_a_quiet_run_is_sent_seldom_and_an_event_soon(tmp_path, host, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_S", 0.02)
    monkeypatch.setattr(loop, "QUIET_BATCHES_PER_REQUEST", 10_000)
    with agent_thread(tmp_path, host=host.url, hz=50) as agent:
        eventually(lambda: agent.recorder.next_seq > len(host.batches) + 40)
        agent.recorder.report_app({"markers": ["boss"]})
        eventually(lambda: events_of(host.batches, "marker"))
    assert [batch["seq"] for batch in host.batches] == list(range(agent.recorder.next_seq))


def test_a_device_that_goes_away_leaves_the_run_open(tmp_path, host):
    class Unplugged(SnapshotDevice):
        def clocks(self):
            if host.batches:
                raise ConnectionError("the cable was pulled")
            return super().clocks()

    agent = Agent(Unplugged(phone_folder(tmp_path)), Settings(state=tmp_path / "state", host=host.url, hz=20))
    with pytest.raises(ConnectionError):
        agent.run(threading.Event())
    assert not any("end" in batch for batch in host.batches)
    with agent_thread(tmp_path, host=host.url) as again:
        assert again.run_id == agent.run_id


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--hz", "0"], "--hz must be from"),
        (["--hz", "nan"], "--hz must be from"),
        (["--port", "70000"], "--port must be"),
        (["--tag", "build"], "KEY=VALUE"),
        (["--run-id", "../up"], "--run-id must be"),
        (["--levels", "0"], "levels must be"),
        (["--frames", "some"], "--frames"),
        (["--token-file", "secret"], "cannot read the file given"),
        (["--token-file", os.devnull], "is empty"),
        (["--token", "secret"], "--token"),
        (["--host", "http://lab", "--ca-file", "x"], "https://"),
        (["--host", "https://lab", "--ca-file", os.devnull], "no certificate"),
        (["--state", os.devnull], "not a folder"),
        (["--repeat"], "needs a command"),
        (["true"], "put -- before"),
        (["--", "/no/such/program"], "no such program"),
        (["--", "true", "{level}"], "needs --levels"),
        (["--throughput-pattern", "(", "--", "true"], "not a regular expression"),
        (["--throughput-pattern", "fps", "--", "true"], "needs a group"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_flags_get_one_line(tmp_path, capsys, flags, cause):
    assert cli.main(agent_command(tmp_path, "--duration-s", 0.1, *flags)[3:]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "secret" not in line


def test_a_running_agent_imports_only_what_is_light(tmp_path, host):
    script = """
import sys
before = set(sys.modules)
from heatsoak_agent.cli import main
main(sys.argv[1:])
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    # Without `site`, whose .pth files import modules of their own and would hide the agent's use of them.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    flags = agent_command(tmp_path, "--host", host.url, "--duration-s", 0.1)[3:]
    result = subprocess.run([sys.executable, "-S", "-c", script, *flags], capture_output=True, env=environment)
    imported = set(result.stdout.decode().splitlines()[-1].split())
    assert host.batches
    assert imported - sys.stdlib_module_names <= {"heatsoak_agent", "msgpack", "psutil", "cython_runtime"} | {
        name for name in imported if name.startswith("_cython")
    }
    # From Python 3.14, argparse itself brings these two.
    assert imported & FORBIDDEN <= ({"dataclasses", "inspect"} if "_colorize" in imported else set())
