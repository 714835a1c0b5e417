"""Runs, their events and their notes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from heatsoak.api.deps import RunDep, Seconds, StoreDep
from heatsoak.core import limits
from heatsoak.core.records import Event, Kind, Note, State
from heatsoak.results.runs import NewEvent, NoteChange, Ranking, RunChange, RunDetail, RunPage, RunView
from heatsoak.services import runs
from heatsoak.store import RunQuery
from heatsoak.store.query import Order
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["runs"])

NoteId = Annotated[int, Path(ge=0, le=2**62)]
_SEARCH = (
    "KEY=VALUE is an exact tag, or an exact `device` or `model`. A phone's whole name means that phone. "
    "Any other word must begin a word of the run's name, tags, app, file or phone, or begin its id."
)


@dataclass(frozen=True)
class _Page:
    query: RunQuery
    limit: int
    offset: int
    worst: Ranking | None


def _page(
    store: StoreDep,
    q: Annotated[str, Query(max_length=1000, description=_SEARCH)] = "",
    device: Annotated[str | None, Query(description="An id or a name.")] = None,
    model: str | None = None,
    tag: Annotated[list[str] | None, Query(description="KEY=VALUE; repeat it, or use commas, for several.")] = None,
    kind: Annotated[list[Kind] | None, Query(description="By default agent and log, or all with `parent`.")] = None,
    state: State | None = None,
    parent: str | None = None,
    pinned: bool | None = None,
    since: Annotated[
        float | None, Query(allow_inf_nan=False, description="Started at this Unix time or later.")
    ] = None,
    before: Annotated[float | None, Query(allow_inf_nan=False, description="Started before this Unix time.")] = None,
    order: Order = "started_at",
    descending: bool = True,
    worst: Annotated[Ranking | None, Query(description="Lowest first by this figure. It reads every match.")] = None,
    limit: Annotated[int, Query(ge=1, le=limits.RUNS_PER_QUERY)] = 100,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> _Page:
    chosen = RunQuery(
        device=device,
        model=model,
        parent=parent,
        pinned=pinned,
        kinds=kind or (None if parent else RunQuery.kinds),
        states=[state] if state else None,
        since=since,
        before=before,
        text=q,
        order=order,
        descending=descending,
    )
    return _Page(runs.query(store, chosen, tag or []), limit, offset, worst)


PageDep = Annotated[_Page, Depends(_page)]


@router.get("/v1/runs")
def list_runs(store: StoreDep, page: PageDep, request: Request, response: Response) -> list[RunView]:
    """Newest first. A live run's summary may be a little behind, and `meta.facts` is left out.

    If more runs match, a `Link` header with `rel="next"` leads to them.
    """
    found = _without_facts(runs.find(store, page.query, page.limit, page.offset, page.worst))
    if len(found) == page.limit and store.find_runs(page.query, 1, page.offset + page.limit):
        response.headers["Link"] = (
            f'<?{request.url.include_query_params(offset=page.offset + page.limit).query}>; rel="next"'
        )
    return found


@router.get("/v1/search")
def search_runs(store: StoreDep, page: PageDep) -> RunPage:
    """A page of runs as `/v1/runs` gives it, with the number that match in the whole store."""
    found = _without_facts(runs.find(store, page.query, page.limit, page.offset, page.worst))
    is_last = len(found) < page.limit and (found or not page.offset)
    total = page.offset + len(found) if is_last else store.count_runs(page.query)
    return RunPage(total=total, offset=page.offset, runs=found)


@router.get("/v1/runs/{id}")
def get_run(store: StoreDep, run: RunDep) -> RunDetail:
    return runs.describe(store, run)


@router.patch("/v1/runs/{id}")
def change_run(store: StoreDep, run: RunDep, change: RunChange) -> RunDetail:
    """Name, tag or pin a run, or say where and when it was made. A pinned run's raw values never expire."""
    return runs.describe(store, runs.change(store, run, change))


@router.delete("/v1/runs/{id}", status_code=204)
def delete_run(
    store: StoreDep,
    run: RunDep,
    id: str,
    unless_pinned: Annotated[bool, Query(description="Answer 409 if it, or a capture in it, is pinned.")] = False,
) -> None:
    """Delete a run and its captures, for good. Only its whole id will do, so that a repeat cannot take another."""
    if id != run.id:
        raise HeatsoakError(f"to delete a run, give its whole id: {run.id}")
    runs.delete(store, [run], unless_pinned)


@router.get("/v1/runs/{id}/events")
def list_events(
    store: StoreDep,
    run: RunDep,
    response: Response,
    kinds: Annotated[str | None, Query(max_length=1000, description="Comma-separated; by default all.")] = None,
    from_s: Seconds = None,
    to_s: Seconds = None,
    limit: Annotated[int, Query(ge=1, le=limits.EVENTS_PER_QUERY)] = 10_000,
) -> list[Event]:
    """Markers, notes, gaps, spans and changes of state or advice that overlap the window, earliest first.

    If there are more than `limit`, the header `X-Heatsoak-More-From-S` has the time of the first one left out.
    """
    found = store.events(run.id, kinds.split(",") if kinds else None, from_s, to_s, limit + 1)
    if len(found) > limit:
        response.headers["X-Heatsoak-More-From-S"] = str(found.pop().t_s)
    return found


@router.post("/v1/runs/{id}/events", status_code=201)
def add_event(store: StoreDep, run: RunDep, new: NewEvent) -> Event:
    """Add a note or a marker. One that the run already has, word for word and at that time, is not added again."""
    return runs.add_event(store, run, new)


@router.get("/v1/runs/{id}/notes")
def list_notes(store: StoreDep, run: RunDep) -> list[Note]:
    """All of the run's notes, earliest first."""
    return store.notes(run.id)


@router.patch("/v1/runs/{id}/notes/{note}")
def change_note(store: StoreDep, run: RunDep, note: NoteId, change: NoteChange) -> Note:
    return runs.change_note(store, run, note, change)


@router.delete("/v1/runs/{id}/notes/{note}", status_code=204)
def delete_note(store: StoreDep, run: RunDep, note: NoteId) -> None:
    store.remove_note(run.id, note)


def _without_facts(views: list[RunView]) -> list[RunView]:
    for view in views:
        view.meta.pop("facts", None)
    return views
