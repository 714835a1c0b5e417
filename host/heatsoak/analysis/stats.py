"""The statistics of a stretch that a user selected."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from heatsoak.analysis.energy import energy
from heatsoak.analysis.figures import figure_of
from heatsoak.analysis.frames import frame_metrics, frames_in_memory
from heatsoak.analysis.metrics import METRICS
from heatsoak.analysis.recording import Recording, require_raw_values
from heatsoak.core import limits, spans
from heatsoak.core.estimate import Estimate
from heatsoak.core.records import Column, Run
from heatsoak.core.trace import time_mean
from heatsoak.counters import derived
from heatsoak.results.stats import Spread, Statistics
from heatsoak.results.summary import Energy, Figure, Frames
from heatsoak.store import Store
from heatsoak_agent.catalogue import describe
from heatsoak_agent.errors import HeatsoakError

_FOR_FRAMES_AND_ENERGY = ("frame_ms", "fps", "throughput", "power_w", "charging", "battery.plugged", "battery_level")
#: One hitch in half a second is not 1,200 janks in ten minutes.
SHORTEST_FOR_RATES_S = 30.0


def window_statistics(
    store: Store, run: Run, from_s: float | None, to_s: float | None, names: Sequence[str] | None = None
) -> Statistics:
    """Of the readings as they are: nothing is excluded from a stretch that was chosen by hand."""
    if names and len(names) > limits.SERIES_PER_QUERY:
        raise HeatsoakError(f"ask for at most {limits.SERIES_PER_QUERY} series at once")
    require_raw_values(run)
    if from_s is not None and to_s is not None and from_s > to_s:
        raise HeatsoakError(f"the selection ends at {to_s:g} s, before it starts at {from_s:g} s")
    wanted = names or [name for name in store.series_names(run.id) if "." not in name]
    columns = derived.read(store, run, dict.fromkeys([*wanted, *_FOR_FRAMES_AND_ENERGY]), from_s, to_s)
    window = (0.0 if from_s is None else from_s, run.duration_s if to_s is None else to_s)
    recording = Recording(run, {name: columns[name] for name in _FOR_FRAMES_AND_ENERGY if name in columns}, events=None)
    seconds = spans.length(spans.without([window], [(-np.inf, 0.0), (run.duration_s, np.inf)]))
    each_frame = frames_in_memory(recording.frames, [])([(-np.inf, np.inf)])
    frames = frame_metrics(recording.traces.get("fps"), each_frame, seconds)
    drawn = energy(recording, (window[0] - 1, window[1]))
    return Statistics(
        from_s=window[0],
        to_s=window[1],
        provenance="simulated" if run.simulated else "measured",
        series={name: _spread(run, name, columns[name]) for name in wanted if name in columns},
        frames=frames,
        energy=drawn,
        figures=_figures(frames, drawn, seconds),
        notes=[],
    )


def _spread(run: Run, name: str, column: Column) -> Spread:
    low, p5, median, p95, high = np.percentile(column.values, [0, 5, 50, 95, 100]).tolist()
    mean = float(column.values.mean()) if name == "frame_ms" else time_mean(column)
    unit = derived.unit_of(run, name) or describe(name).unit
    return Spread(count=len(column), min=low, p5=p5, median=median, mean=mean, p95=p95, max=high, unit=unit)


def _figures(frames: Frames | None, drawn: Energy, seconds: float) -> list[Figure]:
    parts = SimpleNamespace(frames=frames, energy=drawn)
    return [
        figure_of(metric, Estimate.around(value), metric.label.replace("Sustained", "Mean"))
        for metric in METRICS.values()
        if metric.path.startswith(("frames.", "energy.")) and isinstance(value := metric.found_in(parts), float)
        if seconds >= SHORTEST_FOR_RATES_S or not metric.unit.startswith("per ")
    ]
