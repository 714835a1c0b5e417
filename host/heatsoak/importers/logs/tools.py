"""Reads the logs of the tools in `known_tools`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import fmean

import numpy as np

from heatsoak.importers.logs.dates import looks_like_stamp
from heatsoak.importers.logs.known_tools import TOOLS, Tool
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.overrides import find_column
from heatsoak.importers.logs.records import Record, table_of
from heatsoak.importers.logs.table import Field, Table, lines_of, slug
from heatsoak_agent.errors import HeatsoakError

#: Each record with its place in the file.
Records = Iterator[tuple[int, Record]]

#: A tool's first reading may follow pages of other output.
_HEAD_CHARACTERS = 4_000_000
_LONGEST_LINE = 5000
_TOTAL_POWER = "total power mW"
_AMERICAN_DATE = re.compile(r"(\d\d)-(\d\d)-(\d{4}) ([\d:.]{8,})")
#: As logcat and batterystats write it.
_NO_YEAR = re.compile(r"(?<![\d-])(\d\d-\d\d) (\d\d:\d\d:\d\d(?:\.\d{1,6})?)")
_DATED = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]{8,}(?:Z|[-+]\d\d:?\d\d)?")
_SECONDS = re.compile(r"\s*\[?\s*(\d+\.\d+|\d{10,19})\b")
_SBC_ROW = re.compile(r" *(\d\d:\d\d:\d\d): +(?:([\d/ ]*)MHz|\S+) +[\d.]+ +(\d+%)(?: +\d+%){5}(?: +([\d.]+) ?°C)?")
_HISTORY_LINE = re.compile(
    r" *(?:(?P<offset>0|[-+](?:\d{1,4}(?:ms|[dhms]))+)|(?P<date>\d\d-\d\d [\d:.]{8,12})) (?:\(\d+\) )?"
    r"(?P<rest>\d{3}\b.*|(?:RESET:)?TIME: (?P<wall>\d{4}(?:-\d\d){5}).*|SHUTDOWN|START)"
)
_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}
#: Values that are printed only when they change are repeated this often, or their silences would be taken for gaps.
_HELD_STEP_S = 10
_MOST_HISTORY_ROWS = 500_000


def read_tool_output(text: str, notes: list[str]) -> tuple[Table, Tool] | None:
    """None if no tool with a layout of its own wrote the text."""
    head = text[:_HEAD_CHARACTERS]
    for tool in TOOLS:
        if tool.signature and tool.clue in head and re.search(tool.signature, head, re.MULTILINE):
            table = table_of(_READERS[tool.layout](text, tool), "reading" if tool.layout == "stressberry" else "line")
            if len(table):
                notes.append(f"It is the output of {tool.name}.")
                return table, tool
    return None


def tool_of_table(table: Table, notes: list[str]) -> Tool | None:
    names = {slug(one.name) for one in table.fields}
    tool = next((tool for tool in TOOLS if tool.header and names >= set(map(slug, tool.header))), None)
    notes += [f"It is the output of {tool.name}."] if tool else []
    return tool


def column_flags(tool: Tool, table: Table, numbers: NumberReader, given: list[str]) -> list[str]:
    """The tool's `--column` flags that apply to this table. The user's own come first."""
    flags = list(given)
    for flag in tool.columns:
        series, _, column = flag.partition("=")
        field = find_column(column.rpartition(":")[0], table) if column else None
        is_open = all(other.partition("=")[0].strip() != series for other in flags)
        if is_open and (not column or (field and numbers.read(field))):
            flags.append(flag)
    return flags


def with_frame_clock(table: Table, numbers: NumberReader, flags: list[str], notes: list[str]) -> Table:
    column = next((flag.partition("=")[2].rpartition(":")[0] for flag in flags if flag.startswith("frame_ms=")), "")
    if not (field := find_column(column, table)) or not (frames := numbers.read(field)):
        return table
    notes.append("Its frame times were added up to give 't_s'.")
    return replace(table, fields=[Field("t_s", np.nancumsum(frames.values) / 1000), *table.fields])


def _lines(text: str, tool: Tool) -> Records:
    signature, calendar = re.compile(tool.signature), _Calendar(text)
    for number, line in enumerate(lines_of(text), 1):
        if tool.clue in line and (found := signature.search(line := line[:_LONGEST_LINE])):
            yield number, _time_before(line[: found.start()], calendar) | _readings(line, tool)


def _time_before(prefix: str, calendar: _Calendar) -> Record:
    if date := _AMERICAN_DATE.search(prefix):
        return {"time": "{2}-{0}-{1} {3}".format(*date.groups())}
    if date := _DATED.search(prefix):
        return {"time": date[0]}
    if date := _NO_YEAR.search(prefix):
        return {"t_s": calendar.seconds(date[0])}
    if looks_like_stamp(stamp := prefix.strip(" [],:|")):
        return {"time": stamp}
    return {"time": found[1]} if (found := _SECONDS.match(prefix)) else {}


class _Calendar:
    """Counts seconds through a log's dates, which have no year."""

    def __init__(self, text: str) -> None:
        self._start = datetime(2024 if "02-29 " in text else 2025, 1, 1)
        self._year_s = (self._start.replace(year=self._start.year + 1) - self._start).total_seconds()
        self._last_s: float | None = None

    def seconds(self, date: str) -> float | None:
        """In whichever year puts it nearest to the date before."""
        try:
            t_s = (datetime.fromisoformat(f"{self._start.year}-{date}") - self._start).total_seconds()
        except ValueError:
            return None
        years = 0 if self._last_s is None else round((self._last_s - t_s) / self._year_s)
        self._last_s = t_s + years * self._year_s
        return self._last_s


