"""What the GPU's counters say of NX over a stretch."""

from __future__ import annotations

from collections.abc import Iterator

from heatsoak.core.records import Run
from heatsoak.core.trace import time_mean
from heatsoak.counters import derived
from heatsoak.counters.parts import NX_LOADS, without_nx
from heatsoak.nx.figures import COUNTERS, figure, source_in
from heatsoak.results.nx import NxFigure
from heatsoak.store import Store
from heatsoak_agent.sources.mali.selection import NX_ACTIVE

_RATES = (
    ("active_cycles", "Active cycles, over all accelerators", NX_ACTIVE, "a second"),
    ("processing_cycles", "Of which processing", "MaliNXProcessingCy", "a second"),
    ("macs", "Multiply-accumulates", "MaliNXCEWorkload", "a second"),
    ("l2_read", "Read from L2", "MaliNXBwTotalRdBy", "bytes/s"),
    ("l2_written", "Written to L2", "MaliNXBwOWWrBy", "bytes/s"),
)
_SHARES_OF_ACTIVE = (
    ("processing", "Processing, of active cycles", "MaliNXProcessingUtil"),
    *((name, f"{name.capitalize()}, of active cycles", formula) for formula, name in NX_LOADS.items()),
    ("queue", "Neural queue, of GPU active cycles", "MaliNeuralQueueUtil"),
)


def accelerators(run: Run) -> int | None:
    """None if the driver was not asked."""
    count = run.gpu_facts.get("nx_count")
    return count if isinstance(count, int) else None


def counter_figures(store: Store, run: Run, from_s: float, to_s: float) -> list[NxFigure]:
    return [figure(*row, source_in(run, COUNTERS)) for row in _rows(store, run, from_s, to_s)]


def why_no_counters(store: Store, run: Run) -> str:
    if accelerators(run) == 0:
        return without_nx(run.gpu_facts.get("product", "GPU"))
    missing = store.document(f"run:{run.id}", "missing")
    reason = missing.get("nx_util") if isinstance(missing, dict) else None
    return f"NX's counters were not read: {reason}." if reason else "No NX counters were recorded in this stretch."


def _rows(store: Store, run: Run, from_s: float, to_s: float) -> Iterator[tuple[str, str, float, str]]:
    if busy := store.read(run.id, ["nx_util"], from_s, to_s).get("nx_util"):
        yield "nx_util", "NX busy, on its own clock", time_mean(busy), "share"
    totals = derived.totals(store, run, from_s, to_s) if accelerators(run) != 0 else None
    if totals is None or NX_ACTIVE not in totals.values:
        return
    for name, label, counter in _SHARES_OF_ACTIVE:
        # A share of no cycles is not 0%.
        if counter in totals.values and totals.values[NX_ACTIVE]:
            yield name, label, totals.values[counter] / 100, "share"
    for name, label, counter, unit in _RATES:
        if counter in totals.values:
            yield name, label, totals.values[counter] / totals.seconds, unit
