"""A capture as every reader delivers it. Times count from its start on `CLOCK_MONOTONIC_RAW`, and may be negative."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from heatsoak.captures.losses import Losses
from heatsoak.captures.samples import IMPOSSIBLE_TIME, MAX_NS, Samples, in_time_order
from heatsoak.captures.spool import Spool
from heatsoak.core.records import Column, Event, StartClocks
from heatsoak.core.wording import printable

#: Of each kind, markers and spans. Unlike samples they stay in memory.
MAX_EVENTS = 200_000
#: With their `mali.*` forms, these still fit a run in the store.
MAX_SERIES = 3000
MAX_TEXT = 500
TOO_MANY_SERIES = f"samples of series beyond the first {MAX_SERIES:,}"


@dataclass
class Series:
    parts: list[Samples]
    unit: str = ""
    #: Streamline's class: `delta` (a count since the last sample), `incident`, `absolute`, `activity` or `constant`.
    kind: str = "unknown"
    multiplier: float = 1.0
    #: The recorder's own name for the counter.
    counter: str = ""
    #: heatsoak's name for the same quantity, and what turns a value (of a `delta`, its rate) into that unit.
    stands_for: str = ""
    conversion: float = 1.0

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def columns(self) -> Iterator[Column]:
        """The samples in time order, a bounded piece at a time, with the multiplier applied."""
        for t_ns, values in in_time_order(self.parts):
            yield Column(t_ns / 1e9, values * self.multiplier)


@dataclass
class Gpu:
    """The Mali GPU that a capture's hardware counters came from."""

    name: str
    shader_cores: int | None = None
    l2_slices: int | None = None
    bus_bits: int | None = None
    #: By hardware name, such as `GPU_ACTIVE`.
    counters: dict[str, Series] = field(default_factory=dict)
    #: The shader cores' counters were recorded as an average over the cores, not as a sum.
    averaged: bool = False
    #: The samples already have Arm's multipliers in them, as an export's do.
    scaled: bool = False


class Capture:
    """A context manager, since its samples live in a temporary file."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.clocks: StartClocks | None = None
        self.series: dict[str, Series] = {}
        self.markers: list[Event] = []
        self.spans: list[Event] = []
        self.gpu: Gpu | None = None
        #: What the file says of its recorder and its device.
        self.facts: dict[str, Any] = {}
        self.simulated = False
        self.notes: list[str] = []
        self.losses = Losses()
        self.spool = Spool()
        #: One sample for each frame that the app presented.
        self.presents = self.new_samples()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.spool.close()

    def new_samples(self) -> Samples:
        return Samples(self.spool, self.losses)

    def add_series(self, name: str, series: Series, qualifier: str = "") -> None:
        """An empty series is left out. `qualifier` tells it from an earlier one of the same name."""
        if not len(series):
            return
        if len(self.series) >= MAX_SERIES:
            self.losses.count(TOO_MANY_SERIES, len(series))
            return
        name = printable(name[:160])
        if name in self.series and qualifier:
            name = f"{name} ({qualifier[:60]})"
        unique, copies = name, 1
        while unique in self.series:
            copies += 1
            unique = f"{name} ({copies})"
        self.series[unique] = series

    def add_marker(self, t_ns: int, text: str) -> None:
        if self._admits(self.markers, "markers", t_ns):
            self.markers.append(Event(t_ns / 1e9, "marker", text[:MAX_TEXT]))

    def add_span(self, start_ns: int, end_ns: int | None, text: str, data: dict[str, Any]) -> bool:
        """`data` has the span's `track`. A span that never ended has no `end_ns`. False if it was left out."""
        if end_ns is not None and not start_ns <= end_ns <= MAX_NS:
            self.losses.count(IMPOSSIBLE_TIME)
            return False
        if not self._admits(self.spans, "spans", start_ns):
            return False
        self.spans.append(
            Event(start_ns / 1e9, "span", text[:MAX_TEXT], None if end_ns is None else end_ns / 1e9, data)
        )
        return True

    def _admits(self, events: list[Event], plural: str, t_ns: int) -> bool:
        if abs(t_ns) > MAX_NS:
            self.losses.count(IMPOSSIBLE_TIME)
        elif len(events) >= MAX_EVENTS:
            self.losses.count(f"{plural} beyond the first {MAX_EVENTS:,}")
        else:
            return True
        return False

    @property
    def duration_s(self) -> float:
        """No recorder notes when it stopped, so this is the latest time in the capture."""
        parts = [self.presents, *(part for series in self.series.values() for part in series.parts)]
        sampled = (part.span_ns[1] / 1e9 for part in parts if len(part))
        noted = (event.t_s if event.end_s is None else event.end_s for event in (*self.markers, *self.spans))
        return max([0.0, *sampled, *noted])

    @property
    def empty(self) -> bool:
        return not (self.series or self.markers or self.spans or len(self.presents))

    @property
    def warnings(self) -> list[str]:
        return [*self.notes, *self.losses.sentences()]
