"""What a run's charts draw."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.results.base import Result


class Line(Result):
    name: str | None = Field(default=None, description="Its series; null for a band.")
    band: tuple[str, str] | None = Field(default=None, description="The series of a band's low and high edges.")
    label: str
    colour: str | None = None
    width: float | None = None
    dash: Literal["dash", "dot"] | None = None
    step: bool = Field(default=False, description="The value holds until it changes.")
    spikes: bool = Field(default=False, description="Show the extremes of merged readings.")
    forecast: bool = False
    shift: float = Field(default=0, description="Seconds by which to draw a forecast later than it was made.")
    unless: str | None = Field(default=None, description="Leave it out if the run has this series.")


class Panel(Result):
    id: str
    title: str
    unit: str
    lines: list[Line]
    from_zero: bool = True
    short: bool = False
    sparse_runs_only: bool = Field(default=False, description="Draw it only for a run with little else to show.")
    in_report: bool = False
