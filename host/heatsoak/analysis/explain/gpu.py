"""What the counters say about the GPU's active time: its queues, its cores, their units, and NX."""

from __future__ import annotations

from typing import TYPE_CHECKING, get_args

from heatsoak.analysis.explain.findings import THRESHOLDS, amount, share
from heatsoak.analysis.explain.windows import Windows, mean_of
from heatsoak.core.records import Run
from heatsoak.core.wording import large, listed, percent
from heatsoak.counters.derived import Totals
from heatsoak.counters.parts import CORE_UNITS, NX_LOADS, Queue, queues_of, without_nx
from heatsoak.results.explain import Finding, QueueKind
from heatsoak_agent.sources.mali.reader import PER_CORE
from heatsoak_agent.sources.mali.selection import GPU_ACTIVE, NX_ACTIVE

if TYPE_CHECKING:
    from heatsoak.store import Store

QUEUE_KINDS = get_args(QueueKind)
_STALLS = {"MaliExtBusRdStallRate": "Read stalls", "MaliExtBusWrStallRate": "Write stalls"}
_TRAFFIC = {"MaliExtBusRdBPS": "Memory reads", "MaliExtBusWrBPS": "Memory writes"}
_NX_RATES = (
    ("MaliNXCEWorkload", "Multiply-accumulates", "a second"),
    ("MaliNXBwTotalRdBy", "Reads from L2", "bytes/s"),
    ("MaliNXBwOWWrBy", "Writes to L2", "bytes/s"),
)
_A_LEAD = "A busy unit is a lead, not proof of a bottleneck: cut its work and measure again."


def dominant_queue(totals: Totals) -> Queue | None:
    """None unless a queue of each graphics kind was recorded, since the one left out might be the busiest."""
    queues = queues_of(totals)
    if not totals.values.get(GPU_ACTIVE) or not {"fragment", "non-fragment"} <= {queue.kind for queue in queues}:
        return None
    return queues[0]


def examine(totals: Totals | None, windows: Windows, gpu_bound: bool) -> tuple[str | None, list[Finding | None]]:
    """The unit to look at first, if one stands out, and the findings."""
    if totals is None or GPU_ACTIVE not in totals.values:
        text = "Queues, shader cores and memory can be explained only from Mali counters, and this interval has none."
        return None, [Finding("counters", "No GPU counters", text)]
    if not totals.values[GPU_ACTIVE]:
        return None, []
    unit, units = _busiest_unit(totals)
    return unit, [_overlap(totals, gpu_bound), units, _active_cycles(totals), _nx(totals, windows)]


def _shares(totals: Totals, names: dict[str, str]) -> dict[str, float]:
    return {name: totals.values[formula] / 100 for formula, name in names.items() if formula in totals.values}


def _overlap(totals: Totals, gpu_bound: bool) -> Finding | None:
    top = dominant_queue(totals)
    if top is None:
        return None
    bubbles = 1 - top.share
    text = f"The {top.name} queue is active for {percent(top.share)} of GPU active cycles."
    if top.share >= THRESHOLDS.queue_overlap:
        title = "The queues overlap well"
        text += " Other work hides behind it, so only less work on that queue will shorten a frame."
    else:
        title = "The queues leave bubbles"
        text += (
            f" For the other {percent(bubbles)} ({large(bubbles * totals.values[GPU_ACTIVE])} cycles) it waits. Look "
            "for barriers and dependencies that make one pass wait for another queue."
        )
        if not gpu_bound:
            text += " Bubbles cost frames only when the GPU sets the pace; otherwise they are normal."
    numbers = [share(f"{queue.name.capitalize()} queue", queue.share) for queue in queues_of(totals)]
    return Finding("overlap", title, text, [*numbers, share("Bubbles", bubbles)])


def _busiest_unit(totals: Totals) -> tuple[str | None, Finding | None]:
    units, stalls = _shares(totals, CORE_UNITS), _shares(totals, _STALLS)
    if not units and not stalls:
        return None, None
    numbers = [share(name.capitalize(), value) for name, value in (units | stalls).items()]
    numbers += [amount(label, totals.values[n], "bytes/s") for n, label in _TRAFFIC.items() if n in totals.values]
    busiest = max(units, key=units.__getitem__, default=None)
    stalled = max(stalls.values(), default=0.0)
    lead, title = None, "No unit stands out"
    sentences = []
    if busiest:
        sentences.append(
            f"The busiest unit is {busiest}, at {percent(units[busiest])} of execution-core active cycles."
        )
    if stalled >= THRESHOLDS.memory_stall:
        lead, title = "memory bandwidth", "Look at memory bandwidth first"
        sentences.insert(0, f"The external bus stalls for {percent(stalled)} of GPU active cycles.")
    elif busiest and units[busiest] >= THRESHOLDS.unit_busy:
        lead, title = busiest, f"Look at {busiest} first"
    elif len(units) == len(CORE_UNITS):
        sentences.append("The cores spend much of their time waiting, perhaps on memory latency or for lack of warps.")
    if unrecorded := [name for name in CORE_UNITS.values() if name not in units] + ["memory stalls"] * (not stalls):
        sentences.append(f"The counters for {listed(unrecorded)} were not recorded.")
    return lead, Finding("units", title, " ".join(sentences + [_A_LEAD] * bool(lead)), numbers)


