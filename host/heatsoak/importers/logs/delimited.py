"""Comma-, tab-, semicolon-, bar- and space-separated text: finds the delimiter and the header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from heatsoak.core.wording import counted
from heatsoak.importers.logs.table import Cells, Field, Table, cells_of, check_size, slug
from heatsoak.importers.logs.units import is_unit
from heatsoak_agent.errors import HeatsoakError

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
#: The header is looked for in this many rows.
HEAD_ROWS = 400
CHUNK_ROWS = 20_000
#: A smaller file is read sooner than Arrow loads.
BULK_CHARACTERS = 2_000_000
# A number, perhaps with a unit or a `key=`; a clock time; a date.
_VALUE = re.compile(
    r"([\w()]+=)?[-+−]?\.?\d[\d.,\u00a0\u202f]*(e[-+]?\d+)?\s?[^\d\s,;|_]{0,4}"
    r"|[^,;|\t]*\d: ?\d\d[^;|\t,]*(,\d+)?|\d+[-/]\d[-/_T\d]+|(\w+=)?0x[\da-f]+",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(grand )?totals?|sum|summary|average|avg|mean|median|min(imum)?|max(imum)?", re.IGNORECASE)
_SPACED_WORD = re.compile(r"\d+[-/.]\d+[-/.]\d+ \d+:\d\S*|\S+")


class _Row(NamedTuple):
    line: int
    cells: list[str]
    last_line: int

    @property
    def is_comment(self) -> bool:
        return self.cells[0].lstrip().startswith(("#", "//")) and not self.cells[0].strip().endswith(("!", "/A"))

    @property
    def width(self) -> int:
        """Up to the last cell that holds something."""
        return next(n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip())


def read_delimited(text: str, notes: list[str], by_position: bool, decimal_comma: bool) -> Table:
    """With `by_position`, the user has numbered the columns, so a header that does not fit its rows is ignored."""
    lines = text.split("\n")
    delimiter = _delimiter(lines)
    rows = _rows(lines, delimiter)
    head = list(map(_narrow_enough, islice(rows, HEAD_ROWS)))
    sample = [row for row in head if not row.is_comment and any(map(_is_value, row.cells))]
    sample = sample[len(sample) // 2 :]
    if not sample:
        raise HeatsoakError("it has no rows of numbers")
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    check_size(len(lines), width)
    start, names, units = _header(head, sample)
    if names and _outgrows(sample, names, by_position):
        names = []
    top = next(n for n in range(start + 1) if n == start or _is_header(head[n], names))
    where = f"the header is on line {head[top].line}" if names else "there is no header"
    notes.append(f"Columns are separated by {DELIMITERS[delimiter]}; {where}.")
    # Only with a header can an unnamed column be told from a row that is too long.
    labels = (names + [""] * width)[: max(width, len(names))]
    has_commas = decimal_comma or any("," in cell for row in sample for cell in row.cells)
    in_bulk = len(text) > BULK_CHARACTERS and delimiter != " " and not has_commas
    columns, places = (in_bulk and _in_bulk(lines, head[start].line, delimiter, len(labels))) or _collect(
        _body(chain(head[start:], rows), names, len(labels), len(lines), notes), len(labels)
    )
    fields = [
        Field(label or f"column {n + 1}", cells, units[n].strip() if n < len(units) else "")
        for n, (label, cells) in enumerate(zip(_told_apart(labels, head[:top]), columns, strict=True))
    ]
    return Table(fields, np.array(places), named=bool(names), preamble=_preamble(head[:top]))


def _narrow_enough(row: _Row) -> _Row:
    check_size(1, 1 if row.is_comment else len(row.cells))
    return row


def _is_value(cell: str) -> bool:
    return len(cell) < 64 and bool(_VALUE.fullmatch(cell.strip()))


def _delimiter(lines: list[str]) -> str:
    """The one that most rows hold and that cuts them into the cleanest values."""
    filled = (line for line in lines if any(map(str.isdigit, line)) and not line.startswith("#"))
    sample = [line[:50_000] for line in islice(filled, HEAD_ROWS)]
    sample = sample[len(sample) // 2 :][-40:]
    scores = {}
    for delimiter in DELIMITERS:
        rows = [row.cells for line in sample for row in _rows([line], delimiter)]
        cells = [cell for row in rows for cell in row if cell.strip()]
        if cells and sum(len(row) > 1 for row in rows) >= 0.6 * len(rows):
            scores[delimiter] = sum(map(_is_value, cells)) / len(cells)
    # Spaces and commas also stand inside cells, so they win only by a margin.
    handicap = {" ": 0.45, ",": 0.25}
    return max(scores, key=lambda delimiter: scores[delimiter] - handicap.get(delimiter, 0), default=",")


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    """Rows that hold something."""
    if delimiter == " ":
        spaced = (_SPACED_WORD.findall(re.sub(r"^\s*#\s+", "#", line)) for line in lines)
        yield from (_Row(n, words, n) for n, words in enumerate(spaced, 1) if words)
        return
    # A lone quote in a comment must not swallow the lines after it.
    unquoted = (line.replace('"', "") if line.startswith("# ") else line for line in lines)
    reader = csv.reader((line + "\n" for line in unquoted), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield _Row(line, cells, reader.line_num)
            line = reader.line_num + 1
    except csv.Error as error:
        raise HeatsoakError(f"line {line} has a quote that never closes, or a cell that is too long") from error


def _header(head: list[_Row], sample: list[_Row]) -> tuple[int, list[str], list[str]]:
    """Where the data starts, the columns' names, and their units."""
    numeric = {n for row in sample for n, cell in enumerate(row.cells) if _is_value(cell)}

    def words(row: _Row) -> int:
        cells = [cell for n, cell in enumerate(row.cells) if n in numeric and cell.strip()]
        values = sum(map(_is_value, cells))
        return 0 if values > len(cells) / 4 else len(cells) - values

    before = [n for n, row in enumerate(head) if row.line < sample[0].line]
    needed = max(min(2, len(numeric)), len(numeric) / 2)
    headers = [n for n in before if words(head[n]) >= needed and not (n and _is_units(head[n]))]
    widths = {len(row.cells) for row in sample} | {row.width for row in sample}
    headers = [n for n in headers if not head[n].is_comment] or [n for n in headers if len(head[n].cells) in widths]
    if not headers:
        return next(n for n, row in enumerate(head) if not row.is_comment and any(map(_is_value, row.cells))), [], []
    # A header that comes again (a restarted logger) counts from its first time. Other ties go to the later row.
    first_of = {slug(head[n].cells[0]) or str(head[n].cells): n for n in reversed(headers)}
    best = max(first_of.values(), key=lambda n: (words(head[n]), n))
    best = next(n for n in headers if head[n].cells == head[best].cells)
    names = _names(head[best])
    return (best + 2, names, head[best + 1].cells) if _is_units(head[best + 1]) else (best + 1, names, [])


