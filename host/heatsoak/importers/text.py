"""Bytes as text, for every importer."""

from __future__ import annotations

from charset_normalizer import CharsetMatch, from_bytes

from heatsoak_agent.errors import HeatsoakError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def as_text(data: bytes) -> CharsetMatch:
    """`str()` of it is the text. A table of figures and signs looks like noise to the library's default threshold."""
    if (match := from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()) is None:
        raise HeatsoakError("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return match
