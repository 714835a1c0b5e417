"""A recording of the counter driver, and the port that answers from one."""

from __future__ import annotations

import binascii
import errno
import json
import os
import zlib

from heatsoak_agent.device.mali import abi
from heatsoak_agent.device.mali.port import LARGEST_RING, BadReply, Port

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, Required, TypedDict

    from heatsoak_agent.device.mali.port import Memory, Pointer

    class Call(TypedDict, total=False):
        """One system call and its answer. The request's number and all memory are in hexadecimal."""

        op: Required[Literal["open", "ioctl"]]
        path: str
        request: str
        ret: int
        errno: str
        out: str
        pointer_at: int
        pointee_out: str
        #: Which of the recording's samples it fetched.
        sample: int

    class RecordedSample(TypedDict):
        seconds: float
        mmap_offset: int
        raw_size: int
        raw_zlib_base64: str

    class Recording(TypedDict):
        version: int
        calls: list[Call]
        samples: list[RecordedSample]


RECORDING_VERSION = 1


class RecordedPort(Port):
    """A snapshot's dev/mali0.json. Like the rest of a snapshot it is a still: every sample is the same one."""

    def __init__(self, path: str | os.PathLike[str], sample: int = 0) -> None:
        with open(path, "rb") as file:
            text = file.read()
        try:
            self._load(json.loads(text), sample)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise BadReply(f"{path} is not a recording of the counter driver ({error})") from error

    def _load(self, recording: Recording, sample: int) -> None:
        if recording.get("version", RECORDING_VERSION) > RECORDING_VERSION:
            raise ValueError("a newer heatsoak wrote it")
        self._replies: dict[tuple[int, bool], _Reply] = {}
        for call in recording["calls"]:
            if call["op"] == "open" and "errno" in call:
                raise _Reply(call).failure()
        calls = [call for call in recording["calls"] if call["op"] == "ioctl"]
        # Of calls with one request number, the chosen sample's wins, then any that succeeded, then the latest.
        for call in sorted(calls, key=lambda call: ("errno" not in call, call.get("sample") == sample)):
            request = int(call["request"], 16)
            self._replies[request, "pointer_at" in call and request in _TWO_STEP] = _Reply(call)
        self._slot, self._offset, self._length_ns, self._now_ns = b"", 0, 0, 0
        if recording.get("samples"):
            chosen = recording["samples"][sample]
            self._slot = _inflate(chosen["raw_zlib_base64"])
            self._offset = int(chosen["mmap_offset"])
            self._length_ns = round(float(chosen["seconds"]) * 1e9)

    def ioctl(self, request: int, argument: bytearray | int = 0, pointer: Pointer | None = None) -> int:
        reply = self._replies.get((request, pointer is not None and request in _TWO_STEP))
        if reply is None:
            raise OSError(errno.ENOTTY, "the recording has no such request")
        if reply.errno:
            raise reply.failure()
        if pointer is not None:
            _overwrite(pointer[1], reply.pointee)
        if not isinstance(argument, int):
            _overwrite(argument, reply.out)
            if request in (abi.GET_BUFFER, abi.GET_BUFFER_WITH_CYCLES):
                # vinstr stamps only a sample's end, so a repeated sample has to move on in time.
                self._now_ns = (self._now_ns + self._length_ns) % (1 << 64)
                argument[:8] = self._now_ns.to_bytes(8, "little")
        return reply.result

    def reader(self, descriptor: int) -> Port:
        return self

    def map(self, length: int) -> Memory:
        ring = bytearray(length)
        if not 0 <= self._offset <= length - len(self._slot):
            raise BadReply("the recorded sample lies outside the ring")
        ring[self._offset : self._offset + len(self._slot)] = self._slot
        return ring

    def wait(self, timeout_s: float) -> bool:
        return bool(self._slot)

    def now_ns(self) -> int:
        return self._now_ns


# Asked once for a size and again for the content.
_TWO_STEP = (abi.GET_GPUPROPS, abi.KINSTR_ENUM_INFO)


class _Reply:
    def __init__(self, call: Call) -> None:
        self.errno = int(getattr(errno, call["errno"], errno.EIO)) if "errno" in call else 0
        self.result = int(call.get("ret", 0))
        self.out = bytes.fromhex(call.get("out", ""))
        self.pointee = bytes.fromhex(call.get("pointee_out", ""))

    def failure(self) -> OSError:
        return OSError(self.errno, os.strerror(self.errno))


def _overwrite(memory: bytearray, reply: bytes) -> None:
    length = min(len(memory), len(reply))
    memory[:length] = reply[:length]


def _inflate(text: str) -> bytes:
    try:
        return zlib.decompressobj().decompress(binascii.a2b_base64(text), LARGEST_RING)
    except zlib.error as error:
        raise ValueError(str(error)) from error
