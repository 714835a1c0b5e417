"""A device's profile, what-if answers and calibrations. docs/profiles.md explains them."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.results.advice import Advice
from heatsoak.results.base import Interval, Result, Worded
from heatsoak.results.budgets import BudgetRow
from heatsoak.results.budgets import Provenance as Provenance

Choice = Literal["excluded", "included", "reset"]


class ProfileFigure(Worded):
    id: str
    unit: str
    value: float
    low: float | None = None
    high: float | None = None


class CurvePoint(Result):
    speed: float
    temp_c: float
    low_c: float | None = None
    high_c: float | None = None


class GovernorChart(Result):
    """The speed that can be sustained is where the two lines meet. Both are estimated; the marks were observed."""

    sentence: str
    label: str = Field(description="What `speed` is.")
    unit: str
    source: str = Field(description="Of the curve: learned, published or assumed.")
    ambient_c: float = Field(description="The room of the heat line. Another room moves it by as many degrees.")
    curve: list[CurvePoint] = Field(description="The temperature up to which the governor allows each speed.")
    heat_line: list[CurvePoint] = Field(description="The temperature at which each speed would end, with this app.")
    meets_at: CurvePoint | None = Field(description="Null if the top speed can be held, or none can.")
    allowed: list[CurvePoint] = Field(description="The hottest at which a speed was seen to run.")
    denied: list[CurvePoint] = Field(description="The coolest at which a cap was seen.")


class RoomRow(Result):
    room: str
    cells: list[Worded] = Field(description="The same columns in every row. What is not known has no text.")


class AppProfile(Result):
    id: str
    name: str = Field(description="The id, or words for an app that was not named.")
    level: int | None
    target_fps: float | None
    gpu_cycles_per_frame: int | None
    sustainable: list[BudgetRow]
    rooms: list[RoomRow] = Field(description="Some of `sustainable`, as a table to show.")
    notes: list[str]
    governor: GovernorChart | None = Field(description="Null if nothing shows the speed.")


class ProfileRun(Result):
    id: str
    name: str | None
    app: str
    used: bool
    choice: Choice | None
    ambient_stated: bool
    reason: str | None = Field(description="Why it is left out.")
    seconds: float | None
    room_c: float | None
    error_c: float | None = Field(description="How closely the fitted equations follow its temperature.")
    note: str = Field(description="Its room and error in words, or else the reason.")


class DeviceProfile(Result):
    id: str
    name: str
    model: str | None
    provenance: Provenance
    source: Literal["own", "model"] | None = Field(description="Whose runs it rests on; null if there is no profile.")
    sentence: str
    fitted_at: float | None
    sensor: str | None
    figures: list[ProfileFigure]
    apps: list[AppProfile]
    runs: list[ProfileRun]


class TimeInterval(Result):
    """Null is "not within the session"."""

    value: float | None
    low: float | None
    high: float | None


class Prediction(Result):
    """At the session's end, averaged over the governor's swings. A series that the run did not show is null."""

    throttle_chance: float
    time_to_throttle_s: TimeInterval
    fps: Interval | None
    throughput: Interval | None
    gpu_mhz: Interval | None
    temp_c: Interval
    power_w: Interval | None
    load_scale: Interval | None = Field(description="The most GPU work that lasts, as a multiple of the run's.")


class Conditions(Result):
    warmer_c: float
    ambient_c: float
    ambient_stated: bool = Field(description="False if the run's own room is an estimate.")
    minutes: float | None
    gpu_work: float


class WhatIfFigure(Worded):
    unchanged: Worded | None = Field(description="The same of `as_run`, if the question changes anything.")


class WhatIf(Result):
    run: str
    provenance: Provenance
    sentence: str
    question: Conditions
    answer: Prediction
    as_run: Prediction = Field(description="The same content in the same room, without end.")
    figures: list[WhatIfFigure]
    runs: int = Field(description="How many runs stand behind it.")
    caveats: list[str]


class Calibrated(Result):
    id: str
    run: str | None
    provenance: Provenance
    mode: Literal["stepped", "passive"]
    sentence: str
    advice: Advice | None
