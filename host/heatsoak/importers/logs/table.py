"""A log as rows and named columns, whatever its format was."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heatsoak.results.imports import Preview
from heatsoak_agent.errors import HeatsoakError

#: Of StringDType, which takes a quarter of the memory of Python's strings. A large column of plain numbers may be
#: parsed already: floats, with NaN for an empty cell.
Cells = NDArray[Any]
MOST_COLUMNS = 2000
MOST_CELLS = 50_000_000
PREVIEW_ROWS, PREVIEW_COLUMNS, PREVIEW_CHARACTERS = 8, 60, 200


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    cells: Cells
    #: From a row of units under the header.
    unit: str = ""

    @property
    def is_parsed(self) -> bool:
        return self.cells.dtype == np.float64

    @cached_property
    def filled(self) -> NDArray[np.intp]:
        """The rows that hold something."""
        return np.flatnonzero(~np.isnan(self.cells) if self.is_parsed else self.cells != "")

    def texts(self, rows: Sequence[int] | NDArray[np.intp] | None = None) -> list[str]:
        cells: list[Any] = (self.cells if rows is None else self.cells[rows]).tolist()
        return [repr(cell).removesuffix(".0").removesuffix("nan") for cell in cells] if self.is_parsed else cells


@dataclass(frozen=True)
class Table:
    fields: list[Field]
    #: Where each row stands in the file, counted in `row_noun`s.
    places: NDArray[np.int64]
    row_noun: str = "line"
    #: Whether the file names its columns.
    named: bool = True
    #: `key, value` pairs above the table, or beside it in a JSON document.
    preamble: dict[str, str] = field(default_factory=dict)
    #: A JSON document's list of events, as (time, text).
    events: list[tuple[str, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.places)

    def place(self, row: int | np.integer[Any]) -> str:
        return f"{self.row_noun} {self.places[row]}"

    def preview(self) -> Preview:
        rows = np.arange(min(len(self), PREVIEW_ROWS))
        cells = zip(*(one.texts(rows) for one in self.fields[:PREVIEW_COLUMNS]), strict=True)
        columns = [one.name[:PREVIEW_CHARACTERS] for one in self.fields[:PREVIEW_COLUMNS]]
        return Preview(columns=columns, rows=[[cell[:PREVIEW_CHARACTERS] for cell in row] for row in cells])

    def rows(self, chosen: NDArray[Any]) -> Table:
        if np.array_equal(chosen, np.arange(len(self))):
            return self
        fields = [replace(one, cells=one.cells[chosen]) for one in self.fields]
        return replace(self, fields=fields, places=self.places[chosen])


def cells_of(texts: Sequence[Any] | Cells) -> Cells:
    return np.strings.strip(np.array(texts, dtype=np.dtypes.StringDType()))


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise HeatsoakError(f"it has {columns} columns; the limit is {MOST_COLUMNS}")
    if rows * columns > MOST_CELLS:
        raise HeatsoakError(f"it has more than {MOST_CELLS:,} cells, the limit for a log; split it")


def lines_of(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"^.*", text, re.MULTILINE))


def slug(name: str) -> str:
    """`Temp (°C)` and `temp_c` are the same name."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def quoted(text: object, longest: int = 40) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= longest else shown[:longest] + "…")
