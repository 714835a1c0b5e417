"""The fleet for Prometheus."""

from __future__ import annotations

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from heatsoak.api.deps import StoreDep
from heatsoak.exports.prometheus import exposition

router = APIRouter(tags=["exports"])


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(store: StoreDep) -> PlainTextResponse:
    """Each live phone's newest readings and advice, and the soaks' state and results, in Prometheus's text format."""
    return PlainTextResponse(exposition(store), media_type="text/plain; version=0.0.4; charset=utf-8")
