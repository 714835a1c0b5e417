"""An agent's advice, as the host passes it on. docs/model.md explains each field."""

from __future__ import annotations

from pydantic import ConfigDict, Field

from heatsoak.results.base import Interval, Result


class _FromAnAgent(Result):
    """The agent may be older or newer than the host, so fields may be missing, and unknown ones are kept."""

    model_config = ConfigDict(extra="allow")


class Budget(_FromAnAgent):
    level: int | None = Field(default=None, description="The level to play now.")
    target_fps: float | None = Field(default=None, description="The frame rate target of that level.")
    steady_level: int | None = Field(default=None, description="The level that lasts to the horizon.")
    load_scale: float | None = Field(default=None, description="Multiplies the GPU's present work for a frame.")
    nx_load_scale: float | None = Field(default=None, description="The same watts, spent on NX instead.")
    gpu_cycles_per_frame: int | None = None
    margin: float | None = Field(default=None, description="The share of the sustainable cycles that is kept back.")
    calibrating: bool = False
    reason: str = ""


class Advice(_FromAnAgent):
    """Everything here is estimated."""

    forecast_c: dict[str, Interval | None] = Field(default={}, description="`temp_c`, by seconds ahead.")
    throttling: bool = False
    cause: str | None = Field(default=None, description="Why speed is being lost, if it is.")
    time_to_throttle_s: int | float | None = None
    limit_c: float | None = Field(default=None, description="The temperature from which this load loses speed.")
    limit_source: str | None = Field(default=None, description="stated, learned, published or assumed.")
    ambient_c: float | None = None
    sustainable: dict[str, Interval | None] = Field(default={}, description="What the device could hold, by series.")
    settles_at: dict[str, Interval | None] = Field(default={}, description="Where each series ends up at this load.")
    basis: str | None = Field(default=None, description="observed, extrapolated, prior or insufficient.")
    budget: Budget = Field(default_factory=Budget)
