"""Estimates with intervals, as commands print them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.core.wording import with_ends

if TYPE_CHECKING:
    from heatsoak.results.base import Interval, Worded
    from heatsoak.results.comparison import Value


def worded_text(one: Worded | Value | None) -> str | None:
    """`41.2 fps (39 to 43.5 fps)`."""
    return one.text + f" ({one.interval})" * bool(one.interval) if one and one.text else None


def estimate_text(estimate: Interval | None, unit: str) -> str | None:
    return None if estimate is None else with_ends(estimate.value, estimate.low, estimate.high, unit)
