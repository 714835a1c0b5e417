"""GPU work that an app, the Vulkan layer or the OpenCL library reports: totals for every second, detail for a few.

Work is reported after it ends, so a second's totals join the readings taken one to two seconds after that second.
"""

from __future__ import annotations

from heatsoak_agent.app import fields
from heatsoak_agent.errors import HeatsoakError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heatsoak_agent.link.wire import Event

#: The list in a report, and the word for one of its items in series names and on tracks.
KINDS = {"dispatches": "dispatch", "submits": "submit", "kernels": "kernel"}
#: Presents are only counted here, so that their rate has a source. They are stored as frames.
_PRESENT = "present"
SOURCES = ("app", "layer", "opencl")
WINDOW_EVERY_S = 60.0
WINDOW_S = 2.0
WINDOW_SPANS = 1000
#: A window stays open until it has this many, so that slow graphs get detail too.
FEWEST_SPANS = 64
#: From the start of a second to the first reading that has its totals.
LAG_S = 2
_SILENT_S = 5
_MOST_COUNTED = 10**12


class Work:
    """One piece of work, on the run's clock. A queue that allows no timestamps gives no start or end."""

    __slots__ = (
        "end_s",
        "estimated",
        "graphs",
        "kind",
        "label",
        "lost",
        "queue",
        "queued_s",
        "source",
        "start_s",
        "submit_s",
    )

    def __init__(self, source: str, kind: str, item: object, now: fields.Now) -> None:
        if not isinstance(item, dict):
            raise HeatsoakError(f"each {kind} must be an object")
        self.source = source
        self.kind = kind
        self.label = fields.text("label", item.get("label") or kind)
        self.queue = fields.whole("queue", item.get("queue", 0), 63)
        #: The dispatches that a submit carries, and the items before this one that the sender had to drop.
        self.graphs, self.lost = (fields.whole(name, item.get(name, 0), _MOST_COUNTED) for name in ("graphs", "lost"))
        self.estimated = item.get("estimated") is True
        self.queued_s, self.start_s, self.end_s = (
            None if item.get(name) is None else now.place(name, item[name])
            for name in ("queued_ns", "start_ns", "end_ns")
        )
        self.submit_s = now.place("submit_ns", item.get("submit_ns", item.get("start_ns")))
        if (self.start_s is None) != (self.end_s is None) or (self.end_s or 0) < (self.start_s or 0):
            raise HeatsoakError("start_ns and end_ns come together, and in that order")

    def span(self) -> Event:
        timed = self.start_s is not None
        data = {"track": f"{self.kind} queue {self.queue}", "kind": self.kind, "source": self.source, "timed": timed}
        data["submit_s"] = self.submit_s
        if self.queued_s is not None:
            data["queued_s"] = self.queued_s
        if self.graphs:
            data["graphs"] = self.graphs
        if self.estimated:
            data["estimated"] = True
        start_s, end_s = (self.submit_s if at_s is None else at_s for at_s in (self.start_s, self.end_s))
        return {"t_s": start_s, "end_s": end_s, "kind": "span", "text": self.label, "data": data}


def parse(document: Mapping[str, object], now: fields.Now) -> list[Work]:
    source = document.get("source", "app")
    if source not in SOURCES:
        raise HeatsoakError(f"source must be one of {', '.join(SOURCES)}")
    works = [Work(source, kind, item, now) for name, kind in KINDS.items() for item in fields.items(document, name)]
    return works + [Work(source, _PRESENT, {"submit_ns": ns}, now) for ns in fields.items(document, "presents")]


class _Second:
    __slots__ = ("busy_s", "count", "lost", "running_s", "timed", "waiting_s")

    def __init__(self) -> None:
        self.count = self.lost = self.timed = 0
        self.busy_s = self.running_s = self.waiting_s = 0.0


class _Stream:
    """One kind of work from one source."""

    def __init__(self) -> None:
        self.seconds: dict[int, _Second] = {}
        self.busy_until_s = 0.0
        self.timed = False
        self.heard_s = 0.0

    def add(self, work: Work) -> None:
        totals = self._second(int(work.end_s or work.submit_s))
        totals.count += 1 + work.lost
        totals.lost += work.lost
        if work.start_s is None or work.end_s is None:
            return
        self.timed = True
        totals.timed += 1
        totals.running_s += work.end_s - work.start_s
        totals.waiting_s += max(0.0, work.start_s - work.submit_s)
        # Work that overlaps is busy once.
        from_s = max(work.start_s, self.busy_until_s)
        while from_s < work.end_s:
            to_s = min(work.end_s, int(from_s) + 1)
            self._second(int(from_s)).busy_s += to_s - from_s
            self.busy_until_s = from_s = to_s

    def _second(self, index: int) -> _Second:
        return self.seconds.get(index) or self.seconds.setdefault(index, _Second())

    def close(self, index: int, seconds: int, prefix: str) -> dict[str, float]:
        """The last `seconds` up to `index`. Work that came too late for its own second counts in these."""
        closed = [self.seconds.pop(each) for each in list(self.seconds) if each <= index]
        series = {f"{prefix}_hz": sum(one.count for one in closed) / seconds}
        if lost := sum(one.lost for one in closed):
            series[f"{prefix}_lost_hz"] = lost / seconds
        if self.timed:
            series[f"{prefix}_util"] = min(1.0, sum(one.busy_s for one in closed) / seconds)
        if timed := sum(one.timed for one in closed):
            series[f"{prefix}_ms"] = 1000 * sum(one.running_s for one in closed) / timed
            series[f"{prefix}_wait_ms"] = 1000 * sum(one.waiting_s for one in closed) / timed
        return series


class GpuWork:
    def __init__(self) -> None:
        self._streams: dict[str, _Stream] = {}
        self._closed: int | None = None
        self._series: dict[str, float] = {}
        self._window_s = -WINDOW_EVERY_S
        self._spans_left = 0

    def add(self, works: list[Work], t_s: float) -> list[Event]:
        """Count all of the work, and return `span` events for what falls in a window of detail."""
        spans = []
        for work in sorted(works, key=lambda work: work.start_s or work.submit_s):
            if min(work.submit_s, work.start_s or 0) < 0:  # it began before the run did
                continue
            name = f"{work.source}.{work.kind}"
            stream = self._streams.get(name) or self._streams.setdefault(name, _Stream())
            stream.heard_s = t_s
            stream.add(work)
            if work.kind == _PRESENT:
                continue
            if work.submit_s >= self._window_s + WINDOW_EVERY_S:
                self._window_s, self._spans_left = work.submit_s, WINDOW_SPANS
            sparse = self._spans_left > WINDOW_SPANS - FEWEST_SPANS
            if sparse or (self._spans_left and abs(work.submit_s - self._window_s) < WINDOW_S):
                self._spans_left -= 1
                spans.append(work.span())
        return spans

    def series(self, t_s: float) -> dict[str, float]:
        """The totals since the last reading, up to the latest second whose reports have had time to arrive."""
        index = int(t_s) - LAG_S
        if self._closed is None or index > self._closed:
            seconds = 1 if self._closed is None else index - self._closed
            self._closed, self._series = index, {}
            self._streams = {
                name: each for name, each in self._streams.items() if each.seconds or t_s - each.heard_s < _SILENT_S
            }
            for name, stream in self._streams.items():
                self._series.update(stream.close(index, seconds, name))
        return self._series
