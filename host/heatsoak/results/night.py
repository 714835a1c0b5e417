"""A night: the runs that a plan asks for, and what has become of each."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.results.base import Document, Result
from heatsoak.results.summary import Summary

#: `failed` is the app's doing: a crash, an ANR or a hang. `invalid` has a run that cannot be judged, `missing` none.
CellState = Literal["waiting", "cooling", "running", "done", "failed", "invalid", "missing"]
#: `interrupted` covers a night whose process was killed, too. The same command carries it on.
NightState = Literal["running", "ended", "interrupted"]


class NightCell(Result):
    """One run of one scene and variant on one phone."""

    device: str = Field(description="The phone's id; empty if it has never been seen.")
    phone: str = Field(description="Its name, or its serial if it has never been seen.")
    serial: str
    model: str = Field(description="Empty if the phone has never been seen.")
    scene: str
    variant: str = Field(description="Empty if the plan has no variants.")
    repeat: int = Field(description="Counted from 1.")
    tags: dict[str, str] = Field(description="Those that the plan gives its run.")
    planned_s: float
    state: CellState = "waiting"
    why: str = Field(default="", description="A clause that says why it is failed, invalid or missing.")
    run: str | None = None
    crashes: int | None = Field(default=None, description="Null until its run has ended.")
    hangs: int | None = Field(default=None, description="ANRs included. Null also if no frames were read.")
    figures: dict[str, float] = Field(default_factory=dict, description="The headline metrics of a valid run.")

    @property
    def title(self) -> str:
        repeat = f"repeat {self.repeat}" if self.repeat > 1 else ""
        return ", ".join(filter(None, (self.phone, self.scene, self.variant, repeat)))


class ReportOptions(Result):
    """What to ask /v1/builds/report, to judge a night as its plan does."""

    baseline: str = "previous"
    allow_crashes: int = 0
    allow_hangs: int = 0
    min_duration_s: float | None = Field(default=None, description="Null for the usual length.")


class NightHeading(Document):
    id: str
    name: str
    started_at: float = Field(description="Unix time, by the clock of the machine that ran the plan.")
    tag_sets: list[dict[str, str]] = Field(description="Each different set of tags that its cells have.")


class Night(NightHeading):
    state: NightState = "running"
    updated_at: float = Field(description="A running night is written at least once a minute.")
    expected_s: float = Field(description="How long it should take, cooling included (estimated).")
    plan_digest: str = Field(description="Tells whether a plan is still the one that began this night.")
    report: ReportOptions = Field(default_factory=ReportOptions)
    cells: list[NightCell] = Field(description="Each phone's in the order in which they run.")


class SoakResult(Result):
    """One phone's, from a soak with no plan."""

    id: str
    name: str
    serial: str
    run: str | None
    state: CellState
    why: str
    ended: str | None = Field(description="Why it ended, unless an error ended it.")
    error: str | None
    summary: Summary | None
