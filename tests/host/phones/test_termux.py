"""The documented Termux and board installs, against a real host. Termux's own commands are stand-ins here."""

import os
import re
import shlex
import signal
import subprocess
import venv
from configparser import ConfigParser

import httpx
import psutil
import pytest

from support.host import bearer, running_host
from support.needs import ROOT, program
from support.waiting import eventually


@pytest.fixture
def host(lab, tmp_path):
    """In the lab's private network, where the agent's fixed port is free."""
    (tmp_path / "token").write_text("a-token-of-a-good-length")
    with running_host(tmp_path / "store", "--token-file", tmp_path / "token") as host:
        yield host


@pytest.fixture
def bare_python(tmp_path):
    """With neither psutil nor msgpack."""
    venv.create(tmp_path / "usr", symlinks=True)
    return tmp_path / "usr/bin/python3"


def test_one_command_installs_the_agent_in_termux(host, bare_python, tmp_path):
    program("curl")
    for name in ("termux-wake-lock", "termux-wake-unlock"):
        (bare_python.parent / name).write_text(f'#!/bin/sh\necho {name} >>"$HOME/calls"\n')
        (bare_python.parent / name).chmod(0o755)
    termux = {"HOME": str(tmp_path), "PREFIX": str(tmp_path / "usr"), "PATH": f"{bare_python.parent}:{os.defpath}"}
    manual = (ROOT / "docs/phones.md").read_text(encoding="utf-8")
    command = re.sub(r"http://\S+:8750", host.url, re.search(r"^read .*termux\.sh.*$", manual, re.MULTILINE)[0])

    def install(token):
        return subprocess.run(["bash", "-c", command], input=token + "\n", env=termux, capture_output=True, text=True)

    assert "401" in install("wrong").stderr
    done = install(host.agent_token)
    assert done.returncode == 0, done.stderr
    agent = psutil.Process(int((tmp_path / ".heatsoak/state/agent.pid").read_text()))
    try:
        assert "Termux cannot read" in done.stdout and "adb pair" in done.stdout
        assert host.agent_token not in " ".join([*agent.cmdline(), *agent.parent().cmdline(), done.stdout])
        assert (tmp_path / ".heatsoak/token").stat().st_mode & 0o077 == 0
        eventually(lambda: [run for run in host.store.runs() if run.samples])
        assert (tmp_path / "calls").read_text().split() == ["termux-wake-lock"]
        (first,) = host.store.tokens()
        assert first.device == host.store.runs()[0].device
        assert not [
            path for path in (tmp_path / ".heatsoak").glob("*.*") if host.agent_token.encode() in path.read_bytes()
        ]
        assert host.store.token((tmp_path / ".heatsoak/token").read_text().strip()) == first

        assert install(host.agent_token).returncode == 0
        agent = psutil.Process(int((tmp_path / ".heatsoak/state/agent.pid").read_text()))
        (second,) = host.store.tokens()
        assert second.id != first.id and second.device == first.device
    finally:
        agent.terminate()
    eventually(lambda: (tmp_path / "calls").read_text().count("termux-wake-unlock") == 2)


def test_the_boards_unit_starts_an_agent_that_reaches_the_host(lab, host, bare_python, tmp_path):
    unit = ConfigParser(interpolation=None)
    unit.read(ROOT / "deploy/board/heatsoak-agent.service", encoding="utf-8")
    zipapp = httpx.get(f"{host.url}/agent.pyz", headers=bearer(host.agent_token), trust_env=False).content
    (tmp_path / "agent.pyz").write_bytes(zipapp)
    _python, _zipapp, arguments = unit["Service"]["ExecStart"].split(" ", 2)
    board = {
        "HEATSOAK_HOST": host.url,
        "HEATSOAK_TOKEN": host.agent_token,
        "HEATSOAK_OPTIONS": "--device rock5",
        "STATE_DIRECTORY": str(tmp_path / "board"),
    }
    start = shlex.join(["exec", str(bare_python), str(tmp_path / "agent.pyz")])
    agent = lab.start(["/bin/sh", "-c", f"{start} {arguments}"], env=board)
    assert eventually(host.store.devices)[0].name == "rock5"
    agent.send_signal(signal.SIGTERM)
    assert agent.wait() == 0
