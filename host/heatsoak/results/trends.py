"""Headline figures across builds and nights."""

from __future__ import annotations

from pydantic import Field

from heatsoak.results.base import Result
from heatsoak.results.summary import MetricName


class TrendPoint(Result):
    run: str
    name: str
    device: str
    started_at: float
    build: str | None
    duration_s: float
    valid: bool = Field(description="Whether it counts in the trend.")
    note: str = Field(description="Why it does not count, or that it never settled; else empty.")
    values: dict[str, float | None]
    texts: dict[str, str] = Field(description="`values`, ready to show.")
    unsettled: list[str] = Field(description="The metrics that were not sustained: they are only where it ended.")
    regressions: list[str] = Field(description="The metrics that this build made worse.")
    why: str = Field(description="The cause of its regressions; else empty.")
    previous_run: str | None = Field(description="The run to compare it with: a comparable one of the build before.")


class Trend(Result):
    id: str
    model: str
    simulated: bool
    workload: str
    variant: str
    metrics: list[MetricName]
    points: list[TrendPoint] = Field(description="Oldest first.")
    regressed_builds: int = Field(description="How many builds brought a regression, however many runs each has.")
    earlier_runs: int = Field(description="How many older runs `limit` leaves out.")