def _readings(line: str, tool: Tool) -> Record:
    record: Record = {}
    for column, pattern in tool.patterns.items():
        found = re.findall(pattern, line)
        if "{}" in column:
            record |= {column.format(name.lower() if column.islower() else name): value for name, value in found}
        elif found and column in tool.combined:
            record[column] = (fmean if tool.combined[column] == "mean" else max)(list(map(int, found)))
        elif found:
            record[column] = found[0]
    if rails := next((rails for rails in tool.power_rails if record.keys() >= set(rails)), None):
        record[_TOTAL_POWER] = record.pop(rails[0]) if len(rails) == 1 else sum(float(record[one]) for one in rails)
    return record


def _changes(text: str, tool: Tool) -> Records:
    """Offsets count from the last reset, and leave out the time that the phone was off."""
    zero = _wall_clock(first[1]) if (first := re.search(r"^ *0 .*TIME: (\d{4}(?:-\d\d){5})", text, re.M)) else None
    held: Record = {}
    last_s, was_off, rows, calendar = None, False, 0, _Calendar(text)
    for number, line in enumerate(lines_of(text), 1):
        if not (entry := _HISTORY_LINE.fullmatch(line[:_LONGEST_LINE].rstrip())):
            continue
        t_s = _offset_s(entry["offset"]) if entry["offset"] else calendar.seconds(entry["date"])
        if t_s is None:
            continue
        if not entry["rest"][0].isdigit():
            if zero and entry["wall"] and (was_off or t_s == 0) and (now := _wall_clock(entry["wall"])):
                zero, last_s = now - timedelta(seconds=t_s), None
            was_off = not entry["wall"]
            last_s = None if was_off else last_s
            continue
        repeats = np.arange(last_s + _HELD_STEP_S, t_s, _HELD_STEP_S) if last_s is not None else np.empty(0)
        if (rows := rows + len(repeats)) > _MOST_HISTORY_ROWS:
            raise HeatsoakError(
                f"its history is longer than {_MOST_HISTORY_ROWS * _HELD_STEP_S // 86_400} days, the limit"
            )
        yield from ((number, _history_time(zero, one) | held) for one in repeats.tolist())
        last_s = float(repeats[-1]) if len(repeats) else last_s
        # An app's name or tag may hold anything.
        now_held = held | _readings(re.sub(r'".*"', "", entry["rest"]), tool)
        if now_held != held or last_s is None:
            yield number, _history_time(zero, t_s) | now_held
            last_s = t_s
        held, final = now_held, (number, t_s)
    if last_s is not None and final[1] > last_s:
        yield final[0], _history_time(zero, final[1]) | held


def _offset_s(offset: str) -> float:
    size = sum(int(figure) * _SECONDS_IN[unit] for figure, unit in re.findall(r"(\d+)(ms|[dhms])", offset))
    return -size if offset.startswith("-") else size


def _wall_clock(text: str) -> datetime | None:
    try:
        found = datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None
    # A phone that has not yet found the time starts in 1970.
    return found if 2001 <= found.year <= 2096 else None


def _history_time(zero: datetime | None, t_s: float) -> Record:
    return {"time": (zero + timedelta(seconds=t_s)).isoformat(" ", "milliseconds")} if zero else {"t_s": t_s}


def _sbc_bench(text: str, tool: Tool) -> Records:
    found, clocks = [], ""
    for number, line in enumerate(lines_of(text), 1):
        if header := re.match(tool.signature, line):
            clocks = header[1]
        elif row := _SBC_ROW.match(line):
            mhz = [int(clock) for clock in re.findall(r"\d{1,5}", row[2] or "")]
            # On a Raspberry Pi the first figure is the kernel's, which hides the firmware's throttling.
            fastest = max(mhz[-1:] if clocks == "fake/real" else mhz, default=None)
            found.append((number, {"time": row[1], "cpu MHz": fastest, "cpu load": row[3], "cpu temp C": row[4]}))
    # A full report opens with the last reading of all, on its own.
    return iter(found[1:] if len(found) > 2 and found[1][0] > found[0][0] + 1 else found)


def _stressberry(text: str, tool: Tool) -> Records:
    """YAML, with a list of numbers for each column."""
    lists = re.findall(r"^(\w[\w ]*):(.*(?:\n[- ].*)*)", text, re.MULTILINE)
    columns = {name: re.findall(r"-?\d[\d.e+-]*", body) for name, body in lists if name != "name"}
    columns["time (s)"] = columns.pop("time", [])
    columns = {name: cells for name, cells in columns.items() if len(cells) == len(columns["time (s)"])}
    return enumerate((dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)), 1)


_READERS = {"lines": _lines, "changes": _changes, "sbc-bench": _sbc_bench, "stressberry": _stressberry}
