"""The fleet, one device, and devices' tokens."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from heatsoak.core.records import State
from heatsoak.results.advice import Advice
from heatsoak.results.base import Result
from heatsoak.results.runs import AsSent, SourceHealth

Level = Literal["not_recording", "lost", "silent", "throttling", "blind", "warming", "fine", "idle"]


class ExaminedSource(SourceHealth, total=False):
    id: str


class ExaminedSignal(ExaminedSource, total=False):
    """A series, by its name as `id`."""

    value: float | None
    source: str | None


class ExaminedQuestion(TypedDict, total=False):
    id: str
    question: str
    supported: bool
    reason: str


class ExaminedFinding(TypedDict, total=False):
    id: str
    text: str


class Examination(TypedDict, total=False):
    """What works on the device, what does not, and what to do about it."""

    v: int
    kind: str
    device: dict[str, Any]
    sources: list[ExaminedSource]
    signals: list[ExaminedSignal]
    answers: list[ExaminedQuestion]
    findings: list[ExaminedFinding]


class Trouble(Result):
    level: Level = Field(description="From the worst, `not_recording`, to `idle`.")
    text: str
    rank: int = Field(description="The device's place in the fleet, from 0 for the one in most trouble.")


class LiveTexts(Result):
    """`latest` and `advice` as a page shows them. What is not known is null."""

    temperature: str | None
    headroom: str | None = None
    clock: str | None
    sustainable_clock: str | None = None
    rate: str | None
    throttles: str


class Device(Result):
    id: str
    name: str
    model: str
    simulated: bool
    last_seen: float | None = Field(description="Unix time, by the host's clock, of its last batch.")
    age_s: float | None = Field(description="Seconds since `last_seen`.")
    run: str | None = Field(description="Its newest agent run.")
    state: State | None = Field(description="That run's state.")
    live_run: str | None
    latest: dict[str, float] = Field(description="That run's newest reading. A series that it lacks is left out.")
    latest_age_s: float | None = Field(description="The age of each value in `latest`; more than `age_s` in a backlog.")
    stale: str | None = Field(
        description="The age in words, once `latest` and `advice` no longer describe the present."
    )
    trouble: Trouble
    texts: LiveTexts
    advice: Advice | None
    health: AsSent[dict[str, SourceHealth] | None] = Field(description="The state of each of the agent's sources.")


class DeviceDetail(Device):
    facts: dict[str, Any] = Field(description="What the agent's sources found out. Each source adds its own keys.")
    missing: AsSent[dict[str, str]] = Field(description="Why each absent series is absent.")
    doctor: AsSent[Examination | None] = Field(description="As `heatsoak-agent doctor --json` prints it.")


class DeviceAdvice(Advice):
    age_s: float | None = Field(description="Seconds since the device's last batch.")
    run: str | None
    live: bool
    simulated: bool


class Token(Result):
    id: str
    device: str = Field(description="The id of the device whose open runs it may write.")
    device_name: str
    created_at: float


class NewToken(Token):
    token: str = Field(description="The secret. The host keeps only its hash, so it cannot be shown again.")
