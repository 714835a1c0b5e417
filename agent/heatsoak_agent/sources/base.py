"""What a source is: one kind of signal, with its own rate and health."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.sources.facts import Event, Facts, Limit, State
    from heatsoak_agent.sources.screen import Panel


class Reading:
    """What the sources found at one tick. A series that could not be read is in `missing`, never 0."""

    __slots__ = ("events", "frames", "missing", "values")

    def __init__(self) -> None:
        self.values: dict[str, float] = {}
        #: Series name to the reason that it is absent.
        self.missing: dict[str, str] = {}
        self.events: list[Event] = []
        #: Frames not reported before: when each reached the display (CLOCK_MONOTONIC ns) and its frame time in ms.
        self.frames: list[tuple[int, float]] = []


class Unavailable(Exception):
    """The source cannot work on this device, or not just now."""

    def __init__(self, state: State, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.state = state
        self.reason = reason
        self.remedy = remedy

    def explanation(self) -> str:
        return f"{self.reason.rstrip('.')}. {self.remedy}" if self.remedy else self.reason


class Hints:
    """The little that one source may tell another. Times are on the boot clock."""

    __slots__ = (
        *("app_frames_ns", "doubted_s", "foreground", "gpu_load_known", "load_stepped_s"),
        *("on_screen_since_s", "pace_varies", "panel", "sdk", "skin_zones"),
    )

    def __init__(self) -> None:
        #: The package in front, when last asked.
        self.foreground: str | None = None
        #: When the app last reported its own frames.
        self.app_frames_ns: int | None = None
        #: The last reading had a GPU load.
        self.gpu_load_known = False
        #: Since when the named app has been running and in front, with the screen on.
        self.on_screen_since_s: float | None = None
        #: When the GPU last fell idle or woke.
        self.load_stepped_s = float("-inf")
        #: When something last cast doubt on what is known of the screen, the app in front and its frames.
        self.doubted_s = float("-inf")
        #: Commands are not being run at one steady rate.
        self.pace_varies = False
        self.panel: Panel | None = None
        #: Android's API level, once it is known.
        self.sdk: int | None = None
        #: The series of the thermal zones that are named as skin sensors.
        self.skin_zones: set[str] = set()


class SampleOptions:
    """What to sample. `frames` is "auto", "full" or "off"; `counters` is "default", "all", "off" or a list of names."""

    __slots__ = ("counters", "frames", "hints", "hz", "package")

    def __init__(
        self, package: str | None = None, frames: str = "auto", counters: str = "default", hz: float = 1.0
    ) -> None:
        self.package = package
        self.frames = frames
        self.counters = counters
        self.hz = hz
        self.hints = Hints()


class Source:
    """Construct with `(device, options)`; the constructor probes, and raises `Unavailable` if nothing can be read.

    A source that `blocks` is also read once as part of its probe, and that read may raise `Unavailable` too.
    """

    name: str
    #: The series that are reported missing when this source is unavailable. A probe may narrow it.
    provides: tuple[str, ...] = ()
    #: Those of `provides` that another source gives better, if it gives them at all.
    stands_in: tuple[str, ...] = ()
    #: Seconds between reads; 0 is every tick.
    period_s: float = 0.0
    #: A read may wait (it starts a process, say), so it runs off the sampling thread. This may change in a run.
    blocks: bool = False
    #: Each read starts a process, so it waits its turn and `period_s` is only the shortest wait.
    spawns: bool = False
    #: Values stay true between reads. Counts over an interval do not, and are reported once.
    holds: bool = True
    #: It has no series, and is never read.
    facts_only: bool = False
    #: Series of earlier sources that `read` looks for in the reading.
    needs: tuple[str, ...] = ()

    def read(self, reading: Reading, now: Clocks) -> None:
        raise NotImplementedError

    def resting(self, now: Clocks) -> str:
        """Why there is no need to read now, or nothing if there is."""
        return ""

    def urgency(self, now: Clocks) -> float:
        """Above 0 if a source that spawns should be read at once, whatever the pace. The highest goes first."""
        return 0

    def facts(self) -> Facts:
        """What holds for the whole run, such as the GPU's name."""
        return {}

    def limits(self) -> dict[str, Limit]:
        """By series, the thresholds that the device publishes for the sensor behind it."""
        return {}

    def close(self) -> None:
        """Release the device, and undo whatever the source changed on it."""
