"""The battery as an app may see it, through the Termux:API add-on."""

from __future__ import annotations

import json

from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.battery_state import SERIES, BatteryReport, BatterySeries, CurrentMeter, status_of
from heatsoak_agent.sources.probing import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions

_REMEDY = "Install the Termux:API app from the same store as Termux, and open it once."


def parse_termux_status(text: str) -> BatteryReport:
    try:
        fields = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise Unavailable("broken", "'termux-battery-status' gave no report", _REMEDY) from None

    def number(key: str) -> float | None:
        value = fields.get(key)
        return value if type(value) in (int, float) and abs(value) < 2**31 else None  # type: ignore[arg-type]

    report = BatteryReport()
    report.status = status_of(fields.get("status"))
    if "plugged" in fields:
        report.plugged = fields["plugged"] != "UNPLUGGED"
    if (percentage := number("percentage")) is not None:
        report.level = percentage / 100
    report.temp_c = number("temperature")
    report.voltage = number("voltage")
    report.current = number("current")
    report.charge = number("charge_counter")
    report.refuse_placeholder()
    if report.voltage and report.voltage % 1000 == 0:
        report.voltage /= 1000  # Termux multiplies a figure in whole volts by 1000, which hides that it was cut
    return report


class TermuxBattery(Source):
    name = "termux battery"
    provides = SERIES
    period_s = 5.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        # Termux multiplies any current under 1000 by 1000, so a milliamp phone changes unit at 1 A.
        self._series = BatterySeries(CurrentMeter(settles=False))

    def read(self, reading: Reading, now: Clocks) -> None:
        try:
            text = run(self._device, "termux-battery-status")
        except Unavailable as fault:  # without the app, the command waits for ever
            raise Unavailable(fault.state, fault.reason, _REMEDY if fault.state == "broken" else "") from None
        self._series.record(parse_termux_status(text), reading, now.boot_ns / 1e9)
