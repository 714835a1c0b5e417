"""Numbers, times and lists as text, for a sentence or a plain table."""

from __future__ import annotations

from collections.abc import Sequence

from heatsoak_agent.text import printable as printable

#: The unit of a throughput whose workload named none.
UNITS_A_SECOND = "units/s"
#: Units that `value_text` words in a way of their own.
SHARE = "share"
CYCLES = "cycles"


def change_verdict(verdict: str) -> str:
    """A difference that is lost in the noise can still be large, so it is never called "the same"."""
    return {"same": "no clear change", "unknown": "noise unknown"}.get(verdict, verdict)


def duration(seconds: float) -> str:
    """`40 s`, `6 min 40 s` or `2 h 5 min`."""
    if seconds < 10:
        return f"{seconds:.2g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes == 0:
        return f"{rest} s"
    if minutes < 60:
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if minutes else f"{hours} h"


def figure(value: float) -> str:
    """About three significant digits, and never an exponent."""
    size = abs(value)
    decimals = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 else 3 if size >= 0.01 else 4
    text = f"{value:.{decimals}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else text


def signed_percent(share: float) -> str:
    """`+8.2%` or `-0.4%`, and `0%` for what rounds to nothing."""
    return f"{share:+.1%}" if round(share, 3) else "0%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(items: Sequence[str], conjunction: str = "and", most: int = 6) -> str:
    """`a, b and c`; a long list is cut short."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return "".join(items) if len(items) < 2 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def percent(share: float) -> str:
    return f"{share:.0%}"


def large(value: float) -> str:
    """`400k`, `13.5M`."""
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return figure(value / size) + suffix
    return figure(value)


def value_text(value: float, unit: str) -> str:
    if unit == SHARE:
        return f"{figure(100 * value) if abs(value) < 0.1 else round(100 * value)}%"
    if unit == CYCLES:
        return f"{figure(value / 1e6)} Mcycles"
    if unit == "s":
        return "-" * (value < 0) + duration(abs(value))
    return f"{figure(value)} {UNITS_A_SECOND if unit == '/s' else unit}".strip()


def interval_text(low: float | None, high: float | None, unit: str) -> str:
    """Nothing if an end is unknown, or the two would read the same."""
    if low is None or high is None or (first := value_text(low, unit)) == (last := value_text(high, unit)):
        return ""
    return f"{first if unit == 's' else first.partition(' ')[0]} to {last}"


def with_ends(value: float, low: float | None, high: float | None, unit: str) -> str:
    """As in "42 fps (39 to 45)". Ends that read the same are left out."""
    first, last = (None if end is None else figure(end) for end in (low, high))
    return f"{figure(value)} {unit}" + f" ({first} to {last})" * (first != last)


def in_sentence(label: str) -> str:
    return label if label[1].isupper() or label[1].isdigit() else label[0].lower() + label[1:]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a plain-text table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def is_dated(unix_s: float) -> bool:
    """A device that has not found the time starts in January 1970."""
    return 1e6 < unix_s < 1e10
