"""The only thing on this machine that a phone's forwarded port leads to.

`adb reverse` listens on all of a phone's interfaces and arrives on this machine's loopback, where a host asks for no
token. So it leads here instead: one route, and only for a token that was given to a phone. What it lets
through goes on to the host with that phone's `HostToken`.
"""

from __future__ import annotations

import hmac
import json
import threading
import time
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import httpx

from heatsoak.phones.host_token import HostToken
from heatsoak_agent.link import wire

MAX_CONNECTIONS = 256
_ROUTE = "/v1/ingest"
_REQUEST_HEADERS = ("Content-Type", "Content-Encoding", wire.PROFILE_HEADER)
_REPLY_HEADERS = ("Content-Type", "Retry-After")
_STRANGER_TIMEOUT_S = 5
_AGENT_TIMEOUT_S = 120


class Relay(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: httpx.Client) -> None:
        """`host` has the host's URL and its token."""
        super().__init__(("127.0.0.1", 0), _Request)
        self.host = host
        self.port = self.server_address[1]
        self._tokens: dict[str, tuple[str, HostToken]] = {}
        self._heard: dict[str, float] = {}
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        threading.Thread(target=self.serve_forever, args=(0.1,), name="relay", daemon=True).start()

    def admit(self, device_id: str, token: str, onward: HostToken) -> None:
        self._tokens[device_id] = token, onward

    def dismiss(self, device_id: str) -> None:
        self._tokens.pop(device_id, None)
        self._heard.pop(device_id, None)

    def heard_at(self, device_id: str) -> float:
        """When that phone last sent anything, by `time.monotonic`."""
        return self._heard.get(device_id, float("-inf"))

    def recognise(self, authorization: str) -> HostToken | None:
        for device_id, (token, onward) in list(self._tokens.items()):
            if hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
                self._heard[device_id] = time.monotonic()
                return onward
        return None

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            pass  # The phone hung up; it will send the batch again.
        finally:
            self._room.release()

    def server_close(self) -> None:
        self._tokens.clear()  # for connections that outlive the listener
        self.shutdown()
        super().server_close()


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = _STRANGER_TIMEOUT_S
    disable_nagle_algorithm = True
    server: Relay

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (onward := self.server.recognise(self.headers.get("Authorization", ""))):
            self._refuse(401, "this port needs the token that 'heatsoak deploy' gave to the phone")
        elif (self.command, self.path) != ("POST", _ROUTE):
            self._refuse(404, f"this port offers only POST {_ROUTE}")
        elif not (length.isdecimal() and len(length) < 20):
            self._refuse(411, "the request needs a Content-Length")
        elif int(length) > wire.MAX_BODY_BYTES:
            self._refuse(413, f"a body may have {wire.MAX_BODY_BYTES} bytes")
        else:
            self.connection.settimeout(_AGENT_TIMEOUT_S)
            self._forward(int(length), onward)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _forward(self, length: int, onward: HostToken) -> None:
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError  # The host would refuse half a batch for good.
        headers = {name: self.headers[name] for name in _REQUEST_HEADERS if name in self.headers}
        try:
            encoded = [(name.encode(), value.encode()) for name, value in (headers | onward.headers()).items()]
            reply = self.server.host.post(_ROUTE, content=body, headers=encoded)
        except httpx.HTTPStatusError as error:
            self._refuse(503, f"the host issues no token for this phone (HTTP {error.response.status_code})")
        except httpx.HTTPError as error:
            self._refuse(503, f"the host does not answer ({error})")
        else:
            if reply.status_code == 401:
                onward.refused()
            kept = {name: reply.headers[name] for name in _REPLY_HEADERS if name in reply.headers}
            self._reply(reply.status_code, kept, reply.content)

    def _refuse(self, status: int, detail: str) -> None:
        headers = {"Content-Type": "application/json", "Connection": "close"}
        self._reply(status, headers, json.dumps({"detail": detail}).encode())

    def _reply(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
