"""The state folder, which one agent at a time owns.

    device.json   who this device is            run.json      the latest runs, to carry one on
    profile.json  what the model has learned    spool/        batches that the host does not have yet
    agent.pid, ready.json                       present while an agent runs, and after it was killed

A full disk costs what could not be saved, and nothing else.
"""

from __future__ import annotations

import errno
import json
import os
import sys

from heatsoak_agent.errors import HeatsoakError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypedDict

    from heatsoak_agent.link.wire import Clock, Identity
    from heatsoak_agent.running.run_window import Progress

    class DeviceFile(TypedDict, total=False):
        id: str
        #: The secret that shows the host that a batch is from this folder.
        key: str
        #: Where the folder was, and in which device. By these a copy knows that it is one.
        folder: str
        serial: str | None

    class PastRun(TypedDict):
        id: str
        device: Identity
        clock: Clock
        #: The time of its last reading.
        to_s: float

    class RunFile(TypedDict, total=False):
        id: str
        device: Identity
        clock: Clock
        ended: bool
        #: What must be the same for a start to carry it on unasked.
        purpose: list[object]
        progress: Progress
        #: The runs before it that were given their ids, newest first.
        earlier: list[PastRun]

    class ProfileFile(TypedDict, total=False):
        device: str
        #: That of the host's profile which the model was last offered.
        revision: object
        document: Any


VERSION = 1
PID_FILE = "agent.pid"
READY_FILE = "ready.json"
DEVICE_FILE, RUN_FILE, PROFILE_FILE = "device.json", "run.json", "profile.json"
_LARGEST_DOCUMENT = 4 << 20
_FULL = (errno.ENOSPC, errno.EDQUOT)


def default_folder() -> str:
    base = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    home = os.environ.get("HOME", "/")
    if not base and home == "/" and os.path.isdir("/data/local/tmp"):  # adb shell has no home
        base = "/data/local/tmp"
    return os.path.join(base or os.path.join(home, ".local", "state"), "heatsoak-agent")


class State:
    def __init__(self, folder: str, say: Callable[[str], None]) -> None:
        self.folder = os.path.abspath(folder)
        self._say = say
        self._failing = False
        self._lock: int | None = None
        try:
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            if not os.access(self.folder, os.W_OK):
                raise PermissionError(errno.EACCES, "it is not writable")
            self._lock = _lock(self.folder)
        except BlockingIOError:
            raise HeatsoakError(
                f"another agent{self._owner()} is using {self.folder}; stop it, or choose another --state"
            ) from None
        except OSError as error:
            if error.errno not in _FULL:
                cause = "it is not a folder" if error.errno == errno.EEXIST else error.strerror
                raise HeatsoakError(f"cannot keep state in {self.folder}: {cause}; choose another --state") from None
        try:
            #: As they were found; a damaged one is empty. Their fields are checked where they are used.
            self.device: DeviceFile = self._read(DEVICE_FILE)
            self.run: RunFile = self._read(RUN_FILE)
            self.profile: ProfileFile = self._read(PROFILE_FILE)
        except HeatsoakError:
            self.release()
            raise

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def is_copy(self, serial: str | None) -> bool:
        """Whether the folder was made in another device, or its original is still where it was. A move is no copy."""
        was_in, was_at = self.device.get("serial"), self.device.get("folder")
        if serial and was_in and serial != was_in:
            return True
        try:
            with open(os.path.join(str(was_at), DEVICE_FILE), "rb") as file:
                same_key = json.loads(file.read(_LARGEST_DOCUMENT))["key"] == self.device["key"]
            return bool(same_key) and not os.path.samefile(str(was_at), self.folder)
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            return False

    def _owner(self) -> str:
        try:
            with open(self.path(PID_FILE), "rb") as file:
                return f" (pid {int(file.read(20))})"
        except (OSError, ValueError):
            return ""

    def _read(self, name: str) -> Any:
        try:
            with open(self.path(name), "rb") as file:
                document: dict[str, Any] = json.loads(file.read(_LARGEST_DOCUMENT))
            newer = document["v"] > VERSION
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            self._say(f"{self.path(name)} is damaged; starting without it")
            return {}
        if newer:
            raise HeatsoakError(f"{self.folder} was written by a newer agent; upgrade this one, or use another --state")
        return document

    def save(self, name: str, document: DeviceFile | RunFile | ProfileFile) -> bool:
        return self.write(name, json.dumps({"v": VERSION, **document}), durable=True)

    def write(self, name: str, text: str, durable: bool = False) -> bool:
        """False if it failed."""
        try:
            write_whole(self.path(name), text + "\n", durable)
        except OSError as error:
            if not self._failing:
                self._say(f"cannot write {self.path(name)}: {error.strerror}; carrying on without it")
            self._failing = True
            return False
        self._failing = False
        return True

    def remove(self, name: str) -> None:
        try:
            os.unlink(self.path(name))
        except OSError:
            pass

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _lock(folder: str) -> int:
    """A lock that the system releases however the process ends. `BlockingIOError` if another process holds it."""
    if sys.platform == "win32":
        import msvcrt

        descriptor = os.open(os.path.join(folder, "lock"), os.O_CREAT | os.O_RDWR)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            os.close(descriptor)
            raise BlockingIOError from None
        return descriptor
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)  # the folder itself, since a full disk may refuse a new file
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise
    except OSError:
        pass  # some file systems, such as Android's shared storage, have no locks
    return descriptor


def write_whole(path: str, text: str, durable: bool, suffix: str = ".partial") -> None:
    """Through a rename, so that a reader, a kill or a full disk never leaves half a file."""
    partial = path + suffix
    try:
        with open(partial, "w", encoding="utf-8") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError:
        if os.path.exists(partial):
            os.remove(partial)
        raise
