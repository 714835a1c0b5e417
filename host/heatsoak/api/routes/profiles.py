"""Device profiles, what-if questions and the budget table."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from heatsoak.api.deps import RunDep, StoreDep
from heatsoak.profiles import budgets, refit, view
from heatsoak.profiles.what_if import Question, what_if

router = APIRouter(tags=["profiles"])
background = refit.keep_fitted


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    included: bool = Field(description="True also overrules the run's being invalid.")


@router.get("/v1/devices/{id}/profile")
def get_profile(store: StoreDep, id: str) -> dict[str, Any]:
    """The fitted constants, what each app can hold by room temperature, and which runs count."""
    return view.describe(store, store.device(id))


@router.delete("/v1/devices/{id}/profile")
def reset_profile(store: StoreDep, id: str) -> dict[str, Any]:
    """Start afresh: the runs so far are kept but no longer count, and the agent forgets what it learned."""
    device = store.device(id)
    refit.reset(store, device)
    return view.describe(store, device)


@router.put("/v1/runs/{id}/profile")
def choose_run(store: StoreDep, run: RunDep, choice: Choice) -> dict[str, Any]:
    """Exclude the run from its device's profile, or include it. Answers with the profile, fitted again."""
    return view.describe(store, refit.set_included(store, run, choice.included))


@router.get("/v1/runs/{id}/what-if")
def get_what_if(
    store: StoreDep,
    run: RunDep,
    warmer_c: Annotated[float | None, Query(description="Added to the run's room; negative is cooler.")] = None,
    ambient_c: Annotated[float | None, Query(description="The room, if the run's own was stated.")] = None,
    minutes: Annotated[float | None, Query(description="The session's length; by default, endless.")] = None,
    gpu_work: Annotated[float | None, Query(description="Multiplies the GPU's work: 0.8 is 20% less.")] = None,
) -> dict[str, Any]:
    """This run's content in other conditions, with 90% intervals."""
    return what_if(store, run, Question(warmer_c, ambient_c, minutes, gpu_work))


@router.get("/v1/budgets")
def get_budget_table(store: StoreDep, model: str | None = None, simulated: bool = False) -> dict[str, Any]:
    """Budgets for each phone model, room and session length, for a game to ship without the agent."""
    return budgets.budget_table(store, simulated, model)
