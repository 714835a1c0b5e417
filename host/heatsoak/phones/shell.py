"""A phone as a `Device`, read from the host through one persistent adb shell."""

from __future__ import annotations

import errno
import re
import secrets
import shlex
import socket
import threading
import time
from collections.abc import Sequence

from heatsoak.phones.phone import Phone, PhoneError
from heatsoak_agent.clocks import Clocks, read_clocks
from heatsoak_agent.device import Device, Node

# Android's shell does all this without starting a process. $(<file) drops NUL bytes, which `cmdline` files have.
_SERVER = """
get() {
    case "${KSH_VERSION:+mksh} $1" in
    mksh*/cmdline) while IFS= read -r -d '' word; do print -rN -- "$word"; done <"$1" ;;
    mksh*) true <"$1" && print -r -- "$(<"$1")" ;;
    *) cat "$1" ;;
    esac
}
list() { true <"$1/" && for name in "$1"/*; do echo "${name##*/}"; done; }
while IFS= read -r request; do eval "$request" </dev/null 2>&1; done
"""
_SILENCE_S = 10
_FRESH_S = 0.25
# The adb server holds back the rest of a reply until its start is acknowledged, which Linux would delay by 40 ms.
_QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)
_MAX_REPLY_BYTES = 16 << 20
_ERRORS = {b"Permission denied": errno.EACCES, b"No such file": errno.ENOENT, b"Not a directory": errno.ENOTDIR}
_NOT_FOUND, _NOT_ALLOWED = 127, 126
_TIMED_OUT = (124, 136, 137)  # Android 8 and 9 add 127 to a signal's number, not 128


class ShellDevice(Device):
    kind = "tethered"
    slow_read_s = _SILENCE_S  # A slow read here is the link's fault or a command's, not the file's.

    def __init__(self, phone: Phone) -> None:
        #: Set for good once the connection drops. From then on every read raises `ConnectionError`.
        self.lost = threading.Event()
        self._boot_ahead_ns = 0
        self._suspended_ns = 0
        self._socket = phone.stream(["sh", "-c", _SERVER])
        self._marker = secrets.token_hex(8)
        self._lock = threading.RLock()
        self._wanted: set[str] = set()
        self._fetched: dict[str, tuple[int, bytes]] = {}
        self._fetched_at = 0.0
        try:
            self._learn_clocks()
        except (OSError, ValueError, IndexError) as error:
            self.close()
            raise PhoneError(f"{phone.serial}: cannot read it through an adb shell ({error})") from error

    def close(self) -> None:
        self.lost.set()
        self._socket.close()

    def open(self, path: str) -> Node:
        return _File(self, path)

    def read(self, path: str) -> bytes:
        return _checked(*self._ask([["get", path]])[0], path)

    def read_with_others(self, path: str) -> bytes:
        """A file that is wanted again begins a new tick, so the last tick's files are fetched in one round trip."""
        with self._lock:
            if path not in self._fetched or time.monotonic() - self._fetched_at > _FRESH_S:
                if path not in self._wanted:
                    self._wanted.add(path)
                    return self.read(path)
                paths, self._wanted = list(self._wanted), set()
                self._fetched = dict(zip(paths, self._ask([["get", each] for each in paths]), strict=True))
                self._fetched_at = time.monotonic()
            self._wanted.add(path)
            return _checked(*self._fetched.pop(path), path)

    def listdir(self, path: str) -> list[str]:
        names = _checked(*self._ask([["list", path]])[0], path).decode(errors="replace").splitlines()
        return [] if names == ["*"] else names

    def run(self, argv: Sequence[str], timeout_s: float) -> str:
        status, output = self._ask([["timeout", "-s", "KILL", f"{timeout_s:g}", *argv]], timeout_s)[0]
        if status in _TIMED_OUT:
            raise TimeoutError(errno.ETIMEDOUT, f"no answer in {timeout_s:g} s", argv[0])
        # toybox's `timeout` now and then exits like this after a command that ran well, so its words must agree.
        if status in (_NOT_FOUND, _NOT_ALLOWED) and any(words in output for words in _ERRORS):
            _checked(status, output, argv[0])
        return output.decode(errors="replace")

    def clocks(self) -> Clocks:
        """The phone's clocks, carried forward by this machine's. The shell cannot tell raw time from monotonic."""
        here = read_clocks()
        boot_ns = here.boot_ns + self._boot_ahead_ns
        mono_ns = boot_ns - self._suspended_ns
        return Clocks(mono_ns, mono_ns, boot_ns, here.wall_ns)

    def _learn_clocks(self) -> None:
        self._ask([["true"]])  # so that the shell's start is not in the round trip
        before = read_clocks().boot_ns
        uptime_s = float(self.read("/proc/uptime").split()[0])
        self._boot_ahead_ns = round(uptime_s * 1e9) - (before + read_clocks().boot_ns) // 2
        # The one dump that gives the monotonic clock, which frames are timed by, beside the one that counts suspend.
        dump = self._ask([["timeout", "-s", "KILL", "5", "dumpsys", "gfxinfo", "com.android.systemui"]])[0][1]
        if pair := re.search(rb"Uptime: (\d+) Realtime: (\d+)", dump):
            self._suspended_ns = (int(pair[2]) - int(pair[1])) * 1_000_000

    def _ask(self, commands: Sequence[Sequence[str]], patience_s: float = 0) -> list[tuple[int, bytes]]:
        """Each command's exit status and output."""
        request = "; ".join(f'{shlex.join(argv)}; echo "{self._marker} $?"' for argv in commands)
        if "\n" in request or "\0" in request:
            raise OSError(errno.EINVAL, "a name has a line break in it")
        marker, reply = self._marker.encode(), bytearray()
        with self._lock:
            try:
                self._socket.settimeout(_SILENCE_S + patience_s)
                self._socket.sendall(request.encode(errors="replace") + b"\n")
                while not (reply.endswith(b"\n") and reply.count(marker) == len(commands)):
                    if _QUICK_ACK:
                        self._socket.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)
                    piece = self._socket.recv(1 << 16)
                    if not piece or len(reply) > _MAX_REPLY_BYTES:
                        raise ConnectionError
                    reply += piece
            except OSError as error:
                self.close()
                raise ConnectionError(errno.ENOTCONN, "lost the phone") from error
        parts = re.split(marker + rb" (\d+)\n", bytes(reply))
        return [(int(status), output) for output, status in zip(parts[:-1:2], parts[1::2], strict=True)]


class _File(Node):
    def __init__(self, device: ShellDevice, path: str) -> None:
        self._device = device
        self._path = path
        # Only a read shows whether it can be read, and most files are read as soon as they are opened.
        self._first = device.read(path)
        self._first_until = time.monotonic() + _FRESH_S

    def read(self) -> bytes:
        if time.monotonic() < self._first_until:
            self._first_until = 0
            return self._first
        return self._device.read_with_others(self._path)


def _checked(status: int, output: bytes, name: str) -> bytes:
    if status == 0:
        return output
    words, number = next((known for known in _ERRORS.items() if known[0] in output), (output.strip(), errno.EIO))
    raise OSError(number, words.decode(errors="replace"), name)
