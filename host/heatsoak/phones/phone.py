"""One phone over adb.

Every value reaches the phone's shell as one quoted word. Whatever must be put back afterwards goes through `journal`.
docs/phones.md lists the programs that may be run on a phone.
"""

from __future__ import annotations

import hashlib
import os
import shlex
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import adbutils

from heatsoak.phones import transfer
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources.identity import parse_properties

#: Everything that heatsoak puts on a phone is under this folder.
HOME = "/data/local/tmp/heatsoak"
NEEDS_DEBUGGABLE = 'install a build with android:debuggable="true"'
RESTORE_LATER = "When it is back, 'heatsoak deploy --stop' restores its settings"
_INCOMING = f"{HOME}/incoming"
# adbd's own umask is 0, which would let any app write to what a command creates.
_UMASK = "umask 022; "
# Others must still be able to enter: gatord copies itself out of `capture/` as the app's user.
_SECURE_HOME = """
[ -d "$1" ] || exit 0
chmod 755 "$1"
[ -n "$(find "$1" -maxdepth 0 ! -perm -020 ! -perm -002)" ] || exit
user=$(id -u)
for entry in "$1"/*; do
    case $entry in *.untrusted*) continue ;; esac
    foreign=$(find "$entry" -maxdepth 0 '(' -type l -o ! -user 0 ! -user 2000 ! -user "$user" ')' 2>/dev/null)
    [ -z "$foreign" ] || mv "$entry" "$entry.untrusted$$" || exit
done
"""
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
    def __init__(self, serial: str, client: adbutils.AdbClient, transport_id: int | None = None) -> None:
        self.serial = serial
        self._device = adbutils.AdbDevice(client, serial, transport_id)
        self._chosen_by = ["-t", str(transport_id)] if transport_id else ["-s", serial]
        self._home_is_secure = False

    @cached_property
    def properties(self) -> dict[str, str]:
        """What `getprop` said when first asked; empty on a board that is not Android."""
        return parse_properties(self.run(["getprop"]).stdout)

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

    def is_older_than(self, sdk: int) -> bool:
        """False on a board that is not Android."""
        own = self.properties.get("ro.build.version.sdk", "")
        return own.isdecimal() and int(own) < sdk

    @property
    def adb_command(self) -> list[str]:
        """The `adb` program, with the flags that choose this phone."""
        return [adbutils.adb_path(), *self._chosen_by]

    def run(self, argv: Sequence[str], timeout_s: float = 30) -> Result:
        """A command's outcome, whatever its exit status. `timeout_s` bounds each silence."""
        with self._connected():
            done = self._device.shell2(_UMASK + shlex.join(argv), timeout=timeout_s, v2=True)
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
            connection.send_command("shell,raw:" + _UMASK + shlex.join(argv))
            connection.check_okay()
            stream: socket.socket = connection.conn
        stream.settimeout(None)
        return stream

    def secure_home(self) -> None:
        """Make sure that nobody else can put anything into `HOME`, and set aside whatever somebody has."""
        if not self._home_is_secure:
            if (result := self.run(["sh", "-c", _SECURE_HOME, "sh", HOME])).status:
                raise PhoneError(f"{self.serial}: cannot close {HOME} to other users ({result.complaint}); delete it")
            self._home_is_secure = True

    def make_private_folder(self, folder: str) -> None:
        """One that only its owner can enter. If it exists, it is kept."""
        self.secure_home()
        self.script('mkdir -p "${1%/*}" && umask 077 && mkdir -p "$1" && chmod 700 "$1"', folder)

    def push(
        self, source: Path | bytes, path: str, mode: int = 0o644, progress: Callable[[int], object] | None = None
    ) -> None:
        """Replace `path` all at once, after the phone's checksum of it agrees. `progress` gets each piece's size."""
        partial = f"{_INCOMING}/{hashlib.sha256(path.encode()).hexdigest()[:16]}"
        self.make_private_folder(_INCOMING)
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
            size = content.seek(0, os.SEEK_END)
            content.seek(0)
            self.send([transfer.Upload(content, partial, mode)], size, progress or (lambda _size: None))
        if self.shell("sha256sum", partial, timeout_s=300).partition(" ")[0] != digest:
            self.run(["rm", "-f", partial])
            raise PhoneError(f"{self.serial}: {path} fails its checksum on the phone; try another cable")
        self.script('chmod "$1" "$2" && mkdir -p "${3%/*}" && mv -f "$2" "$3"', f"{mode:o}", partial, path)

    def send(self, uploads: Sequence[transfer.Upload], size: int, progress: Callable[[int], object]) -> None:
        """Unchecked, and into a private folder only: see `push` and `files.synchronise`."""
        try:
            with self._file_service() as connection:
                transfer.send(connection, uploads, progress)
        except (transfer.Refused, PhoneGone) as error:
            self.require_space(size)  # adbd may hang up before its reason can be read
            if isinstance(error, PhoneGone):
                raise
            raise PhoneError(f"{self.serial}: it refused a file ({error})") from None

    def pull(self, path: str, destination: Path) -> None:
        """Copy a file, or a folder with all the files that it holds, to `destination`."""
        listing = self.run(["find", path, "-type", "f", "-print0"])
        if listing.status:
            raise PhoneError(f"{self.serial}: {path} is missing or not readable")
        with self._file_service() as connection:
            for name in filter(None, listing.stdout.split("\0")):
                target = destination / name.removeprefix(path).lstrip("/")
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    with target.open("wb") as file:
                        file.writelines(transfer.receive(connection, name))
                except transfer.Refused as error:
                    raise PhoneError(f"{self.serial}: cannot read {name} ({error})") from None

    def exists(self, path: str) -> bool:
        return bool(self.script('[ ! -e "$1" ] || echo yes', path).strip())

    def delete(self, path: str) -> None:
        """A file or a whole folder. Returns only once it has been seen to be gone."""
        result = self.run(["rm", "-rf", path], timeout_s=120)
        if self.exists(path):
            raise PhoneError(f"{self.serial}: {path} is still there after 'rm' ({result.complaint})")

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

    def restart_adbd(self, tcp_port: int | None) -> bool:
        """Listen on the network too, or on USB alone. Every connection drops. Returns whether adbd said it would."""
        with self._connected(), self._device.open_transport(timeout=10) as connection:
            connection.send_command("usb:" if tcp_port is None else f"tcpip:{tcp_port}")
            connection.check_okay()
            return bool(connection.read_until_close().startswith("restarting"))

    @contextmanager
    def _file_service(self) -> Iterator[socket.socket]:
        with self._connected(), self._device.open_transport(timeout=60) as connection:
            connection.send_command("sync:")
            connection.check_okay()
            yield connection.conn

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (adbutils.AdbError, EOFError, ConnectionError, TimeoutError) as error:
            raise PhoneGone(f"{self.serial}: lost the phone ({error}); check its cable or Wi-Fi") from error
