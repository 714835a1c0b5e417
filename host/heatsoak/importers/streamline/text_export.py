"""Streamline's text exports: the timeline (a column for each counter, a row for each bin) and the annotation log."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from heatsoak.captures.comparable import ACTIVE_MHZ
from heatsoak.captures.model import MAX_SERIES, Capture, Series
from heatsoak.captures.samples import MAX_NS
from heatsoak.core.progress import Progress, unwatched
from heatsoak.core.wording import counted
from heatsoak.importers.numbers import MARKS
from heatsoak.importers.streamline.export_cells import decimal_mark, parse, parse_time
from heatsoak.importers.streamline.export_files import HEADER, head_of
from heatsoak.importers.streamline.naming import SENT_BY_AGENT
from heatsoak.importers.text import as_text
from heatsoak_agent.errors import HeatsoakError

_MAX_LINE = 1 << 20
_CELLS_AT_ONCE = 500_000
_ROWS_FOR_LOCALE = 2000
_EMPTY = ("", "-")
#: An export gives no classes or units; these columns' are known. Each has its class, unit and meaning in a run.
_KNOWN = {
    re.compile(r"(?i)Mali GPU (Cycles|Usage):GPU active( cycles)?"): ("delta", "cycles", ACTIVE_MHZ),
    re.compile(r"(?i)Mali Clock:Frequency( \(Device #0\))?"): ("absolute", "Hz", "gpu_mhz"),
    re.compile(r"(?i)Clock( \(.*\))?:Frequency \[\d+\]"): ("absolute", "Hz", "cpu_mhz"),
}


@dataclass(frozen=True)
class _Table:
    header: list[str]
    delimiter: str
    rows: Iterator[list[str]]


def read_export(path: Path, capture: Capture, progress: Progress, chosen_mark: str | None) -> None:
    with _table(path, unwatched) as table:
        is_log = table.header[0].lower().startswith("when")
        mark = MARKS[chosen_mark] if chosen_mark else _locale(table, is_log)
    with _table(path, progress) as table:
        (_read_log if is_log else _read_timeline)(table, mark, capture)


def _locale(table: _Table, is_log: bool) -> str:
    """The times are asked first: they are the one column that is sure to follow the locale."""
    rows = (row for row in table.rows if is_log or len(row) == len(table.header))
    first = list(islice(rows, min(_ROWS_FOR_LOCALE, _CELLS_AT_ONCE // len(table.header))))
    times = [row[0] for row in first]
    if is_log:
        # Annotation times always have a fraction, and never a thousands separator.
        return "," if any(re.search(r"\d,\d+\s*$", time) for time in times) else "."
    steady = [mark for mark in ".," if _evenly_spaced([parse(time, mark) for time in times[:50]])]
    if len(steady) == 1 and len(times) > 2 and any(steady[0] in time for time in times):
        return steady[0]
    return decimal_mark((cell for row in chain(first, rows) for cell in row), table.delimiter == ",")


def _evenly_spaced(times: list[float | None]) -> bool:
    steps = np.diff([np.nan if time is None else time for time in times])
    return bool(len(steps) and steps.min() > 0 and steps.max() <= 1.5 * steps.min())


@contextmanager
def _table(path: Path, progress: Progress) -> Iterator[_Table]:
    size, encoding = path.stat().st_size, as_text(head_of(path)).encoding
    with path.open("rb") as raw, io.TextIOWrapper(raw, encoding, "replace", newline="") as text:

        def lines() -> Iterator[str]:
            for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE), "")):
                if len(line) == _MAX_LINE:
                    raise HeatsoakError(f"refused: a line is longer than {_MAX_LINE >> 20} MiB")
                if number % 1000 == 0:
                    progress(raw.tell(), size)
                yield line

        source = lines()
        match = next(filter(None, map(HEADER.match, source)), None)
        if match is None:
            raise HeatsoakError("it has no header that starts with 'Index (s)' or 'When (s)'")
        rows = _rows(chain([match.string.lstrip("\ufeff")], source), match[2], multiline=match[1].lower() == "when")
        header = [name.strip() for name in next(rows)]
        if not 2 <= len(header) <= MAX_SERIES:
            raise HeatsoakError(f"its header has {counted(len(header), 'column')}; export it again with -format csv")
        try:
            yield _Table(header, match[2] or " ", rows)
        except csv.Error as error:
            raise HeatsoakError(f"it cannot be read as a table ({error})") from error


def _rows(lines: Iterator[str], delimiter: str | None, multiline: bool) -> Iterator[list[str]]:
    """Only a message may span lines: elsewhere a stray quote must not swallow the rows that follow it."""
    if delimiter is None:
        header = next(lines).strip()
        # Names hold single spaces, so unquoted columns are told apart only if they are padded.
        yield re.findall(r'"([^"]*)"', header) if '"' in header else re.split(r" {2,}", header)
        yield from (
            [cell.strip('"') for cell in re.findall(r'"[^"]*"|[^ \r\n]+', line)] for line in lines if line.strip()
        )
    elif multiline:
        yield from filter(None, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    else:
        yield from (
            next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True))
            for line in lines
            if line.strip()
        )


def _read_timeline(table: _Table, mark: str, capture: Capture) -> None:
    """A row is stamped at the end of its bin, as a counter's samples are."""
    names = table.header[1:]
    columns = [_column(capture, name) for name in names]
    good = _good_rows(table, mark, capture)
    bin_s, last_s, uneven = 0.0, None, 0
    while rows := list(islice(good, max(_CELLS_AT_ONCE // len(table.header), 3))):
        values = np.array(rows, np.float64)
        steps = np.diff(values[:, 0]) if last_s is None else np.diff(values[:, 0], prepend=last_s)
        bin_s = bin_s or (max(float(np.median(steps)), 0.0) if len(steps) else 0.0)
        uneven, last_s = uneven + int((np.abs(steps - bin_s) > 0.6 * bin_s).sum()), float(values[-1, 0])
        t_ns = np.round((values[:, 0] + bin_s) * 1e9).astype(np.int64)
        for series, cells in zip(columns, values[:, 1:].T, strict=True):
            series.parts[0].add(t_ns[~np.isnan(cells)], cells[~np.isnan(cells)])
    if last_s is None:
        raise HeatsoakError("the export is truncated or was edited: it has a header, but no whole row of numbers")
    for name, series in zip(names, columns, strict=True):
        capture.add_series(name or "Unnamed:column", series)
    capture.facts["bin_s"] = round(bin_s, 9)
    if uneven:
        capture.notes.append(f"Rows are unevenly spaced in {counted(uneven, 'place')}: the export may be incomplete.")


def _column(capture: Capture, name: str) -> Series:
    samples = [capture.new_samples()]
    for pattern, (kind, unit, stands_for) in _KNOWN.items():
        if pattern.fullmatch(name):
            return Series(samples, unit, kind, stands_for=stands_for, conversion=1e-6)
    return Series(samples, stands_for=SENT_BY_AGENT.get(name, ""))


def _good_rows(table: _Table, mark: str, capture: Capture) -> Iterator[list[float | None]]:
    width, bad_rows, first_bad = len(table.header), 0, ""
    for row in table.rows:
        if len(row) == width + 1 and not row[-1].strip():
            row.pop()
        values = [parse(cell, mark) for cell in row] if len(row) == width else [None]
        if values[0] is None or abs(values[0]) > MAX_NS / 1e9:
            bad_rows, first_bad = bad_rows + 1, first_bad or " ".join(row).strip()[:80]
            continue
        if None in values:
            unreadable = sum(
                value is None and cell.strip() not in _EMPTY for cell, value in zip(row, values, strict=True)
            )
            capture.losses.count("cells that are not numbers", unreadable)
        yield values
    if bad_rows:
        capture.notes.append(
            f"The export may be incomplete: {counted(bad_rows, 'line')} did not fit the table, the first being "
            f"{first_bad!r}. Streamline's exporter can crash and still report success."
        )


def _read_log(table: _Table, mark: str, capture: Capture) -> None:
    """A row with a duration is a span on its channel; one without is a marker."""

    def column(prefix: str, usual: int) -> int:
        return next((index for index, name in enumerate(table.header) if name.lower().startswith(prefix)), usual)

    places = 0, column("duration", 1), column("message", 2), column("channel", 4)
    for row in table.rows:
        when, length, message, channel = (row[index].strip() if index < len(row) else "" for index in places)
        start_s, duration_s = parse_time(when, mark), parse_time(length, mark)
        if start_s is None or len(row) <= places[2]:
            capture.losses.count("lines of the log that are not annotations, so it may be incomplete")
        elif duration_s:
            data = {"track": channel or "Annotations", "kind": "channel"}
            capture.add_span(round(start_s * 1e9), round((start_s + duration_s) * 1e9), message, data)
        else:
            capture.add_marker(round(start_s * 1e9), message)
