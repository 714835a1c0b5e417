"""What a frame cost, and the caps that were in force.

Cycles a frame hardly depend on the clock or the room, so they show a heavier build long before the frame rate does.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from heatsoak.analysis.recording import Recording, number
from heatsoak.core.estimate import ratio_of
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak.counters.derived import Totals
from heatsoak.counters.parts import CORE_UNITS, queues_of
from heatsoak.results.base import Interval
from heatsoak.results.summary import Caps, Work
from heatsoak_agent.rules import BUSY, IDLE, frame_cap, longest_step


def work_done(recording: Recording, counters: Totals | None) -> Work | None:
    if recording.rate is None:
        return None
    traces, rate = recording.traces, recording.traces[recording.rate]
    work = Work(per="frame" if recording.rate == "fps" else "unit")
    if (active := active_mhz(recording)) and (cycles := cost_of_each(active, rate, 1e6)):
        work.gpu_cycles = cycles
        work.gpu_cycles_from = "counters" if "gpu.active_mhz" in traces else "clock and load"
        if counters:
            work.queues = {queue.name: queue.share * cycles.value for queue in queues_of(counters)}
            work.units = {name: share * cycles.value for name, share in _unit_shares(counters).items()}
    if load := traces.get("app.cpu_util") or traces.get("cpu_util"):
        work.cpu_ms = cost_of_each(load, rate, 1000)
        work.cpu_ms_of = "the app" if "app.cpu_util" in traces else "the mean core"
        work.cpu_load = load.mean()
        work.cpu_mhz = traces["cpu_mhz"].mean() if "cpu_mhz" in traces else None
    return work


def active_mhz(recording: Recording) -> Trace | None:
    """Millions of active GPU cycles a second: counted, or else estimated as clock times load."""
    counted, clock, load = (recording.traces.get(name) for name in ("gpu.active_mhz", "gpu_mhz", "gpu_util"))
    if load and load.mean() < IDLE:
        return None
    if counted or not clock or not load:
        return counted
    return replace(load, values=load.values * clock.at(load.t_s))


def cost_of_each(spent: Trace, rate: Trace, scale: float) -> Interval | None:
    """What was spent over what was done, in the seconds in which work was done and both were read."""
    read_s = spent.t_s[np.maximum(np.searchsorted(spent.t_s, rate.t_s, "right") - 1, 0)]
    rate = rate.where((rate.values > 0) & (np.abs(rate.t_s - read_s) <= longest_step(spent.step_s)))
    if not len(rate):
        return None
    batches = rate.batches()
    amounts = [float((spent.at(one.t_s) * one.weights).sum()) for one in batches]
    counts = [one.mean() * one.seconds for one in batches]
    if not all(0 <= total < 1e100 for total in (*amounts, *counts)) or not sum(counts):
        return None
    cost = ratio_of(amounts, counts).scaled(scale)
    return Interval(value=cost.value, low=cost.low, high=cost.high) if 0 < cost.high < math.inf else None


def _unit_shares(counters: Totals) -> dict[str, float]:
    """Arm gives a unit's load as a share of the core's active cycles, and the core's as about one of the GPU's."""
    core = counters.values.get("MaliCoreUtil", 0) / 100
    return {
        name: core * counters.values[one] / 100 for one, name in CORE_UNITS.items() if core and one in counters.values
    }


def caps_in(recording: Recording, window: Span | None) -> Caps:
    def closing(name: str) -> float | None:
        trace = recording.traces[name].between(*window) if window and name in recording.traces else None
        return trace.mean() if trace else None

    fps, load = closing("fps"), closing("gpu_util")
    target_fps = number(recording.run.meta.get("target_fps"))
    return Caps(
        gpu_mhz=closing("gpu_cap_mhz"),
        cpu_mhz=closing("cpu.cap_mhz"),
        fps=fps and frame_cap(fps, load is None or load >= BUSY, target_fps, closing("screen.refresh_hz")),
    )