def _names(row: _Row) -> list[str]:
    return [" ".join(cell.lstrip("# ").split()) for cell in row.cells]


def _is_header(row: _Row, names: list[str]) -> bool:
    return _names(row) == names


def _is_units(row: _Row) -> bool:
    return all(is_unit(cell) or not slug(cell) for cell in row.cells)


def _outgrows(sample: list[_Row], names: list[str], by_position: bool) -> bool:
    wider = [row for row in sample if row.width > len(names)]
    if len(wider) <= len(sample) / 2:
        return False
    if by_position:
        return True
    raise HeatsoakError(
        f"line {wider[0].line} has {wider[0].width} fields but the header has {len(names)}; if numbers have a decimal "
        "comma, save it with semicolons, or else number the columns, as in --column t_s=1 --column temp_c=2"
    )


def _body(rows: Iterable[_Row], names: list[str], width: int, last_line: int, notes: list[str]) -> Iterator[_Row]:
    """Rows of readings, each `width` cells wide."""
    misfits, totals = [], []
    for row in rows:
        cells = row.cells
        if row.last_line > row.line and len(cells) != width:
            raise HeatsoakError(f"line {row.line} has a quote that never closes")
        if not cells[0][:1].isdigit():
            if row.is_comment or _is_header(row, names):
                continue
            if names and names[0] and cells[0].strip() == names[0] and not any(map(_is_value, cells)):
                raise HeatsoakError(f"the columns change at line {row.line}; split the file there")
            if _TOTAL.fullmatch(next(filter(None, map(str.strip, cells))).rstrip(":")):
                totals.append(row.line)
                continue
        # A short last line with no line end is where the logger was stopped.
        if len(cells) != width and (row.width > width or (row.line == last_line and len(cells) < width)):
            misfits.append(row.line)
        else:
            yield row if len(cells) == width else row._replace(cells=(cells + [""] * width)[:width])
    for skipped, why in ((misfits, f"with more or fewer than {width} fields"), (totals, "of totals")):
        if skipped:
            notes.append(f"Skipped {counted(len(skipped), 'row')} {why}, first at line {skipped[0]}.")


def _in_bulk(lines: list[str], first: int, delimiter: str, width: int) -> tuple[list[Cells], Sequence[int]] | None:
    from heatsoak.importers.logs.bulk import read_regular

    last = next(n for n in range(len(lines), 0, -1) if lines[n - 1].strip())
    columns = read_regular(lines[first - 1 : last], delimiter, width)
    return (columns, range(first, last + 1)) if columns else None


def _collect(rows: Iterator[_Row], width: int) -> tuple[list[Cells], Sequence[int]]:
    chunks, places = [], []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        chunks.append(cells_of([row.cells for row in chunk]))
        places += [row.line for row in chunk]
    if not chunks:
        raise HeatsoakError(f"it has no rows of {width} numbers")
    return [np.concatenate([chunk[:, n] for chunk in chunks]) for n in range(width)], places


def _told_apart(names: list[str], above: list[_Row]) -> list[str]:
    """Columns of one name take their group's name from the row above (`CPU`, `GPU` over `temp`, `temp`)."""
    repeated = {name for name, count in Counter(names).items() if name and count > 1}
    groups = above[-1].cells if repeated and above and not above[-1].is_comment else []
    group, unique = "", []
    for n, name in enumerate(names):
        group = (groups[n].strip() if n < len(groups) else "") or group
        label = f"{group} {name}".strip() if name in repeated else name
        unique.append(f"{label} {n + 1}" if label and label in unique else label)
    return unique


def _preamble(rows: list[_Row]) -> dict[str, str]:
    pairs = (re.split(r"\s*[:=,;\t]\s*", "\t".join(row.cells[: row.width]).lstrip("#/ "), maxsplit=1) for row in rows)
    return {slug(pair[0]): pair[1].replace("\t", " ").strip() for pair in pairs if len(pair) == 2}
