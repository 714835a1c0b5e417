"""When graphs and kernels ran: from totals for every second, and from the windows of detail that the agent keeps."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np

from heatsoak.analysis.recording import number
from heatsoak.core import spans
from heatsoak.core.records import Column, Event, Run
from heatsoak.core.trace import time_mean
from heatsoak.nx.figures import REPORTERS, figure, source_in
from heatsoak.results.nx import GraphTimes, NxFigure
from heatsoak.store import Store
from heatsoak_agent.app.gpu_work import LAG_S, WINDOW_EVERY_S, WINDOW_S, WINDOW_SPANS

#: A long stretch is judged by this many windows, spread over it.
MOST_WINDOWS = 20
MOST_GRAPHS = 50
_KINDS = {"dispatch": "Graph dispatches", "kernel": "Kernels"}


@dataclass(frozen=True)
class Work:
    label: str
    kind: str
    source: str
    #: When the app handed it over.
    submit_s: float
    #: None on a queue that allows no timestamps.
    ran: spans.Span | None
    #: A submit that holds graphs cannot be told apart from them.
    holds_graphs: bool
    estimated: bool


Window = list[Work]


def total_figures(store: Store, run: Run, from_s: float, to_s: float) -> Iterator[NxFigure]:
    from_s, to_s = from_s + LAG_S, to_s + LAG_S
    for reporter, kind in ((reporter, kind) for reporter in REPORTERS for kind in _KINDS):
        prefix, source = f"{reporter}.{kind}_", source_in(run, REPORTERS[reporter])
        found = store.read(run.id, [prefix + end for end in ("hz", "util", "ms", "wait_ms", "lost_hz")], from_s, to_s)
        if not (rate := found.get(prefix + "hz")):
            continue
        yield figure("rate", _KINDS[kind], time_mean(rate), "a second", source)
        if busy := found.get(prefix + "util"):
            yield figure("executing", "Time with one executing", time_mean(busy), "share", source)
        for name, label in (("ms", "Mean execution"), ("wait_ms", "Mean wait from submit to start")):
            if (mean := _mean_per_item(found.get(prefix + name), rate)) is not None:
                yield figure(name, label, mean, "ms", source)
        if lost := found.get(prefix + "lost_hz"):
            # The series has a reading only in the seconds that lost some.
            lost_hz = np.interp(rate.t_s, lost.t_s, lost.values) * np.isin(rate.t_s, lost.t_s)
            yield figure(
                "lost", "Counted, but too many to time", time_mean(Column(rate.t_s, lost_hz)), "a second", source
            )


def _mean_per_item(means: Column | None, rate: Column) -> float | None:
    counts = np.interp(means.t_s, rate.t_s, rate.values) if means else np.zeros(0)
    return float(np.average(means.values, weights=counts)) if means and counts.sum() > 0 else None


def read_windows(store: Store, run: Run, from_s: float, to_s: float) -> list[Window]:
    from_s, to_s = max(from_s, 0.0), min(to_s, run.duration_s + WINDOW_S)
    count = min(MOST_WINDOWS, math.floor((to_s - from_s) / WINDOW_EVERY_S) + 1) if to_s >= from_s else 0
    windows = []
    for start_s, end_s in pairwise(np.linspace(from_s, to_s, count + 1).tolist()):
        events = store.events(run.id, ["span"], start_s, end_s, WINDOW_SPANS)
        works = [work for event in events if (event.t_s >= start_s or start_s == from_s) and (work := _work(event))]
        window = [work for work in works if work.submit_s < works[0].submit_s + WINDOW_EVERY_S / 2]
        if any(work.kind in _KINDS for work in window):
            windows.append(window)
    return windows


def _work(event: Event) -> Work | None:
    data = event.data
    submit_s = number(data.get("queued_s", data.get("submit_s")))
    if submit_s is None or str(data.get("source")) not in REPORTERS:
        return None
    ran = (event.t_s, event.end_s) if data.get("timed") and event.end_s is not None else None
    flags = (bool(data.get("graphs")), bool(data.get("estimated")))
    return Work(event.text, str(data.get("kind")), data["source"], submit_s, ran, *flags)


def detail_figures(run: Run, windows: list[Window]) -> Iterator[NxFigure]:
    for reporter in REPORTERS:
        source = source_in(run, REPORTERS[reporter])
        gaps_s: list[float] = []
        busy_s = beside_s = 0.0
        for window in windows:
            timed = [(work, work.ran) for work in window if work.ran and work.source == reporter]
            busy = spans.merged(ran for work, ran in timed if work.kind in _KINDS)
            others = spans.merged(ran for work, ran in timed if work.kind == "submit" and not work.holds_graphs)
            gaps_s += [later[0] - earlier[1] for earlier, later in pairwise(busy)]
            if others:
                busy_s += spans.length(busy)
                beside_s += spans.length(busy) - spans.length(spans.without(busy, others))
        if busy_s:
            yield figure("overlap", "Execution beside other submits", max(0.0, beside_s / busy_s), "share", source)
        if gaps_s:
            yield figure("gap_ms", "Median gap", 1000 * float(np.median(gaps_s)), "ms", source)
            yield figure("longest_gap_ms", "Longest gap", 1000 * max(gaps_s), "ms", source)


def graph_rows(run: Run, windows: list[Window]) -> list[GraphTimes]:
    """Those that took the most time first."""
    groups = defaultdict(list)
    for work in (work for window in windows for work in window if work.kind in _KINDS):
        groups[work.label, work.source].append(work)
    rows = []
    for (label, reporter), works in groups.items():
        row = GraphTimes(id=label, count=len(works), source=source_in(run, REPORTERS[reporter]))
        if took_ms := [1000 * (work.ran[1] - work.ran[0]) for work in works if work.ran]:
            row.mean_ms, row.p95_ms = fmean(took_ms), float(np.percentile(took_ms, 95))
            row.wait_ms = fmean(1000 * max(0.0, work.ran[0] - work.submit_s) for work in works if work.ran)
        rows.append(row)
    return sorted(rows, key=lambda row: -row.count * (row.mean_ms or 0))[:MOST_GRAPHS]


def caveats(windows: list[Window]) -> Iterator[str]:
    works = [work for window in windows for work in window]
    if any(work.kind in _KINDS and not work.ran for work in works):
        yield "Some work has only its submit time: its queue allows no timestamps, or they were overwritten."
    if any(work.estimated for work in works):
        yield "The driver cannot pair its clock with the agent's, so waits are estimated and may be longer."
    if any(work.holds_graphs for work in works):
        yield "Graphics work in the same submit as a graph is not counted as running beside it."
