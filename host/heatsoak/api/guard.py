"""What every request passes before any route sees it: access, the size of its body, and the reply's safety headers."""

from __future__ import annotations

import asyncio

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from heatsoak.api.access import Access, Refusal, Role
from heatsoak.api.routes import pages
from heatsoak.core import limits
from heatsoak.store import Store, Unavailable
from heatsoak.store.device_tokens import DeviceToken
from heatsoak.store.writers import Sender
from heatsoak_agent.link import wire

_BODY_LIMITS = {"/v1/ingest": wire.MAX_BODY_BYTES, "/v1/imports": limits.UPLOAD_BODY_BYTES}
#: Added to each reply that does not set its own.
_SAFETY_HEADERS = {
    b"content-security-policy": b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:;"
    b" object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"cross-origin-resource-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access, store: Store) -> None:
        self._app = app
        self._access = access
        self._store = store
        self._recent: dict[str, DeviceToken] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self._app(scope, receive, send)
            return

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                if message["status"] == 401:
                    self._recent.pop(self._access.device_secret(headers) or "", None)
                own = list(message.get("headers", ()))
                names = {name for name, _ in own}
                message["headers"] = own + [pair for pair in _SAFETY_HEADERS.items() if pair[0] not in names]
            await send(message)

        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        limit = _BODY_LIMITS.get(scope["path"], limits.JSON_BODY_BYTES)
        refusal = await self._admit(scope, headers)
        declared = headers.get("content-length", "")
        if refusal is None and declared.isdecimal() and int(declared) > limit:
            refusal = _too_large(limit)
        if refusal is None:
            await self._app(scope, _BoundedBody(receive, limit), send_safely)
        else:
            await _reply(refusal, scope)(scope, receive, send_safely)

    async def _admit(self, scope: Scope, headers: dict[str, str]) -> Refusal | None:
        own = None
        if secret := self._access.device_secret(headers):
            # Ingest looks at the token again in its own transaction, and so can do with one that was seen before.
            own = self._recent.get(secret) if scope["path"] == "/v1/ingest" else None
            try:
                own = own or await run_in_threadpool(self._store.token, secret)
            except Unavailable:
                return Refusal(503, "the store does not answer")
            if own:
                self._recent[secret] = own
        is_user = not secret and self._access.role(headers) == Role.USER
        scope["sender"] = Sender(is_user, own)
        return self._access.refusal(scope["method"], scope["path"], headers, own)


class _BoundedBody:
    """Stops a body that outgrows its limit without having declared its length, or that stalls."""

    def __init__(self, receive: Receive, limit: int) -> None:
        self._receive = receive
        self._limit = limit
        self._received = 0
        self._complete = False

    async def __call__(self) -> Message:
        if self._complete:
            return await self._receive()
        try:
            async with asyncio.timeout(limits.SILENCE_S):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(408, f"the body stalled for {limits.SILENCE_S} s", {"Connection": "close"}) from None
        self._complete = not message.get("more_body")
        self._received += len(message.get("body", b""))
        if self._received > self._limit:
            raise HTTPException(*_too_large(self._limit))
        return message


def _too_large(limit: int) -> Refusal:
    return Refusal(413, f"this route takes a body of at most {limit // limits.MIB} MiB")


def _reply(refusal: Refusal, scope: Scope) -> Response:
    if refusal.status == 401 and scope["method"] == "GET" and scope["path"] == "/":
        response: Response = pages.sign_in_page()
    else:
        response = JSONResponse({"detail": refusal.reason})
    response.status_code = refusal.status
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
