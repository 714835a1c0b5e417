"""A run's captures. Each is a run itself, so its series and events come from the ordinary run routes."""

from __future__ import annotations

from fastapi import APIRouter

from heatsoak.api.deps import RunDep, StoreDep
from heatsoak.captures.compare import compare_captures
from heatsoak.captures.describing import captures_of
from heatsoak.results.captures import CaptureComparison, CaptureView

router = APIRouter(tags=["captures"])


@router.get("/v1/runs/{id}/captures")
def list_captures(run: RunDep, store: StoreDep) -> list[CaptureView]:
    """Each capture with its place in the run (run `t_s` = capture `t_s` + `offset_s`) and the state it was taken in."""
    return captures_of(store, run)


@router.get("/v1/captures/compare")
def compare_two_captures(a: str, b: str, store: StoreDep) -> CaptureComparison:
    """Two captures per frame, which tells a lower clock from more work."""
    return compare_captures(store, store.run(a), store.run(b))
