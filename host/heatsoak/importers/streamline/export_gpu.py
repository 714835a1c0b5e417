"""The Mali counters in a text export, which names its columns by their titles and does not name its GPU."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from heatsoak.captures.model import Capture, Gpu, Series
from heatsoak.core.wording import listed
from heatsoak.counters.tables import table_for
from heatsoak_agent.sources.mali.table import Counter, Product, product_named, products

#: Arm's machine names for the counters that `explain` uses, by their titles from gator 8.9 on.
_TITLES = {
    "GPU Cycles": {
        "GPU active": "GPUActiveRawCy GPUActiveCy",
        "GPU active raw": "GPUActiveRawCy",
        "GPU active2": "GPUActiveRawCy",
        "Any queue active": "GPUAnyQueueActiveCy",
        "Fragment queue active": "FragQueueActiveCy",
        "Non-fragment queue active": "NonFragQueueActiveCy",
    },
    "GPU Queued Cycles": {
        "Vertex queued": "VertQueuedCy",
        "Fragment queued": "FragQueuedCy",
        "Compute queued": "CompQueuedCy",
        "Binning phase queued": "BinningQueuedCy",
        "Main phase queued": "MainQueuedCy",
    },
    "GPU Wait Cycles": {
        "Vertex queue endpoint stall": "VertQueueAssignStallCy",
        "Fragment queue endpoint stall": "FragQueueAssignStallCy",
        "Compute queue endpoint stall": "CompQueueAssignStallCy",
        "Binning phase queue endpoint stall": "BinningQueueAssignStallCy",
        "Main phase queue endpoint stall": "MainQueueAssignStallCy",
    },
    "Shader Core Cycles": {"Execution core active": "CoreActiveCy", "Any workload active": "AnyActiveCy"},
    "ALU Instructions": {
        "Executed instructions": "EngInstr",
        **{f"{pipe}{word} instructions": f"Eng{pipe}Instr" for pipe in ("FMA", "CVT", "SFU") for word in ("", " pipe")},
    },
    "ALU Issues": {"Slot 1 issues": "EngSlot1IssueCy"},
    "Load/Store Unit Cycles": {
        "Full read": "LSFullRd",
        "Partial read": "LSPartRd",
        "Full write": "LSFullWr",
        "Partial write": "LSPartWr",
        "Atomic access": "LSAtomic",
        "Atomic accesses": "LSAtomic",
    },
    "Texture Unit Cycles": {
        "Filtering active": "TexFiltIssueCy",
        "Texture filtering active": "TexFiltIssueCy",
        "Index calculation active": "TexIndexCy",
    },
    "Texture Unit Cache Cycles": {
        "Cache lookup active": "TexCacheLookupCy",
        "Simple load active": "TexCacheSimpleLoadCy",
        "Complex load active": "TexCacheComplexLoadCy",
        "L1 lookup active": "TexL1CacheLookupCy",
        "L1 output active": "TexL1CacheOutputCy",
    },
    "Texture Unit Bus": {"Input beats": "TexInBt", "Output beats": "TexOutBt"},
    "Varying Unit Issues": {
        f"{bits}-bit interpolation {word}": f"Var{bits}IssueSlot" for bits in (16, 32) for word in ("issues", "slots")
    },
    "External Bus Beats": {"Read beats": "ExtBusRdBt", "Write beats": "ExtBusWrBt"},
    "External Bus Stall Cycles": {"Read stall": "ExtBusRdStallCy", "Write stall": "ExtBusWrStallCy"},
}
_QUEUES = {"Vertex": "Vert", "Fragment": "Frag", "Compute": "Comp", "Binning phase": "Binning", "Main phase": "Main"}
_PIPES = {f"{pipe} instructions": f"Eng{pipe}Instr" for pipe in ("FMA", "CVT", "SFU")}
#: The same from gator 7.2 to 8.8. Up to 8.6 the shader cores' counters are a mean of the cores, and then a sum.
_OLDER_TITLES = {
    "GPU Cycles": {
        "Any iterator active": "GPUAnyQueueActiveCy",
        **{f"{name} {word}": f"{queue}QueuedCy" for name, queue in _QUEUES.items() for word in ("active", "queued")},
        **{f"{name} endpoint stall": f"{queue}QueueAssignStallCy" for name, queue in _QUEUES.items()},
    },
    "Core Cycles": {"Execution core active": "CoreActiveCy", "Any active": "AnyActiveCy"},
    "Core Instructions": {"Executed instructions": "EngInstr", **_PIPES},
    "Core EE Instructions": {"Executed instructions": "EngInstr"},
    "Core PU Instructions": _PIPES,
    "Core Load/Store Cycles": {
        "Full read cycles": "LSFullRd",
        "Partial read cycles": "LSPartRd",
        "Full write cycles": "LSFullWr",
        "Partial write cycles": "LSPartWr",
        "Atomic access cycles": "LSAtomic",
    },
    "Core Texture Cycles": {"Texturing active": "TexFiltIssueCy", "Index calculation": "TexIndexCy"},
    "Core Texture Cache Cycles": {
        "Cache lookup": "TexCacheLookupCy",
        "Simple load": "TexCacheSimpleLoadCy",
        "Complex load": "TexCacheComplexLoadCy",
        "L1 lookup active": "TexL1CacheLookupCy",
        "L1 output active": "TexL1CacheOutputCy",
    },
    "Texture Bus": {"Input beats": "TexInBt", "Output beats": "TexOutBt"},
    "Core Varying Cycles": {f"{bits}-bit interpolation active": f"Var{bits}IssueSlot" for bits in (16, 32)},
    "Core Varying Issues": {f"{bits}-bit interpolation slots": f"Var{bits}IssueSlot" for bits in (16, 32)},
    "External Bus Stalls": {"Read stall cycles": "ExtBusRdStallCy", "Write stall cycles": "ExtBusWrStallCy"},
}
#: One core cannot be active for this many times the GPU's active cycles, even on a faster clock of its own.
_MOST_FOR_ONE_CORE = 1.5


def _key(column: str) -> str:
    """Releases differ in their plurals, and `-per_core` numbers the GPU."""
    return re.sub(r"s?( \[0\])?$", "", column.casefold(), count=1)


_NAMES = {
    _key(f"Mali {title}:{name}"): [f"Mali{one}" for one in machine_names.split()]
    for title, names in (*_TITLES.items(), *_OLDER_TITLES.items())
    for name, machine_names in names.items()
}


def find_export_gpu(capture: Capture, known: Mapping[str, Any]) -> None:
    """Sets `capture.gpu`. `known` is what the user or the run says of it, in the shape of the agent's `mali` facts."""
    columns = {_key(name): series for name, series in capture.series.items() if _key(name) in _NAMES}
    averaged = _is_averaged(capture, columns)
    if averaged is None:
        columns = {key: series for key, series in columns.items() if not _is_older_core_title(key)}
    product = product_named(str(known.get("product"))) or _only_fit(capture, columns)
    if not product or not (counters := _counters(product, columns)):
        return
    gpu = capture.gpu = Gpu(product.name, averaged=bool(averaged), scaled=True)
    for key, counter in counters.items():
        series = gpu.counters[counter.hardware_name] = columns[key]
        series.counter = f"ARM_{product.name}_{counter.hardware_name}"
        series.kind, series.unit = "delta", counter.unit
    gpu.shader_cores = known.get("cores") or _constant(capture, "Shader Core Count")
    gpu.l2_slices = known.get("l2_slices") or _constant(capture, "L2 Slice Count")
    gpu.bus_bits = 8 * known.get("bus_bytes", 0) or _constant(capture, "Bus Width Bits")
    if foreign := [name for name in capture.series if _key(name) in columns.keys() - counters.keys()]:
        capture.notes.append(f"A {product.name} does not count {listed(foreign, 'or', 3)}; is --gpu right?")


