"""One column's cells as readings in its series' unit, with failed reads taken out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.core.wording import counted, figure, listed
from heatsoak.importers.logs import units
from heatsoak.importers.logs.meanings import Meaning
from heatsoak.importers.logs.numbers import NumberReader, Numbers
from heatsoak.importers.logs.overrides import column_choice
from heatsoak.importers.logs.share_checks import share_unit
from heatsoak.importers.logs.table import Field, Table, quoted, slug
from heatsoak.importers.question import ask
from heatsoak_agent.catalogue import THERMAL_STATUSES
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.priors import SKIN

_WORDS = {
    units.STATUS.name: {word: status for status, word in enumerate(THERMAL_STATUSES)},
    units.SWITCH.name: {
        **dict.fromkeys(("true", "yes", "on", "charging", "full", "not_charging", "ac", "usb", "wireless", "dock"), 1),
        **dict.fromkeys(("false", "no", "off", "discharging", "unplugged", "battery", "none"), 0),
    },
}
#: Android's BatteryManager numbers its statuses: charging, discharging, not charging, full.
_BATTERY_STATUSES = {2: 1, 3: 0, 4: 1, 5: 1}
#: It gives the kind of charger as one bit of four.
_MOST_PLUG_TYPE = 15


@dataclass(frozen=True, eq=False)
class Readings:
    field: Field
    meaning: Meaning
    #: One for each row; NaN where there is no reading.
    values: Floats
    #: How the unit was settled, if it needs saying.
    unit_note: str = ""
    #: Rows that hold something other than a reading.
    failed: tuple[int, ...] = ()

    @property
    def varies(self) -> bool:
        return bool(np.nanmax(self.values) > np.nanmin(self.values))


def read_as(field: Field, meaning: Meaning, table: Table, numbers: NumberReader, given: str | None) -> Readings | None:
    """None if the column cannot be what its name says. `given` is the user's unit: "" for none, None for no flag."""
    quantity = meaning.quantity
    read = _from_words(field, quantity) or numbers.read(field)
    if read is None:
        return None
    values = np.where(read.values == 0, np.nan, read.values) if _zero_is_failure(meaning, read) else read.values
    if quantity is units.SWITCH:
        values = _as_switch(field, values)
    if given and given not in quantity.units:
        choices = listed([unit for unit in quantity.units if unit], "or", most=9) or "none"
        raise HeatsoakError(f"{quoted(given)} is not a unit of {meaning.series}; use {choices}")
    stated = next((u for u in (read.unit, units.unit_key(field.unit), meaning.unit) if u and u in quantity.units), "")
    # A sign in the cell itself was printed by code that knew the unit.
    in_doubt = quantity is units.SHARE and not given and not read.unit
    checked = share_unit(field, meaning, values, stated, table, numbers) if in_doubt else None
    unit, note = (given, "") if given else checked or _settle_unit(field, meaning, table, values, stated)
    if unit is None:
        return None
    values = quantity.units[unit].apply(values)
    values[(values < quantity.possible[0]) | (values > quantity.possible[1])] = np.nan
    if np.isnan(values).all():
        return None
    failed = field.filled[np.isnan(values[field.filled])]
    return Readings(field, meaning, values, note, tuple(failed.tolist()))


def failure_note(every: list[Readings], table: Table) -> str | None:
    if not (failing := sorted((one for one in every if one.failed), key=lambda one: (one.failed[0], one.field.name))):
        return None
    first = failing[0]
    count = counted(sum(len(one.failed) for one in failing), "cell")
    return (
        f"Left out {count} with no valid reading in {listed([quoted(one.field.name) for one in failing], most=4)}, "
        f"first at {table.place(first.failed[0])}: {quoted(first.field.texts([first.failed[0]])[0])}."
    )


def _zero_is_failure(meaning: Meaning, read: Numbers) -> bool:
    if meaning.quantity is units.TEMPERATURE:
        # A device in a cold chamber passes through 0 °C in earnest.
        return not (np.abs(read.values[read.values != 0]) < 2).any()
    return meaning.quantity.zero_is_failure


def _from_words(field: Field, quantity: units.Quantity) -> Numbers | None:
    if quantity.name not in _WORDS or field.is_parsed:
        return None
    texts, words = field.texts(), _WORDS[quantity.name]
    known = {text: words.get(slug(text).removeprefix("thermal_status_"), np.nan) for text in set(texts)}
    values = np.array([known[text] for text in texts], dtype=np.float64)
    return Numbers(values, "") if np.isfinite(values).sum() > len(field.filled) / 2 else None


def _as_switch(field: Field, values: Floats) -> Floats:
    if slug(field.name).endswith(("status", "state")) and np.nanmax(values) > 1:
        return np.array([_BATTERY_STATUSES.get(value, np.nan) for value in values.tolist()], dtype=np.float64)
    if np.nanmedian(values) > _MOST_PLUG_TYPE:
        return np.full(len(values), np.nan)  # `batt_chg` may be a charge
    return np.where(np.isnan(values), np.nan, values != 0)


def _settle_unit(field: Field, meaning: Meaning, table: Table, values: Floats, stated: str) -> tuple[str | None, str]:
    quantity = meaning.quantity
    # Current and power are signed one way on some phones and the other way on the rest.
    sizes = np.abs(values) if quantity in (units.CURRENT, units.POWER) else values
    if stated and quantity.fits(stated, sizes):
        return stated, "" if quantity.units[stated].scale == 1 and stated != "k" else quantity.units[stated].label
    unit = quantity.guess(sizes)
    if not unit:
        return unit, ""
    if quantity is units.TEMPERATURE:
        unit = _check_temperature(field, meaning, table, values, unit)
    label = quantity.units[unit].label
    return unit, f"{label}, by its size" + (f", although it says {quantity.units[stated].label}" if stated else "")


def _check_temperature(field: Field, meaning: Meaning, table: Table, values: Floats, unit: str) -> str:
    read = values[np.isfinite(values)]
    typical = float(np.median(read))
    if unit == "dc" and 273 < typical < 400 and (read != np.round(read)).any():
        return "k"
    # No skin or battery is this hot in °C, but a logger may have meant °F.
    if unit == "c" and meaning.series in ("skin_c", "battery_c") and typical >= SKIN.hottest_c:
        choices = [column_choice(f"{figure(typical)} °{one}", meaning.series, field, table, one) for one in "FC"]
        doubt = f"column {quoted(field.name)} reads {figure(typical)}, which may be °F"
        raise ask(doubt, f"What is the unit of {field.name}?", choices)
    return unit
