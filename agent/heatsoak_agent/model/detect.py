"""The one throttle detector. Throttling is speed lost to heat, so it asks both: is speed lost, and could heat be why?

The live advice, the verdict and profiles all run it. It reads samples alone, and nothing that the model estimates.
"""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model.play import CPU, FRAME_CAP, GPU, IDLE, SATURATED, SHORT
from heatsoak_agent.model.sense import SAME_CLOCK
from heatsoak_agent.model.thermometer import BATTERY, DIE, SCALE, SKIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.sense import Processor, Sample

#: Why speed is lost. `Sample.away` gives two more causes.
THERMAL, LOAD, FRAME_LIMIT, REFRESH = "thermal", "load", "frame limit", "refresh rate"
SAVER, UNKNOWN = "battery saver", "unknown"
#: The evidence of throttling, surest first. The first two are the governor's own word, and the last two serve only
#: where neither a clock nor a rate is read.
COOLING, CAP, CLOCK, RATE, LIMIT, STATUS = "cooling", "cap", "clock", "rate", "limit", "status"

#: Hot enough that most devices act: Pixels report moderate throttling from 43 °C of skin, and boards trip at 75 to 85.
HOT_C = {SKIN: 43.0, BATTERY: 41.0, DIE: 75.0}
#: No known governor acts on a cooler sensor. A battery lags too far to rule heat out.
COOL_C = {SKIN: 33.0, BATTERY: -math.inf, DIE: 55.0}
#: In degrees of skin: a rise that shows heat building, and how far a governor lets it fall before it lets go.
RISE_C, HYSTERESIS_C = 1.5, 4.0
#: A rate alone shows throttling once it is under this share of its best.
FALLEN = 0.92
#: Rates, and clocks that may only be boosting, are judged by their mean over about this long.
SMOOTH_S = 10.0
#: A sign counts once it has lasted this long. A governor dithers, so a busy device stays throttled through a pause.
CONFIRM_S, LINGER_S = 2.0, 45.0
#: Phones move their caps with the plug, the game mode and battery saver. What follows within this time is not heat.
SETTINGS = ("charging", "game.mode", "battery.saver")
SWITCH_S = 6.0
MODERATE_STATUS = 2


class Throttle:
    """What the detector made of one sample."""

    __slots__ = ("cause", "cpu_cap_mhz", "evidence", "gpu_cap_mhz", "since_s", "unit")

    def __init__(self, cause: str | None = None, since_s: float = 0.0) -> None:
        #: Why speed is being lost, or None if it is not; and since when.
        self.cause = cause
        self.since_s = since_s
        #: While it is throttling: what shows it, and `GPU` or `CPU` if it is known which is held back.
        self.evidence: str | None = None
        self.unit: str | None = None
        #: The caps that heat has put in force, shown or inferred, whether or not they cost this load anything.
        self.gpu_cap_mhz: float | None = None
        self.cpu_cap_mhz: float | None = None

    @property
    def active(self) -> bool:
        return self.cause == THERMAL


class Detector:
    """`limit_c` is a stated limit on the governing temperature. It and `target_fps` may be changed at any time."""

    def __init__(self, target_fps: float | None = None, limit_c: float | None = None) -> None:
        self.target_fps = target_fps
        self.limit_c = limit_c
        self.throttle = Throttle()
        self._heat = _Heat()
        self._rate = _Rate()
        self._gpu, self._cpu = _Ceiling(GPU), _Ceiling(CPU)
        self._settings: list[float | None] = []
        self._switched_s = self._signed_s = -math.inf
        self._suspect_s: float | None = None

    def watch(self, sample: Sample) -> Throttle:
        t_s, before = sample.t_s, self.throttle
        if sample.gap_s:
            before, self._suspect_s, self._switched_s = Throttle(), None, -math.inf
        warm = self._heat.could_explain(sample, self.limit_c, before.active)
        if self._setting_changed(sample) and not before.active:
            warm = False
        share = self._rate.share(sample, self.target_fps, warm)
        losing = sample.bound not in (FRAME_CAP, IDLE) and (share is None or share < SHORT)
        by_gpu = self._gpu.watch(sample, sample.gpu, warm, self._heat.at_peak)
        by_cpu = self._cpu.watch(sample, sample.cpu, warm, self._heat.at_peak)
        evidence = (by_gpu or by_cpu or self._without_clocks(sample, share, warm)) if losing else None

        self._suspect_s = None if not evidence else t_s if self._suspect_s is None else self._suspect_s
        if self._suspect_s is not None and (before.active or t_s - self._suspect_s >= CONFIRM_S):
            self._signed_s = t_s
            now = Throttle(THERMAL, before.since_s if before.active else self._suspect_s)
            now.evidence, now.unit = evidence, GPU if by_gpu else CPU if by_cpu else None
        elif before.active and t_s - self._signed_s < self._linger_s(sample, warm):
            now = Throttle(THERMAL, before.since_s)
            now.evidence, now.unit = before.evidence, before.unit
        else:
            cause = sample.away or (_other_cause(sample) if share is not None and share < FALLEN else None)
            now = Throttle(cause, before.since_s if cause == before.cause else t_s)
        now.gpu_cap_mhz, now.cpu_cap_mhz = self._gpu.cap_mhz, self._cpu.cap_mhz
        self.throttle = now
        return now

    def _setting_changed(self, sample: Sample) -> bool:
        settings = [sample.values.get(name) for name in SETTINGS]
        if self._settings and settings != self._settings:
            self._switched_s = sample.t_s
        self._settings = settings
        return sample.t_s - self._switched_s <= SWITCH_S

    def _linger_s(self, sample: Sample, warm: bool) -> float:
        return LINGER_S if warm and sample.bound not in (FRAME_CAP, IDLE) else 2 * CONFIRM_S

    def _without_clocks(self, sample: Sample, share: float | None, warm: bool) -> str | None:
        gpu, cpu = sample.gpu, sample.cpu
        # Frames need the GPU, so the CPU's clock alone cannot clear heat of their loss.
        if not warm or gpu.mhz or gpu.cap_mhz or ((cpu.mhz or cpu.cap_mhz) and sample.rate_name != "fps"):
            return None
        if share is not None:
            return RATE if share < FALLEN and sample.comparable and self._rate.fell else None
        if self.limit_c is not None and (sample.temp_c or -math.inf) >= self.limit_c:
            return LIMIT
        return STATUS if sample.values.get("thermal_status", 0) >= MODERATE_STATUS else None


