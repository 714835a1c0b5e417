"""Whether the host can do its job. This is open to anyone, so it says nothing more."""

from __future__ import annotations

from fastapi import APIRouter, Request
from pydantic import BaseModel

from heatsoak.store import Unavailable
from heatsoak_agent import __version__

router = APIRouter(tags=["host"])


class Health(BaseModel):
    status: str
    version: str


@router.get("/healthz")
def health(request: Request) -> Health:
    """200 if agents' data can be stored now, 503 if not."""
    try:
        request.app.state.intake.check_health()
    except Unavailable:
        raise Unavailable("the store does not answer, or cannot be written") from None
    return Health(status="ok", version=__version__)
