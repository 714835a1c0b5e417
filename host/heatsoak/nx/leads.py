"""Where to look first: scheduling, compute or data movement. The thresholds are rules of thumb of our own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from heatsoak.analysis.explain.findings import THRESHOLDS
from heatsoak.core.wording import percent
from heatsoak.counters.parts import NX_COMPUTING_UNITS, NX_UNITS
from heatsoak.nx.operations import MEMORY_STALLS
from heatsoak.results.nx import Lead, NxFigure, OperationsTable

CAUTION = "These are leads, not proof: units run side by side, and a busy one need not be what limits the frame."
IDLE = 0.002
MOSTLY_PROCESSING = 0.7
LITTLE_OVERLAP = 0.1
LONG_RUNNING = 0.1
LONG_WAIT = 2.0
MEMORY_STALLED = 0.15
DOMINANT = 0.4

Figures = Mapping[str, NxFigure]


def find_leads(counters: Figures, queue: Figures, tables: list[OperationsTable]) -> list[Lead]:
    from_tables = [lead for table in tables for lead in _from_operations(table)]
    return [*_from_counters(counters, queue), *_from_queue(queue), *from_tables]


def _from_counters(counters: Figures, queue: Figures) -> Iterator[Lead]:
    busy, processing, rate = counters.get("nx_util"), counters.get("processing"), queue.get("rate")
    if busy and busy.value < IDLE:
        if rate and rate.value and "dispatch" in rate.label:
            yield _lead("placement", "NX was idle while graphs ran: they may run on shader cores.", busy.source)
        return
    if processing and processing.value < MOSTLY_PROCESSING:
        text = f"NX computed for only {processing.text} of the cycles in which it had a task."
        yield _lead("scheduling", f"{text} Look for many small operations, or for waits on input.", processing.source)
    units = [counters[name] for name in NX_UNITS if name in counters]
    if not units or (busiest := max(units, key=lambda one: one.value)).value < THRESHOLDS.unit_busy:
        return
    text = f"The busiest unit is {busiest.id}, at {busiest.text} of NX's active cycles."
    if busiest.id in NX_COMPUTING_UNITS:
        yield _lead("compute", f"{text} Look at the dearest operations, and at a smaller model.", busiest.source)
    else:
        yield _lead("data movement", f"{text} Look at the size and format of tensors and weights.", busiest.source)


def _from_queue(queue: Figures) -> Iterator[Lead]:
    took, waited, overlap, executing = map(queue.get, ("ms", "wait_ms", "overlap", "executing"))
    if took and waited and waited.value > LONG_WAIT * took.value:
        text = f"Work waited {waited.text} to start, and then took {took.text}."
        yield _lead("scheduling", f"{text} Look at what it waits for, if the latency matters.", waited.source)
    if overlap and executing and overlap.value < LITTLE_OVERLAP and executing.value > LONG_RUNNING:
        text = f"Graphs ran for {executing.text} of the time, and only {overlap.text} of that beside other submits."
        yield _lead("scheduling", f"{text} Look at barriers, and at a queue of their own.", overlap.source)


def _from_operations(table: OperationsTable) -> Iterator[Lead]:
    stalled = max((table.stalls.get(name, 0.0) for name in MEMORY_STALLS), default=0.0)
    if stalled >= MEMORY_STALLED:
        text = f"In {table.name!r}, a read or write stall covers {percent(stalled)} of the cycles."
        yield _lead("data movement", text, table.source)
    timed = [row for row in table.rows if row.share]
    if len(timed) > 1 and (dearest := timed[0].share or 0.0) >= DOMINANT:
        text = f"In {table.name!r}, {timed[0].id} takes {percent(dearest)} of the cycles."
        yield _lead("compute", text, table.source)


def _lead(topic: str, text: str, source: str) -> Lead:
    return Lead(topic=topic, text=text, source=source)
