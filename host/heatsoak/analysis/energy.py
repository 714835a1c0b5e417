"""Power and energy. A charger hides what the phone draws, so only time on battery counts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.core.spans import Span, length
from heatsoak.core.trace import Trace
from heatsoak.results.summary import Energy, Plug

#: Batteries report whole percents, so a smaller fall says little about how long one lasts.
LEAST_DRAIN = 0.03


def plug_state(recording: Recording) -> Plug:
    charging = recording.whole.get("charging")
    if charging is None:
        return Plug(state="unknown")
    plugged = charging.values > 0
    found = [(start, min(end, recording.run.duration_s)) for start, end in charging.spans(plugged)]
    return Plug(
        state="charger" if plugged.all() else "mixed" if plugged.any() else "battery",
        charging_s=length(found),
        spans=found[:100],
    )


def on_battery(recording: Recording) -> Trace | None:
    """The power readings that a charger does not hide."""
    power, charging = recording.traces.get("power_w"), recording.traces.get("charging")
    return power.where(charging.at(power.t_s) == 0) if power and charging else power


def energy(recording: Recording, window: Span | None) -> Energy:
    if window is None:
        return Energy()
    traces = recording.traces
    if (charging := traces.get("charging")) and len(during := charging.between(*window)) and during.mean() > 0.5:
        return Energy(withheld="a charger hides what the phone draws")
    whole = on_battery(recording)
    if not whole or not (power := whole.between(*window)):
        return Energy(battery_hours=_battery_hours(recording))

    def millijoules_per(series: str) -> float | None:
        if series not in traces or not len(traces[series].between(*window)):
            return None
        rate = replace(power, values=traces[series].at(power.t_s)).mean()
        return 1000 * power.mean() / rate if rate > 0 else None

    return Energy(
        power_w=power.mean(),
        mj_per_frame=millijoules_per("fps"),
        mj_per_unit=millijoules_per("throughput"),
        battery_hours=_battery_hours(recording),
    )


def _battery_hours(recording: Recording) -> float | None:
    """How long a full battery would last at the rate that it drained in this run."""
    level, charging = recording.traces.get("battery_level"), recording.traces.get("charging")
    if level is None:
        return None
    steps = np.diff(level.t_s)
    counted = steps <= level.weights[:-1] + 1e-6
    if charging:
        unplugged = charging.at(level.t_s) == 0
        counted &= unplugged[:-1] & unplugged[1:]
    drained = -np.diff(level.values)[counted].sum()
    return float(steps[counted].sum() / drained / 3600) if drained >= LEAST_DRAIN else None
