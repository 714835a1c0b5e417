"""Android's power data in a trace: the battery's gauge, and the energy meters on a Pixel's rails."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from heatsoak.captures.model import MAX_SERIES, Capture, Series
from heatsoak.importers.perfetto.render_stages import text_of

GPU_POWER = "gpu.power_w"
#: Each field of a battery packet, with its series' name and unit.
BATTERY_FIELDS = {
    "capacity_percent": ("Capacity", "percent"),
    "charge_counter_uah": ("Charge", "µAh"),
    "current_ua": ("Current", "µA"),
    "current_avg_ua": ("Average current", "µA"),
    "voltage_uv": ("Voltage", "µV"),
    "energy_counter_uwh": ("Energy", "µWh"),
}
_GPU_RAIL = re.compile(r"G3D|GPU", re.IGNORECASE)


class PowerRails:
    """A meter counts microjoules since boot. Each pair of its readings gives the mean watts between them."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._names: dict[int, str] = {}
        self._of_gpu: set[int] = set()
        self._last: dict[int, tuple[int, int]] = {}
        self._watts: dict[int, Series] = {}
        self._gpu = self._new_series(GPU_POWER)

    def add(self, rails: Any, packet_ns: int | None, since_start: Callable[[int], int | None]) -> None:
        """`since_start` converts from the boot clock."""
        for rail in rails.rail_descriptor[:MAX_SERIES]:
            self._names[rail.index] = text_of(rail.rail_name)
            if _GPU_RAIL.search(f"{text_of(rail.rail_name)} {text_of(rail.subsys_name)}"):
                self._of_gpu.add(rail.index)
        of_gpu = {}
        for reading in rails.energy_data:
            t_ns = since_start(reading.timestamp_ms * 10**6) if reading.HasField("timestamp_ms") else packet_ns
            if t_ns is None or (reading.index not in self._last and len(self._last) == MAX_SERIES):
                continue
            last_ns, last_uj = self._last.get(reading.index, (t_ns, reading.energy))
            self._last[reading.index] = t_ns, reading.energy
            # A meter that was read again before it had moved on, or that was reset, gives no power.
            if t_ns > last_ns and reading.energy >= last_uj:
                watts = (reading.energy - last_uj) * 1000 / (t_ns - last_ns)
                if reading.index not in self._watts:
                    self._watts[reading.index] = self._new_series()
                self._watts[reading.index].parts[0].add_one(t_ns, watts)
                if reading.index in self._of_gpu:
                    of_gpu[reading.index] = t_ns, watts
        if of_gpu and len(of_gpu) == len(self._of_gpu):
            times, each = zip(*of_gpu.values(), strict=True)
            self._gpu.parts[0].add_one(max(times), sum(each))

    def finish(self) -> None:
        self._capture.add_series("Power:GPU", self._gpu)
        for index, series in self._watts.items():
            self._capture.add_series(f"Power:{self._names.get(index) or f'rail {index}'}", series)

    def _new_series(self, stands_for: str = "") -> Series:
        return Series([self._capture.new_samples()], "W", "absolute", stands_for=stands_for)
