"""The statistics of a stretch that a user selected."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from heatsoak.analysis.energy import energy, plug_state
from heatsoak.analysis.figures import figure_of
from heatsoak.analysis.frames import frame_metrics
from heatsoak.analysis.metrics import METRICS
from heatsoak.analysis.recording import Recording, read_columns, require_raw_values, throughput_unit
from heatsoak.core import distribution, limits, spans
from heatsoak.core.estimate import Estimate
from heatsoak.core.records import Run
from heatsoak.core.trace import Trace, time_mean
from heatsoak.counters import derived
from heatsoak.results.stats import Spread, Statistics
from heatsoak.results.summary import Energy, Figure, Frames
from heatsoak.store import Store
from heatsoak_agent.catalogue import describe
from heatsoak_agent.errors import HeatsoakError

_FOR_ENERGY = ("fps", "throughput", "power_w", "charging", "battery.plugged", "battery_level")
#: One hitch in half a second is not 1,200 janks in ten minutes.
SHORTEST_FOR_RATES_S = 30.0


def window_statistics(
    store: Store, run: Run, from_s: float | None, to_s: float | None, names: Sequence[str] | None = None
) -> Statistics:
    """Of the readings as they are: nothing is excluded from a stretch that was chosen by hand."""
    if names and len(names) > limits.SERIES_PER_QUERY:
        raise HeatsoakError(f"ask for at most {limits.SERIES_PER_QUERY} series at once")
    require_raw_values(run)
    spans.check_order(from_s, to_s)
    wanted = names or [name for name in store.series_names(run.id) if "." not in name]
    window = (0.0 if from_s is None else from_s, run.duration_s if to_s is None else to_s)
    seconds = spans.length(spans.without([window], [(-np.inf, 0.0), (run.duration_s, np.inf)]))
    each_frame = store.frames(run.id, from_s, to_s)
    spreads = _spreads(store, run, [name for name in {*wanted, "fps", "power_w"} if name != "frame_ms"], from_s, to_s)
    if each_frame:
        spreads["frame_ms"] = each_frame.spread()
    fps = store.read(run.id, ["fps"], from_s, to_s).get("fps")
    frames = frame_metrics(Trace.of(fps) if fps else None, each_frame, seconds)
    recording = Recording(run, read_columns(store, run, _FOR_ENERGY, from_s, to_s), events=None)
    drawn = energy(recording, (window[0] - 1, window[1]))
    # A long stretch's means are merged from parts, and must not differ from these in their last digits.
    if frames and "fps" in spreads:
        frames.mean_fps = spreads["fps"].mean
    if drawn.power_w is not None and plug_state(recording).state in ("battery", "unknown"):
        drawn.power_w = spreads["power_w"].mean
    is_exact = all(spread.values.exact for spread in spreads.values())
    return Statistics(
        from_s=window[0],
        to_s=window[1],
        provenance=run.provenance,
        series={name: _shown(run, name, spreads[name]) for name in wanted if name in spreads},
        frames=frames,
        energy=drawn,
        figures=_figures(frames, drawn, seconds),
        notes=[] if is_exact else [f"Percentiles are within {distribution.RELATIVE_ERROR:.1%} of their true values."],
    )


def _spreads(
    store: Store, run: Run, names: list[str], from_s: float | None, to_s: float | None
) -> dict[str, distribution.Spread]:
    stored = set(store.series_names(run.id))
    found = store.spreads(run.id, [name for name in names if name in stored], from_s, to_s)
    for name in (name for name in names if name not in stored):
        if column := derived.read(store, run, [name], from_s, to_s).get(name):
            found[name] = distribution.Spread(distribution.Distribution.of(column.values), time_mean(column), 0.0)
    return found


def _shown(run: Run, name: str, spread: distribution.Spread) -> Spread:
    low, p5, median, p95, high = map(spread.values.quantile, (0, 0.05, 0.5, 0.95, 1))
    own_unit = throughput_unit(run) if name == "throughput" else derived.unit_of(run, name)
    unit = own_unit or describe(name).unit
    return Spread(
        count=spread.values.count, min=low, p5=p5, median=median, mean=spread.mean, p95=p95, max=high, unit=unit
    )


def _figures(frames: Frames | None, drawn: Energy, seconds: float) -> list[Figure]:
    parts = SimpleNamespace(frames=frames, energy=drawn)
    return [
        figure_of(metric, Estimate.around(value), metric.label.replace("Sustained", "Mean"))
        for metric in METRICS.values()
        if metric.path.startswith(("frames.", "energy.")) and isinstance(value := metric.found_in(parts), float)
        if seconds >= SHORTEST_FOR_RATES_S or not metric.unit.startswith("per ")
    ]
