"""Sends the agent's markers, temperatures and advice into a running Streamline capture.

gatord listens only while it captures, and answers nothing. It copies the bytes unchecked, so a message is sent whole or
not at all. Nothing here blocks or raises.
"""

from __future__ import annotations

import errno
import os
import socket
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

GATORD_SOCKET = "\0streamline-annotate"
GATORD_PORT = 8083
TITLE = "heatsoak"
#: The first marker of a connection gives the run's time, which places even a text export of the capture.
SYNC_PREFIX = "heatsoak t_s="
#: Each series that is sent, with its name and unit in Streamline.
COUNTERS = {
    "temp_c": ("Temperature", "C"),
    "gpu_c": ("GPU temperature", "C"),
    "cpu_c": ("CPU temperature", "C"),
    "battery_c": ("Battery temperature", "C"),
    "thermal_status": ("Thermal status", ""),
    "gpu_cap_mhz": ("GPU clock cap", "MHz"),
    "power_w": ("Power", "W"),
    "advice.level": ("Advised level", ""),
    "advice.load_scale": ("Advised load scale", ""),
    "advice.gpu_mhz": ("Sustainable GPU clock (estimated)", "MHz"),
    "advice.time_to_throttle_s": ("Time to throttle (estimated)", "s"),
}

_RETRY_NS = 1_000_000_000
_MAX_BACKLOG = 16_384
_MAX_TEXT = 1_000
_MARKER, _DEFINE_COUNTER, _COUNTER_VALUE = 6, 8, 9
#: Values travel as integers, which Streamline divides by this.
_MODIFIER = 1000
#: Not per CPU; absolute; averaged; the modifier; overlaid; a line; averaged over a selection; four unused features.
_COUNTER_STYLE = (0, 2, 1, _MODIFIER, 2, 2, 1, 0, 0, 0, 0)
_AUTOMATIC_COLOUR = bytes(4)


class Annotator:
    def __init__(self, address: str = GATORD_SOCKET, port: int = GATORD_PORT) -> None:
        self._address = address
        self._port = port
        self._socket: socket.socket | None = None
        #: Kept between attempts to connect, since making a socket costs more than being refused.
        self._unconnected: socket.socket | None = None
        self._backlog = b""
        self._defined: set[int] = set()
        self._retry_at_ns = 0

    def publish(self, raw_ns: int, values: Mapping[str, float]) -> None:
        """Call once a reading, with its `CLOCK_MONOTONIC_RAW` time. This also looks for a capture, once a second."""
        if self._socket is None:
            if raw_ns < self._retry_at_ns:
                return
            self._retry_at_ns = raw_ns + _RETRY_NS
            if not self._connect():
                return
            if "t_s" in values:
                self.mark(raw_ns, f"{SYNC_PREFIX}{values['t_s']:.4f}")
        for number, (series, (name, unit)) in enumerate(COUNTERS.items(), 1):
            value = values.get(series)
            if value is None or not abs(value) < 1e15:
                continue
            if number not in self._defined and self._queue(_DEFINE_COUNTER, _definition(number, name, unit, series)):
                self._defined.add(number)
            self._queue(_COUNTER_VALUE, _pack(raw_ns, 0, number, round(value * _MODIFIER)))
        self._flush()

    def mark(self, raw_ns: int, text: str) -> None:
        if self._socket is not None:
            self._queue(_MARKER, _pack(raw_ns) + text[:_MAX_TEXT].encode(errors="replace"))
            self._flush()

    def close(self) -> None:
        for each in filter(None, (self._socket, self._unconnected)):
            each.close()
        self._socket = self._unconnected = None

    def _connect(self) -> bool:
        try:
            local = self._unconnected = self._unconnected or _new_socket(socket.AF_UNIX)
            refusal = local.connect_ex(self._address)
            if not refusal:
                self._socket, self._unconnected = local, None
            elif refusal in (errno.EACCES, errno.EPERM):
                # A gatord is there, but SELinux keeps us from its socket. Only then is the port known to be its own.
                self._socket = _new_socket(socket.AF_INET)
                # It connects in the background; the first send tells how it went.
                self._socket.connect_ex(("127.0.0.1", self._port))
            else:
                return False
        except (OSError, AttributeError):  # Windows has no AF_UNIX
            return False
        self._backlog = b"ANNOTATE 5\n" + struct.pack("<IIB", os.getpid(), os.getpid(), 0)
        self._defined.clear()
        return True

    def _queue(self, code: int, body: bytes) -> bool:
        """False if gatord has stopped reading, and the message was dropped."""
        if len(self._backlog) > _MAX_BACKLOG:
            return False
        self._backlog += struct.pack("<BI", code, len(body)) + body
        return True

    def _flush(self) -> None:
        if self._socket is None or not self._backlog:
            return
        try:
            self._backlog = self._backlog[self._socket.send(self._backlog) :]
        except BlockingIOError:
            pass
        except OSError:
            self.close()


def _new_socket(family: int) -> socket.socket:
    connection = socket.socket(family, socket.SOCK_STREAM)
    connection.setblocking(False)
    return connection


def _definition(number: int, name: str, unit: str, description: str) -> bytes:
    return _pack(number, *_COUNTER_STYLE) + _AUTOMATIC_COLOUR + f"{TITLE}\0{name}\0{unit}\0{description}".encode()


def _pack(*numbers: int) -> bytes:
    """Signed LEB128."""
    packed = bytearray()
    for number in numbers:
        while not -64 <= number < 64:
            packed.append(number & 0x7F | 0x80)
            number >>= 7
        packed.append(number & 0x7F)
    return bytes(packed)
