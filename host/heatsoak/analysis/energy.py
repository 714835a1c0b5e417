"""Power and energy. A charger hides what the phone draws, so only time on battery counts."""

from __future__ import annotations

from typing import Any

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.core.spans import Span

#: Batteries report whole percents, so a smaller fall says little about how long one lasts.
LEAST_DRAIN = 0.03
_PER_UNIT = {"mj_per_frame": "fps", "mj_per_unit": "throughput"}


def plug_state(recording: Recording) -> dict[str, Any]:
    charging = recording.whole.get("charging")
    if charging is None:
        return {"state": "unknown", "charging_s": None, "spans": []}
    plugged = charging.values > 0
    state = "charger" if plugged.all() else "mixed" if plugged.any() else "battery"
    found = [[start, min(end, recording.run.duration_s)] for start, end in charging.spans(plugged)]
    return {"state": state, "charging_s": sum(end - start for start, end in found), "spans": found[:100]}


def energy(recording: Recording, window: Span | None) -> dict[str, Any]:
    figures: dict[str, Any] = dict.fromkeys(("power_w", *_PER_UNIT, "battery_hours", "withheld"))
    if window is None:
        return figures
    traces = recording.traces
    power = traces["power_w"].between(*window) if "power_w" in traces else None
    if (charging := traces.get("charging")) and len(during := charging.between(*window)):
        if during.mean() > 0.5:
            return figures | {"withheld": "a charger hides what the phone draws"}
        power = power.where(charging.at(power.t_s) == 0) if power else None
    figures["battery_hours"] = _battery_hours(recording)
    if not power:
        return figures
    figures["power_w"] = power.mean()
    for name, series in _PER_UNIT.items():
        if series in traces and len(traces[series].between(*window)):
            rate = np.average(traces[series].at(power.t_s), weights=power.weights)
            figures[name] = float(1000 * power.mean() / rate) if rate > 0 else None
    return figures


def _battery_hours(recording: Recording) -> float | None:
    """How long a full battery would last at the rate that it drained in this run."""
    level, charging = recording.traces.get("battery_level"), recording.traces.get("charging")
    if level is None:
        return None
    steps = np.diff(level.t_s)
    counted = steps <= level.weights[:-1] + 1e-6
    if charging:
        on_battery = charging.at(level.t_s) == 0
        counted &= on_battery[:-1] & on_battery[1:]
    drained = -np.diff(level.values)[counted].sum()
    return float(steps[counted].sum() / drained / 3600) if drained >= LEAST_DRAIN else None
