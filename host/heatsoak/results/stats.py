"""The statistics of a stretch of a run."""

from __future__ import annotations

from pydantic import Field

from heatsoak.core.records import Provenance
from heatsoak.results.base import Result
from heatsoak.results.summary import Energy, Figure, Frames, Number


class Spread(Result):
    count: int
    min: Number
    p5: Number
    median: Number
    mean: Number = Field(description="Weighted by the time that each reading stands for; for `frame_ms`, by frame.")
    p95: Number
    max: Number
    unit: str


class Statistics(Result):
    from_s: float
    to_s: float
    provenance: Provenance
    series: dict[str, Spread]
    frames: Frames | None
    energy: Energy
    figures: list[Figure] = Field(description="`frames` and `energy`, ready to show.")
    notes: list[str] = Field(description="What a reader should know about these figures.")
