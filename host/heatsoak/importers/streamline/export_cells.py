"""The cells of a text export, which Streamline prints in the locale of the computer that made it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from heatsoak.importers.numbers import mark_in_doubt, marks_that_fit, number

_BARE = re.compile(r"-?\d{1,30}\.\d{1,30}([eE][-+]?\d\d?)?")


def parse(cell: str, mark: str) -> float | None:
    """None for a cell that is not a number."""
    if cell.isdecimal() and len(cell) <= 30:
        return float(cell)
    value = number(cell.replace("%", ""), mark)
    # Numbers that need no quotes may be left plain, whatever the locale.
    value = float(cell) if value is None and _BARE.fullmatch(cell.strip()) else value
    return value if value is not None and math.isfinite(value * 1e100) else None


def parse_time(cell: str, mark: str) -> float | None:
    """Seconds from `s.fff`, `m:ss.fff` or `h:mm:ss.fff`."""
    text = cell.strip().removesuffix("s")
    *larger, seconds = text.removeprefix("-").split(":")
    value = parse(seconds, mark)
    if value is None or len(larger) > 2 or not all(part.isdecimal() and len(part) < 6 for part in larger):
        return None
    value += sum(int(part) * 60**power for power, part in enumerate(reversed(larger), 1))
    return -value if text.startswith("-") else value


def decimal_mark(cells: Iterable[str], bare_numbers_are_plain: bool) -> str:
    """The first cell that only one mark explains settles it for the whole file.

    Between commas, a locale with a decimal comma has to quote its numbers, and may leave others bare with a point.
    There a bare number counts only if nothing else does.
    """
    ambiguous, saw_plain = "", False
    for cell in cells:
        if cell.isdecimal():
            continue
        figure = cell.rpartition(":")[2].replace("%", "")
        marks = marks_that_fit(figure)
        if marks == "." and bare_numbers_are_plain and _BARE.fullmatch(cell):
            saw_plain = True
        elif len(marks) == 1:
            return marks
        elif marks:
            ambiguous = ambiguous or figure
    if ambiguous and not saw_plain:
        doubt = f"its numbers are ambiguous: {ambiguous.strip()!r} could have a decimal point or a decimal comma"
        raise mark_in_doubt(doubt, ambiguous)
    return "."
