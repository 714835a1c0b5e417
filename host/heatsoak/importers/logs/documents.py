"""JSON documents and JSON lines: finds the list of readings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from heatsoak.core.wording import counted
from heatsoak.importers.logs.records import Record, encodable, flatten, table_of
from heatsoak.importers.logs.table import Table, slug
from heatsoak_agent.errors import HeatsoakError

DEEPEST = 6
_START = re.compile(r"(\s*(//|#).*\n)*\s*(?P<json>\{|\[\s*[\[{\]])")
_COMMENT_LINE = re.compile(r"^[ \t]*(//|#).*$", re.MULTILINE)
_EVENT_LISTS = ("events", "markers", "annotations")
_TIME_KEY = re.compile(r"t|t_s|ts|.*time.*|.*stamp.*|elapsed.*")
_TEXT_KEYS = ("text", "name", "label", "event", "marker", "message")


def is_json(text: str) -> bool:
    return bool(_START.match(text[:8192]))


def read_json(text: str, notes: list[str]) -> Table:
    text = _COMMENT_LINE.sub("", text)
    try:
        try:
            return _from_document(json.loads(text), notes)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise HeatsoakError(f"line {error.lineno} is not valid JSON ({error.msg})") from error
        return _from_lines(text, notes)
    except RecursionError as error:
        raise HeatsoakError("its JSON is nested too deeply") from error
    except ValueError as error:
        raise HeatsoakError(f"it is not valid JSON ({error})") from error


def _from_lines(text: str, notes: list[str]) -> Table:
    """One value after another, on a line or spread over several. A line that is broken is skipped."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    records, broken = [], []
    at, line = 0, 1
    while (start := gap.match(text, at).end()) < len(text):  # type: ignore[union-attr]  # it matches anywhere
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
            records.append((line, value))
        except json.JSONDecodeError:
            broken.append(line)
            at = text.find("\n", start) % (len(text) + 1)
            if len(broken) > 100:
                break
        line += text.count("\n", start, at)
    if len(broken) > min(len(records), 100):
        raise HeatsoakError(f"line {broken[0]} is not valid JSON, nor are many after it")
    notes.append("It is JSON lines.")
    if broken:
        notes.append(f"Skipped {counted(len(broken), 'line')} of broken JSON, first at line {broken[0]}.")
    return table_of(records)


def _from_document(document: Any, notes: list[str]) -> Table:
    found = list(_lists(document, ""))
    events = [records for path, records in found if path.rpartition(".")[2] in _EVENT_LISTS]
    readings = [(path, records) for path, records in found if all(records is not other for other in events)] or found
    if not readings:
        raise HeatsoakError("its JSON holds no list of readings")
    path, records = max(readings, key=lambda one: (_has_time(one[1]), len(one[1]), one[0]))
    notes.append(f"It is JSON; the readings are in {repr(path) if path else 'its top level'}.")
    table = table_of(list(enumerate(records, 1)), "record")
    marked = [event for listed in events if listed is not records for event in _events(listed)]
    return replace(table, preamble=_scalars(document), events=marked)


def _lists(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """Everything in the document that could be the rows of a table."""
    if isinstance(value, list) and value and all(isinstance(row, dict | list | None) for row in value):
        yield path, value
    if isinstance(value, list) and len(value) == 1 and depth < DEEPEST:
        yield from _lists(value[0], path, depth + 1)
    if not isinstance(value, dict) or depth >= DEEPEST:
        return
    if records := _columns_as_records(value):
        yield path, records
        return
    for key, child in value.items():
        yield from _lists(child, f"{path}.{key}".lstrip("."), depth + 1)


def _columns_as_records(value: Record) -> list[Record]:
    """The shapes in which dataframes are saved: names beside rows, or a list (or index map) for each column."""
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    columns = {
        key: list(child.values()) if isinstance(child, dict) else child
        for key, child in value.items()
        if (isinstance(child, dict) and all(map(str.isdigit, child)))
        or (isinstance(child, list) and not any(isinstance(item, dict) for item in child))
    }
    length = max(map(len, columns.values()), default=0)
    columns = {key: cells for key, cells in columns.items() if len(cells) == length}
    if len(columns) < 2 or not _has_time([columns]):
        return []
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _has_time(records: list[Any]) -> bool:
    return isinstance(records[0], dict) and any(_TIME_KEY.fullmatch(slug(key)) for key in records[0])


def _events(records: list[Any]) -> Iterator[tuple[str, str]]:
    for record in records:
        if isinstance(record, dict):
            cells = {slug(key): cell for key, cell in flatten(record)}
            time = next((cells[key] for key in sorted(cells) if _TIME_KEY.fullmatch(key)), None)
            text = next((cells[key] for key in _TEXT_KEYS if key in cells), None)
            if time and text:
                yield time, text


def _scalars(document: Any) -> dict[str, str]:
    if not isinstance(document, dict):
        return {}
    sections = [*(child for child in document.values() if isinstance(child, dict)), document]
    return {
        slug(key): encodable(str(value))
        for section in sections
        for key, value in section.items()
        if isinstance(value, str | int | float)
    }
