"""NX's activity in a stretch of a run."""

from typing import Annotated

from fastapi import APIRouter, Query

from heatsoak.api.deps import RunDep, Seconds, StoreDep
from heatsoak.nx import GROUPINGS
from heatsoak.nx.activity import nx_activity
from heatsoak.results.nx import NxActivity

router = APIRouter(tags=["analysis"])

Grouping = Annotated[str, Query(pattern=f"^({'|'.join(GROUPINGS)})$")]


@router.get("/v1/runs/{id}/nx")
def nx_in_interval(
    store: StoreDep, run: RunDep, from_s: Seconds = None, to_s: Seconds = None, group_by: Grouping = GROUPINGS[0]
) -> NxActivity:
    """Counters, graph dispatches, operations and where to look. Each figure has its `source`."""
    return nx_activity(store, run, from_s, to_s, group_by)
