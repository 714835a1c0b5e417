"""Frame rate and frame times from SurfaceFlinger, for the app's own layer.

`--latency` and `--list` run on the thread that composes the frames being measured. So by default the rate comes from
running counts, and frame times from a window now and then; `--frames full` reads every window.
"""

from __future__ import annotations

from heatsoak_agent.catalogue import GAME_MODES
from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.frame_counts import FrameCounts
from heatsoak_agent.sources.frame_times import RING_FRAMES, FrameTimes
from heatsoak_agent.sources.probing import run
from heatsoak_agent.sources.surfaceflinger import app_layers, parse_layer_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Facts

_COUNTS_PER_WINDOW = 2
#: How long the app may go without reporting before SurfaceFlinger is asked again.
_APP_SILENCE_NS = 10_000_000_000
#: In full mode, the share of the ring that may fill between reads; the rest allows for a slow `dumpsys`.
_RING_SHARE = 0.5
_LAYERS_TO_TRY = 3
#: Windows in a row with frames that the counts missed, before the counts are given up. A table that someone else
#: switched on, as Android's own telemetry does, takes no new layer once it is full, and is not ours to clear.
_UNCOUNTED_WINDOWS = 3
_LIST_PERIOD_NS = 2_000_000_000


class Frames(Source):
    name = "frames"
    provides: tuple[str, ...] = ("fps", "frames.coverage", "screen.refresh_hz", "game.mode")
    period_s = 3.0
    blocks = spawns = True

    def __init__(self, device: Device, options: SampleOptions) -> None:
        if options.frames == "off":
            raise Unavailable("absent", "frames are switched off", "Leave out '--frames off'.")
        self._device = device
        self._package, self._hints = options.package, options.hints
        self._full = options.frames == "full"
        self.spawns = not self._full
        self._counts = None if self._full else FrameCounts(device)
        self._times: FrameTimes | None = None
        self._layers: list[str] = []
        self._listed_ns: int | None = None
        self._counts_since_window = 0
        self._uncounted_windows = 0
        self._last_layer: str | None = None

    def resting(self, now: Clocks) -> str:
        reported_ns = self._hints.app_frames_ns
        if self._full or reported_ns is None or now.boot_ns - reported_ns > _APP_SILENCE_NS:
            return ""
        return "the app reports its own frames"

    def read(self, reading: Reading, now: Clocks) -> None:
        if self._times is None:
            self._times = FrameTimes(self._device, now.mono_ns)
            self._probe(self._times, reading, now)
        elif self._counts and self._counts.supported and self._counts_since_window < _COUNTS_PER_WINDOW:
            self._read_counts(self._counts, now)
        else:
            self._read_window(self._times, reading, now)
            if self._counts and self._counts.supported and self._times.fps:
                self._uncounted_windows = 0 if self._counts.fps else self._uncounted_windows + 1
                self._counts.supported = self._uncounted_windows < _UNCOUNTED_WINDOWS
        self._report(self._times, reading)

    def _probe(self, times: FrameTimes, reading: Reading, now: Clocks) -> None:
        """Try each way once, so that the first reading has a rate. A snapshot may hold only one of them."""
        faults = []
        try:
            self._list_layers(now)
        except Unavailable as fault:
            if fault.state != "absent":
                raise
            faults.append(fault)
        if self._device.kind == "snapshot" and not self._layers and not self._package:
            self._layers = ["SurfaceView"]  # a saved `--latency` answers for any layer
        try:
            for _ in self._layers[:_LAYERS_TO_TRY]:
                if times.fps is None:
                    self._read_window(times, reading, now)
        except Unavailable as fault:
            self._layers = []
            faults.append(fault)
        try:
            if self._counts and not (faults and self._device.kind != "snapshot"):
                self._counts.read(now, self._package, self._hints.foreground)
        except Unavailable:
            self._counts = None
        if faults and times.refresh_hz is None and not (self._counts and self._counts.layer):
            raise faults[0]

    def _read_counts(self, counts: FrameCounts, now: Clocks) -> None:
        counts.read(now, self._package, self._hints.foreground)
        self._counts_since_window += 1
        if counts.layer and counts.fps:
            self._layers = [counts.layer]
        elif self._times:
            self._times.fps = None  # older than counts that show no frames
            self._counts_since_window = _COUNTS_PER_WINDOW

    def _read_window(self, times: FrameTimes, reading: Reading, now: Clocks) -> None:
        self._counts_since_window = 0
        if not self._layers:
            times.fps = times.coverage = None
            self._list_layers(now)
            if not (self._full and self._layers):
                return
        reading.frames += times.read(self._layers[0], now)
        if times.fps is None:
            del self._layers[0]  # the wrong layer, or one that has been replaced
        else:
            self._last_layer = self._layers[0]
        if self._full:
            self.period_s = min(1.0, _RING_SHARE * RING_FRAMES / max(times.refresh_hz or 120, times.fps or 0))

    def _list_layers(self, now: Clocks) -> None:
        if self._listed_ns is None or now.boot_ns - self._listed_ns >= _LIST_PERIOD_NS:
            self._listed_ns = now.boot_ns
            names = parse_layer_list(run(self._device, "dumpsys", "SurfaceFlinger", "--list"))
            self._layers = app_layers(names, self._package, self._hints.foreground)[:_LAYERS_TO_TRY]
            if self._full:
                self.period_s = min(self.period_s, 1.0)

    def _report(self, times: FrameTimes, reading: Reading) -> None:
        counts = self._counts
        mode = counts.game_mode if counts else None
        found = {
            "fps": (counts.fps if counts and not self._saved_window(times) else None) or times.fps,
            "frames.coverage": times.coverage,
            "screen.refresh_hz": times.refresh_hz and round(times.refresh_hz, 1),
            "game.mode": GAME_MODES.index(mode) if mode in GAME_MODES else None,
        }
        reading.values.update((name, value) for name, value in found.items() if value is not None)
        app = f"{self._package} is not drawing" if self._package else "no app is drawing; name one with --package"
        reading.missing.update(dict.fromkeys(self.provides, f"SurfaceFlinger shows no new frames: {app}"))
        reading.missing["game.mode"] = "only SurfaceFlinger's frame counts show it, from Android 12 on"

    def _saved_window(self, times: FrameTimes) -> bool:
        """In a snapshot the counts span minutes or days, so its window is the better figure for the moment saved."""
        return self._device.kind == "snapshot" and times.fps is not None

    def facts(self) -> Facts:
        counting = self._counts is not None and self._counts.supported
        facts: Facts = {"frame_source": "timestats" if counting else "latency"}
        if layer := (self._counts.layer if self._counts else None) or self._last_layer:
            facts["layer"] = layer
        if self._counts and self._counts.estimated and self._last_layer is None:
            facts["estimated"] = ["fps"]
        return facts

    def close(self) -> None:
        if self._counts:
            self._counts.close()
