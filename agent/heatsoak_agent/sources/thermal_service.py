"""Temperatures, status, thresholds and cooling states from `dumpsys thermalservice`."""

from __future__ import annotations

import re

from heatsoak_agent.catalogue import THERMAL_STATUSES
from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.probing import run, series_name
from heatsoak_agent.sources.sensor_names import case_rank, is_plausible, is_temperature, role_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Limit, Threshold

SKIN = 3
_ROLES = {0: "cpu_c", 1: "gpu_c", 2: "battery_c", SKIN: "skin_c", 9: "npu.temp_c", 10: "npu.temp_c"}
#: A generic HAL lists the kernel's zones under their own names, as type -1. Type 13 is the chip as a whole.
_UNTYPED = (-1, 13)
_TYPES = {role: kind for kind, role in reversed(_ROLES.items())}
#: Samsung's Android 10 numbers every type one too high, and names each sensor after its true type.
_TYPE_NAMES = {"TYPE_CPU": 0, "TYPE_GPU": 1, "TYPE_BATTERY": 2, "TYPE_SKIN": SKIN, "TYPE_POWER_AMPLIFIER": 5}
#: Battery voltage, current and percentage are listed as temperatures too.
_NOT_TEMPERATURES = (6, 7, 8)
_SEVERE = THERMAL_STATUSES.index("severe")
#: Android 8.1 and 9 have a service of this name whose dump is empty.
_FIRST_SDK = 29
#: Android's headroom runs from 0 at this many degrees below the severe threshold to 1 at it.
HEADROOM_SPAN_C = 30.0

_STATUS = re.compile(r"^\s*Thermal Status: ([0-6])\s*$", re.MULTILINE)
_ENTRY = re.compile(
    r"(Temperature|CoolingDevice)\{mValue=([^,]{1,32}), mType=(-?\d{1,4}), mName=([^,}]*)(?:, mStatus=([0-6])\b)?"
)
_HAL_1_0 = re.compile(r"ThermalHAL 1\.0 +connected: yes")
_THRESHOLDS = re.compile(r"(?:mName=|\.name = )([^,]*), (?:mHot|\.hot)ThrottlingThresholds ?= ?\[([^\]]*)\]")


class ThermalDump:
    """The live part of a dump. The "Cached" block before it can be tens of degrees out, and is never used."""

    def __init__(self, text: str) -> None:
        #: Name, Android's sensor type, and value.
        self.sensors: list[tuple[str, int, float]] = []
        self.cooling: list[tuple[str, int]] = []
        #: By sensor name, one slot for each status; None where there is no threshold.
        self.thresholds: dict[str, list[float | None]] = {}
        status = _STATUS.search(text)
        self.status = int(status[1]) if status else None
        self.status_fault = _why_status_means_nothing(text)
        #: The highest among the live skin sensors. Android works `status` out from cached ones, which can be stale.
        self.skin_status: int | None = None
        has_statuses, live = not _HAL_1_0.search(text), False
        for line in text.splitlines():
            if "{" not in line:
                if line.rstrip().endswith(":"):
                    live = line.lstrip().startswith("Current ")
            elif found := _THRESHOLDS.search(line):
                self.thresholds[found[1]] = [_number(slot) for slot in found[2].split(",")[: len(THERMAL_STATUSES)]]
            elif live and (found := _ENTRY.search(line)) and (value := _number(found[2])) is not None:
                if found[1] == "Temperature":
                    self.sensors.append((found[4], kind := _TYPE_NAMES.get(found[4], int(found[3])), value))
                    if kind == SKIN and found[5] and has_statuses and is_plausible(value * 1000):
                        self.skin_status = max(int(found[5]), self.skin_status or 0)
                else:
                    self.cooling.append((found[4], int(value)))
        self._type_by_name()

    def _type_by_name(self) -> None:
        """A name counts only for a role that no typed sensor has: Pixels list many skin thermistors with no type."""
        typed = {_ROLES.get(kind) for _, kind, value in self.sensors if is_plausible(value * 1000)}
        for index, (name, kind, value) in enumerate(self.sensors):
            if kind in _UNTYPED and (role := role_of(name)) and role not in typed:
                self.sensors[index] = name, _TYPES[role], value

    def temperatures(self) -> list[tuple[str, int, float]]:
        return [
            (name, kind, round(value, 3))
            for name, kind, value in self.sensors
            if kind not in _NOT_TEMPERATURES and is_plausible(value * 1000) and "MINUS" not in name
            if kind != -1 or is_temperature(name)
        ]

    def severe_c(self, name: str) -> float | None:
        slots = self.thresholds.get(name, ())
        return slots[_SEVERE] if len(slots) > _SEVERE else None


