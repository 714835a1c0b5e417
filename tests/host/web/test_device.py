from playwright.sync_api import expect

from heatsoak.core.records import DeviceRecord
from support.profiles import add_run


def test_the_profile_has_its_curve_inside_a_band_and_is_labelled_simulated(tab):
    page = tab.open("/devices/demo-staircase")
    expect(page.locator(".profile")).to_contain_text("Fitted from 6 simulated runs")
    expect(page.locator(".profile .badge")).to_have_text("simulated")
    page.wait_for_function("() => document.querySelector('.profile .plot').data")
    band, line = page.locator(".profile .plot").evaluate("plot => plot.data.map(({x, y}) => ({x, y}))")
    assert line["y"] == sorted(line["y"], reverse=True)
    at = line["x"].index(24)
    high, low = (y for x, y in zip(band["x"], band["y"], strict=True) if x == 24)
    assert low < line["y"][at] < high


def test_the_what_if_controls_ask_the_host_and_survive_a_reload(tab):
    page = tab.open("/devices/demo-staircase")
    page.get_by_label("Content of").select_option(label="Nightly 1043")
    page.get_by_label("Session").select_option("20")
    page.get_by_role("slider", name="Room").fill("10")
    page.get_by_role("slider", name="GPU work").fill("0.8")
    asked = f"{tab.url}/v1/runs/demo-nightly-1043/what-if?warmer_c=10&gpu_work=0.8&minutes=20"
    sentence = page.request.get(asked).json()["sentence"]
    expect(page.locator(".what-if .verdict")).to_contain_text(sentence)
    page.reload()
    expect(page.locator(".what-if .verdict")).to_contain_text(sentence)


def test_excluding_including_and_resetting(tab_on, empty_host):
    add_run(empty_host.store, seconds=600)
    page = tab_on(empty_host).open("/devices/a")
    profile = page.locator(".profile")
    page.get_by_role("button", name="Exclude").click()
    expect(profile).to_contain_text("No profile yet")
    expect(page.locator("table").first).to_contain_text("you excluded it")
    page.get_by_role("button", name="Include").click()
    expect(profile).to_contain_text("Fitted from 1 run")
    page.get_by_role("button", name="Reset…").click()
    page.locator("dialog").get_by_role("button", name="Reset").click()
    expect(profile).to_contain_text("No profile yet")


def test_a_device_with_no_runs_says_what_a_profile_needs(tab_on, empty_host):
    empty_host.store.put_device(DeviceRecord("new", "new"))
    page = tab_on(empty_host).open("/devices/new")
    expect(page.locator(".profile")).to_contain_text("needs one valid run")
    expect(page.locator("main button, main select")).to_have_count(0)
