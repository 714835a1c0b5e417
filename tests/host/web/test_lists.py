"""Runs, Compare, Trends and the build report, on one small lab."""

import time
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from heatsoak.analysis.gate import Rules
from heatsoak.store import soaks
from support.apc import soak_capture
from support.browser import store_plain_run
from support.builds import game, plan_night, put_build
from support.captures import imported, pair_at
from support.host import api_client
from support.soaks import columns_of

OVERFLOWING = "[...document.querySelectorAll('html, .scroller')].filter(one => one.scrollWidth > one.clientWidth)"
DAY_S = 86_400
FIRST_NIGHT = datetime(2026, 11, 10, 12, tzinfo=UTC).timestamp()
#: The fourth night was stopped early, and the sixth brought a lasting drop.
NIGHTS = [(10.0, 600), (10.0, 600), (10.0, 600), (10.0, 150), (10.0, 600), (12.5, 600), (12.5, 600)]


def build_name(night):
    return f"nightly-2026-11-{10 + night}"


@pytest.fixture(scope="module")
def lab(shared_host, tmp_path_factory):
    """Each run by (model, night), and each capture by name. Sixty plain runs are newer than all of them."""
    store, runs = shared_host.store, {}
    for night, (mcycles, seconds) in enumerate(NIGHTS):
        columns = game(mcycles=mcycles, throttled_fps=450 / mcycles, seconds=seconds, seed=night)
        when = {"name": "Nightly", "started_at": FIRST_NIGHT + night * DAY_S}
        runs["Pixel 8", night] = put_build(store, build_name(night), columns, "Pixel 8", **when).id
        if night < 2:
            runs["Pixel 8 Pro", night] = put_build(store, build_name(night), game(), "Pixel 8 Pro", "cave", **when).id
    for number in range(60):
        store_plain_run(store, f"plain-{number}", range(3), started_at=FIRST_NIGHT + 30 * DAY_S + number)
    folder = tmp_path_factory.mktemp("captures")
    for name, night, at_s in (("cool", 4, 10), ("middle", 4, 300), ("hot", 4, 500), ("later", 5, 500)):
        path = soak_capture(folder, pair_at(0), seconds=1, gpu_mhz=900 - at_s, name=name)
        imported(path, store, run=runs["Pixel 8", night], offset_s=at_s, name=name)
        runs[name] = next(one.id for one in store.runs(kinds=["capture"]) if one.name == name)
    return runs


@pytest.fixture
def tab(tab_on, shared_host, lab):
    return tab_on(shared_host, timezone_id="UTC")


def compare(*ids):
    return "/compare?" + "&".join(f"run={one}" for one in ids)


def test_filters_are_exact_and_cover_the_whole_store(tab):
    page = tab.open("/runs")
    rows, count = page.locator("tbody tr"), page.locator("main [role=status]")
    expect(count).to_have_text("69 runs, and 4 captures")
    expect(page.locator("tbody")).not_to_contain_text("Nightly")
    page.get_by_label("Search").fill(f"Pixel 8 build={build_name(1)}")
    expect(rows.locator("[data-title=Device]")).to_have_text(["Pixel 8 name"])
    page.get_by_label("Search").fill("build=nightly-2026-11-1")
    expect(page.locator("main")).to_contain_text("No run matches")
    tab.press("Clear the filters")
    page.get_by_label("Model").select_option("Pixel 8")
    page.get_by_label("From").fill("2026-11-11")
    page.get_by_label("To", exact=True).fill("2026-11-13")
    expect(rows).to_have_count(3)
    page.reload()
    expect(rows).to_have_count(3)
    page.get_by_label("Tags").fill("nonsense")
    expect(page.locator("main")).to_contain_text("is not KEY=VALUE")
    tab.forgive("400")


def test_orders_cover_the_whole_store_and_figures_are_the_host_s(tab, lab):
    page = tab.open("/runs?order=Least+of+peak+kept")
    first = page.locator("tbody tr").first
    worst = first.get_by_role("checkbox").get_attribute("value")
    assert worst in (lab["Pixel 8", 5], lab["Pixel 8", 6])
    figures = {
        one["id"]: one["text"] for one in page.request.get(f"{tab.url}/v1/runs/{worst}/summary").json()["figures"]
    }
    expect(first.locator("[data-title=Sustained]")).to_have_text(figures["sustained_fps"])
    expect(first.locator("[data-title='Of peak']")).to_have_text(figures["sustained_over_peak"])
    page.get_by_label("Order").select_option("By phone")
    expect(first).to_contain_text("board")


