"""Ways to try a file or a command, and to say why it failed.

Known paths are opened outright: Android often denies a listing or a `stat` where opening the file works.
"""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from heatsoak_agent.device import Device, Node

COMMAND_TIMEOUT_S = 5.0
NEEDS_SHELL = "Run the agent from adb shell ('heatsoak deploy')."
NEEDS_TWO_READINGS = "it is a change between two readings. Wait for the next one."
LEARNED_INSTEAD = "None is needed: the agent learns how the device throttles from its runs."
UNPLUG = "Unplug it, and use 'heatsoak deploy --wireless'."
#: What a bug report needs.
SNAPSHOT = "the folder that 'heatsoak-agent doctor --snapshot DIR' writes"
NO_APP_NAMED = "no app is named. Give --package."
_FAULT_ORDER = ("denied", "broken", "slow", "absent")
_UNSAFE_IN_NAME = re.compile(r"[^\w.+-]+", re.ASCII)


class Prober:
    """Opens what it can of a source's files, and keeps the denials to explain what it could not."""

    def __init__(self, device: Device) -> None:
        self.denied: list[str] = []
        self._device = device

    def text(self, path: str) -> str | None:
        data = self.data(path)
        return None if data is None else data.decode("utf-8", "replace").strip("\0 \t\r\n")

    def data(self, path: str) -> bytes | None:
        node, data = self.open(path)
        if node is not None:
            node.close()
        return data

    def node(self, path: str) -> Node | None:
        return self.open(path)[0]

    def open(self, path: str) -> tuple[Node | None, bytes | None]:
        """The file and its content. A file that exists but gives nothing just now is kept, with no content."""
        node = None
        try:
            node = self._device.open(path)
            return node, node.read()
        except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
            if isinstance(error, PermissionError):
                self.denied.append(path)
            if node is not None:
                node.close()
            return None, None
        except OSError:
            return node, None

    def names(self, folder: str) -> list[str] | None:
        """In natural order, so that zone 2 comes before zone 10. None if the folder cannot be listed."""
        try:
            return sorted(self._device.listdir(folder), key=lambda name: (len(name), name))
        except PermissionError:
            self.denied.append(folder)
        except OSError:
            pass
        return None

    def numbered(self, folder: str, stem: str, marker: str) -> list[str]:
        """The paths `folder/stemN`. If the listing is denied they are counted up until `marker` is not in one."""
        names = self.names(folder)
        if names is not None or folder not in self.denied:
            return [f"{folder}/{name}" for name in names or () if name.removeprefix(stem).isdecimal()]
        paths: list[str] = []
        while len(paths) < 256 and self.text(f"{folder}/{stem}{len(paths)}/{marker}") is not None:
            paths.append(f"{folder}/{stem}{len(paths)}")
        return paths

    def failure(self, absent: str, remedy: str = "") -> Unavailable:
        """`absent` is the reason if nothing was denied; `remedy` is for a denial."""
        if self.denied:
            return Unavailable("denied", denial(self.denied[0]), remedy)
        return Unavailable("absent", absent)


def read_number(node: Node | None) -> int | None:
    """A file's one whole number, or None if it has none now."""
    try:
        return None if node is None else whole_number(node.read())
    except OSError:
        return None


def whole_number(text: str | bytes | None) -> int | None:
    try:
        return None if text is None or len(text) > 32 else int(text)
    except ValueError:
        return None


def run(device: Device, *argv: str) -> str:
    """An Android command's output. `dumpsys` reports failure in its output, not in its exit status."""
    command = " ".join(argv[:2])
    try:
        output = device.run(argv, COMMAND_TIMEOUT_S).replace("\r", "")
    except FileNotFoundError:
        raise Unavailable("absent", f"there is no '{command}' here") from None
    except OSError as error:
        raise unavailable_from(error, f"'{command}'", NEEDS_SHELL) from None
    head = output[:400]
    if "Permission Denial" in head or "SecurityException" in head:
        raise Unavailable("denied", f"Android refuses '{command}' to this user", NEEDS_SHELL)
    if "Can't find service" in head:
        # An app sees this for a service that exists but is closed to it.
        raise Unavailable("absent", f"'{command}' finds no such service")
    if "DUMP TIMEOUT" in output:
        raise Unavailable("broken", f"'{command}' timed out")
    return output


def import_psutil() -> Any:
    try:
        import psutil
    except Exception as error:  # on Android some releases fail with other errors than ImportError
        raise Unavailable("absent", f"psutil cannot be imported ({error})", "Install it with pip.") from None
    return psutil


def denial(what: str) -> str:
    return f"{what} is not readable (permission denied)"


def unavailable_from(error: OSError, what: str, remedy: str = "") -> Unavailable:
    if isinstance(error, PermissionError):
        return Unavailable("denied", denial(what), remedy)
    if isinstance(error, FileNotFoundError):
        return Unavailable("absent", f"{what} does not exist")
    return Unavailable("broken", f"{what}: {error.strerror or error or type(error).__name__}")


def most_telling(faults: Sequence[Unavailable]) -> Unavailable:
    """A denial says more than an absence, since something can be done about it."""
    return min(faults, key=lambda fault: (_FAULT_ORDER.index(fault.state), not fault.remedy))


def series_name(prefix: str, label: str, suffix: str, taken: set[str]) -> str:
    """A series name from a device's own label, made safe and distinct from those `taken`, which it joins."""
    stem = prefix + (_UNSAFE_IN_NAME.sub("_", label).strip("_")[:48] or "unnamed")
    name, copy = stem + suffix, 1
    while name in taken:
        copy += 1
        name = f"{stem}.{copy}{suffix}"
    taken.add(name)
    return name
