"""The FastAPI application: every route module, behind the guard, with one shape for errors."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from heatsoak.api import routes
from heatsoak.api.access import Access
from heatsoak.api.guard import Guard
from heatsoak.api.intake import Intake
from heatsoak.api.normalise_request import NormaliseRequest
from heatsoak.store import Conflict, Forbidden, NewerFormat, NotFound, OutOfSpace, Revoked, Store, TooLarge, Unavailable
from heatsoak.store.text import storable
from heatsoak_agent import __version__
from heatsoak_agent.errors import HeatsoakError

# The first that fits wins; the number is Retry-After, in seconds.
_STATUSES: list[tuple[type[Exception], int, int | None]] = [
    (OutOfSpace, 507, 5),
    (Unavailable, 503, 1),
    (NotFound, 404, None),
    (Revoked, 401, None),
    (Forbidden, 403, None),
    (Conflict, 409, None),
    (TooLarge, 413, None),
    (NewerFormat, 426, None),
    (Exception, 400, None),
]


class Problem(BaseModel):
    """One sentence that names the cause."""

    detail: str


def create_app(store: Store, access: Access | None = None) -> FastAPI:
    """With no `access`, the app has no token and answers only to a loopback name."""
    app = FastAPI(
        title="heatsoak",
        version=__version__,
        summary="If the host has a token, send it as `Authorization: Bearer`.",
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={status: {"model": Problem} for status in ("4XX", 503, 507)},
    )
    app.state.store = store
    app.state.access = access or Access()
    app.state.intake = Intake(store)
    for module in routes.modules():
        if hasattr(module, "router"):
            app.include_router(module.router)
    for kind in (HeatsoakError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.add_exception_handler(RequestValidationError, _explain_invalid)
    app.add_exception_handler(Exception, _explain_bug)
    app.add_middleware(Guard, access=app.state.access, store=store)
    app.add_middleware(NormaliseRequest)
    return app


async def _explain(request: Request, error: Exception) -> JSONResponse:
    status, retry_s = next((status, retry_s) for kind, status, retry_s in _STATUSES if isinstance(error, kind))
    return _problem(status, str(error), None if retry_s is None else {"Retry-After": str(retry_s)})


async def _explain_invalid(request: Request, error: Any) -> JSONResponse:
    # FastAPI's own reply quotes the input, which may be a token, or a NaN that JSON cannot hold.
    first = error.errors()[0]
    if first["loc"] == ("body",) and isinstance(error.body, bytes):
        return _problem(422, "send the body as JSON, with 'Content-Type: application/json'")
    return _problem(422, f"{'.'.join(map(str, first['loc'][1:] or first['loc']))}: {first['msg']}")


async def _explain_bug(request: Request, error: Exception) -> JSONResponse:
    return _problem(500, f"internal error ({type(error).__name__}); the host's log has the details")


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": storable(detail)}, status, headers)
