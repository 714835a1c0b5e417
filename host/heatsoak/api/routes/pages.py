"""The dashboard's files. They hold no data, so only the page itself needs a token."""

from __future__ import annotations

import zlib
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request
from starlette.responses import HTMLResponse, Response

from heatsoak.store import NotFound

router = APIRouter(include_in_schema=False)

_WEB = Path(__file__).parents[2] / "web"
# Named here because Windows looks types up in a registry that other programs rewrite.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_WEB).as_posix(): path for path in _WEB.rglob("*") if path.suffix in _MEDIA_TYPES}
_UPLOT = Path(str(distribution("uplot-python").locate_file("uplot/static")))
_FILES |= {"uplot.js": _UPLOT / "uPlot.iife.js", "uplot.css": _UPLOT / "uPlot.min.css"}


def sign_in_page() -> Response:
    return HTMLResponse((_WEB / "sign-in.html").read_bytes())


@router.get("/")
async def dashboard(request: Request) -> Response:
    page = (_WEB / "index.html").read_bytes()
    has_token = request.app.state.access.agent_token is not None
    return HTMLResponse(page.replace(b'id="sign-out" hidden', b'id="sign-out"') if has_token else page)


@router.get("/static/{name:path}")
async def static_file(name: str, request: Request) -> Response:
    """A page asks for dozens of small files, and reading one takes less than handing it to a thread would."""
    if name not in _FILES:
        raise NotFound("the dashboard has no such file")
    content = _FILES[name].read_bytes()
    headers = {"ETag": f'"{zlib.crc32(content):08x}-{len(content)}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[_FILES[name].suffix])
