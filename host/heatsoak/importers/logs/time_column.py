"""Which column is the time, and in what unit."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from heatsoak.core.limits import LATEST_START
from heatsoak.core.records import Floats
from heatsoak.core.wording import duration, listed
from heatsoak.importers.logs.dates import DAY_S, Stamps, looks_like_stamp, read_stamps
from heatsoak.importers.logs.meanings import words_of
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.overrides import Override, column_choice
from heatsoak.importers.logs.table import Field, Table, quoted, slug
from heatsoak.importers.logs.time_checks import LONG_STEP_S, UNITS, other_units, unit_by_frames
from heatsoak.importers.logs.units import TIME, unit_key
from heatsoak.importers.question import Ambiguous, ask, flag_of
from heatsoak.results.imports import Choice
from heatsoak_agent.errors import HeatsoakError

#: Unix times from 2001 to 2096.
UNIX_S = (1e9, LATEST_START)
#: A spreadsheet counts days from 1899-12-30; these are the years 2001 to 2096.
SPREADSHEET_DAYS = (37_000, 72_000)
SPREADSHEET_EPOCH_DAYS = 25_569
#: A thermal log's rows are this far apart, and it lasts this long. They decide a unit that is not stated.
LIKELY_STEP_S = (0.05, 300)
POSSIBLE_STEP_S = (0.001, 3600)
LIKELY_LENGTH_S = (3, DAY_S)
TEXT_FORMS = ("dmy", "mdy", "hhmm", "mmss")
_TIME_WORD = re.compile(r"t|ts|.*(time|stamp).*|elapsed|epoch|unix|date|sec|secs|seconds?|minutes?|millis|时间")
_NOT_A_TIME = re.compile(r"frame.*|diff|delta|cpu|gpu|user|idle|sys|total|.*latency|inference|remaining")


@dataclass(frozen=True)
class TimeColumn:
    fields: list[Field]
    #: For each row; NaN where it has no time.
    seconds: Floats
    #: How it was read: "milliseconds, judging by its steps".
    reading: str
    #: Added to `seconds`, gives Unix time.
    to_unix: float | None = None
    #: A clock with no date, which goes round at midnight.
    time_of_day: bool = False
    #: The unit or form, for reading other times in the same file.
    unit: str = ""
    #: Set if the unit is in doubt: the column may not be used without a flag.
    doubt: Ambiguous | None = None
    notes: list[str] = field(default_factory=list)


def find_time(table: Table, numbers: NumberReader, overrides: list[Override]) -> list[TimeColumn]:
    """Every column that could be the time, the best first."""
    for override in overrides:
        if override.series == "t_s" and override.field:
            if found := read_time(override.field, table, numbers, override.unit):
                return _ranked([found])
            raise HeatsoakError(f"column {quoted(override.field.name)} holds no times")
    taken = [override.field for override in overrides]
    read = (read_time(one, table, numbers) for one in table.fields if one not in taken and _may_be_time(one, table))
    if candidates := [found for found in read if found and _advances(found.seconds)]:
        return _ranked([_set_by_clock(one, candidates, table, numbers) for one in candidates])
    rising = [one for one in table.fields if (figures := numbers.read(one)) and _rises(figures.values)]
    choices = [Choice(label="The seconds between rows", option="interval_s", value=None)]
    raise ask(
        f"no column holds a rising time ({listed([quoted(one.name) for one in table.fields])})",
        "No column is named as a time. How are the rows timed?",
        choices + [column_choice(f"By {one.name}", "t_s", one, table) for one in rising],
        "name one with --column t_s=COLUMN:UNIT, or give the time between rows with --interval-s",
    )


def _rises(values: Floats) -> bool:
    return len(values) > 1 and bool((np.diff(values) > 0).mean() > 0.9)


def _set_by_clock(one: TimeColumn, every: list[TimeColumn], table: Table, numbers: NumberReader) -> TimeColumn:
    """A date or a time of day beside a count of elapsed time shows the count's unit."""
    clock = next((other for other in every if not other.doubt and _is_absolute(other)), None)
    if clock is None or _is_absolute(one) or one.unit not in UNITS or slug(one.fields[0].name) == "t_s":
        return one
    both = np.flatnonzero(np.isfinite(one.seconds) & np.isfinite(clock.seconds))
    ours, theirs = (np.abs(np.diff(each.seconds[both])) for each in (one, clock))
    # Midnight and restarts are left out.
    steady = (ours <= 100 * np.median(ours)) & (theirs < 3600) if len(ours) else np.zeros(0, bool)
    counted, elapsed_s = ours[steady].sum() / TIME.units[one.unit].scale, theirs[steady].sum()
    unit = next((unit for unit in UNITS if elapsed_s and 0.5 < counted * TIME.units[unit].scale / elapsed_s < 2), None)
    if unit is None or (unit == one.unit and not one.doubt):
        return one
    found = read_time(one.fields[0], table, numbers, unit) or one
    return replace(found, reading=f"{TIME.units[unit].label}, judging by {quoted(clock.fields[0].name)}")


