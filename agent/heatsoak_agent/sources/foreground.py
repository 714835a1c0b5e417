"""Which app is in front, from Android's activity manager."""

from __future__ import annotations

import re
from itertools import product

from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.probing import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Facts

#: Newest wording first.
_LABELS = ("topResumedActivity", "ResumedActivity", "mFocusedActivity", "mFocusedApp")
_DISPLAY = re.compile(r"^ *Display #(\d+)", re.MULTILINE)


def parse_foreground(text: str) -> str | None:
    """The app on the built-in screen. A rear screen or a cast has its own, and may be listed first."""
    before, *displays = _DISPLAY.split(text)
    built_in = dict(zip(displays[::2], displays[1::2], strict=True)).get("0", before)
    for part, label in product((built_in, text), _LABELS):
        if found := re.search(label + r"[:=] ?ActivityRecord\{\w+ u\d+ ([\w.]{1,200})/", part):
            return found[1]
    return None


class Foreground(Source):
    name = "foreground app"
    period_s = 20.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        self._hints = options.hints
        self._first: str | None = None
        self._read_s = float("inf")

    def urgency(self, now: Clocks) -> float:
        return 2 if self._hints.doubted_s > self._read_s else 0

    def read(self, reading: Reading, now: Clocks) -> None:
        self._read_s = now.boot_ns / 1e9
        package = parse_foreground(run(self._device, "dumpsys", "activity", "activities"))
        if package and package != self._hints.foreground:
            reading.events.append({"kind": "state", "text": f"In front: {package}", "data": {"foreground": package}})
            self._hints.foreground, self._first = package, self._first or package

    def facts(self) -> Facts:
        return {"foreground": self._first} if self._first else {}
