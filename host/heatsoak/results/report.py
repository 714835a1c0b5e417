"""A run's report."""

from __future__ import annotations

from typing import ClassVar

from pydantic import Field

from heatsoak.results.base import Result
from heatsoak.results.summary import Figure, Findings, SceneRow


class ReportedEvent(Result):
    t_s: float
    kind: str
    text: str


class ReportedCapture(Result):
    id: str
    name: str
    offset_s: float | None
    duration_s: float


class RunReport(Findings):
    """Its version is its own, and not the summary's."""

    VERSION: ClassVar[int] = 1
    v: int = 1

    id: str
    name: str
    device: str
    device_name: str
    model: str
    state: str
    started_at: float
    samples: int
    tags: dict[str, str]
    package: str | None
    figures: list[Figure]
    scene_rows: list[SceneRow]
    events: list[ReportedEvent] = Field(
        description="Every note, warning and failure, and the first markers and states."
    )
    more_events: bool = Field(description="Whether markers or states were left out.")
    events_left_out: int
    captures: list[ReportedCapture]
