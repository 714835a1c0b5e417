"""What the built-in load showed of a device."""

from __future__ import annotations

from fastapi import APIRouter

from heatsoak.api.deps import StoreDep
from heatsoak.results.bench import BenchResult
from heatsoak.services import bench

router = APIRouter(tags=["bench"])


@router.get("/v1/devices/{id}/benches")
def list_benches(store: StoreDep, id: str) -> list[BenchResult]:
    """The device's ten latest benches, newest first, those that failed included."""
    return bench.device_benches(store, store.device(id))
