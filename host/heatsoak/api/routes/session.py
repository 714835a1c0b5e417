"""Signing a browser in. The token travels once, in a body, and the page's scripts never hold it."""

from __future__ import annotations

import json
from urllib.parse import parse_qs, quote

from fastapi import APIRouter, HTTPException, Request, Response

from heatsoak.api.access import SESSION_S, Access, Role

router = APIRouter(tags=["host"])

_FORM = "application/x-www-form-urlencoded"
_NEXT = {"type": "string", "description": "In a form, the dashboard's page to go on to, such as `#/trends`."}
_BODY = {
    "schema": {"type": "object", "properties": {"token": {"type": "string"}, "next": _NEXT}, "required": ["token"]}
}
_LONGEST_PAGE = 4000


@router.post(
    "/v1/session",
    status_code=204,
    responses={303: {"description": "A form is sent on to the dashboard, or back to the sign-in page."}},
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _BODY, _FORM: _BODY}}},
)
async def sign_in(request: Request) -> Response:
    """Exchange the host's token for a cookie that lasts 30 days."""
    access: Access = request.app.state.access
    body = (await request.body()).decode(errors="replace")
    is_form = request.headers.get("content-type", "").startswith(_FORM)
    form = parse_qs(body) if is_form else {}
    page = _page(form.get("next", [""])[0])
    if access.role_of(form.get("token", [""])[0] if is_form else _json_token(body)) != Role.USER:
        if is_form:
            return Response(status_code=303, headers={"Location": "../?refused" + page})
        raise HTTPException(401, "that is not this host's token")
    response = Response(status_code=303, headers={"Location": "../" + page}) if is_form else Response(status_code=204)
    # Behind a proxy, only the browser's own word tells that it came over TLS.
    secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    # Lax, so that a link from another site opens signed in. The guard refuses all else that another site sends.
    response.set_cookie(
        access.cookie_name, access.new_session(), SESSION_S, httponly=True, samesite="lax", secure=secure
    )
    return response


@router.delete("/v1/session", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    """Remove the cookie from this browser."""
    response.delete_cookie(request.app.state.access.cookie_name, httponly=True, samesite="lax")


def _page(asked: str) -> str:
    """Only a fragment is taken, so that no link can send a user on to another site."""
    return "#" + quote(asked[1:_LONGEST_PAGE], safe="/?&=%,:;+@!$'()*") if asked.startswith("#") else ""


def _json_token(body: str) -> str:
    try:
        return str(json.loads(body)["token"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise HTTPException(400, 'the body must be {"token": "…"}') from None
