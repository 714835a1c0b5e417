"""How hot the phone was during a capture, and how far its clock was from the one that it can hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from heatsoak.analysis.summary import listed_summary
from heatsoak.captures.comparable import ACTIVE_MHZ
from heatsoak.core.records import Column, Run
from heatsoak.core.trace import time_mean
from heatsoak.results.captures import ClockBasis, ThermalState, Warmth

if TYPE_CHECKING:
    from heatsoak.results.summary import Summary
    from heatsoak.store import Store

#: Shares of the way from the run's lowest temperature to its limit.
_COLD_BELOW, _HOT_FROM = 0.25, 0.8
#: A run that starts closer than this to its limit was never cold; one that moves less says nothing of its state.
_LEAST_RANGE_C = 5.0
#: A capture may fall between two readings.
_NEAREST_READING_S = 15.0
#: A capture is said to have run faster than the phone can hold only from this share more.
_FASTER = 0.05
_PHRASES = {"cold": "cold", "warming": "while warming", "hot": "hot", "throttled": "throttled"}


def thermal_state(store: Store, capture: Run) -> ThermalState:
    """Worked out when asked, since what a phone sustains is known only long after a cold capture."""
    if capture.parent is None or capture.offset_s is None:
        return ThermalState(sentence="The capture is not placed in a run, so its thermal state is unknown.")
    run = store.run(capture.parent)
    summary = listed_summary(store, run)
    from_s, to_s = capture.offset_s, capture.offset_s + capture.duration_s
    names = ["temp_c", "gpu_mhz"]
    nearby = store.read(run.id, names, from_s - _NEAREST_READING_S, to_s + _NEAREST_READING_S)
    then = {name: _mean(column, from_s, to_s) for name, column in nearby.items()}
    state = _state(store, run, summary, then, (from_s + to_s) / 2)
    gpu_mhz, clock_basis = _clock(store, capture, run, then)
    sustainable_mhz, sustainable_basis = _sustainable(store, run, summary)
    found = ThermalState(
        state=state,
        temp_c=then.get("temp_c"),
        gpu_mhz=gpu_mhz,
        gpu_mhz_basis=clock_basis,
        sustainable_mhz=sustainable_mhz,
        sustainable_basis=sustainable_basis,
        over_sustainable=gpu_mhz / sustainable_mhz if gpu_mhz and sustainable_mhz else None,
    )
    found.sentence = _sentence(found) + (" (Simulated.)" if capture.simulated else "")
    return found


def _mean(column: Column, from_s: float, to_s: float) -> float:
    inside = column.between(from_s, to_s)
    return time_mean(inside) if len(inside) else float(column.values[np.abs(column.t_s - from_s).argmin()])


def _state(store: Store, run: Run, summary: Summary, then: dict[str, float], middle_s: float) -> Warmth:
    # The verdict leaves out the stretch that a capture disturbed, so there the moment before it stands in.
    asked_s = min((one.t_s - 1 for one in store.events(run.id, ["excluded"], middle_s, middle_s)), default=middle_s)
    spans = summary.throttled_spans
    if any(start <= asked_s <= end for start, end in spans):
        return "throttled"
    if "temp_c" not in then:
        return "unknown"
    history = store.overview(run.id, ["temp_c"], None, None, 200)["temp_c"]
    limit_c = summary.temperature.limit_c
    low_c, top_c = float(history.mean.min()), limit_c or float(history.mean.max())
    if top_c - low_c < _LEAST_RANGE_C:
        return "hot" if limit_c else "unknown"
    share = (then["temp_c"] - low_c) / (top_c - low_c)
    return "cold" if share < _COLD_BELOW else "hot" if share >= _HOT_FROM else "warming"


def _clock(store: Store, capture: Run, run: Run, then: dict[str, float]) -> tuple[float | None, ClockBasis | None]:
    own = store.read(capture.id, ["gpu_mhz", ACTIVE_MHZ])
    if "gpu_mhz" in own:
        held_s = np.diff(own["gpu_mhz"].t_s, append=max(capture.duration_s, own["gpu_mhz"].t_s[-1]) + 1e-6)
        return float(np.average(own["gpu_mhz"].values, weights=held_s)), "measured"
    if "gpu_mhz" in then:
        return then["gpu_mhz"], "estimated" if "gpu_mhz" in run.estimated else "measured"
    if ACTIVE_MHZ in own:
        return float(np.percentile(own[ACTIVE_MHZ].values, 95)), "lower bound"
    return None, None


def _sustainable(store: Store, run: Run, summary: Summary) -> tuple[float | None, ClockBasis | None]:
    """The solver's last answer. Without one, a throttled run's sustained clock stands in, and is worded as such."""
    if advised := store.read(run.id, ["advice.gpu_mhz"], run.duration_s - 120, None).get("advice.gpu_mhz"):
        return float(advised.values[-1]), "estimated"
    settled = summary.sustained.get("gpu_mhz")
    if settled and summary.throttled and summary.settled is not False and "gpu_mhz" not in summary.estimated:
        return settled.value, "measured"
    return None, None


def _sentence(found: ThermalState) -> str:
    words = ["Taken"]
    if found.state in _PHRASES:
        words.append(_PHRASES[found.state])
    if found.temp_c is not None:
        words.append(f"({found.temp_c:.1f} °C)" if len(words) > 1 else f"at {found.temp_c:.1f} °C,")
    elif len(words) == 1:
        words.append("at an unknown temperature,")
    clock = {
        None: "at an unknown GPU clock",
        "measured": "at {:,.0f} MHz",
        "estimated": "at an estimated {:,.0f} MHz",
        "lower bound": "at {:,.0f} MHz or more (a lower bound, from active cycles)",
    }[found.gpu_mhz_basis]
    taken = " ".join([*words, clock.format(found.gpu_mhz)])
    if found.sustainable_mhz is None:
        return f"{taken}; this phone's sustainable clock is not known."
    if found.sustainable_basis == "measured":
        sentence = f"{taken}; once throttled, the run sustained {found.sustainable_mhz:,.0f} MHz"
    else:
        sentence = f"{taken}; the sustainable clock is an estimated {found.sustainable_mhz:,.0f} MHz"
    if (over := found.over_sustainable or 0) > 1 + _FASTER:
        return f"{sentence}, so the capture ran {over - 1:.0%} faster than the phone can hold."
    return sentence + "."
