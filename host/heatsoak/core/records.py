"""The plain values that pass between importers, the store, the analysis and the API."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Column:
    """One series on its own rising time axis. What was not read has no row: there is no NaN."""

    t_s: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.t_s)

    def between(self, from_s: float | None, to_s: float | None) -> Column:
        start = 0 if from_s is None else np.searchsorted(self.t_s, from_s, "left")
        stop = len(self) if to_s is None else np.searchsorted(self.t_s, to_s, "right")
        return Column(self.t_s[start:stop], self.values[start:stop])


@dataclass(frozen=True)
class Envelope:
    """A series thinned into buckets. `low` and `high` keep the spikes; an empty bucket has no row."""

    t_s: Floats
    mean: Floats
    low: Floats
    high: Floats
    #: The width of a bucket; 0 when these are the readings themselves.
    bucket_s: float


@dataclass(frozen=True)
class Event:
    """Something that happened at `t_s`, or from then to `end_s`.

    Kinds: `marker` (the app's or a user's), `state` (screen, plug, foreground app…), `advice` (it changed; the text is
    the reason), `gap` (data is missing; the text is the cause), `excluded` (left out of verdicts and fits: a crash, the
    background, a profiler), `span` (work on `data["track"]`), `warning`, and `note`.
    """

    t_s: float
    kind: str
    text: str
    end_s: float | None = None
    data: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ClockPair:
    """The device's clocks, read together at `t_s` of a run."""

    t_s: float
    boot_id: str
    raw_ns: int
    mono_ns: int
    boot_ns: int
    wall_ns: int


@dataclass(frozen=True)
class DeviceRecord:
    id: str
    name: str
    model: str = ""
    simulated: bool = False
    last_seen: float | None = None
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """A stretch of readings from one device. A capture is a run too, placed in its `parent` at `offset_s`."""

    id: str
    device: str
    kind: Literal["agent", "log", "capture"] = "agent"
    state: Literal["live", "finished", "lost"] = "finished"
    name: str = ""
    simulated: bool = False
    #: Unix time of `t_s` = 0.
    started_at: float = 0.0
    duration_s: float = 0.0
    #: Readings stored.
    samples: int = 0
    tags: dict[str, str] = field(default_factory=dict)
    pinned: bool = False
    parent: str | None = None
    offset_s: float | None = None
    #: What the agent or importer said about the run: `package`, `target_fps`, `limit_c`, `ambient_c`, `facts`…
    meta: dict[str, Any] = field(default_factory=dict)