def _is_older_core_title(key: str) -> bool:
    return key.startswith(("mali core ", "mali texture bus:"))


def _is_averaged(capture: Capture, columns: Mapping[str, Series]) -> bool | None:
    """Whether the cores' counters are means, which their titles do not say. None if their sizes do not either."""
    if not any(map(_is_older_core_title, columns)):
        return False
    wanted = ("Mali GPU Cycles:GPU active", "Mali Core Cycles:Execution core active")
    names = [next((name for name in capture.series if _key(name) == _key(one)), "") for one in wanted]
    if not all(names):
        capture.notes.append(
            "Gator before 8.9 gave the shader cores' counters as a mean or as a sum. To tell which, and so explain "
            f"them, export {listed([repr(one) for one in wanted])} too."
        )
        return None
    active, executing = (sum(float(piece.values.sum()) for piece in capture.series[name].columns()) for name in names)
    if executing > _MOST_FOR_ONE_CORE * active:
        capture.notes.append("The shader cores' counters were read as sums, as in gator 8.7 and 8.8, by their size.")
        return False
    capture.facts["mean_core_cycles"] = names
    capture.notes.append(
        "The shader cores' counters were read as means of the cores, as in gator before 8.7, by their size. If gator "
        "8.7 or 8.8 recorded a GPU whose cores were nearly all idle, they are sums: import the .apc instead."
    )
    return True


def _counters(product: Product, columns: Mapping[str, Series]) -> dict[str, Counter]:
    table = table_for(product.name)
    found = {key: [table.counters[n] for n in _NAMES[key] if n in table.counters] for key in columns} if table else {}
    return {key: counters[0] for key, counters in found.items() if counters}


def _only_fit(capture: Capture, columns: Mapping[str, Series]) -> Product | None:
    """Arm's formulas differ between GPUs that have the same counters, so none is guessed."""
    if len(columns) < 2:
        return None
    fitting = [one for one in products() if len(_counters(one, columns)) == len(columns)]
    if len({one.table_name for one in fitting}) == 1:
        capture.notes.append(f"The export does not name its GPU. It was read as a {fitting[0].name}, by its counters.")
        return fitting[0]
    example = (fitting or products())[0].name
    capture.notes.append(
        f"The export does not name its GPU, so 'explain' cannot use Arm's formulas. "
        f"Give --run, or as in --gpu {example}."
    )
    return None


def _constant(capture: Capture, name: str) -> int | None:
    series = capture.series.get(f"Mali Constants:{name}")
    values = set(next(series.columns()).values.tolist()) - {0} if series else set()
    return int(value) if len(values) == 1 and 1 <= (value := values.pop()) < 10_000 else None
