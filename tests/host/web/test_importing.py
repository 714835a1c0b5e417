"""The import queue. Each test drops files of its own on one shared host."""

import base64
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.apc import soak_capture
from support.browser import store_plain_run
from support.captures import pair_at

MARCH = datetime(2025, 3, 1, 12, tzinfo=UTC).timestamp()
DROP = """([files, lastModified]) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) {
        const bytes = Uint8Array.from(atob(text), (one) => one.charCodeAt());
        dataTransfer.items.add(new File([bytes], name, {lastModified}));
    }
    dispatchEvent(new DragEvent("drop", {dataTransfer}));
}"""


@pytest.fixture
def tab(tab_on, shared_host):
    return tab_on(shared_host, timezone_id="UTC")


def drop(page, files):
    page.evaluate(DROP, [[(name, base64.b64encode(body).decode()) for name, body in files.items()], MARCH * 1000])


def log(start_c, header="time_s,temp_c", time=str):
    return "\n".join([header, *(f"{time(row)},{start_c + row / 10}" for row in range(30))]).encode()


def stored(host, file):
    return [run for run in host.store.runs() if run.meta.get("file") == file]


def entry(page, name):
    return page.locator(".files > li", has_text=name)


def test_files_dropped_while_the_host_is_away_are_sent_when_it_returns(tab, shared_host):
    page = tab.open("/compare")
    for start_c, name in ((11, "away.csv"), (12, "again.csv")):
        tab.context.set_offline(True)
        drop(page, {name: log(start_c), f"empty {start_c}": b""})
        expect(page.locator("#offline")).to_be_visible()
        tab.context.set_offline(False)
        expect(entry(page, name).locator(".badge")).to_have_text("imported")
        expect(entry(page, f"empty {start_c}").locator(".badge")).to_have_text("not imported")
        assert len(stored(shared_host, name)) == 1
    tab.forgive("ERR_INTERNET_DISCONNECTED", "400")


def test_many_files_keep_failures_in_view_and_leave_the_user_alone(tab, shared_host):
    page = tab.open("/compare")
    drop(page, {"first.csv": log(21), "empty.csv": b"", "second.csv": log(22)})
    page.get_by_role("link", name="Trends").click()
    expect(page.locator(".imports [role=status] .badge")).to_have_text(["1 not imported", "2 imported"])
    expect(page.locator(".files > li").first).to_contain_text("empty.csv")
    expect(page.locator(".files > li").first).to_be_in_viewport()
    assert page.url.endswith("#/trends")
    assert stored(shared_host, "first.csv")[0].started_at == pytest.approx(MARCH, abs=60)
    tab.forgive("400")

    page.get_by_role("button", name="Give the logs a phone").click()
    page.get_by_label("Phone", exact=True).fill("Pixel 7")
    page.get_by_label("Room").fill("10")
    page.get_by_label("Started").fill("2024-05-06T07:08")
    page.get_by_label("Tag", exact=True).fill("governor")
    page.get_by_label("Value").fill("stock, patched")
    tab.press("Save")
    expect(entry(page, "second.csv")).to_contain_text("Phone: Pixel 7")
    for [run] in (stored(shared_host, "first.csv"), stored(shared_host, "second.csv")):
        assert (run.device, run.meta["ambient_c"]) == (shared_host.store.device("Pixel 7").id, 10)
        assert run.tags == {"governor": "stock, patched"}
        assert run.started_at == datetime(2024, 5, 6, 7, 8, tzinfo=UTC).timestamp()
    assert not {"first", "second"} & set(shared_host.store.device_names().values())

    drop(page, {"third.csv": log(27), "fourth.csv": log(28)})
    page.get_by_role("button", name="Give the logs a phone").click()
    page.get_by_label("Phone", exact=True).fill("Galaxy")
    tab.press("Save")
    expect(page.locator(".files > li", has_text="Phone: Galaxy")).to_contain_text(["third.csv", "fourth.csv"])
    expect(page.locator(".files > li", has_text="Phone: Pixel 7")).to_have_count(2)


def test_an_ambiguous_log_shows_its_rows_and_asks(tab, shared_host):
    page = tab.open("/compare")
    drop(page, {"clock.csv": log(23, "time,temp_c", lambda row: f"12:{row:02}")})
    expect(page.locator("dialog .preview")).to_contain_text("12:01")
    page.get_by_label("Hours and minutes").check()
    tab.press("Import")
    expect(entry(page, "clock.csv").locator(".badge")).to_have_text("imported")
    assert stored(shared_host, "clock.csv")[0].duration_s == 29 * 60

    drop(page, {f"untimed-{start_c}.csv": log(start_c, "fps,temp_c", lambda _: 60) for start_c in (24, 25)})
    expect(page.locator(".imports [role=status]")).to_contain_text("2 to answer")
    page.get_by_role("button", name="Answer…").first.click()
    page.get_by_role("spinbutton").fill("2")
    page.get_by_label("Also for 1 other file").check()
    tab.press("Import")
    expect(page.locator(".imports [role=status]")).to_have_text("3 imported")
    assert stored(shared_host, "untimed-25.csv")[0].duration_s == 58
    tab.forgive("400")


def test_a_repeated_file_is_noticed(tab, shared_host):
    page = tab.open("/compare")
    drop(page, {"once.csv": log(26), "twice.csv": log(26)})
    expect(entry(page, "twice.csv")).to_contain_text("already stored")
    assert stored(shared_host, "twice.csv") == []
    tab.press("Store a copy")
    expect(page.locator(".imports [role=status]")).to_have_text("2 imported")
    assert len(stored(shared_host, "twice.csv")) == 1


def test_a_capture_that_fits_no_run_is_placed_with_no_second_copy(tab, shared_host, tmp_path):
    page = tab.open(store_plain_run(shared_host.store, "target", name="Target"))
    archive = shutil.make_archive(tmp_path / "game", "zip", soak_capture(tmp_path, pair_at(0), seconds=1))
    drop(page, {"game.zip": Path(archive).read_bytes()})
    expect(entry(page, "game.zip")).to_contain_text("not placed")
    entry(page, "game.zip").get_by_role("button", name="Place…").click()
    expect(page.locator("dialog")).to_contain_text("Target")
    page.get_by_label("Its start in the run").fill("0:40")
    tab.press("Place")
    expect(entry(page, "game.zip")).to_contain_text("Placed at 0:40")
    assert [(one.parent, one.offset_s) for one in shared_host.store.runs(kinds=["capture"])] == [("target", 40)]
    tab.settle()
