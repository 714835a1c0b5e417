"""What the built-in load showed of a device. docs/bench.md explains each figure."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.core.records import Provenance
from heatsoak.results.base import Document, Interval, Result
from heatsoak.results.profiles import TimeInterval

#: The first six are found by the agent and its page, and the rest by the host.
Cause = Literal[
    "no_webgl",
    "hidden_tab",
    "lost_context",
    "page_closed",
    "critical",
    "battery",
    "software_renderer",
    "no_browser",
    "welcome_screen",
    "not_opened",
    "not_ready",
    "unusable",
    "cut_short",
]


class BenchFailure(Result):
    cause: Cause
    sentence: str = Field(description="What happened, and what to do.")


class BenchWorkload(Result):
    """Speeds can be compared only between results with the same `id`."""

    id: str
    version: int
    load: str = Field(description="arithmetic, bandwidth or mixed.")


class BenchForecast(Result):
    """Estimated from the three stepped minutes alone, for the load running flat out in the same room."""

    speed: Interval | None = Field(description="Units a second that can be held.")
    gpu_mhz: Interval | None = Field(description="The clock that can be held. Null if the clock cannot be read.")
    time_to_throttle_s: TimeInterval = Field(description="From a cool start. Null is not within two hours.")
    limit_source: str = Field(description="Of the temperature at which it throttles: learned, published or assumed.")


class BenchMeasurement(Result):
    """What the rest of a longer run showed, flat out."""

    speed: Interval | None = Field(description="Units a second over the run's last quarter.")
    gpu_mhz: Interval | None
    throttled: bool | None = Field(description="Null if nothing was read that could tell.")
    time_to_throttle_s: Interval | None = Field(
        description="From a cool start: estimated from the temperature at which it was seen to throttle."
    )
    settled: bool | None


class BenchFigure(Result):
    """One row, ready to show. A text is empty where there is no such figure."""

    id: Literal["peak_speed", "sustainable_speed", "sustainable_gpu_mhz", "time_to_throttle_s"]
    label: str
    text: str = Field(description="The three-minute answer, with its unit and interval.")
    basis: str = Field(description="Of `text`: measured, estimated or simulated.")
    later_text: str = Field(default="", description="What a longer run found.")
    check: str = Field(default="", description="How the three-minute answer did against that.")


class BenchResult(Document):
    """With a `failure` from before the steps were over, there are no figures at all."""

    id: str = Field(description="The run's id; the device's, if no run began.")
    run: str | None
    device: str
    name: str = Field(description="The device's.")
    model: str = ""
    started_at: float | None = None
    provenance: Provenance = "measured"
    workload: BenchWorkload | None = None
    renderer: str | None = Field(default=None, description="As WebGL names it.")
    duration_s: float = Field(default=0.0, description="How long the load ran.")
    sentence: str
    failure: BenchFailure | None = None
    peak_speed: Interval | None = Field(default=None, description="Units a second, flat out and cool.")
    forecast: BenchForecast | None = None
    measurement: BenchMeasurement | None = None
    figures: list[BenchFigure] = Field(default_factory=list)
    caveats: list[str] = Field(default_factory=list)
