"""Files to and from adbd, over a connection that has been switched to its `sync:` service.

adbutils has this too, but it ignores how much of each write the socket took, and it drops adbd's reason for a refusal.
"""

from __future__ import annotations

import socket
import stat
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

_HEADER = struct.Struct("<4sI")
_LARGEST_PIECE = 64 * 1024
#: Files sent before their answers are read. One round trip for each would be slow over Wi-Fi.
_UNANSWERED = 64


class Refused(Exception):
    """adbd's own words, such as "write failed: No space left on device"."""


@dataclass(frozen=True)
class Upload:
    content: BinaryIO
    path: str
    #: adbd gives everyone the owner's rights, so `path` must be in a folder that nobody else can enter.
    mode: int


def send(connection: socket.socket, uploads: Sequence[Upload], progress: Callable[[int], object]) -> None:
    """adbd makes missing folders. `progress` is called with the size of each piece."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for first in range(0, len(uploads), _UNANSWERED):
        batch = uploads[first : first + _UNANSWERED]
        try:
            for upload in batch:
                connection.sendall(_message(b"SEND", f"{upload.path},{stat.S_IFREG | upload.mode}".encode()))
                while piece := upload.content.read(_LARGEST_PIECE):
                    connection.sendall(_message(b"DATA", piece))
                    progress(len(piece))
                connection.sendall(_HEADER.pack(b"DONE", int(time.time())))
        except ConnectionError:
            pass  # adbd hangs up after a refusal, which is among the answers.
        for _ in batch:
            _answer(connection, b"OKAY")


def receive(connection: socket.socket, path: str) -> Iterator[bytes]:
    connection.sendall(_message(b"RECV", path.encode()))
    while (answer := _answer(connection, b"DATA", b"DONE"))[0] == b"DATA":
        yield _exactly(connection, answer[1])


def _message(kind: bytes, payload: bytes) -> bytes:
    return _HEADER.pack(kind, len(payload)) + payload


def _answer(connection: socket.socket, *expected: bytes) -> tuple[bytes, int]:
    kind, size = _HEADER.unpack(_exactly(connection, _HEADER.size))
    if kind == b"FAIL":
        raise Refused(_exactly(connection, size).decode(errors="replace"))
    if kind not in expected:
        raise ConnectionError(f"adbd answered {kind!r}")
    return kind, size


def _exactly(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (piece := connection.recv(min(size - len(data), _LARGEST_PIECE))):
            raise ConnectionError("adbd hung up")
        data += piece
    return bytes(data)
