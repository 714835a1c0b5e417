"""Checks the unit of a column of times against the rest of the file."""

from __future__ import annotations

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.importers.logs.meanings import meaning_of, words_of
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.table import Field, Table
from heatsoak.importers.logs.units import FRAME_TIME, SHARE, TEMPERATURE, TIME, unit_key

UNITS = ("s", "ms", "us", "ns", "min")
#: Fewer rows than this show no trend.
_FEWEST_ROWS = 8
#: No case or battery gains this much in °C a second, nor does a battery lose this share, while changing so much.
_FASTEST_C_PER_S, _CLEAR_RISE_C = 0.15, 5
_FASTEST_DRAIN_PER_S, _CLEAR_DRAIN = 0.001, 0.03
#: Part of a log must show more than the whole, since a skin's estimate follows its chip for the first few degrees.
_CLEAR_WARMING_C = 8
#: Loggers that wait longer than this wait for whole minutes.
LONG_STEP_S = 90
#: No sensor is read this often for a log that lasts so little.
_SHORT_STEP_S, _SHORT_LOG_S = 0.005, 3
#: Loggers' usual waits that are no round number of minutes, and a length that is brief for a log but not for minutes.
_WAITS_S, _BRIEF_LOG_S = (1, 2, 5, 10, 20), 180


def unit_by_frames(values: Floats, table: Table, numbers: NumberReader) -> str | None:
    """In a log of every frame, each step is as long as its frame, and the frame times' own unit is plain."""
    frames, steps = frame_times_ms(table, numbers), np.diff(values)
    if frames is None or len(frames) != len(values) or len(steps) < _FEWEST_ROWS or not np.nanstd(frames) > 0:
        return None
    for unit in ("s", "ms", "us", "ns"):
        steps_ms = steps * TIME.units[unit].scale * 1000
        # A frame may be stamped at its start or at its end.
        for lengths in (frames[1:], frames[:-1]):
            if (np.abs(steps_ms - lengths) <= 0.1 * np.nanstd(frames)).mean() > 0.8:
                return unit
    return None


def other_units(column: Field, values: Floats, unit: str, table: Table, numbers: NumberReader) -> tuple[str, list[str]]:
    """Why `unit` is in doubt, as a clause, and the units that may be right instead. None are, if it is not."""
    words = words_of(column.name)
    named = [key for key in dict.fromkeys(map(unit_key, words)) if key in UNITS and key != unit]
    if named and unit in map(unit_key, words):
        return "which is only one of the two in its name", named
    read = values[np.isfinite(values)]
    steps = np.abs(np.diff(read))
    if len(read) < _FEWEST_ROWS or not steps.any():
        return "", []
    scale = TIME.units[unit].scale
    step_s, length_s = float(np.median(steps[steps > 0])) * scale, float(steps.sum()) * scale
    coarser = {"s": ["min"], "ms": ["s"], "us": ["ms"], "ns": ["us"]}.get(unit, [])
    if what := _changes_too_fast(table, numbers, length_s):
        return f"{what} would change faster than any can", coarser
    if step_s < _SHORT_STEP_S and length_s < _SHORT_LOG_S and frame_times_ms(table, numbers) is None:
        return "the whole log would last under 3 s", coarser
    is_sixtieths = any(abs(60 * step_s / seconds - 1) < 0.01 for seconds in _WAITS_S)
    if unit == "s" and is_sixtieths and length_s < _BRIEF_LOG_S and frame_times_ms(table, numbers) is None:
        return "its steps would be sixtieths of a second", coarser
    whole = 60 if step_s < 1900 else 3600
    if unit == "s" and step_s > LONG_STEP_S and abs(step_s - whole * round(step_s / whole)) > 2 + step_s / 1000:
        return f"its rows would be {step_s:g} s apart", ["ms"]
    if unit == "s" and (frame_ms := usual_frame_ms(table, numbers)) and abs(step_s / frame_ms - 1) < 0.05:
        return "its steps are as long as its frames are in milliseconds", ["ms"]
    return "", []


def frame_times_ms(table: Table, numbers: NumberReader) -> Floats | None:
    for _, values in _columns_of(("frame_ms",), table, numbers):
        if unit := FRAME_TIME.guess(values):
            return FRAME_TIME.units[unit].apply(values)
    return None


def usual_frame_ms(table: Table, numbers: NumberReader) -> float | None:
    if (frames := frame_times_ms(table, numbers)) is not None:
        return float(np.nanmedian(frames)) or None
    rates = [float(np.nanmedian(values)) for _, values in _columns_of(("fps",), table, numbers)]
    return 1000 / rates[0] if rates and rates[0] > 0 else None


def _changes_too_fast(table: Table, numbers: NumberReader, length_s: float) -> str | None:
    for series, values in _columns_of(("skin_c", "battery_c", "battery_level"), table, numbers):
        is_level = series == "battery_level"
        quantity = SHARE if is_level else TEMPERATURE
        read = values[np.isfinite(values) & (values > 0)]
        if len(read) < _FEWEST_ROWS or not (unit := quantity.guess(read)):
            continue
        read = quantity.units[unit].apply(read)
        first, last = float(np.median(read[:3])), float(np.median(read[-3:]))
        clear, fastest = (_CLEAR_DRAIN, _FASTEST_DRAIN_PER_S) if is_level else (_CLEAR_RISE_C, _FASTEST_C_PER_S)
        if abs(last - first) >= max(clear, fastest * length_s) or (not is_level and _warms_too_fast(read, length_s)):
            return "its battery's level" if is_level else "its battery's or case's temperature"
    return None


def _warms_too_fast(temp_c: Floats, length_s: float) -> bool:
    """A soak levels off, so its whole length hides how fast it began. A jump is a stale reading, and not warming."""
    row = int(np.argmax(temp_c - temp_c[0] >= _CLEAR_WARMING_C))
    is_gradual = row >= _FEWEST_ROWS and np.diff(temp_c[: row + 1]).max() < _CLEAR_WARMING_C / 3
    return bool(is_gradual and _FASTEST_C_PER_S * length_s * row / len(temp_c) <= _CLEAR_WARMING_C)


def _columns_of(wanted: tuple[str, ...], table: Table, numbers: NumberReader) -> list[tuple[str, Floats]]:
    meanings = ((one, meaning_of(one.name)) for one in table.fields if table.named)
    return [
        (meaning.series, read.values)
        for one, meaning in meanings
        if meaning and meaning.series in wanted and (read := numbers.read(one))
    ]
