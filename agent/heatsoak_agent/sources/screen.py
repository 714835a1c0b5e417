"""Whether the screen is on, how bright it is, and its refresh rate."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import Prober, read_number, run, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

# Each is in order of preference, and its first match is the built-in screen's.
_STATE = (r"Display State=(\w+)", r"mScreenState=(\w+)", r"mGlobalDisplayState=(\w+)")
_BRIGHTNESS = (r"Display Brightness=(-?[\d.E-]{1,20})", r"mScreenBrightness=(-?[\d.E-]{1,20})")
_ACTIVE_MODE = (r"mActiveModeId=(\d{1,9})", r", modeId (\d{1,9})")
#: The fields between a mode's id and its rate grow with each release. Android 15 added the vsync rate.
MODE = r"\{id=(\d{1,9}), [^{}]{0,300}?\bfps=([\d.]{1,20})(?:, vsync=([\d.]{1,20}))?"
_BACKLIGHTS = "/sys/class/backlight"


class Panel:
    """The built-in screen's active mode, and the highest rate of any mode."""

    def __init__(self, mode_hz: float, vsync_hz: float, top_hz: float) -> None:
        self.mode_hz, self.top_hz = round(mode_hz, 1), top_hz
        self._vsync_hz = vsync_hz

    def refresh_hz(self, vsync_hz: float | None) -> float:
        """SurfaceFlinger's vsync rate is fresher than the mode. But on an adaptive panel it is the tear signal's."""
        if vsync_hz is None or vsync_hz > self.top_hz * 1.02 or abs(vsync_hz - self._vsync_hz) < 1:
            return self.mode_hz
        return vsync_hz


def parse_panel(text: str) -> Panel | None:
    active = _first(_ACTIVE_MODE, text)
    modes = [(mode, _decimal(fps), _decimal(vsync)) for mode, fps, vsync in re.findall(MODE, text)]
    modes = [mode for mode in modes if 1 <= mode[1] <= 1000]
    top_hz = max((hz for _, hz, _ in modes), default=0)
    return next((Panel(hz, vsync_hz, top_hz) for mode, hz, vsync_hz in modes if mode == active), None)


def parse_display_dump(text: str) -> dict[str, float]:
    values: dict[str, float] = {}
    if (state := _first(_STATE, text)) and state != "UNKNOWN":
        values["screen.on"] = int(state in ("ON", "VR"))  # DOZE is the always-on clock
    if level := _first(_BRIGHTNESS, text):
        # A whole number up to 255 before Android 11, and a share since.
        share = _decimal(level) / (1 if "." in level else 255)
        if 0 <= share <= 1:
            values["screen.brightness"] = round(share, 3)
    if panel := parse_panel(text):
        values["screen.refresh_hz"] = panel.mode_hz
    return values


def _first(patterns: tuple[str, ...], text: str) -> str:
    return next((found[1] for pattern in patterns if (found := re.search(pattern, text))), "")


def _decimal(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return -1.0


class DisplayService(Source):
    name = "screen"
    provides: tuple[str, ...] = ("screen.on", "screen.brightness", "screen.refresh_hz")
    stands_in = ("screen.refresh_hz",)
    period_s = 15.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device, self._hints = device, options.hints
        self._read_s = float("inf")

    def urgency(self, now: Clocks) -> float:
        return 2.5 if self._hints.doubted_s > self._read_s else 0

    def read(self, reading: Reading, now: Clocks) -> None:
        self._read_s = now.boot_ns / 1e9
        text = run(self._device, "dumpsys", "display")
        reading.values.update(parse_display_dump(text))
        self._hints.panel = parse_panel(text)
        if not reading.values:
            raise Unavailable("absent", "'dumpsys display' shows no screen")
        reading.missing.update(dict.fromkeys(self.provides, "'dumpsys display' does not show it"))


class Backlight(Source):
    """For Termux, and for handhelds that run Linux. Brightness only: a dark laptop lid does not stop a benchmark."""

    name = "screen"
    provides = ("screen.brightness",)

    def __init__(self, device: Device, options: SampleOptions) -> None:
        prober = Prober(device)
        for name in prober.names(_BACKLIGHTS) or ():
            full = whole_number(prober.text(f"{_BACKLIGHTS}/{name}/max_brightness"))
            if full and full > 0 and (level := prober.node(f"{_BACKLIGHTS}/{name}/brightness")):
                self._level, self._full = level, full
                return
        raise prober.failure("this device has no backlight")

    def read(self, reading: Reading, now: Clocks) -> None:
        level = read_number(self._level)
        if level is not None and 0 <= level <= self._full:
            reading.values["screen.brightness"] = round(level / self._full, 3)
