"""The Fleet and Device pages as agents come, fail and go."""

import time

from playwright.sync_api import expect

from support.batches import batch
from support.browser import store_plain_run
from support.host import running_host

CALM = {"limit_c": 85.0, "basis": "observed", "budget": {"reason": "The chip stays under its limit."}}


def send(host, device, seq=0, age_s=0, values=None, **more):
    """One reading, which was taken `age_s` before it is sent."""
    values = {"temp_c": 40.0} if values is None else values
    made = batch(seq, f"run-{device}", device, [[float(seq), *values.values()]], list(values), t_s=seq + age_s, **more)
    made["clock"]["wall_ns"] = time.time_ns()
    host.store.ingest([made])


def row(page, device):
    return page.locator(".fleet tbody tr", has_text=device)


def test_the_fleet_is_ordered_by_trouble_and_never_reassures_without_ground(tab_on, empty_host, monkeypatch):
    # Each phone sends once, and must not fall silent while a slow browser looks at it.
    monkeypatch.setattr("heatsoak.services.fleet._SENDS_EVERY_S", 60)
    hot = {"advice": CALM | {"throttling": True}}
    soon = CALM | {"time_to_throttle_s": 0, "sustainable": {"gpu_mhz": {"value": 482, "low": 400, "high": 500}}}
    send(empty_host, "Alpha", values={"temp_c": 44.6, "thermal_status": 2}, **hot)
    send(empty_host, "Zulu", values={"temp_c": 58.0, "thermal_status": 5}, **hot)
    send(empty_host, "Blind", values={"throughput": 12.0}, advice=CALM, meta={"throughput_unit": "tokens/s"})
    send(empty_host, "Close", values={"temp_c": 43.0, "gpu_mhz": 900.0, "advice.time_to_throttle_s": 0}, advice=soon)
    send(empty_host, "Quiet", age_s=3600, advice=CALM)
    send(empty_host, "Deleted")
    empty_host.store.delete_run("run-Deleted")
    tab = tab_on(empty_host)
    page = tab.open("/")
    names = page.locator(".fleet td.name strong")
    expect(names).to_have_text(["Deleted", "Quiet", "Zulu", "Alpha", "Blind", "Close"])
    expect(row(page, "Deleted")).to_contain_text("nothing is recorded")
    expect(row(page, "Quiet").locator("[data-title=Temperature]")).to_have_text("40 °C1 h ago")
    for device in ("Quiet", "Blind"):
        expect(row(page, device)).to_contain_text("cannot tell")
        expect(row(page, device)).not_to_contain_text("stays under")
    expect(row(page, "Blind")).to_contain_text("12 tokens/s")
    expect(row(page, "Close")).to_contain_text("482 MHz sustainable")
    expect(row(page, "Close")).to_contain_text("at any moment")
    page.get_by_role("link", name="Zulu").hover()
    send(empty_host, "Alpha", 1, values={"temp_c": 60.0, "thermal_status": 6}, **hot)
    expect(row(page, "Alpha")).to_contain_text("60 °C")
    expect(page.locator(".fleet a:hover")).to_have_text("Zulu")
    page.mouse.move(0, 0)
    page.wait_for_function("""() => {
        const names = [...document.querySelectorAll(".fleet td.name strong")].map((one) => one.textContent);
        return names.length === 6 && names.indexOf("Alpha") < names.indexOf("Zulu");
    }""")
    page.get_by_label("Find a phone").fill("throttling zu")
    expect(names).to_have_text(["Zulu"])
    page.reload()
    expect(names).to_have_text(["Zulu"])


def test_the_device_page_follows_its_agent_and_explains_what_is_missing(tab_on, empty_host):
    send(empty_host, "board", missing={"gpu_util": "profiling is off. As root, write 1 to profiling."})
    tab = tab_on(empty_host, width=380)
    page = tab.open("/devices/board")
    main = page.locator("main")
    expect(main).to_contain_text("Its report is on its way")
    cells = page.locator(".signals tr", has_text="gpu_util").locator("td")
    expect(cells).to_have_text(["gpu_util", "profiling is off", "As root, write 1 to profiling."])

    read = {"id": "temp_c", "state": "working", "value": 40, "reason": "", "remedy": ""}
    unnamed = {"id": "app.rss_mib", "state": "absent", "value": None, "reason": "no app", "remedy": "Give --package."}
    answer = {"id": "heat", "question": "How hot will it get?", "supported": True, "reason": ""}
    doctor = {"v": 1, "signals": [read, unnamed], "answers": [answer], "findings": [], "sources": []}
    empty_host.store.put_document("device:board", "doctor", doctor)
    broken = {"thermal zones": {"state": "broken", "reason": "temp_c stopped", "remedy": "Check that it works. " * 9}}
    send(empty_host, "board", 1, values={"fps": 60.0}, missing={"temp_c": "it failed. Restart it."}, health=broken)
    expect(page.locator(".signals tbody tr")).to_contain_text(["temp_c stopped", "Give --package."])
    expect(page.locator("tr", has_text="How hot")).not_to_contain_text("yes")
    assert page.evaluate("[...document.querySelectorAll('.scroller')].every(one => one.scrollWidth <= one.clientWidth)")

    send(empty_host, "board", 2, end="stopped")
    expect(page.get_by_role("link", name="Live run")).to_have_count(0)
    expect(main).not_to_contain_text("● live")


def test_a_phone_known_from_a_log_is_listed_and_can_be_removed(tab_on, empty_host):
    store_plain_run(empty_host.store, "log")
    tab = tab_on(empty_host)
    page = tab.open("/")
    expect(page.locator(".empty h2")).to_have_text("No agent has reported yet")
    page.locator(".links a").click()
    tab.press("Remove…")
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    page.go_forward()
    tab.press("Remove…")
    tab.press("Remove")
    assert len(empty_host.store.runs()) == 1
    page.get_by_label("Also delete its 1 run").check()
    tab.press("Remove")
    expect(page.locator(".empty h2")).to_have_text("No phones yet")
    assert empty_host.store.runs() == []
    tab.forgive("404")


def test_sign_in_returns_to_the_link_and_the_first_command_has_its_token(tab_on, tmp_path):
    token = "a-token-of-decent-length"
    (tmp_path / "token").write_text(token)
    with running_host(tmp_path / "store", "--token-file", tmp_path / "token") as host:
        tab = tab_on(host)
        page = tab.page
        page.goto(f"{host.url}/#/runs?q=Pixel+8")
        for typed, outcome in (("wrong", "not this host's token"), (token, "No run matches")):
            page.get_by_label("Token").fill(typed)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()
        assert page.url == f"{host.url}/#/runs?q=Pixel+8"
        expect(tab.open("/").locator("main")).to_contain_text(f"--host {host.url} --token-file agent.token")
        page.close()
        tab.forgive("401")


def test_the_device_page_follows_a_live_run_during_its_first_fit_and_gives_no_stale_reason(tab_on, empty_host):
    send(empty_host, "board")
    page = tab_on(empty_host).page
    page.route("**/profile", lambda _: None)
    page.goto(f"{empty_host.url}/#/devices/board")
    expect(page.locator(".now")).to_contain_text("40 °C")
    send(empty_host, "board", 1, values={"temp_c": 41.0})
    expect(page.locator(".now")).to_contain_text("41 °C")
    expect(page.locator("main")).to_contain_text("Fitting…")
    page.unroute("**/profile")
    page.reload()
    expect(page.locator("[data-title='In the profile'] small")).to_contain_text("it is live")
