"""What bounds an interval of a run or capture."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from heatsoak.core.records import Provenance
from heatsoak.results.base import Result

QueueKind = Literal["fragment", "non-fragment", "neural"]
#: `gpu` stands for a queue that cannot be told.
Bound = Literal["vsync", "cpu", "gpu", "idle", "unknown", QueueKind]


@dataclass(frozen=True)
class Number:
    label: str
    value: float
    unit: str
    #: The value and unit, ready to show.
    text: str


@dataclass(frozen=True)
class Finding:
    id: str
    title: str
    text: str
    numbers: list[Number] = field(default_factory=list)


@dataclass(frozen=True)
class Thresholds:
    """All are shares. docs/counters.md says what each decides."""

    gpu_busy: float
    gpu_idle: float
    at_cap: float
    queue_overlap: float
    unit_busy: float
    memory_stall: float
    cores_idle: float
    core_starved: float
    change: float


class Explanation(Result):
    run: str
    #: The first and the last reading that were used.
    from_s: float | None
    to_s: float | None
    #: The interval was too short to hold readings of its own, so those on either side of it were used.
    widened: bool
    bound: Bound
    #: The unit to look at first, if one stands out.
    unit: str | None
    #: The bound comes first.
    findings: list[Finding]
    provenance: Provenance
    #: The series that were estimated, not read.
    estimated: list[str]
    thresholds: Thresholds
