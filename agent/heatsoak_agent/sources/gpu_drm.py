"""GPU load on Panfrost and Panthor, the mainline Mali drivers, from each client's busy time in `fdinfo`."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.gpu_files import FASTEST_MHZ, SLOWEST_MHZ
from heatsoak_agent.sources.probing import NEEDS_TWO_READINGS, Prober

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

#: What to write to `profiling` to have busy time counted, and the bit of it that does so.
_DRIVERS = {"panfrost": (1, 1), "panthor": (3, 2)}
_FIELD = re.compile(r"^drm-([\w-]+):\s*(\w{1,20})", re.MULTILINE)
#: Finding clients means reading every open file of every process.
_SEARCH_PERIOD_S, _SEARCH_PERIOD_WITH_NO_CLIENT_S = 30.0, 10.0
_NO_CLIENT = "no process that this user can see has the GPU open. Start the load, and run the agent as its user."


class DrmClient:
    def __init__(self, fdinfo: str) -> None:
        fields = dict(_FIELD.findall(fdinfo))
        self.driver = fields.get("driver")
        self.id = fields.get("client-id")
        numbers = {key: int(value) for key, value in fields.items() if value.isdecimal()}
        self.busy_ns = {
            key.removeprefix("engine-"): value
            for key, value in numbers.items()
            if key.startswith("engine-") and "capacity" not in key
        }
        self.clock_mhz = max((hz for key, hz in numbers.items() if key.startswith("curfreq-")), default=0) / 1e6
        self.top_mhz = max((hz for key, hz in numbers.items() if key.startswith("maxfreq-")), default=0) / 1e6


class DrmClients(Source):
    name = "gpu clients"
    provides: tuple[str, ...] = ("gpu_util", "gpu_mhz", "gpu_max_mhz")
    stands_in = provides
    period_s = 1.0
    blocks = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        self._switch: tuple[str, str] | None = None
        prober = Prober(device)
        for driver in _DRIVERS:
            folder = f"/sys/bus/platform/drivers/{driver}"
            for name in prober.names(folder) or ():
                if "." in name:  # a bound device, such as ffe40000.gpu
                    self._switch = driver, f"{folder}/{name}/profiling"
        # A snapshot is small enough to search on the off chance.
        self._paths = self._search() if self._switch or device.kind == "snapshot" else []
        if not self._switch and not self._paths:
            raise Unavailable("absent", "the GPU's driver is not Panfrost or Panthor")
        self._searched_s: float | None = None
        self._before: dict[str | None, dict[str, int]] = {}
        self._before_ns = 0

    def _search(self) -> list[str]:
        """One file for each client: a process may hold the same client open several times."""
        prober = Prober(self._device)
        paths: dict[str | None, str] = {}
        for pid in filter(str.isdecimal, prober.names("/proc") or ()):
            for fd in prober.names(f"/proc/{pid}/fdinfo") or ():
                text = prober.text(path := f"/proc/{pid}/fdinfo/{fd}") or ""
                if "drm-driver" in text and (client := DrmClient(text)).driver in _DRIVERS:
                    paths.setdefault(client.id, path)
        return list(paths.values())

    def read(self, reading: Reading, now: Clocks) -> None:
        now_s = now.boot_ns / 1e9
        if self._searched_s is None:
            self._searched_s = now_s
        elif now_s - self._searched_s >= (_SEARCH_PERIOD_S if self._before else _SEARCH_PERIOD_WITH_NO_CLIENT_S):
            self._paths, self._searched_s = self._search(), now_s
        prober = Prober(self._device)
        clients = [each for path in self._paths if (each := DrmClient(prober.text(path) or "")).driver in _DRIVERS]
        if not clients:
            reading.missing.update(dict.fromkeys(self.provides, _NO_CLIENT))
        for client in clients[:1]:
            for series, mhz in (("gpu_mhz", client.clock_mhz), ("gpu_max_mhz", client.top_mhz)):
                if SLOWEST_MHZ <= mhz < FASTEST_MHZ:
                    reading.values[series] = mhz
        busy_ns: dict[str, int] = {}
        for client in clients:
            for engine, before_ns in self._before.get(client.id, {}).items():
                busy_ns[engine] = busy_ns.get(engine, 0) + max(0, client.busy_ns.get(engine, 0) - before_ns)
        elapsed_ns = now.mono_ns - self._before_ns
        self._before, self._before_ns = {client.id: client.busy_ns for client in clients}, now.mono_ns

        if reason := self._why_not_counting(prober, clients):
            reading.missing["gpu_util"] = reason
        elif busy_ns and elapsed_ns > 0:
            # Engines run side by side, so the busiest one is the closest figure to the whole GPU's load.
            reading.values["gpu_util"] = round(min(1.0, max(busy_ns.values()) / elapsed_ns), 4)
        else:
            reading.missing["gpu_util"] = NEEDS_TWO_READINGS

    def _why_not_counting(self, prober: Prober, clients: list[DrmClient]) -> str:
        driver, switch = self._switch or (clients[0].driver if clients else None, None)
        setting = prober.text(switch) if switch else None
        if driver in _DRIVERS:
            enable, time_bit = _DRIVERS[driver]
            counting = any(any(client.busy_ns.values()) for client in clients) or not clients
            if not (int(setting) & time_bit if setting and setting.isdecimal() and len(setting) < 9 else counting):
                where = switch if setting else "its 'profiling' file (under /sys/kernel/debug/dri before Linux 6.10)"
                return f"{driver} counts no busy time while profiling is off. As root, write {enable} to {where}."
        return "" if clients else _NO_CLIENT
