"""Saves what the sources read of a device as a folder for `--root`, with nothing that identifies it or its owner."""

from __future__ import annotations

import gzip
import json
import os
import re

from heatsoak_agent import __version__
from heatsoak_agent.device import COUNTER_DRIVER, Device, Node
from heatsoak_agent.device.snapshot import MANIFEST, MANIFEST_VERSION, command_file_name
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources import identity, screen
from heatsoak_agent.sources.gpu_files import DEVFREQ
from heatsoak_agent.sources.mali.snapshot import record
from heatsoak_agent.sources.policy.source import FOLDER as POLICY_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device.mali.port import Port

_PUBLIC_PROPERTIES = "|".join(
    re.escape(name) for fact, names in identity.PROPERTIES.items() if fact != "serial" for name in names
)
#: These outputs also hold accounts, addresses, serial numbers and the apps in use. Only what matches is kept.
_KEPT_OF_COMMAND = {
    "getprop": rf"(?m)^\[(?:{_PUBLIC_PROPERTIES})\]: .*",
    "dumpsys_activity_activities": r"Display #\d+"
    r"|(?:topResumed|Resumed|mFocused)(?:Activity|App)[:=] ?ActivityRecord\{\w+ u\d+ \S+",
    "dumpsys_power": r"m(?:SettingBatterySaver|LowPowerMode)Enabled=\w+",
    "dumpsys_display": r"(?:Display |mScreen|mGlobalDisplay)(?:State|Brightness)=\S+|mActiveModeId=\d+"
    rf"|, modeId \d+|{screen.MODE}",
}
_PRIVATE_LINE = re.compile(rb"(?im)^.*(serial|qr ?data|token|password).*\n?")
_PRIVATE_FILES = (*identity.FILES["serial"], *identity.FILES["boot_id"], "/proc/config.gz")
_OF_A_PROCESS = re.compile(r"/proc/(\d+)(?:/|$)")


class RecordingDevice(Device):
    """Passes every call on, and keeps the latest answer to each."""

    def __init__(self, device: Device) -> None:
        self.kind = device.kind
        self.files: dict[str, bytes] = {}
        self.folders: dict[str, list[str]] = {}
        self.commands: dict[str, str] = {}
        self.denied: set[str] = set()
        self._device = device

    def open(self, path: str) -> Node:
        try:
            return _RecordingNode(self, path, self._device.open(path))
        except PermissionError:
            self.denied.add(path)
            raise

    def listdir(self, path: str) -> list[str]:
        try:
            names = self.folders[path] = self._device.listdir(path)
        except PermissionError:
            self.denied.add(path)
            raise
        return names

    def run(self, argv: Sequence[str], timeout_s: float) -> str:
        try:
            output = self._device.run(argv, timeout_s)
        except PermissionError:
            self.denied.add(argv[0])
            raise
        # A layer's name would not do as a file name, and the shorter name answers for any layer.
        name = command_file_name(argv[:3] if "--latency" in argv else argv[:4] if "-dump" in argv else argv)
        self.commands[name] = output
        return output

    def clocks(self) -> Clocks:
        return self._device.clocks()

    def begin_tick(self) -> None:
        self._device.begin_tick()

    def counter_driver(self) -> Port:
        return self._device.counter_driver()


class _RecordingNode(Node):
    def __init__(self, device: RecordingDevice, path: str, node: Node) -> None:
        self._device, self._path, self._node = device, path, node
        device.files.setdefault(path, b"")

    def read(self) -> bytes:
        try:
            data = self._device.files[self._path] = self._node.read()
        except PermissionError:
            self._device.denied.add(self._path)
            raise
        return data

    def close(self) -> None:
        self._node.close()


def check_destination(folder: str) -> None:
    if os.path.exists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise HeatsoakError(f"{folder} is in use; give --snapshot a new or empty folder")


def save(device: RecordingDevice, folder: str, kernel_options: dict[str, str], secrets: Sequence[str]) -> None:
    """`secrets` are blanked wherever they turn up, beside what is left out by rule."""
    files = _public_files(device)
    for name, output in dict(device.commands).items():
        # A refusal is short, and is itself what a reader of the snapshot must see.
        if name in _KEPT_OF_COMMAND and not output.startswith(("Permission Denial", "Can't find service")):
            output = "".join(f"{part[0]}\n" for part in re.finditer(_KEPT_OF_COMMAND[name], output))
        files[f"/commands/{name}"] = output.encode()
    binary = {}
    if kernel_options:
        lines = (f"# {name} is not set\n" if on == "n" else f"{name}={on}\n" for name, on in kernel_options.items())
        binary["/proc/config.gz"] = gzip.compress("".join(lines).encode(), mtime=0)
    try:
        binary[f"{COUNTER_DRIVER}.json"] = json.dumps(record(device)).encode()
    except FileNotFoundError:
        pass
    denied = sorted(path for path in set(device.denied) if not _OF_A_PROCESS.match(path))
    binary[f"/{MANIFEST}"] = json.dumps(
        {"v": MANIFEST_VERSION, "agent": __version__, "denied": denied}, indent=1
    ).encode()
    for path, data in files.items():
        # SurfaceFlinger's dumps have layers called WindowToken, and nothing private beyond the names of apps.
        # A thermal policy is the same on every phone of a model.
        data = data if "SurfaceFlinger" in path or path.startswith(POLICY_FOLDER) else _PRIVATE_LINE.sub(b"", data)
        for secret in secrets:
            data = data.replace(secret.encode(), b"X" * len(secret)) if len(secret) >= 6 else data
        binary[path] = data
    for path, data in binary.items():
        os.makedirs(os.path.dirname(folder + path), exist_ok=True)
        with open(folder + path, "wb") as file:
            file.write(data)
    for path, names in dict(device.folders).items():
        if path.startswith((DEVFREQ, "/sys/bus/platform/drivers")):  # here a name alone is evidence
            for name in names:
                os.makedirs(f"{folder}{path}/{name}", exist_ok=True)


def _public_files(device: RecordingDevice) -> dict[str, bytes]:
    """Of processes, only the app and the GPU's clients, and of a command line only the program's name."""
    read = dict(device.files)
    files = {}
    for path, data in read.items():
        if path in device.denied or path in _PRIVATE_FILES or path.startswith("/boot/"):
            continue
        process = _OF_A_PROCESS.match(path)
        if process and not (b"drm-driver" in data if "fdinfo" in path else f"/proc/{process[1]}/stat" in read):
            continue
        files[path] = os.path.basename(data.partition(b"\0")[0]) if path.endswith("/cmdline") else data
    return files
