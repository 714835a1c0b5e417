"""Estimates with intervals, as the profile commands print them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.core.wording import duration, figure

if TYPE_CHECKING:
    from heatsoak.results.base import Interval
    from heatsoak.results.profiles import ProfileFigure, TimeInterval


def estimate_text(estimate: Interval | TimeInterval | ProfileFigure | None, unit: str) -> str | None:
    """`41.2 fps (39 to 43.5)`. A time with no value is one that never comes."""
    if estimate is None:
        return None

    def text(value: float | None) -> str:
        return "never" if value is None else duration(value) if unit == "s" else figure(value)

    value, low, high = map(text, (estimate.value, estimate.low, estimate.high))
    return (value if unit == "s" else f"{value} {unit}".strip()) + (f" ({low} to {high})" if low != high else "")
