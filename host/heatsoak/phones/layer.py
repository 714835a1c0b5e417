"""Puts the Vulkan layer into a debuggable app, until `heatsoak deploy --stop`."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from heatsoak.phones import journal
from heatsoak.phones.elf import needed_libraries
from heatsoak.phones.phone import HOME, NEEDS_DEBUGGABLE, Phone, PhoneError
from heatsoak_agent.errors import HeatsoakError

NAME = "VK_LAYER_HEATSOAK_timeline"
#: Android's loader looks only at files named libVkLayer*.so.
LIBRARY = "libVkLayer_heatsoak.so"
_LARGEST_BYTES = 16 << 20
_ABIS = {"AArch64": "arm64-v8a", "ARM": "armeabi-v7a", "x64": "x86_64", "x86": "x86"}
_HOW_TO_BUILD = "docs/nx.md says how to build it with the NDK"
# A running app has the old file mapped, so the new one takes its place by a rename.
_COPY = """cat "$3" | run-as "$1" sh -c 'rm -f "$1~" && cat >"$1~" && chmod 500 "$1~" && mv -f "$1~" "$1"' sh "$2" """
# The app may have been uninstalled since, and its files with it.
_DELETE = '! run-as "$1" true || run-as "$1" rm -f "$2"'


class Layer:
    """Checked before any phone is touched: an app does not start while its settings name a layer that cannot load."""

    def __init__(self, path: Path, package: str | None) -> None:
        if not package:
            raise HeatsoakError("--layer goes into one app: name it with --package")
        if not path.is_file():
            raise HeatsoakError(f"{path}: no such file; {_HOW_TO_BUILD}")
        with path.open("rb") as file:
            self._library = file.read(_LARGEST_BYTES)
        self._package = package
        self._abi = _android_abi(path, self._library)

    def install(self, phone: Phone) -> str:
        package = self._package
        self._require_fit(phone)
        phone.push(self._library, staged := f"{HOME}/{LIBRARY}")
        copy, delete = (["sh", "-c", script, "sh", package, LIBRARY, staged] for script in (_COPY, _DELETE))
        # Changes are undone in the order of their names, so the settings go before the file that they name.
        with journal.change(phone, f"vulkan-layer.{package}", copy, delete, lasting=True):
            for key, value in self._settings(phone).items():
                with journal.setting(phone, "global", key, value, lasting=True):
                    pass
        said = f"The Vulkan layer loads when {package} next starts."
        details = phone.run(["dumpsys", "package", package]).stdout
        if f"Package [{package}]" in details and "android.permission.INTERNET" not in details:
            said += " It cannot reach the agent until the app has the INTERNET permission."
        return said

    def _require_fit(self, phone: Phone) -> None:
        abis = phone.properties.get("ro.product.cpu.abilist", self._abi)
        if self._abi not in abis.split(","):
            raise PhoneError(f"{phone.serial}: the layer was built for {self._abi}, and this phone runs {abis}")
        if (result := phone.run(["run-as", self._package, "true"])).status:
            raise PhoneError(
                f"{phone.serial}: cannot put the layer into {self._package} ({result.complaint}); {NEEDS_DEBUGGABLE}"
            )

    def _settings(self, phone: Phone) -> dict[str, str]:
        """Layers that the app already gets, such as Arm's emulation, stay below this one."""
        enabled, app, layers, layer_app = (
            phone.shell("settings", "get", "global", key).strip()
            for key in ("enable_gpu_debug_layers", "gpu_debug_app", "gpu_debug_layers", "gpu_debug_layer_app")
        )
        kept = layers.split(":") if (enabled, app) == ("1", self._package) else []
        others = [name for name in kept if name not in (NAME, "null", "")]
        return {
            "gpu_debug_layers": ":".join([NAME, *others]),
            "gpu_debug_layer_app": layer_app if others and layer_app != "null" else self._package,
            "gpu_debug_app": self._package,
            "enable_gpu_debug_layers": "1",
        }


def _android_abi(path: Path, library: bytes) -> str:
    try:
        elf = ELFFile(BytesIO(library))
        is_dynamic, needed = any(elf.iter_segments("PT_DYNAMIC")), needed_libraries(elf)
    except (ELFError, ValueError, OverflowError):
        raise HeatsoakError(f"{path}: not a whole shared library; {_HOW_TO_BUILD}") from None
    if NAME.encode() not in library or not is_dynamic:
        raise HeatsoakError(f"{path}: not heatsoak's Vulkan layer; {_HOW_TO_BUILD}")
    if "libc.so.6" in needed:
        raise HeatsoakError(f"{path}: built for Linux, and an Android app could not load it; {_HOW_TO_BUILD}")
    return _ABIS.get(elf.get_machine_arch(), elf.get_machine_arch())
