"""A real Chromium on the dashboard."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.needs import program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[*_QUIET, *flags])
        yield browser
        browser.close()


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

    def panel(self, title):
        return self.page.locator(".panel", has=self.page.locator("h3", has_text=title)).first

    def drawn(self, title):
        """The chart's marks, from back to front. A line has `x` and `y`, and a band `x`, `low` and `high`."""
        return self.panel(title).locator(".plot").evaluate("plot => plot.figure.marks")

    def drag(self, title, from_share, to_share):
        box = self.panel(title).locator(".overlay").bounding_box()
        mouse, y = self.page.mouse, box["y"] + box["height"] / 2
        mouse.move(box["x"] + from_share * box["width"], y)
        mouse.down()
        mouse.move(box["x"] + to_share * box["width"], y, steps=3)
        mouse.up()
        return self.settle()
