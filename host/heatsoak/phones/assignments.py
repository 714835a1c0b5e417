"""Which phones should be recording, and for which host.

`heatsoak deploy` writes one file for each phone in the user's state folder and exits; the host that it names reads it
and looks after the phone from then on.
"""

from __future__ import annotations

import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs
from filelock import BaseFileLock, FileLock

from heatsoak_agent.errors import HeatsoakError

FORMAT = 1
#: What is said of a phone whose `soaking` lock is held.
IN_USE = "another soak or bench is using it"


@dataclass(frozen=True)
class Assignment:
    device_id: str
    device_name: str
    serial: str
    #: From `host_key`.
    host: str
    run_id: str
    #: The fields of the agent's `Settings` that the user chose.
    options: dict[str, Any]
    tethered: bool = False
    #: `heatsoak up` started it, so it ends with the host.
    temporary: bool = False
    #: What this phone's agent shows to the relay. It is good for nothing else.
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)

    def save(self) -> None:
        path = _path(self.device_id, ".json")
        partial = path.with_suffix(".part")
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
            json.dump({"format": FORMAT, **asdict(self)}, file)
        partial.replace(path)


def host_key(url: str) -> str:
    """One name for a host, however its URL is spelt."""
    parts = urlsplit(url)
    local = parts.hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")
    return f"{'localhost' if local else parts.hostname}:{parts.port or parts.scheme}"


def load(device_id: str) -> Assignment | None:
    path = _folder() / f"{device_id}.json"
    try:
        fields = json.loads(path.read_text(encoding="utf-8"))
        if fields.pop("format") > FORMAT:
            raise HeatsoakError(f"{path}: a newer heatsoak deployed to this phone; use that release")
        return Assignment(**fields)
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None  # A damaged file is replaced by the next deploy.


def assigned_to(host: str) -> list[Assignment]:
    found = []
    for path in _folder().glob("*.json"):
        try:
            assignment = load(path.stem)
        except (HeatsoakError, OSError):
            continue
        if assignment and assignment.host == host:
            found.append(assignment)
    return found


def forget(device_id: str) -> None:
    load(device_id)  # refuses a newer release's file
    _path(device_id, ".json").unlink(missing_ok=True)


def tether_state(device_id: str) -> Path:
    """Where the spool and profile of a phone's tethered agent are."""
    return _path(device_id, ".tether")


def host_token_file(device_id: str) -> Path:
    return _path(device_id, ".token")


def changing(device_id: str) -> BaseFileLock:
    """Held while a phone's agent is started or stopped, so that a supervisor does not restart it halfway."""
    return FileLock(_path(device_id, ".change.lock"))


def supervising(device_id: str) -> BaseFileLock:
    """Held by the one process that looks after a phone."""
    return FileLock(_path(device_id, ".keep.lock"), thread_local=False)


def soaking(device_id: str) -> BaseFileLock:
    """Held for the whole of a soak or a bench."""
    return FileLock(_path(device_id, ".soak.lock"))


def is_held(lock: BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except TimeoutError:
        return True


def _folder() -> Path:
    return platformdirs.user_state_path("heatsoak", appauthor=False) / "phones"


def _path(device_id: str, suffix: str) -> Path:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return _folder() / (device_id + suffix)
