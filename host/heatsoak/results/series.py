"""A run's series, thinned for charts."""

from __future__ import annotations

from pydantic import Field

from heatsoak.results.base import Result


class SeriesEntry(Result):
    id: str = Field(description="The series' name.")
    unit: str
    label: str
    meaning: str
    provenance: str = Field(description="measured, estimated or simulated.")


class SeriesPoints(SeriesEntry):
    bucket_s: float = Field(description="The width of a bucket; 0 when these are the readings themselves.")
    t_s: list[float]
    values: list[float] = Field(description="Each bucket's mean.")
    low: list[float]
    high: list[float]
    gaps: list[tuple[float, float]] = Field(description="Neighbouring times between which readings are missing.")


class SeriesWindow(Result):
    run: str
    from_s: float | None
    to_s: float | None
    series: dict[str, SeriesPoints]
    absent: list[str] = Field(description="Names with no value in the window.")