def _is_absolute(clock: TimeColumn) -> bool:
    return clock.to_unix is not None or clock.time_of_day or clock.reading == "dates and times"


def read_time(column: Field, table: Table, numbers: NumberReader, unit: str = "") -> TimeColumn | None:
    if unit and unit not in TIME.units and unit not in TEXT_FORMS:
        raise HeatsoakError(f"{quoted(unit)} is not a unit of time; use {listed([*TIME.units, *TEXT_FORMS], 'or', 20)}")
    if _is_text_time(column):
        return _from_text(column, table, unit)
    read = numbers.read(column)
    if read is None:
        return None
    named = [read.unit, unit_key(column.unit), *map(unit_key, reversed(words_of(column.name)))]
    stated = next((key for key in named if key in TIME.units), "")
    return _from_numbers(column, table, numbers, read.values, unit if unit in TIME.units else "", stated)


def _ranked(candidates: list[TimeColumn]) -> list[TimeColumn]:
    def merit(one: TimeColumn) -> tuple[object, ...]:
        distinct = len(np.unique(one.seconds[np.isfinite(one.seconds)]))
        return slug(one.fields[0].name) == "t_s", not one.doubt, distinct, one.to_unix is None, slug(one.fields[0].name)

    ranked = sorted(candidates, key=merit, reverse=True)
    if ranked[0].doubt:
        raise ranked[0].doubt
    return ranked


def _first_cells(column: Field) -> list[str]:
    return column.texts(column.filled[:20])


def _is_text_time(column: Field) -> bool:
    cells = _first_cells(column)
    return sum(map(looks_like_stamp, cells)) > len(cells) / 2


def _may_be_time(column: Field, table: Table) -> bool:
    if _is_text_time(column):
        return True
    if not table.named:
        return column is table.fields[0]
    words = words_of(column.name)
    if any(map(_NOT_A_TIME.fullmatch, words)) or "per" in words:
        return False
    return any(map(_TIME_WORD.fullmatch, words)) or (len(words) == 1 and unit_key(words[0]) in TIME.units)


def _advances(seconds: Floats) -> bool:
    """Nearly always one way, which a latency or a frame time is not."""
    steps = np.diff(seconds[np.isfinite(seconds)])
    forward, back = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(forward, back) > 0 and min(forward, back) <= max(1, 0.25 * (forward + back)))


def _from_numbers(
    column: Field, table: Table, numbers: NumberReader, values: Floats, given: str, stated: str
) -> TimeColumn:
    read = values[np.isfinite(values)]
    steps = np.abs(np.diff(read))
    step = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    middle = float(np.median(read))

    def scaled(unit: str, reading: str, to_unix: float | None = None, doubt: Ambiguous | None = None) -> TimeColumn:
        # The first reading comes off before scaling: nanoseconds since 1970 are at the edge of a float's digits.
        seconds = TIME.units[unit].apply(values - read[0]) + read[0] * TIME.units[unit].scale
        return TimeColumn([column], seconds, reading, to_unix, unit=unit, doubt=doubt)

    for unit in [given] if given else ("s", "ms", "us", "ns"):
        scale = TIME.units[unit].scale
        # Nanoseconds since boot can be as large as a Unix time in a coarser unit, but step far more.
        if UNIX_S[0] < middle * scale < UNIX_S[1] and (given or step * scale <= LIKELY_STEP_S[1]):
            return scaled(unit, f"Unix time in {TIME.units[unit].label}", 0.0)
    is_serial = SPREADSHEET_DAYS[0] < middle < SPREADSHEET_DAYS[1] and 0 < step * DAY_S <= LIKELY_STEP_S[1]
    if is_serial and (given or stated or "days") == "days":
        seconds = np.round((values - SPREADSHEET_EPOCH_DAYS) * DAY_S, 3)
        return TimeColumn([column], seconds, "a spreadsheet's dates", _from_wall_clock(seconds), unit="days")
    if given:
        return scaled(given, TIME.units[given].label)
    if (unit_of_frames := unit_by_frames(values, table, numbers)) and unit_of_frames != stated:
        return scaled(unit_of_frames, f"{TIME.units[unit_of_frames].label}, judging by its frame times")
    # Our own name is believed, as in an export, unless its steps are long enough to be milliseconds.
    if stated and slug(column.name) == "t_s" and step <= LONG_STEP_S:
        return scaled(stated, TIME.units[stated].label)
    units = [stated] if stated else _units_that_fit(step, len(read))
    why = ""
    if len(units) == 1:
        why, others = ("", []) if unit_of_frames else other_units(column, values, units[0], table, numbers)
        if not others:
            return scaled(units[0], TIME.units[units[0]].label + ("" if stated else ", judging by its steps"))
        why, units = f" (in {TIME.units[units[0]].label}, {why})", [*others, *units]
    lengths = {unit: f"{duration(np.ptp(read) * TIME.units[unit].scale)} in all" for unit in units or ("s", "ms")}
    choices = [
        column_choice(f"{TIME.units[unit].label.capitalize()} ({length})", "t_s", column, table, unit)
        for unit, length in lengths.items()
    ]
    flags = [f"{flag_of(choice)} ({length})" for choice, length in zip(choices, lengths.values(), strict=True)]
    doubt = f"the unit of column {quoted(column.name)} is unclear{why}"
    return scaled(
        "s", "", doubt=ask(doubt, f"What is the unit of {column.name}?", choices, f"give {listed(flags, 'or')}")
    )


