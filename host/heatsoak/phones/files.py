"""Bring a phone's files up to date, sending only those that differ."""

from __future__ import annotations

import hashlib
import tarfile
import time
from collections.abc import Callable, Mapping
from io import BytesIO

from heatsoak.phones.phone import HOME, Phone, PhoneError

_ARCHIVE = f"{HOME}/update.tar"
_SLACK_BYTES = 5_000_000  # for part-filled blocks, bytecode and the first of the spool


def synchronise(phone: Phone, folder: str, files: Mapping[str, bytes], progress: Callable[[int, int], object]) -> int:
    """Make `folder` hold `files`, by their paths inside it. Returns the bytes sent.

    The phone's own checksums are the record of what it has, so a damaged file or a cut transfer heals the next time.
    """
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    found = _digests(phone, folder)
    if any(name not in files and not name.endswith(".pyc") for name in found):
        phone.shell("rm", "-rf", folder)  # another release's files, which could shadow these
        found = {}
    changed = {name: data for name, data in files.items() if found.get(name) != digests[name]}
    if not changed:
        return 0
    archive = _tar(changed)
    phone.require_space(2 * len(archive) + _SLACK_BYTES)
    sent = 0

    def count(size: int) -> None:
        nonlocal sent
        sent += size
        progress(sent, len(archive))

    phone.push(archive, _ARCHIVE, progress=count)
    phone.script(
        'mkdir -p "$1" && cd "$1" && tar xf "$2"; status=$?; rm -f "$2"; exit $status', folder, _ARCHIVE, timeout_s=120
    )
    found = _digests(phone, folder)
    if damaged := [name for name in changed if found.get(name) != digests[name]]:
        raise PhoneError(f"{phone.serial}: {folder}/{damaged[0]} fails its checksum on the phone; try another cable")
    return len(archive)


def _digests(phone: Phone, folder: str) -> dict[str, str]:
    listing = phone.script(
        'cd "$1" 2>/dev/null && find . -type f -exec sha256sum {} + 2>/dev/null; true', folder, timeout_s=120
    )
    return {name: digest for digest, _, name in (line.partition("  ./") for line in listing.splitlines())}


def _tar(files: Mapping[str, bytes]) -> bytes:
    """One archive, because each push costs a round trip; not compressed, because older phones have no gzip."""
    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(data), int(time.time())
            member.mode = 0o755 if data.startswith(b"\x7fELF") else 0o644
            archive.addfile(member, BytesIO(data))
    return packed.getvalue()
