"""What can be read and done on a run's page."""

import re
import time
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Column, Event, Run
from heatsoak.importers import importer_for
from heatsoak.results.soak import KeptLog, LogExcerpt
from heatsoak.simulator import demo
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import soaks
from support.browser import store_plain_run
from support.needs import shared


@pytest.fixture
def store(shared_host):
    return shared_host.store


@pytest.fixture
def tab(tab_on, shared_host):
    return tab_on(shared_host, timezone_id="Asia/Tokyo")


def imported(store, name, **options):
    path = shared(f"corpus/{name}")
    return importer_for(path).load(path, store, ImportOptions(**options)).run


def test_a_gap_is_drawn_as_a_gap(tab, store):
    page = tab.open(store_plain_run(store, "gap", [*range(100), *range(400, 500)]))
    x = tab.drawn("Temperature")[-1]["x"]
    assert (x[x.index(None) - 1], x[x.index(None) + 1]) == (99, 400)
    expect(page.locator(".plot")).to_have_count(1)


@pytest.mark.parametrize(("from_s", "to_s"), [(610, 650), (590, 790)])
def test_a_sparse_log_s_line_reaches_the_edges_of_a_zoom(tab, store, from_s, to_s):
    tab.open(store_plain_run(store, f"sparse{to_s}", range(0, 1800, 60)) + f"?from={from_s}&to={to_s}")
    *x, end = tab.drawn("Temperature")[-1]["x"]
    assert (end, None in x) == (None, False)
    assert x[0] <= from_s < to_s <= x[-1]


def test_a_real_log_that_started_hot_is_marked_invalid(tab, store):
    page = tab.open(f"/runs/{imported(store, 'traces/pixel7-3d-stock-amb30.csv').id}")
    expect(page.locator("h1 ~ .badge.bad")).to_have_text("invalid")
    expect(page.locator(".summary .invalid")).to_contain_text("started hot")
    expect(page.locator(".summary .badge.good")).to_have_count(0)


def test_a_crash_is_marked_and_shows_its_log(tab, store):
    route = store_plain_run(store, "crashed")
    store.add_events("crashed", [Event(60, "crash", "The app crashed.")])
    soaks.save_log(store, "crashed", KeptLog(excerpts=[LogExcerpt(t_s=60, kind="crash", lines=["<b>SIGSEGV", "#00"])]))
    page = tab.open(route)
    expect(tab.panel("Temperature").locator(".shade.failure")).to_be_visible()
    expect(tab.panel("Events")).to_contain_text("Crash")
    page.get_by_text("The log at 1:00").click()
    expect(page.locator("pre.log")).to_have_text("<b>SIGSEGV\n#00")
    tab.press("at 1:00")
    expect(page.locator(".toolbar output")).to_contain_text("(40 s)")


def test_an_edit_sends_only_what_changed(tab, store):
    page = tab.open(store_plain_run(store, "edited", tags={"scene": "day,night", "old": "1"}))
    tab.press("Edit")
    page.get_by_role("button", name="Remove the tag old").click()
    store.edit_run("edited", lambda run: replace(run, name="Theirs", pinned=True, tags=run.tags | {"other": "x"}))
    tab.press("Add a tag")
    page.get_by_label("Value").last.fill("7")
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("needs a tag's name")
    page.get_by_label("Tag", exact=True).last.fill("build")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Theirs")
    run = store.run("edited")
    assert (run.pinned, run.tags) == (True, {"scene": "day,night", "other": "x", "build": "7"})


def test_an_imported_run_is_given_its_name_phone_date_and_room(tab, store):
    page = tab.open(store_plain_run(store, "bare"))
    tab.press("Edit")
    for label, text in {"Name": "Named", "Phone": "Pixel 7", "Started": "2025-03-01T09:00", "Room": "21.5"}.items():
        page.locator("dialog").get_by_label(label).fill(text)
    tab.press("Save")
    expect(page.locator("main")).to_contain_text(re.compile("Named.*Pixel 7 · Mar 1, 2025.*room 21.5 °C"))
    assert store.run("bare").started_at == 1_740_787_200


def test_a_pinned_run_is_not_deleted_however_late_it_was_pinned(tab, store):
    def pin(pinned):
        store.edit_run("pinned", lambda run: replace(run, pinned=pinned))

    page = tab.open(store_plain_run(store, "pinned", pinned=True))
    dialog = page.locator("dialog")
    tab.press("Delete")
    expect(dialog.get_by_role("button")).to_have_text(["Close"])
    tab.press("Close")
    pin(False)
    tab.press("Delete")
    expect(dialog).to_contain_text("gone for good")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    pin(True)
    tab.press("Delete")
    expect(dialog).to_contain_text("is pinned")
    pin(False)
    tab.press("Delete")
    page.wait_for_url("**/#/runs")
    assert "pinned" not in [run.id for run in store.runs()]
    tab.forgive("409")


def test_notes_stay_apart_and_can_be_changed_and_removed(tab, store):
    page = tab.open(store_plain_run(store, "noted"))
    for text in ("Fan on", "Case off"):
        tab.press("Add note")
        page.get_by_label("Note").fill(text)
        tab.press("Add")
        expect(page.locator(".notes")).to_contain_text(text)
    labels = page.locator(".track span")
    expect(labels).to_have_count(2)
    first, second = (label.bounding_box() for label in labels.all())
    assert first["y"] + first["height"] <= second["y"]
    assert first["width"] > 35

    page.locator(".note", has_text="Fan on").get_by_role("button", name="Change").click()
    page.get_by_label("From").fill("soon")
    tab.press("Save")
    expect(page.locator("dialog")).to_contain_text("is not a time")
    for label, text in {"Note": "Fan off", "From": "1:10", "To, if": "80.5"}.items():
        page.get_by_label(label).fill(text)
    tab.press("Save")
    expect(page.locator(".note p")).to_have_text(["Case off", "Fan off"])
    page.get_by_role("button", name="Remove").first.click()
    tab.press("Remove")
    expect(labels).to_have_text(["Fan off"])
    assert store.events("noted", ["note"]) == [Event(70, "note", "Fan off", 80.5)]


