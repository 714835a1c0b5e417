"""The app's process, watched through /proc with no command run: its CPU, its memory, and whether it is in front."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.probing import NEEDS_TWO_READINGS, NO_APP_NAMED, Prober

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device, Node
    from heatsoak_agent.sources.base import Reading, SampleOptions

_TICKS_PER_S = 100  # fixed by the kernel's ABI on every processor that Android runs on
_SEARCH_PERIOD_S = 2.0
_RSS_PERIOD_NS = 5_000_000_000
#: Names of an Android process that has been forked but is not yet an app.
_UNNAMED = ("zygote", "usap", "<pre-initialized>")
_CPUSET = re.compile(rb"cpuset:/([\w-]+)")
_BEHIND = (b"foreground", b"foreground_window", b"background", b"system-background", b"restricted")
_RSS = re.compile(rb"VmRSS:\s+(\d{1,15}) kB")
#: Why each series can be missing although the app's process was found.
_WHILE_RUNNING = {
    "app.cpu_util": NEEDS_TWO_READINGS,
    "app.rss_mib": "this user cannot read the status of the app's process. Run the agent from adb shell.",
    "app.foreground": "this device does not say which app is in front. Nothing is needed.",
}


class _Process:
    def __init__(self, prober: Prober, pid: str, stat: Node) -> None:
        self._stat = stat
        self._status, self._cgroup = prober.node(f"/proc/{pid}/status"), prober.node(f"/proc/{pid}/cgroup")
        self._before: tuple[int, int] | None = None
        self._rss: re.Match[bytes] | None = None
        self._rss_due_ns = 0

    def read(self, values: dict[str, float], now: Clocks) -> bytes:
        """Adds its CPU and memory, and returns its cpuset. Raises `ProcessLookupError` once it has ended."""
        try:
            fields = self._stat.read().rpartition(b")")[2].split()
            ticks = int(fields[11][:20]) + int(fields[12][:20])
            if self._status and now.boot_ns >= self._rss_due_ns:
                self._rss, self._rss_due_ns = _RSS.search(self._status.read()), now.boot_ns + _RSS_PERIOD_NS
            cpuset = _CPUSET.search(self._cgroup.read()) if self._cgroup else None
        except (FileNotFoundError, IndexError, ValueError):
            raise ProcessLookupError from None
        if fields[0] in (b"Z", b"X"):
            raise ProcessLookupError
        before, self._before = self._before, (now.mono_ns, ticks)
        if before and now.mono_ns > before[0] and ticks >= before[1]:
            values["app.cpu_util"] = round((ticks - before[1]) / _TICKS_PER_S * 1e9 / (now.mono_ns - before[0]), 3)
        if self._rss:
            values["app.rss_mib"] = round(int(self._rss[1]) / 1024, 1)
        return cpuset[1] if cpuset else b""

    def close(self) -> None:
        for node in filter(None, (self._stat, self._status, self._cgroup)):
            node.close()


class AppProcess(Source):
    """With no package given, it follows whichever app is in front, and so cannot say that "the app" left."""

    name = "app"
    provides = ("app.foreground", "app.cpu_util", "app.rss_mib")
    period_s = 1.0

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        self._given, self._hints = options.package, options.hints
        self._package = options.package
        self._process: _Process | None = None
        self._ended = False
        self._others: set[str] = set()
        self._searched_s = float("-inf")

    @property
    def blocks(self) -> bool:  # type: ignore[override]
        """A search reads a file for every process. Watching one is quick, and saves waking a thread each second."""
        return self._process is None

    def resting(self, now: Clocks) -> str:
        return "" if self._given or self._hints.foreground else NO_APP_NAMED

    def read(self, reading: Reading, now: Clocks) -> None:
        package = self._given or self._hints.foreground
        if package is None:
            return
        searching = self._process is None
        if package != self._package:
            self._forget_process()
            self._package, self._ended, self._others = package, False, set()
        if searching and now.boot_ns / 1e9 - self._searched_s >= _SEARCH_PERIOD_S:
            self._searched_s, self._process = now.boot_ns / 1e9, self._search(package)
            if self._process and self._ended:
                self._mark(reading, f"{package} started again", running=True)
        try:
            cpuset = self._process.read(reading.values, now) if self._process else None
        except ProcessLookupError:
            self._forget_process()
            self._ended, cpuset = True, None
            self._mark(reading, f"{package} stopped running: it crashed, was killed or quit", running=False)
        gone = f"{package} is not running, or is hidden from this user. Start it, and run the agent from adb shell."
        reading.missing.update(_WHILE_RUNNING if self._process else dict.fromkeys(self.provides, gone))
        if not self._given:
            reading.missing["app.foreground"] = NO_APP_NAMED
        elif (in_front := self._in_front(cpuset)) is not None:
            reading.values["app.foreground"] = int(in_front)

    def _in_front(self, cpuset: bytes | None) -> bool | None:
        """Android moves the app in front to the `top-app` cpuset at once; failing that, the last dump has to do."""
        if cpuset == b"top-app":
            return True
        if cpuset in _BEHIND or (cpuset is None and self._ended):
            return False
        if self._hints.foreground is not None:
            return self._hints.foreground == self._given
        return None if cpuset is None else True

    def _search(self, package: str) -> _Process | None:
        """Only processes not seen before are read, so that waiting for an app costs little."""
        prober = Prober(self._device)
        pids = {name for name in prober.names("/proc") or () if name.isdecimal()}
        self._others &= pids
        for pid in sorted(pids - self._others, key=int, reverse=True):
            name = (prober.text(f"/proc/{pid}/cmdline") or "").partition("\0")[0]
            if package in (name, name.rpartition("/")[2]) and (stat := prober.node(f"/proc/{pid}/stat")):
                return _Process(prober, pid, stat)
            if not name.startswith(_UNNAMED):
                self._others.add(pid)
        return None

    def _mark(self, reading: Reading, text: str, running: bool) -> None:
        if self._given:
            reading.events.append({"kind": "state", "text": text, "data": {"app": self._given, "running": running}})

    def _forget_process(self) -> None:
        if self._process is not None:
            self._process.close()
        self._process = None
