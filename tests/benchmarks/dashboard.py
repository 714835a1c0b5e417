"""How quickly the dashboard draws in Chromium, beside another checkout's in the same run.

python tests/benchmarks/dashboard.py [--baseline CHECKOUT] [--hours 8] [--phones 200] [--seconds 30] [--keep FOLDER]

A checkout needs its own .venv. CPU time is the browser's and the host's together, unless it says "main thread".
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import Column, DeviceRecord, Run
from heatsoak.simulator import demo
from support.browser import Tab, chromium

HZ = 10
FPS = 60
#: About what the host compresses at a time when an agent sends at this rate.
PIECE_S = 90
NEW_TABS = 3
ZOOMS = 16
CURSOR_MOVES = 120

# These two run in each checkout's own Python, since each has its own format of store.
MAKE_LONG_RUN = """
import sys
from dashboard import store_long_run
from heatsoak.store import open_store
with open_store(sys.argv[1]) as store:
    store_long_run(store, float(sys.argv[2]))
"""
PLAY_FLEET = """
import sys, time
from heatsoak.simulator import demo
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store
with open_store(sys.argv[1]) as store:
    names = [f"p{n}" for n in range(int(sys.argv[2]))]
    start = time.time() - 30
    sessions = [Session(store, Scenario(p, demo.STAIRCASE, "Live"), p, start, n) for n, p in enumerate(names)]
    for session in sessions:
        session.play(30)
    print("ready", flush=True)
    while True:
        for session in sessions:
            session.play(5)
        time.sleep(5)
"""

WATCH = """
    window.nextDrawn = () => new Promise((resolve) =>
        addEventListener("drawn", () => requestAnimationFrame(() => resolve(performance.now())), {once: true}));
    window.firstDrawn = nextDrawn();
"""
ZOOM = """async () => {
    const [drawn, start] = [nextDrawn(), performance.now()];
    document.querySelector(".timeline").dispatchEvent(new KeyboardEvent("keydown", {key: "w"}));
    return await drawn - start;
}"""
SWEEP = """async (moves) => {
    const overlay = document.querySelector(".overlay");
    const [{left, width}, start] = [overlay.getBoundingClientRect(), performance.now()];
    for (let move = 0; move < moves; move++) {
        overlay.dispatchEvent(new PointerEvent("pointermove", {bubbles: true, clientX: left + width * move / moves}));
        await new Promise(requestAnimationFrame);
    }
    return 1000 * moves / (performance.now() - start);
}"""
SCRIPT_BYTES = """performance.getEntriesByType("resource")
    .filter(({name}) => name.endsWith(".js")).reduce((sum, one) => sum + one.decodedBodySize, 0)"""


def store_long_run(store, hours):
    """A simulated half hour with every series that the agent stores, stretched and filled in to 10 Hz."""
    demo.record_night(store, night := demo.FINISHED[0])
    short = store.run(night.id)
    rng, duration_s = np.random.default_rng(0), hours * 3600
    store.put_device(DeviceRecord("long", "long", simulated=True))
    with store.new_run(Run("long", "long", simulated=True, duration_s=duration_s, meta=short.meta)) as writer:
        columns = store.read(short.id, store.series_names(short.id))
        for from_s in range(0, int(duration_s), PIECE_S):
            piece = {}
            for name, column in columns.items():
                hz = FPS if name == "frame_ms" else HZ
                t_s = from_s + np.arange(PIECE_S * hz) / hz
                values = column.values[(t_s / duration_s * len(column)).astype(int)]
                noisy = name in ("temp_c", "fps", "power_w")
                piece[name] = Column(t_s, (values + rng.normal(0, 0.05, len(t_s))).round(2) if noisy else values)
            writer.append(piece, samples=PIECE_S * HZ)
    run_summary(store, store.run("long"))


class Checkout:
    def __init__(self, name, root, python):
        self.name, self.root, self.python = name, root, python

    def make_long_run(self, folder, hours):
        if not folder.exists():
            command = [self.python, "-c", MAKE_LONG_RUN, folder, str(hours)]
            subprocess.run(command, cwd=self.root / "tests/benchmarks", check=True)

    @contextmanager
    def running(self, *arguments):
        """Yields the last word of the first line that it prints."""
        with subprocess.Popen([self.python, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().split()[-1]
            finally:
                process.terminate()

    def host(self, folder):
        return self.running("-m", "heatsoak", "serve", "--store", folder, "--port", 0)


def cpu_ms():
    """By process, for the browser and the host. Playwright's driver is left out."""
    used = {}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.ppid() != psutil.Process().pid or "serve" in child.cmdline():
                used[child.pid] = 1000 * sum(child.cpu_times()[:2])
    return used


def with_cpu(work):
    before, elapsed_ms = cpu_ms(), work()
    return elapsed_ms, sum(used - before.get(pid, 0) for pid, used in cpu_ms().items())


