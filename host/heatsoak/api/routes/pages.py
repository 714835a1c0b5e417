"""The dashboard's files. They hold no data, so only the page itself needs a token."""

from __future__ import annotations

import zlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request
from starlette.responses import HTMLResponse, Response

from heatsoak.api.bundle import bundle
from heatsoak.store import NotFound

router = APIRouter(include_in_schema=False)

_WEB = Path(__file__).parents[2] / "web"
# Named here because Windows looks types up in a registry that other programs rewrite.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_WEB).as_posix(): path for path in _WEB.rglob("*") if path.suffix in _MEDIA_TYPES}
_STYLES = [_WEB / f"css/{name}.css" for name in ("theme", "layout", "charts", "lists")]


def sign_in_page() -> Response:
    return HTMLResponse((_WEB / "sign-in.html").read_bytes())


@router.get("/")
async def dashboard(request: Request) -> Response:
    page = (_WEB / "index.html").read_bytes()
    has_token = request.app.state.access.agent_token is not None
    return HTMLResponse(page.replace(b'id="sign-out" hidden', b'id="sign-out"') if has_token else page)


@router.get("/static/{name:path}")
async def static_file(name: str, request: Request) -> Response:
    content, tag = _static(name)
    headers = {"ETag": tag}
    if name == "icon.svg":
        # A browser asks for the icon whenever the address changes, which it does at every zoom.
        headers["Cache-Control"] = "private, max-age=86400"
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@cache
def _static(name: str) -> tuple[bytes, str]:
    """The content and its ETag."""
    if name == "dashboard.js":
        content = bundle(_WEB / "js", "main.js").encode()
    elif name == "dashboard.css":
        content = b"\n".join(path.read_bytes() for path in (files("heatsoak_data") / "uPlot.min.css", *_STYLES))
    elif name == "uplot.js":
        content = (files("heatsoak_data") / "uPlot.iife.js").read_bytes()
    elif name in _FILES:
        content = _FILES[name].read_bytes()
    else:
        raise NotFound("the dashboard has no such file")
    return content, f'"{zlib.crc32(content):08x}-{len(content)}"'
