"""What one run, or one marked stretch of it, held at its end: the figures that "Does it pay?" compares."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from heatsoak.analysis.energy import on_battery
from heatsoak.analysis.recording import Recording, read_recording, require_raw_values
from heatsoak.analysis.selection import Judged, judged
from heatsoak.analysis.summarising import summary_from
from heatsoak.analysis.work import active_mhz
from heatsoak.core import spans
from heatsoak.core.estimate import Estimate, mean_of
from heatsoak.core.records import Floats, Run
from heatsoak.core.trace import Trace
from heatsoak.core.wording import listed
from heatsoak.counters import derived
from heatsoak.nx import rates
from heatsoak.nx.counters import accelerators
from heatsoak.nx.figures import COUNTERS, REPORTERS, source_in
from heatsoak.results.summary import Summary
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

#: A run throttles once, so its interval is how far that moment moves if the phone is this much warmer or cooler.
START_SPREAD_C = 0.5
_SLOPE_OVER_S = 60.0
_SENSORS = "sensors"
_ESTIMATED_MHZ = "clock × load, estimated"
_NX_CYCLES = "mali.MaliNXActiveCy_per_s"
_DISPATCHES = {f"{reporter}.dispatch_hz": source for reporter, source in REPORTERS.items()}
_EXTRA = (*rates.PRESENTED, *rates.RENDERED, *_DISPATCHES, _NX_CYCLES)


class NeuralSummary(Summary):
    nx: dict[str, Estimate]
    nx_sources: dict[str, str]


@dataclass(frozen=True)
class _Batched:
    """A figure in each of the closing stretch's batches, whose scatter gives its interval."""

    means: Floats
    source: str

    def per(self, rate: _Batched | None, scale: float) -> _Batched | None:
        if rate is None or not rate.means.all():
            return None
        return _Batched(scale * self.means / rate.means, " and ".join(dict.fromkeys([self.source, rate.source])))


def marked_stretch(store: Store, run: Run, text: str, other: str) -> spans.Span:
    """From the marker to the other side's next one, or to its own end or the run's. Of several, the longest."""
    markers = store.events(run.id, ["marker"])
    found = []
    for marker in (one for one in markers if one.text == text):
        ends = (one.t_s for one in markers if one.text == other and one.t_s > marker.t_s)
        found.append((marker.t_s, marker.end_s or next(ends, run.duration_s)))
    if not found:
        known = listed([repr(one) for one in dict.fromkeys(one.text for one in markers)]) or "none"
        raise HeatsoakError(f"run {run.id} has no marker {text!r}; it has {known}")
    return max(found, key=lambda span: span[1] - span[0])


def at_equilibrium(store: Store, run: Run, stretch: spans.Span | None = None) -> Judged:
    """Its summary is a `NeuralSummary`."""
    whole = judged(store, run)
    require_raw_values(run)
    from_s, to_s = stretch or (0.0, run.duration_s)
    recording = read_recording(store, replace(run, duration_s=to_s), from_s, to_s)
    summary = _from_its_start(summary_from(recording), recording, from_s) if stretch else whole.summary
    figures = {name: one for name, one in _figures(store, recording, summary) if one}
    estimates = {name: mean_of(one.means.tolist()) for name, one in figures.items()}
    sources = {name: one.source for name, one in figures.items()} | {"time_to_throttle_s": _SENSORS}
    if summary.time_to_throttle_s is not None and summary.throttled_spans:
        onset_s = summary.throttled_spans[0][0]
        estimates["time_to_throttle_s"] = _time_to_throttle(recording, onset_s, summary.time_to_throttle_s)
    sources = {name: source_in(run, source) for name, source in sources.items()}
    return replace(whole, summary=NeuralSummary(**dict(summary), nx=estimates, nx_sources=sources))


def _from_its_start(summary: Summary, recording: Recording, from_s: float) -> Summary:
    def counted_s(until_s: float) -> float:
        return spans.length(spans.without([(from_s, until_s)], recording.excluded))

    changed: dict[str, object] = {
        "duration_s": recording.run.duration_s - from_s,
        "analysed_s": counted_s(recording.run.duration_s),
        "time_to_throttle_s": counted_s(summary.throttled_spans[0][0]) if summary.throttled_spans else None,
        "invalid": [],  # validity is a matter of whole runs
    }
    return summary.model_copy(update=changed)


def _figures(store: Store, recording: Recording, summary: Summary) -> Iterator[tuple[str, _Batched | None]]:
    if not (window := summary.sustained_window):
        return
    run, closing = recording.run, (window.from_s, window.to_s)
    traces = {name: Trace.of(column) for name, column in derived.read(store, run, _EXTRA, *closing).items()}
    traces = {name: one.where(~spans.inside(one.t_s, recording.excluded)) for name, one in traces.items()}
    traces |= recording.traces
    if (drawn := on_battery(recording)) is not None:
        traces["power_w"] = drawn
    if "gpu.active_mhz" not in traces and (estimated := active_mhz(recording)):
        traces[_ESTIMATED_MHZ] = estimated
    lead = recording.traces[recording.headline or "temp_c"].between(*closing)
    batches = [(float(one.t_s[0]), float(one.t_s[-1])) for one in lead.batches()]

    def batched(choices: dict[str, str]) -> _Batched | None:
        for name in filter(traces.__contains__, choices):
            parts = [traces[name].between(*batch) for batch in batches]
            if parts and all(parts):
                return _Batched(np.array([part.mean() for part in parts]), choices[name])
        return None

    presented, rendered = batched(rates.PRESENTED), batched(rates.RENDERED)
    power = None if summary.energy.withheld else batched({"power_w": _SENSORS})
    gpu_mhz = batched({"gpu.active_mhz": COUNTERS, _ESTIMATED_MHZ: _ESTIMATED_MHZ})
    nx_hz = batched({_NX_CYCLES: COUNTERS})
    yield "presented_fps", presented
    yield "rendered_fps", rendered
    yield "power_w", power
    yield "mj_per_presented_frame", power and power.per(presented, 1000)
    yield "mj_per_rendered_frame", power and power.per(rendered, 1000)
    yield "gpu_mcycles_per_frame", gpu_mhz and gpu_mhz.per(presented, 1)
    yield "nx_mcycles_per_frame", nx_hz and nx_hz.per(presented, 1e-6 / (accelerators(run) or 1))
    yield "nx_util", batched({"nx_util": COUNTERS})
    yield "dispatch_hz", batched(_DISPATCHES)
    yield "temp_c", batched({"temp_c": _SENSORS})


def _time_to_throttle(recording: Recording, onset_s: float, after_s: float) -> Estimate:
    temperature = recording.traces.get("temp_c")
    before = temperature and temperature.between(onset_s - _SLOPE_OVER_S, onset_s)
    c_per_s = np.polyfit(before.t_s - onset_s, before.values, 1)[0] if before and len(before) > 2 else 0.0
    # On a flat curve the moment could have come at almost any time.
    reach_s = min(after_s, START_SPREAD_C / c_per_s) if c_per_s > 0 else after_s
    return Estimate(after_s, after_s - float(reach_s), after_s + float(reach_s))
