"""What `heatsoak inspect` says of a capture."""

from __future__ import annotations

from collections import Counter

from heatsoak.captures.comparable import mali_facts, mali_series
from heatsoak.captures.model import Capture, Series
from heatsoak.captures.samples import Values, in_time_order
from heatsoak.importers import base
from heatsoak.results.imports import CaptureContents, CounterContents


def contents(capture: Capture) -> CaptureContents:
    """`series` has the counters as they were recorded, and `mali.totals` has them as the agent would count them."""
    gpu = capture.gpu
    totals = {name: float(column.values.sum()) for name, column in mali_series(gpu)} if gpu else {}
    series = {name: _statistics(series) for name, series in capture.series.items()}
    events = [*capture.markers, *capture.spans]
    return CaptureContents(
        **dict(base.contents(capture.kind, capture.duration_s, series, events, capture.warnings)),
        tracks=Counter(span.data["track"] for span in capture.spans),
        frames=len(capture.presents),
        mali={**mali_facts(gpu), "totals": totals} if gpu else None,
        clocks=capture.clocks,
        facts=capture.facts,
        skipped=capture.losses.counts,
    )


def _statistics(series: Series) -> CounterContents:
    pieces = [(raw.min().item(), raw.max().item(), _exact_sum(raw)) for _, raw in in_time_order(series.parts)]
    lows, highs, sums = zip(*pieces, strict=True)
    # An integer multiplier keeps a count an integer.
    multiplier = int(series.multiplier) if series.multiplier == int(series.multiplier) else series.multiplier
    low, high = sorted((min(lows) * multiplier, max(highs) * multiplier))
    total = sum(sums) * multiplier
    return CounterContents(count=len(series), min=low, max=high, sum=total, unit=series.unit, kind=series.kind)


def _exact_sum(raw: Values) -> float:
    """Integers are added in halves, which cannot overflow."""
    if raw.dtype.kind == "f":
        return float(raw.sum())
    return (int((raw >> 32).sum()) << 32) + int((raw & 0xFFFFFFFF).sum())
