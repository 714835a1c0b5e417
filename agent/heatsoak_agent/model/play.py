"""What bounds the app's speed, and whether it is playing or in a menu, a loading screen or a CPU-bound scene.

Heat changes the clocks, and content changes the cycles that a frame takes. So play is told by its cycles per frame.
"""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model.means import Mean
from heatsoak_agent.model.timescales import NEW_NORMAL_S, PASSING_S, SWING_S, TYPICAL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.sense import Sample

#: What bounds a second. It is None when too little is read to tell.
GPU, CPU, FRAME_CAP, IDLE = "gpu", "cpu", "frame cap", "idle"
#: Clock governors keep a GPU about `rules.BUSY` by choice. One this busy would be given a higher clock if it could.
SATURATED = 0.96
#: A GPU this busy draws more than a user interface or a title screen.
DRAWING = 0.15
#: A rate under this share of the wanted one falls short of it.
SHORT = 0.96
#: Multiples of this are the commonest frame caps.
COMMON_CAP_FPS = 30
#: Cycles per frame that are this many times the usual, or as many times fewer, belong to other content.
OTHER_CONTENT = 2.0
#: No governor takes a game under this share of its rate at once. With no loads to go by, that is a loading screen.
LOADING = 1 / 3


class Play:
    """Learns what the app's play is like, so as to tell the seconds that are not."""

    def __init__(self, target_fps: float | None) -> None:
        self.target_fps = target_fps
        self._level: int | None = None
        self._last_fps = self._capped_fps = self._other_s = 0.0
        #: The usual frame rate, and the GPU's and the CPU's usual cycles for a frame.
        self._usual = [Mean(SWING_S) for _ in range(3)]
        self._gpu_cycles = self._usual[1]
        self._apart = OTHER_CONTENT
        #: How long ago other content last became the usual.
        self._usual_s = math.inf

    def bound(self, sample: Sample) -> str | None:
        gpu, cpu = sample.gpu, sample.cpu
        loads = [util for util in (gpu.util, cpu.util) if util is not None]
        if sample.away or sample.rate == 0 or (sample.rate is None and loads and max(loads) < rules.IDLE):
            return IDLE
        draws = sample.rate_name == "fps"
        # A game that meets its frame rate loads the CPU as much as one saturated cluster does. With no rate to tell
        # them apart, it takes more.
        may_be_game = sample.rate is None and cpu.cap_mhz is None and (gpu.util or 0) >= DRAWING
        cpu_full = (cpu.util or 0) >= (rules.BUSY if may_be_game else rules.CPU_BUSY) and not cpu.under(cpu.cap_mhz)
        may_be_chosen = cpu_full or gpu.under(gpu.cap_mhz or (gpu.top_mhz if draws else None))
        gpu_full = (gpu.util or 0) >= (SATURATED if may_be_chosen else rules.BUSY)
        cpu_capped = cpu_full and cpu.cap_mhz is not None and cpu.under(cpu.top_mhz)
        if draws and self._at_frame_cap(sample, busy=gpu_full or cpu_capped):
            return GPU if self._misses_vsyncs(sample) else FRAME_CAP
        # One saturated thread hardly shows in the mean of all cores, so frames that the GPU waits for are the CPU's.
        return GPU if gpu_full else CPU if cpu_full or (draws and gpu.util is not None) else None

    def _misses_vsyncs(self, sample: Sample) -> bool:
        """A game that cannot make its target may drop to half of it, and then has time to spare as a menu does."""
        most_mhz = sample.gpu.cap_mhz or sample.values.get("gpu_max_mhz", math.inf)
        # With no stated target, the frame cap of its play stands in, but only for a GPU that is up against its cap.
        usual_fps = self._capped_fps * (not sample.gpu.under(most_mhz))
        share = (sample.rate or 0.0) / (self.target_fps or usual_fps or math.inf)
        # With no load to read, a clock that sits at a lowered cap has to tell.
        gpu = sample.gpu
        at_cap = bool(gpu.cap_mhz) and gpu.under(gpu.top_mhz) and not gpu.under(gpu.cap_mhz)
        return 0 < share < SHORT and (at_cap if gpu.busy_mhz is None else gpu.busy_mhz > share * most_mhz)

    def _at_frame_cap(self, sample: Sample, busy: bool) -> bool:
        """Round rates are so many that a throttled one often passes one. It must stay there, with time to spare."""
        stated = (self.target_fps, sample.values.get("screen.refresh_hz"))
        fps = min(sample.rate or 0.0, self.target_fps or math.inf)
        cap, before = rules.frame_cap(fps, busy, *stated), self._last_fps or fps
        self._last_fps = fps
        if cap is None or cap in stated or cap % COMMON_CAP_FPS == 0:
            return cap is not None
        # With no GPU load to go by, the rate has to be all but exact.
        is_sure = sample.gpu.util is not None or abs(fps / cap - 1) < rules.AT_CAP / 4
        return is_sure and cap == rules.frame_cap(before, busy, *stated)

    def is_comparable(self, sample: Sample) -> bool:
        if sample.bound == IDLE or sample.values.get("app.loading") or sample.values.get("app.menu"):
            return False
        if sample.rate_name != "fps" or not sample.rate:
            return True
        if sample.level != self._level:
            # A level that is changed in a menu leaves the usual cycles roughly known, or the menu would become play.
            self._level, self._apart = sample.level, OTHER_CONTENT**2
            if not self._other_s:
                self._gpu_cycles.forget()
        fps = sample.rate
        seen = fps, (sample.gpu.busy_mhz or 0.0) / fps, (sample.cpu.busy_mhz or 0.0) / fps
        if (passes_s := self._other_content_s(sample, *seen)) is None:
            self._other_s = 0.0
        else:
            self._other_s += min(sample.dt_s, PASSING_S / 2)  # one reading after a freeze shows nothing to have lasted
            if self._other_s < passes_s:
                return False
            self._usual_s = 0.0
            for usual in self._usual:
                usual.forget()
        self._usual_s += sample.dt_s
        self._apart, self._capped_fps = OTHER_CONTENT, fps if sample.bound == FRAME_CAP else self._capped_fps
        for usual, value in zip(self._usual, seen, strict=True):
            usual.add(value, sample.dt_s)
        return True

    def _other_content_s(self, sample: Sample, fps: float, gpu_cycles: float, cpu_cycles: float) -> float | None:
        """How long this content must last to become the app's play; None if it is that already."""
        usual_fps, usual_gpu, usual_cpu = (usual.value for usual in self._usual)
        short = fps < SHORT * (self.target_fps or usual_fps or rules.FRAME_CAPS_FPS[0])
        capped = sample.bound == FRAME_CAP
        guessed = "app.menu" not in sample.values  # an app that says when it plays is believed
        light = guessed and 0 < self._apart * gpu_cycles < usual_gpu
        # An app that has met its stated target, and now holds a lower cap, stays in its menu however long it lasts.
        # If its frames are seen to cost as much as before, the cap is a vendor's.
        if capped and self.target_fps and fps < SHORT * min(usual_fps, self.target_fps) and (light or not gpu_cycles):
            return math.inf
        if guessed and 0 < self._apart * usual_gpu < gpu_cycles:
            return PASSING_S
        if light:  # a heavy spell that became the usual is believed for no longer than it lasted
            return min(TYPICAL_S if capped else NEW_NORMAL_S, self._usual_s)
        cpu_scene = short and sample.bound == CPU and not 0 < cpu_cycles < OTHER_CONTENT * usual_cpu
        loading = sample.bound is None and fps < LOADING * usual_fps
        return NEW_NORMAL_S if (short and capped) or cpu_scene or loading else None
