import time

import pytest
from playwright.sync_api import expect

from heatsoak.simulator.session import Session
from support.browser import Tab, chromium
from support.demo_nights import copy_nightly_runs
from support.host import running_host

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def demo_store(tmp_path_factory):
    """A folder that holds the demo's nightly runs."""
    return copy_nightly_runs(tmp_path_factory, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def demo_host(demo_store):
    with running_host(demo_store) as host:
        yield host


@pytest.fixture
def empty_host(tmp_path):
    with running_host(tmp_path / "store") as host:
        yield host


@pytest.fixture(scope="module")
def shared_host(tmp_path_factory):
    """One host for a module whose tests each store runs of their own."""
    with running_host(tmp_path_factory.mktemp("shared")) as host:
        yield host


@pytest.fixture
def tab_on(browser):
    """Opens tabs on a host, and fails the test if any of them logged an error."""
    tabs = []

    def open_tab(host, **options):
        tabs.append(Tab(browser, host.url, **options))
        return tabs[-1]

    yield open_tab
    faults = [fault for tab in tabs for fault in tab.faults]
    for tab in tabs:
        tab.context.close()
    assert faults == []


@pytest.fixture
def tab(tab_on, demo_host):
    return tab_on(demo_host)


@pytest.fixture
def live_session(empty_host):
    def start(scenario, head_start_s, run_id=None):
        session = Session(empty_host.store, scenario, run_id or scenario.device_id, time.time() - head_start_s)
        session.play(head_start_s)
        return session

    return start
