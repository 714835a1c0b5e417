"""NX on the run's page and on the compare page."""

import re

import pytest
from playwright.sync_api import expect

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers import importer_for
from heatsoak.simulator import demo
from support.needs import shared


@pytest.fixture
def nx_tab(tab_on, empty_host, live_session):
    for night in demo.FINISHED:
        if "nfru" in night.id:
            live_session(night.scenario, 150, night.id).finish()
    return tab_on(empty_host, width=1280)


def test_counters_queue_and_operations_follow_one_selection(nx_tab, empty_host):
    capture = shared("corpus/nx/synthetic-g2-mode1/capture")
    importer_for(capture).load(capture, empty_host.store, ImportOptions(run="demo-nfru-on", name="<b>cold</b>"))
    page = nx_tab.open("/runs/demo-nfru-on")
    card, operations = page.locator(".nx"), page.locator(".nx-operations")
    expect(card.locator("tr", has_text="NX busy")).to_contain_text("18%")
    expect(page.locator(".pays strong")).to_contain_text("It pays so far")
    for answer in (page.locator(".pays"), page.get_by_text("Compute. The busiest unit"), operations):
        expect(answer).to_be_in_viewport(ratio=1)
    operations.locator("summary").click()
    assert operations.locator(".scroller").evaluate("table => table.scrollWidth <= table.clientWidth")
    for words in ("NX in the whole run", "simulator (counters)", "simulator (app)", "Rendered frame rate", "not proof"):
        expect(card).to_contain_text(words)
    expect(nx_tab.panel("NX units")).to_contain_text("Convolution")

    expect(operations.locator("h3")).to_have_text("<b>cold</b>")
    expect(operations.locator("tr", has_text="head/gather")).to_contain_text("inferred and untimed")
    page.get_by_label("Group operations").select_option("dispatch")
    expect(operations.locator("tr", has_text="dispatch 0")).to_contain_text("70,975")
    assert "group_by=dispatch" in page.url

    page.get_by_role("button", name="Zoom in to the first frames").click()
    expect(card).to_contain_text("NX in the selection")
    expect(nx_tab.panel("GPU work").locator(".track-name")).to_have_text(
        [
            *("Dispatch queue 1: executing", "Dispatch queue 1: submitted and waiting"),
            *("Gaps between dispatches", "Overlap with graphics", "Submit queue 0: executing"),
        ]
    )
    expect(nx_tab.panel("GPU work").locator(".track").first.locator("div").first).to_have_attribute(
        "title", re.compile(r"NFRU \(6 ms\)")
    )


def test_does_it_pay_shows_only_for_runs_that_differ_in_nx_use(nx_tab, live_session):
    live_session(demo.FINISHED[0].scenario, 70, "no-nx").finish()
    page = nx_tab.open("/compare?run=demo-nfru-on&run=demo-nfru-off")
    expect(page.locator(".payoff .verdict")).to_contain_text("It pays so far")
    expect(page.locator(".payoff th").nth(2)).to_have_text("On: NFRU on")
    nx_tab.open("/runs/demo-nfru-on")
    expect(page.locator(".nx-operations")).to_contain_text("No statistics capture is attached")
    nx_tab.press("Against")
    page.get_by_role("button", name="NFRU off").click()
    expect(page.locator(".pays")).to_contain_text("NFRU on against NFRU off")
    assert "against=demo-nfru-off" in page.url
    expect(nx_tab.open("/runs/no-nx").locator(".nx-answers")).to_be_hidden()
    nx_tab.open("/compare?run=demo-nfru-off&run=no-nx")
    expect(page.locator(".columns")).to_contain_text("demo-staircase")
    expect(page.locator(".payoff")).to_have_count(0)
