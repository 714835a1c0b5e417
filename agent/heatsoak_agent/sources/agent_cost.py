"""What the agent itself costs, the commands that it runs included."""

from __future__ import annotations

import os
import time

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import NEEDS_TWO_READINGS, Prober, import_psutil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
#: Once there is a first figure.
_PERIOD_S = 5.0


class AgentCost(Source):
    name = "agent"
    provides = ("agent.cpu_util", "agent.rss_mib")
    period_s = 1.0

    def __init__(self, device: Device, options: SampleOptions) -> None:
        if device.kind != "live":
            raise Unavailable("absent", "the agent does not run on this device")
        self._device = device
        self._before: tuple[int, float] | None = None
        self._statm = Prober(device).node("/proc/self/statm")
        self._process: Any = None
        self._no_memory = "psutil cannot read it"
        if self._statm is None:
            try:
                self._process = import_psutil().Process()
            except Unavailable as fault:
                self._no_memory = fault.explanation()

    def read(self, reading: Reading, now: Clocks) -> None:
        cpu_s = time.process_time() + self._device.commands_cpu_s
        before, self._before = self._before, (now.mono_ns, cpu_s)
        if before and now.mono_ns > before[0]:
            self.period_s = _PERIOD_S
            reading.values["agent.cpu_util"] = round((cpu_s - before[1]) * 1e9 / (now.mono_ns - before[0]), 5)
        else:
            reading.missing["agent.cpu_util"] = NEEDS_TWO_READINGS
        if self._statm is not None:
            rss_bytes = int(self._statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        elif self._process is not None:
            rss_bytes = self._process.memory_info().rss
        else:
            reading.missing["agent.rss_mib"] = self._no_memory
            return
        reading.values["agent.rss_mib"] = round(rss_bytes / 2**20, 1)
