"""The types of the doctor's document. Import it only under TYPE_CHECKING, since `typing` costs memory."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

from heatsoak_agent.sources.facts import Facts, Health

SignalState = Literal["working", "denied", "absent"]


class SourceHealth(Health):
    id: str


class Signal(TypedDict):
    #: The series.
    id: str
    #: "working" with no value means that there is nothing to read just now, as when no app is drawing.
    state: SignalState
    value: float | None
    source: str | None
    cost_ms: float | None
    #: Both are filled whenever there is no value.
    reason: str
    remedy: str


class Answer(TypedDict):
    id: str
    question: str
    supported: bool
    reason: str


class Finding(TypedDict):
    id: str
    text: str


#: `from` is the file that the options were read from.
Kernel = TypedDict("Kernel", {"from": str | None, "options": dict[str, str]})


class Interval(TypedDict):
    value: float
    low: float
    high: float


class OverheadFigure(TypedDict):
    id: str
    full: float
    minimal: float
    added: Interval


class Overhead(TypedDict):
    seconds: float
    hz: float
    figures: list[OverheadFigure]


class Document(TypedDict):
    v: int
    #: The kind of `Device`.
    kind: str
    device: Facts
    sources: list[SourceHealth]
    signals: list[Signal]
    answers: list[Answer]
    findings: list[Finding]
    #: Only the `doctor` command adds these two.
    kernel: NotRequired[Kernel]
    overhead: NotRequired[Overhead]
