"""Whether battery saver is on. It caps clocks and the refresh rate, which looks just like throttling."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

#: Since Android 9, and before it.
_ENABLED = re.compile(r"m(?:SettingBatterySaver|LowPowerMode)Enabled=(true|false)")


class BatterySaver(Source):
    name = "battery saver"
    provides = ("battery.saver",)
    period_s = 30.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device

    def read(self, reading: Reading, now: Clocks) -> None:
        found = _ENABLED.search(run(self._device, "dumpsys", "power"))
        if found is None:
            raise Unavailable("absent", "'dumpsys power' does not show battery saver")
        reading.values["battery.saver"] = int(found[1] == "true")
