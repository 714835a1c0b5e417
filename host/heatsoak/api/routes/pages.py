"""The dashboard's files. They hold no data, so only the page itself needs a token."""

from __future__ import annotations

from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request
from starlette.responses import FileResponse, HTMLResponse, Response

from heatsoak.store import NotFound

router = APIRouter(include_in_schema=False)

_WEB = Path(__file__).parents[2] / "web"
# Named here because Windows looks types up in a registry that other programs rewrite.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_WEB).as_posix(): path for path in _WEB.rglob("*") if path.suffix in _MEDIA_TYPES}


def sign_in_page() -> Response:
    return HTMLResponse((_WEB / "sign-in.html").read_bytes())


@router.get("/")
async def dashboard(request: Request) -> Response:
    page = (_WEB / "index.html").read_bytes()
    has_token = request.app.state.access.agent_token is not None
    return HTMLResponse(page.replace(b'id="sign-out" hidden', b'id="sign-out"') if has_token else page)


@router.get("/static/plotly.js")
def chart_library() -> Response:
    path = str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))
    return FileResponse(path, media_type="text/javascript", headers={"Cache-Control": "private, max-age=86400"})


@router.get("/static/{name:path}")
def static_file(name: str) -> Response:
    if name not in _FILES:
        raise NotFound("the dashboard has no such file")
    return FileResponse(_FILES[name], media_type=_MEDIA_TYPES[_FILES[name].suffix])
