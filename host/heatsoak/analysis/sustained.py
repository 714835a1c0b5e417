"""What a run held at its end, how sure that is, and whether it had stopped changing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heatsoak.analysis.recording import CLOCKS, RATES, Recording
from heatsoak.core.estimate import Estimate
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak_agent.rules import IDLE, SETTLED_CHANGE, SHORTEST_SETTLED_S, is_level

SUSTAINED = (*RATES, *CLOCKS, "temp_c", "gpu_util", "cpu_util", "nx_util", "npu_util", "power_w", "level")
#: The closing share of the run that counts as sustained.
LAST_SHARE = 0.25
#: Peak and stability are taken over stretches this long, as 3DMark's loops are.
LOOP_S = 60.0


@dataclass(frozen=True)
class Sustained:
    window: Span
    values: dict[str, Estimate]
    peak: dict[str, float]
    #: Worst minute over best minute.
    stability: float | None
    #: Why the run has not settled; None if it has.
    unsettled: str | None


def find_sustained(recording: Recording, throttled: bool) -> Sustained | None:
    traces = {name: kept for name in recording.traces if len(kept := _at_work(recording, name, throttled))}
    lead = traces.get(recording.headline or "") or traces.get("temp_c")
    if lead is None:
        return None
    window = _last_share(lead, LAST_SHARE)
    closing = {name: traces[name].between(*window) for name in SUSTAINED if name in traces}
    if "power_w" in closing and "charging" in traces:
        closing["power_w"] = closing["power_w"].where(traces["charging"].at(closing["power_w"].t_s) == 0)
    minutes = lead.running_means(LOOP_S)
    has_loops = recording.rate and lead.seconds >= 2 * LOOP_S and minutes.max() > 0
    return Sustained(
        window,
        {name: trace.estimate() for name, trace in closing.items() if len(trace)},
        {name: float(traces[name].running_means(LOOP_S).max()) for name in (*RATES, *CLOCKS) if name in traces},
        float(minutes.min() / minutes.max()) if has_loops else None,
        _unsettled(recording, lead, window, throttled),
    )


def _at_work(recording: Recording, name: str, throttled: bool) -> Trace:
    """A series, less any readings of a clock whose processor was idle: those say nothing of what it can hold."""
    trace = recording.traces[name]
    if name not in CLOCKS:
        return trace
    if load := recording.traces.get(name.replace("_mhz", "_util")):
        return trace.where(load.at(trace.t_s) >= IDLE)
    # With no load read, a clock that is parked at its lowest step, far under its top, is taken to be idle.
    parked = (trace.values == trace.values.min()) & (trace.values < trace.values.max() / 2)
    return trace if recording.rate or throttled else trace.where(~parked)


def _last_share(trace: Trace, share: float) -> Span:
    """By the time that readings cover, so that gaps and excluded stretches do not count."""
    elapsed = np.cumsum(trace.weights) - trace.weights
    first = np.searchsorted(elapsed, (1 - share) * elapsed[-1])
    return float(trace.t_s[min(first, len(trace) - 1)]), float(trace.t_s[-1])


def _unsettled(recording: Recording, lead: Trace, window: Span, throttled: bool) -> str | None:
    if lead.seconds < SHORTEST_SETTLED_S:
        return "it is too short to tell"
    before = lead.between(_last_share(lead, 2 * LAST_SHARE)[0], window[0] - 1e-6)
    if recording.headline and lead is not recording.traces.get("temp_c") and len(before):
        earlier, last = before.estimate(), lead.between(*window).estimate()
        apart = last.low > earlier.high or last.high < earlier.low
        if apart and abs(last.value - earlier.value) > SETTLED_CHANGE * abs(earlier.value):
            return f"{recording.headline} was still {'rising' if last.value > earlier.value else 'falling'}"
    closing = recording.traces["temp_c"].between(*window) if "temp_c" in recording.traces else None
    if closing is None or len(closing) < 3 or np.ptp(closing.t_s) == 0:
        return None
    c_per_min = 60 * np.polyfit(closing.t_s - closing.t_s[0], closing.values, 1)[0]
    if not is_level(c_per_min, throttled):
        return f"it was still {'warming' if c_per_min > 0 else 'cooling'} by {abs(c_per_min):.1f} °C a minute"
    return None
