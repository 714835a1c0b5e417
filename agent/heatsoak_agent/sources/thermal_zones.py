"""Temperatures from the kernel's thermal zones, and from its hardware monitors for a processor with no zone."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.hwmon import processor_sensors
from heatsoak_agent.sources.probing import Prober, series_name, unavailable_from, whole_number
from heatsoak_agent.sources.sensor_names import HOTTEST_MC, OFF_MC, case_rank, is_plausible, is_temperature, role_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device, Node
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Limit

THERMAL = "/sys/class/thermal"
#: Qualcomm kernels before 4.9 gave these in degrees or tenths. No other small value is taken for a temperature.
_OLD_UNITS = re.compile(r"^tsens_tz_sensor\d+$|^[a-z]+_therm\w*$")


class _Sensor:
    def __init__(self, label: str, series: str, role: str | None, node: Node, data: bytes | None, folder: str) -> None:
        value = whole_number(data) or 0
        self.label, self.series, self.role, self.node, self.folder = label, series, role, node, folder
        self.scale = _scale_to_millidegrees(label, value)
        #: When it was probed.
        self.valid = is_plausible(value * self.scale)


class ThermalZones(Source):
    name = "thermal zones"
    provides: tuple[str, ...] = ("skin_c", "battery_c", "cpu_c", "gpu_c")

    def __init__(self, device: Device, options: SampleOptions) -> None:
        prober = Prober(device)
        sensors = _find_sensors(prober, Prober(device))
        if not sensors:
            remedy = "If no other source gives a temperature, try the other of adb shell and Termux: phones differ."
            raise prober.failure("this device has no thermal zones, nor hwmon sensors on its processors", remedy)
        options.hints.skin_zones = {each.series for each in sensors if each.role == "skin_c" and each.valid}
        near_case = [each for each in sensors if case_rank(each.label) is not None]
        if near_case and not options.hints.skin_zones:
            min(near_case, key=lambda each: (not each.valid, case_rank(each.label))).role = "thermal.case_c"

        self._zones = [(each.node, each.scale, each.series, each.role) for each in sensors]
        self.provides = tuple(dict.fromkeys(each.role for each in sensors if each.role))
        working = {each.role for each in sensors if each.valid}
        # Android's own skin sensor is the one that its thresholds apply to, and the battery's driver knows its cell.
        self.stands_in = ("skin_c", "battery_c", *(role for role in self.provides if role not in working))
        self._limits = _read_limits(prober, sensors)
        self._absent = dict.fromkeys(ThermalZones.provides, "no thermal zone is named as such a sensor")
        self._absent |= dict.fromkeys(self.provides, "its thermal zone gave no valid reading")

    def read(self, reading: Reading, now: Clocks) -> None:
        values = reading.values
        reading.missing.update(self._absent)
        hottest: dict[str, float] = {}
        for node, scale, series, role in self._zones:
            try:
                millidegrees = int(node.read()) * scale
            except OSError as error:
                if role:
                    reading.missing[role] = unavailable_from(error, "its thermal zone").reason
                continue
            except ValueError:
                continue
            if OFF_MC < millidegrees < HOTTEST_MC or is_plausible(millidegrees):  # the range spares most zones a call
                values[series] = degrees = millidegrees / 1000
                if role and (role not in hottest or degrees > hottest[role]):
                    hottest[role] = degrees
        values.update(hottest)

    def limits(self) -> dict[str, Limit]:
        return self._limits


def _find_sensors(zones: Prober, monitors: Prober) -> list[_Sensor]:
    """Two probers, since Android's closed hardware monitors say nothing about its zones."""
    sensors: list[_Sensor] = []
    taken: set[str] = set()

    def add(prober: Prober, label: str, path: str, role: str | None) -> None:
        node, data = prober.open(path)
        if node is not None:
            series = series_name("zone.", label, "_c", taken)
            sensors.append(_Sensor(label, series, role, node, data, path.rpartition("/")[0]))

    for folder in zones.numbered(THERMAL, "thermal_zone", "type"):
        if (label := zones.text(f"{folder}/type")) and is_temperature(label):
            add(zones, label, f"{folder}/temp", role_of(label))
    if lacking := {"cpu_c", "gpu_c"} - {each.role for each in sensors}:
        for label, path, role in processor_sensors(monitors, lacking):
            add(monitors, label, path, role)
    return sensors


def _read_limits(prober: Prober, sensors: list[_Sensor]) -> dict[str, Limit]:
    """For each series that `temp_c` may follow, the trip points of the zone that throttles first."""
    limits: dict[str, Limit] = {}
    for sensor in sensors:
        if sensor.role or len(sensors) < 4:
            series, limit = sensor.role or sensor.series, _read_trips(prober, sensor.folder)
            known = limits.setdefault(series, limit)
            if limit.get("limit_c", HOTTEST_MC) < known.get("limit_c", HOTTEST_MC):
                limits[series] = limit
    return limits


def _scale_to_millidegrees(label: str, value: int) -> int:
    if not 10 <= value < 1000 or not _OLD_UNITS.match(label):
        return 1
    return 1000 if value < 125 else 100


def _read_trips(prober: Prober, folder: str) -> Limit:
    """Trip numbers are in no order and change between kernels, so each is read with its type."""
    trips: list[tuple[float, str]] = []
    for number in range(16):
        millidegrees = whole_number(prober.text(f"{folder}/trip_point_{number}_temp"))
        if millidegrees is None:
            break
        if 20_000 <= millidegrees < HOTTEST_MC:
            trips.append((millidegrees / 1000, (prober.text(f"{folder}/trip_point_{number}_type") or "unknown")[:16]))
    limit: Limit = {"thresholds": [{"name": kind, "c": at_c} for at_c, kind in sorted(trips)]} if trips else {}
    if passive := [at_c for at_c, kind in trips if kind == "passive"]:
        # The power allocator only wakes at its first passive trip, and holds the temperature at its last.
        limit["limit_c"] = max(passive) if prober.text(f"{folder}/policy") == "power_allocator" else min(passive)
    return limit
