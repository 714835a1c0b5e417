"""How quickly the dashboard draws in Chromium, beside the chart library drawing the same run's raw readings.

python tests/benchmarks/dashboard.py [--hours 8] [--phones 200] [--live-minutes 2]
"""

import argparse
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import Column, DeviceRecord, Run
from heatsoak.simulator import demo
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store
from support.browser import Tab, chromium
from support.host import HostProcess

HZ = 10
FPS = 60
#: About what the host compresses at a time when an agent sends at this rate.
PIECE_S = 90
WATCH = """
    window.drawnAt = [];
    addEventListener("drawn", () => requestAnimationFrame(() => drawnAt.push(performance.now())));
    window.longTasks = [];
    new PerformanceObserver((list) => longTasks.push(...list.getEntries().map((task) => task.duration)))
        .observe({entryTypes: ["longtask"]});
"""
ZOOM = """async (key) => {
    const [before, start] = [drawnAt.length, performance.now()];
    document.querySelector(".timeline").dispatchEvent(new KeyboardEvent("keydown", {key}));
    while (drawnAt.length === before) await new Promise((resolve) => setTimeout(resolve, 2));
    return drawnAt.at(-1) - start;
}"""
RAW_PLOT = """async (count) => {
    const x = Float64Array.from({length: count}, (_, index) => index);
    const traces = [0, 1, 2].map((line) => ({x, y: x.map(() => line + Math.random()), mode: "lines"}));
    const start = performance.now();
    await Plotly.newPlot(document.body.appendChild(document.createElement("div")), traces);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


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


def watched(browser, url):
    tab = Tab(browser, url)
    tab.page.add_init_script(WATCH)
    return tab


def long_run(browser, url, hours):
    def open_ms():
        tab.open("/runs")
        started = tab.page.evaluate("(drawnAt.length = 0, location.hash = '#/runs/long', performance.now())")
        return tab.settle().evaluate("drawnAt[0]") - started

    tab = watched(browser, url)
    new_tab_ms = tab.open("/runs/long").evaluate("drawnAt[0]")
    print(f"{hours:g} h at {HZ} Hz, opened from another page: {statistics.median(open_ms() for _ in range(3)):.0f} ms")
    print(f"the same in a new tab, which first starts the chart library: {new_tab_ms:.0f} ms")
    zooms = []
    for _ in range(16):
        zooms.append(tab.page.evaluate(ZOOM, "w"))
        tab.settle()
    print(f"zoom, halving the view 16 times: median {statistics.median(zooms):.0f} ms, slowest {max(zooms):.0f} ms")
    raw_ms = tab.page.evaluate(RAW_PLOT, int(hours * 3600 * HZ))
    print(f"baseline, the library alone on 3 series of raw readings already in memory: {raw_ms:.0f} ms")
    tab.context.close()


def live_pages(browser, url, store, phones, minutes):
    started_at = time.time() - 60
    sessions = [
        Session(store, Scenario(f"p{n}", demo.STAIRCASE, "Live"), f"p{n}", started_at, n) for n in range(phones)
    ]
    for session in sessions:
        session.play(60)
    stop = threading.Event()

    def keep_playing():
        while not stop.wait(5):
            for session in sessions:
                session.play(5)

    feeder = threading.Thread(target=keep_playing)
    feeder.start()
    try:
        for title, route in ((f"fleet of {phones}", "/"), ("live run", "/runs/p0")):
            tab = watched(browser, url)
            page = tab.open(route)
            page.wait_for_timeout(15_000)
            page.evaluate("longTasks.length = 0")
            before = size_of(tab)
            page.wait_for_timeout(minutes * 60_000)
            tasks = page.evaluate("longTasks")
            print(f"{title}, {minutes:g} min: {len(tasks)} tasks over 50 ms, longest {max(tasks, default=0):.0f} ms")
            print(f"  heap MiB, nodes and listeners: {before} -> {size_of(tab)}")
            tab.context.close()
    finally:
        stop.set()
        feeder.join()


def size_of(tab):
    tools = tab.context.new_cdp_session(tab.page)
    tools.send("HeapProfiler.collectGarbage")
    counts = tools.send("Memory.getDOMCounters")
    return round(tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20, 1), counts["nodes"], counts["jsEventListeners"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--phones", type=int, default=200)
    parser.add_argument("--live-minutes", type=float, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, open_store(folder) as store:
        store_long_run(store, args.hours)
        with HostProcess(folder) as host, chromium() as browser:
            long_run(browser, host.url, args.hours)
            if args.phones:
                live_pages(browser, host.url, store, args.phones, args.live_minutes)


if __name__ == "__main__":
    main()
