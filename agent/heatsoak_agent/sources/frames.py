"""Frame rate and frame times from SurfaceFlinger, for the app's own layer.

`--latency` and `--list` run on the thread that composes the frames being measured. So by default the rate comes from
running counts, and frame times from a window now and then; `--frames full` reads every window.
"""

from __future__ import annotations

from heatsoak_agent.catalogue import GAME_MODES
from heatsoak_agent.sources.base import Source, Unavailable
from heatsoak_agent.sources.frame_counts import FIRST_SDK, FrameCounts
from heatsoak_agent.sources.frame_times import FrameTimes
from heatsoak_agent.sources.freeze import Freeze
from heatsoak_agent.sources.probing import run
from heatsoak_agent.sources.surfaceflinger import LAST_BUCKET_MS, app_layers, parse_layer_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device
    from heatsoak_agent.sources.base import Reading, SampleOptions
    from heatsoak_agent.sources.facts import Facts

_SECOND_NS = 1_000_000_000
_COUNTS_PER_WINDOW = 2
#: An interval's rate stands through the next interval. If their lengths followed the pace, which follows the governor,
#: the run's mean would be biased. So once the pace varies, the counts are read by the clock, and windows in between.
_EVEN_COUNTS_S = 20.0
#: How long a layer must have presented nothing to have stopped. A value stands until the next read, so where reads are
#: seconds apart, a short stall that read as 0 fps would be stretched into a hang.
_STALE_NS, _STALE_IN_FULL_NS = 3 * _SECOND_NS, _SECOND_NS
#: In full mode, the share of the ring that may fill between reads; the rest allows for a slow `dumpsys`.
_RING_SHARE = 0.5
_LAYERS_TO_TRY = 3
#: Windows in a row with frames that the counts missed, before the counts are given up. A table that someone else
#: switched on, as Android's own telemetry does, may be too full to show the app, and is not ours to clear.
_UNCOUNTED_WINDOWS = 3
_LIST_PERIOD_NS = 2 * _SECOND_NS
#: A layer that has shown fewer frames is a splash screen or a still page, and has not frozen.
_ANIMATED_FRAMES = 30
#: Counts that fall to this share of the rate before, or leave this long unaccounted for, may end in a freeze.
_SUSPECT_SHARE = 0.75
_SUSPECT_MS = 2000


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
        #: How long after the app's last report has lapsed SurfaceFlinger is asked again.
        self._app_silence_ns = round(1.5 * _SECOND_NS * max(1, 1 / options.hz))
        self._stale_ns = _STALE_IN_FULL_NS if self._full else _STALE_NS
        self._counts = None if self._full else FrameCounts(device, options.package, options.hints)
        self._times = FrameTimes(device, device.clocks().mono_ns, self._stale_ns)
        self._layers: list[str] = []
        self._listed_ns: int | None = None
        self._read_s: float | None = None
        self._window_s = self._counts_due_s = 0.0
        self._counts_since_window = self._uncounted_windows = 0
        #: The layer that was last seen to draw, and when on the boot clock.
        self._last_layer: str | None = None
        self._drew_s = float("-inf")
        self._suspect = False
        self._freeze: Freeze | None = None

    def resting(self, now: Clocks) -> str:
        reported_ns = self._hints.app_frames_ns
        if self._full or reported_ns is None or now.boot_ns - reported_ns > self._app_silence_ns:
            return ""
        return "the app reports its own frames. Nothing is needed."

    def urgency(self, now: Clocks) -> float:
        if self._read_s is None:
            return 0
        watching = self._freeze is not None and self._freeze.is_watched(now.mono_ns)
        if not (watching or self._window_is_urgent(self._read_s)):
            return 0.5 if self._counts_are_due(now.boot_ns / 1e9) else 0
        return 3 if now.boot_ns / 1e9 - self._read_s > self.period_s else 1  # other urgent reads fit between

    def _counts_are_due(self, now_s: float) -> bool:
        counting = self._counts is not None and self._counts.supported and self._freeze is None
        return counting and self._hints.pace_varies and now_s >= self._counts_due_s

    def _window_is_urgent(self, read_s: float) -> bool:
        changed_s = max(self._hints.load_stepped_s, self._hints.doubted_s)
        return self._suspect or changed_s > self._window_s or self._app_reported_after(read_s)

    def _app_reported_after(self, read_s: float) -> bool:
        return not self._full and (self._hints.app_frames_ns or 0) / 1e9 > read_s

    def read(self, reading: Reading, now: Clocks) -> None:
        now_s, read_s, counts = now.boot_ns / 1e9, self._read_s, self._counts
        if read_s is None:
            self._probe(reading, now)
        elif counts and counts.supported and not self._window_is_due(now_s, read_s):
            self._read_counts(counts, reading, now)
        else:
            if self._app_reported_after(read_s):
                self._take_over(now)
            self._read_window(reading, now)
            if counts and counts.supported and self._times.fps and self._counts_since_window:
                self._uncounted_windows = 0 if counts.fps else self._uncounted_windows + 1
                counts.supported = self._uncounted_windows < _UNCOUNTED_WINDOWS
            self._counts_since_window = 0
        self._read_s = now_s
        self._report(reading)

    def _window_is_due(self, now_s: float, read_s: float) -> bool:
        if self._freeze or self._window_is_urgent(read_s):
            return True
        if self._hints.pace_varies:
            return not self._counts_are_due(now_s)
        return self._counts_since_window >= _COUNTS_PER_WINDOW

    def _take_over(self, now: Clocks) -> None:
        """The app has stopped reporting. What it reported until then must not be stored a second time."""
        self._times.seen_ns, self._freeze = now.mono_ns - self._app_silence_ns, None
        self._listed_ns, self._layers = None, []
        if self._counts:
            self._counts.start_afresh()

    def _probe(self, reading: Reading, now: Clocks) -> None:
        """Try each way once, so that the first reading has a rate. A snapshot may hold only one of them."""
        faults, times = [], self._times
        self._read_s = now.boot_ns / 1e9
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
                if times.fps is None and self._layers:
                    self._read_window(reading, now)
        except Unavailable as fault:
            self._layers = []
            faults.append(fault)
        if (self._hints.sdk or FIRST_SDK) < FIRST_SDK:
            self._counts = None
        try:
            if self._counts and not (faults and self._device.kind != "snapshot"):
                self._counts.read(now, times.seen_ns, times.fps)
        except Unavailable:
            self._counts = None
        if faults and times.vsync_hz is None and not (self._counts and self._counts.layer):
            raise faults[0]

    def _read_counts(self, counts: FrameCounts, reading: Reading, now: Clocks) -> None:
        times, before_fps = self._times, counts.fps or self._times.fps
        end_ns, now_s = now.mono_ns, now.boot_ns / 1e9
        # A read that had to wait for its turn does not put off the next.
        on_schedule = 0 <= now_s - self._counts_due_s < _EVEN_COUNTS_S / 2
        self._counts_due_s = (self._counts_due_s if on_schedule else now_s) + _EVEN_COUNTS_S
        for ms in counts.read(now, times.seen_ns, times.fps):
            reading.frames.insert(0, (end_ns, ms))
            end_ns -= round(ms * 1e6)
            times.seen_ns = now.mono_ns
        self._counts_since_window += 1
        if counts.layer and counts.fps:
            self._layers, self._drew_s = [counts.layer], now_s
        elif counts.is_still or times.fps is None:
            self._counts_since_window = _COUNTS_PER_WINDOW
            if self._hints.on_screen_since_s is None:
                times.fps = None  # older than counts that show no frames
        fell = counts.is_still or counts.waiting_ms >= _SUSPECT_MS
        fell = fell or bool(counts.fps and before_fps and counts.fps < _SUSPECT_SHARE * before_fps)
        self._suspect = bool(fell and before_fps) and self._hints.on_screen_since_s is not None

    def _read_window(self, reading: Reading, now: Clocks) -> None:
        times, since_s = self._times, self._hints.on_screen_since_s
        self._window_s, self._suspect = now.boot_ns / 1e9, False
        if self._freeze and self._freeze.on_screen_s != since_s:
            self._freeze = None
        if not self._layers:
            times.fps = times.coverage = None
            self._list_layers(now)
            if not self._layers:
                return
        on_screen_ns = None if since_s is None else now.mono_ns - now.boot_ns + round(since_s * 1e9)
        frames = times.read(self._layers[0], now, on_screen_ns)
        if times.fps is None and since_s is not None and on_screen_ns is not None:
            frames += self._look_for_freeze(now, since_s, on_screen_ns)
        if times.fps is not None:
            reading.frames += self._freeze.as_frame(frames) if self._freeze else []
            self._last_layer, self._drew_s, self._freeze = self._layers[0], now.boot_ns / 1e9, None
            self._suspect = since_s is not None and now.mono_ns - times.presented_ns[-1] > _SECOND_NS // 2
        elif self._freeze is None:
            del self._layers[:1]  # the wrong layer, or one that has been replaced
        reading.frames += frames
        if self._counts and (self._freeze or any(ms >= LAST_BUCKET_MS for _, ms in frames)):
            self._counts.start_afresh()
        elif self._counts and times.fps is None and (times.presented_ns or self._last_layer):
            self._counts.fps, self._counts.is_still = None, True
        if self._full:
            hz = self._hints.panel.refresh_hz(times.vsync_hz) if self._hints.panel else times.vsync_hz
            self.period_s = min(1.0, _RING_SHARE * times.ring_frames / max(hz or 120, times.fps or 0))

    def _look_for_freeze(self, now: Clocks, since_s: float, on_screen_ns: int) -> list[tuple[int, float]]:
        """The layer has stopped while the app is on the screen. Returns the frames of another that draws instead."""
        times, own, freeze = self._times, self._layers[0], self._freeze
        if freeze is None:
            animated = len(times.presented_ns) >= _ANIMATED_FRAMES
            if not animated and self._drew_s < since_s:
                return []
            # A layer that is gone leaves no time for its last frame.
            began_ns = max(times.presented_ns[-1], on_screen_ns) if times.presented_ns else now.mono_ns
            if times.presented_ns and now.mono_ns - began_ns < self._stale_ns:
                self._suspect = True
                return []
            freeze = Freeze(began_ns, since_s)
        if freeze.takes_search(now.mono_ns, bool(times.presented_ns)):
            self._listed_ns = None
            self._list_layers(now)
            for layer in self._layers:
                frames = [] if layer == own else times.read(layer, now, None)
                if times.fps is not None:
                    self._layers = [layer]
                    return frames
            self._layers = [own] if own in self._layers else self._layers[:1] or [own]
        if self._freeze is None:
            self._hints.doubted_s = now.boot_ns / 1e9
        self._freeze, freeze.confirmed_ns = freeze, now.mono_ns
        return []

    def _list_layers(self, now: Clocks) -> None:
        if self._listed_ns is None or now.boot_ns - self._listed_ns >= _LIST_PERIOD_NS:
            self._listed_ns = now.boot_ns
            names = parse_layer_list(run(self._device, "dumpsys", "SurfaceFlinger", "--list"))
            self._layers = app_layers(names, self._package, self._hints.foreground)[:_LAYERS_TO_TRY]
            if self._full:
                self.period_s = min(self.period_s, 1.0)

    def _report(self, reading: Reading) -> None:
        counts, times = self._counts, self._times
        mode = counts.game_mode if counts else None
        # In a snapshot the counts span minutes or days, so its window is the better figure for the moment saved.
        saved_window = self._device.kind == "snapshot" and times.fps is not None
        found = {
            "fps": 0.0 if self._freeze else (counts.fps if counts and not saved_window else None) or times.fps,
            "frames.coverage": times.coverage,
            "screen.refresh_hz": times.vsync_hz and round(times.vsync_hz, 1),
            "game.mode": GAME_MODES.index(mode) if mode in GAME_MODES else None,
        }
        reading.values.update((name, value) for name, value in found.items() if value is not None)
        app = "no app is drawing. Start one, and name it with --package."
        if self._package:
            app = f"{self._package} is not drawing. Start it, and keep it in front with the screen on."
        reading.missing.update(dict.fromkeys(self.provides, f"SurfaceFlinger shows no new frames: {app}"))
        reading.missing["game.mode"] = (
            "only SurfaceFlinger's frame counts show it, from Android 12 on. Check it with 'adb shell cmd game'."
        )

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
