"""The data file's framing, and the summary frame that fixes time zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from heatsoak.core.records import StartClocks
from heatsoak.importers.streamline.varint import Cursor
from heatsoak_agent.errors import HeatsoakError

SUMMARY, COUNTER, BLOCK_COUNTER, EXTERNAL, PERF_ATTRS, PERF_DATA = 1, 4, 5, 10, 11, 12
#: Frames that gatord documents, and that say nothing of load or heat.
UNUSED = {
    2: "call stack",
    3: "thread name",
    6: "kernel annotation",
    7: "scheduler",
    9: "CPU idle",
    13: "activity",
    14: "statistical profiling (SPE)",
    15: "perf clock",
    16: "metadata",
    17: "Arm NN",
}
MAX_FRAME_BYTES = 256 << 20
#: An empty frame closes a live session; a run of them is the zeros that a crash leaves in a file.
_MAX_EMPTY_FRAMES = 4
_CANARY = "1\n2\r\n3\r4\n\r5"
_FOURTH_CLOCK_FROM = 910
_TRUE_UPTIME_FROM = 800


class Frames:
    """Iterates over the whole frames of a data file. Afterwards, `unread` counts the bytes beyond the last."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file = file
        self.unread = size

    def __iter__(self) -> Iterator[bytes]:
        empty = 0
        while self.unread >= 4 and empty < _MAX_EMPTY_FRAMES:
            length = int.from_bytes(self._file.read(4), "little")
            if length > min(MAX_FRAME_BYTES, self.unread - 4):
                return
            frame = self._file.read(length)
            if len(frame) < length:
                return
            self.unread -= 4 + length
            empty = 0 if frame else empty + 1
            if frame:
                yield frame


@dataclass(frozen=True)
class Summary:
    clocks: StartClocks
    attributes: dict[str, str]


def read_summary(message: Cursor, protocol: int | None) -> Summary | None:
    """None for a frame that only names cores."""
    while message.remaining and (code := message.number()) in (1, 3):
        if code == 1:
            return _summary(message, protocol)
        message.numbers(2)
        message.string()
    return None


def _summary(message: Cursor, protocol: int | None) -> Summary:
    if message.string() != _CANARY:
        raise HeatsoakError("its line endings were changed in transit; copy the capture again in binary mode")
    wall_ns, boot_ns, raw_ns = message.numbers(3)
    if protocol is None:
        has_fourth = not message.data.startswith(b"\x05uname", message.position)
    else:
        has_fourth = protocol >= _FOURTH_CLOCK_FROM
    mono_ns = message.number() if has_fourth else None
    # Older recorders, and the /proc fallback of newer ones, repeat the raw clock where the uptime belongs.
    true_uptime = boot_ns != raw_ns and (protocol or _TRUE_UPTIME_FROM) >= _TRUE_UPTIME_FROM
    attributes = {}
    while message.remaining and (key := message.string()):
        attributes[key] = message.string()
    return Summary(StartClocks(raw_ns, mono_ns, boot_ns if true_uptime else None, wall_ns), attributes)
