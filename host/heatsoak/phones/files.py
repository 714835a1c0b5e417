"""Bring a folder of code on a phone up to date, sending only the files that differ.

Apps may write to any of the shell's files that their modes allow, and adbd makes new files writable by all. So code
lives in folders that only their owner can enter, and a folder that others could enter is never trusted again.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from io import BytesIO

from heatsoak.phones.phone import Phone, PhoneError
from heatsoak.phones.transfer import Upload

_SLACK_BYTES = 8_000_000  # for part-filled blocks, the unpacked agent and the first of the spool
_PRIVATE = 'private() { [ -n "$(find "$1" -maxdepth 0 -type d ! -perm -010 ! -perm -001 2>/dev/null)" ]; }\n'
_ARE_PRIVATE = _PRIVATE + 'for folder; do private "$folder" || exit 0; done; echo yes'
# A rename works even where the folder holds something of another user's, which cannot be deleted.
_DISCARD_UNLESS_PRIVATE = f"""{_PRIVATE}
for folder; do
    [ ! -e "$folder" ] || private "$folder" && continue
    mv "$folder" "$folder.untrusted$$" || exit
    rm -rf "$folder.untrusted$$" 2>/dev/null
done
true
"""
# Whatever is neither a file nor a folder is listed without a checksum.
_LIST = 'cd "$1" || exit; find . -type f -exec sha256sum {} + -o ! -type d -print; true'


def are_private(phone: Phone, *folders: str) -> bool:
    """Whether each exists, and only its owner can enter it."""
    phone.secure_home()
    return phone.script(_ARE_PRIVATE, *folders).strip() == "yes"


def discard_unless_private(phone: Phone, *folders: str) -> None:
    """Changing their modes would not do: a file may have been altered already, or be held open for writing."""
    phone.secure_home()
    phone.script(_DISCARD_UNLESS_PRIVATE, *folders, timeout_s=120)


def synchronise(phone: Phone, folder: str, files: Mapping[str, bytes], progress: Callable[[int, int], object]) -> int:
    """Make `folder` private, and make it hold exactly `files`, by their paths inside it. Returns the bytes sent.

    The phone's own checksums are the record of what it has, so a damaged file or a cut transfer heals the next time.
    """
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    discard_unless_private(phone, folder)
    phone.make_private_folder(folder)
    found = _digests(phone, folder)
    if not found.keys() <= files.keys():  # another release's files, which could shadow these
        phone.shell("rm", "-rf", folder, timeout_s=120)
        phone.make_private_folder(folder)
        found = {}
    changed = {name: data for name, data in files.items() if found.get(name) != digests[name]}
    if not changed:
        return 0
    total, sent = sum(map(len, changed.values())), 0
    phone.require_space(total + _SLACK_BYTES)

    def count(size: int) -> None:
        nonlocal sent
        sent += size
        progress(sent, total)

    phone.send([Upload(BytesIO(data), f"{folder}/{name}", _mode(data)) for name, data in changed.items()], total, count)
    phone.shell("chmod", "-R", "go=", folder, timeout_s=120)
    if (found := _digests(phone, folder)) != digests:
        damaged = min(name for name, _ in found.items() ^ digests.items())
        raise PhoneError(f"{phone.serial}: {folder}/{damaged} fails its checksum on the phone; try another cable")
    return total


def _digests(phone: Phone, folder: str) -> dict[str, str]:
    lines = (line.partition("./") for line in phone.script(_LIST, folder, timeout_s=120).splitlines())
    return {name: digest.strip() for digest, _, name in lines}


def _mode(data: bytes) -> int:
    return 0o700 if data.startswith((b"\x7fELF", b"#!")) else 0o600
