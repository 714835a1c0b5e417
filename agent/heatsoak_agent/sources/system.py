"""CPU load and memory of the whole system."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import NEEDS_SHELL, NEEDS_TWO_READINGS, Prober, import_psutil, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

_SERIES = ("cpu_util", "system.memory_available_mib", "system.memory_util")
#: Memory moves slowly, and /proc/meminfo is costly for the kernel to write.
_MEMORY_PERIOD_NS = 10_000_000_000
_MEMORY = re.compile(rb"MemTotal: +(\d{1,15}) kB.*?MemAvailable: +(\d{1,15}) kB", re.DOTALL)


class _System(Source):
    provides: tuple[str, ...] = _SERIES
    period_s = 1.0
    _before: tuple[float, float] | None = None

    def _put_cpu(self, reading: Reading, total: float, idle: float) -> None:
        before, self._before = self._before, (total, idle)
        # Totals fall when a core goes offline.
        if before is None or total <= before[0] or idle < before[1]:
            reading.missing["cpu_util"] = NEEDS_TWO_READINGS
        else:
            reading.values["cpu_util"] = round(max(0.0, 1 - (idle - before[1]) / (total - before[0])), 4)

    def _put_memory(self, reading: Reading, total_mib: float, available_mib: float) -> None:
        if 0 <= available_mib <= total_mib > 0:
            reading.values["system.memory_available_mib"] = round(available_mib)
            reading.values["system.memory_util"] = round(1 - available_mib / total_mib, 3)


class ProcSystem(_System):
    """The files that psutil would read, kept open and without its 3 MiB."""

    name = "system"

    def __init__(self, device: Device, options: SampleOptions) -> None:
        prober = Prober(device)
        self._stat = prober.node("/proc/stat")
        self._no_stat = prober.failure("this device has no /proc/stat", NEEDS_SHELL)
        self._meminfo = prober.node("/proc/meminfo")
        self._memory: re.Match[bytes] | None = None
        self._memory_due_ns = 0
        if self._stat is None and self._meminfo is None:
            raise self._no_stat

    def read(self, reading: Reading, now: Clocks) -> None:
        if self._meminfo and now.boot_ns >= self._memory_due_ns:
            self._memory_due_ns = now.boot_ns + _MEMORY_PERIOD_NS
            self._memory = _MEMORY.search(self._meminfo.read())
        if self._memory:
            self._put_memory(reading, int(self._memory[1]) / 1024, int(self._memory[2]) / 1024)
        if self._stat is None:
            reading.missing["cpu_util"] = self._no_stat.explanation()
            return
        # cpu user nice system idle iowait irq softirq steal; the guest times after them are counted twice.
        ticks = [whole_number(word) or 0 for word in self._stat.read().partition(b"\n")[0].split()[1:9]]
        self._put_cpu(reading, sum(ticks), sum(ticks[3:5]))


class PsutilSystem(_System):
    """For macOS and Windows. Each call may be refused on its own."""

    name = "system"

    def __init__(self, device: Device, options: SampleOptions) -> None:
        if device.kind != "live":
            raise Unavailable("absent", "psutil reads only this machine")
        self._psutil = import_psutil()

    def read(self, reading: Reading, now: Clocks) -> None:
        refusals = (OSError, self._psutil.Error)
        try:
            times = self._psutil.cpu_times()
            self._put_cpu(reading, sum(times), times.idle)
        except refusals as error:
            reading.missing["cpu_util"] = f"psutil cannot read it: {error}"
        try:
            memory = self._psutil.virtual_memory()
            self._put_memory(reading, memory.total / 2**20, memory.available / 2**20)
        except refusals as error:
            reading.missing.update(dict.fromkeys(_SERIES[1:], f"psutil cannot read it: {error}"))
