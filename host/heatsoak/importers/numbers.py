"""Numbers as people and programs write them, in any locale.

`1,234` is one number in England and another in Spain, so the caller settles the decimal mark for a column or a file.
"""

from __future__ import annotations

import re
import unicodedata

from heatsoak.importers.question import Ambiguous, ask
from heatsoak.results.imports import Choice

MARKS = {"point": ".", "comma": ","}
#: Spaces and apostrophes only ever group digits. Arabic has separators of its own, and some locales a true minus sign.
_PLAIN = str.maketrans(
    {
        **dict.fromkeys("'\u2019\u066c", " "),
        **dict.fromkeys("\u200e\u200f\u061c"),
        "\u066b": ".",
        "\u2212": "-",
    }
)
_FORMS = {
    # Groups are of three digits, or in India of two before the last three.
    mark: re.compile(
        rf"[-+]?(\d{{0,40}}|(?!0)\d{{1,3}}([{group} ]\d{{2,3}}){{0,9}}[{group} ]\d{{3}})"
        rf"(?:\{mark}(\d{{0,40}}))?(e[-+]?\d{{1,3}})?",
        re.IGNORECASE,
    )
    for mark, group in ((".", ","), (",", "."))
}


def plain(text: str) -> str:
    """With one spelling for each separator and sign."""
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).strip()


def number(text: str, mark: str) -> float | None:
    """None unless the text is a number with this decimal mark."""
    text = plain(text)
    match = _FORMS[mark].fullmatch(text)
    if not match or not (match[1] or match[3]):
        return None
    digits = text.replace(" ", "")
    return float(digits.replace(".", "").replace(",", ".") if mark == "," else digits.replace(",", ""))


def marks_that_fit(text: str) -> str:
    """Both for `1,234` and `1.234`, and neither for a figure that has no mark or is no number."""
    point, comma = number(text, "."), number(text, ",")
    return "" if point == comma else "." * (point is not None) + "," * (comma is not None)


def mark_in_doubt(doubt: str, example: str) -> Ambiguous:
    choices = [
        Choice(label=f"{number(example, mark):g} (a decimal {name})", option="decimal_mark", value=name)
        for name, mark in reversed(MARKS.items())
    ]
    return ask(doubt, f"Which number is {example.strip()}?", choices)
