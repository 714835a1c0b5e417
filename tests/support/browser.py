"""A real Chromium on the dashboard."""

from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from heatsoak.core.records import Column, DeviceRecord, Run
from support.needs import program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[*_QUIET, *flags])
        yield browser
        browser.close()


def store_plain_run(store, run_id, t_s=range(100), kind="log", **fields):
    """A run that is quick to make: its temperature climbs by a hundredth of a degree each second."""
    t_s = np.array(t_s, float)
    store.put_device(DeviceRecord("board", "board"))
    with store.new_run(Run(run_id, "board", kind, duration_s=t_s[-1], **fields)) as writer:
        writer.append({"temp_c": Column(t_s, 30 + t_s / 100)}, samples=len(t_s))
    return f"/runs/{run_id}"


class Tab:
    """A page that keeps its console errors, and any request that leaves the host, in `faults`."""

    def __init__(self, browser, url, width=1400, **options):
        self.url = url
        self.faults = []
        self.context = browser.new_context(viewport={"width": width, "height": 900}, **options)
        self.page = page = self.context.new_page()
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or self.faults.append(sent.url))

    def open(self, route):
        self.page.goto(f"{self.url}/#{route}")
        return self.settle()

    def settle(self):
        self.page.wait_for_timeout(50)
        self.page.wait_for_selector("main > *")
        self.page.wait_for_selector("[aria-busy=true]", state="detached")
        return self.page

    def press(self, name):
        """Clicks the open dialog's button of this name, or else the page's."""
        dialog = self.page.locator("dialog[open]")
        (dialog if dialog.count() else self.page).get_by_role("button", name=name, exact=True).click()

    def forgive(self, *words):
        """Forgets the faults that a test brought about on purpose."""
        self.faults[:] = [fault for fault in self.faults if not any(word in fault for word in words)]

    def panel(self, title):
        return self.page.locator(".panel", has=self.page.locator("h3", has_text=title)).first

    def drawn(self, title):
        """The chart's marks, from back to front. A line has `x` and `y`, and a band `x`, `low` and `high`."""
        return self.panel(title).locator(".plot").evaluate("plot => plot.figure.marks")

    def drag(self, title, from_share, to_share):
        self.panel(title).scroll_into_view_if_needed()
        box = self.panel(title).locator(".overlay").bounding_box()
        mouse, y = self.page.mouse, box["y"] + box["height"] / 2
        mouse.move(box["x"] + from_share * box["width"], y)
        mouse.down()
        mouse.move(box["x"] + to_share * box["width"], y, steps=3)
        mouse.up()
        return self.settle()
