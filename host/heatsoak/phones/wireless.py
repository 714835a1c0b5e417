"""Move a phone from its cable to adb over Wi-Fi, and back."""

from __future__ import annotations

import re
import time

from heatsoak.phones.adb import Adb, is_address, is_wireless
from heatsoak.phones.phone import HOME, Phone, PhoneError, PhoneGone

_PORT = 5555
_CONNECT_TIMEOUT_S = 20
# Its presence says that heatsoak, and not the user, made adbd listen on the network.
_OPENED = f"{HOME}/opened-wifi"
_ADDRESS = re.compile(r"inet (?:addr:)?(\d+\.\d+\.\d+\.\d+)")


def over_wifi(adb: Adb, phone: Phone) -> Phone:
    """The same phone on its Wi-Fi address. This may restart adbd, so it comes before the agent is started."""
    if is_wireless(phone.serial) and not is_address(phone.serial):
        return phone  # Android's own wireless debugging
    interface = phone.properties.get("wifi.interface") or "wlan0"
    found = _ADDRESS.search(phone.script('ip -4 address show "$1" 2>/dev/null || ifconfig "$1"; true', interface))
    if not found:
        raise PhoneError(f"{phone.serial}: it is not on Wi-Fi; join it to a network that this machine can reach")
    if phone.serial.startswith(found[1] + ":"):
        return phone
    identity, port = phone.id, _listening_port(phone)
    if not port:
        port = _PORT
        phone.secure_home()
        phone.script('mkdir -p "${1%/*}" && true >"$1"', _OPENED)
        phone.restart_adbd(port)
    address = f"{found[1]}:{port}"
    there = _connect(adb, address)
    if there is None:
        raise PhoneError(
            f"{phone.serial}: cannot reach it at {address}; put this machine and the phone on one network, "
            "without client isolation, and accept the phone's prompt if it shows one"
        )
    if there.id != identity:
        adb.disconnect(address)
        raise PhoneError(f"{phone.serial}: {address} is another device on this machine's network; use one network")
    return there


def opened_by_heatsoak(phone: Phone) -> bool:
    return phone.exists(_OPENED)


def close(adb: Adb, phone: Phone) -> bool:
    """Whether adbd confirmed that it stops listening on the network."""
    phone.delete(_OPENED)
    try:
        confirmed = phone.restart_adbd(None)
    except PhoneGone:
        confirmed = False
    if is_address(phone.serial):
        adb.disconnect(phone.serial)
    return confirmed


def _listening_port(phone: Phone) -> int:
    value = phone.properties.get("service.adb.tcp.port") or phone.properties.get("persist.adb.tcp.port", "")
    return int(value) if value.isdecimal() else 0


def _connect(adb: Adb, address: str) -> Phone | None:
    deadline = time.monotonic() + _CONNECT_TIMEOUT_S
    while time.monotonic() < deadline:
        try:
            if adb.connect(address):
                phone = adb.open(adb.listed([address])[0])
                phone.shell("true")
                return phone
        except PhoneError:
            pass  # adbd is still restarting
        time.sleep(0.5)
    return None
