"""The build report: each model and scene of a build, against its baseline."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.core.records import Provenance
from heatsoak.results.base import Document, Result
from heatsoak.results.captures import CaptureRow, Warmth
from heatsoak.results.summary import MetricName

#: Worst first.
CellOutcome = Literal["failed", "regressed", "invalid", "missing", "no_baseline", "improved", "unchanged"]
#: `warmer` is worse by no more than the temperature accounts for, with work that is no heavier. `unclear` is the same
#: where the work was not measured. `level` is a frame's cost that went the way of the app's own quality level.
Movement = Literal["worse", "unclear", "warmer", "level", "better", "same"]


class Cause(Result):
    kind: Literal["gpu_work", "cpu_work", "room", "start", "cap", "unknown"]
    text: str


class CellMetric(MetricName):
    marker: str = Field(default="", description="The scene within the runs that it is of; empty for the whole.")
    value: float | None = Field(description="The mean of the cell's valid runs; null if it was not reached.")
    text: str
    baseline: float | None = None
    baseline_text: str = ""
    limit: float | None = Field(default=None, description="The worst value that is not a regression.")
    share: float | None = Field(default=None, description="The change, as a share of the baseline.")
    change_text: str = ""
    movement: Movement | None = Field(default=None, description="Null if there is no baseline for it.")


class CellRun(Result):
    id: str
    name: str
    device: str
    label: str = Field(description="Its phone, and which of that phone's runs it is. `why` calls it this.")
    verdict: str


class CapturePair(Result):
    """A capture of the baseline and one of this build, taken in the same thermal state."""

    state: Warmth
    baseline: str
    capture: str
    sentence: str
    moved: list[CaptureRow] = Field(description="The passes, graphs and counters that moved most.")
    text: str = Field(description="`moved`, as a sentence.")
    warnings: list[str]


class BuildCell(Result):
    id: str
    model: str
    scene: str
    variant: str
    provenance: Provenance
    outcome: CellOutcome
    what: str = Field(default="", description="The figures that moved.")
    why: str = Field(default="", description="The cause of the outcome, and whatever else went wrong in the cell.")
    causes: list[Cause] = Field(default_factory=list, description="Of a regression.")
    metrics: list[CellMetric] = Field(default_factory=list)
    runs: list[CellRun] = Field(default_factory=list)
    baseline_runs: list[str] = Field(default_factory=list, description="Newest first.")
    captures: list[CapturePair] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)


class BuildReport(Document):
    sentence: str
    build: str = Field(description="The tags that chose its runs.")
    baseline: list[str] = Field(description="As it was asked for.")
    baseline_text: str = Field(description="The builds that it turned out to hold; empty if it held no run.")
    exit_code: Literal[0, 1, 3] = Field(
        description="1 if a cell regressed or failed; else 3 if one is invalid or missing."
    )
    cells: list[BuildCell] = Field(description="Worst first.")
    warnings: list[str] = Field(description="Those that hold for every cell with a baseline.")
