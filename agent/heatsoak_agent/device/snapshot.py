"""A device read from a folder: `sys/`, `proc/`, the output of commands in `commands/`, and `dev/mali0.json`."""

from __future__ import annotations

import errno
import os
import stat

from heatsoak_agent.clocks import Clocks, read_clocks
from heatsoak_agent.device import COUNTER_DRIVER, Device, Node
from heatsoak_agent.device.files import ReopenedFile, open_file
from heatsoak_agent.device.renames import RenameWatch
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.text import decode_saved_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heatsoak_agent.device.mali.port import Port

#: Optional. `{"v": 1, "denied": [path, ...]}` says what the real device refused, which a folder cannot show.
MANIFEST = "snapshot.json"
MANIFEST_VERSION = 1


def command_file_name(argv: Sequence[str]) -> str:
    return " ".join(argv).replace(" ", "_")


class _ReplaceableFile(Node):
    """Kept open like a sysfs file, but opened again when another file takes its name."""

    def __init__(self, path: str, renames: RenameWatch) -> None:
        self._path, self._renames = path, renames
        self._file = Node()
        self._inode = -1
        self._follow_name()

    def _follow_name(self) -> None:
        epoch, status = self._renames.epoch, os.stat(self._path)
        if status.st_ino != self._inode:
            file = open_file(self._path) if stat.S_ISREG(status.st_mode) else ReopenedFile(self._path)
            self._file.close()
            self._file, self._inode = file, status.st_ino
            self._renames.watch(self._path)  # its folder may be a new one too
        self._epoch = epoch

    def read(self) -> bytes:
        if self._epoch != self._renames.epoch:
            self._follow_name()
        data = self._file.read()
        return data if data < b"\xef" else decode_saved_text(data).encode()  # each byte order mark sorts after that

    def close(self) -> None:
        self._file.close()


class SnapshotDevice(Device):
    kind = "snapshot"

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._root = os.path.abspath(folder)
        if not os.path.isdir(self._root):
            raise HeatsoakError(f"{os.fspath(folder)} is not a folder; --root takes one that 'doctor --snapshot' wrote")
        self._denied = _read_denials(os.path.join(self._root, MANIFEST))
        self._renames = RenameWatch(self._root)

    def _locate(self, path: str) -> str:
        if path in self._denied:
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return self._root + path

    def open(self, path: str) -> Node:
        return _ReplaceableFile(self._locate(path), self._renames)

    def begin_tick(self) -> None:
        self._renames.poll()

    def listdir(self, path: str) -> list[str]:
        return os.listdir(self._locate(path))

    def run(self, argv: Sequence[str], timeout_s: float) -> str:
        self._locate(argv[0])
        wanted, folder = command_file_name(argv), os.path.join(self._root, "commands")
        names = [name for name in (os.listdir(folder) if os.path.isdir(folder) else ()) if wanted.startswith(name)]
        if not names:
            raise FileNotFoundError(errno.ENOENT, "no such command", argv[0])
        return decode_saved_text(ReopenedFile(os.path.join(folder, max(names, key=len))).read())

    def clocks(self) -> Clocks:
        return read_clocks()

    def counter_driver(self) -> Port:
        recording = self._locate(COUNTER_DRIVER) + ".json"
        if not os.path.exists(recording):
            return super().counter_driver()
        from heatsoak_agent.device.mali.recording import RecordedPort

        return RecordedPort(recording)


def _read_denials(path: str) -> frozenset[str]:
    if not os.path.isfile(path):
        return frozenset()
    import json

    try:
        manifest = json.loads(decode_saved_text(ReopenedFile(path).read()))
        if manifest["v"] > MANIFEST_VERSION:
            raise HeatsoakError(f"{path} was written by a newer heatsoak (format {manifest['v']}); upgrade to read it")
        return frozenset(manifest.get("denied", ()))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise HeatsoakError(f"{path} is damaged ({error}); delete it to read the rest of the snapshot") from None
