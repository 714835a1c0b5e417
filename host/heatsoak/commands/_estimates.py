"""Estimates with intervals, as the profile commands print them."""

from __future__ import annotations

from collections.abc import Mapping

from heatsoak.core.wording import duration, figure


def estimate_text(estimate: Mapping[str, float | None] | None, unit: str) -> str | None:
    """`41.2 fps (39 to 43.5)`. A time with no value is one that never comes."""
    if estimate is None:
        return None

    def text(value: float | None) -> str:
        return "never" if value is None else duration(value) if unit == "s" else figure(value)

    value, low, high = (text(estimate[end]) for end in ("value", "low", "high"))
    return (value if unit == "s" else f"{value} {unit}".strip()) + (f" ({low} to {high})" if low != high else "")
