"""The system calls that reach the counter driver."""

from __future__ import annotations

import errno
import os
import stat
import time

from heatsoak_agent.device import COUNTER_DRIVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap

    Memory = bytearray | mmap
    #: Where in an argument a pointer goes, and the memory that it points to.
    Pointer = tuple[int, bytearray]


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
        self._descriptor = os.open(COUNTER_DRIVER, os.O_RDONLY) if descriptor is None else descriptor
        if descriptor is None and not stat.S_ISCHR(os.fstat(self._descriptor).st_mode):
            self.close()
            raise OSError(errno.ENODEV, "not a character device", COUNTER_DRIVER)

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
