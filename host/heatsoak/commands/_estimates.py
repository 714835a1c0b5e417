"""Estimates with intervals, as commands print them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.core.wording import figure

if TYPE_CHECKING:
    from heatsoak.results.base import Interval, Worded
    from heatsoak.results.comparison import Value


def worded_text(one: Worded | Value | None) -> str | None:
    """`41.2 fps (39 to 43.5 fps)`."""
    return one.text + f" ({one.interval})" * bool(one.interval) if one and one.text else None


def estimate_text(estimate: Interval | None, unit: str) -> str | None:
    if estimate is None:
        return None
    low, high = (None if end is None else figure(end) for end in (estimate.low, estimate.high))
    return f"{figure(estimate.value)} {unit}" + f" ({low} to {high})" * (low != high)
