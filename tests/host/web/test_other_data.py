"""The pages with no data, odd data and live data."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import expect

from heatsoak.core.records import Event
from heatsoak.simulator import demo
from heatsoak.simulator.handset import Design
from heatsoak.simulator.phone import Model
from heatsoak.simulator.session import Scenario
from support.needs import shared

MARKUP = "<img src=x onerror=document.title='hacked'><b>bold"


def test_an_empty_store_says_how_to_begin(tab_on, empty_host):
    tab = tab_on(empty_host)
    expect(tab.open("/").locator("main")).to_contain_text("heatsoak deploy")
    expect(tab.open("/runs").locator("main")).to_contain_text("No runs yet")
    expect(tab.open("/compare").locator("main")).to_contain_text("Choose two runs")
    expect(tab.open("/trends").locator("main")).to_contain_text("No finished runs yet")
    expect(tab.open("/nowhere").locator("main")).to_contain_text("no page at this address")
    expect(tab.open("/runs/absent").locator("main")).to_contain_text("absent")
    assert all("404" in fault for fault in tab.faults)
    tab.faults.clear()


def test_a_real_log_chosen_on_the_page_shows_what_the_phone_sustained(tab_on, empty_host):
    tab = tab_on(empty_host)
    page = tab.open("/")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import").click()
    chooser.value.set_files(shared("corpus/traces/pixel7-3d-stock-amb30.csv"))
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"Throttled.*holds 2\d fps.*measured"))
    expect(page.locator(".overlay .shade.throttled").first).to_be_attached()


def test_a_dropped_capture_opens_and_a_bad_file_gives_its_cause(tab_on, empty_host):
    tab = tab_on(empty_host)
    page = tab.open("/")
    drop = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }"""
    page.evaluate(drop, ["empty.csv", []])
    expect(page.locator(".imports")).to_contain_text(re.compile("empty.csv.*not imported.*is empty"))
    tab.faults.clear()
    archive = shutil.make_archive(empty_host.store.folder / "c", "zip", shared("corpus/captures/g780-mali-g78"))
    page.evaluate(drop, ["capture.zip", list(Path(archive).read_bytes())])
    expect(tab.panel("Capture: GPU active")).to_be_visible()
    tab.settle()


def test_the_fleet_is_worst_first_and_follows_live_runs(tab_on, empty_host, live_session):
    cool = live_session(Scenario("a-cool", Model("Cool", Design(gpu_top_w=1.0)), "Cool"), 200)
    live_session(Scenario("b-hot", demo.STAIRCASE, "Hot", ambient_c=32), 300)
    tab = tab_on(empty_host)
    page = tab.open("/")
    expect(page.locator(".fleet td.name strong")).to_have_text(["b-hot", "a-cool"])
    expect(page.locator(".fleet tbody tr").first).to_contain_text("now")

    page.get_by_role("link", name="a-cool").click()
    expect(page.locator(".advice")).to_contain_text("Sustainable clock")
    cool.play(100)
    expect(page.locator("main")).to_contain_text("· 5 min")
    cool.finish()
    expect(page.locator(".advice")).to_be_hidden()
    tab.settle()


def test_an_unfair_comparison_says_so(tab_on, empty_host, live_session):
    for name, ambient_c in (("cold", 15), ("warm", 32)):
        live_session(Scenario("phone", demo.STAIRCASE, name, ambient_c=ambient_c), 240, name).finish()
    page = tab_on(empty_host).open("/compare?run=cold&run=warm")
    expect(page.locator(".notice")).to_contain_text("°C")


def test_markup_in_names_tags_and_markers_stays_text(tab_on, empty_host, live_session):
    scenario = Scenario("phone", replace(demo.STAIRCASE, name=MARKUP), MARKUP, tags={"build": MARKUP})
    for run_id in ("one", "two"):
        live_session(scenario, 310, run_id).finish()
    empty_host.store.put_device(replace(empty_host.store.device("phone"), name=MARKUP))
    empty_host.store.add_events("one", [Event(5, "marker", MARKUP), Event(6, "span", MARKUP, 9, {"track": MARKUP})])
    tab = tab_on(empty_host)
    for route in ("/", "/runs", "/runs/one", "/compare?run=one&run=two", "/trends", "/builds", "/devices/phone"):
        page = tab.open(route)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0, route
        assert page.title() != "hacked"
