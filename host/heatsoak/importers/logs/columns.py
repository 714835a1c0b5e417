"""Gives each column of a table its meaning: from `--column`, from its name, or failing those from its values."""

from __future__ import annotations

import re

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.core.wording import listed
from heatsoak.importers.logs import units
from heatsoak.importers.logs.meanings import (
    AMBIENT,
    BATTERY,
    BATTERY_CURRENT,
    OWN_NAME,
    SERIES,
    USER_RANK,
    Meaning,
    meaning_of,
    part_of,
    words_of,
)
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.overrides import Override, column_choice
from heatsoak.importers.logs.readings import Readings, read_as
from heatsoak.importers.logs.table import Field, Table, quoted, slug
from heatsoak.importers.question import ask
from heatsoak_agent.errors import HeatsoakError

#: The prefix of columns that are kept as they stand, with no meaning or unit known.
UNKNOWN = "log."
_LONGEST_NAME = 100
_RATE_UNIT = re.compile(r"\w[\w -]{0,29}/s")
_FILLER = re.compile(r"\d+|virtual|usr|zone|thermal")
#: What a device's temperature looks like: its typical reading, and its usual change from row to row.
_WARM_C = (15, 110)
_LARGEST_STEP_C = 2
#: What a battery's level looks like beside its temperature, and beside a quality level.
_LARGEST_LEVEL_STEP, _HOTTEST_BATTERY_C, _MOST_QUALITY_LEVELS = 10, 60, 20
#: A level has plainly fallen once it has lost this much, and never regained more than this on the way.
_LEAST_FALL, _MOST_REBOUND = 2, 1
#: Frequency capped, throttled, and at the soft temperature limit.
_HELD_DOWN_NOW = 0b1110


def read_columns(table: Table, fields: list[Field], numbers: NumberReader, overrides: list[Override]) -> list[Readings]:
    chosen = [_chosen(one, table, numbers) for one in overrides if one.field and one.series != "t_s"]
    settled = {one.series for one in overrides}
    found = []
    for field in fields:
        # The advice is worked out afresh.
        if not field.name.startswith("advice.") and (readings := _recognised(field, table, numbers, overrides)):
            found.append(readings)
    found += filter(None, (_firmware_throttling(field, numbers) for field in fields))
    taken = [one.field for one in chosen]
    read = chosen + [one for one in found if (one.field not in taken or one.meaning.series in SERIES)]
    return read if table.named or "temp_c" in settled else _with_unnamed_temperature(read, table, numbers)


def _chosen(override: Override, table: Table, numbers: NumberReader) -> Readings:
    assert override.field
    if override.series not in SERIES and not OWN_NAME.fullmatch(override.series):
        known = listed(["t_s", *SERIES], "or", most=40)
        raise HeatsoakError(f"there is no series {quoted(override.series)}; use {known}")
    quantity = SERIES[override.series][0] if override.series in SERIES else units.NUMBER
    named = meaning_of(override.field.name)
    unit, given = named.unit if named else "", override.unit
    if override.series == "throughput" and given:
        # Its unit is only a label, so there is nothing to convert.
        if not _RATE_UNIT.fullmatch(given):
            raise HeatsoakError(f"{quoted(given)} is not a unit of throughput; use work a second, such as tokens/s")
        unit, given = given, ""
    if readings := read_as(override.field, Meaning(override.series, quantity, unit, USER_RANK), table, numbers, given):
        return readings
    raise HeatsoakError(f"column {quoted(override.field.name)} holds no readings that {override.series} could have")


def _recognised(field: Field, table: Table, numbers: NumberReader, overrides: list[Override]) -> Readings | None:
    meaning = meaning_of(field.name) if table.named else None
    if OWN_NAME.fullmatch(field.name) and field.name not in SERIES and _is_own(field.name, meaning):
        meaning = Meaning(field.name[:_LONGEST_NAME], units.NUMBER)
    is_settled = any(one.field is field or one.series == "battery_level" for one in overrides)
    meaning = (None if is_settled else _battery_level(field, table, numbers)) or meaning or _from_size(field, numbers)
    if meaning and any(one.series == meaning.series for one in overrides):
        return _unknown(field, table, numbers)
    # A unit given for a column holds for its other uses too.
    given = next((one.unit for one in overrides if one.field is field and one.unit), None)
    given = given if meaning and given in meaning.quantity.units else None
    return (meaning and read_as(field, meaning, table, numbers, given)) or _unknown(field, table, numbers)


def _is_own(name: str, meaning: Meaning | None) -> bool:
    """`cpu.policy0_mhz` is one of ours, but JSON's `{"cpu": {"temp": 50}}` has a name of the same shape."""
    ours = r"(zone|mali|nx|screen|agent|system|cooling|log)\..*|gpu\..*_mhz|battery\.net_w"
    return meaning is None or bool(re.fullmatch(ours, name))


def _battery_level(field: Field, table: Table, numbers: NumberReader) -> Meaning | None:
    """Android calls the battery's level `level`, and so does heatsoak a quality level. `battery` may be anything."""
    words = ["soc"] if _is_soc(field) else words_of(field.name)
    is_bare = len(words) == 1 and (words[0] in ("level", "soc", "capacity") or bool(BATTERY.fullmatch(words[0])))
    if not is_bare or not (read := numbers.read(field)) or read.unit:
        return None
    others = {meaning.series for one in table.fields if one is not field and (meaning := meaning_of(one.name))}
    values = read.values[np.isfinite(read.values)]
    is_percent = values.min() >= 0 and values.max() <= 100
    if not is_percent or "battery_level" in others or (np.abs(np.diff(values)) > _LARGEST_LEVEL_STEP).any():
        return None
    if BATTERY.fullmatch(words[0]):
        # Its temperature would be lower, or would have a column of its own.
        fits = values.max() > _HOTTEST_BATTERY_C or "battery_c" in others
    else:
        fits = values.max() > _MOST_QUALITY_LEVELS and bool(others & {"battery_v", "battery_c", BATTERY_CURRENT})
        fits = fits and (words[0] != "soc" or not (np.diff(values) > 0).any())
    fits = fits and not (values % 1).any()
    if not fits and words[0] not in ("level", "capacity"):
        fits = _is_falling_level(field, values, table, numbers)
    return Meaning("battery_level", units.SHARE, "%") if fits else None


