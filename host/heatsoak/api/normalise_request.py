"""Two things that HTTP clients expect of every route, and that FastAPI's routes do not do."""

from __future__ import annotations

from starlette.types import ASGIApp, Receive, Scope, Send


class NormaliseRequest:
    """HEAD is answered as GET, whose body the server leaves out. A parameter left blank counts as not given."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            given = [pair for pair in scope["query_string"].split(b"&") if pair.partition(b"=")[2]]
            method = "GET" if scope["method"] == "HEAD" else scope["method"]
            scope = {**scope, "method": method, "query_string": b"&".join(given)}
        await self._app(scope, receive, send)
