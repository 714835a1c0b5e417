"""The budget table, which a game ships without the agent. docs/shipping.md explains it."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.results.base import Interval, Result

Provenance = Literal["estimated", "simulated"]

#: With these values of `no_level`, the lightest level is the best choice. With any other, the level is not known.
TOO_HOT = "The CPU's load alone is too much for this room."
NOTHING_LASTS = "Not even level 0 is sure to last. Add a lighter level, or lower the frame rate target."


class BudgetRow(Result):
    """What a typical unit can hold, in one room and for one length of session."""

    ambient_c: int
    horizon_s: int | None = Field(description="Null is without end.")
    too_hot: bool = Field(description="No GPU load can be held beside the rest of the app's, so there is no budget.")
    level: int | None = Field(default=None, description="The heaviest that is known to last.")
    no_level: str | None = Field(default=None, description="Why there is no level, and what to run to get one.")
    target_fps: float | None = Field(default=None, description="That of the level.")
    load_scale: float | None = Field(default=None, description="Multiplies the GPU work of the measured level.")
    gpu_cycles_per_frame: int | None = None
    gpu_mhz: Interval | None = Field(default=None, description="The highest clock of a fully busy GPU.")
    power_w: Interval | None = None
    fps: Interval | None = None
    throughput: Interval | None = None

    @property
    def level_to_play(self) -> int | None:
        """Where no level lasts, the lightest comes nearest. None if the level is not known."""
        return 0 if self.no_level in (TOO_HOT, NOTHING_LASTS) else self.level


class SceneBudgets(Result):
    id: str
    run: str = Field(description="The newest run that played it, which gives its load.")
    target_fps: float | None
    levels: int | None
    measured_level: int | None
    level_headroom: list[float] | None = Field(
        description="For each level, lightest first, the getThermalHeadroom value from which it loses frames."
    )
    budgets: list[BudgetRow]
    caveats: list[str] = Field(description="What makes its rows less sure, and what to run about it.")


class AppBudgets(Result):
    """Its own fields are those of its heaviest scene."""

    id: str
    target_fps: float | None
    levels: int | None
    measured_level: int | None
    budgets: list[BudgetRow]
    scenes: list[SceneBudgets] = Field(description="The heaviest is first.")


class ModelBudgets(Result):
    id: str = Field(description="Android's Build.MODEL.")
    chip: str | None = Field(description="Android's Build.SOC_MODEL, or the board's platform before Android 12.")
    units: int
    runs: int
    limit_learned: bool = Field(description="False if no unit was seen to throttle.")
    headroom: Interval | None = Field(description="The getThermalHeadroom value at which it starts to lose speed.")
    no_headroom: str | None = Field(description="Why that is not known.")
    apps: list[AppBudgets]


class ChipFallback(Result):
    """For a model that is not in the table: which model with the same chip can hold the least of this app."""

    id: str
    app: str
    model: str


class BudgetTable(Result):
    format: Literal["heatsoak-budgets"] = "heatsoak-budgets"
    version: int = 1
    provenance: Provenance
    models: list[ModelBudgets]
    chips: list[ChipFallback]
