"""From columns to series: the hottest sensor of each kind, the fastest cluster, power from current and voltage."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.core.wording import listed
from heatsoak.importers.logs import units
from heatsoak.importers.logs.columns import UNKNOWN
from heatsoak.importers.logs.meanings import (
    AMBIENT,
    BATTERY_CURRENT,
    NUMBERED_SENSOR,
    OTHER_SENSOR,
    OWN_NAME_RANK,
    SERIES,
)
from heatsoak.importers.logs.readings import Readings
from heatsoak.importers.logs.table import quoted, slug
from heatsoak_agent.rules import GOVERNING_SENSORS

#: As in a live run. A column that is called just "temp" is the logger's own choice, and comes next after the case's.
GOVERNING = (*GOVERNING_SENSORS[:2], "temp_c", *GOVERNING_SENSORS[2:], NUMBERED_SENSOR, OTHER_SENSOR)
_MAXIMUM_OF = {"gpu_cap_mhz": "gpu_max_mhz", "cpu.cap_mhz": "cpu.max_mhz"}


class Mapping:
    """`series` holds one value for each row, NaN where there is no reading."""

    def __init__(self, read: list[Readings], t_s: Floats, left_out: set[str], notes: list[str]) -> None:
        self.series: dict[str, Floats] = {}
        #: The series, or failing that the columns, that `temp_c` came from.
        self.temp_source = ""
        #: Such as `tokens/s`, if the column's name or the user says it.
        self.throughput_unit: str | None = None
        self._notes = notes
        self._used: list[Readings] = []
        read = sorted(read, key=lambda one: slug(one.field.name))
        groups: dict[str, list[Readings]] = defaultdict(list)
        for readings in read:
            groups[_series_of(readings, t_s)].append(readings)
        best = {series: _best(group) for series, group in groups.items()}
        if governing := None if "temp_c" in left_out else _governing(best):
            best["temp_c"] = best[governing]
            columns = listed([one.field.name for one in best["temp_c"]], most=3)
            self.temp_source = governing if governing in SERIES else columns
        for series in (name for name in SERIES if name in best):
            self._combine(series, best[series], same_as=governing if series == "temp_c" else None)
        self._keep_detail([one for one in read if one not in self._used or len(best[_series_of(one, t_s)]) > 1])
        if "throughput" in best:
            self._settle_throughput_unit(best["throughput"][0])
        if "power_w" not in left_out:
            self._settle_power()

    def _combine(self, series: str, group: list[Readings], same_as: str | None) -> None:
        quantity = group[0].meaning.quantity
        stack = np.array([one.values for one in group])
        if quantity is units.SHARE:
            how, counts = "the mean of ", np.isfinite(stack).sum(axis=0)
            values = np.nansum(stack, axis=0) / np.where(counts, counts, np.nan)
        elif quantity in (units.TEMPERATURE, units.CLOCK, units.STATUS, units.SWITCH):
            how, values = (
                "the hottest of " if quantity is units.TEMPERATURE else "the highest of ",
                np.fmax.reduce(stack),
            )
        else:
            how, values, group = "", stack[0], group[:1]
        self.series[series] = values
        self._used += group
        unit_notes = sorted({one.unit_note for one in group} - {""})
        if same_as in SERIES and same_as != series:
            self._notes.append(f"{series}, the temperature that governs throttling, is taken to be {same_as}.")
        elif unit_notes or len(group) > 1 or slug(group[0].field.name) != slug(series):
            names = listed([quoted(one.field.name) for one in group], most=4)
            unit = f", in {'; '.join(unit_notes)}" if unit_notes else ""
            self._notes.append(f"{series} is {how if len(group) > 1 else ''}{names}{unit}.")

    def _keep_detail(self, rest: list[Readings]) -> None:
        for readings in rest:
            name, meaning = slug(readings.field.name)[:100], readings.meaning
            if meaning.quantity is units.NUMBER:
                series = meaning.series
            elif meaning.quantity is units.TEMPERATURE:
                series = f"zone.{name.removesuffix('_c')}_c"
            elif meaning.quantity is units.CLOCK:
                series = (
                    f"{meaning.series[:3]}.{name.removesuffix('_mhz').removesuffix('_khz').removesuffix('_hz')}_mhz"
                )
            else:
                series = UNKNOWN + name
            self.series.setdefault(series, readings.values)
        unknown = [one for one in rest if one.meaning.series.startswith(UNKNOWN)]
        if names := [quoted(one.field.name) for one in unknown if not one.field.name.startswith(UNKNOWN)]:
            self._notes.append(f"Kept as they stand, under {UNKNOWN}*: {listed(names)}. --column gives one a meaning.")

    def _settle_throughput_unit(self, readings: Readings) -> None:
        if readings.meaning.unit.endswith("/s"):
            self.throughput_unit = readings.meaning.unit
        else:
            self._notes.append("throughput has no unit; give it one as in --column throughput=COLUMN:tokens/s.")

    def _settle_power(self) -> None:
        series = self.series
        on_charger = series["charging"] == 1 if "charging" in series else None
        from_battery = "power_w" not in series and BATTERY_CURRENT in series and "battery_v" in series
        if from_battery:
            series["power_w"] = series[BATTERY_CURRENT] * series["battery_v"]
            self._notes.append("power_w is the battery's current times its voltage, while it discharges.")
        if (power := series.get("power_w")) is None:
            return
        if on_charger is not None and (from_battery or any(map(_is_battery_power, self._used))):
            power = np.where(on_charger, np.nan, power)
        # Loggers disagree on the sign of a discharge. A soak mostly discharges, so the usual sign is that one.
        power = power * (-1 if (power < 0).sum() > (power > 0).sum() else 1)
        series["power_w"] = np.where(power > 0, power, np.nan)


def _is_battery_power(readings: Readings) -> bool:
    return readings.meaning.series == "power_w" and "bat" in slug(readings.field.name)


def _series_of(readings: Readings, t_s: Floats) -> str:
    """Some names leave the series open until the values are seen."""
    series, guessed = readings.meaning.series, readings.meaning.rank < OWN_NAME_RANK
    if series in _MAXIMUM_OF and guessed and not readings.varies:
        return _MAXIMUM_OF[series]
    if series == "frame_ms":
        times = t_s[np.isfinite(readings.values)]
        # A log of every frame has rows as far apart as its frames; otherwise these are averages.
        if not np.isclose(np.nanmedian(readings.values) / 1000, np.median(np.diff(times, prepend=0)), rtol=0.3):
            return UNKNOWN + slug(readings.field.name)
    return series


def _best(group: list[Readings]) -> list[Readings]:
    top = max(one.meaning.rank for one in group)
    group = [one for one in group if one.meaning.rank == top]
    if group[0].meaning.quantity is units.TEMPERATURE:
        # Power chips report a constant where they have no sensor.
        return [one for one in group if one.varies] or group
    return group


def _governing(best: dict[str, list[Readings]]) -> str | None:
    if "temp_c" in best and best["temp_c"][0].meaning.rank >= OWN_NAME_RANK:
        return "temp_c"
    governing = next((series for series in GOVERNING if series in best), None)
    # A board that names its GPU's sensor and only numbers the rest has numbered its CPU's cores.
    return NUMBERED_SENSOR if governing == "gpu_c" and NUMBERED_SENSOR in best else governing


def ambient_of(series: dict[str, Floats]) -> float | None:
    """Takes the room's temperature out of the device's series."""
    if AMBIENT not in series:
        return None
    series["zone.ambient_c"] = series.pop(AMBIENT)
    return round(float(np.nanmedian(series["zone.ambient_c"])), 2)
