"""Turns any battery report into series, working out each device's unit and sign for current as it goes."""

from __future__ import annotations

from heatsoak_agent.sources.base import Unavailable
from heatsoak_agent.sources.battery_checks import ChargeCheck, VoltageCheck
from heatsoak_agent.sources.probing import UNPLUG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.base import Reading

SERIES = ("power_w", "battery_level", "battery_v", "battery_c", "charging")
CHARGING, DISCHARGING, IDLE = "charging", "discharging", "idle"
_STATUSES = {"charging": CHARGING, "discharging": DISCHARGING, "not charging": IDLE, "full": IDLE}

#: No awake phone draws under 10 mA, and none draws 10 A.
_MILLIAMPS_BELOW = 10_000
#: The fastest chargers do pass 10 A.
_MILLIAMPS_BELOW_WHILE_CHARGING = 30_000
#: Different discharge readings that must agree before the unit or the sign counts as settled.
_AGREEING = 3
_HIDDEN = f"a charger hides the device's draw. {UNPLUG}"
_NOT_REPORTED = dict.fromkeys(SERIES, "the battery does not report it")
_WHOLE_VOLTS = (
    "the battery's voltage is cut to whole volts, so it is only a lower bound. Judge power by battery.current_a, or use"
    " an external meter."
)


def status_of(word: object) -> str | None:
    return _STATUSES.get(str(word).strip().lower().replace("_", " "))


class BatteryReport:
    """One look at the battery. Voltage and current are in whatever unit the driver chose; None is not known."""

    __slots__ = ("charge", "current", "level", "milliamps", "plugged", "power_uw", "status", "temp_c", "voltage")

    def __init__(self) -> None:
        self.status: str | None = None
        self.plugged: bool | None = None
        self.level: float | None = None
        self.temp_c: float | None = None
        self.voltage: float | None = None
        self.current: float | None = None
        #: The current is known to be in mA, and positive into the battery.
        self.milliamps = False
        self.power_uw: float | None = None
        self.charge: float | None = None

    def refuse_placeholder(self) -> None:
        """Devices that run from the mains often pretend to have a battery, since Android expects one."""
        test_driver = self.voltage in (3, 3000, 3300) and self.temp_c == 2.6  # the kernel's test_power
        fake = self.level == 0.42 and self.temp_c == 42.4 and (self.voltage or 0) < 2000  # healthd's
        emulator = self.voltage in (5000, 5_000_000) and self.temp_c == 25
        # Cuttlefish's, which many boards' Androids copy. A report may lack its charge or its current.
        cuttlefish = self.voltage == 3600 and self.temp_c in (25, 35)
        cuttlefish = cuttlefish and (self.charge == 1_900_000 or self.current == 400_000)
        unfitted = self.voltage == 0 and self.temp_c == 0 and not self.current and not self.charge
        if test_driver or fake or emulator or cuttlefish or unfitted:
            remedy = "Measure the supply with a meter, and import its log ('heatsoak import')."
            raise Unavailable("absent", "this device has only a placeholder for a battery", remedy)

    def on_battery(self) -> bool:
        """A weak port may leave the status at discharging, and some drivers say "not charging" with no cable."""
        if self.plugged is None:
            return self.status == DISCHARGING
        return not self.plugged and self.status != CHARGING


class CurrentMeter:
    """Android specifies microamps into the battery, but Samsung gives milliamps, and Qualcomm often flips the sign."""

    def __init__(self, sign: int | None = None, settles: bool = True) -> None:
        self._per_amp: float | None = None
        self._sign = sign
        self._settles = settles
        self._last: float | None = None
        self._small_readings = 0
        self._sign_votes = 0
        self._charge: float | None = None

    def amps_in(self, report: BatteryReport) -> float | None:
        raw = report.current
        if raw is None or (raw == 0 and report.on_battery()):
            return None  # a device that runs on no current has no meter
        if report.milliamps:
            return None if abs(raw) > _MILLIAMPS_BELOW_WHILE_CHARGING else _signed(raw / 1000, report, None)
        if self._settles:
            self._learn(raw, report)
        flowing = report.on_battery() or report.status == CHARGING
        amps = raw / (self._per_amp or (1e3 if flowing and abs(raw) < _MILLIAMPS_BELOW else 1e6))
        return None if abs(amps) > 30 else _signed(amps, report, self._sign)

    def _learn(self, raw: float, report: BatteryReport) -> None:
        on_battery = report.on_battery()
        if abs(raw) >= (_MILLIAMPS_BELOW if on_battery else _MILLIAMPS_BELOW_WHILE_CHARGING):
            self._per_amp = 1e6
        if raw != self._last and on_battery:
            self._small_readings += 1
            if self._per_amp is None and self._small_readings >= _AGREEING:
                self._per_amp = 1e3
            self._vote(raw < 0)
        elif report.charge and self._charge and report.charge != self._charge and raw:
            self._vote((raw > 0) == (report.charge > self._charge))
        self._last, self._charge = raw, report.charge

    def _vote(self, as_specified: bool) -> None:
        self._sign_votes = max(-_AGREEING, min(_AGREEING, self._sign_votes + (1 if as_specified else -1)))
        if abs(self._sign_votes) == _AGREEING:
            self._sign = 1 if self._sign_votes > 0 else -1


def _signed(amps: float, report: BatteryReport, sign: int | None) -> float:
    if report.on_battery():
        return -abs(amps)
    return abs(amps) if sign is None and report.status == CHARGING else amps * (sign or 1)


def _volts(raw: float | None) -> float | None:
    if raw is None:
        return None
    return next((raw / per_volt for per_volt in (1, 1e3, 1e6) if 2 <= raw / per_volt < 30), None)


class BatterySeries:
    """Turns one battery's reports into series, less what its own other figures contradict."""

    def __init__(self, meter: CurrentMeter) -> None:
        self._meter = meter
        self._voltage = VoltageCheck()
        self._charge = ChargeCheck()

    def record(self, report: BatteryReport, reading: Reading, now_s: float) -> None:
        values = reading.values
        reading.missing.update(_NOT_REPORTED)
        if report.level is not None and 0 <= report.level <= 1:
            values["battery_level"] = report.level
        if report.temp_c and -30 < report.temp_c < 100:
            values["battery_c"] = round(report.temp_c, 3)
        if report.status is not None:
            values["charging"] = int(report.status == CHARGING)
        if report.plugged is not None or report.status is not None:
            values["battery.plugged"] = int(not report.on_battery())
        volts, amps = _volts(report.voltage), self._meter.amps_in(report)
        doubt = self._charge.doubt(amps if report.on_battery() else None, volts, report.charge, now_s, reading)
        if volts is not None and self._voltage.is_cut(report.voltage, volts, report.level):
            volts, doubt = None, doubt or _WHOLE_VOLTS
            reading.missing["battery_v"] = _WHOLE_VOLTS
        if volts is not None:
            values["battery_v"] = volts
        if amps is not None:
            values["battery.current_a"] = amps

        watts = None
        if volts is not None and amps is not None and not doubt:
            watts = round(volts * amps, 5)
        elif report.power_uw and abs(report.power_uw) < 5e8 and not doubt:
            watts = abs(report.power_uw) / (1e6 if report.status == CHARGING else -1e6)
        if watts is not None:
            values["battery.net_w"] = watts
        if watts is not None and report.on_battery():
            values["power_w"] = -watts
        elif values.get("battery.plugged"):
            reading.missing["power_w"] = _HIDDEN
        else:
            lacks = "current" if amps is None else "voltage" if volts is None else "state"
            reading.missing["power_w"] = doubt or f"the battery's {lacks} cannot be read"