def _is_soc(field: Field) -> bool:
    """Split at its capitals, `SoC` would be two words."""
    return field.name.strip().lower() == "soc"


def _is_falling_level(field: Field, values: Floats, table: Table, numbers: NumberReader) -> bool:
    """`SoC` is a state of charge or a chip. It asks where the values could be the chip or the battery cooling."""
    is_whole = not (values % 1).any()
    rebound = (values - np.minimum.accumulate(values)).max()
    if values[0] - values[-1] < _LEAST_FALL or rebound > _MOST_REBOUND:
        return False
    if not is_whole and values.max() < _WARM_C[0]:
        return False  # volts or watts
    is_soc = _is_soc(field)
    is_high = values.max() > _HOTTEST_BATTERY_C
    if is_high and not is_soc:
        return True
    if (is_whole or is_high) and (values.min() < _WARM_C[0] or _warms(table, numbers)):
        return True
    part, series = ("chip", "cpu_c") if is_soc else ("battery", "battery_c")
    choices = [
        column_choice("The battery's level", "battery_level", field, table, "%"),
        column_choice(f"The {part}'s temperature", series, field, table),
    ]
    doubt = f"column {quoted(field.name)} falls from {values[0]:g} to {values[-1]:g}"
    doubt += f", and may be the battery's level or the {part}'s temperature"
    raise ask(doubt, f"What is {quoted(field.name)}?", choices)


def _warms(table: Table, numbers: NumberReader) -> bool:
    """Whether the device has temperatures, and each ends higher than it began."""
    rises = []
    for field in table.fields:
        meaning = meaning_of(field.name)
        is_heat = meaning and meaning.quantity is units.TEMPERATURE and meaning.series != AMBIENT
        if is_heat and (read := numbers.read(field)):
            values = read.values[np.isfinite(read.values)]
            rises.append(values[-1] > values[0])
    return bool(rises) and all(rises)


def _from_size(field: Field, numbers: NumberReader) -> Meaning | None:
    """A column named after a part alone (`cpu0`, `skin`) holds kHz or thousandths of a degree as sysfs gives them."""
    part = part_of(field.name)
    read = numbers.read(field) if part in ("cpu", "gpu", "skin", "battery") else None
    if read is None or any(part_of(word) != part and not _FILLER.fullmatch(word) for word in words_of(field.name)):
        return None
    typical = float(np.nanmedian(read.values))
    if read.unit in units.TEMPERATURE.units or 15_000 <= typical <= 110_000 or part == "skin":
        return Meaning(f"{part}_c", units.TEMPERATURE)
    if read.unit == "%":
        return Meaning("battery_level" if part == "battery" else f"{part}_util", units.SHARE)
    if part != "battery" and (read.unit in units.CLOCK.units or typical >= 150_000):
        return Meaning(f"{part}_mhz", units.CLOCK)
    return None


def _firmware_throttling(field: Field, numbers: NumberReader) -> Readings | None:
    """`vcgencmd get_throttled` is a Raspberry Pi's own word that its clock is held down now."""
    is_flags = "throttl" in slug(field.name) and any("0x" in text for text in field.texts(field.filled[:1]))
    if not is_flags or not (read := numbers.read(field)):
        return None
    flags = np.nan_to_num(read.values).clip(0, 2**32).astype(np.int64)
    values = np.where(np.isnan(read.values), np.nan, flags & _HELD_DOWN_NOW != 0)
    return Readings(field, Meaning("cooling.cpu_firmware", units.NUMBER), values)


def _unknown(field: Field, table: Table, numbers: NumberReader) -> Readings | None:
    meaning = Meaning(UNKNOWN + (slug(field.name)[:_LONGEST_NAME] or "column"), units.NUMBER)
    readings = read_as(field, meaning, table, numbers, None)
    # A dataframe saves its row numbers in a column with no name.
    unnamed = table.named and field.name.startswith("column ")
    return None if readings and unnamed and (np.diff(readings.values) == 1).all() else readings


def _with_unnamed_temperature(read: list[Readings], table: Table, numbers: NumberReader) -> list[Readings]:
    """With no header, a column is the temperature only if no other could be."""
    # Sentences hold numbers too.
    if len(read) + 1 < len(table.fields) / 3:
        return read
    meaning = Meaning("temp_c", units.TEMPERATURE)
    tried = (
        read_as(one.field, meaning, table, numbers, None) for one in read if one.meaning.series.startswith(UNKNOWN)
    )
    likely = [one for one in tried if one and _looks_like_temperature(one)]
    if len(likely) > 1:
        choices = [column_choice(one.field.name.capitalize(), "temp_c", one.field, table) for one in likely]
        doubt = "it has no header, and several columns could be the temperature"
        raise ask(doubt, "Which column is the temperature?", choices)
    return likely + [one for one in read if not likely or one.field is not likely[0].field]


def _looks_like_temperature(readings: Readings) -> bool:
    values = readings.values[np.isfinite(readings.values)]
    if not readings.varies or len(values) < len(readings.failed) * 4:
        return False
    return bool(_WARM_C[0] <= np.median(values) <= _WARM_C[1] and np.median(np.abs(np.diff(values))) <= _LARGEST_STEP_C)
