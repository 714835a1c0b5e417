"""What a shell loop prints: the time, then readings that bear their own labels, on one line or on several.

    12:00:01 temp=48.3'C frequency(48)=1500398464

`date; cat temp` and `date; dumpsys battery` are read too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from heatsoak.importers.logs.dumpsys import is_dumpsys, read_dumpsys
from heatsoak.importers.logs.known_tools import TOOLS
from heatsoak.importers.logs.meanings import meaning_of
from heatsoak.importers.logs.records import Record, table_of
from heatsoak.importers.logs.table import Table, lines_of

_HEAD_LINES = 400
_LONGEST_LINE = 5000
_STAMP = re.compile(
    r"""[\s\[=*-]*(?:(?:time(?:stamp)?|date)\ *[=:]\ *)?(
        (?:[a-z]{3},?\ +){0,2}(?:\d[\d/.-]*[\ T_,]+)?(?:[a-z]{3}\ +\d{4}\ +)?  # a date, as `date` or ISO writes it
        \d\d?:\d\d:\d\d(?:\.\d+|,\d{3}(?=\ ))?(?:\ ?[ap]m\b)?
        (?:Z|[-+]\d\d:?\d\d|\ (?-i:UTC|[A-Z]{2,3}T)\b(?!\ *[=:]))?(?:\ 20\d\d$)?
        | \d{10,19}(?:\.\d+)?$                                                 # Unix time on a line of its own
        | \d+(?:\.\d+)?(?=[\s,;:\]]+[a-z][\w()\ ]*[=:])                        # any number ahead of a label
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PAIR = re.compile(
    r"""(?<![\w.:-])([a-z_][\w.()/\[\]%°-]{0,60}(?:\ [a-z(][\w()%°]{0,20}){0,3})\ *(?:
        [=:]\s*(0x[\da-f]+ | [-+]?\d+(?:[.,]\d+)?
            (?:[^\s\d,;|=:.]{1,4}|\ (?:[°º]?[CF]|[kmg]?hz|[mu]?[wva]|%))?)(?![\w:=.])
        | =([a-z][\w-]*)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FIGURE = re.compile(r"\d[\d.]*")
_BARE_FIGURES = re.compile(r"[-+\d.\s]+")
_LABELS = {label: name for tool in TOOLS for label, name in tool.labels.items()}


class _Turn(NamedTuple):
    """One time round the loop."""

    line: int
    time: str | None
    printed: list[str]


def read_loop(text: str, notes: list[str]) -> Table | None:
    """None if the text is not a loop's."""
    lines = list(islice(lines_of(text), _HEAD_LINES))
    head = list(_turns(lines))
    # What comes before the first time is a title or a banner.
    printed = [line for turn in [one for one in head if one.time] or head for line in turn.printed if line.strip()]
    turns = _turns(lines_of(text))
    found: Iterable[tuple[int, object]]
    if is_dumpsys("\n".join(printed)):
        notes.append("It is the output of dumpsys, again and again.")
        found = [(turn.line, {"time": turn.time} | one) for turn in turns for one in read_dumpsys(turn.printed)]
    elif _are_labelled(printed) and not _has_header(lines):
        notes.append("Its readings are labelled, as in name=value.")
        found = _labelled(turns, timed=sum(turn.time is not None for turn in head) > 1)
    elif _are_bare(head):
        notes.append("Each time is followed by readings on lines of their own, with no names.")
        found = [(turn.line, [turn.time, *" ".join(turn.printed).split()]) for turn in turns if turn.time]
    else:
        return None
    table = table_of(found)
    return table if len(table) else None


def _turns(lines: Iterable[str]) -> Iterator[_Turn]:
    turn = _Turn(1, None, [])
    for number, line in enumerate(lines, 1):
        if line.startswith("#"):
            line = ""
        elif stamp := _STAMP.match(line := line[:_LONGEST_LINE].rstrip()):
            if turn.time or turn.printed:
                yield turn
            turn, line = _Turn(number, stamp[1], []), line[stamp.end() :]
        turn.printed.append(line)
    yield turn


def _are_labelled(printed: list[str]) -> bool:
    pairs = sum(len(_PAIR.findall(line)) for line in printed)
    unlabelled = sum(len(_FIGURE.findall(_PAIR.sub("", line))) for line in printed)
    return pairs > 1 and pairs >= unlabelled


def _has_header(lines: list[str]) -> bool:
    """A table's cells may hold labels too, and its header knows the columns better."""
    first, *rest = islice((line for line in lines if line.strip()), 2)
    aligned = any(0 < first.count(mark) == "".join(rest).count(mark) for mark in ",;\t")
    return aligned and not _PAIR.search(first) and any(map(meaning_of, re.split(r"[,;\t]", first[:_LONGEST_LINE])))


def _are_bare(head: list[_Turn]) -> bool:
    whole = [turn for turn in head if turn.time][:-1]
    return bool(whole) and all(not one.printed[0] and _BARE_FIGURES.fullmatch("".join(one.printed)) for one in whole)


def _labelled(turns: Iterator[_Turn], timed: bool) -> Iterator[tuple[int, Record]]:
    """Within a turn, a label that comes again is another sensor. With no times, it is the next turn."""
    for turn in turns:
        start: Record = {"time": turn.time} if timed else {}
        line, record = turn.line, dict(start)
        for number, printed in enumerate(turn.printed, turn.line):
            for label, figure, word in _PAIR.findall(printed):
                name = _LABELS.get(label, label)
                if name in record and not timed:
                    yield line, record
                    line, record = number, {}
                record[f"{name} {len(record)}" if name in record else name] = figure or word
        if record != start and (turn.time or not timed):
            yield line, record
