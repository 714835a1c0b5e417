"""GPU load from Android's own account of each app's GPU time, for phones that close the driver's files."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import NEEDS_TWO_READINGS, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Facts

#: gpu_id uid total_active_duration_ns total_inactive_duration_ns
_ROW = re.compile(r"^(?:\[errors:\d+\])? *(\d+ \d+) (\d{1,20}) \d+ *$", re.MULTILINE)


def parse_gpu_work(text: str) -> dict[str, int]:
    return {user: int(active_ns) for user, active_ns in _ROW.findall(text.partition("total_active_duration_ns")[2])}


class GpuService(Source):
    name = "gpu service"
    provides = stands_in = ("gpu_util",)
    period_s = 6.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        self._hints = options.hints
        self._before: dict[str, int] | None = None
        self._before_ns = 0
        self._used = False

    def resting(self, now: Clocks) -> str:
        return (
            "the GPU's driver or counters gave no load this time"
            if self._hints.gpu_load_known and not self._used
            else ""
        )

    def read(self, reading: Reading, now: Clocks) -> None:
        active_ns = parse_gpu_work(run(self._device, "dumpsys", "gpu", "--gpuwork"))
        before, elapsed_ns = self._before, now.mono_ns - self._before_ns
        if before is None and not active_ns:
            raise Unavailable("absent", "the GPU's driver does not report work periods to Android")
        self._before, self._before_ns = active_ns, now.mono_ns
        # Android clears the table every hour.
        if not before or elapsed_ns <= 0 or any(active_ns.get(user, 0) < spent for user, spent in before.items()):
            reading.missing["gpu_util"] = NEEDS_TWO_READINGS
            return
        self._used = True
        reading.values["gpu_util"] = round(min(1.0, (sum(active_ns.values()) - sum(before.values())) / elapsed_ns), 4)

    def facts(self) -> Facts:
        # The times of apps that share the GPU overlap, so their sum can be more than its busy time.
        return {"estimated": ["gpu_util"]} if self._used else {}
