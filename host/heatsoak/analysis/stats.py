"""The statistics of a stretch that a user selected."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from heatsoak.analysis.energy import energy
from heatsoak.analysis.frames import frame_metrics
from heatsoak.analysis.recording import Recording, require_raw_values
from heatsoak.core import spans
from heatsoak.core.records import Column, Run
from heatsoak.counters import derived
from heatsoak.store import Store
from heatsoak_agent.catalogue import describe
from heatsoak_agent.errors import HeatsoakError

_FOR_FRAMES_AND_ENERGY = ("frame_ms", "fps", "throughput", "power_w", "charging", "battery.plugged", "battery_level")


def window_statistics(
    store: Store, run: Run, from_s: float | None, to_s: float | None, names: Sequence[str] | None = None
) -> dict[str, Any]:
    """Of the readings as they are: nothing is excluded from a stretch that was chosen by hand."""
    require_raw_values(run)
    if from_s is not None and to_s is not None and from_s > to_s:
        raise HeatsoakError(f"the selection ends at {to_s:g} s, before it starts at {from_s:g} s")
    wanted = names or [name for name in store.series_names(run.id) if "." not in name]
    columns = derived.read(store, run, dict.fromkeys([*wanted, *_FOR_FRAMES_AND_ENERGY]), from_s, to_s)
    window = (0.0 if from_s is None else from_s, run.duration_s if to_s is None else to_s)
    recording = Recording(run, {name: columns[name] for name in _FOR_FRAMES_AND_ENERGY if name in columns}, events=None)
    covered = spans.without([window], [(-np.inf, 0.0), (run.duration_s, np.inf)])
    return {
        "from_s": window[0],
        "to_s": window[1],
        "provenance": "simulated" if run.simulated else "measured",
        "series": {
            name: _statistics(columns[name]) | {"unit": derived.unit_of(run, name) or describe(name).unit}
            for name in wanted
            if name in columns
        },
        "frames": frame_metrics(recording, spans.length(covered)),
        "energy": energy(recording, (window[0] - 1, window[1])),
    }


def _statistics(column: Column) -> dict[str, Any]:
    low, p5, median, p95, high = np.percentile(column.values, [0, 5, 50, 95, 100]).tolist()
    mean = float(column.values.mean())
    return {"count": len(column), "min": low, "p5": p5, "median": median, "mean": mean, "p95": p95, "max": high}