def test_ticks_stay_in_view_through_filters_and_back(tab, lab):
    page = tab.open("/runs")
    bar = page.locator(".ticks")
    page.get_by_role("checkbox").first.check()
    tab.press("Next")
    expect(page.locator("tbody tr")).to_have_count(19)
    page.locator(f"[value='{lab['Pixel 8', 0]}']").check()
    expect(bar).to_contain_text("2 ticked")
    expect(bar).to_be_in_viewport()
    page.locator("tbody a").last.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    bar.get_by_role("button", name="Compare").click()
    expect(page.locator(".compared > *")).to_have_count(2)
    page.go_back()
    expect(page.locator("tbody :checked")).to_have_count(1)
    assert tab.settle().evaluate("scrollY") == scrolled > 0

    page.get_by_label("Show").select_option("Captures")
    page.get_by_label("Pick middle").check()
    expect(bar.get_by_role("button", name="Compare")).to_be_disabled()
    expect(bar).to_contain_text("Tick runs alone, or just two captures")
    tab.press("Clear")
    expect(page.locator("tbody :checked")).to_have_count(0)


def test_namesakes_are_told_apart_with_the_host_s_words(tab, lab):
    ids = lab["Pixel 8", 0], lab["Pixel 8 Pro", 1]
    page = tab.open(compare(*ids))
    reply = page.request.get(f"{tab.url}/v1/compare?runs={','.join(ids)}").json()
    names = [side["name"] for side in reply["runs"]]
    assert build_name(0) in names[0]
    expect(page.locator(".compared strong")).to_have_text(names)
    expect(tab.panel("Frame rate").locator(".key")).to_contain_text(names)
    expect(page.locator(".answer")).to_have_text(reply["sentence"] + reply["uncertainty"])
    expect(page.locator("tr", has_text="Time to throttle")).to_contain_text("not reached")
    expect(page.locator("tr", has_text="Time to throttle")).to_contain_text("later")


def test_a_deleted_or_surplus_run_is_left_out_of_a_comparison(tab):
    page = tab.open(compare("gone", *(f"plain-{number}" for number in range(13))))
    expect(page.locator(".compared > *")).to_have_count(12)
    expect(page.locator(".notice").first.locator("li")).to_contain_text(["gone is not in the store", "at most 12"])
    tab.forgive("404")


def test_a_run_is_added_from_the_whole_store_only_by_a_choice(tab, lab):
    page = tab.open(compare(lab["Pixel 8", 1]))
    tab.press("Add a run")
    page.get_by_label("Search the list").fill(f"model=Pixel 8 build={build_name(0)}")
    expect(page.locator(".options button")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".options button")).to_be_focused()
    expect(page.locator(".compared > *")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator(".compared > *")).to_have_count(2)
    assert page.url.endswith(lab["Pixel 8", 0])


def test_any_two_captures_can_be_compared(tab, lab):
    page = tab.open(compare(lab["Pixel 8", 4], lab["Pixel 8", 5]))
    page.get_by_label("Baseline capture").select_option(lab["middle"])
    tab.press("Compare captures")
    reply = page.request.get(f"{tab.url}/v1/captures/compare?a={lab['middle']}&b={lab['later']}").json()
    expect(page.locator(".answer")).to_have_text(reply["sentence"])
    assert "°C" in reply["captures"][0]["thermal"]["sentence"]
    expect(page.locator(".compared > *")).to_contain_text([one["thermal"]["sentence"] for one in reply["captures"]])

    page.get_by_label("Remove later").click()
    tab.press("Add a capture")
    page.locator(".options button", has_text="cool").click()
    expect(page.locator(".compared strong")).to_have_text(["middle", "cool"])
    tab.open(compare(lab["cool"], lab["Pixel 8", 5]))
    expect(page.get_by_label("Other capture")).to_have_value(lab["later"])


def test_a_lasting_drop_is_one_regression_on_an_axis_that_can_be_read(tab, lab):
    page = tab.open("/trends")
    page.get_by_label("Scene").select_option("city")
    expect(page.locator(".trend h2")).to_have_text(["Pixel 8"])
    expect(page.locator(".trend .badge")).to_have_text("▼ 1 build regressed")
    expect(page.locator(".regression")).to_contain_text(build_name(5))
    previous = page.locator(".regression").get_by_role("link", name="Compare with previous")
    expect(previous).to_have_attribute("href", "#" + compare(lab["Pixel 8", 4], lab["Pixel 8", 5]))

    chart = page.locator(".trend .plot").first
    expect(chart.locator("canvas")).to_be_visible()
    assert chart.evaluate("plot => plot.figure.x.ticks(900).map(([, text]) => text)") == [str(n) for n in range(10, 17)]
    box = chart.bounding_box()
    chart.click(position={"x": 52 + (box["width"] - 74) / 2, "y": 50})
    for words in (build_name(3), "invalid", "2 min 30 s"):
        expect(page.locator(".picked")).to_contain_text(words)
    page.get_by_text("7 runs", exact=True).click()
    page.locator(".regression").get_by_role("link", name="Build report").click()
    report = page.request.get(f"{tab.url}/v1/builds/report?runs=build={build_name(5)}&baseline=previous").json()
    expect(page.locator(".outcome .verdict")).to_have_text(report["sentence"])
    expect(page.locator(".cells tbody tr").first).to_contain_text("regressed")
    expect(page.locator(".cause").first).to_contain_text(report["cells"][0]["why"])
    page.go_back()
    expect(page.locator(".trend details tbody tr")).to_have_count(7)


