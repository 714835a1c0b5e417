"""Stretches of a run's time, as sorted (from, to) pairs that do not overlap."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from heatsoak.core.records import Floats
from heatsoak_agent.errors import HeatsoakError

Span = tuple[float, float]
Mask = NDArray[np.bool_]


def merged(spans: Iterable[Span], bridge_s: float = 0.0) -> list[Span]:
    """Spans that overlap, or are no more than `bridge_s` apart, become one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + bridge_s:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def length(spans: Iterable[Span]) -> float:
    return float(sum(end - start for start, end in spans))


def without(spans: Iterable[Span], holes: list[Span]) -> list[Span]:
    left = []
    for start, end in spans:
        for hole_start, hole_end in holes:
            if hole_start < end and hole_end > start:
                left.append((start, hole_start))
                start = hole_end
        left.append((start, end))
    return [(start, end) for start, end in left if end > start]


def inside(t_s: Floats, spans: list[Span]) -> Mask:
    """For each time, whether a span holds it. A span holds its start but not its end."""
    return (np.searchsorted(np.ravel(spans), t_s, "right") % 2).astype(bool)


def stretches(mask: Mask) -> list[tuple[int, int]]:
    """The first index of each stretch of true values, and the index after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def check_order(from_s: float | None, to_s: float | None) -> None:
    """Of a stretch that a user asked for, either end of which may be open."""
    if from_s is not None and to_s is not None and from_s > to_s:
        raise HeatsoakError(f"the interval ends at {to_s:g} s, before it starts at {from_s:g} s")
