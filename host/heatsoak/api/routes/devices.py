"""The fleet as it is now, and devices' tokens."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, Query

from heatsoak.api.deps import StoreDep
from heatsoak.results.devices import Device, DeviceAdvice, DeviceDetail, NewToken, Token
from heatsoak.services import fleet
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["devices"])


@router.get("/v1/devices")
def list_devices(store: StoreDep, order: Literal["name", "trouble"] = "name") -> list[Device]:
    """Every device, with its newest values and advice."""
    return fleet.devices(store, by_trouble=order == "trouble")


@router.get("/v1/devices/{id}")
def get_device(store: StoreDep, id: str) -> DeviceDetail:
    """One device, by id or name, with every newest value and what is known about it."""
    return fleet.device(store, id)


@router.delete("/v1/devices/{id}", status_code=204)
def remove_device(
    store: StoreDep,
    id: str,
    with_runs: Annotated[bool, Query(description="Delete its runs too; otherwise any run makes it 409.")] = False,
) -> None:
    """Remove a device with its profile and tokens. 409 if its agent is still sending, or one of its runs is pinned."""
    if id != (whole := store.device(id).id):
        raise HeatsoakError(f"to remove a device, give its id: {whole}")
    fleet.remove(store, id, with_runs)


@router.get("/v1/devices/{id}/budget")
def get_budget(store: StoreDep, id: str) -> DeviceAdvice:
    """The newest advice that the device's agent has sent. `age_s` counts from its last batch."""
    return fleet.advice(store, id)


@router.post("/v1/devices/{id}/tokens", status_code=201)
def issue_token(store: StoreDep, id: str) -> NewToken:
    """A token that writes only the open runs of the device with this id. The agents' shared token may ask for one."""
    return fleet.issue_token(store, id)


@router.get("/v1/tokens")
def list_tokens(store: StoreDep) -> list[Token]:
    return fleet.tokens(store)


@router.delete("/v1/tokens/{id}", status_code=204)
def revoke_token(store: StoreDep, id: str) -> None:
    """Revoke a device's token. A device's token may revoke itself."""
    store.revoke_token(id)
