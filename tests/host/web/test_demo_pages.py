"""Each page in Chromium, on the demo's runs."""

import re
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

RUN = "/runs/demo-nightly-1044"
COMPARE = "/compare?run=demo-nightly-1043&run=demo-nightly-1044"
PAGES = ["/", "/runs", RUN, COMPARE, "/trends", "/devices/demo-staircase"]


def view_in(url):
    query = parse_qs(url.partition("?")[2])
    return (float(query["from"][0]), float(query["to"][0])) if "from" in query else None


def test_from_fleet_to_run_to_zoom_to_capture(tab):
    page = tab.open("/")
    page.get_by_role("link", name="Nightly 1044").click()
    tab.settle()
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"Throttled after \d+ min.*; holds \d+ fps at \d+ MHz"))
    expect(page.locator(".verdict")).to_contain_text("simulated")

    tab.drag("GPU clock", 0.5, 0.9)
    assert view_in(page.url) == pytest.approx((900, 1620), abs=5)
    expect(page.locator(".selection")).to_contain_text("Selection")
    expect(page.locator(".selection")).to_contain_text("GPU-bound")
    assert min(x for x in tab.drawn("Frame rate")[-1]["x"] if x is not None) > 850

    page.locator(".track button", has_text="Hot").click()
    expect(page.locator(".selection")).to_contain_text("from the capture")
    assert view_in(page.url) == pytest.approx((1440, 1442), abs=0.01)
    expect(tab.panel("Capture: timeline")).to_contain_text("Lighting")
    expect(page.locator(".captures")).to_contain_text("Taken throttled")


def test_the_url_holds_the_view_down_to_single_frames(tab):
    page = tab.open(f"{RUN}?from=1000&to=1000.5&chart=battery_v")
    expect(page.locator(".toolbar output")).to_contain_text("(500 ms)")
    expect(tab.panel("Battery voltage")).to_be_visible()
    frames = tab.drawn("Frame time")[-1]
    shown = [ms for t_s, ms in zip(frames["x"], frames["y"], strict=True) if t_s and 1000 <= t_s <= 1000.5]
    assert sum(shown) == pytest.approx(500, abs=40)
    assert {round(ms) for ms in shown} == {17, 33}


def test_a_selection_of_two_frames_is_explained_by_the_readings_around_it(tab):
    selection = tab.open(f"{RUN}?from=1059.96456&to=1059.98832").locator(".selection")
    expect(selection).to_contain_text("GPU-bound")
    expect(selection.locator("tr", has_text="GPU clock").first).to_contain_text("620")
    expect(selection).to_contain_text("from the 1 s on either side")
    assert not re.search("vsync or|No GPU counters|10 min", selection.text_content())


def test_the_run_page_shows_the_host_s_own_words_for_figures_and_scenes(tab):
    page = tab.open(RUN)
    summary = page.request.get(f"{tab.url}/v1{RUN}/summary").json()
    tiles = page.locator(".summary .tiles > div").all_text_contents()
    assert sorted(tiles) == sorted(one["label"] + one["text"] + one["interval"] for one in summary["figures"])
    expect(page.locator(".summary")).to_contain_text(re.compile("“Sustained” is what this run held.*fully busy GPU"))

    page.get_by_text(re.compile(r"Figures for \d scenes")).click()
    row, scene, following = summary["scene_rows"][1], *summary["scenes"][1:3]
    expect(page.locator(".scenes tbody tr").nth(1).locator(".number")).to_have_text([c["text"] for c in row["cells"]])
    tab.press(row["id"])
    page.wait_for_url(re.compile("from="))
    assert view_in(page.url) == pytest.approx((scene["from_s"], following["from_s"]))


def test_a_chart_is_added_in_view_and_only_by_a_choice(tab):
    page = tab.open(RUN)
    page.mouse.wheel(0, 1500)
    page.wait_for_function("() => scrollY > 1000")
    tab.press("Add a chart")
    page.keyboard.type("battery_v")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("button", name="Battery voltage")).to_be_focused()
    assert "chart=" not in page.url
    page.keyboard.press("Enter")
    expect(tab.panel("Battery voltage")).to_be_in_viewport(ratio=0.9)


def test_charts_share_a_cursor_and_work_by_keyboard(tab):
    page = tab.open(RUN)
    page.locator(".timeline").focus()
    for _ in range(45):
        page.keyboard.press("ArrowLeft")
    expect(page.locator(".toolbar output")).to_contain_text("at 1:30")
    expect(tab.panel("GPU clock").locator(".key", has_text="Clock")).to_contain_text("900")
    expect(tab.panel("Quality level").locator(".key", has_text="Taken")).to_contain_text("9")
    page.keyboard.press("w")
    page.wait_for_url(re.compile("from="))
    from_s, to_s = view_in(page.url)
    assert to_s - from_s == pytest.approx(900, abs=1)
    page.keyboard.press("d")
    page.wait_for_url(lambda url: view_in(url)[0] > from_s)
    page.keyboard.press("0")
    page.wait_for_url(lambda url: view_in(url) is None)


def test_picked_runs_are_overlaid_with_their_differences(tab):
    page = tab.open("/runs")
    page.get_by_label("Search").fill("staircase scene=tour")
    expect(page.locator("tbody tr")).to_have_count(6)
    for name in ("Nightly 1043", "Nightly 1044"):
        page.get_by_label(f"Pick {name}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".differences tr", has_text="Sustained frame rate")).to_contain_text("worse")
    tab.settle()
    assert len(tab.drawn("Frame rate")) == 2


def test_two_captures_are_compared_per_frame(tab):
    page = tab.open(RUN)
    page.get_by_role("button", name="Compare with").first.click()
    expect(page.locator(".popup:popover-open")).to_contain_text("At 24:00 of Nightly 1043")
    page.get_by_role("button", name="At 24:00 of the same run").click()
    expect(page.locator(".answer")).to_contain_text("clock")


def test_trends_mark_the_build_that_regressed(tab):
    page = tab.open("/trends")
    regressed = page.locator(".regression")
    expect(regressed).to_have_count(1)
    expect(regressed).to_contain_text("1044")
    expect(page.locator(".trend canvas").first).to_be_visible()


def test_the_device_page_has_the_doctor_s_report(tab):
    page = tab.open("/devices/demo-staircase")
    expect(page.locator("tr", has_text="How busy is NX?")).to_contain_text("has no NX")
    expect(page.locator("tr", has_text="thermal zones")).to_contain_text("working")


def test_no_page_is_wider_than_a_phone(tab_on, demo_host):
    tab = tab_on(demo_host, width=380)
    for route in PAGES:
        assert tab.open(route).evaluate("document.documentElement.scrollWidth") <= 380, route


def test_the_theme_follows_the_system_until_switched(tab_on, demo_host):
    tab = tab_on(demo_host, color_scheme="dark")
    page = tab.open(RUN)
    line = "plot => plot.querySelector('canvas').toDataURL()"
    dark = tab.panel("GPU clock").locator(".plot").evaluate(line)
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 22)")
    page.locator("#theme").click()
    assert tab.panel("GPU clock").locator(".plot").evaluate(line) != dark
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
