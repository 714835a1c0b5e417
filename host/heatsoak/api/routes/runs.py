"""Runs and their events."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from heatsoak.analysis.summary import cached_summary, summary
from heatsoak.api.deps import RunDep, Seconds, StoreDep
from heatsoak.core import limits
from heatsoak.core.records import Event, Run
from heatsoak.store import NotFound, Store, Unavailable
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["runs"])

Kind = Literal["agent", "log", "capture"]
State = Literal["live", "finished", "lost"]
Name = Annotated[str, StringConstraints(max_length=limits.NAME_CHARACTERS)]
TagName = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_CHARACTERS)]
Text = Annotated[str, StringConstraints(max_length=limits.TEXT_CHARACTERS)]
Time = Annotated[float, Field(ge=-limits.LATEST_T_S, le=limits.LATEST_T_S)]


class RunView(BaseModel):
    id: str
    device: str = Field(description="The device's id.")
    device_name: str
    kind: Kind
    state: State
    name: str
    simulated: bool
    started_at: float = Field(description="Unix time of t_s = 0.")
    duration_s: float
    samples: int = Field(description="Readings stored.")
    tags: dict[str, Any]
    pinned: bool
    parent: str | None = Field(description="For a capture, the run in which it was taken, `offset_s` after its start.")
    offset_s: float | None
    meta: dict[str, Any]
    summary: dict[str, Any] | None


class RunDetail(RunView):
    advice: dict[str, Any] | None
    health: dict[str, Any] | None
    missing: dict[str, Any] | None


class RunChange(BaseModel):
    """What is left out stays as it is. `tags` replaces all of the run's tags."""

    model_config = ConfigDict(extra="forbid")
    name: Name | None = None
    tags: Annotated[dict[TagName, Text], Field(max_length=limits.TAGS_PER_RUN)] | None = None
    pinned: bool | None = None


class NewEvent(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: Annotated[Text, StringConstraints(min_length=1)]
    kind: Literal["note", "marker"] = "note"
    t_s: Time | None = Field(None, description="By default, the run's newest reading.")
    end_s: Time | None = None


@router.get("/v1/runs")
def list_runs(
    store: StoreDep,
    device: Annotated[str | None, Query(description="An id or a name.")] = None,
    tag: Annotated[list[str] | None, Query(description="KEY=VALUE; repeat it to require several.")] = None,
    kind: Annotated[list[Kind] | None, Query(description="By default agent and log, or all with `parent`.")] = None,
    state: State | None = None,
    parent: str | None = None,
    limit: Annotated[int, Query(ge=1, le=limits.RUNS_PER_QUERY)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> list[RunView]:
    """Newest first. A live run's summary may be a little behind, and `meta.facts` is left out."""
    if device is not None:
        with suppress(NotFound):  # An imported log can name a device that has no record.
            device = store.device(device).id
    kinds = kind or (None if parent else ("agent", "log"))
    found = store.runs(device, _tags(tag or []), parent, kinds, limit, offset, state)
    names = store.device_names()
    return [
        RunView(
            **vars(_without_facts(run)),
            device_name=names.get(run.device, run.device),
            summary=_summary(store, run, fresh=False),
        )
        for run in found
    ]


@router.get("/v1/runs/{id}")
def get_run(store: StoreDep, run: RunDep) -> RunDetail:
    documents = store.documents(f"run:{run.id}")
    return RunDetail(
        **vars(run),
        advice=documents.get("advice"),
        health=documents.get("health"),
        missing=documents.get("missing"),
        device_name=store.device_names().get(run.device, run.device),
        summary=_summary(store, run, fresh=run.state != "live"),
    )


@router.patch("/v1/runs/{id}")
def change_run(store: StoreDep, run: RunDep, change: RunChange) -> RunDetail:
    """Name, tag or pin a run. A pinned run's raw values never expire."""
    return get_run(store, store.update_run(run.id, **change.model_dump(exclude_none=True)))


@router.delete("/v1/runs/{id}", status_code=204)
def delete_run(store: StoreDep, run: RunDep, id: str) -> None:
    """Delete a run and its captures, for good. Only its whole id will do, so that a repeat cannot take another."""
    if id != run.id:
        raise HeatsoakError(f"to delete a run, give its whole id: {run.id}")
    store.delete_run(run.id)


@router.get("/v1/runs/{id}/events")
def list_events(
    store: StoreDep,
    run: RunDep,
    kinds: Annotated[str | None, Query(max_length=1000, description="Comma-separated; by default all.")] = None,
    from_s: Seconds = None,
    to_s: Seconds = None,
    limit: Annotated[int, Query(ge=1, le=limits.EVENTS_PER_QUERY)] = 10_000,
) -> list[Event]:
    """Markers, notes, gaps, spans and changes of state or advice that overlap the window, earliest first."""
    return store.events(run.id, kinds.split(",") if kinds else None, from_s, to_s, limit)


@router.post("/v1/runs/{id}/events", status_code=201)
def add_event(store: StoreDep, run: RunDep, new: NewEvent) -> Event:
    """Add a note or a marker."""
    event = Event(run.duration_s if new.t_s is None else new.t_s, new.kind, new.text, new.end_s)
    if event.end_s is not None and event.end_s < event.t_s:
        raise HeatsoakError("end_s is before t_s")
    store.add_events(run.id, [event])
    return event


def _without_facts(run: Run) -> Run:
    return replace(run, meta={key: value for key, value in run.meta.items() if key != "facts"})


def _tags(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise HeatsoakError("write each tag as KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _summary(store: Store, run: Run, fresh: bool) -> dict[str, Any] | None:
    if run.kind == "capture":
        return None
    try:
        return summary(store, run) if fresh else cached_summary(store, run)
    except (NotFound, Unavailable):
        # Deleted just now, or the disk is too full to keep the result; the user needs the list to make room.
        return None
    except Exception:
        # One run's odd data must not hide the others, or stop its own deletion.
        logging.getLogger("heatsoak").exception("heatsoak: cannot summarise run %s", run.id)
        return None
