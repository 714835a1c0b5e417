"""A run's values, thinned for charts."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from heatsoak.api.deps import BEFORE_INGEST, RunDep, Seconds, StoreDep
from heatsoak.core import limits
from heatsoak.core.records import Envelope, Run
from heatsoak.counters import derived
from heatsoak_agent import catalogue
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["runs"], dependencies=[BEFORE_INGEST])

#: A step this many times the usual one is a gap; but never one under a second, which among frames is a stutter.
_GAP_STEPS = 3.5
_SHORTEST_GAP_S = 1.0


class Entry(BaseModel):
    id: str = Field(description="The series' name.")
    unit: str
    label: str
    meaning: str
    provenance: str = Field(description="measured, estimated or simulated.")


class Points(Entry):
    bucket_s: float = Field(description="The width of a bucket; 0 when these are the readings themselves.")
    t_s: list[float]
    values: list[float] = Field(description="Each bucket's mean.")
    low: list[float]
    high: list[float]
    gaps: list[tuple[float, float]] = Field(description="Neighbouring times between which readings are missing.")


class Window(BaseModel):
    run: str
    from_s: float | None
    to_s: float | None
    series: dict[str, Points]
    absent: list[str] = Field(description="Names with no value in the window.")


@router.get("/v1/runs/{id}/names")
def list_series(store: StoreDep, run: RunDep) -> list[Entry]:
    """The series that the run has, then those that can be computed from its GPU counters."""
    return [_entry(run, name) for name in derived.series_names(store, run)]


@router.get("/v1/runs/{id}/series")
def get_series(
    store: StoreDep,
    run: RunDep,
    names: Annotated[
        list[str] | None, Query(description="Comma-separated or repeated; by default those with no dot in their name.")
    ] = None,
    from_s: Seconds = None,
    to_s: Seconds = None,
    points: Annotated[int, Query(ge=2, le=limits.POINTS_PER_SERIES)] = 1000,
) -> Window:
    """At most `points` of each series. Where readings are merged, `low` and `high` keep the spikes."""
    if from_s is not None and to_s is not None and from_s > to_s:
        raise HeatsoakError("from_s is after to_s")
    wanted = _wanted(names or [], store.series_names(run.id))
    if len(wanted) > limits.SERIES_PER_QUERY or len(wanted) * points > limits.POINTS_PER_QUERY:
        raise HeatsoakError(
            f"ask for at most {limits.SERIES_PER_QUERY} series, and {limits.POINTS_PER_QUERY} points in all"
        )
    found = derived.overview(store, run, wanted, from_s, to_s, points)
    series = {name: _points(_entry(run, name), found[name]) for name in wanted if name in found}
    return Window(run=run.id, from_s=from_s, to_s=to_s, series=series, absent=[n for n in wanted if n not in found])


def _wanted(asked: list[str], stored: list[str]) -> list[str]:
    # A capture's counter can have a comma in its name.
    names = [name for text in asked for name in ([text] if text in stored else text.split(",")) if name]
    return list(dict.fromkeys(names)) or [name for name in stored if "." not in name][: limits.SERIES_PER_QUERY]


def _entry(run: Run, name: str) -> Entry:
    known = catalogue.describe(name)
    recorded = run.meta.get("series", {}).get(name, {}) if run.kind == "capture" else {}
    estimates = run.meta.get("facts", {}).get("estimated")
    estimated = name.startswith("advice.") or (isinstance(estimates, list) and name in estimates)
    return Entry(
        id=name,
        unit=recorded.get("unit") or known.unit,
        label=known.label,
        meaning=known.meaning,
        provenance="simulated" if run.simulated else "estimated" if estimated else "measured",
    )


def _points(entry: Entry, envelope: Envelope) -> Points:
    t_s = envelope.t_s.round(6)
    steps = np.diff(t_s)
    usual_s = float(np.median(steps)) if len(steps) else 0.0
    before_gaps = np.flatnonzero(steps > max(_GAP_STEPS * usual_s, _SHORTEST_GAP_S))
    return Points(
        **vars(entry),
        bucket_s=envelope.bucket_s,
        t_s=t_s.tolist(),
        values=envelope.mean.tolist(),
        low=envelope.low.tolist(),
        high=envelope.high.tolist(),
        gaps=[(t_s[index], t_s[index + 1]) for index in before_gaps],
    )
