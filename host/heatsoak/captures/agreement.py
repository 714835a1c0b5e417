"""Whether the agent and a capture counted the same. The driver keeps a separate tally for each, so they should."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from heatsoak.core.records import Column, Floats, Run
from heatsoak.core.trace import time_mean
from heatsoak.core.wording import counted, listed
from heatsoak.results.captures import Agreement, CounterAgreement
from heatsoak.store import Store, Unavailable, versioned
from heatsoak_agent.sources.mali.table import DURATION, PREFIX

TOLERANCE = 0.05
_DOCUMENT = "agreement"
#: Too few events to compare by ratio.
_FEW_COUNTS = 100


def agreement(store: Store, capture: Run) -> Agreement:
    """Kept in the store once the run has gone past the capture, since it reads every shared counter."""
    if capture.parent is None or capture.offset_s is None:
        return Agreement(sentence="The capture is not placed in a run.")
    if kept := versioned.read(store, f"run:{capture.id}", _DOCUMENT, Agreement):
        return kept
    run = store.run(capture.parent)
    rows = _counts(store, capture, run, capture.offset_s) + _clock(store, capture, run, capture.offset_s)
    found = _verdict(rows)
    if rows and run.duration_s > capture.offset_s + capture.duration_s:
        with suppress(Unavailable):  # a full disk must not stop a capture from being shown
            versioned.write(store, f"run:{capture.id}", _DOCUMENT, found)
    return found


def forget_agreement(store: Store, capture: Run) -> None:
    """What was kept holds for one place in one run."""
    store.put_document(f"run:{capture.id}", _DOCUMENT, None)


def counted_until(counts: Column, first_duration_s: float, t_s: Floats) -> Floats:
    """The running total at each of `t_s`, with each count spread evenly over its sample."""
    edges = np.concatenate([[counts.t_s[0] - first_duration_s], counts.t_s])
    return np.asarray(np.interp(t_s, edges, np.concatenate([[0.0], np.cumsum(counts.values)])))


def _counts(store: Store, capture: Run, run: Run, offset_s: float) -> list[CounterAgreement]:
    """Compared over the agent's samples that lie wholly inside the capture."""
    window = offset_s, offset_s + capture.duration_s
    ours, theirs = (
        store.read(capture.id, [DURATION]).get(DURATION),
        store.read(run.id, [DURATION], *window).get(DURATION),
    )
    if not ours or not theirs:
        return []
    ends = theirs.t_s - offset_s
    starts = ends - theirs.values / 1e9
    inside = (starts >= ours.t_s[0] - ours.values[0] / 1e9) & (ends <= ours.t_s[-1])
    shared = set(store.series_names(capture.id)) & set(store.series_names(run.id)) - {DURATION}
    rows = []
    for name in sorted(name for name in shared if name.startswith(PREFIX)):
        captured, read = store.read(capture.id, [name])[name], store.read(run.id, [name], *window).get(name)
        if read and (used := inside & np.isin(theirs.t_s, read.t_s)).any():
            totals = counted_until(captured, ours.values[0] / 1e9, np.stack([starts[used], ends[used]]))
            by_agent = read.values[np.isin(read.t_s, theirs.t_s[used])].sum()
            rows.append(_row(name, float((totals[1] - totals[0]).sum()), float(by_agent), _FEW_COUNTS))
    return rows


def _clock(store: Store, capture: Run, run: Run, offset_s: float) -> list[CounterAgreement]:
    captured = store.read(capture.id, ["gpu_mhz"]).get("gpu_mhz")
    read = captured and store.read(run.id, ["gpu_mhz"], offset_s + captured.t_s[0], offset_s + capture.duration_s)
    if not captured or not read:
        return []
    rows = np.maximum(np.searchsorted(captured.t_s, read["gpu_mhz"].t_s - offset_s, "right") - 1, 0)
    at_readings = Column(read["gpu_mhz"].t_s, captured.values[rows])
    return [_row("gpu_mhz", time_mean(at_readings), time_mean(read["gpu_mhz"]), 0)]


def _row(name: str, by_capture: float, by_agent: float, slack: float) -> CounterAgreement:
    agrees = abs(by_capture - by_agent) <= max(TOLERANCE * max(by_capture, by_agent), slack)
    ratio = by_capture / by_agent if by_agent else None
    return CounterAgreement(name=name, capture=by_capture, agent=by_agent, ratio=ratio, agrees=agrees)


def _verdict(rows: list[CounterAgreement]) -> Agreement:
    if not rows:
        return Agreement(sentence="The agent and the capture have no counter in common for this stretch.")
    shared = counted(len(rows), "shared counter")
    differing = [
        f"{row.name} ({row.ratio:.2f} times the agent's)" if row.ratio is not None else row.name
        for row in rows
        if not row.agrees
    ]
    if differing:
        sentence = f"The agent and the capture differ on {len(differing)} of {shared}: {listed(differing, most=3)}."
    else:
        sentence = f"The agent and the capture agree within {TOLERANCE:.0%} on {shared}."
    return Agreement(sentence=sentence, agrees=not differing, counters=rows)
