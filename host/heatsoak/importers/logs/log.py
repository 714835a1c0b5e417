"""Reads a log from end to end."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Column, Event, Floats
from heatsoak.core.wording import listed
from heatsoak.importers.base import naming
from heatsoak.importers.logs import units
from heatsoak.importers.logs.columns import UNKNOWN, read_columns
from heatsoak.importers.logs.delimited import read_delimited
from heatsoak.importers.logs.documents import is_json, read_json
from heatsoak.importers.logs.known_tools import Tool
from heatsoak.importers.logs.long_form import widen
from heatsoak.importers.logs.loops import read_loop
from heatsoak.importers.logs.mapping import Mapping, ambient_of
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.overrides import Override, column_choice, read_overrides
from heatsoak.importers.logs.parts import one_part
from heatsoak.importers.logs.readings import Readings, failure_note
from heatsoak.importers.logs.table import (
    PREVIEW_CHARACTERS,
    PREVIEW_ROWS,
    Field,
    Table,
    cells_of,
    lines_of,
    quoted,
    slug,
)
from heatsoak.importers.logs.text import read_text
from heatsoak.importers.logs.time_column import TimeColumn, find_time, read_time
from heatsoak.importers.logs.timeline import Timeline, timeline
from heatsoak.importers.logs.tools import column_flags, read_tool_output, tool_of_table, with_frame_clock
from heatsoak.importers.question import Ambiguous, ask
from heatsoak.results.imports import Preview
from heatsoak_agent.errors import HeatsoakError

MOST_MARKERS = 1000
_MARKER_COLUMN = re.compile(r"marker|event|label|annotation|scene|phase|stage")


@dataclass(frozen=True)
class Log:
    series: dict[str, Column]
    events: list[Event]
    rows: int
    duration_s: float
    #: Unix time of the first row, if the log tells it.
    started_at: float | None
    ambient_c: float | None
    temp_source: str
    throughput_unit: str | None
    #: The device that the log's preamble names.
    device: str
    #: Whether it is heatsoak's own export of a simulated run.
    simulated: bool
    notes: list[str]


def read_log(path: Path, options: ImportOptions) -> Log:
    notes: list[str] = []
    with naming(path):
        table, tool, part = _table(read_text(path, notes), options, notes)
        try:
            return _read(table, tool, replace(options, part=part), notes)
        except Ambiguous as doubt:
            doubt.preview = table.preview()
            raise


def _read(table: Table, tool: Tool | None, options: ImportOptions, notes: list[str]) -> Log:
    numbers = NumberReader(table, options.decimal_mark)
    notes += filter(None, [numbers.note])
    table = one_part(table, numbers, tool.part_by if tool else (), options.part, notes)
    flags = column_flags(tool, table, numbers, list(options.columns)) if tool else list(options.columns)
    if tool and tool.timed_by_frames:
        table = with_frame_clock(table, numbers, flags, notes)

    clocks = _clocks(table, numbers, [flag for flag in flags if flag.startswith("t_s")], options.interval_s, notes)
    time_fields = [field for clock in clocks for field in clock.fields]
    table = widen(table, numbers, time_fields, notes)
    line = timeline(clocks[0], table, notes)
    readable = [n for n, field in enumerate(table.fields) if field not in time_fields]
    table = table.rows(line.rows)
    fields = [table.fields[n] for n in readable] + _stated_in_preamble(table)

    overrides = read_overrides([flag for flag in flags if not flag.startswith("t_s")], table)
    read = _without_failed_rows(read_columns(table, fields, numbers, overrides))
    mapping = Mapping(read, line.t_s, {one.series for one in overrides if not one.field}, notes)
    notes += filter(None, [failure_note(read, table)])
    kept = _recognised_span(mapping.series, table, read, notes)
    ambient_c = ambient_of(mapping.series)

    start_s, end_s = float(line.t_s[kept][0]), float(line.t_s[kept][-1])
    t_s = np.round(line.t_s - start_s, 6)
    events = [
        *line.restarts,
        *_column_markers(fields, line.t_s, notes),
        *_listed_markers(table, numbers, clocks[0], line),
    ]
    return Log(
        series=_with_frame_rate(dict(_columns(mapping.series, t_s, kept))),
        events=sorted((_moved(event, -start_s) for event in events), key=lambda event: event.t_s),
        rows=int(kept.sum()),
        duration_s=round(end_s - start_s, 6),
        started_at=_started_at(clocks, line, start_s),
        ambient_c=ambient_c,
        temp_source=mapping.temp_source,
        throughput_unit=mapping.throughput_unit,
        device=table.preamble.get("device", "")[:100],
        simulated=any(one.name == "provenance" and "simulated" in one.texts() for one in fields),
        notes=notes,
    )


def _table(text: str, options: ImportOptions, notes: list[str]) -> tuple[Table, Tool | None, str | None]:
    """Also the tool that wrote it, if that is known, and the part that is still to be picked from its rows."""
    if is_json(text):
        try:
            table, picked = read_json(text, options.part, notes)
        except Ambiguous as doubt:
            lines = islice(lines_of(text), PREVIEW_ROWS)
            doubt.preview = Preview(columns=["text"], rows=[[line[:PREVIEW_CHARACTERS]] for line in lines])
            raise
        return table, None, None if picked else options.part
    if found := read_tool_output(text, notes):
        return *found, options.part
    by_position = any(re.match(r"t_s=\d", flag) for flag in options.columns)
    loop = read_loop(text, notes)
    table = loop or read_delimited(text, notes, by_position, decimal_comma=options.decimal_mark == "comma")
    return table, tool_of_table(table, notes), options.part


def _clocks(
    table: Table, numbers: NumberReader, flags: list[str], interval_s: float | None, notes: list[str]
) -> list[TimeColumn]:
    if interval_s is not None:
        if not 1e-6 <= interval_s < math.inf:
            raise HeatsoakError(f"--interval-s must be a positive number of seconds, not {interval_s}")
        return [TimeColumn([], np.arange(len(table), dtype=np.float64) * interval_s, f"{interval_s:g} s a row")]
    overrides: list[Override] = read_overrides(flags, table)
    clocks = find_time(table, numbers, overrides)
    notes.append(f"Time is {listed([quoted(one.name) for one in clocks[0].fields])}, read as {clocks[0].reading}.")
    notes += clocks[0].notes
    return clocks


def _stated_in_preamble(table: Table) -> list[Field]:
    """`# charging,true` holds for every row."""
    stated = table.preamble.get("charging")
    absent = all(slug(one.name) != "charging" for one in table.fields)
    return [Field("charging", cells_of([stated] * len(table)))] if stated and absent else []


def _without_failed_rows(read: list[Readings]) -> list[Readings]:
    """A logger that loses its phone writes zeros all along the row, and those zero loads are no readings either."""
    temperatures = [one for one in read if one.meaning.quantity is units.TEMPERATURE]
    failed = set.intersection(*(set(one.failed) for one in temperatures)) if temperatures else set()
    rows = np.array(sorted(failed), dtype=np.intp)
    for one in read:
        rows = rows[~(np.abs(one.values[rows]) > 0)]
    for one in read:
        one.values[rows] = np.nan
    return read


def _recognised_span(
    series: dict[str, Floats], table: Table, read: list[Readings], notes: list[str]
) -> NDArray[np.bool_]:
    """The rows from the first to the last reading of a series that heatsoak knows."""
    known = [np.isfinite(values) for name, values in series.items() if not name.startswith(UNKNOWN)]
    rows = np.flatnonzero(np.any(known, axis=0)) if known else np.array([], dtype=np.intp)
    if not len(rows):
        names = listed([quoted(one.name) for one in table.fields])
        doubt = f"no column is a temperature, clock, load, power or rate ({names})"
        remedy = "name one, as in --column temp_c=COLUMN"
        choices = [
            column_choice(one.field.name, "temp_c", one.field, table) for one in read if one.field in table.fields
        ]
        if choices:
            raise ask(doubt, "Which column is the temperature?", choices, remedy)
        raise HeatsoakError(f"{doubt}; {remedy}")
    if "temp_c" not in series:
        notes.append("No column is a temperature; --column temp_c=COLUMN names one.")
    kept = np.zeros(len(table), dtype=bool)
    kept[rows[0] : rows[-1] + 1] = True
    return kept


def _columns(series: dict[str, Floats], t_s: Floats, kept: NDArray[np.bool_]) -> Iterator[tuple[str, Column]]:
    for name, values in series.items():
        if (read := kept & np.isfinite(values)).any():
            yield name, Column(t_s[read], values[read])


def _with_frame_rate(series: dict[str, Column]) -> dict[str, Column]:
    if "frame_ms" in series and "fps" not in series:
        frames = series["frame_ms"]
        _, first, counts = np.unique(np.floor(frames.t_s), return_index=True, return_counts=True)
        series["fps"] = Column(frames.t_s[first + counts - 1], 1000 * counts / np.add.reduceat(frames.values, first))
    return series


def _column_markers(fields: list[Field], t_s: Floats, notes: list[str]) -> Iterator[Event]:
    """A marker wherever a column such as `scene` takes a new value."""
    for field in sorted((one for one in fields if _MARKER_COLUMN.fullmatch(slug(one.name))), key=lambda one: one.name):
        texts, previous, markers = field.texts(), "", []
        for time, text in zip(t_s.tolist(), texts, strict=True):
            if text != previous and slug(text) not in ("", slug(previous)):
                markers.append(Event(time, "marker", unicodedata.normalize("NFC", text)[:500]))
            previous = text
        if len(markers) > MOST_MARKERS:
            notes.append(f"Column {quoted(field.name)} changes over {MOST_MARKERS} times, too often for markers.")
        else:
            yield from markers


def _listed_markers(table: Table, numbers: NumberReader, clock: TimeColumn, line: Timeline) -> Iterator[Event]:
    if not table.events or not clock.fields:
        return
    times, texts = zip(*table.events[:MOST_MARKERS], strict=True)
    if read := read_time(Field("events", cells_of(times)), table, numbers, clock.unit):
        for t_s, text in zip((read.seconds - line.origin).tolist(), texts, strict=True):
            if abs(t_s) < line.t_s[-1] + 3600:
                yield Event(t_s, "marker", text[:500])


def _moved(event: Event, by_s: float) -> Event:
    end_s = None if event.end_s is None else round(event.end_s + by_s, 6)
    return replace(event, t_s=round(event.t_s + by_s, 6), end_s=end_s)


def _started_at(clocks: list[TimeColumn], line: Timeline, start_s: float) -> float | None:
    for clock in clocks:
        if clock.to_unix is not None and math.isfinite(first := clock.seconds[line.rows[0]]):
            return float(first + clock.to_unix + start_s)
    return None
