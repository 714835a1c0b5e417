"""What all pages share: a host that goes away, dialogs, menus, Back and signing out."""

import numpy as np
import pytest
from playwright.sync_api import expect

from heatsoak.api.bundle import bundle
from support.browser import store_plain_run
from support.host import api_client, running_host
from support.soaks import columns_of, put_run


@pytest.fixture
def store(shared_host):
    return shared_host.store


@pytest.fixture
def tab(tab_on, shared_host):
    return tab_on(shared_host)


def test_a_zoom_made_while_the_host_is_away_is_true_and_then_completed(tab, store):
    page = tab.open(store_plain_run(store, "away", range(3000)))
    plot = tab.panel("Temperature").locator(".plot").element_handle()
    tab.context.set_offline(True)
    tab.press("Zoom in")
    expect(page.locator("#offline")).to_be_visible()
    page.wait_for_function("plot => plot.figure.x.range[0] > 700", arg=plot)
    tab.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator(".selection h2").first).to_have_text("Selection")
    assert tab.drawn("Temperature")[-1]["x"][0] > 700
    tab.forgive("ERR_INTERNET_DISCONNECTED")


@pytest.mark.parametrize(("route", "title"), [("/runs/late", "Late"), ("/trends", "Trends")])
def test_a_page_opened_while_the_host_is_away_appears_when_it_returns(tab, store, route, title):
    store_plain_run(store, route.rpartition("/")[2], name="Late")
    page = tab.open("/nowhere")
    tab.context.set_offline(True)
    page.evaluate("route => location.hash = route", route)
    expect(page.locator("#offline")).to_be_visible()
    tab.context.set_offline(False)
    expect(page.locator("h1")).to_have_text(title)
    expect(page.locator("#offline")).to_be_hidden()
    tab.forgive("ERR_INTERNET_DISCONNECTED")


def test_a_host_that_hangs_is_said_not_to_answer(tab):
    """Its connections stay open, so no request fails."""
    tab.page.clock.install()
    page, held = tab.open("/runs"), []
    page.route("**/v1/**", lambda request: held.append(request))
    page.route("**/icon.svg", lambda request: request.abort("timedout"))
    with page.expect_request("**/v1/search*"):
        page.clock.run_for(5000)
    page.clock.run_for(5000)
    expect(page.locator("#offline")).to_be_visible()
    page.unroute_all()
    expect(page.locator("#offline")).to_be_hidden()
    tab.forgive("ERR_TIMED_OUT")


@pytest.mark.parametrize("line", ["export default 1;", "export let count = 0;", 'import * as all from "./b.js";'])
def test_a_module_that_cannot_be_bundled_is_named(tmp_path, line):
    (tmp_path / "a.js").write_text(line)
    with pytest.raises(ValueError, match=r"a\.js cannot be bundled"):
        bundle(tmp_path, "a.js")


def test_a_dialog_saves_once_and_does_not_outlive_its_page(tab, store):
    tab.open(store_plain_run(store, "first"))
    page = tab.open(store_plain_run(store, "second"))
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    tab.press("Add note")
    page.get_by_label("Note").fill("once")
    page.locator("dialog .primary").dblclick()
    expect(page.locator(".notes")).to_contain_text("once")
    assert len(posts) == 1
    tab.press("Add note")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)


def test_a_menu_stays_on_a_phone_s_screen_and_closes_on_escape_or_a_click_elsewhere(tab_on, shared_host, store):
    tab = tab_on(shared_host, width=340)
    page = tab.open(store_plain_run(store, "menu"))
    menu = page.locator(".popup:popover-open")
    for dismiss in (lambda: page.keyboard.press("Escape"), page.locator("h1").click):
        tab.press("Download")
        expect(menu).to_be_in_viewport(ratio=1)
        dismiss()
        expect(menu).to_have_count(0)


def test_back_finds_a_page_scrolled_and_opened_as_it_was_left(tab, store):
    route = store_plain_run(store, "scrolled")
    tab.page.set_viewport_size({"width": 500, "height": 300})
    page = tab.open(route)
    page.get_by_text("The numbers used").or_(page.get_by_text("more figures")).first.click()
    page.evaluate("scrollTo(0, 250)")
    tab.open("/nowhere")
    page.go_back()
    page.wait_for_function("() => scrollY === 250")
    expect(page.locator("details[open]")).to_have_count(1)


def test_only_a_host_with_a_token_offers_to_sign_out(tab, tab_on, tmp_path):
    expect(tab.open("/nowhere").locator("#sign-out")).to_be_hidden()
    token = "a-token-of-decent-length"
    (tmp_path / "token").write_text(token)
    with running_host(tmp_path / "store", "--token-file", tmp_path / "token") as host:
        tab = tab_on(host)
        tab.context.request.post(f"{host.url}/v1/session", data={"token": token})
        page = tab.open("/nowhere")
        page.locator("#theme").click()
        tab.press("Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        assert tab.context.cookies() == []
        page.close()
        tab.forgive("401")


def test_the_chart_library_is_served_by_the_host_and_sent_only_once(store):
    api = api_client(store)
    reply = api.get("/static/uplot.js")
    assert "var uPlot" in reply.text
    assert api.get("/static/uplot.js", headers={"If-None-Match": reply.headers["ETag"]}).status_code == 304


def test_a_list_gives_the_cause_of_a_slowdown_that_the_verdict_gives(tab, store):
    saving = np.arange(901) >= 400
    columns = columns_of(fps=np.where(saving, 40, 60), temp_c=[30] * 901, battery__saver=saving.astype(float))
    run = put_run(store, columns)
    expect(tab.open(f"/runs?q={run.id}").locator("tbody tr")).to_contain_text("battery saver changed")
