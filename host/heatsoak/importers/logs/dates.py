"""Times written as text: dates with a clock time, times of day, and elapsed `h:mm:ss`."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from heatsoak.core.records import Floats

DAY_S = 86_400
_EPOCH = datetime(1970, 1, 1)
_CLOCK = re.compile(
    r"(?<![\d:])(?P<h>\d{1,3}):(?P<m>[0-5]?\d)(?::(?P<s>[0-6]?\d))?(?:[.,:](?P<fraction>\d+))?(?!\d)"
    r"\s*(?P<half>[AaPp]\.?[Mm]\.?)?\s*(?P<utc>Z\b|UTC|GMT)?(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?"
)
# 20240301_120000 and 2024-03-01_12-00-00, the forms that suit a file's name.
_COMPACT = re.compile(r"^(20\d\d)[-_]?([01]\d)[-_]?([0-3]\d)[T_ -]?([0-2]\d)[-_.]?([0-5]\d)[-_.]?([0-5]\d)(?=\.|Z|$)")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


@dataclass(frozen=True)
class Stamps:
    #: Since 1970 if dated, else since midnight. NaN where a cell holds no time.
    seconds: Floats
    dated: bool
    #: Whether the text gave a time zone; if not, `seconds` is on the logger's wall clock.
    zoned: bool
    #: Two fields and no date: `12:30` may be hours and minutes, or minutes and seconds.
    two_fields: bool


def looks_like_stamp(text: str) -> bool:
    return len(text) < 64 and bool(_CLOCK.search(text.replace(": ", ":")) or _COMPACT.match(text))


def read_stamps(texts: list[str], day_first: bool) -> Stamps:
    seconds = np.full(len(texts), np.nan)
    dated = np.zeros(len(texts), dtype=bool)
    days: dict[str, float] = {}
    zoned = two_fields = False
    for row, text in enumerate(texts):
        spelled = _COMPACT.sub(r"\1-\2-\3 \4:\5:\6", text[:64].replace(": ", ":"))
        if not (clock := _CLOCK.search(spelled)):
            continue
        date = (spelled[: clock.start()].removesuffix("T") + " " + spelled[clock.end() :]).strip(" _,[]")
        if date not in days:
            days[date] = _midnight(date, day_first) if date else 0
        seconds[row], dated[row] = days[date] + _since_midnight(clock), bool(date)
        zoned = zoned or bool(clock["utc"] or clock["sign"])
        two_fields = two_fields or not (date or clock["s"] or clock["fraction"] or clock["half"])
    mostly_dated = bool(dated.sum() > np.isfinite(seconds).sum() / 2)
    seconds[dated != mostly_dated] = np.nan
    return Stamps(seconds, mostly_dated, zoned, two_fields)


def _since_midnight(clock: re.Match[str]) -> float:
    fraction = float("0." + (clock["fraction"] or "0"))
    if clock["s"] is None and clock["fraction"]:
        return int(clock["h"]) * 60 + int(clock["m"]) + fraction
    hours = int(clock["h"])
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"][0] in "Pp" else 0)
    east = (int(clock["zh"] or 0) * 3600 + int(clock["zm"] or 0) * 60) * (-1 if clock["sign"] == "-" else 1)
    return hours * 3600 + int(clock["m"]) * 60 + int(clock["s"] or 0) + fraction - east


def _midnight(date: str, day_first: bool) -> float:
    try:
        if parts := _YEAR_FIRST.fullmatch(date):
            day = datetime(int(parts[1]), int(parts[2]), int(parts[3]))
        elif len(re.findall(r"\d+|[A-Za-z]{3,}", date)) >= 2:
            from dateutil.parser import parse

            # `date` prints a zone's abbreviation, which says nothing for certain.
            day = parse(re.sub(r"\b[A-Z]{2,3}T\b(?<!OCT)(?<!SAT)", "", date), dayfirst=day_first, ignoretz=True)
        else:
            return math.nan
    except (ValueError, OverflowError):
        return math.nan
    return (day - _EPOCH).total_seconds()
