"""Text that comes from outside: from a saved file, a device, an app or the host."""

from __future__ import annotations


def decode_saved_text(data: bytes) -> str:
    """Text as people save it: PowerShell's `>` writes UTF-16, and a terminal adds carriage returns."""
    utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = data.decode("utf-16" if utf16 else "utf-8", "replace")
    return text.removeprefix("\ufeff").replace("\r", "")


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    whole = str(text)
    return whole if whole.isprintable() else "".join(each if each.isprintable() else " " for each in whole)
