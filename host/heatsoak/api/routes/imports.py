"""Files dropped on the dashboard: the request's body is the file."""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool

from heatsoak.analysis.listing import describe_import
from heatsoak.api.deps import StoreDep
from heatsoak.core import limits
from heatsoak.core.import_request import ImportOptions
from heatsoak.importers import default_flags, importer_for
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

router = APIRouter(tags=["imports"])

#: An upload may not take the disk that the store needs.
SPARE_DISK_BYTES = 256 << 20
_RAW_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


@router.post("/v1/imports", status_code=201, openapi_extra=_RAW_BODY)
async def import_file(
    request: Request,
    store: StoreDep,
    filename: Annotated[str, Query(min_length=1, max_length=255)],
    run: str | None = None,
    offset_s: Annotated[float | None, Query(allow_inf_nan=False)] = None,
    device: str | None = None,
    ambient_c: Annotated[float | None, Query(allow_inf_nan=False)] = None,
    column: Annotated[list[str] | None, Query(description="As `heatsoak import --column`.")] = None,
) -> dict[str, Any]:
    """Store a log as a run, or align a capture with its run. The reply is the new run, with `warnings`."""
    flags = {**default_flags(), "columns": column or []}
    options = ImportOptions(run=run or None, offset_s=offset_s, device=device or None, ambient_c=ambient_c, flags=flags)
    with tempfile.TemporaryDirectory(prefix="heatsoak-upload-") as folder:
        path = Path(folder) / _plain_name(filename)
        await _receive(request, path)
        return await run_in_threadpool(_load, path, store, options)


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


def _load(path: Path, store: Store, options: ImportOptions) -> dict[str, Any]:
    try:
        return describe_import(store, importer_for(path).load(path, store, options))
    except HeatsoakError as error:
        # The user knows the file by its name, not by our temporary folder.
        error.args = (str(error).replace(str(path), path.name),)
        raise
