"""Parsers for what `dumpsys SurfaceFlinger` prints with `--list`, `--latency` and `--timestats -dump`."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_PENDING_NS = 2**63 - 1
_MAX_NAME_CHARS = 1000

# Android 15 wraps each name, which may itself hold braces, and puts attributes after its id.
_WRAPPED = re.compile(r"RequestedLayerState\{(.*?#\d+)(?: [^#]*)?\}$")
#: The window manager's own layers carry the app's name too, but never a buffer.
_CONTAINER = re.compile(
    r"^(ActivityRecord\{|AppWindowToken|WindowToken|Task=|Surface\(|Background for|Bounds for|Dim |Splash Screen)"
    r"|ActivityRecordInputSink|animation-leash|SnapshotStartingWindow"
)
_MAKERS = "android|google|sec|samsung|mi|miui|huawei|hihonor|oppo|oneplus|bbk|vivo|transsion|motorola|nothing|asus|lge"
_SYSTEM = re.compile(
    r"(?:^|\.)(?:systemui|(?:live)?wallpapers?|inputmethod)(?![a-z])|com\.miui\.home"
    rf"|^(?:com|net)\.(?:{_MAKERS})\..*launcher",
    re.IGNORECASE,
)
#: Anyone's home screen. It draws in its window, so a SurfaceView of such a package is a game's.
_HOME_SCREEN = re.compile(r"(?:^|\.)(?:nexus|home)?launcher\d?(?![a-z])", re.IGNORECASE)
_PACKAGE = re.compile(r"(?<![\w.])([A-Za-z]\w*(?:\.\w+)+)/")
#: A window's container is named like its buffer layer, with the window's hash in front.
_HASHED = re.compile(r"[0-9a-f]{4,8} ")
_PERIOD = re.compile(r"^[ \t]*(\d{1,20})[ \t]*$", re.MULTILINE)
#: Desired, actual and ready times. Only the actual one must be known.
_ROW = re.compile(r"^[ \t]*\d{1,20}[ \t]+(\d{1,20})[ \t]+\d{1,20}[ \t]*$", re.MULTILINE)
_TIMESTATS_FIELD = re.compile(
    r"\n *(layerName|totalFrames|gameMode|displayOnTime|present(?:2p|ToP)resent)(?: ?= ?| histogram is as below:\n)(.*)"
)
_BUCKET = re.compile(r"(\d{1,6})ms=([1-9]\d{0,11})")
#: Every wait of this long or longer falls in the histograms' last bucket.
LAST_BUCKET_MS = 1000


def parse_layer_list(text: str) -> list[str]:
    names = []
    for line in text.splitlines():
        if 0 < len(name := line.strip()) <= _MAX_NAME_CHARS and "\0" not in name:
            names.append(wrapped[1] if (wrapped := _WRAPPED.match(name)) else name)
    return names


def package_of(layer: str) -> str | None:
    found = _PACKAGE.search(layer)
    return found[1] if found else None


def app_layers(names: Iterable[str], package: str | None, foreground: str | None = None) -> list[str]:
    """The layers that may hold the app's frames, likeliest first. With a package, no other app's is among them."""

    def is_candidate(name: str) -> bool:
        if _CONTAINER.search(name):
            return False
        if package:
            return re.search(rf"(?<![\w.]){re.escape(package)}(?![\w.])", name) is not None
        owner = package_of(name)
        if "SurfaceView" in name and owner is not None and owner == foreground:
            return True
        # Only the package tells: a game's activity may have any name, and Godot's is GodotAppLauncher.
        if _SYSTEM.search(owner or name):
            return False
        return "SurfaceView" in name or (owner is not None and not _HOME_SCREEN.search(owner))

    def likelihood(name: str) -> tuple[bool, bool, bool, bool, int]:
        # Games draw on a SurfaceView, and since Android 12 on its BLAST child. Ids rise as surfaces are made again.
        number = name.rpartition("#")[2]
        in_front = foreground is not None and package_of(name) == foreground
        newest = int(number) if number.isdecimal() and len(number) < 12 else 0
        return in_front, "SurfaceView" in name, "(BLAST)" in name, not _HASHED.match(name), newest

    return sorted(filter(is_candidate, dict.fromkeys(names)), key=likelihood, reverse=True)


class Latency:
    """The vsync rate, and when each of the layer's latest frames reached the display."""

    def __init__(self, text: str) -> None:
        periods_ns = (int(found[1]) for found in _PERIOD.finditer(text))
        self.vsync_hz = next((1e9 / period_ns for period_ns in periods_ns if 1e6 <= period_ns <= 1e9), None)
        presented_ns = list(map(int, _ROW.findall(text)))
        self.rows = len(presented_ns)
        self.presented_ns = sorted({at_ns for at_ns in presented_ns if 0 < at_ns < _PENDING_NS})


class TimeStats:
    """Frames counted for each layer since the statistics were switched on or cleared."""

    def __init__(self, text: str) -> None:
        self.frames: dict[str, int] = {}
        self.game_modes: dict[str, str] = {}
        self.all_frames: int | None = None
        self.display_on_s: float | None = None
        #: A layer has one entry for each refresh rate that it ran at.
        self.entries = 0
        self._histograms: dict[str, str] = {}
        layer = None
        for key, line in _TIMESTATS_FIELD.findall("\n" + text):
            value = line.strip()
            number = value.removesuffix(" ms")
            count = int(number) if number.isdecimal() and len(number) < 20 else None
            if key == "layerName":
                layer = value[:_MAX_NAME_CHARS].replace("\0", "")
                self.entries += 1
            elif key == "displayOnTime":
                self.display_on_s = count / 1000 if count else None
            elif layer is None:
                self.all_frames = count if key == "totalFrames" else self.all_frames
            elif key == "gameMode":
                self.game_modes[layer] = value.lower().removeprefix("gamemode")  # Android 12 prints GameModeBattery
            elif key != "totalFrames":
                self._histograms[layer] = f"{self._histograms.get(layer, '')} {value}"
            elif count is not None:
                self.frames[layer] = self.frames.get(layer, 0) + count

    def histogram(self, layer: str) -> dict[int, int]:
        """How many of the layer's frames took each number of whole ms."""
        counts: dict[int, int] = {}
        for ms, count in _BUCKET.findall(self._histograms.get(layer, "")):
            counts[int(ms)] = counts.get(int(ms), 0) + int(count)
        return counts
