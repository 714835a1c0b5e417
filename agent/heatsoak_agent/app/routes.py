"""The agent's two routes, and whom they refuse. Neither starts, stops or configures anything.

With `--bench` there is also that page, which alone may call them from a browser.
"""

from __future__ import annotations

import json

from heatsoak_agent.app.allowance import Allowance
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model import Goal
from heatsoak_agent.model.goal import numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from heatsoak_agent.app.bench.progress import Bench
    from heatsoak_agent.http1 import Head
    from heatsoak_agent.running.recorder import Recorder

    #: A media type, any other headers, and the body.
    Reply = tuple[str, str, bytes]

MAX_BODY_BYTES = 128 << 10
REPORT_BYTES_PER_S = 512 << 10
_METHODS = {"/v1/budget": "GET", "/v1/app": "POST"}
_BENCH = "/bench"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_GOAL_FIELDS = ("target_fps", "levels", "level", "horizon_s")


class Refusal(Exception):
    def __init__(self, status: int, detail: str, header: str = "") -> None:
        super().__init__(detail)
        self.status = status
        self.header = header


class Routes:
    def __init__(self, recorder: Recorder, bench: Bench | None = None) -> None:
        self._recorder = recorder
        self._bench = bench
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
        path = head.words[1].partition("?")[0]
        of_bench = self._bench is not None and path.startswith(_BENCH)
        of_page = "origin" in headers or "referer" in headers or headers.get("sec-fetch-site", "none") != "none"
        if (of_bench or of_page) and not (self._bench and self._bench.gate.admits(head)):
            detail = "this is not the bench's key; open the bench_url in ready.json"
            raise Refusal(403, detail if of_bench else "the agent does not answer web pages")
        if path not in _METHODS and not of_bench:
            raise Refusal(404, "the agent has GET /v1/budget and POST /v1/app")
        method = _METHODS.get(path, "POST" if path == _BENCH and head.words[0] == "POST" else "GET")
        if head.words[0] != method:
            raise Refusal(405, f"{path} takes {method}", f"Allow: {method}\r\n")
        if "transfer-encoding" in headers:
            raise Refusal(411, "send a Content-Length instead of chunks")
        length = head.content_length() or 0
        if length > MAX_BODY_BYTES:
            raise Refusal(413, f"a report may have at most {MAX_BODY_BYTES} bytes")
        if not self._report_bytes.take(now_s, length):
            raise Refusal(429, f"reports may total {REPORT_BYTES_PER_S} bytes a second", "Retry-After: 1\r\n")
        return length

    def answer(self, head: Head, body: bytes) -> Reply:
        path, _, query = head.words[1].partition("?")
        try:
            if self._bench and path not in _METHODS:
                if head.words[0] == "POST":
                    return as_json(self._bench.hear(_document(body)))
                if file := self._bench.gate.file(path):
                    return file
                raise Refusal(404, "the bench's page has no such file")
            if head.words[0] == "GET":
                return as_json(self._recorder.budget(_goal(query)))
            return as_json({"ignored": self._recorder.report_app(_document(body))})
        except HeatsoakError as error:
            raise Refusal(400, str(error)) from None


def as_json(document: Mapping[str, object], headers: str = "") -> Reply:
    return "application/json", headers, f"{json.dumps(document)}\n".encode()


def _goal(query: str) -> Goal | None:
    given: dict[str, Any] = {}
    for pair in query.split("&"):
        name, _, value = map(_decoded, pair.partition("="))
        if value and name in _GOAL_FIELDS:
            try:
                given[name] = float(value)
            except ValueError:
                raise HeatsoakError(f"{name} must be a number") from None
        elif value and name in ("level_fps", "nx_levels"):
            given[name] = numbers(name, value)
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
