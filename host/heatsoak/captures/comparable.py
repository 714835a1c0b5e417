"""A capture's counters under heatsoak's own names, whichever recorder version wrote them.

These are what a capture is compared, aligned and explained by. They are bounded in length: a very long capture's
neighbouring samples are merged, which keeps every sum exact.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from heatsoak.captures.model import Capture, Gpu, Series
from heatsoak.captures.samples import Ints, Values, in_time_order
from heatsoak.core.records import Column, Floats
from heatsoak.counters import gator
from heatsoak.counters.tables import table_for
from heatsoak_agent.sources.mali.table import DURATION

MAX_ROWS = 100_000
ACTIVE_MHZ = "gpu.active_mhz"
#: The shader cores' clock may run this much faster than the one that counts GPU cycles.
_MOST_CORE_UTILISATION = 1.05
_SLOWEST_GPU_MHZ = 10


def mali_facts(gpu: Gpu) -> dict[str, Any]:
    """In the shape of the agent's."""
    bus_bytes = gpu.bus_bits and gpu.bus_bits // 8
    facts = {"product": gpu.name, "cores": gpu.shader_cores, "l2_slices": gpu.l2_slices, "bus_bytes": bus_bytes}
    return {name: value for name, value in facts.items() if value}


def mali_series(gpu: Gpu) -> Iterator[tuple[str, Column]]:
    """The counters as the agent records them: summed over the cores, and on one time axis with their durations."""
    ends_ns = _axis(max(gpu.counters.values(), key=len))
    yield DURATION, Column(ends_ns / 1e9, _durations_ns(ends_ns))
    for series in gpu.counters.values():
        known = gator.lookup(series.counter)
        cores = gpu.shader_cores if known and known.per_core and gpu.averaged else 1
        if known and cores:
            # A sample leaves out the counters of cores that were powered off, which counted nothing.
            yield (
                known.series,
                Column(ends_ns / 1e9, _sums(series, ends_ns) * ((1 if gpu.scaled else known.scale) * cores)),
            )


def signals(capture: Capture) -> dict[str, Column]:
    """Whatever the capture shares with a run, such as `gpu_mhz`, `gpu.active_mhz` and `frame_ms`."""
    found: dict[str, list[Column]] = {}
    for series in capture.series.values():
        if series.stands_for:
            column = _rate(series, series.conversion) if series.kind == "delta" else _levels(series)
            found.setdefault(series.stands_for, []).append(column)
    if "gpu_mhz" in found:
        found["gpu_mhz"] = [_whatever_the_unit(column) for column in found["gpu_mhz"]]
    if capture.gpu and (active := _active_cycles(capture.gpu)):
        found[ACTIVE_MHZ] = [_rate(active, 1e-6)]
    if len(capture.presents) > 1:
        t_ns = np.unique(np.concatenate([t_ns for t_ns, _ in in_time_order([capture.presents])]))
        found["frame_ms"] = [Column(t_ns[1:] / 1e9, np.diff(t_ns) / 1e6)]
    return {name: highest for name, columns in found.items() if len(highest := _highest(columns))}


def core_count_notes(gpu: Gpu) -> list[str]:
    """Some kernels misreport the cores, and the sign of it is a core that is busy more than all the time."""
    if not gpu.shader_cores:
        return [
            "The capture does not say how many shader cores the GPU has, so figures that need the count are left out. "
            "Give it with --shader-cores."
        ]
    busy, active = gpu.counters.get("EXEC_CORE_ACTIVE"), _active_cycles(gpu)
    if not (busy and active and (cycles := _total(active)) > 0):
        return []
    utilisation = _total(busy) / (1 if gpu.averaged else gpu.shader_cores) / cycles
    if utilisation <= _MOST_CORE_UTILISATION:
        return []
    return [
        f"Counting {gpu.shader_cores} shader cores, their utilisation comes to {utilisation:.0%}, above 100%. The "
        "count may be wrong (correct it with --shader-cores), or the cores may have a faster clock of their own."
    ]


def _whatever_the_unit(clock: Column) -> Column:
    """Before 8.8, gator passed the kernel's figure off as Hz, though some drivers give kHz or MHz."""
    top = clock.values.max(initial=0)
    factor = next((factor for factor in (1, 1e3, 1e6) if top * factor >= _SLOWEST_GPU_MHZ), 1)
    running = clock.values > 0  # a powered-down GPU is recorded as 0, which is no clock
    return Column(clock.t_s[running], clock.values[running] * factor)


def _active_cycles(gpu: Gpu) -> Series | None:
    """On some GPUs, Arm's "GPU active" is the queues' activity; the agent follows that too."""
    table = table_for(gpu.name)
    by_queues = gpu.counters.get("GPU_ITER_ACTIVE") if table and "MaliGPUActiveCy" in table.formulas else None
    return by_queues or gpu.counters.get("GPU_ACTIVE")


def _total(series: Series) -> float:
    return sum(float(column.values.sum()) for column in series.columns())


def _thinned(series: Series) -> tuple[Ints, Values]:
    """Every so many samples, counted back from the last."""
    step = -(-len(series) // MAX_ROWS)
    skip, times, values = (len(series) - 1) % step, [], []
    for t_ns, raw in in_time_order(series.parts):
        times.append(t_ns[skip::step].copy())
        values.append(raw[skip::step].copy())
        skip = (skip - len(t_ns)) % step
    return np.concatenate(times), np.concatenate(values)


def _axis(series: Series) -> Ints:
    return np.unique(_thinned(series)[0])


def _durations_ns(ends_ns: Ints) -> Floats:
    """The first sample reaches back to time zero, unless that is far longer than the others."""
    steps = np.diff(ends_ns).astype(np.float64)
    usual = float(np.median(steps)) if len(steps) else max(float(ends_ns[0]), 1.0)
    return np.concatenate([[float(ends_ns[0]) if 0 < ends_ns[0] <= 2 * usual else usual], steps])


def _sums(series: Series, ends_ns: Ints) -> Floats:
    sums = np.zeros(len(ends_ns))
    for t_ns, raw in in_time_order(series.parts):
        rows = np.minimum(np.searchsorted(ends_ns, t_ns), len(ends_ns) - 1)
        sums += np.bincount(rows, raw, len(ends_ns))
    return sums


def _rate(series: Series, conversion: float) -> Column:
    ends_ns = _axis(series)
    return Column(
        ends_ns / 1e9, _sums(series, ends_ns) * (series.multiplier * conversion * 1e9) / _durations_ns(ends_ns)
    )


def _levels(series: Series) -> Column:
    t_ns, raw = _thinned(series)
    return Column(t_ns / 1e9, raw * (series.multiplier * series.conversion))


def _highest(columns: list[Column]) -> Column:
    """Each holds its value until its next sample, as a CPU holds its frequency."""
    if len(columns) == 1:
        return columns[0]
    t_s = np.unique(np.concatenate([column.t_s for column in columns]))
    highest = np.full(len(t_s), -np.inf)
    for column in columns:
        rows = np.searchsorted(column.t_s, t_s, "right") - 1
        np.maximum(highest, np.where(rows >= 0, column.values[rows], -np.inf), out=highest)
    return Column(t_s, highest)
