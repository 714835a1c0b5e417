import re

import numpy as np
import pytest
from playwright.sync_api import expect

from heatsoak.core.records import DeviceRecord
from heatsoak.simulator.handset import Design
from support.bench import run_bench, with_limit
from support.host import api_client
from support.profiles import add_run


def marks_of(chart):
    expect(chart.locator("canvas")).to_be_visible()
    return chart.evaluate("plot => plot.figure.marks")


def test_the_profile_draws_the_governor_s_crossing_and_what_each_room_allows(tab):
    page = tab.open("/devices/demo-staircase")
    expect(page.locator(".profile")).to_contain_text("Fitted from 6 simulated runs")
    expect(page.locator(".profile .badge")).to_have_text(["simulated", "curve learned"])
    _, _, heat, curve, *_, meeting = marks_of(page.locator(".governor .plot"))
    for line in (heat, curve):
        assert np.interp(meeting["x"], line["x"], line["y"]) == pytest.approx(meeting["y"], abs=0.5)
    expect(page.locator(".governor")).to_contain_text(re.compile(r"the lines cross at \d+ MHz"))

    band, line = marks_of(page.locator(".profile .plot").last)
    assert line["y"] == sorted(line["y"], reverse=True)
    at = line["x"].index(24)
    assert band["low"][at] < line["y"][at] < band["high"][at]


def test_a_what_if_link_is_answered_as_it_was_asked_or_refused(tab):
    page = tab.open("/devices/demo-staircase?minutes=2&warmer_c=-20")
    card = page.locator(".what-if")
    expect(card.locator(".verdict")).to_contain_text(re.compile("20 °C cooler.* for 2 min"))
    expect(card.locator("dd").first).to_contain_text("not within 2 min")
    expect(card).to_contain_text("The run itself: Throttled after")
    tab.open("/devices/demo-staircase?run=gone")
    expect(card.locator(".bad")).to_contain_text("gone")
    expect(card.locator(".verdict")).to_have_count(0)
    tab.forgive("404")


def test_the_what_if_controls_ask_the_host_and_survive_a_reload(tab):
    page = tab.open("/devices/demo-staircase")
    page.get_by_label("Content of").select_option("demo-nightly-1043")
    page.get_by_label("Session").select_option("20")
    page.get_by_role("slider", name="Room").fill("10")
    page.get_by_role("slider", name="GPU work").fill("0.8")
    asked = f"{tab.url}/v1/runs/demo-nightly-1043/what-if?warmer_c=10&gpu_work=0.8&minutes=20"
    sentence = (reply := page.request.get(asked).json())["sentence"]
    expect(page.locator(".what-if .verdict")).to_contain_text(sentence)
    expect(page.locator(".what-if dd")).to_have_text(
        [f"{one['text']}{one['interval']}unchanged: {one['unchanged']['text']}" for one in reply["figures"]]
    )
    page.reload()
    expect(page.locator(".what-if .verdict")).to_contain_text(sentence)


@pytest.mark.parametrize("warmer_c", [15, 20])
def test_what_if_in_a_hot_room_stays_possible_and_warns(demo_host, warmer_c):
    reply = api_client(demo_host.store).get(f"/v1/runs/demo-nightly-1043/what-if?warmer_c={warmer_c}").json()
    assert reply["answer"]["temp_c"]["value"] > reply["question"]["ambient_c"]
    assert reply["answer"]["power_w"]["value"] > 0.5
    assert any("room is far" in caveat for caveat in reply["caveats"])


def test_excluding_including_and_resetting_which_back_cancels(tab_on, empty_host):
    add_run(empty_host.store, seconds=600)
    tab = tab_on(empty_host)
    tab.open("/nowhere")
    page = tab.open("/devices/a")
    profile = page.locator(".profile")
    page.get_by_role("button", name="Exclude").click()
    expect(profile).to_contain_text("No profile yet")
    expect(page.locator("table").first).to_contain_text("you excluded it")
    page.get_by_role("button", name="Include").click()
    expect(profile).to_contain_text("Fitted from 1 run")
    tab.press("Reset…")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    page.go_forward()
    expect(profile).to_contain_text("Fitted from 1 run")
    tab.press("Reset…")
    page.locator("dialog").get_by_role("button", name="Reset").click()
    expect(profile).to_contain_text("No profile yet")


def test_a_device_with_no_runs_says_what_it_needs_and_then_shows_its_bench(tab_on, empty_host):
    empty_host.store.put_device(DeviceRecord("new", "new"))
    page = tab_on(empty_host).open("/devices/new")
    expect(page.locator(".profile")).to_contain_text("needs one valid run")
    expect(page.locator("main button, main select")).to_have_text(["Remove…"])
    expect(page.locator("main")).to_contain_text("Run heatsoak bench")

    design = Design(scales_cpu=True)
    run_bench(empty_host.store, design, alter=with_limit(design), device="new")
    [bench] = api_client(empty_host.store).get("/v1/devices/new/benches").json()
    expect(page.locator(".bench")).to_contain_text(bench["sentence"])
    expect(page.locator(".bench tbody tr")).to_contain_text([figure["text"] for figure in bench["figures"]])
    expect(page.locator(".profile")).to_contain_text("Fitted from 1")
    expect(page.locator(".what-if")).to_have_count(0)
