"""What the app says of itself through `POST /v1/app`, turned into series, frames and events."""

from __future__ import annotations

from heatsoak_agent.app import fields, gpu_work
from heatsoak_agent.app.allowance import Allowance
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.goal import MOST_LEVELS
from heatsoak_agent.rules import PAUSE_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Event

FIELDS = (
    *("frames_ms", "rendered_frames", "presents", "level", "throughput", "markers", "calibrate", "state", "scene"),
    *gpu_work.KINDS,
)
STATES = ("playing", "menu", "loading")
#: The scene names under which the states that are not play are marked.
ASIDES: dict[object, str] = {"menu": "(menu)", "loading": "(loading)"}
#: How long a value stands for after the app last gave it.
RATE_HOLDS_S = 2.5
LEVEL_HOLDS_S = 30.0
THROUGHPUT_HOLDS_S = 5.0
#: A benchmark's figure stands for this many of its waits, which leaves room for a device that slows as it heats.
OVERDUE_WAITS = 2.5
#: An app that never comes out of its loading screen has hung.
LOADING_HOLDS_S = 120.0
#: A freeze is one long frame, and may last for minutes.
_LONGEST_FRAME_MS = 3_600_000
#: A report is taken to carry on from the one before, if it arrives this close to when it should.
_JITTER_S = 0.1


class Report:
    """A report that has passed every check, so that a bad one changes nothing."""

    def __init__(self, document: object, now: fields.Now) -> None:
        if not isinstance(document, dict) or document.keys().isdisjoint(FIELDS):
            raise HeatsoakError(f"a report is a JSON object with any of {', '.join(FIELDS)}")
        self.ignored = [name[:40] for name in document if name not in FIELDS and name != "source"][:10]
        self.frames_ms = [
            fields.number("each of frames_ms", ms, 0.001, _LONGEST_FRAME_MS)
            for ms in fields.items(document, "frames_ms")
        ]
        self.presents_s = sorted(now.place("each of presents", ns) for ns in fields.items(document, "presents"))
        level, rendered, throughput = map(document.get, ("level", "rendered_frames", "throughput"))
        self.level = None if level is None else fields.whole("level", level, MOST_LEVELS - 1)
        self.rendered = None if rendered is None else fields.whole("rendered_frames", rendered, 100_000)
        self.throughput = None if throughput is None else fields.number("throughput", throughput, 0, 1e18)
        self.markers = [self._marker(marker, now) for marker in fields.items(document, "markers")]
        self.work = gpu_work.parse(document, now)
        self.calibrate = fields.flag(document, "calibrate")
        self.state, scene = map(document.get, ("state", "scene"))
        if self.state is not None and self.state not in STATES:
            raise HeatsoakError(f"state must be one of {', '.join(STATES)}")
        self.scene = None if scene is None else fields.text("scene", scene)

    @staticmethod
    def _marker(marker: object, now: fields.Now) -> Event:
        t_s = now.t_s
        if isinstance(marker, dict):
            t_s = max(0.0, t_s - fields.number("a marker's age_ms", marker.get("age_ms", 0), 0, 3_600_000) / 1000)
            marker = marker.get("text")
        return {"t_s": t_s, "kind": "marker", "text": fields.text("a marker", marker)}


class _Rate:
    """Things a second, over the latest reports that together span about a second."""

    def __init__(self) -> None:
        self._count = self._span_s = 0.0

    def add(self, count: float, span_s: float) -> float:
        kept = min(1.0, max(0.0, 1 - span_s) / self._span_s) if self._span_s else 0.0
        self._count = self._count * kept + count
        self._span_s = self._span_s * kept + span_s
        return self._count / self._span_s


