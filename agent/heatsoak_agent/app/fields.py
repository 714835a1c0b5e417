"""Checks on the fields of an app's report. Each returns the clean value, or names the field in a `HeatsoakError`."""

from __future__ import annotations

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import TypeGuard

MAX_ITEMS = 2000
MAX_TEXT_CHARS = 200
MAX_AGE_S = 60
_MAX_LEAD_S = 1


def _is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)  # and so not true or false


def number(name: str, value: object, low: float, high: float) -> float:
    if not _is_number(value) or not low <= value <= high:
        raise HeatsoakError(f"{name} must be a number from {low:g} to {high:g}")
    return float(value)


def whole(name: str, value: object, high: int) -> int:
    if not _is_number(value) or not 0 <= value <= high or value != int(value):
        raise HeatsoakError(f"{name} must be a whole number from 0 to {high}")
    return int(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise HeatsoakError(f"{name} must be text that is not empty")
    return printable(value[:MAX_TEXT_CHARS])


def flag(document: Mapping[str, object], name: str) -> bool | None:
    if name not in document:
        return None
    if not isinstance(value := document[name], bool):
        raise HeatsoakError(f"{name} must be true or false")
    return value


def items(document: Mapping[str, object], name: str) -> list[object]:
    value = document.get(name)
    if value is None:
        return []
    if not isinstance(value, list) or len(value) > MAX_ITEMS:
        raise HeatsoakError(f"{name} must be a list of at most {MAX_ITEMS} items")
    return value


class Now:
    """The moment of a report, which places its CLOCK_MONOTONIC times in the run."""

    __slots__ = ("mono_ns", "t_s")

    def __init__(self, t_s: float, mono_ns: int) -> None:
        self.t_s = t_s
        self.mono_ns = mono_ns

    def place(self, name: str, mono_ns: object) -> float:
        """A time that is far from now was read from another clock, or in another unit."""
        earliest, latest = self.mono_ns - MAX_AGE_S * 10**9, self.mono_ns + _MAX_LEAD_S * 10**9
        if not _is_number(mono_ns) or not earliest <= mono_ns <= latest:
            raise HeatsoakError(
                f"{name} must be CLOCK_MONOTONIC nanoseconds from the last {MAX_AGE_S} s; it is now {self.mono_ns}"
            )
        return self.t_s + float(mono_ns - self.mono_ns) / 1e9
