"""The agents' routes: their data in, their program out."""

from __future__ import annotations

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from heatsoak import zipapp
from heatsoak.store.text import to_json
from heatsoak_agent.link import wire

router = APIRouter(tags=["agents"])

_BINARY = {"schema": {"type": "string", "format": "binary"}}


class Refused(BaseModel):
    run: str | None
    seq: int | None
    reason: str
    stop: Literal["taken", "finished", "copied"] | None = Field(
        default=None, description="Why no later batch of this agent will be added to that run either."
    )


class Command(BaseModel):
    """Something for the agent to do. Each kind has further fields of its own."""

    model_config = ConfigDict(extra="allow")
    id: str
    kind: str


class Offer(BaseModel):
    revision: int | str | None
    document: dict[str, Any] | None = Field(description="The profile, as the agent's model keeps it.")


class Acknowledgement(BaseModel):
    """`acked` has, for each run, the highest batch number that the agent may now forget, refused ones included."""

    acked: dict[str, int]
    refused: list[Refused]
    commands: list[Command]
    profile: Offer | None = None


@router.post(
    "/v1/ingest",
    response_model=Acknowledgement,
    openapi_extra={"requestBody": {"required": True, "content": {wire.CONTENT_TYPE: _BINARY}}},
)
async def ingest(request: Request) -> Response:
    """Store msgpack batches. The reply comes once they are on disk, and any of them may be sent again."""
    encoding = request.headers.get("content-encoding", "").strip().lower()
    revision = request.headers.get(wire.PROFILE_HEADER)
    ack = await request.app.state.intake.accept(request.stream(), encoding, revision, request.scope["sender"])
    return Response(to_json(ack), media_type="application/json")


@router.get("/agent.pyz", response_class=Response, responses={200: {"content": {"application/zip": _BINARY}}})
def agent_zipapp() -> Response:
    """The agent that matches this host, as one file for any Python from 3.11 on."""
    headers = {"Content-Disposition": 'attachment; filename="agent.pyz"'}
    return Response(zipapp.build(), headers=headers, media_type="application/zip")
