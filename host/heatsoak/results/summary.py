"""A run's verdict and figures. docs/metrics.md defines each."""

from __future__ import annotations

import math
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, field_validator

from heatsoak.core.change import Better
from heatsoak.core.records import Provenance
from heatsoak.results.base import Document, Interval, Result
from heatsoak.results.soak import Ending


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


#: Null where it is not known, and where absurd readings made it overflow.
Number = Annotated[float | None, AfterValidator(_finite)]
Outcome = Literal["throttled", "held", "dropped", "unknown", "too_short"]


class Stretch(Result):
    from_s: float
    to_s: float


class Excluded(Stretch):
    reason: str


class Temperatures(Result):
    start_c: Number
    max_c: Number
    end_c: Number
    limit_c: Number
    ambient_c: Number
    on_case: bool | None = Field(description="Whether the sensor is on the skin or the battery, and not on a die.")


class Plug(Result):
    state: Literal["battery", "charger", "mixed", "unknown"]
    charging_s: Number = None
    spans: list[tuple[float, float]] = Field(default_factory=list)


class Frames(Result):
    """The fields from `count` on need each frame's time, and are null where `source` is `fps`."""

    source: Literal["frames", "fps"]
    mean_fps: Number
    median_fps: Number
    fps_stability: Number = None
    fps_variability: Number = None
    drops_per_hour: Number = None
    count: int | None = None
    coverage: Number = Field(default=None, description="The share of the time whose frames were seen.")
    p90_fps: Number = None
    p99_fps: Number = None
    low_1pct_fps: Number = None
    jank_per_10min: Number = None
    big_jank_per_10min: Number = None
    stutter_share: Number = None
    slow_share_20fps: Number = None
    slow_share_30fps: Number = None
    slow_session: bool | None = None


class Energy(Result):
    power_w: Number = None
    mj_per_frame: Number = None
    mj_per_unit: Number = None
    battery_hours: Number = None
    withheld: str | None = Field(default=None, description="Why there are no figures, if a charger is the cause.")


class ForecastSkill(Result):
    count: int
    error_c: Number
    persistence_error_c: Number = Field(description="The error of forecasting that the temperature stays as it is.")
    coverage: Number = Field(description="The share of truths within the 90% band.")


class AgentCost(Result):
    cpu_util: Number
    rss_mib: Number


class Completeness(Result):
    share: float
    gaps: int
    longest_gap_s: Number


class Drop(Result):
    """A lasting fall in the rate that is not throttling."""

    t_s: float
    cause: str | None


class Failure(Result):
    kind: Literal["crash", "hang", "anr"]
    t_s: float
    duration_s: float | None = Field(default=None, description="How long no frame came.")
    text: str


class Work(Result):
    """What a frame cost over the whole run, or a unit of `throughput` where that is the headline."""

    per: Literal["frame", "unit"]
    gpu_cycles: Interval | None = None
    gpu_cycles_from: Literal["counters", "clock and load"] | None = None
    queues: dict[str, float] = Field(default_factory=dict, description="Active cycles of each of the GPU's queues.")
    units: dict[str, float] = Field(default_factory=dict, description="Busy cycles of each unit of a shader core.")
    cpu_ms: Interval | None = Field(default=None, description="Busy CPU time.")
    cpu_ms_of: Literal["the app", "the mean core"] | None = None
    cpu_load: Number = Field(default=None, description="The mean load that `cpu_ms` comes from.")
    cpu_mhz: Number = Field(default=None, description="The mean clock at which that time was spent.")


class Caps(Result):
    """The limits in force over the sustained stretch."""

    gpu_mhz: Number = None
    cpu_mhz: Number = None
    fps: Number = Field(default=None, description="The frame cap at which the rate sat, if it sat at one.")


class Scene(Result):
    """Every stretch that a marker of this name began, taken together."""

    id: str
    from_s: float = Field(description="When it first began.")
    duration_s: float
    visits: int
    fps: Number = None
    throughput: Number = None
    low_1pct_fps: Number = None
    jank_per_10min: Number = None
    frame_gpu_cycles: Number = None
    power_w: Number = None
    max_temp_c: Number = None
    throttled_share: Number = None


class Stamp(Result):
    """What a stored summary was worked out from. It is stale once any of this changes."""

    run: tuple[str, int, float, int] = Field(description="The state, readings, length, and a checksum of `meta`.")
    exclusions: int
    #: Crashes, markers and the like can be recorded after the run's last reading.
    events: int = 0
    ending: Ending | None = None


class Findings(Document):
    """A summary without its stamp. Fields with defaults came with version 2."""

    VERSION: ClassVar[int] = 2
    v: int = 2

    verdict: str
    caveats: list[str]
    outcome: Outcome
    valid: bool
    invalid: list[str] = Field(description="Why the run counts in no gate, baseline or trend.")
    live: bool
    provenance: Provenance
    estimated: list[str] = Field(description="The series that were estimated, not read.")
    duration_s: float
    analysed_s: float = Field(description="The length, less what is excluded.")
    headline: str | None = Field(description="The series that the verdict is about.")
    clock: str | None
    throttled: bool | None = Field(description="Null if nothing was read that could tell.")
    time_to_throttle_s: Number
    throttle_evidence: str | None
    time_throttled_s: Number
    throttled_spans: list[tuple[float, float]]
    settled: bool | None
    sustained_window: Stretch | None
    sustained: dict[str, Interval] = Field(description="What this run held over its last quarter, by series.")
    peak: dict[str, Number] = Field(description="The best minute, by series.")
    sustained_over_peak: Number
    stability: Number
    drop: Drop | None
    temperature: Temperatures
    plug: Plug
    excluded: list[Excluded]
    frames: Frames | None
    energy: Energy
    level_changes_per_hour: Number
    forecast_skill: dict[str, ForecastSkill] = Field(description="By seconds ahead.")
    agent_cost: AgentCost | None
    completeness: Completeness
    ending: Ending | None = Field(default=None, description="Null while the run goes on.")
    crashes: int | None = Field(default=None, description="Null if nothing watched the app.")
    hangs: int | None = Field(default=None, description="ANRs included. Null if no frames were read.")
    failures: list[Failure] = Field(default_factory=list, description="The crashes and hangs, up to the first 200.")
    frame_gpu_cycles: Interval | None = None
    work: Work | None = None
    caps: Caps = Field(default_factory=Caps)
    scenes: list[Scene] = Field(default_factory=list)
    throughput_unit: str | None = Field(default=None, description="Such as `tokens/s`.")

    @field_validator("sustained", mode="before")
    @classmethod
    def _without_overflows(cls, sustained: dict[str, object]) -> dict[str, object]:
        """Version 1 kept a figure that overflowed, as null."""
        return {name: one for name, one in sustained.items() if not isinstance(one, dict) or None not in one.values()}


class Summary(Findings):
    stamp: Stamp | None = None


class MetricName(Result):
    id: str
    label: str
    unit: str
    better: Better


class Figure(MetricName):
    """A metric ready to show. Show `text` and `interval` as they are, so that every surface words it alike."""

    value: float | None = Field(description="Null for a time to throttle that was not reached.")
    low: float | None
    high: float | None
    text: str
    interval: str = Field(description="Empty where there is none.")
    headline: bool = Field(description="Whether it is one of the few to show first.")


class Text(Result):
    label: str
    text: str


class SceneRow(Result):
    id: str
    cells: list[Text] = Field(description="The same labels in every row.")


class ShownSummary(Summary):
    figures: list[Figure]
    scene_rows: list[SceneRow] = Field(description="`scenes`, ready to show.")
