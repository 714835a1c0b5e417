"""The loopback server. One thread serves every client and waits for none, so a slow one delays nobody."""

from __future__ import annotations

import errno
import os
import selectors
import socket
import threading
import time

from heatsoak_agent.app.allowance import Allowance
from heatsoak_agent.app.routes import Refusal, Routes, as_json
from heatsoak_agent.errors import HeatsoakError, internal_error
from heatsoak_agent.http1 import find_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.app.bench.progress import Bench
    from heatsoak_agent.app.routes import Reply
    from heatsoak_agent.http1 import Head
    from heatsoak_agent.running.recorder import Recorder

MAX_CONNECTIONS = 32
REQUEST_TIMEOUT_S = 5.0
IDLE_TIMEOUT_S = 60.0
#: Past this rate each step is followed by a pause. A flood then takes a small share of a core, and still gets answers.
STEPS_PER_S = 500
_PAUSE_S = 0.001
_MAX_PIPELINED = 16
_REASONS = {
    200: "OK",
    400: "Bad Request",
    403: "Forbidden",
    404: "Not Found",
    405: "Method Not Allowed",
    411: "Length Required",
    413: "Content Too Large",
    429: "Too Many Requests",
    500: "Internal Server Error",
}


class _Client:
    __slots__ = ("body_bytes", "data", "deadline_s", "finished", "head", "socket")

    def __init__(self, connection: socket.socket, now_s: float) -> None:
        self.socket = connection
        self.deadline_s = now_s + REQUEST_TIMEOUT_S
        self.data = bytearray()
        self.head: Head | None = None
        self.body_bytes = 0
        self.finished = False


class Endpoint:
    """Takes the port at once, so that a port in use is known before anything else is done."""

    def __init__(self, port: int) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port), backlog=128)
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
            raise HeatsoakError(f"cannot listen on port {port}: {cause}; choose another with --port") from None
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._alarm, self._bell = socket.socketpair()
        self._selector.register(self._alarm, selectors.EVENT_READ)
        self._clients: set[_Client] = set()
        self._thread: threading.Thread | None = None

    def serve(self, recorder: Recorder, bench: Bench | None = None) -> None:
        routes = Routes(recorder, bench)
        self._thread = threading.Thread(target=self._serve, args=(routes,), name="endpoint", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._bell.close()
        if self._thread:
            self._thread.join()
        for client in list(self._clients):
            self._drop(client)
        for resource in (self._selector, self._listener, self._alarm):
            resource.close()

    def _serve(self, routes: Routes) -> None:
        steps = Allowance(STEPS_PER_S, burst=10 * STEPS_PER_S)
        swept_s = 0.0
        while True:
            for key, _ in self._selector.select(REQUEST_TIMEOUT_S / 2 if self._clients else None):
                now_s = time.monotonic()
                if key.fileobj is self._alarm:
                    return
                if key.data is None:
                    self._accept(routes, now_s)
                elif key.data in self._clients:
                    self._receive(key.data, routes, now_s)
                if not steps.take(now_s):
                    time.sleep(_PAUSE_S)
            now_s = time.monotonic()
            if now_s - swept_s > 1:
                swept_s = now_s
                for client in [client for client in self._clients if client.deadline_s < now_s]:
                    self._drop(client)

    def _accept(self, routes: Routes, now_s: float) -> None:
        try:
            connection, _ = self._listener.accept()
        except OSError:  # the client gave up, or the process has no file to spare
            return
        if len(self._clients) >= MAX_CONNECTIONS:
            # Refusing the newcomer would let idle connections lock the real app out.
            self._drop(min(self._clients, key=lambda client: client.deadline_s))
        connection.setblocking(False)
        client = _Client(connection, now_s)
        self._clients.add(client)
        self._selector.register(connection, selectors.EVENT_READ, client)
        self._receive(client, routes, now_s)

    def _drop(self, client: _Client) -> None:
        self._clients.remove(client)
        self._selector.unregister(client.socket)
        client.socket.close()

    def _receive(self, client: _Client, routes: Routes, now_s: float) -> None:
        try:
            data = client.socket.recv(1 << 16)
            if not data:
                self._drop(client)
            elif not client.finished:
                if not client.data and client.head is None:
                    client.deadline_s = now_s + REQUEST_TIMEOUT_S
                client.data += data
                self._answer(client, routes, now_s)
        except BlockingIOError:
            pass
        except OSError:
            self._drop(client)

    def _answer(self, client: _Client, routes: Routes, now_s: float) -> None:
        try:
            for _ in range(_MAX_PIPELINED):
                if not _answer_one(client, routes, now_s):
                    return
            raise Refusal(429, "wait for answers before sending more requests")
        except Refusal as refusal:
            _send(client, refusal.status, as_json({"detail": str(refusal)}, refusal.header), last=True)
        except OSError:
            raise
        except Exception as error:  # one request must not take the endpoint from every other app
            _send(client, 500, as_json({"detail": internal_error(error)}), last=True)


def _answer_one(client: _Client, routes: Routes, now_s: float) -> bool:
    """Answer the request at the front of the client's data if it is whole. True if another may follow it."""
    if client.head is None:
        try:
            head = find_head(client.data)
            if head is None:
                return False
            client.body_bytes = routes.admit(head, now_s)
        except ValueError as error:
            raise Refusal(400, str(error)) from None
        client.head = head
        del client.data[: head.size]
        if head.headers.get("expect", "").lower() == "100-continue" and not client.data:
            client.socket.send(b"HTTP/1.1 100 Continue\r\n\r\n")
    if len(client.data) < client.body_bytes:
        return False
    head, client.head = client.head, None
    body = bytes(client.data[: client.body_bytes])
    del client.data[: client.body_bytes]
    _send(client, 200, routes.answer(head, body), last=not head.keeps_alive(head.words[2]))
    client.deadline_s = now_s + (REQUEST_TIMEOUT_S if client.data or client.finished else IDLE_TIMEOUT_S)
    return bool(client.data)


def _send(client: _Client, status: int, answer: Reply, last: bool) -> None:
    media_type, header, body = answer
    if last:
        header += "Connection: close\r\n"
    reply = (
        f"HTTP/1.1 {status} {_REASONS[status]}\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}\r\n"
        f"Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n{header}\r\n"
    ).encode() + body
    try:
        sent = client.socket.send(reply)
    except BlockingIOError:
        sent = 0
    if sent < len(reply):
        raise ConnectionError("the client does not read its answers")
    if last:
        # Closing with input unread would reset the connection, and the client would never see this answer.
        client.finished = True
        client.data.clear()
        client.socket.shutdown(socket.SHUT_WR)
