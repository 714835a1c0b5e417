"""The build report."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from heatsoak.analysis.gate import Rules
from heatsoak.analysis.quality import Validity
from heatsoak.api.deps import StoreDep
from heatsoak.exports import REPORTS
from heatsoak.exports.build_report import render_build
from heatsoak.exports.rendering import CONTENT_SECURITY_POLICY
from heatsoak.results.builds import BuildReport
from heatsoak.services.builds import build_report

router = APIRouter(tags=["analysis"])

Count = Annotated[int, Query(ge=0)]
_OTHER_FORMATS: dict[str, object] = {
    kind.media_type.partition(";")[0]: {} for name, kind in REPORTS.items() if name != "json"
}


@router.get("/v1/builds/report", response_model=BuildReport, responses={200: {"content": _OTHER_FORMATS}})
def get_build_report(
    store: StoreDep,
    request: Request,
    runs: Annotated[str, Query(description="The build's tags, as KEY=VALUE,KEY=VALUE; or one run.")],
    baseline: Annotated[list[str] | None, Query(description="Tags, a run, or previous[:N]; repeatable.")] = None,
    format: Literal["json", "html", "md", "text"] = "json",
    allow_crashes: Count = 0,
    allow_hangs: Count = 0,
    min_duration_s: Annotated[float, Query(ge=0, allow_inf_nan=False)] = Validity.min_duration_s,
) -> Response:
    """Each model and scene of a build against its baseline, worst first. A bad build is still a reply of 200."""
    rules = Rules(validity=Validity(min_duration_s), allowed={"crashes": allow_crashes, "hangs": allow_hangs})
    report = build_report(store, runs, baseline or (), rules)
    # A page's links are relative, so that they also work behind a proxy. Text is read elsewhere.
    text = render_build(report, format, "../.." if format == "html" else str(request.base_url))
    headers = {"Content-Security-Policy": CONTENT_SECURITY_POLICY}
    return Response(text, media_type=REPORTS[format].media_type, headers=headers)
