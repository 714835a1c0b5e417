"""What a run held at its end, how sure that is, and whether it had stopped changing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heatsoak.analysis.recording import CLOCKS, RATES, Recording
from heatsoak.core.estimate import Estimate, mean_of
from heatsoak.core.spans import Span
from heatsoak.core.trace import Trace
from heatsoak_agent.rules import SETTLED_CHANGE, SHORTEST_SETTLED_S, is_level

SUSTAINED = (*RATES, *CLOCKS, "temp_c", "gpu_util", "cpu_util", "nx_util", "npu_util", "power_w", "level")
#: The closing share of the run that counts as sustained.
LAST_SHARE = 0.25
#: Peak and stability are taken over stretches this long, as 3DMark's loops are.
LOOP_S = 60.0
#: Readings next to each other are not independent, so the interval comes from this many batches' means.
BATCHES = 6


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
    traces = recording.traces
    lead = traces.get(recording.headline or "temp_c")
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
        {name: _batch_mean(trace) for name, trace in closing.items() if len(trace)},
        {name: float(traces[name].running_means(LOOP_S).max()) for name in (*RATES, *CLOCKS) if name in traces},
        float(minutes.min() / minutes.max()) if has_loops else None,
        _unsettled(recording, lead, window, throttled),
    )


def _last_share(trace: Trace, share: float) -> Span:
    """By the time that readings cover, so that gaps and excluded stretches do not count."""
    elapsed = np.cumsum(trace.weights) - trace.weights
    first = np.searchsorted(elapsed, (1 - share) * elapsed[-1])
    return float(trace.t_s[min(first, len(trace) - 1)]), float(trace.t_s[-1])


def _batch_mean(trace: Trace) -> Estimate:
    edges = np.linspace(0, len(trace), min(BATCHES, len(trace)) + 1).astype(int)
    batches = mean_of([trace.where(slice(*edges[n : n + 2])).mean() for n in range(len(edges) - 1)])
    value, reach = trace.mean(), batches.high - batches.value
    return Estimate(value, max(value - reach, float(trace.values.min())), min(value + reach, float(trace.values.max())))


def _unsettled(recording: Recording, lead: Trace, window: Span, throttled: bool) -> str | None:
    if lead.seconds < SHORTEST_SETTLED_S:
        return "it is too short to tell"
    before = lead.between(_last_share(lead, 2 * LAST_SHARE)[0], window[0] - 1e-6)
    if recording.headline and len(before):
        earlier, last = _batch_mean(before), _batch_mean(lead.between(*window))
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
