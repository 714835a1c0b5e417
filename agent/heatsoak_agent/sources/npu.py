"""The load and clock of a Rockchip NPU."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.gpu_files import DEVFREQ
from heatsoak_agent.sources.probing import Prober, read_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

# Its devfreq folder has a `load` too, which sticks at 100.
_FOLDERS = ("/sys/kernel/debug/rknpu", "/proc/rknpu")
_PERCENT = re.compile(rb"(\d{1,12}) *%")
#: The driver's timer overshoots a little; far more than that is a hung job.
_MAX_PERCENT = 110


class RockchipNpu(Source):
    name = "npu"
    provides = ("npu_util",)

    def __init__(self, device: Device, options: SampleOptions) -> None:
        prober = Prober(device)
        for folder in _FOLDERS:
            if load := prober.node(f"{folder}/load"):
                self._load, self._clock = load, prober.node(f"{folder}/freq")
                self._hung = False
                return
        # debugfs is closed to ordinary users everywhere, which is no sign of an NPU.
        if not any("npu" in name for name in prober.names(DEVFREQ) or ()):
            prober.denied.clear()
        raise prober.failure("no NPU shows its load (of the known drivers only Rockchip's does)", "Run as root.")

    def read(self, reading: Reading, now: Clocks) -> None:
        hz = read_number(self._clock)
        if hz and 1e6 < hz < 1e10:
            reading.values["npu.clock_mhz"] = hz / 1e6
        cores = [int(percent) for percent in _PERCENT.findall(self._load.read())][:16]
        was_hung, self._hung = self._hung, max(cores, default=0) > _MAX_PERCENT
        if self._hung:
            reading.missing["npu_util"] = fault = f"the NPU's driver reports {max(cores)}% load: a job has hung"
            if not was_hung:
                reading.events.append({"kind": "warning", "text": fault})
        elif not cores:
            reading.missing["npu_util"] = "the NPU's driver gave no load"
        else:
            shares = [min(percent, 100) / 100 for percent in cores]
            reading.values["npu_util"] = round(sum(shares) / len(shares), 4)
            reading.values.update((f"npu.core{core}_util", share) for core, share in enumerate(shares))
