"""The figures of a run of the built-in load. The forecast is a what-if on its first three minutes, run flat out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from heatsoak.analysis.recording import read_recording
from heatsoak.core.records import Run
from heatsoak.core.trace import Trace
from heatsoak.profiles.evidence import Evidence, Unusable, evidence_of, evidence_until
from heatsoak.profiles.prediction import Setting
from heatsoak.profiles.what_if import lone_predictor, summed_up
from heatsoak.results.base import Interval
from heatsoak.results.bench import BenchForecast, BenchMeasurement, Cause
from heatsoak.results.profiles import Prediction
from heatsoak.results.summary import Summary
from heatsoak.store import Store
from heatsoak_agent.app.bench import HEATING_S, LEVELS, STEPPED_S
from heatsoak_agent.model.play import SHORT
from heatsoak_agent.rules import SHORTEST_SETTLED_S

TOP = LEVELS - 1
#: Two of the fit's steps, wherever they fall.
LEAST_FLAT_OUT_S = 30.0
#: A shorter bench has not run flat out for long enough to settle.
MEASURES_AFTER_S = STEPPED_S + SHORTEST_SETTLED_S
#: A clock takes this many readings to follow a step.
_RISING = 2
_LEAST_COOL_S = 5.0


class Progress(BaseModel):
    """A run's `meta["bench"]`, as its agent wrote it."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    version: int
    load: str
    planned_s: float
    renderer: str | None = None
    software: bool = False
    began_s: float | None = Field(default=None, ge=0)
    ended_s: float | None = Field(default=None, ge=0)
    failure: Cause | None = None


def progress_of(run: Run) -> Progress | None:
    """None for any other run."""
    try:
        return Progress.model_validate(run.meta.get("bench"))
    except ValidationError:
        return None


@dataclass(frozen=True)
class FlatOut:
    """The seconds of the stepped minutes in which the load ran flat out."""

    seconds: float
    #: Of those before any throttling.
    peak: Interval | None
    gpu_util: float | None


def flat_out(store: Store, run: Run, began_s: float, summary: Summary) -> FlatOut:
    traces = read_recording(store, run, began_s, began_s + STEPPED_S).traces
    if "throughput" not in traces or "level" not in traces:
        return FlatOut(0.0, None, None)
    speed = traces["throughput"]
    speed = speed.where(np.all([traces["level"].at(speed.t_s - back) == TOP for back in (0, _RISING)], axis=0))
    cool = speed.where(speed.t_s < _onset_s(summary))
    if cool.seconds < _LEAST_COOL_S or not cool.mean():
        return FlatOut(speed.seconds, None, None)
    cool = _before_a_fall(cool)
    gpu_util = replace(cool, values=traces["gpu_util"].at(cool.t_s)).mean() if "gpu_util" in traces else None
    return FlatOut(speed.seconds, _interval(cool), gpu_util)


def forecast(store: Store, run: Run, began_s: float, peak: Interval, summary: Summary) -> BenchForecast:
    """Raises `Unusable` if the temperature shows nothing."""
    evidence = evidence_until(store, run, began_s + STEPPED_S)
    # Throttling under the first step was seen from a cool start. Any later would be hindsight.
    found, limit_source = _predicted(evidence, summary if _onset_s(summary) < began_s + HEATING_S else None)
    speed = found.throughput and Interval(**{end: min(value, peak.value) for end, value in found.throughput})
    return BenchForecast(
        speed=speed, gpu_mhz=found.gpu_mhz, time_to_throttle_s=found.time_to_throttle_s, limit_source=limit_source
    )


def measurement(store: Store, run: Run, summary: Summary) -> BenchMeasurement:
    """The light step let the device cool, so the moment at which it throttled is not yet the time flat out."""
    until = None
    with suppress(Unusable):
        until = _predicted(evidence_of(store, run))[0].time_to_throttle_s if summary.throttled else None
    return BenchMeasurement(
        speed=summary.sustained.get("throughput"),
        gpu_mhz=summary.sustained.get("gpu_mhz"),
        throttled=summary.throttled,
        time_to_throttle_s=Interval(**dict(until)) if until and until.value is not None else None,
        settled=summary.settled,
    )


def _before_a_fall(speed: Trace) -> Trace:
    """Where the clock is hidden, throttling is told only some time after the speed has fallen."""
    usual = speed.smoothed(2 * _LEAST_COOL_S)
    held = int(np.flatnonzero(usual >= SHORT * usual.max())[-1]) + 1
    return speed.where(slice(max(held, speed.rows_in(_LEAST_COOL_S))))


def _onset_s(summary: Summary) -> float:
    return min((from_s for from_s, _ in summary.throttled_spans), default=np.inf)


def _predicted(evidence: Evidence, summary: Summary | None = None) -> tuple[Prediction, str]:
    predictor = lone_predictor(evidence, TOP, summary)
    return summed_up(predictor, predictor.outcomes(Setting()), evidence), predictor.curve.source


def _interval(trace: Trace) -> Interval:
    return Interval.model_validate(trace.estimate().shown())