def headroom_at(skin_c: float, severe_c: float) -> float:
    return max(0.0, round((skin_c - severe_c) / HEADROOM_SPAN_C + 1, 4))


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if abs(value) < 1e9 else None  # NaN fails this too


def _why_status_means_nothing(text: str) -> str:
    if "HAL Ready: false" in text:
        return "this device has no thermal HAL, so its status is always 0"
    if _HAL_1_0.search(text):
        return "thermal HAL 1.0 always reports status 0"
    if "IsStatusOverride: true" in text:
        return "the status is being forced. Undo that with 'adb shell cmd thermalservice reset'."
    return ""


class ThermalService(Source):
    name = "thermal service"
    provides: tuple[str, ...] = (
        "skin_c",
        "battery_c",
        "cpu_c",
        "gpu_c",
        "thermal_status",
        "thermal.skin_status",
        "thermal.headroom",
    )
    period_s = 3.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        self._device = device
        self._hints = options.hints
        self._skin_sensors: set[str] | None = None
        self._limit: Limit = {}
        self._case_sensor: str | None = None

    @property
    def stands_in(self) -> tuple[str, ...]:  # type: ignore[override]
        """A zone is fresh at every tick, so it wins, except over a skin sensor that is not that same zone."""
        skin = ("skin_c",) if self._skin_sensors == self._hints.skin_zones else ()
        return (*skin, "battery_c", "cpu_c", "gpu_c", "npu.temp_c", "thermal.case_c")

    def read(self, reading: Reading, now: Clocks) -> None:
        text = run(self._device, "dumpsys", "thermalservice")
        if not text.strip() and (self._hints.sdk or _FIRST_SDK) < _FIRST_SDK:
            remedy = "Nothing is needed if the thermal zones can be read; if not, use a phone with a newer Android."
            raise Unavailable("absent", "Android's thermal service shows nothing before Android 10", remedy)
        dump = ThermalDump(text)
        values, taken = reading.values, set[str]()
        skins: set[str] = set()
        temperatures = dump.temperatures()
        if self._skin_sensors is None and all(kind != SKIN for _, kind, _ in temperatures):
            near_case = [(rank, name) for name, _, _ in temperatures if (rank := case_rank(name)) is not None]
            self._case_sensor = min(near_case)[1] if near_case else None
        for name, kind, degrees in temperatures:
            values[series := series_name("zone.", name, "_c", taken)] = degrees
            if role := "thermal.case_c" if name == self._case_sensor else _ROLES.get(kind):
                values[role] = max(degrees, values.get(role, degrees))
            if kind == SKIN:
                skins.add(series)
                self._read_headroom(dump, name, degrees, values)
        for name, state in dump.cooling:
            values[series_name("cooling.", name, "", taken)] = state
        if dump.status is not None and not dump.status_fault:
            values["thermal_status"] = dump.status
        if dump.skin_status is not None:
            values["thermal.skin_status"] = dump.skin_status

        no_sensors = "" if dump.sensors else "'dumpsys thermalservice' shows no live temperatures"
        if not values and not dump.status_fault.startswith("the status"):
            never = dump.status_fault and self._skin_sensors is None
            raise Unavailable("absent" if never else "broken", dump.status_fault or no_sensors)
        reading.missing = dict.fromkeys(ThermalService.provides, no_sensors or "Android lists no such sensor")
        reading.missing["thermal_status"] = dump.status_fault or "'dumpsys thermalservice' shows no status"
        reading.missing["thermal.headroom"] = "it needs a skin sensor with a severe threshold"
        if self._skin_sensors is None:
            self._skin_sensors = skins
            possible = (*ThermalService.provides, "npu.temp_c", "thermal.case_c")
            self.provides = tuple(name for name in possible if name in values)

    def _read_headroom(self, dump: ThermalDump, sensor: str, degrees: float, values: dict[str, float]) -> None:
        severe_c = dump.severe_c(sensor)
        if severe_c is None or not is_plausible(severe_c * 1000):
            return
        headroom = headroom_at(degrees, severe_c)
        values["thermal.headroom"] = max(headroom, values.get("thermal.headroom", 0.0))
        if degrees >= values["skin_c"] and not self._limit:
            slots = zip(THERMAL_STATUSES, dump.thresholds[sensor], strict=False)
            thresholds: list[Threshold] = [{"name": status, "c": at_c} for status, at_c in slots if at_c is not None]
            self._limit = {"limit_c": severe_c, "thresholds": thresholds}

    def limits(self) -> dict[str, Limit]:
        return {"skin_c": self._limit} if self._limit else {}