class _Heat:
    """Whether heat could be what slows the device now."""

    def __init__(self) -> None:
        #: Whether the temperature is still near its highest. It soon leaves that when the load ends.
        self.at_peak = False
        self._sensor: str | None = None
        self._coolest_c = self._hottest_c = self._throttled_c = math.inf

    def could_explain(self, sample: Sample, limit_c: float | None, throttling: bool) -> bool:
        temp_c, sensor, values = sample.temp_c, sample.sensor, sample.values
        hot = values.get("thermal_status", 0) >= 1 or (sample.die_c or 0) >= HOT_C[DIE]
        if temp_c is None or sensor is None:
            self.at_peak = False
            return hot or throttling
        if sensor != self._sensor:
            self._sensor, self._coolest_c, self._hottest_c, self._throttled_c = sensor, temp_c, temp_c, math.inf
        scale = SCALE[sensor]
        self._coolest_c, self._hottest_c = min(self._coolest_c, temp_c), max(self._hottest_c, temp_c)
        self.at_peak = temp_c >= self._hottest_c - RISE_C * scale
        if throttling and self._throttled_c == math.inf:
            self._throttled_c = temp_c
        acts_c = min(limit_c or math.inf, values.get("thermal.first_cap_c", math.inf))
        hot = hot or temp_c >= min(HOT_C[sensor], acts_c - RISE_C * scale, self._throttled_c - HYSTERESIS_C * scale)
        risen = temp_c >= max(COOL_C[sensor], self._coolest_c + RISE_C * scale, self._hottest_c - HYSTERESIS_C * scale)
        return hot or risen


class _Rate:
    """The rate of work, against the best that this content has shown."""

    def __init__(self) -> None:
        self._content: tuple[str | None, int | None] | None = None
        self._mean = self._best = self._span_s = 0.0

    @property
    def fell(self) -> bool:
        return self._mean < FALLEN * self._best

    def share(self, sample: Sample, target_fps: float | None, warm: bool) -> float | None:
        """The rate as a share of the target, or else of the best; None if there is no rate."""
        if sample.rate is None:
            return None
        if (sample.rate_name, sample.level) != self._content:
            self._content, self._span_s, self._best = (sample.rate_name, sample.level), 0.0, 0.0
        if sample.comparable:
            self._span_s += sample.dt_s
            self._mean += (sample.rate - self._mean) * sample.dt_s / min(self._span_s, SMOOTH_S + sample.dt_s)
            self._best = max(self._best, self._mean) if self._span_s > SMOOTH_S / 2 else self._mean
        wanted = target_fps if target_fps and sample.rate_name == "fps" else self._best
        return sample.rate / wanted if wanted else 1.0


class _Ceiling:
    """How high one processor's clock may go, against how high it goes when heat plays no part."""

    def __init__(self, unit: str) -> None:
        self.cap_mhz: float | None = None
        self._unit = unit
        self._free_mhz = self._mean_mhz = 0.0

    def watch(self, sample: Sample, processor: Processor, warm: bool, at_peak: bool) -> str | None:
        """The evidence that heat holds this processor back, if it does."""
        mhz, shown_mhz, util = processor.mhz, processor.cap_mhz, processor.util
        if util is None:
            pressed = sample.bound in (None, self._unit) and (bool(shown_mhz) or sample.rate is not None or at_peak)
            pressed = pressed and not processor.has_higher_clock
        else:
            pressed = sample.bound == self._unit and not processor.has_higher_clock
        if not shown_mhz and self._unit == CPU:
            pressed = pressed and sample.comparable and (util is None or util >= rules.CPU_BUSY)
        ceiling_mhz = shown_mhz or (mhz if pressed else None)
        if mhz and (sample.comparable or self._unit == GPU):
            self._mean_mhz += (mhz - self._mean_mhz) * sample.dt_s / (SMOOTH_S / 4 + sample.dt_s)
        if not self._free_mhz and (shown_mhz or (util or 0) >= SATURATED):
            self._free_mhz = processor.top_mhz or 0.0
        self._free_mhz = max(self._free_mhz, shown_mhz or self._mean_mhz)
        if ceiling_mhz and not warm and not processor.cooling:
            self._free_mhz = ceiling_mhz  # a limit that is there while it is cool is the maker's choice
        lowered = ceiling_mhz is not None and ceiling_mhz < SAME_CLOCK * self._free_mhz
        self.cap_mhz = ceiling_mhz if lowered else None
        if not pressed:
            return None
        return COOLING if processor.cooling else None if not lowered else CAP if shown_mhz else CLOCK


def _other_cause(sample: Sample) -> str | None:
    """Why the rate is down, if not for heat."""
    if sample.bound == IDLE:
        return None
    if sample.values.get("battery.saver"):
        return SAVER
    if sample.bound == FRAME_CAP:
        refresh_hz = sample.values.get("screen.refresh_hz")
        return REFRESH if rules.frame_cap(sample.rate or 0.0, True, None, refresh_hz) else FRAME_LIMIT
    return LOAD if sample.bound else UNKNOWN
