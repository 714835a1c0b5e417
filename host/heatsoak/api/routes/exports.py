"""Reports and files to download."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from heatsoak.api.deps import RunDep, StoreDep
from heatsoak.exports import EXPORTS, REPORTS, export, file_name
from heatsoak.exports.rendering import CONTENT_SECURITY_POLICY
from heatsoak.exports.report import render
from heatsoak.results.report import RunReport

router = APIRouter(tags=["exports"])

CHUNK_BYTES = 1 << 20


@router.get(
    "/v1/runs/{id}/report",
    response_class=Response,
    responses={
        200: {"model": RunReport, "content": {kind.media_type.partition(";")[0]: {} for kind in REPORTS.values()}}
    },
)
def get_report(store: StoreDep, run: RunDep, format: Literal["html", "md", "json", "text"] = "html") -> Response:
    """The run's report. The HTML is one file that needs nothing else."""
    headers = {
        "Content-Disposition": f'inline; filename="{file_name(run, REPORTS[format])}"',
        "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    }
    return Response(render(store, run, format), media_type=REPORTS[format].media_type, headers=headers)


@router.get(
    "/v1/runs/{id}/export",
    response_class=Response,
    responses={200: {"content": {kind.media_type.partition(";")[0]: {} for kind in EXPORTS.values()}}},
)
def get_export(
    store: StoreDep,
    run: RunDep,
    format: Literal["csv", "parquet", "perfetto", "archive"] = "csv",
    names: Annotated[str, Query(description="Comma-separated series; by default all.")] = "",
) -> Response:
    """The run as a table, a Perfetto trace, or an archive that another host imports without loss."""
    # The folder removes itself once nothing refers to it, even if the client leaves half-way.
    folder = tempfile.TemporaryDirectory(prefix="heatsoak-export-", ignore_cleanup_errors=True)
    path = Path(folder.name) / file_name(run, EXPORTS[format])
    try:
        export(store, run, format, path, [name for name in names.split(",") if name])
    except BaseException:
        folder.cleanup()
        raise

    def chunks() -> Iterator[bytes]:
        with folder, path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    headers = {"Content-Disposition": f'attachment; filename="{path.name}"', "Content-Length": str(path.stat().st_size)}
    return StreamingResponse(chunks(), media_type=EXPORTS[format].media_type, headers=headers)
