"""Device profiles, what-if questions and the budget table."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from heatsoak.api.deps import RunDep, StoreDep
from heatsoak.exports import budgets
from heatsoak.exports.budget_formats import BUDGETS, DESIGN_ROOM_C
from heatsoak.results.budgets import BudgetTable
from heatsoak.results.profiles import DeviceProfile, WhatIf
from heatsoak.services import profiles

router = APIRouter(tags=["profiles"])


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    included: bool = Field(description="True also overrules the run's being invalid.")


@router.get("/v1/devices/{id}/profile")
def get_profile(store: StoreDep, id: str) -> DeviceProfile:
    """The fitted constants, the governor's curve, what each app can hold by room temperature, and which runs count."""
    return profiles.show_profile(store, store.device(id))


@router.delete("/v1/devices/{id}/profile")
def reset_profile(store: StoreDep, id: str) -> DeviceProfile:
    """Start afresh: the runs so far are kept but no longer count, and the agent forgets what it learned."""
    return profiles.reset_profile(store, store.device(id))


@router.put("/v1/runs/{id}/profile")
def choose_run(store: StoreDep, run: RunDep, choice: Choice) -> DeviceProfile:
    """Exclude the run from its device's profile, or include it. Answers with the profile, fitted again."""
    return profiles.choose_run(store, run, choice.included)


@router.get("/v1/runs/{id}/what-if")
def get_what_if(
    store: StoreDep,
    run: RunDep,
    warmer_c: Annotated[float | None, Query(description="Added to the run's room; negative is cooler.")] = None,
    ambient_c: Annotated[float | None, Query(description="The room's temperature.")] = None,
    minutes: Annotated[float | None, Query(description="The session's length; by default, endless.")] = None,
    gpu_work: Annotated[float | None, Query(description="Multiplies the GPU's work: 0.8 is 20% less.")] = None,
) -> WhatIf:
    """This run's content in other conditions, with 90% intervals."""
    return profiles.what_if(store, run, profiles.Question(warmer_c, ambient_c, minutes, gpu_work))


@router.get("/v1/budgets", response_model=BudgetTable, responses={200: {"content": {"text/csv": {}, "text/plain": {}}}})
def get_budget_table(
    store: StoreDep,
    model: str | None = None,
    simulated: bool = False,
    app: str | None = None,
    format: Literal["json", "csv", "unreal"] = "json",
    ambient_c: Annotated[float, Query(description="The room, for CSV and Unreal.")] = DESIGN_ROOM_C,
    minutes: Annotated[float | None, Query(description="The session, for CSV and Unreal; by default endless.")] = None,
) -> Response:
    """Budgets for each phone model, scene, room and session length, for a game to ship without the agent."""
    text = budgets.render(profiles.budget_table(store, simulated, model, app), format, ambient_c, minutes)
    return Response(text, media_type=BUDGETS[format].media_type)
