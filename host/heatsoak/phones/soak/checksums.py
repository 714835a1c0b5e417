"""Whether a phone already has a file. A build or a model can be gigabytes, and a night wants it many times."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from heatsoak.phones.phone import Phone

_TIMEOUT_S = 600


def checksum(path: Path) -> str:
    status = path.stat()
    return _checksum(path, status.st_size, status.st_mtime_ns)


@cache
def _checksum(path: Path, _size: int, _changed_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def on_phone(phone: Phone, paths: Sequence[str]) -> dict[str, str]:
    """By path. A file that is missing or unreadable is left out."""
    listing = phone.run(["sha256sum", *paths], _TIMEOUT_S).stdout if paths else ""
    return {path: digest for digest, _, path in (line.partition("  ") for line in listing.splitlines())}
