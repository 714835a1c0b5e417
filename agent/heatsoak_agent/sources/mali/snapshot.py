"""Records a conversation with the counter driver, as the dev/mali0.json that `RecordedPort` replays."""

from __future__ import annotations

import binascii
import errno
import time
import zlib

from heatsoak_agent.device import COUNTER_DRIVER
from heatsoak_agent.device.mali import abi
from heatsoak_agent.device.mali.port import Port
from heatsoak_agent.device.mali.recording import RECORDING_VERSION
from heatsoak_agent.sources.base import Unavailable
from heatsoak_agent.sources.mali.backends import open_reader
from heatsoak_agent.sources.mali.gpu import shake_hands
from heatsoak_agent.sources.mali.table import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.device import Device
    from heatsoak_agent.device.mali.port import Memory, Pointer
    from heatsoak_agent.device.mali.recording import Call, Recording

_SAMPLE_S = 0.1


def record(device: Device) -> Recording:
    """One sample of every counter, or the calls up to a failure, which is what a bug report needs.

    Raises `FileNotFoundError` if the device has no counter driver.
    """
    recording: Recording = {"version": RECORDING_VERSION, "calls": [], "samples": []}
    try:
        port = _Tap(device.counter_driver(), recording)
    except FileNotFoundError:
        raise
    except OSError as error:
        recording["calls"].append({"op": "open", "path": COUNTER_DRIVER, "errno": _errno_name(error)})
        return recording
    try:
        gpu = shake_hands(port)
        reader = open_reader(port, gpu, list(Table(gpu.product).counters.values()))
        try:
            if device.kind == "live":
                time.sleep(_SAMPLE_S)
            duration_ns = reader.sample().duration_ns
            recording["samples"][0]["seconds"] = duration_ns / 1e9
        finally:
            reader.close()
    except (OSError, Unavailable):
        pass  # The calls so far hold the cause.
    finally:
        port.close()
    return recording


class _Tap(Port):
    """Passes every call on, and writes it down."""

    def __init__(self, port: Port, recording: Recording) -> None:
        self._port = port
        self._recording = recording
        self._ring: Memory = bytearray()

    def ioctl(self, request: int, argument: bytearray | int = 0, pointer: Pointer | None = None) -> int:
        call: Call = {"op": "ioctl", "request": f"0x{request:08X}"}
        self._recording["calls"].append(call)
        if pointer is not None:
            call["pointer_at"] = pointer[0]
        if request in (abi.PUT_BUFFER, abi.PUT_SAMPLE):
            self._keep_ring()
        try:
            result = call["ret"] = self._port.ioctl(request, argument, pointer)
        except OSError as error:
            call["errno"] = _errno_name(error)
            raise
        if not isinstance(argument, int):
            reply = bytearray(argument)
            if pointer is not None:
                offset, memory = pointer
                reply[offset : offset + 8] = bytes(8)
                call["pointee_out"] = memory.hex()
            call["out"] = reply.hex()
        return result

    def _keep_ring(self) -> None:
        # The whole ring, since a malformed sample cannot be trusted to say where it lies; unused slots compress away.
        raw = bytes(self._ring)
        packed = binascii.b2a_base64(zlib.compress(raw, 9), newline=False).decode()
        samples = self._recording["samples"]
        samples.append({"seconds": _SAMPLE_S, "mmap_offset": 0, "raw_size": len(raw), "raw_zlib_base64": packed})

    def reader(self, descriptor: int) -> Port:
        return _Tap(self._port.reader(descriptor), self._recording)

    def map(self, length: int) -> Memory:
        self._ring = self._port.map(length)
        return self._ring

    def wait(self, timeout_s: float) -> bool:
        return self._port.wait(timeout_s)

    def now_ns(self) -> int:
        return self._port.now_ns()

    def close(self) -> None:
        self._port.close()


def _errno_name(error: OSError) -> str:
    return errno.errorcode.get(error.errno or 0, "EIO")