def _units_that_fit(step: float, rows: int) -> list[str]:
    def within(limits: tuple[float, float], amount: float, units: list[str]) -> list[str]:
        return [unit for unit in units if limits[0] <= amount * TIME.units[unit].scale <= limits[1]]

    every = ["s", "ms", "us", "ns"]
    likely = within(LIKELY_STEP_S, step, every)
    lasting = within(LIKELY_LENGTH_S, step * rows, every)
    return [unit for unit in likely if unit in lasting] or within(POSSIBLE_STEP_S, step, lasting) or likely


def _from_text(column: Field, table: Table, form: str) -> TimeColumn | None:
    columns, texts = [column], column.texts()
    dates = next((one for one in table.fields if slug(one.name) == "date" and not _is_text_time(one)), None)
    if dates and len(dates.cells) == len(texts) and not read_stamps(_first_cells(column), False).dated:
        columns, texts = [column, dates], [f"{date} {time}" for date, time in zip(dates.texts(), texts, strict=True)]
    stamps = read_stamps(texts, day_first=form == "dmy")
    if not np.isfinite(stamps.seconds).any():
        return None
    if not stamps.dated:
        return _from_clock(column, table, stamps, form)
    notes = []
    # Dates such as 01/03/2024: the wrong order makes a log jump by months.
    if not form and any(re.match(r"\W*\d\d?[-/.]\d\d?\b", text) for text in _first_cells(columns[-1])):
        other = read_stamps(texts, day_first=True)
        lengths = [np.nanmax(one.seconds) - np.nanmin(one.seconds) for one in (stamps, other)]
        if lengths[0] == lengths[1] and np.nanmin(stamps.seconds) != np.nanmin(other.seconds):
            flags = listed([flag_of(column_choice("", "t_s", column, table, order)) for order in ("dmy", "mdy")], "or")
            notes = [f"Day and month could be either way round; to date the run, give {flags}."]
            return TimeColumn(columns, stamps.seconds, "dates and times", notes=notes)
        stamps, form = (other, "dmy") if lengths[1] < lengths[0] else (stamps, "mdy")
    to_unix = 0.0 if stamps.zoned else _from_wall_clock(stamps.seconds)
    return TimeColumn(columns, stamps.seconds, "dates and times", to_unix, unit=form)


def _from_clock(column: Field, table: Table, stamps: Stamps, form: str) -> TimeColumn:
    found = TimeColumn([column], stamps.seconds, "a time of day", time_of_day=True, unit=form)
    if not stamps.two_fields or form == "hhmm":
        return found
    if form == "mmss" or stamps.seconds[np.isfinite(stamps.seconds)][0] < 3600:
        return TimeColumn([column], stamps.seconds / 60, "minutes and seconds", unit="mmss")
    forms = {"hhmm": "Hours and minutes", "mmss": "Minutes and seconds"}
    choices = [column_choice(label, "t_s", column, table, unit) for unit, label in forms.items()]
    first = _first_cells(column)[0]
    return replace(found, doubt=ask(f"{quoted(first)} may be hours or minutes", f"What is {first}?", choices))


def _from_wall_clock(seconds: Floats) -> float | None:
    """A time with no zone is taken to be in this machine's."""
    first = float(np.nanmin(seconds))
    if not UNIX_S[0] < first < UNIX_S[1]:
        return None
    return datetime.fromtimestamp(first, UTC).replace(tzinfo=None).timestamp() - first
