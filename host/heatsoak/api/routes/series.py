"""A run's values, thinned for charts."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query

from heatsoak.api.deps import BEFORE_INGEST, RunDep, Seconds, StoreDep
from heatsoak.core import limits
from heatsoak.core.records import Envelope, Run
from heatsoak.core.spans import check_order
from heatsoak.core.trace import gaps_after
from heatsoak.counters import derived
from heatsoak.results.series import SeriesEntry, SeriesPoints, SeriesWindow
from heatsoak_agent import catalogue
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["runs"], dependencies=[BEFORE_INGEST])


@router.get("/v1/runs/{id}/names")
def list_series(store: StoreDep, run: RunDep) -> list[SeriesEntry]:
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
) -> SeriesWindow:
    """At most `points` of each series. Where readings are merged, `low` and `high` keep the spikes."""
    check_order(from_s, to_s)
    wanted = _wanted(names or [], store.series_names(run.id))
    if len(wanted) > limits.SERIES_PER_QUERY or len(wanted) * points > limits.POINTS_PER_QUERY:
        raise HeatsoakError(
            f"ask for at most {limits.SERIES_PER_QUERY} series, and {limits.POINTS_PER_QUERY} points in all"
        )
    found = derived.overview(store, run, wanted, from_s, to_s, points)
    series = {name: _points(_entry(run, name), found[name]) for name in wanted if name in found}
    return SeriesWindow(
        run=run.id, from_s=from_s, to_s=to_s, series=series, absent=[n for n in wanted if n not in found]
    )


def _wanted(asked: list[str], stored: list[str]) -> list[str]:
    # A capture's counter can have a comma in its name.
    names = [name for text in asked for name in ([text] if text in stored else text.split(",")) if name]
    return list(dict.fromkeys(names)) or [name for name in stored if "." not in name][: limits.SERIES_PER_QUERY]


def _entry(run: Run, name: str) -> SeriesEntry:
    known = catalogue.describe(name)
    estimated = name.startswith("advice.") or name in run.estimated
    return SeriesEntry(
        id=name,
        unit=derived.unit_of(run, name) or known.unit,
        label=known.label,
        meaning=known.meaning,
        provenance="simulated" if run.simulated else "estimated" if estimated else "measured",
    )


def _points(entry: SeriesEntry, envelope: Envelope) -> SeriesPoints:
    t_s = envelope.t_s.round(6)
    before_gaps = np.flatnonzero(gaps_after(t_s))
    return SeriesPoints(
        **vars(entry),
        bucket_s=envelope.bucket_s,
        t_s=t_s.tolist(),
        values=envelope.mean.tolist(),
        low=envelope.low.tolist(),
        high=envelope.high.tolist(),
        gaps=[(t_s[index], t_s[index + 1]) for index in before_gaps],
    )
