"""NX's activity in a stretch of a run."""

from __future__ import annotations

from pydantic import Field

from heatsoak.core.records import Provenance
from heatsoak.results.base import Result


class NxFigure(Result):
    id: str
    label: str
    value: float
    unit: str
    text: str
    source: str


class GraphTimes(Result):
    """The times are null for work on a queue that allows no timestamps."""

    id: str
    count: int
    source: str
    mean_ms: float | None = None
    p95_ms: float | None = None
    wait_ms: float | None = None


class DetailWindow(Result):
    from_s: float
    to_s: float


class Stall(Result):
    name: str
    share: float


class Operation(Result):
    """One on shader cores has no cycles, since the statistics cover only NX."""

    id: str
    labels: list[str]
    placement: str
    cycles: int | None = None
    instances: int | None = None
    share: float | None = None
    units: dict[str, float] = Field(default={}, description="Each unit's active share. They overlap.")
    main_stall: Stall | None = None


class OperationsTable(Result):
    name: str
    gpu: str
    mode: int
    source: str
    cycles: int
    stalls: dict[str, float]
    rows: list[Operation]
    notes: list[str]


class Lead(Result):
    topic: str
    text: str
    source: str


class NxActivity(Result):
    run: str
    from_s: float
    to_s: float
    provenance: Provenance
    accelerators: int | None
    counters: list[NxFigure]
    frames: list[NxFigure]
    queue: list[NxFigure]
    graphs: list[GraphTimes]
    windows: list[DetailWindow]
    group_by: str
    operations: list[OperationsTable]
    leads: list[Lead]
    notes: list[str]
    missing: dict[str, str] = Field(description="Why each empty part is empty.")
