"""`heatsoak up --demo`, as a newcomer runs it."""

import os
import signal
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from heatsoak.store import open_store
from support.browser import Tab, chromium
from support.host import HEATSOAK

PATIENCE_MS = 90_000


@pytest.fixture
def up(tmp_path):
    command = [*HEATSOAK, "up", "--demo", "--port", "0", "--store", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        lines = []
        while "Ctrl-C" not in "".join(lines):
            lines.append(process.stdout.readline())
            assert lines[-1], lines
        process.url = lines[0].split()[-1]
        process.companions = psutil.Process(process.pid).children()
        yield process
        process.kill()


def test_it_shows_this_machine_and_the_demo_live_and_ctrl_c_ends_every_run(up, tmp_path):
    with chromium() as browser:
        tab = Tab(browser, up.url)
        page = tab.open("/")
        rows = page.locator(".fleet tbody tr", has_text="live")
        expect(rows).to_have_count(5, timeout=PATIENCE_MS)
        expect(rows.filter(has_text="simulated")).to_have_count(4)
        rows.filter(has_not_text="simulated").locator("strong").first.click()
        expect(page.locator("h1")).to_have_text("This machine", timeout=PATIENCE_MS)
        expect(tab.panel("Load").locator("canvas").first).to_be_visible(timeout=PATIENCE_MS)
        assert tab.faults == []

    os.killpg(up.pid, signal.SIGINT)
    output, _ = up.communicate(timeout=60)
    assert (up.returncode, "Traceback" in output) == (0, False), output
    with open_store(tmp_path) as store:
        assert {run.state for run in store.runs()} == {"finished"}


def test_nothing_outlives_a_killed_host(up):
    assert len(up.companions) >= 2
    up.kill()
    assert "Traceback" not in up.communicate(timeout=90)[0]  # it returns once every holder of the pipe has ended
