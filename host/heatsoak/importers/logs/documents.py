"""JSON documents and JSON lines: finds the list of readings."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

from heatsoak.core.wording import counted, listed
from heatsoak.importers.logs.meanings import meaning_of
from heatsoak.importers.logs.parts import which_part
from heatsoak.importers.logs.records import Record, encodable, flatten, table_of
from heatsoak.importers.logs.table import Table, quoted, slug
from heatsoak_agent.errors import HeatsoakError

DEEPEST = 6
#: Lists are told apart by this many of their first record's keys, and a document may have this many of them.
MOST_KEYS, MOST_LISTS = 200, 1000
_START = re.compile(r"(\s*(//|#).*\n)*\s*(?P<json>\{|\[\s*[\[{\]])")
_COMMENT_LINE = re.compile(r"^[ \t]*(//|#).*$", re.MULTILINE)
_EVENT_LISTS = ("events", "markers", "annotations")
_TIME_KEY = re.compile(r"t|t_s|ts|.*time.*|.*stamp.*|elapsed.*")
_TEXT_KEYS = ("text", "name", "label", "event", "marker", "message")


def is_json(text: str) -> bool:
    return bool(_START.match(text[:8192]))


def read_json(text: str, part: str | None, notes: list[str]) -> tuple[Table, bool]:
    """Also whether `part` named one of its lists."""
    text = _COMMENT_LINE.sub("", text)
    try:
        try:
            return _from_document(json.loads(text), part, notes)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise HeatsoakError(f"line {error.lineno} is not valid JSON ({error.msg})") from error
        return _from_lines(text, notes), False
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


def _from_document(document: Any, part: str | None, notes: list[str]) -> tuple[Table, bool]:
    found = list(islice(_lists(document, ""), MOST_LISTS + 1))
    if len(found) > MOST_LISTS:
        raise HeatsoakError(f"its JSON holds more than {MOST_LISTS:,} lists of records, the limit; save one by itself")
    events = [records for path, records in found if path.rpartition(".")[2] in _EVENT_LISTS]
    readings = [(path, records) for path, records in found if all(records is not other for other in events)] or found
    if not readings:
        raise HeatsoakError("its JSON holds no list of readings")
    path, records = _chosen(dict(readings), part, notes)
    notes.append(f"It is JSON; the readings are in {repr(path) if path else 'its top level'}.")
    table = table_of(enumerate(records, 1), "record")
    marked = [event for one in events if one is not records for event in _events(one)]
    return replace(table, preamble=_scalars(document), events=marked), path == part


def _chosen(lists: dict[str, list[Any]], part: str | None, notes: list[str]) -> tuple[str, list[Any]]:
    """The list with times and readings that heatsoak knows. Two of one shape are two recordings."""
    if part in lists:
        return part, lists[part]
    keys = {path: {name for name, _ in flatten(records[0])} for path, records in lists.items()}
    merit = {path: (_has_time(lists[path]), any(map(meaning_of, sorted(keys[path])[:MOST_KEYS]))) for path in lists}
    best = max(lists, key=lambda path: (merit[path], len(lists[path]), path))
    rivals = {path: len(records) for path, records in lists.items() if merit[path] == merit[best] and len(records) > 1}
    # A list that is far shorter, and has only some of the same readings, is a summary.
    long = {path for path, length in rivals.items() if length >= len(lists[best]) / 4}
    if sum(_are_alike(keys[path], keys[best], in_part=path in long) for path in rivals) > 1:
        raise which_part(f"its JSON holds {len(rivals)} lists of readings", rivals, part)
    if all(merit[best]) and (others := [quoted(path) for path in rivals if path != best]):
        notes.append(f"The readings in {listed(others)} were left out; --part reads one of them instead.")
    return best, lists[best]


def _are_alike(one: set[str], other: set[str], in_part: bool) -> bool:
    known = [{name for name in sorted(keys)[:MOST_KEYS] if meaning_of(name)} for keys in (one, other)]
    return one == other or (bool(known[0] & known[1]) and (in_part or known[0] == known[1]))


def _lists(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """Everything in the document that could be the rows of a table."""
    if isinstance(value, list) and len(value) > 1 and depth < DEEPEST and any(_is_run(one, depth) for one in value[:3]):
        for number, one in enumerate(value):
            yield from _lists(one, f"{path}.{number}".lstrip("."), depth + 1)
        return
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


def _is_run(item: Any, depth: int) -> bool:
    """A list's items are runs, and not readings, if they hold readings that have a rising time of their own."""
    for path, records in islice(_lists(item, "", depth + 1), MOST_LISTS):
        first = records[:10] if path.rpartition(".")[2] not in _EVENT_LISTS and _has_time(records) else []
        if len(first) < 3 or not all(isinstance(one, dict) for one in first):
            continue
        for key in (key for key in first[0] if _TIME_KEY.fullmatch(slug(key))):
            times: list[Any] = [one.get(key) for one in first]
            comparable = any(all(isinstance(one, kind) for one in times) for kind in (str, (int, float)))
            if comparable and all(a < b for a, b in pairwise(times)) and not any("name" in one for one in first):
                return True
    return False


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
