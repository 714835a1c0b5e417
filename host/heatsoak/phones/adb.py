"""Which phones the adb server has, and why one cannot be used."""

from __future__ import annotations

import re
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import adbutils

from heatsoak.phones.phone import Phone, PhoneError, PhoneGone

NO_PHONE = "no phone is attached: plug one in, turn on USB debugging in its Developer options, and accept the prompt"
_TIMEOUT_S = 10
_REBOOT = "start Android on it (adb reboot), then try again"
_WAIT = "adb is still connecting to it; try again in a moment"
_REMEDIES = {
    "device": "",
    "unauthorized": "unlock the phone and accept 'Allow USB debugging?'; if there is no prompt, choose 'Revoke USB "
    "debugging authorisations' in Developer options and plug it in again",
    "offline": "it does not answer adb; plug it in again or run 'adb reconnect offline', and try another cable",
    "no permissions": "your user may not open its USB device; install the Android udev rules, join the group "
    "'plugdev', log in again and replug it",
    "authorizing": _WAIT,
    "connecting": _WAIT,
    "detached": "adb has released it; run 'adb attach'",
    "bootloader": _REBOOT,
    "recovery": _REBOOT,
    "rescue": _REBOOT,
    "sideload": _REBOOT,
    "host": _REBOOT,
    "unknown": _WAIT,
}
# A serial may start with a space or hold one, so the row is cut at its last state word.
_ROW = re.compile(rf"(?P<serial>.*\S)\s+(?P<state>{'|'.join(_REMEDIES)})(?P<rest>(?:\s.*)?)")
_DETAIL = re.compile(r"\s(model|transport_id):(\S+)")


@dataclass(frozen=True)
class Listed:
    """One row of `adb devices -l`."""

    serial: str
    state: str
    model: str = ""
    transport_id: int | None = None

    @property
    def problem(self) -> str:
        """The cause and remedy if the phone cannot be used; otherwise empty."""
        return _REMEDIES[self.state] and f"{self.state}: {_REMEDIES[self.state]}"


def is_address(serial: str) -> bool:
    """Whether `adb connect` can bring this phone back."""
    return re.fullmatch(r"\S+:\d+", serial) is not None


def is_wireless(serial: str) -> bool:
    return is_address(serial) or "._adb-tls-connect." in serial


def parse_devices(text: str) -> list[Listed]:
    rows = []
    for line in text.splitlines():
        if row := _ROW.fullmatch(line):
            details = dict(_DETAIL.findall(row["rest"]))
            number = details.get("transport_id", "")
            transport_id = int(number) if number.isdecimal() else None
            rows.append(Listed(row["serial"], row["state"], details.get("model", ""), transport_id))
    return rows


class _Connection(adbutils.AdbConnection):  # type: ignore[misc]
    def send_command(self, cmd: str) -> None:
        """adbutils ignores how much of a write the socket took, and macOS's may take only a part."""
        request = cmd.encode()
        self.conn.sendall(b"%04x%b" % (len(request), request))


class _Client(adbutils.AdbClient):  # type: ignore[misc]
    def make_connection(self, timeout: float | None = None) -> _Connection:
        connection = _Connection(self.host, self.port)
        connection.conn.settimeout(timeout or _TIMEOUT_S)
        return connection


class Adb:
    """The adb server that ANDROID_ADB_SERVER_PORT names, which is started if it is not running."""

    def __init__(self) -> None:
        self._client = _Client()
        self._opened: dict[Listed, Phone] = {}  # so that each connection is asked for its id once

    def _start_server(self) -> None:
        """adbutils would do this too, but with adb's chatter on our terminal."""
        try:
            socket.create_connection((self._client.host, self._client.port), _TIMEOUT_S).close()
        except OSError:
            quiet = subprocess.DEVNULL
            command = [adbutils.adb_path(), "start-server"]
            subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, timeout=30, check=True)

    def listed(self, serials: Sequence[str] = ()) -> list[Listed]:
        """The rows for `serials`, or all of them."""
        try:
            self._start_server()
            # adbutils splits these rows at spaces, and so loses some phones.
            with self._client.make_connection() as connection:
                connection.send_command("host:devices-l")
                connection.check_okay()
                rows = parse_devices(connection.read_string_block())
        except (adbutils.AdbError, OSError, ValueError, subprocess.SubprocessError) as error:
            raise PhoneError(f"cannot reach adb ({error}); install Android's platform-tools") from error
        wanted = {serial.strip() for serial in serials}
        if unknown := wanted - {row.serial.strip() for row in rows}:
            have = f"adb has {', '.join(repr(row.serial) for row in rows)}" if rows else NO_PHONE
            raise PhoneError(f"no phone has the serial {min(unknown)!r}; {have}")
        return [row for row in rows if not wanted or row.serial.strip() in wanted]

    def open(self, row: Listed, among: Sequence[Listed] = ()) -> Phone:
        if row.problem:
            raise PhoneError(f"{row.serial}: {row.problem}")
        if row not in self._opened:
            # A serial outlives a reconnect and a transport id does not, but cheap phones share one serial.
            shared = sum(other.serial == row.serial for other in among) > 1
            self._opened[row] = Phone(row.serial, self._client, row.transport_id if shared else None)
        return self._opened[row]

    def phones(self, serials: Sequence[str] = ()) -> list[Phone | PhoneError]:
        """Each phone once, however many transports it has, or why it cannot be used."""
        rows = self.listed(serials)
        found: dict[object, Phone | PhoneError] = {}
        for row in sorted(rows, key=lambda row: not is_wireless(row.serial)):  # Wi-Fi first: it outlasts the cable
            try:
                phone = self.open(row, rows)
                found.setdefault(phone.id, phone)
            except PhoneError as error:
                found[row] = error
        return list(found.values())

    def find(self, device_id: str, serial: str) -> Phone:
        """The phone with that id: on the transport called `serial` if it can be, and otherwise on any."""
        rows = self.listed()
        if is_address(serial) and not any(row.serial == serial for row in rows) and self.connect(serial):
            rows = self.listed()
        for row in sorted(rows, key=lambda row: row.serial != serial):
            with suppress(PhoneError):
                if (phone := self.open(row, rows)).id == device_id:
                    return phone
        problem = next((row.problem for row in rows if row.serial == serial), "")
        raise PhoneGone(f"{serial}: {problem or 'it is no longer attached'}")

    def connect(self, address: str) -> bool:
        """Attach a phone that listens at HOST:PORT."""
        try:
            return bool(self._client.connect(address).startswith(("connected", "already connected")))
        except (adbutils.AdbError, OSError):
            return False

    def disconnect(self, address: str) -> None:
        self._client.disconnect(address)


def one_phone(serial: str | None = None) -> Phone:
    """The phone with that serial, or the only one attached."""
    adb = Adb()
    found = adb.phones([serial] if serial else [])
    if len(found) > 1:
        serials = ", ".join(repr(row.serial) for row in adb.listed())
        raise PhoneError(f"several phones are attached; name one of {serials}")
    phone = found[0] if found else PhoneError(NO_PHONE)
    if isinstance(phone, PhoneError):
        raise phone
    return phone
