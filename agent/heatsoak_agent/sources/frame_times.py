"""Each frame's time, from the ring of the latest ones that SurfaceFlinger keeps."""

from __future__ import annotations

from itertools import pairwise

from heatsoak_agent.rules import PAUSE_S
from heatsoak_agent.sources.probing import run
from heatsoak_agent.sources.surfaceflinger import Latency

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.device import Device

#: From Android 16 QPR2 the ring is of the display's last 64 frames. Before, it was of the layer's own last 127.
_SHORTEST_RING = 64
#: A few new frames make a poor rate, so the whole ring stands in for them.
_ENOUGH_FRAMES = 8


class FrameTimes:
    def __init__(self, device: Device, started_ns: int, stale_ns: int) -> None:
        """A layer whose newest frame is `stale_ns` old has stopped drawing."""
        self.vsync_hz: float | None = None
        #: None if the layer last read has stopped drawing.
        self.fps: float | None = None
        #: The share of the time since the read before that the frames returned account for.
        self.coverage: float | None = None
        self.ring_frames = _SHORTEST_RING
        #: When each frame of the ring last read reached the display.
        self.presented_ns: list[int] = []
        #: No frame up to this time is returned again.
        self.seen_ns = started_ns
        self._device = device
        self._stale_ns = stale_ns
        self._shift_ns: int | None = None

    def read(self, layer: str, now: Clocks, on_screen_ns: int | None) -> list[tuple[int, float]]:
        """The frames not returned before, and none from before the start: each one's display time and length in ms.

        `on_screen_ns` is since when the app is known to have been on the screen.
        """
        latency = Latency(run(self._device, "dumpsys", "SurfaceFlinger", "--latency", layer))
        self.vsync_hz = latency.vsync_hz or self.vsync_hz
        self.ring_frames = max(self.ring_frames, latency.rows)
        self.fps = self.coverage = None
        times_ns = self.presented_ns = self._on_this_clock(latency.presented_ns)
        frames = [
            (at_ns, at_ns - last_ns)
            for last_ns, at_ns in pairwise(times_ns)
            if at_ns - last_ns < PAUSE_S * 1e9 or (on_screen_ns is not None and on_screen_ns <= last_ns)
        ]
        new = [frame for frame in frames if frame[0] > self.seen_ns]
        if frames and (self._shift_ns or now.mono_ns - times_ns[-1] < self._stale_ns):
            self.fps = self._rate(new if len(new) >= _ENOUGH_FRAMES else frames)
        if new:
            covered_ns = sum(length_ns for _, length_ns in new)
            self.coverage = round(min(1.0, covered_ns / (new[-1][0] - self.seen_ns)), 3)
            self.seen_ns = new[-1][0]
        return [(at_ns, length_ns / 1e6) for at_ns, length_ns in new]

    def _rate(self, frames: list[tuple[int, int]]) -> float:
        """A freeze has been reported as such, so it stays out of the rate that follows it."""
        lengths_ns = [ns for _, ns in frames if ns < self._stale_ns] or [frames[-1][1]]
        return round(1e9 * len(lengths_ns) / sum(lengths_ns), 3)

    def _on_this_clock(self, times_ns: list[int]) -> list[int]:
        """Saved times are from another boot. They are moved so that the first ring read ends where the run begins."""
        if self._device.kind != "snapshot" or not times_ns:
            return times_ns
        if self._shift_ns is None:
            age_ns = self.seen_ns - times_ns[-1]
            self._shift_ns = age_ns if abs(age_ns) >= self._stale_ns else 0
        return [at_ns + self._shift_ns for at_ns in times_ns]
