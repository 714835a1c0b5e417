"""Runs, or groups of runs, held against the first."""

from __future__ import annotations

from pydantic import Field

from heatsoak.core.change import Verdict
from heatsoak.results.base import Result
from heatsoak.results.summary import MetricName


class ComparedSide(Result):
    id: str = Field(description="Its newest run.")
    name: str
    device: str
    simulated: bool
    verdict: str
    repeats: list[str] = Field(description="The ids of all its runs.")


class Value(Result):
    value: float | None = Field(description="Null for a time to throttle that was not reached.")
    low: float | None
    high: float | None
    text: str
    interval: str


class Difference(Result):
    value: float | None = Field(description="Null where only a bound is known, which `text` gives.")
    low: float | None = None
    high: float | None = None
    share: float | None = None
    verdict: Verdict
    text: str
    verdict_text: str


class ComparedMetric(MetricName):
    """Each list has an entry for each side."""

    values: list[Value | None]
    texts: list[str] = Field(description="What to show for each value, even a null one: 'not reached', or nothing.")
    differences: list[Difference | None]
    headline: bool


class ComparedPair(Result):
    """The runs of one model and scene, where the sides hold several."""

    id: str
    model: str
    scene: str
    metrics: list[ComparedMetric] = Field(description="The headline metrics alone.")


class Comparison(Result):
    sentence: str = Field(description="The answer.")
    runs: list[ComparedSide]
    warnings: list[str]
    uncertainty: str = Field(description="What the intervals cover.")
    metrics: list[ComparedMetric]
    pairs: list[ComparedPair]
