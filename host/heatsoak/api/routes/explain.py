"""What bounds an interval of a run or capture."""

from fastapi import APIRouter

from heatsoak.analysis.explain import explain
from heatsoak.api.deps import RunDep, Seconds, StoreDep
from heatsoak.results.explain import Explanation

router = APIRouter(tags=["analysis"])


@router.get("/v1/runs/{id}/explain")
def explain_interval(store: StoreDep, run: RunDep, from_s: Seconds = None, to_s: Seconds = None) -> Explanation:
    """The bound, findings in plain words with the numbers that they used, and the thresholds."""
    return explain(store, run, from_s, to_s)
