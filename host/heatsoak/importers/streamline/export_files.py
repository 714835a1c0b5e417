"""Recognises Streamline's text exports by their header, under any preamble."""

from __future__ import annotations

import re
from pathlib import Path

#: The first column of a timeline export and of an annotation log.
HEADER = re.compile(r'(?<![^\r\n])[ \t\ufeff]*"?(Index|When) \(s\)"?(?:[ ]*([,;\t])| )', re.IGNORECASE)
_HEAD_BYTES = 256 << 10
#: Up to a multiple of four bytes that ends in ASCII or a zero, which cuts no character of UTF-8 or UTF-32 in two.
_WHOLE_CHARACTERS = re.compile(rb"(?:....)*...[\0-\x7f]|", re.DOTALL)


def export_files(path: Path) -> list[Path]:
    """The file itself, or those that `Streamline-cli -o` leaves in a folder; none if it is something else."""
    files = [path / "timeline.csv", path / "log.csv"] if path.is_dir() else [path]
    return [file for file in files if file.is_file() and _has_header(head_of(file))]


def head_of(path: Path) -> bytes:
    """An export is read as a stream, so its first part stands for its encoding."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    whole = _WHOLE_CHARACTERS.match(head)
    return whole[0] if whole and len(head) == _HEAD_BYTES else head


def _has_header(head: bytes) -> bool:
    from heatsoak.importers.text import as_text

    return b"(s)" in head.replace(b"\0", b"").lower() and bool(HEADER.search(str(as_text(head))))
