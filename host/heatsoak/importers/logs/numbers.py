"""A table's columns as numbers: each one's decimal mark, units typed beside the figure, and readings that failed."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.importers.logs.table import Field, Table, quoted
from heatsoak.importers.logs.units import conversion, unit_key
from heatsoak.importers.numbers import MARKS, mark_in_doubt, marks_that_fit, number, plain

SAMPLE_CELLS = 300
#: No sensor reads this much, and sums of such figures would overflow.
LARGEST = 1e30
_FIGURE = re.compile(r"(?:[\w()]+=)?([-+]?[.,]?\d[\d.,' ]*?(?:e[-+]?\d+)?)\s*([^\d\s.,][^\d\s]{0,7})?", re.IGNORECASE)
_HEX = re.compile(r"(?:\w+=)?0x([\da-f]{1,16})", re.IGNORECASE)
_NO_READING = re.compile(r"|-+|n/?a|[-+]?(nan|inf(inity)?)|null|none|nil|#.*|err(or)?|\?", re.IGNORECASE)


@dataclass(frozen=True)
class Numbers:
    #: NaN where there is no reading.
    values: Floats
    #: The unit typed in the cells.
    unit: str


class NumberReader:
    """Reads a table's columns. One that leaves its decimal mark open follows the others."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self._stated = MARKS.get(decimal or "")
        self._read: dict[Field, Numbers | None] = {}
        samples = [_sample(one) for one in table.fields]
        marks = Counter(filter(None, map(_decimal_mark, samples)))
        self._mark = self._stated or (marks.most_common(1)[0][0] if marks else None)
        self._either = next((text for sample in samples for text in sample if len(marks_that_fit(text)) == 2), None)

    @property
    def note(self) -> str | None:
        if self._mark is None and self._either:
            return f"If the point in {quoted(self._either)} marks thousands, give --decimal-mark comma."
        return "Numbers have a decimal comma." if self._mark == "," else None

    def read(self, field: Field) -> Numbers | None:
        """None if the column is not one of numbers."""
        if field not in self._read:
            self._read[field] = self._parse_column(field)
        return self._read[field]

    def _parse_column(self, field: Field) -> Numbers | None:
        values, unit = (field.cells.copy(), "") if field.is_parsed else self._parse_texts(field)
        values[~(np.abs(values) < LARGEST)] = np.nan
        return None if np.isnan(values).all() else Numbers(values, unit)

    def _parse_texts(self, field: Field) -> tuple[Floats, str]:
        sample = _sample(field)
        figures = [text for text in sample if _split(text) or _HEX.fullmatch(text)]
        if not figures or len(figures) < sum(not _NO_READING.fullmatch(text) for text in sample) / 2:
            return np.empty(0), ""
        mark = self._stated or _decimal_mark(sample) or self._mark or self._default_mark(field, figures)
        values = _read_plainly(field) if mark == "." else None
        return _read_each(field, mark) if values is None else (values, "")

    @staticmethod
    def _default_mark(field: Field, figures: list[str]) -> str:
        for text in figures:
            if (parts := _split(text)) and "," in parts[0] and len(marks_that_fit(parts[0])) == 2:
                doubt = f"{quoted(text)} in column {quoted(field.name)} may have a decimal comma or a thousands comma"
                raise mark_in_doubt(doubt, parts[0])
        return "."


def _sample(field: Field) -> list[str]:
    return field.texts(field.filled[:: max(1, len(field.filled) // SAMPLE_CELLS)])


def _split(text: str) -> tuple[str, str] | None:
    """The figure and the unit after it."""
    text = text if text.isascii() else plain(text)
    found = _FIGURE.fullmatch(text) if len(text) < 64 else None
    return (found[1].rstrip("' "), found[2] or "") if found else None


def _decimal_mark(texts: list[str]) -> str | None:
    """The mark under which more of the figures make sense. `1,234` and `1.234` make sense under both."""
    marks = Counter(marks_that_fit(parts[0]) for parts in map(_split, texts) if parts)
    point, comma = marks["."], marks[","]
    return None if point == comma else "." if point > comma else ","


def _read_plainly(field: Field) -> Floats | None:
    values = np.full(len(field.cells), np.nan)
    try:
        values[field.filled] = field.cells[field.filled].astype(np.float64)
    except ValueError:
        return None
    return values


def _read_each(field: Field, mark: str) -> tuple[Floats, str]:
    texts = field.texts()
    parsed = {text: _parse(text, mark) for text in set(texts)}
    units = Counter(unit for value, unit in map(parsed.__getitem__, texts) if not math.isnan(value))
    unit = max(sorted(units), key=units.__getitem__, default="")
    # A logger may switch from MHz to GHz as the figure grows.
    figures = {text: value * conversion(own, unit) for text, (value, own) in parsed.items()}
    return np.array([figures[text] for text in texts], dtype=np.float64), unit


def _parse(text: str, mark: str) -> tuple[float, str]:
    if found := _HEX.fullmatch(text):
        return int(found[1], 16), ""
    parts = _split(text)
    value = number(parts[0], mark) if parts else None
    return (value, unit_key(parts[1])) if parts and value is not None else (math.nan, "")