def medians(pairs):
    elapsed, cpu = (statistics.median(column) for column in zip(*pairs, strict=True))
    return f"median {elapsed:.0f} ms ({cpu:.0f} ms of CPU), slowest {max(pairs)[0]:.0f} ms"


def main_thread_tasks(browser, page, work):
    """What `work` returns, and each task's elapsed and CPU milliseconds."""
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    result = work()
    events = json.loads(browser.stop_tracing())["traceEvents"]
    main = {(one["pid"], one["tid"]) for one in events if one.get("args", {}).get("name") == "CrRendererMain"}
    tasks = [one for one in events if one["name"] == "RunTask" and (one["pid"], one["tid"]) in main]
    return result, [(one.get("dur", 0) / 1000, one.get("tdur", 0) / 1000) for one in tasks]


def new_tab(browser, url):
    """With an empty cache."""
    tab = Tab(browser, url)
    tab.page.add_init_script(WATCH)
    tab.page.wait_for_timeout(500)

    def first_charts():
        tab.page.goto(f"{url}/#/runs/long", wait_until="commit")
        return tab.page.evaluate("firstDrawn")

    cost = with_cpu(first_charts)
    tab.settle()
    return tab, cost


def long_run(browser, url):
    # The first request also pays for the host's own start.
    tab, _ = new_tab(browser, url)
    opens, zooms = [], []
    for _ in range(NEW_TABS):
        tab.context.close()
        tab, cost = new_tab(browser, url)
        opens.append(cost)
    page = tab.page
    print(f"  first charts in a new tab: {medians(opens)}")
    print(f"  script loaded: {page.evaluate(SCRIPT_BYTES) / 1000:.0f} kB")
    rate, tasks = main_thread_tasks(browser, page, lambda: page.evaluate(SWEEP, CURSOR_MOVES))
    each_ms = sum(cpu for _, cpu in tasks) / CURSOR_MOVES
    print(f"  cursor: {rate:.0f} moves a second, {each_ms:.1f} ms of main thread CPU each")
    page.locator(".timeline").dispatch_event("pointerleave")
    for _ in range(ZOOMS):
        zooms.append(with_cpu(lambda: page.evaluate(ZOOM)))
        tab.settle()
    print(f"  zoom, halving the view {ZOOMS} times: {medians(zooms)}")
    tab.context.close()


def live_page(browser, url, title, route, seconds):
    tab = Tab(browser, url)
    page = tab.open(route)
    page.wait_for_timeout(5000)
    before = size_of(tab)
    _, tasks = main_thread_tasks(browser, page, lambda: page.wait_for_timeout(1000 * seconds))
    elapsed, cpu = map(max, zip(*tasks, strict=True))
    print(f"  {title}, {seconds:g} s: longest task {elapsed:.0f} ms ({cpu:.0f} ms of main thread CPU)")
    print(f"    heap MiB, nodes and listeners: {before} -> {size_of(tab)}")
    tab.context.close()


def size_of(tab):
    tools = tab.context.new_cdp_session(tab.page)
    tools.send("HeapProfiler.collectGarbage")
    counts = tools.send("Memory.getDOMCounters")
    return round(tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20, 1), counts["nodes"], counts["jsEventListeners"]


def measure(checkout, long_runs, args):
    print(f"{checkout.name}, at a load of {psutil.getloadavg()[0]:.1f}:")
    with chromium() as browser:
        if args.hours:
            checkout.make_long_run(folder := long_runs / f"{checkout.name}-{args.hours:g}h", args.hours)
            with checkout.host(folder) as url:
                long_run(browser, url)
        if args.phones:
            with (
                tempfile.TemporaryDirectory() as fleet,
                checkout.running("-c", PLAY_FLEET, fleet, args.phones),
                checkout.host(fleet) as url,
            ):
                live_page(browser, url, f"fleet of {args.phones}", "/", args.seconds)
                live_page(browser, url, "live run", "/runs/p0", args.seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another checkout to measure")
    parser.add_argument("--hours", type=float, default=8, help="0 skips the long run")
    parser.add_argument("--phones", type=int, default=200, help="0 skips the live pages")
    parser.add_argument("--seconds", type=float, default=30, help="how long each live page is watched")
    parser.add_argument("--keep", type=Path, help="keep the long runs here, and use those that it has")
    args = parser.parse_args()
    checkouts = [Checkout("this", Path(__file__).resolve().parents[2], sys.executable)]
    if args.baseline:
        checkouts.append(Checkout("baseline", args.baseline, args.baseline.resolve() / ".venv/bin/python"))
    with tempfile.TemporaryDirectory() as folder:
        for checkout in checkouts:
            measure(checkout, Path(args.keep or folder).resolve(), args)


if __name__ == "__main__":
    main()
