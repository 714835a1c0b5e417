"""What routes ask for in their signatures."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Path, Query, Request

from heatsoak.core.records import Run
from heatsoak.store import Store


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


StoreDep = Annotated[Store, Depends(_store)]


def _run(store: StoreDep, id: Annotated[str, Path(description='An id, its start, a name, or "latest".')]) -> Run:
    return store.run(id)


async def _before_ingest(request: Request) -> AsyncIterator[None]:
    with request.app.state.intake.read_priority.taken():
        yield


#: For the `dependencies` of a short read that someone is waiting for.
BEFORE_INGEST = Depends(_before_ingest)
#: The run named by `{id}` in the path.
RunDep = Annotated[Run, Depends(_run)]
#: An optional time in the query, in seconds since the run began.
Seconds = Annotated[float | None, Query(allow_inf_nan=False)]
