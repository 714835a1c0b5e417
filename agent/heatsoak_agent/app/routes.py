"""The agent's two routes, and whom they refuse. Neither starts, stops or configures anything."""

from __future__ import annotations

import json

from heatsoak_agent.app.allowance import Allowance
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Goal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from heatsoak_agent.http1 import Head
    from heatsoak_agent.running.recorder import Recorder

MAX_BODY_BYTES = 128 << 10
REPORT_BYTES_PER_S = 512 << 10
_METHODS = {"/v1/budget": "GET", "/v1/app": "POST"}
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_GOAL_FIELDS = ("target_fps", "levels", "level", "horizon_s")


class Refusal(Exception):
    def __init__(self, status: int, detail: str, header: str = "") -> None:
        super().__init__(detail)
        self.status = status
        self.header = header


class Routes:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._report_bytes = Allowance(REPORT_BYTES_PER_S, burst=4 * REPORT_BYTES_PER_S)

    def admit(self, head: Head, now_s: float) -> int:
        """Judge a request by its head alone, and return the length of the body to wait for."""
        if len(head.words) != 3 or not head.words[2].startswith("HTTP/1."):
            raise Refusal(400, "this is not an HTTP/1 request")
        headers = head.headers
        # A page whose own name was made to resolve to 127.0.0.1 still sends that name.
        host = headers.get("host", _LOOPBACK_NAMES[0]).lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in _LOOPBACK_NAMES:
            raise Refusal(403, "the agent answers only to the names 127.0.0.1 and localhost")
        if "origin" in headers or "referer" in headers or headers.get("sec-fetch-site", "none") != "none":
            raise Refusal(403, "the agent does not answer web pages")
        path = head.words[1].partition("?")[0]
        if path not in _METHODS:
            raise Refusal(404, "the agent has GET /v1/budget and POST /v1/app")
        if head.words[0] != _METHODS[path]:
            raise Refusal(405, f"{path} takes {_METHODS[path]}", f"Allow: {_METHODS[path]}\r\n")
        if "transfer-encoding" in headers:
            raise Refusal(411, "send a Content-Length instead of chunks")
        length = head.content_length() or 0
        if length > MAX_BODY_BYTES:
            raise Refusal(413, f"a report may have at most {MAX_BODY_BYTES} bytes")
        if not self._report_bytes.take(now_s, length):
            raise Refusal(429, f"reports may total {REPORT_BYTES_PER_S} bytes a second", "Retry-After: 1\r\n")
        return length

    def answer(self, head: Head, body: bytes) -> Mapping[str, object]:
        try:
            if head.words[0] == "GET":
                return self._recorder.budget(_goal(head.words[1].partition("?")[2]))
            return {"ignored": self._recorder.report_app(_document(body))}
        except HeatsoakError as error:
            raise Refusal(400, str(error)) from None


def _goal(query: str) -> Goal | None:
    given: dict[str, Any] = {}
    for pair in query.split("&"):
        name, _, value = map(_decoded, pair.partition("="))
        if value and name in _GOAL_FIELDS:
            try:
                given[name] = float(value)
            except ValueError:
                raise HeatsoakError(f"{name} must be a number") from None
    return Goal(**given) if given else None


def _decoded(text: str) -> str:
    if "%" not in text:
        return text
    from urllib.parse import unquote  # only for the rare client that escapes, since it costs the agent memory

    return unquote(text)


def _document(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise HeatsoakError("the body is not JSON") from None
