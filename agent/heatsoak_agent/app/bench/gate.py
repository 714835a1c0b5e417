"""Serves the page's files, and tells its requests from those of any other page."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.http1 import Head

PATH = "/bench"
_SCRIPTS = ("page.js", "frames.js", "loads.js", "cpu.js")
_HEADERS = (
    "Content-Security-Policy: default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'\r\nReferrer-Policy: same-origin\r\n"
)


class Gate:
    """The key is in the query, or for a script in its path, so that the scripts can import each other."""

    def __init__(self) -> None:
        self._key = os.urandom(16).hex()

    def url(self, port: int) -> str:
        return f"http://127.0.0.1:{port}{PATH}?key={self._key}"

    def admits(self, head: Head) -> bool:
        """Any link may open the page, since a browser takes an Android intent for another site's."""
        path, _, query = head.words[1].partition("?")
        keys = [pair[4:] for pair in query.split("&") if pair.startswith("key=")]
        if not self._is_key(keys[0] if keys else path.removeprefix(f"{PATH}/").partition("/")[0]):
            return False
        own = f"http://{head.headers.get('host')}"
        site = head.headers.get("sec-fetch-site", "none")
        opens = head.words[0] == "GET" and path == PATH
        return head.headers.get("origin", own) == own and (opens or site in ("none", "same-origin"))

    def file(self, path: str) -> tuple[str, str, bytes] | None:
        """Its media type, its other headers and its content."""
        if path == PATH:
            return "text/html; charset=utf-8", _HEADERS, _read("page.html").replace(b"{key}", self._key.encode())
        name = path.removeprefix(f"{PATH}/{self._key}/")
        return ("text/javascript; charset=utf-8", _HEADERS, _read(name)) if name in _SCRIPTS else None

    def _is_key(self, given: str) -> bool:
        """In constant time. `hmac` would load OpenSSL, which the phones' Python lacks."""
        return len(given) == len(self._key) and not sum(a != b for a, b in zip(given, self._key, strict=True))


def _read(name: str) -> bytes:
    # Through the module's loader, because on a device the agent is a zip file.
    content: bytes = __spec__.loader.get_data(os.path.join(os.path.dirname(__file__), name))  # type: ignore[union-attr]
    return content