class AppState:
    """Holds the app's latest values for the readings that follow, and its frames and events until they are taken."""

    def __init__(self, start_s: float) -> None:
        self.frames: list[tuple[float, float]] = []
        self.events: list[Event] = []
        #: The scene that is being played, or loaded.
        self.scene: str | None = None
        self._marked_scene: str | None = None
        self._state: object = None
        self._state_s = start_s
        self._held: dict[str, tuple[float, float]] = {}
        self._gpu_work: gpu_work.GpuWork | None = None
        self._presented, self._rendered = _Rate(), _Rate()
        self._last_frame_s = start_s
        self._last_present_s: float | None = None
        self._rendered_s: float | None = None
        self._throughput_s = start_s
        self._own_frames_until_s = 0.0
        self._frame_allowance = Allowance(per_s=1000, burst=10_000)
        self._marker_allowance = Allowance(per_s=2, burst=100)
        self._warning_allowance = Allowance(per_s=1 / 60, burst=1)
        self._dropped = 0

    def add(self, report: Report, t_s: float) -> None:
        if report.frames_ms:
            self._own_frames_until_s = t_s + RATE_HOLDS_S
            self._add_frames(self._place(report.frames_ms, t_s), t_s)
        if report.presents_s:
            frames = self._between_presents(report.presents_s)
            if frames and t_s >= self._own_frames_until_s:
                self._add_frames(frames, t_s)
        if report.rendered is not None:
            self._add_rendered(report.rendered, sum(report.frames_ms) / 1000, t_s)
        if report.level is not None:
            self.set_level(report.level, t_s)
        if report.throughput is not None:
            # A benchmark may give a figure only once a minute; it stands until the next is overdue.
            holds_s = max(THROUGHPUT_HOLDS_S, min(600.0, OVERDUE_WAITS * (t_s - self._throughput_s)))
            self._held["throughput"], self._throughput_s = (report.throughput, t_s + holds_s), t_s
        if report.state is not None:
            self._set_state(report.state, t_s)
        self.scene = report.scene or self.scene
        self._mark_scene(t_s)
        markers = [marker for marker in report.markers if self._marker_allowance.take(t_s)]
        self.events += markers
        self._drop(len(report.markers) - len(markers), "markers", t_s)
        if report.work:
            self._gpu_work = self._gpu_work or gpu_work.GpuWork()
            self.events += self._gpu_work.add(report.work, t_s)

    def set_level(self, level: int, t_s: float) -> None:
        self._held["level"] = (level, t_s + LEVEL_HOLDS_S)

    def hold(self, values: dict[str, float], until_s: float) -> None:
        self._held.update((name, (value, until_s)) for name, value in values.items())

    def series(self, t_s: float) -> dict[str, float]:
        series = {name: value for name, (value, until_s) in self._held.items() if t_s <= until_s}
        if self._gpu_work:
            series.update(self._gpu_work.series(t_s))
        return series

    def _set_state(self, state: object, t_s: float) -> None:
        """Clients repeat the state from a thread of their own, so saying "loading" again does not prolong it."""
        if state != self._state:
            self._state, self._state_s = state, t_s
        until_s = self._state_s + LOADING_HOLDS_S if state == "loading" else t_s + LEVEL_HOLDS_S
        self.hold({"app.loading": int(state == "loading"), "app.menu": int(state == "menu")}, until_s)

    def _mark_scene(self, t_s: float) -> None:
        """A menu and a loading screen are marked as scenes too, which keeps them out of the figures of play."""
        name = self.scene and ASIDES.get(self._state, self.scene)
        if name != self._marked_scene and self._marker_allowance.take(t_s):
            self._marked_scene = name
            self.events.append({"t_s": t_s, "kind": "marker", "text": f"scene: {name}"})

    def _place(self, frames_ms: list[float], t_s: float) -> list[tuple[float, float]]:
        """The frames end now. More of them than fit since the last report are squeezed in, so that time still rises."""
        total_s = sum(frames_ms) / 1000
        at_s, scale = t_s - total_s, 1.0
        if abs(at_s - self._last_frame_s) < _JITTER_S:
            at_s = self._last_frame_s
        elif at_s < self._last_frame_s:
            at_s, scale = self._last_frame_s, (t_s - self._last_frame_s) / total_s
        frames = []
        for ms in frames_ms:
            at_s += max(2e-6, scale * ms / 1000)
            frames.append((at_s, ms))
        return frames

    def _between_presents(self, presents_s: list[float]) -> list[tuple[float, float]]:
        frames = []
        for at_s in presents_s:
            before_s = self._last_present_s
            if before_s is not None and at_s <= before_s:
                continue
            # A long silence is an app in the background, not one slow frame.
            if before_s is not None and at_s - before_s < PAUSE_S:
                frames.append((at_s, (at_s - before_s) * 1000))
            self._last_present_s = at_s
        return frames

    def _add_frames(self, frames: list[tuple[float, float]], t_s: float) -> None:
        fps = self._presented.add(len(frames), sum(ms for _, ms in frames) / 1000)
        self._held["fps"] = self._held["app.presented_fps"] = (fps, t_s + RATE_HOLDS_S)
        if self._frame_allowance.take(t_s, len(frames)):
            self.frames += frames
            self._last_frame_s = max(self._last_frame_s, frames[-1][0])
        else:
            self._drop(len(frames), "frames", t_s)

    def _add_rendered(self, count: int, span_s: float, t_s: float) -> None:
        if not span_s and self._rendered_s is not None and t_s - self._rendered_s < PAUSE_S:
            span_s = t_s - self._rendered_s
        self._rendered_s = t_s
        if span_s:
            self._held["app.rendered_fps"] = (self._rendered.add(count, span_s), t_s + RATE_HOLDS_S)

    def _drop(self, count: int, what: str, t_s: float) -> None:
        if not count:
            return
        self._dropped += count
        self._held["app.dropped"] = (self._dropped, float("inf"))
        if self._warning_allowance.take(t_s):
            text = f"The app sent {what} faster than the agent stores them; app.dropped counts those left out."
            self.events.append({"t_s": t_s, "kind": "warning", "text": text})
