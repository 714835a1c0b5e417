"""Limits on a connection that uvicorn lacks: it would wait for headers for ever, and hold any amount of them."""

from __future__ import annotations

import asyncio
import json
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from heatsoak.core import limits


class BoundedConnection(HttpToolsProtocol):
    _alarm: asyncio.TimerHandle | None = None
    #: None while a body is being read.
    _header_bytes: int | None = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()
        if len(self.connections) > limits.CONNECTIONS:
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, f"this host takes {limits.CONNECTIONS} connections at once")

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_alarm()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # In pieces, so that headers are cut off near their limit however much has arrived at once.
        while data and self._header_bytes is not None and not self.transport.is_closing():
            room = limits.HEADER_BYTES - self._header_bytes
            if room <= 0:
                self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "a URL and its headers may total 64 KiB")
                return
            piece, data = data[:room], data[room:]
            self._header_bytes += len(piece)
            super().data_received(piece)
        if data and not self.transport.is_closing():
            super().data_received(data)

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._cancel_alarm()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._expect_request()
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    def _expect_request(self) -> None:
        self._cancel_alarm()
        self._alarm = self.loop.call_later(limits.SILENCE_S, self._give_up, self.transport.get_write_buffer_size())

    def _give_up(self, unsent_before: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_before:
            self._expect_request()  # The client is still downloading.
        else:
            self.transport.abort()

    def _cancel_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()

    def _refuse(self, status: HTTPStatus, detail: str) -> None:
        body = json.dumps({"detail": detail})
        self.transport.write(
            f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
        )
        self.transport.close()