def cycles_as_recorded(
    store: Store, run: Run, totals: Totals | None, from_s: float | None, to_s: float | None
) -> Finding | None:
    """Gator before 8.7 gave the mean of the cores, so its idle share needs neither the GPU's name nor their number."""
    names = run.facts.get("mean_core_cycles") if run.kind == "capture" else None
    if not isinstance(names, list) or len(names) != 2 or (totals and PER_CORE in totals.values):
        return None
    found = store.read(run.id, map(str, names), from_s, to_s)
    active, executing = (float(found[name].values.sum()) if name in found else None for name in map(str, names))
    return _idle_cycles(Totals({}, 0.0, [], {}), active, executing) if active and executing is not None else None


def _active_cycles(totals: Totals) -> Finding | None:
    cores = totals.gpu.get("cores")
    if PER_CORE not in totals.values or not cores:
        return None
    return _idle_cycles(totals, totals.values[GPU_ACTIVE], totals.values[PER_CORE] / cores)


def _idle_cycles(totals: Totals, active: float, executing: float) -> Finding:
    """`executing` is the mean of the cores."""
    values, cores = totals.values, totals.gpu.get("cores")
    clock_ratio = _shader_clock_ratio(totals)
    available = active * (clock_ratio or 1)
    idle = max(available - executing, 0)
    text = f"Of {large(active)} GPU active cycles"
    if round(clock_ratio or 1, 2) < 1:
        text += f", which are {large(available)} on the shader cores' slower clock"
    each = f"each of the {cores} execution cores" if cores else "each execution core"
    text += f", {each} is active for {large(executing)} on average"
    numbers = [amount("GPU active", active, "cycles"), amount("Execution core active, per core", executing, "cycles")]
    if executing > available * (1 + THRESHOLDS.change):
        text += ", which is more. Either they run on a faster clock, or the core count is wrong."
        return Finding("cycles", "Idle cycles cannot be told", text, numbers)
    text += f": {large(idle)} cycles ({percent(idle / available)}) are idle."
    numbers += [amount("Idle, per core", idle, "cycles"), share("Idle share", idle / available)]
    title = "The shader cores are kept busy"
    if idle / available >= THRESHOLDS.cores_idle:
        title, cause = _why_idle(totals.per_core)
        text += f" {cause}"
        if clock_ratio is None:
            text += " If the shader cores run on a slower clock than the rest of the GPU, that counts as idle here too."
    text += (
        " Execution-core active includes cycles blocked on memory, while load/store cycles count only cache accesses, "
        "so waits for memory are neither among the idle cycles nor in load/store."
    )
    if "MaliLSIssueCy" in values and cores:
        numbers.append(amount("Load/store, per core", values["MaliLSIssueCy"] / cores, "cycles"))
    if totals.per_core:
        numbers.append(amount("Busiest core", max(totals.per_core), "cycles"))
        numbers.append(amount("Quietest core", min(totals.per_core), "cycles"))
    return Finding("cycles", title, text, numbers)


def _shader_clock_ratio(totals: Totals) -> float | None:
    top, shader = totals.values.get("top_cycles"), totals.values.get("shader_cycles")
    # Top-level cycles stop while the GPU is off, and the driver's estimate of shader cycles does not.
    return min(shader / top, 1.0) if top and shader else None


def _why_idle(per_core: list[float]) -> tuple[str, str]:
    if not per_core:
        return "Shader cores sit idle", (
            "The usual causes are cache maintenance between jobs, which stops all cores alike, and dispatches with "
            "too few workgroups, which leave some cores with nothing to do. "
            "Without per-core counts it cannot be told whether some cores had no work or all were idle alike. "
            "The agent records them; Streamline does not."
        )
    starved = sum(cycles < THRESHOLDS.core_starved * max(per_core) for cycles in per_core)
    if starved:
        return "Some shader cores have no work", (
            f"{starved} of {len(per_core)} cores had little or no work while others were busy, "
            "as when a dispatch has too few workgroups to fill the GPU."
        )
    return "All shader cores are idle alike", (
        "All cores were idle alike, so the time goes outside them: "
        "most often to cache maintenance, or else to job set-up or tiling."
    )


def _nx(totals: Totals, windows: Windows) -> Finding | None:
    if totals.gpu.get("nx_count") == 0:
        return Finding("nx", "No NX", without_nx(totals.gpu["product"]))
    if NX_ACTIVE not in totals.values:
        return None
    if not totals.values[NX_ACTIVE]:
        return Finding("nx", "NX is idle", "By its counters, NX had no task in this interval.")
    busy = mean_of(windows.each, "nx_util")
    text = "By its counters, NX has a task " + (
        "part of the time." if busy is None else f"{percent(busy)} of the time."
    )
    numbers = [] if busy is None else [share("NX busy", busy)]
    if (processing := totals.values.get("MaliNXProcessingUtil")) is not None:
        text += f" It computes for {percent(processing / 100)} of those cycles; the two overlap and are not added."
        numbers.append(share("Processing, of active", processing / 100))
    if units := _shares(totals, NX_LOADS):
        busiest = max(units, key=units.__getitem__)
        text += f" Its busiest unit is {busiest}, at {percent(units[busiest])}. {_A_LEAD}"
        numbers += [share(name.capitalize(), value) for name, value in units.items()]
    for name, label, unit in _NX_RATES:
        if name in totals.values:
            numbers.append(amount(label, totals.values[name] / totals.seconds, unit))
    return Finding("nx", "NX is at work", text, numbers)
