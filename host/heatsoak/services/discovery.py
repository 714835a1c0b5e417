"""How a command finds the host that is running on its store."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from heatsoak import tokens
from heatsoak.store import Store, data_folder

#: A process's start time is derived from the boot time, which moves a little as the wall clock is corrected.
_START_TOLERANCE_S = 30


def state_folder(store: Store) -> Path:
    """Where hosts on this machine keep their tokens and addresses for this store."""
    return store.folder or data_folder() / "postgresql" / hashlib.sha256(store.location.encode()).hexdigest()[:12]


@contextmanager
def advertised(folder: Path, url: str, port: int) -> Iterator[None]:
    path = folder / f"host-{port}.json"
    # A host on a full or read-only disk must still start: it is how the user deletes runs.
    with suppress(OSError):
        entry = {"v": 1, "url": url, "pid": os.getpid(), "started": psutil.Process().create_time()}
        tokens.write_private(path, json.dumps(entry))
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()


def running_host(store: Store) -> str | None:
    """The URL of a host on this machine that serves `store`, if there is one."""
    for path in sorted(state_folder(store).glob("host-*.json")):
        # A killed host leaves its file behind.
        with suppress(OSError, ValueError, KeyError, TypeError, psutil.Error):
            entry = json.loads(path.read_text(encoding="utf-8"))
            process = psutil.Process(entry["pid"])
            same = abs(process.create_time() - entry["started"]) < _START_TOLERANCE_S
            if entry["v"] == 1 and same and process.status() != psutil.STATUS_ZOMBIE:
                return str(entry["url"])
    return None
