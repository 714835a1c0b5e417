"""Files dropped on the dashboard: the request's body is the file. Stored captures are placed here too."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict

from heatsoak.api.deps import RunDep, StoreDep
from heatsoak.core import limits
from heatsoak.core.import_request import DecimalMark, ImportOptions, unix_time
from heatsoak.core.parsing import key_and_value
from heatsoak.importers.question import Ambiguous
from heatsoak.results.imported import ImportedRun
from heatsoak.results.imports import Refusal
from heatsoak.services.imports import describe_import
from heatsoak.services.placing import place_capture
from heatsoak.services.uploads import import_upload

router = APIRouter(tags=["imports"])

#: An upload may not take the disk that the store needs.
SPARE_DISK_BYTES = 256 << 20
_RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}
#: Uploads are read one at a time, so that many at once need no more memory than the largest.
_TURNS: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()

Number = Annotated[float | None, Query(allow_inf_nan=False)]
Name = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS)]


class Place(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    #: By default the run that the capture's clocks fit, or with `offset_s` the run that it is in.
    run: str | None = None
    offset_s: float | None = None


@router.post(
    "/v1/imports",
    status_code=201,
    openapi_extra=_RAW_BODY,
    response_model=ImportedRun,
    responses={400: {"model": Refusal}},
)
async def import_file(
    request: Request,
    store: StoreDep,
    filename: Annotated[str, Query(min_length=1, max_length=255)],
    run: str | None = None,
    offset_s: Number = None,
    device: Name = None,
    name: Name = None,
    tag: Annotated[list[str] | None, Query(description="KEY=VALUE; repeatable.")] = None,
    ambient_c: Number = None,
    date: Annotated[str | None, Query(description="When it began, in ISO 8601. With no zone, the host's.")] = None,
    modified_at: Annotated[
        float | None,
        Query(
            ge=0, le=limits.LATEST_START, description="The file's own Unix time, which dates a log that has no date."
        ),
    ] = None,
    skip_repeated: Annotated[bool, Query(description="Reply with the earlier run if the file is known.")] = False,
    column: Annotated[list[str] | None, Query(description="SERIES=COLUMN[:UNIT]; repeatable.")] = None,
    interval_s: Number = None,
    decimal_mark: DecimalMark | None = None,
    part: str | None = None,
    limit_c: Number = None,
    gpu: Name = None,
    shader_cores: int | None = None,
) -> ImportedRun | JSONResponse:
    """Store a log as a run, or align a capture with its run. The parameters are the flags of `heatsoak import`.

    The reply is the run, with `warnings`. The refusal of an ambiguous file has a `question` and a `preview`.
    """
    options = ImportOptions(
        run=run or None,
        offset_s=offset_s,
        device=device or None,
        name=name or None,
        tags=dict(map(key_and_value, tag or ())),
        ambient_c=ambient_c,
        started_at=unix_time(date) if date else None,
        skip_repeated=skip_repeated,
        columns=column or (),
        interval_s=interval_s,
        decimal_mark=decimal_mark,
        part=part or None,
        limit_c=limit_c,
        gpu=gpu or None,
        shader_cores=shader_cores,
    )
    with tempfile.TemporaryDirectory(prefix="heatsoak-upload-") as folder:
        path = Path(folder) / _plain_name(filename)
        await _receive(request, path)
        if modified_at is not None:
            os.utime(path, (modified_at, modified_at))
        try:
            async with _TURNS.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                imported = await run_in_threadpool(import_upload, store, path, options)
        except Ambiguous as doubt:
            refusal = Refusal(detail=str(doubt), question=doubt.question, preview=doubt.preview)
            return JSONResponse(refusal.model_dump(mode="json"), 400)
    return await run_in_threadpool(describe_import, store, imported)


@router.put("/v1/runs/{id}/placement")
def place(store: StoreDep, capture: RunDep, where: Place) -> ImportedRun:
    """Place a stored capture in a run, or move it. No copy is made."""
    return describe_import(store, place_capture(store, capture, where.run or None, where.offset_s))


def _plain_name(filename: str) -> str:
    """The last part of the name, in a form that every file system takes."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", filename)[-1]).strip(". ")
    return name.encode(errors="replace")[-200:].decode(errors="ignore") or "upload"


async def _receive(request: Request, path: Path) -> None:
    room = min(limits.UPLOAD_BODY_BYTES, shutil.disk_usage(path.parent).free - SPARE_DISK_BYTES)
    too_large = HTTPException(413, f"this host takes uploads of up to {max(room, 0) >> 20} MiB; use 'heatsoak import'")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > room:
        raise too_large
    with path.open("wb") as file:
        async for chunk in request.stream():
            if file.tell() + len(chunk) > room:
                raise too_large
            await run_in_threadpool(file.write, chunk)
