"""Files of this machine as nodes."""

from __future__ import annotations

import os

from heatsoak_agent.device import Node

#: Small enough for Python's own allocator, and large enough for any single figure.
_FIRST_READ = 256
_LATER_READS = 65536
MAX_FILE_BYTES = 8 << 20


class KeptFile(Node):
    """A file that stays open. The kernel renders a sysfs or procfs file anew on each read from offset 0."""

    def __init__(self, path: str) -> None:
        self._fd = os.open(path, os.O_RDONLY)
        # A sysfs attribute comes whole in one read. procfs and debugfs may stop short at the end of any record.
        self._comes_whole = "/sys/" in path and "/sys/kernel/debug/" not in path

    def read(self) -> bytes:
        data = os.pread(self._fd, _FIRST_READ, 0)
        if self._comes_whole and len(data) < _FIRST_READ:
            return data
        # Reads double in size, or a huge file would take so long that it passed for a stuck one.
        while len(data) < MAX_FILE_BYTES and (more := os.pread(self._fd, max(_LATER_READS, len(data)), len(data))):
            data += more
        return data

    def close(self) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            os.close(fd)


class ReopenedFile(Node):
    """For what cannot be kept open: a pipe, or any file on Windows, which has no `pread`."""

    def __init__(self, path: str) -> None:
        os.stat(path)
        self._path = path

    def read(self) -> bytes:
        with open(self._path, "rb") as file:
            return file.read(MAX_FILE_BYTES)


def open_file(path: str) -> Node:
    return KeptFile(path) if hasattr(os, "pread") else ReopenedFile(path)
