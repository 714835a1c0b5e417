"""The system calls that reach the counter driver: made for real, or answered from a recording."""

from __future__ import annotations

import errno
import os
import stat
import time

from heatsoak_agent.device.mali import abi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap
    from typing import Literal, Required, TypedDict

    Memory = bytearray | mmap
    #: Where in an argument a pointer goes, and the memory that it points to.
    Pointer = tuple[int, bytearray]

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
LARGEST_RING = 1 << 25


class BadReply(OSError):
    """The driver, or a recording of it, answered with something that its interface does not allow."""

    def __init__(self, what: str) -> None:
        super().__init__(errno.EPROTO, what)


class Port:
    """One open file of the driver: the device, or a reader that the device handed out. Failures are `OSError`."""

    def ioctl(self, request: int, argument: bytearray | int = 0, pointer: Pointer | None = None) -> int:
        """The driver may write to `argument` and to the pointed-to memory."""
        raise NotImplementedError

    def reader(self, descriptor: int) -> Port:
        """The reader that a setup request returned."""
        raise NotImplementedError

    def map(self, length: int) -> Memory:
        """A reader's ring of samples, valid until `close`."""
        raise NotImplementedError

    def wait(self, timeout_s: float) -> bool:
        """Whether a reader has a sample."""
        raise NotImplementedError

    def now_ns(self) -> int:
        """The clock that stamps samples: CLOCK_MONOTONIC_RAW."""
        raise NotImplementedError

    def close(self) -> None:
        """Release the file, if anything holds it."""


class LivePort(Port):
    """/dev/mali0. The Unix-only modules load on use, since the host imports this one on Windows too."""

    def __init__(self, descriptor: int | None = None) -> None:
        self._ring: mmap | None = None
        self._descriptor = os.open(abi.DEVICE_PATH, os.O_RDONLY) if descriptor is None else descriptor
        if descriptor is None and not stat.S_ISCHR(os.fstat(self._descriptor).st_mode):
            self.close()
            raise OSError(errno.ENODEV, "not a character device", abi.DEVICE_PATH)

    def ioctl(self, request: int, argument: bytearray | int = 0, pointer: Pointer | None = None) -> int:
        import fcntl

        if pointer is None or isinstance(argument, int):
            return int(fcntl.ioctl(self._descriptor, request, argument))
        # An array tells its address without ctypes, which not every interpreter on a phone has.
        from array import array

        offset, memory = pointer
        pinned = array("B", memory)
        argument[offset : offset + 8] = pinned.buffer_info()[0].to_bytes(8, "little")
        result: int = fcntl.ioctl(self._descriptor, request, argument)
        memory[:] = pinned.tobytes()
        return result

    def reader(self, descriptor: int) -> Port:
        # A stub that answers every request with 0 must not make us close standard input.
        if descriptor == 0 or descriptor == self._descriptor:
            raise BadReply("setup returned no reader")
        return LivePort(descriptor)

    def map(self, length: int) -> Memory:
        import mmap

        try:
            self._ring = mmap.mmap(self._descriptor, length, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
        except ValueError as error:
            raise BadReply(str(error)) from error
        return self._ring

    def wait(self, timeout_s: float) -> bool:
        import select

        poller = select.poll()
        poller.register(self._descriptor, select.POLLIN)
        return any(events & select.POLLIN for _, events in poller.poll(timeout_s * 1000))

    def now_ns(self) -> int:
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)

    def close(self) -> None:
        # The mapping holds a duplicate of the descriptor, which would keep the reader alive.
        if self._ring is not None:
            self._ring.close()
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1


class RecordedPort(Port):
    """A snapshot's dev/mali0.json. Like the rest of a snapshot it is a still: every sample is the same one."""

    def __init__(self, path: str | os.PathLike[str], sample: int = 0) -> None:
        import json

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
    import binascii
    import zlib

    try:
        return zlib.decompressobj().decompress(binascii.a2b_base64(text), LARGEST_RING)
    except zlib.error as error:
        raise ValueError(str(error)) from error
