"""Verdicts, a selection's statistics, comparisons and trends."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query

from heatsoak.analysis.panels import panels
from heatsoak.analysis.recording import throughput_unit
from heatsoak.analysis.stats import window_statistics
from heatsoak.analysis.trends import USUAL_RUNS, trends
from heatsoak.api.deps import RunDep, Seconds, StoreDep
from heatsoak.results.comparison import Comparison
from heatsoak.results.panels import Panel
from heatsoak.results.stats import Statistics
from heatsoak.results.summary import ShownSummary
from heatsoak.results.trends import Trend
from heatsoak.services.verdicts import compare_runs, shown_summary

router = APIRouter(tags=["analysis"])


@router.get("/v1/runs/{id}/summary")
def get_summary(store: StoreDep, run: RunDep) -> ShownSummary:
    """The verdict, what could not be known, and every metric; `figures` has those ready to show."""
    return shown_summary(store, run)


@router.get("/v1/runs/{id}/panels")
def get_panels(run: RunDep) -> list[Panel]:
    """The charts to draw, top to bottom, for those of their series that the run has."""
    return panels(throughput_unit(run))


@router.get("/v1/runs/{id}/stats")
def get_statistics(
    store: StoreDep,
    run: RunDep,
    from_s: Seconds = None,
    to_s: Seconds = None,
    names: Annotated[str, Query(description="Comma-separated; by default, every series with no dot.")] = "",
) -> Statistics:
    """Each series' spread, and the frame and energy metrics, over a stretch of the run."""
    return window_statistics(store, run, from_s, to_s, [name for name in names.split(",") if name])


@router.get("/v1/compare")
def get_comparison(
    store: StoreDep,
    runs: Annotated[str, Query(description="Comma-separated runs or KEY=VALUE tags. The first is the baseline.")] = "",
    side: Annotated[list[str] | None, Query(description="One more side, which may be KEY=VALUE,KEY=VALUE.")] = None,
) -> Comparison:
    """Each metric's difference with its 90% interval, and what makes the comparison unfair."""
    return compare_runs(store, [*filter(None, runs.split(",")), *(side or ())])


@router.get("/v1/trends")
def get_trends(
    store: StoreDep,
    tag: Annotated[list[str] | None, Query(description="KEY=VALUE; repeat it to require several.")] = None,
    model: str | None = None,
    scene: Annotated[str | None, Query(description="The `scene` tag, or else the app's package.")] = None,
    limit: Annotated[
        int, Query(ge=1, le=1_000_000, description="The newest runs of each model and scene.")
    ] = USUAL_RUNS,
) -> list[Trend]:
    """Headline figures of finished runs for each phone model and workload, oldest first, with regressions marked."""
    return trends(store, [pair for text in tag or [] for pair in store.parse_tags(text)], model or None, scene, limit)