def test_a_capture_is_placed_and_moved_with_no_second_copy(tab, store):
    store_plain_run(store, "home", name="Home run")
    capture = imported(store, "captures/g780-mali-g78")
    page = tab.open(f"/runs/{capture.id}")
    expect(page.locator("a[href*=devices]")).to_have_count(0)
    tab.press("Download")
    expect(page.locator(".popup:popover-open a").first).to_contain_text("CSV")
    page.keyboard.press("Escape")

    tab.press("Place in a run…")
    page.get_by_role("button", name="Choose a run").click()
    page.keyboard.type("home")
    page.keyboard.press("Enter")
    expect(page.locator("dialog strong")).to_contain_text("Home run")
    page.get_by_label("Its start").fill("0:30")
    tab.press("Place")
    expect(page.locator(".captures")).to_contain_text("at 0:30")
    tab.settle()
    tab.press("Move…")
    page.get_by_label("Its start").fill("1:05")
    tab.press("Move")
    expect(page.locator(".captures")).to_contain_text("at 1:05")
    assert [(one.id, one.parent, one.offset_s) for one in store.runs(kinds=["capture"])] == [(capture.id, "home", 65)]


def test_a_download_arrives_or_says_why_not(tab, store):
    page = tab.open(store_plain_run(store, "fetched"))
    tab.press("Download")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV Every series; no notes").click()
    assert download.value.suggested_filename == "fetched.csv"
    assert "temp_c" in download.value.path().read_text()
    store.delete_run("fetched")
    tab.press("Download")
    page.get_by_role("link", name="Report (HTML)").click()
    expect(page.locator("#toasts")).to_contain_text(re.compile("was not downloaded.*fetched"))
    tab.forgive("404")


def test_a_silent_agent_s_figures_show_their_age(tab, store, monkeypatch):
    monkeypatch.setattr("heatsoak.services.fleet.longest_step", lambda _: 0)
    session = Session(store, Scenario("silent", demo.STAIRCASE, "Silent"), "silent", time.time() - 30)
    session.play(30)
    page = tab.open("/runs/silent")
    expect(page.locator(".advice")).to_contain_text(re.compile(r"The last advice.*came .* ago"))
    expect(page.locator("h1 ~ .badge.warn").first).to_contain_text("ago")
    session.finish()


def test_a_live_run_keeps_sections_open_shows_its_forecast_and_warns_before_deletion(tab, store):
    session = Session(store, Scenario("phone", demo.STAIRCASE, "Live"), "live", time.time() - 300)
    session.play(300)
    page = tab.open("/runs/live")
    for summary in ("Not measured", "more figures", "The numbers used"):
        page.get_by_text(summary).first.click()

    tab.drag("Temperature", 0.85, 0.98)
    expect(page.locator(".selection")).to_contain_text("has not happened yet")
    expect(tab.panel("Temperature")).not_to_contain_text("No readings")
    assert any("low" in mark and max(filter(None, mark["x"])) > 440 for mark in tab.drawn("Temperature"))
    tab.press("Show the whole run")

    tab.press("Delete")
    expect(page.locator("dialog")).to_contain_text("still being recorded")
    tab.press("Cancel")
    session.play(60)
    session.finish()
    expect(page.locator(".advice")).to_be_hidden()
    expect(page.locator(".verdict")).to_contain_text(
        page.request.get(f"{tab.url}/v1/runs/live/summary").json()["verdict"]
    )
    tab.settle()
    expect(page.locator("details[open]")).to_have_count(3)


def test_a_live_run_that_is_deleted_elsewhere_stops_being_shown_as_live(tab, store):
    Session(store, Scenario("gone", demo.STAIRCASE, "Doomed"), "gone", time.time() - 10).play(10)
    page = tab.open("/runs/gone")
    store.delete_run("gone")
    expect(page.locator("main")).to_have_text("Doomed has been deletedAll runs")
    expect(page.locator("#toasts > *")).to_have_count(0)
    tab.forgive("404")


def test_the_cursor_reads_a_stepped_line_as_it_is_drawn(tab, store):
    store_plain_run(store, "stepped")
    with store.new_run(Run("steps", "board", "log", duration_s=120)) as writer:
        writer.append({"gpu_mhz": Column(np.array([0.0, 60, 120]), np.array([900.0, 500, 300]))}, samples=3)
    tab.open("/runs/steps")
    overlay = tab.panel("GPU clock").locator(".overlay")
    overlay.hover(position={"x": 0.45 * overlay.bounding_box()["width"], "y": 20})
    expect(tab.panel("GPU clock").locator(".key b")).to_have_text("900")


def test_a_pinch_fetches_only_its_first_and_last_views(tab, store):
    page = tab.open(store_plain_run(store, "pinched", range(3000)))
    asked = []
    page.on("request", lambda request: "/series" in request.url and asked.append(request.url))
    page.locator(".overlay").first.evaluate("""overlay => {
        const [now, pinch] = [performance.now(), {bubbles: true, ctrlKey: true, deltaY: -1, clientX: 0}];
        performance.now = () => now;
        for (let step = 0; step < 10; step++) overlay.dispatchEvent(new WheelEvent("wheel", pinch));
        delete performance.now;
    }""")
    page.wait_for_url(re.compile(r"from=0&to=103\.6"))
    tab.settle()
    assert tab.drawn("Temperature")[-1]["x"][-2] < 110
    assert len(asked) <= 3
