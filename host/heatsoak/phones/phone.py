"""One phone over adb.

Every value reaches the phone's shell as one quoted word. Every change to the phone is written to a journal on the
phone before it is made, so that it can be undone after the host has crashed.
"""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import adbutils
import psutil

from heatsoak_agent.errors import HeatsoakError

#: Everything that heatsoak puts on a phone is under this folder.
HOME = "/data/local/tmp/heatsoak"
_JOURNAL = f"{HOME}/undo"
_JOURNAL_HEADER = "# heatsoak undo 1 "
_PROPERTY = re.compile(r"^\[(.+?)\]: \[(.*)\]\r?$", re.MULTILINE)
_PLACEHOLDER_SERIALS = {"", "unknown", "0123456789ABCDEF", "0123456789abcdef", "0000000000000000"}


class PhoneError(HeatsoakError):
    """Trying again will not help."""


class PhoneGone(PhoneError):
    """The connection dropped or stalled; the phone may come back."""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The last line that a failed command printed, leaving out the indented lines of a stack trace."""
        lines = [line for line in (self.stderr.strip() or self.stdout.strip()).splitlines() if line[:1].strip()]
        return lines[-1] if lines else f"exit status {self.status}"


class Phone:
    def __init__(self, serial: str, device: Any) -> None:
        self.serial = serial
        self._device = device

    @cached_property
    def properties(self) -> dict[str, str]:
        """What `getprop` said when first asked; empty on a board that is not Android."""
        return dict(_PROPERTY.findall(self.run(["getprop"]).stdout))

    @cached_property
    def id(self) -> str:
        """The same over USB and Wi-Fi, and after `--remove`."""
        unique = self.properties.get("ro.serialno") or self.properties.get("ro.boot.serialno", "")
        if unique in _PLACEHOLDER_SERIALS:
            unique = self.script("settings get secure android_id 2>/dev/null || cat /etc/machine-id || true").strip()
        return hashlib.sha256((self.serial if unique in ("", "null") else unique).encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        """Its model and the start of its id, which tells a rack of one model apart."""
        return f"{self.properties.get('ro.product.model', 'phone')} {self.id[:4]}"

    def run(self, argv: Sequence[str], timeout_s: float = 30) -> Result:
        """A command's outcome, whatever its exit status. `timeout_s` bounds each silence."""
        with self._connected():
            done = self._device.shell2(shlex.join(argv), timeout=timeout_s, v2=True)
        # Before Android 7 the two streams arrive as one.
        return Result(done.returncode, done.stdout if done.stdout or done.stderr else done.output, done.stderr)

    def shell(self, *argv: str, timeout_s: float = 30) -> str:
        """The output of a command that must succeed."""
        result = self.run(argv, timeout_s)
        if result.status:
            raise PhoneError(f"{self.serial}: {argv[0]} failed: {result.complaint}")
        return result.stdout

    def script(self, text: str, *values: str, timeout_s: float = 30) -> str:
        """The output of a fixed shell script, which finds `values` in "$1", "$2"…"""
        return self.shell("sh", "-c", text, "sh", *values, timeout_s=timeout_s)

    def stream(self, argv: Sequence[str]) -> socket.socket:
        """A running command's input and output, as raw bytes. Closing the socket hangs up on the command."""
        with self._connected():
            connection = self._device.open_transport(timeout=30)
            # Unlike a plain "shell:", this neither echoes the input nor turns LF into CRLF.
            connection.send_command("shell,raw:" + shlex.join(argv))
            connection.check_okay()
            stream: socket.socket = connection.conn
        stream.settimeout(None)
        return stream

    def push(
        self, source: Path | bytes, path: str, mode: int = 0o644, progress: Callable[[int], object] | None = None
    ) -> None:
        """Replace `path` all at once. `progress` is called with the size of each piece sent."""
        data = source if isinstance(source, bytes) else source.read_bytes()
        partial = path + ".part"
        try:
            with self._connected():
                self._device.sync.push(_Metered(data, progress), partial)
        except PhoneGone:
            # adbutils drops adbd's reason for a refusal. If the phone is really gone, this raises too.
            self.run(["rm", "-f", partial])
            self.require_space(len(data))
            raise PhoneError(f"{self.serial}: cannot write {path}; is its folder writable for the shell?") from None
        self.script('chmod "$1" "$2" && mv -f "$2" "$3"', f"{mode:o}", partial, path)  # adbd widens modes

    def pull(self, path: str, destination: Path) -> None:
        """Copy a file, or a folder with all that it holds, to `destination`."""
        if self.run(["test", "-r", path]).status:
            raise PhoneError(f"{self.serial}: {path} is missing or not readable")
        with self._connected():
            self._device.sync.pull(path, destination, exist_ok=True)

    def require_space(self, size: int) -> None:
        try:
            free = int(self.run(["df", "-k", "/data/local/tmp"]).stdout.split()[-3]) * 1024
        except (IndexError, ValueError):
            return  # An old `df` has other columns; the write itself will tell.
        if free < size:
            raise PhoneError(
                f"{self.serial}: its storage is full ({free / 1e6:.0f} MB free, {size / 1e6:.0f} MB needed); "
                "delete some apps or files on it"
            )

    def reverse(self, phone_port: int, host_port: int) -> None:
        """adbd listens on all of the phone's interfaces: whatever is at `host_port` must demand a token."""
        with self._connected():
            self._device.reverse(f"tcp:{phone_port}", f"tcp:{host_port}")

    def reversed_ports(self) -> dict[int, int]:
        """The phone's ports that lead to this machine, and where each leads."""
        with self._connected():
            rules = [(rule.remote, rule.local) for rule in self._device.reverse_list()]
        return {int(there[4:]): int(here[4:]) for there, here in rules if there[:4] == here[:4] == "tcp:"}

    def unreverse(self, phone_port: int) -> None:
        if phone_port in self.reversed_ports():
            with self._connected():
                self._device.reverse_remove(f"tcp:{phone_port}")

    def restart_adbd(self, tcp_port: int | None) -> None:
        """Listen on the network too, or on USB alone. Every connection to the phone drops."""
        with self._connected(), self._device.open_transport(timeout=10) as connection:
            connection.send_command("usb:" if tcp_port is None else f"tcpip:{tcp_port}")
            connection.check_okay()
            connection.read_until_close()

    def setting(self, table: str, key: str, value: str, *, lasting: bool = False) -> AbstractContextManager[None]:
        """Hold one of Android's `system`, `secure` or `global` settings at `value`."""
        before = self.shell("settings", "get", table, key).rstrip("\r\n")
        undo = ["settings", "delete", table, key] if before == "null" else ["settings", "put", table, key, before]
        return self.change(f"{table}.{key}", ["settings", "put", table, key, value], undo, lasting=lasting)

    def prop(self, name: str, value: str, *, lasting: bool = False) -> AbstractContextManager[None]:
        """Hold a system property at `value`."""
        before = self.shell("getprop", name).rstrip("\r\n")
        return self.change(f"prop.{name}", ["setprop", name, value], ["setprop", name, before], lasting=lasting)

    @contextmanager
    def change(self, name: str, do: Sequence[str], undo: Sequence[str], *, lasting: bool = False) -> Iterator[None]:
        """Run `do` now and `undo` when the block ends, or with `lasting` only at `heatsoak deploy --stop`.

        If an earlier change of that `name` was never undone, its `undo` is kept, since it alone knows the original.
        """
        entry = _entry(name)
        owner = "lasting" if lasting else f"{socket.gethostname()} {os.getpid()}"
        self.script(
            'mkdir -p "${1%/*}" && chmod 700 "${1%/*}" && '
            '{ printf "%s\\n" "$2"; if [ -s "$1" ]; then tail -n +2 "$1"; else printf "%s\\n" "$3"; fi; } >"$1~" && '
            'mv "$1~" "$1"',
            entry,
            _JOURNAL_HEADER + owner,
            shlex.join(undo),
        )
        try:
            self.shell(*do)
        except BaseException:
            self.script('sh "$1"; rm -f "$1"', entry)  # A phone that refused the change may refuse its undoing too.
            raise
        try:
            yield
        finally:
            if not lasting:
                self.undo(name)

    def restore(self, *, only_abandoned: bool = False) -> list[str]:
        """Undo the journal's changes, or only those of a dead process of this machine. Returns their names."""
        listing = self.script(
            'for f in "$1"/*[!~]; do [ -f "$f" ] && echo "${f##*/} $(head -n 1 "$f")"; done; true', _JOURNAL
        )
        undone = []
        for name, _, header in (line.partition(" ") for line in listing.splitlines()):
            if not header.startswith(_JOURNAL_HEADER):
                raise PhoneError(f"{self.serial}: a newer heatsoak changed {name}; use that release to restore it")
            machine, _, pid = header.removeprefix(_JOURNAL_HEADER).rpartition(" ")
            if not only_abandoned or (machine == socket.gethostname() and not psutil.pid_exists(int(pid))):
                self.undo(name)
                undone.append(name)
        return undone

    def undo(self, name: str) -> None:
        """Undo one change, if the journal has it."""
        self.script('[ ! -f "$1" ] || { sh "$1" && rm "$1"; }', _entry(name))

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (adbutils.AdbError, EOFError, ConnectionError, TimeoutError) as error:
            raise PhoneGone(f"{self.serial}: lost the phone ({error}); check its cable or Wi-Fi") from error


def _entry(name: str) -> str:
    return _JOURNAL + "/" + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)


class _Metered(BytesIO):
    def __init__(self, data: bytes, progress: Callable[[int], object] | None) -> None:
        super().__init__(data)
        self._progress = progress

    def read(self, size: int | None = -1, /) -> bytes:
        piece = super().read(size)
        if self._progress:
            self._progress(len(piece))
        return piece
