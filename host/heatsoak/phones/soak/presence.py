"""Whether a phone can be reached, and whether a process still runs on it. Asking starts no process there."""

from __future__ import annotations

import time

from heatsoak.phones.phone import Phone, PhoneError
from heatsoak.phones.shell import ShellDevice
from heatsoak.phones.soak import Stopped

_BOOT_ID = "/proc/sys/kernel/random/boot_id"


class Presence:
    def __init__(self, phone: Phone) -> None:
        self._phone = phone
        self._shell: ShellDevice | None = None
        self._boot_id: bytes | None = None
        self._seen_s = time.monotonic()

    @property
    def away_s(self) -> float:
        return time.monotonic() - self._seen_s

    def is_here(self) -> bool:
        """Raises if the phone has restarted, which ends the app through no fault of the app's."""
        boot_id = self._read(_BOOT_ID)
        if boot_id and self._boot_id and boot_id != self._boot_id:
            raise Stopped("lost", "the phone restarted")
        self._boot_id = boot_id or self._boot_id
        return boot_id is not None

    def is_running(self, pid: int) -> bool | None:
        """None while the phone cannot be reached."""
        stat = self._read(f"/proc/{pid}/stat")
        return None if stat is None else stat.rpartition(b") ")[2][:1] not in (b"", b"Z", b"X")

    def close(self) -> None:
        if self._shell:
            self._shell.close()

    def _read(self, path: str) -> bytes | None:
        """Empty for a file that is not there."""
        try:
            if self._shell is None or self._shell.lost.is_set():
                self._shell = ShellDevice(self._phone)
            content = self._shell.read(path)
        except (ConnectionError, PhoneError):
            return None
        except OSError:
            content = b""
        self._seen_s = time.monotonic()
        return content