def test_a_night_s_report_follows_its_progress(tab_on, empty_host):
    store, tags = empty_host.store, {"build": "7", "night": "n"}
    for build in (5, 6):
        put_build(store, build)
    plan_night(store, tags, ("A", "city", put_build(store, 7, tags=tags), ""), ("B", "city", None, ""))
    night = soaks.night(store, "n")
    night.state, night.updated_at, night.cells[1].state = "running", time.time(), "cooling"
    night.report = Rules(allowed={"hangs": 2}).report_options("build=5")
    soaks.save_night(store, night)
    tab = tab_on(empty_host)
    tab.page.clock.install()
    page = tab.open("/trends")
    expect(page.locator(".night")).to_contain_text("1 of 2 runs ended")
    page.locator(".night a").click()
    expect(page.locator(".step .badge")).to_have_text(["done", "cooling"])
    expect(page.locator(".outcome")).to_contain_text("still running")
    expect(page.locator(".outcome")).to_contain_text("Against build 5.")
    assert "allow_hangs=2" in page.locator("a", has_text="Markdown").get_attribute("href")
    night.state, night.cells[1].state, night.cells[1].why = "ended", "missing", "it never cooled"
    soaks.save_night(store, night)
    expect(page.locator(".cause")).to_contain_text("it never cooled")
    expect(page.locator(".outcome")).not_to_contain_text("still running")

    # Trends follows a night too. Its new run never settled, and stays out of the line of what was sustained.
    tab.open("/trends")
    put_build(store, 8, game(50, seconds=320) | columns_of(temp_c=np.linspace(26, 36, 321)))
    night.cells.append(night.cells[0])
    soaks.save_night(store, night)
    page.clock.run_for(5000)
    page.get_by_text("4 runs", exact=True).click()
    expect(page.locator(".trend tbody tr").first).to_contain_text("50 fps unsettled")
    line, settled, unsettled, *_ = page.locator(".trend .plot").first.evaluate("plot => plot.figure.marks")
    assert (line["x"], settled["x"], unsettled["x"]) == ([0, 1, 2], [0, 1, 2], [3])


def test_these_pages_fit_a_phone(tab_on, shared_host, lab):
    tab = tab_on(shared_host, width=380)
    for route in (f"/builds?runs=build={build_name(5)}", compare(lab["Pixel 8", 0], lab["Pixel 8", 1]), "/trends"):
        page = tab.open(route)
        if route == "/trends":
            page.get_by_text("7 runs", exact=True).click()
            expect(page.locator(".trend details tbody tr")).to_have_count(7)
        assert page.evaluate(OVERFLOWING) == [], route
    tab.open("/runs").get_by_role("checkbox").first.check()
    expect(page.locator(".ticks")).to_be_in_viewport(ratio=1)


def test_an_unnamed_log_of_an_unknown_phone_has_a_title_and_a_warning(shared_host, lab):
    api = api_client(shared_host.store)
    [trend] = api.get("/v1/trends?model=board&limit=1").json()
    assert trend["points"][0]["name"] == api.get("/v1/runs/plain-59").json()["title"] != "plain-59"
    warnings = api.get(f"/v1/compare?runs=plain-0,{lab['Pixel 8', 0]}").json()["warnings"]
    assert any("same model of device" in warning for warning in warnings)


def test_a_build_with_no_runs_yet_says_why_it_has_no_file_and_can_be_asked_for_again(tab_on, empty_host):
    tab = tab_on(empty_host)
    page = tab.open("/builds?runs=build%3D7&baseline=previous")
    tab.press("Download")
    page.get_by_role("link", name="Markdown").click()
    expect(page.locator("#toasts")).to_contain_text("Markdown was not downloaded")
    put_build(empty_host.store, 7)
    tab.press("Show")
    expect(page.locator(".outcome")).to_contain_text("build=7")
    tab.press("Download")
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").click()
    assert "build=7" in download.value.path().read_text()
    tab.forgive("Failed to load resource")


def test_on_a_phone_no_difference_stands_beside_another_run(tab_on, shared_host, lab):
    page = tab_on(shared_host, width=380).open(compare(*(lab["Pixel 8", night] for night in range(3))))
    cells = page.locator(".differences tbody tr").first.locator(".number")
    _, second, difference, third, _ = (cell.bounding_box()["y"] for cell in cells.all())
    assert second < difference < third


def test_a_run_that_ended_before_any_throttling_is_not_said_never_to_throttle(tab_on, empty_host):
    put_build(empty_host.store, 7, game(seconds=100))
    expect(tab_on(empty_host).open("/runs").locator("[data-title='Throttled after']")).to_have_text("not reached")
