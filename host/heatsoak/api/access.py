"""Who may do what. Pure decisions over a request's method, path and headers; `guard` enforces them."""

from __future__ import annotations

import hmac
import ipaddress
import re
import time
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from starlette.requests import cookie_parser

from heatsoak.store import device_tokens
from heatsoak.store.device_tokens import DeviceToken
from heatsoak.tokens import derived

SESSION_S = 30 * 86400
_OPEN_PATHS = frozenset({"/healthz", "/v1/session"})
# An agent gets its profile in the reply to its batches.
_AGENT_ROUTES = frozenset({("POST", "/v1/ingest"), ("GET", "/agent.pyz"), ("GET", "/termux.sh")})
_NEW_TOKEN = re.compile("/v1/devices/[^/]+/tokens")


class Role(IntEnum):
    STRANGER = 0
    AGENT = 1
    USER = 2


class Refusal(NamedTuple):
    status: int
    reason: str


class Access:
    """With no token, whoever can connect is the user; the server then listens on loopback only."""

    def __init__(self, token: str | None = None) -> None:
        self._token = token
        self.agent_token = None if token is None else "agent-" + derived(token, "agent")[:40]
        # Cookies ignore the port, so two hosts on one machine need different names.
        self.cookie_name = "heatsoak-" + derived(self.agent_token or "", "cookie")[:4]

    def device_secret(self, headers: Mapping[str, str]) -> str | None:
        """What is offered as a device's own token. Only the store can say whether it is one."""
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        is_one = scheme.lower() == "bearer" and device_tokens.is_secret(offered.strip())
        return offered.strip() if is_one and not _same(offered.strip(), self._token or "") else None

    def refusal(self, method: str, path: str, headers: Mapping[str, str], own: DeviceToken | None) -> Refusal | None:
        """`headers` has lower-case names. `own` is the token that their `device_secret` belongs to, if any."""
        # A site that points its own name at 127.0.0.1 is same-origin to the browser, but cannot forge Host. With a
        # token there is nothing to check: that site has no token, and a cookie stays with the name that set it.
        if self._token is None and not is_loopback(_host_name(headers.get("host", "localhost"))):
            return Refusal(403, "without a token this host answers only to localhost; give it one with --token-file")
        if _from_another_site(method, headers):
            return Refusal(403, "requests from another site's pages are refused")
        if path in _OPEN_PATHS or (method == "GET" and path.startswith("/static/")):
            return None
        if own:
            allowed = (method, path) in _AGENT_ROUTES or (method, path) == ("DELETE", f"/v1/tokens/{own.id}")
            return None if allowed else Refusal(403, "a device's token can only send its data and fetch the agent")
        if self.device_secret(headers):
            return Refusal(401, "this device's token was revoked, or is another host's; deploy the agent again")
        role = self.role(headers)
        if role == Role.STRANGER:
            return Refusal(401, "this host needs its token, as 'Authorization: Bearer'; see --token-file")
        enrolling = method == "POST" and _NEW_TOKEN.fullmatch(path)
        if role == Role.AGENT and (method, path) not in _AGENT_ROUTES and not enrolling:
            return Refusal(403, "an agent's token can only send data, fetch the agent and get a device its own token")
        return None

    def role(self, headers: Mapping[str, str]) -> Role:
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if self._token is None or scheme.lower() == "bearer":
            return self.role_of(offered)
        session = cookie_parser(headers.get("cookie", "")).get(self.cookie_name, "")
        until = session.partition(".")[0]
        if _same(session, self._session(until)) and int(until) > time.time():
            return Role.USER
        return Role.STRANGER

    def role_of(self, offered: str) -> Role:
        if self._token is None or _same(offered.strip(), self._token):
            return Role.USER
        return Role.AGENT if _same(offered.strip(), self.agent_token or "") else Role.STRANGER

    def new_session(self) -> str:
        """Signed, not stored: any host with the token accepts it, and changing the token ends every session."""
        return self._session(str(int(time.time()) + SESSION_S))

    def _session(self, until: str) -> str:
        return f"{until}.{derived(self._token or '', 'session until ' + until)}"


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _host_name(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdecimal() else host).removeprefix("[").removesuffix("]")


def _from_another_site(method: str, headers: Mapping[str, str]) -> bool:
    """Pages cannot set either header. Browsers send Sec-Fetch-Site only to HTTPS and loopback, so both are needed."""
    site = headers.get("sec-fetch-site")
    if site is None:
        origin = headers.get("origin")
        return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()
    if site in ("same-origin", "none"):
        return False
    # Following a link is harmless: the page that held it cannot see where it led.
    return not (method == "GET" and headers.get("sec-fetch-dest") == "document")


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())
