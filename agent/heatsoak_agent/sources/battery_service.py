"""The battery, from Android's battery service, for phones that close its sysfs files."""

from __future__ import annotations

import re

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.battery_state import (
    CHARGING,
    DISCHARGING,
    IDLE,
    SERIES,
    BatteryReport,
    BatterySeries,
    CurrentMeter,
)
from heatsoak_agent.sources.probing import run, whole_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

_STATUSES = {"2": CHARGING, "3": DISCHARGING, "4": IDLE, "5": IDLE}
#: The whole label must match: other lines and Samsung's log also hold "voltage" and "level".
_FIELD = re.compile(r"^[ \t]*([A-Za-z][A-Za-z ]{2,20}?) ?: *(\S+)[ \t]*$", re.MULTILINE)
#: Stock Android prints no current. OnePlus, Oppo and Realme print mA out of the battery; the command is fresher.
_SAMSUNG_CURRENT, _OPLUS_CURRENT = "current now", "Battery current"
_GET_CURRENT = ("cmd", "battery", "get", "-f", "current_now")


def parse_battery_dump(text: str) -> BatteryReport:
    fields = dict(reversed(_FIELD.findall(text)))
    if "UPDATES STOPPED" in text:
        raise Unavailable("broken", "the battery service is frozen", "Run 'adb shell dumpsys battery reset'.")
    if "level" not in fields:
        raise Unavailable("broken", "'dumpsys battery' shows no battery level")
    if fields.get("present") == "false":
        raise Unavailable("absent", "this device has no battery")
    report = BatteryReport()
    report.status = _STATUSES.get(fields.get("status", ""))
    if supplies := [value for label, value in fields.items() if label.endswith(" powered")]:
        report.plugged = "true" in supplies
    if (level := whole_number(fields["level"])) is not None:
        report.level = level / (whole_number(fields.get("scale")) or 100)
    if (tenths := whole_number(fields.get("temperature"))) is not None:
        report.temp_c = tenths / 10
    report.voltage = whole_number(fields.get("voltage"))
    report.current = whole_number(fields.get(_SAMSUNG_CURRENT))
    if report.current is None and (outward := whole_number(fields.get(_OPLUS_CURRENT))) is not None:
        report.current, report.milliamps = -outward, True
    report.charge = whole_number(fields.get("Charge counter"))
    report.refuse_placeholder()
    return report


class BatteryService(Source):
    name = "battery service"
    provides = SERIES
    period_s = 5.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        dump = run(device, "dumpsys", "battery")
        self._report = parse_battery_dump(dump)
        self._fresh = True
        self._asks_for_current = self._report.current is None or _OPLUS_CURRENT in dump
        self._series = BatterySeries(CurrentMeter(sign=None if self._asks_for_current else 1))

    def read(self, reading: Reading, now: Clocks) -> None:
        """One process a read: where the current needs a command of its own, the two take turns."""
        report = self._report
        if self._fresh:
            self._fresh = False
            if self._asks_for_current:
                self._ask_for_current(report)
        else:
            self._report = parse_battery_dump(run(self._device, "dumpsys", "battery"))
            if self._asks_for_current and self._report.plugged == report.plugged:
                self._report.current, self._report.milliamps = report.current, report.milliamps
            self._fresh = self._asks_for_current
        self._series.record(self._report, reading, now.boot_ns / 1e9)

    def _ask_for_current(self, report: BatteryReport) -> None:
        try:
            current = whole_number(run(self._device, *_GET_CURRENT).strip())
        except Unavailable as fault:
            if fault.state == "broken":
                report.current = None
                return
            current = None
        if current is None:  # older releases print their usage instead
            self._asks_for_current = False
        else:
            report.current, report.milliamps = current, False
