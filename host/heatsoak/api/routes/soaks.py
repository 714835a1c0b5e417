"""Nights, and the log that a soak kept."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Path, Query

from heatsoak.api.deps import RunDep, StoreDep
from heatsoak.results.night import Night
from heatsoak.results.soak import KeptLog
from heatsoak.store import soaks

router = APIRouter(tags=["soaks"])


@router.get("/v1/nights")
def list_nights(store: StoreDep, limit: Annotated[int, Query(ge=1, le=100)] = 10) -> list[Night]:
    """The nights that `heatsoak soak --plan` ran or is running, newest first."""
    return [soaks.night(store, heading.id) for heading in soaks.night_headings(store)[:limit]]


@router.get("/v1/nights/{id}")
def get_night(store: StoreDep, id: Annotated[str, Path(description='An id, or "latest".')]) -> Night:
    """Each planned run, with its state and why it did not run."""
    return soaks.night(store, id)


@router.get("/v1/runs/{id}/log")
def get_log(store: StoreDep, run: RunDep) -> KeptLog:
    """The lines of logcat around each crash, ANR and hang."""
    return soaks.kept_log(store, run.id)
