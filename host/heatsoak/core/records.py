"""The plain values that pass between importers, the store, the analysis and the API."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

Floats = NDArray[np.float64]
Kind = Literal["agent", "log", "capture"]
State = Literal["live", "finished", "lost"]
Provenance = Literal["measured", "simulated"]

_GPU_SIZES = ("cores", "l2_slices", "bus_bytes", "nx_count")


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
class Note:
    """An event of kind `note`, with the number by which it is edited."""

    id: int
    t_s: float
    end_s: float | None
    text: str


@dataclass(frozen=True)
class ClockPair:
    """The device's clocks, read together at `t_s` of a run."""

    t_s: float
    boot_id: str
    raw_ns: int
    mono_ns: int
    boot_ns: int
    wall_ns: int

    @property
    def origin_ns(self) -> int:
        """Where `t_s` = 0 lies on the boot clock."""
        return self.boot_ns - round(self.t_s * 1e9)


@dataclass(frozen=True)
class StartClocks:
    """The device's clocks at a capture's time zero, in nanoseconds; None where the recorder does not say."""

    raw_ns: int
    mono_ns: int | None = None
    boot_ns: int | None = None
    wall_ns: int | None = None


@dataclass(frozen=True)
class DeviceRecord:
    id: str
    name: str
    model: str = ""
    simulated: bool = False
    last_seen: float | None = None
    facts: dict[str, Any] = field(default_factory=dict)


class AgentMeta(TypedDict, total=False):
    """What an agent may say about its run."""

    name: str
    tags: dict[str, str]
    package: str
    hz: float
    target_fps: float
    levels: int
    limit_c: float
    ambient_c: float
    #: How long the run was meant to last.
    planned_s: float
    throughput_unit: str
    device_kind: str
    agent_version: str
    #: What each source found out about the device. Sources add keys freely.
    facts: dict[str, Any]


class Placing(TypedDict):
    """How a capture was lined up with its run."""

    method: str
    uncertainty_s: float | None
    note: str


class RunMeta(AgentMeta, total=False):
    """What is known about a run beside its readings. The keys declared here are the host's: no agent can set them."""

    # An agent or an archive of another release may have keys that this one does not know.
    __pydantic_config__ = {"extra": "allow"}  # type: ignore[misc]  # noqa: RUF012

    #: Why the agent ended the run.
    end: str
    #: How far the device's wall clock was ahead of the host's, if the run is dated by the host's.
    clock_error_s: float
    #: When raw values expired, and the `t_s` up to which they did.
    raw_expired_at: float
    raw_expired_to_s: float
    #: Of a log: its file's name, and what its import assumed.
    file: str
    notes: list[str]
    #: Of a capture: its kind, its counters' units, and how it was placed.
    format: str
    units: dict[str, str]
    alignment: Placing


@dataclass(frozen=True)
class Run:
    """A stretch of readings from one device. A capture is a run too, placed in its `parent` at `offset_s`."""

    id: str
    device: str
    kind: Kind = "agent"
    state: State = "finished"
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
    meta: RunMeta = field(default_factory=RunMeta)

    @property
    def workload(self) -> str:
        """What was running: the `scene` tag, or else the app. Empty if neither is known."""
        return str(self.tags.get("scene") or self.meta.get("package") or "")

    @property
    def provenance(self) -> Provenance:
        return "simulated" if self.simulated else "measured"

    @property
    def facts(self) -> dict[str, Any]:
        """Whatever its agent or its archive said, so no value's type can be relied on."""
        return facts if isinstance(facts := self.meta.get("facts"), dict) else {}

    @property
    def gpu_facts(self) -> dict[str, Any]:
        """Those of its Mali GPU, without a `product` that is not text or a size that no GPU has."""
        gpu = self.facts.get("mali")
        return {name: value for name, value in gpu.items() if _is_sound(name, value)} if isinstance(gpu, dict) else {}

    @property
    def estimated(self) -> set[str]:
        """The series that its agent estimated, and did not read."""
        names = self.facts.get("estimated")
        return {name for name in names if isinstance(name, str)} if isinstance(names, list) else set()


def _is_sound(name: str, value: object) -> bool:
    if name in _GPU_SIZES:
        return isinstance(value, int | float) and 0 <= value < 10_000
    return name != "product" or isinstance(value, str)
