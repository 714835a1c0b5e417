"""When a device throttled, from the best evidence that it gave.

A cap or a cooling state is the governor's own word. Without one, a busy processor's clock falls; without a clock, the
rate of work falls. Each counts only if `Heat` could explain it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heatsoak.analysis.heat import LEAST_RISE_C, Heat
from heatsoak.analysis.recording import SLOWING_DEVICE, Recording
from heatsoak.core import spans
from heatsoak.core.records import Floats
from heatsoak.core.spans import Mask, Span
from heatsoak.core.trace import Trace

#: For each processor: its cap, its top clock, and the load from which it counts as busy.
PROCESSORS = {"gpu": ("gpu_cap_mhz", "gpu_max_mhz", 0.85), "cpu": ("cpu.cap_mhz", "cpu.max_mhz", 0.75)}
#: A GPU's governor keeps it about 90% busy by choice, so with no rate to go by, only more than that is a struggle.
GPU_SATURATED = 0.95
#: The CPU's load is the mean over all cores, and the fastest cluster may be under half of them.
ONE_CLUSTER_BUSY = 0.4
#: A clock has left its top step below this share of it.
LOWER_STEP = 0.985
LOWER_AVERAGE = 0.92
#: A rate has fallen below this share of its best so far, and is untouched above the other.
FALLEN = 0.9
UNTOUCHED = 0.97
#: A governor may dither between two steps; dips this close are one spell, and a spell lasts this long.
DITHER_S = 10.0
SHORTEST_SPELL_S = 4.0
SHORTEST_FALL_S = 30.0
MODERATE_STATUS = 2


@dataclass(frozen=True)
class Evidence:
    spans: list[Span]
    #: Completes "Throttling shows as …".
    text: str
    #: False if it is the governor's own word.
    inferred: bool = True


@dataclass(frozen=True)
class Throttling:
    #: None if nothing was read that could tell.
    throttled: bool | None
    onset_s: float | None
    spans: list[Span]
    evidence: Evidence | None


def find_throttling(recording: Recording, heat: Heat) -> Throttling:
    found = [one for one in _evidence(recording, heat) if one.spans]
    if not found:
        telling = ("gpu_cap_mhz", "cpu.cap_mhz", "thermal_status", recording.headline)
        can_tell = recording.limit_c is not None or any(name in recording.traces for name in telling)
        return Throttling(False if can_tell else None, None, [], None)
    first = min(found, key=lambda one: one.spans[0][0])
    spells = spans.merged(span for one in found for span in one.spans)
    if first.inferred and _began_at_ceiling(recording, heat):
        spells = [(0.0, max(recording.run.duration_s, spells[-1][1]))]
    elif spells[0][0] <= _first_reading_s(recording):
        spells[0] = (0.0, spells[0][1])
    counted = spans.without(spells, [*recording.excluded, (recording.run.duration_s, np.inf)])
    return Throttling(True, spells[0][0], counted, first)


def rate_falls(rate: Trace) -> list[Span]:
    """Stretches of at least half a minute, and two readings, under 90% of the best rate so far."""
    smooth = rate.smoothed(SHORTEST_FALL_S)
    fallen = rate.spans(smooth < FALLEN * np.maximum.accumulate(smooth))
    return [span for span in fallen if span[1] - span[0] >= max(SHORTEST_FALL_S, 1.5 * rate.step_s)]


def _evidence(recording: Recording, heat: Heat) -> Iterator[Evidence]:
    traces = recording.traces
    for name in filter(SLOWING_DEVICE.fullmatch, traces):
        spells = _heat_driven(_spells(traces[name], traces[name].values >= 1), heat)
        yield Evidence(spells, f"the kernel's cooling device {name.removeprefix('cooling.')} acting", inferred=False)
    for unit, (cap, _, _) in PROCESSORS.items():
        if cap in traces:
            yield Evidence(_capped(recording, heat, unit), f"a cap on the {unit.upper()} clock", inferred=False)
        elif f"{unit}_mhz" in traces:
            yield Evidence(_slowed(recording, heat, unit), f"the {unit.upper()} clock falling under load while hot")
    if recording.rate:
        work = "the frame rate" if recording.rate == "fps" else "the rate of work"
        yield Evidence(_heat_driven(_falls_with_clock(recording), heat), f"{work} falling while hot")
    if not any(name in traces for name in ("gpu_cap_mhz", "cpu.cap_mhz", "gpu_mhz", "cpu_mhz")):
        yield from _without_clocks(recording)


def _spells(trace: Trace, mask: Mask) -> list[Span]:
    shortest_s = max(SHORTEST_SPELL_S, 1.5 * trace.step_s if _is_averaged(trace) else 0)
    return [span for span in trace.spans(mask, bridge_s=DITHER_S) if span[1] - span[0] >= shortest_s]


def _heat_driven(spells: list[Span], heat: Heat, clock: Trace | None = None) -> list[Span]:
    """A `clock` that was first lowered for another reason counts from when it goes lower still while hot."""
    explained = heat.could_explain(np.array([start for start, _ in spells]))
    lower, driven = _lower(clock) if clock else 0, []
    for (start, end), by_heat in zip(spells, explained, strict=True):
        if by_heat:
            driven.append((start, end))
        elif clock and len(spell := clock.between(start, end)) > 1:
            new_lows = spell.t_s[1:][spell.values[1:] < lower * np.minimum.accumulate(spell.values)[:-1]]
            driven += [(float(t_s), end) for t_s in new_lows[heat.could_explain(new_lows) & heat.is_hot(new_lows)][:1]]
    return driven


def _capped(recording: Recording, heat: Heat, unit: str) -> list[Span]:
    cap_name, top_name, _ = PROCESSORS[unit]
    cap = recording.traces[cap_name]
    # Against the highest cap seen: some phones never lift theirs to the top clock.
    highest = np.maximum.accumulate(cap.values)
    if heat.is_hot(cap.t_s[:1])[0]:
        top = recording.traces.get(top_name, cap).values.max()
        highest = np.full(len(cap), max(top, highest[-1]) if np.ptp(cap.values) else highest[-1])
    lowered = cap.values < _lower(cap) * highest
    # A thermal governor lifts its cap once the device has cooled. A cap that stays is somebody else's.
    if not lowered.any() or heat.is_well_off_peak(cap.t_s[lowered]).mean() > 1 / 3:
        return []
    return _heat_driven(_spells(cap, lowered), heat, cap)


def _is_averaged(trace: Trace) -> bool:
    """A clock has a few steps. One with many more values was averaged by its logger, and is noisy."""
    return len(np.unique(np.round(trace.values))) > max(25, len(trace) / 10)


def _lower(clock: Trace) -> float:
    """The share of its top below which a clock has truly fallen."""
    return LOWER_AVERAGE if _is_averaged(clock) else LOWER_STEP


def _top_held(clock: Trace) -> Floats:
    """The highest clock so far. A lone reading above both of its neighbours was a burst, not a step that it held."""
    padded = np.pad(clock.smoothed(5), 1, "edge")
    return np.maximum.accumulate(np.minimum(padded[1:-1], np.maximum(padded[:-2], padded[2:])))


def _slowed(recording: Recording, heat: Heat, unit: str) -> list[Span]:
    clock, load = recording.traces[f"{unit}_mhz"], recording.traces.get(f"{unit}_util")
    if not load and unit == "cpu" and recording.clock != "cpu_mhz":
        return []
    rate = recording.traces.get(recording.rate or "")
    # Work that is reported in bursts, with zeros between, cannot show whether it was hurt.
    rate = rate if rate and np.median(rate.values) > 0 else None
    lowered = clock.values < _lower(clock) * _top_held(clock)
    if load:
        lowered &= _is_busy(unit, load.at(clock.t_s), heat.is_hot(clock.t_s), has_rate=rate is not None)
    if rate:
        # A clock that falls while the rate holds is only the governor saving power.
        hurt = rate.smoothed(5) < UNTOUCHED * np.maximum.accumulate(rate.smoothed(SHORTEST_FALL_S))
        lowered &= np.interp(clock.t_s, rate.t_s, hurt) >= 0.5
    spells = _heat_driven(_spells(clock, lowered), heat, clock)
    if load or rate:
        return spells
    warm = heat.stays_warm(np.array([start for start, _ in spells]), after_s=20)
    return [span for span, loaded in zip(spells, warm, strict=True) if loaded]


def _is_busy(unit: str, load: Floats, hot: Mask, has_rate: bool) -> Mask:
    busy = load >= PROCESSORS[unit][2]
    if has_rate:
        return busy
    return load >= GPU_SATURATED if unit == "gpu" else busy | (hot & (load >= ONE_CLUSTER_BUSY))


def _falls_with_clock(recording: Recording) -> list[Span]:
    """Falls in the rate, less those in which the clocks held: there the work got heavier."""
    assert recording.rate
    traces = recording.traces
    falls = rate_falls(traces[recording.rate])
    if recording.clock is None and recording.rate == "fps" and "gpu.active_mhz" not in traces:
        # Frames need the GPU, and nothing tells what it did.
        return [] if "gpu_cap_mhz" in traces else falls
    clocks = [traces[name] for name in (recording.clock or "gpu.active_mhz",) if name in traces]
    return [span for span in falls if not clocks or any(_fell_in(clock, span) for clock in clocks)]


def _fell_in(clock: Trace, span: Span) -> bool:
    before, during = clock.between(-np.inf, span[0] - 1e-3), clock.between(span[0], min(span[1], span[0] + 120))
    if not len(before) or not len(during):
        return True
    return bool(during.mean() < UNTOUCHED * before.running_means(SHORTEST_FALL_S).max())


def _without_clocks(recording: Recording) -> Iterator[Evidence]:
    temperature, status = recording.traces.get("temp_c"), recording.traces.get("thermal_status")
    if temperature and recording.limit_c is not None:
        over = _spells(temperature, temperature.smoothed(DITHER_S) >= recording.limit_c)
        yield Evidence(over, f"the temperature passing its limit of {recording.limit_c:g} °C")
    if status and not recording.rate:
        yield Evidence(_spells(status, status.values >= MODERATE_STATUS), "Android's thermal status")


def _first_reading_s(recording: Recording) -> float:
    return min(float(trace.t_s[0]) for trace in recording.whole.values()) + 1.5


def _began_at_ceiling(recording: Recording, heat: Heat) -> bool:
    """Hot from the first reading and never much hotter: the governor was already holding it there."""
    temperature = recording.whole.get("temp_c")
    if temperature is None or not heat.is_hot(temperature.t_s[:1])[0]:
        return False
    return bool(temperature.smoothed(5).max() - temperature.values[0] < LEAST_RISE_C)
