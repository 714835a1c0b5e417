"""A stored capture, the state that it was taken in, and two captures side by side."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.core.change import Verdict
from heatsoak.core.records import Placing
from heatsoak.results.base import Document, Result

Warmth = Literal["cold", "warming", "hot", "throttled", "unknown"]
ClockBasis = Literal["measured", "estimated", "lower bound"]
RowKind = Literal["pace", "clock", "work", "counter", "span"]


class ThermalState(Result):
    sentence: str = ""
    state: Warmth = "unknown"
    temp_c: float | None = None
    gpu_mhz: float | None = None
    gpu_mhz_basis: ClockBasis | None = None
    sustainable_mhz: float | None = Field(
        default=None, description="The model's estimate; without one, what the run sustained once throttled."
    )
    sustainable_basis: ClockBasis | None = None
    over_sustainable: float | None = None


class CounterAgreement(Result):
    name: str
    capture: float
    agent: float
    ratio: float | None
    agrees: bool


class Agreement(Document):
    """Whether the agent and a capture counted the same."""

    sentence: str
    agrees: bool | None = None
    counters: list[CounterAgreement] = Field(default_factory=list)


class CaptureView(Result):
    id: str
    name: str
    simulated: bool
    parent: str | None
    offset_s: float | None
    duration_s: float
    alignment: Placing | None
    thermal: ThermalState
    agreement: Agreement
    warnings: list[str]
    series: list[str]
    units: dict[str, str]


class ComparedCapture(Result):
    id: str
    name: str
    frames_from: str
    thermal: ThermalState


class CaptureRow(Result):
    name: str
    kind: RowKind = Field(description="A span is a pass, kernel or graph.")
    unit: str
    a: float
    b: float
    change: float | None = Field(description="The share by which b exceeds a; `low` to `high` is its 90% interval.")
    low: float | None
    high: float | None
    verdict: Verdict
    a_text: str
    b_text: str
    change_text: str
    interval_text: str


class CaptureComparison(Result):
    sentence: str
    per: Literal["frame", "second"]
    captures: list[ComparedCapture]
    rows: list[CaptureRow]
    warnings: list[str]

    def moved_most(self, kind: RowKind) -> list[CaptureRow]:
        """The top three: counters by their share of change, and spans by the time that they gained or lost."""
        moved = [row for row in self.rows if row.kind == kind and row.verdict == "differs"]
        return sorted(moved, key=lambda row: -abs(row.b - row.a if kind == "span" else row.change or 1))[:3]
