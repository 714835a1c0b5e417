import json
import subprocess

import pytest

from heatsoak.phones.bundle import cached_bundle
from heatsoak.store import open_store
from heatsoak_agent.errors import HeatsoakError
from support.adbd import Lab
from support.host import free_port
from support.needs import TOOLS, missing
from support.waiting import eventually


@pytest.fixture(autouse=True)
def no_adb(tmp_path, monkeypatch):
    """Outside a lab, no test reaches the adb server or the phones of the person who runs it."""
    monkeypatch.setenv("ADBUTILS_ADB_PATH", str(tmp_path / "no-adb"))
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(free_port()))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def bundle(monkeypatch):
    """The real one, built on first use. Ask for it before `lab`, which has no way to the internet."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(TOOLS / "cache"))
    try:
        return cached_bundle(print)
    except HeatsoakError as error:
        missing(str(error))


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.fixture
def store(tmp_path):
    """The store that commands use when none is named."""
    with open_store(str(tmp_path / "default-store")) as store:
        yield store


@pytest.fixture
def serve(lab, store):
    """Starts `heatsoak serve` in the lab, on its default port there."""

    def start(*flags):
        process = lab.start(["heatsoak", "serve", *flags], stdout=subprocess.PIPE)
        assert process.stdout.readline().startswith("heatsoak is at")
        return process

    return start


@pytest.fixture
def heatsoak():
    """Runs the command; with --json, the result has `.json`."""

    def run(*arguments, status=0):
        done = subprocess.run(["heatsoak", *map(str, arguments)], capture_output=True, text=True, timeout=240)
        assert done.returncode == status, done.stdout + done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments else None
        return done

    return run


@pytest.fixture
def more_readings(store):
    """Waits until a run has grown."""

    def wait(run_id, count=3):
        def samples():
            return next((run.samples for run in store.runs() if run.id == run_id), 0)

        before = samples()
        eventually(lambda: samples() >= before + count)

    return wait
