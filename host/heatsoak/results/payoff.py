"""Whether a neural feature pays: on against off, at thermal equilibrium."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.core.records import Provenance
from heatsoak.results.base import Result
from heatsoak.results.comparison import Difference, Value
from heatsoak.results.summary import MetricName

Answer = Literal["yes", "no", "mixed", "same", "unknown"]


class ClosingStretch(Result):
    id: str = Field(description="The run.")
    from_s: float | None = None
    to_s: float | None = None


class PayoffSide(Result):
    name: str
    provenance: Provenance
    runs: list[ClosingStretch]


class SourcedValue(Value):
    source: str | None


class PayoffMetric(MetricName):
    on: SourcedValue | None
    off: SourcedValue | None
    difference: Difference | None


class Payoff(Result):
    on: PayoffSide
    off: PayoffSide
    nx_use_differs: bool
    answer: Answer
    at_equilibrium: bool
    sentence: str
    details: list[str]
    metrics: list[PayoffMetric]
    warnings: list[str]
    notes: list[str]
