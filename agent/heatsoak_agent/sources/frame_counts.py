"""Frame rate from SurfaceFlinger's running counts, which miss no frame however seldom they are read."""

from __future__ import annotations

from heatsoak_agent.sources.base import Unavailable
from heatsoak_agent.sources.probing import run
from heatsoak_agent.sources.surfaceflinger import LAST_BUCKET_MS, TimeStats, app_layers, package_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Hints

#: The dump is formatted under a lock that composing every frame needs, and each entry is 6 KB of histograms. A phone in
#: daily use may have 200, which would take most of a frame. So only this many of the busiest are asked for.
MOST_ENTRIES = 12
_TIMESTATS = ("dumpsys", "SurfaceFlinger", "--timestats")
DUMP = (*_TIMESTATS, "-dump", "-maxlayers", str(MOST_ENTRIES))
SWITCH_OFF = (*_TIMESTATS, "-disable", "-clear")
#: Android 8 does not know the option, and would dump all that it has instead.
FIRST_SDK = 28
#: Empty dumps, after switching on, before this Android is taken to have no such statistics.
_PATIENCE = 3
_LONGEST_INTERVAL_S = 90.0
#: How closely a layer's count must match the display's, where some of the layer's entries may have been left out.
_MATCH = 0.03


class FrameCounts:
    """The switch is device-wide and Android may be using it, so it is put back as it was found."""

    def __init__(self, device: Device, package: str | None, hints: Hints) -> None:
        self.supported = True
        self.layer: str | None = None
        self.game_mode: str | None = None
        self.fps: float | None = None
        #: The app was last seen to draw nothing.
        self.is_still = False
        self.estimated = False
        self._device, self._package, self._hints = device, package, hints
        self._switched_on = False
        self._empty_dumps = 0
        self._before: TimeStats | None = None
        self._before_ns = 0
        #: The time at the end of the last interval that no frame accounted for: a wait that had not ended yet.
        self.waiting_ms = 0.0

    def read(self, now: Clocks, drew_ns: int, usual_fps: float | None) -> list[float]:
        """The length in ms of each wait of a second or more between frames, since the read before.

        `drew_ns` is when the app was last seen to present a frame, and `usual_fps` its rate then.
        """
        before, before_ns, elapsed_s = self._before, self._before_ns, (now.mono_ns - self._before_ns) / 1e9
        # Options run in the order dump, clear, enable.
        clearing = self._switched_on and before is not None and before.entries >= MOST_ENTRIES
        dump = run(self._device, *DUMP, *(["-clear"] if clearing else []))
        stats = TimeStats(dump)
        self._before, self._before_ns = TimeStats("") if clearing else stats, now.mono_ns
        waited_ms, self.waiting_ms = self.waiting_ms, 0.0
        was_still, self.fps, self.is_still = self.is_still, None, False
        if self._device.kind == "snapshot" and (before is None or stats.frames == before.frames):
            self._read_totals(stats)
        elif stats.all_frames is None:
            self._empty_dumps += 1
            self.supported = self._empty_dumps <= _PATIENCE and not dump.strip()
            if self.supported:
                self._switch_on()
        elif before is not None and stats.all_frames == before.all_frames:
            # Counts also stand still with the screen, and may well be Android's own. Only a frame shows them off.
            self.is_still = drew_ns <= before_ns
            if not self.is_still:
                self._switch_on()
        elif before is not None and 0 < elapsed_s <= _LONGEST_INTERVAL_S:
            self._read_change(before, stats, elapsed_s)
            self.fps = None if was_still else self.fps  # it drew for only part of the interval
            since_s = self._hints.on_screen_since_s
            if self.layer and self.fps and since_s is not None and since_s <= now.boot_ns / 1e9 - elapsed_s:
                stalls, left_ms = _stalls(before, stats, self.layer, elapsed_s, usual_fps)
                self.waiting_ms = 0.0 if stalls else left_ms
                return [max(LAST_BUCKET_MS, (waited_ms + left_ms) / stalls) for _ in range(stalls)]
        return []

    def start_afresh(self) -> None:
        """Leave out the time since the last read, which has been accounted for in another way."""
        self._before = self.fps = None
        self.is_still = False

    def _switch_on(self) -> None:
        if not self._switched_on:
            self._switched_on = True
            run(self._device, *_TIMESTATS, "-enable")

    def _read_change(self, before: TimeStats, stats: TimeStats, elapsed_s: float) -> None:
        drawn = {layer: count - before.frames.get(layer, 0) for layer, count in stats.frames.items()}
        composed = (stats.all_frames or 0) - (before.all_frames or 0)
        if min(drawn.values(), default=0) < 0 or composed < 0:
            return  # someone else cleared them
        foreground = self._hints.foreground
        layers = app_layers((layer for layer in drawn if drawn[layer]), self._package, foreground)
        if not layers:
            self.is_still = stats.entries < MOST_ENTRIES
            return
        app = foreground if package_of(layers[0]) == foreground else None
        layer = max((each for each in layers if not app or package_of(each) == app), key=drawn.__getitem__)
        self._choose(layer, stats)
        whole = max(before.entries, stats.entries) < MOST_ENTRIES or abs(drawn[layer] - composed) <= _MATCH * composed
        # A layer that is new may have drawn for only part of the interval.
        if whole and (layer in before.frames or not before.frames):
            self.fps = round(drawn[layer] / elapsed_s, 3)

    def _read_totals(self, stats: TimeStats) -> None:
        """A saved dump has no second reading to go with it, so its whole span is the interval."""
        layers = app_layers(stats.frames, self._package, self._hints.foreground)
        self.supported = bool(layers)
        for layer in layers[:1]:
            self._choose(layer, stats)
            self.estimated = stats.display_on_s is None
            # The histogram reads high, as the dump's own `averageFPS` does: its times are cut to whole ms.
            histogram = {} if stats.display_on_s else stats.histogram(layer)
            span_s = stats.display_on_s or sum(ms * count for ms, count in histogram.items()) / 1000
            frames = sum(histogram.values()) or stats.frames[layer]
            self.fps = round(frames / span_s, 3) if frames and span_s else None

    def _choose(self, layer: str, stats: TimeStats) -> None:
        self.layer, self.game_mode = layer, stats.game_modes.get(layer)

    def close(self) -> None:
        if self._switched_on:
            self._switched_on = False
            try:
                run(self._device, *SWITCH_OFF)
            except Unavailable:
                pass


def _stalls(before: TimeStats, stats: TimeStats, layer: str, elapsed_s: float, fps: float | None) -> tuple[int, float]:
    """How many long waits ended, and the ms that all other frames leave. The last bucket keeps no lengths."""
    earlier = before.histogram(layer)
    added = {ms: count - earlier.get(ms, 0) for ms, count in stats.histogram(layer).items()}
    if not added:
        return 0, 0.0
    any_long = added.pop(LAST_BUCKET_MS, 0) > 0
    others, least_ms = sum(added.values()), sum(ms * count for ms, count in added.items())
    stalls = stats.frames[layer] - before.frames.get(layer, 0) - others
    # Each frame's time was cut to whole ms, and the rate of a window says by about how much.
    others_ms = min(least_ms + others, max(least_ms, 1000 * others / fps)) if fps else least_ms + others
    return stalls if any_long and 0 < stalls <= elapsed_s + 1 else 0, max(0.0, 1000 * elapsed_s - others_ms)
