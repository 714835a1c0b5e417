"""Verdicts, a selection's statistics, comparisons and trends."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Query

from heatsoak.analysis.comparison import compare
from heatsoak.analysis.metrics import figures
from heatsoak.analysis.refresh import keep_fresh
from heatsoak.analysis.selection import judged
from heatsoak.analysis.stats import window_statistics
from heatsoak.analysis.trends import trends
from heatsoak.api.deps import RunDep, Seconds, StoreDep
from heatsoak.core import limits
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["analysis"])
background = keep_fresh


@router.get("/v1/runs/{id}/summary")
def get_summary(store: StoreDep, run: RunDep) -> dict[str, Any]:
    """The verdict, what could not be known, and every metric; `figures` has those ready to show."""
    summary = judged(store, run).summary
    return summary | {"figures": figures(summary)}


@router.get("/v1/runs/{id}/stats")
def get_statistics(
    store: StoreDep,
    run: RunDep,
    from_s: Seconds = None,
    to_s: Seconds = None,
    names: Annotated[str, Query(description="Comma-separated; by default, every series with no dot.")] = "",
) -> dict[str, Any]:
    """Each series' spread, and the frame and energy metrics, over a stretch of the run."""
    wanted = [name for name in names.split(",") if name]
    if len(wanted) > limits.SERIES_PER_QUERY:
        raise HeatsoakError(f"ask for at most {limits.SERIES_PER_QUERY} series at once")
    return window_statistics(store, run, from_s, to_s, wanted)


@router.get("/v1/compare")
def get_comparison(
    store: StoreDep,
    runs: Annotated[str, Query(description="Comma-separated runs or KEY=VALUE tags. The first is the baseline.")],
) -> dict[str, Any]:
    """Each metric's difference with its 90% interval, and what makes the comparison unfair."""
    return compare(store, [reference for reference in runs.split(",") if reference])


@router.get("/v1/trends")
def get_trends(
    store: StoreDep,
    tag: Annotated[list[str] | None, Query(description="KEY=VALUE; repeat it to require several.")] = None,
    model: str | None = None,
) -> list[dict[str, Any]]:
    """Headline figures of finished runs for each phone model and workload, oldest first, with regressions marked."""
    pairs = [text.partition("=") for text in tag or []]
    if not all(equals for _, equals, _ in pairs):
        raise HeatsoakError("write each tag as KEY=VALUE")
    return trends(store, {key: value for key, _, value in pairs}, model or None)
