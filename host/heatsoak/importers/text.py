"""Bytes as text, for every importer."""

from __future__ import annotations

import math

from charset_normalizer import CharsetMatch, from_bytes

from heatsoak_agent.errors import HeatsoakError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def as_text(data: bytes) -> CharsetMatch:
    """`str()` of it is the text. A table of figures is in no language, and looks like noise to the library."""
    found = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, language_threshold=math.inf, preemptive_behaviour=False
    )
    if (match := found.best()) is None:
        raise HeatsoakError("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return match
