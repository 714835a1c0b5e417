"""The one throttle detector. Throttling is speed lost to heat, so it asks both: is speed lost, and could heat be why?

The live advice, the verdict and profiles all run it. It reads samples alone, and nothing that the model estimates.
"""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model.play import CPU, FRAME_CAP, GPU, IDLE, SATURATED, SHORT
from heatsoak_agent.model.priors import DIE, SKIN, Sensor
from heatsoak_agent.model.sense import SAME_CLOCK
from heatsoak_agent.model.timescales import CONFIRM_S, NEW_NORMAL_S, REACTION_S, SWING_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.sense import Processor, Sample

#: Why speed is lost. `Sample.away` gives two more causes.
THERMAL, LOAD, FRAME_LIMIT, REFRESH = "thermal", "load", "frame limit", "refresh rate"
SAVER, UNKNOWN = "battery saver", "unknown"
#: The evidence of throttling, surest first. The last three serve only where no clock is read.
COOLING, CAP, CLOCK, RATE, LIMIT, STATUS = "cooling", "cap", "clock", "rate", "limit", "status"
#: These are the governor's own word. From the others, throttling is only inferred.
REPORTED = (COOLING, CAP)

#: In degrees of skin: a rise that shows heat building, and how far a governor lets it fall before it lets go.
RISE_C, HYSTERESIS_C = 1.5, 4.0
#: A rate has fallen once it is under this share of its best, and further under than this many times its jitter.
FALLEN, JITTERS = SHORT**2, 4.0
#: Under these loads a processor has plainly too little to do for its clock to matter.
WORKING = {GPU: 0.75, CPU: 0.1}
#: Phones move their caps with these. They are polled, so a cap may move this long before one is seen to.
SETTINGS, SETTING_LAG_S = ("charging", "game.mode", "battery.saver"), 35.0
MODERATE_STATUS = 2


class Throttle:
    """What the detector made of one sample."""

    __slots__ = ("cause", "cpu_cap_mhz", "evidence", "excused", "gpu_cap_mhz", "seen_s", "since_s", "unit")

    def __init__(self, cause: str | None = None, since_s: float = 0.0) -> None:
        #: Why speed is being lost, or None if it is not; and since when.
        self.cause = cause
        self.since_s = since_s
        #: While it is throttling: what shows it and when that was last seen, and `GPU` or `CPU` if it is known which.
        self.evidence: str | None = None
        self.seen_s = since_s
        self.unit: str | None = None
        #: The caps that heat has put in force, shown or inferred, whether or not they cost this load anything.
        self.gpu_cap_mhz: float | None = None
        self.cpu_cap_mhz: float | None = None
        #: A cap that was put down to heat is still there, and has just turned out to have another cause.
        self.excused = False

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
        self._settings: dict[str, float] = {}
        self._switched_s = self._signed_s = self._suspect_s = -math.inf

    def watch(self, sample: Sample) -> Throttle:
        t_s, before, heat = sample.t_s, self.throttle, self._heat
        if sample.gap_s:
            before, self._signed_s, self._switched_s = Throttle(), -math.inf, -math.inf
        established = before.active and t_s - before.since_s > SETTING_LAG_S
        heat.watch(sample, self.limit_c, established)
        if self._setting_changed(sample) and not established:
            heat.hot = heat.warm = heat.loaded = False
            self._rate.excused = True
        share = self._rate.share(sample, self.target_fps, before.active)
        by_gpu, by_cpu = self._gpu.watch(sample, sample.gpu, heat), self._cpu.watch(sample, sample.cpu, heat)
        losing = sample.bound not in (FRAME_CAP, IDLE) and (share is None or share < SHORT)
        evidence = (by_gpu or by_cpu or self._without_clocks(sample, before.active)) if losing else None
        # A sign counts when it is seen again, after a hitch would have passed and before a governor has acted twice.
        if evidence:
            if t_s - self._signed_s > max(REACTION_S, sample.dt_s):
                self._suspect_s = t_s
            self._signed_s = t_s

        if evidence and (before.active or t_s - self._suspect_s >= CONFIRM_S):
            now = Throttle(THERMAL, before.since_s if before.active else self._suspect_s)
            now.evidence, now.unit = evidence, GPU if by_gpu else CPU if by_cpu else None
        elif before.active and t_s - self._signed_s < self._linger_s(sample):
            now = Throttle(THERMAL, before.since_s)
            now.evidence, now.unit = before.evidence, before.unit
        else:
            cause = sample.away or (_other_cause(sample, heat.hot) if share is not None and share < FALLEN else None)
            now = Throttle(cause, before.since_s if cause == before.cause else t_s)
        now.seen_s, now.gpu_cap_mhz, now.cpu_cap_mhz = self._signed_s, self._gpu.cap_mhz, self._cpu.cap_mhz
        now.excused = self._gpu.excused or self._cpu.excused
        self.throttle = now
        return now

    def _linger_s(self, sample: Sample) -> float:
        busy = sample.bound in (GPU, CPU) if sample.bound else sample.rate is not None or self._heat.loaded
        # Governors swing, so a warm and busy device stays throttled through a pause.
        return SWING_S if busy and self._heat.warm else 2 * CONFIRM_S

    def _setting_changed(self, sample: Sample) -> bool:
        for name in sample.values.keys() & SETTINGS:
            if self._settings.get(name, sample.values[name]) != sample.values[name]:
                self._switched_s = sample.t_s
            self._settings[name] = sample.values[name]
        return sample.t_s - self._switched_s <= REACTION_S / 2

    def _without_clocks(self, sample: Sample, throttling: bool) -> str | None:
        gpu, cpu = sample.gpu, sample.cpu
        # Frames need the GPU, so the CPU's clock alone cannot clear heat of their loss.
        has_clock = gpu.mhz or gpu.cap_mhz or ((cpu.mhz or cpu.cap_mhz) and sample.rate_name != "fps")
        if has_clock or not (self._heat.warm and sample.comparable):
            return None
        if sample.rate is not None and (self._rate.fell or (throttling and not self._rate.excused)):
            return RATE
        if self.limit_c is not None and (sample.temp_c or -math.inf) >= self.limit_c:
            return LIMIT
        return STATUS if sample.rate is None and _status(sample) >= MODERATE_STATUS else None


class _Heat:
    """How far heat could be what slows the device now."""

    def __init__(self) -> None:
        #: It is where most devices act, or this one is known to.
        self.hot = False
        #: It is hot, or has been warming, so heat could explain a loss of speed.
        self.warm = False
        #: It stays at its highest, as it would not if the load had ended. That stands in for a load that is not read.
        self.loaded = False
        self._sensor: Sensor | None = None
        self._coolest_c = self._hottest_c = self._throttled_c = math.inf

    def watch(self, sample: Sample, limit_c: float | None, throttling: bool) -> None:
        temp_c, sensor, scale = sample.temp_c, sample.sensor, sample.sensor.scale
        hot = self.hot = _status(sample) >= 1 or (sample.die_c or 0) >= DIE.hot_c
        if temp_c is None:
            # A lost or stuck sensor says nothing new, so a battery beside it or the spell under way must decide.
            self.warm, self.loaded = hot or throttling or sample.values.get("battery_c", 0) >= SKIN.cool_c, False
            return
        is_first = sensor is not self._sensor or sample.starts_over
        if is_first:
            self._sensor, self._coolest_c, self._hottest_c, self._throttled_c = sensor, temp_c, temp_c, math.inf
        self._coolest_c, self._hottest_c = min(self._coolest_c, temp_c), max(self._hottest_c, temp_c)
        if throttling and self._throttled_c == math.inf:
            self._throttled_c = temp_c
        acts_c = min(limit_c or math.inf, sample.values.get("thermal.first_cap_c", math.inf))
        hot = self.hot = hot or temp_c >= min(sensor.hot_c, acts_c - RISE_C * scale)
        near_c = min(self._hottest_c, self._throttled_c) - HYSTERESIS_C * scale
        has_warmed = temp_c >= max(sensor.cool_c, self._coolest_c + RISE_C * scale, near_c)
        # A phone that starts warm may never warm further. Only a cap that it started with is then the maker's.
        self.warm = hot or has_warmed or (temp_c >= sensor.warm_c and not is_first)
        # A case cools too slowly to show that the load has ended, so there it takes real heat as well.
        self.loaded = temp_c >= self._hottest_c - RISE_C * scale and (hot or (self.warm and sensor.on_chip))


class _Rate:
    """The rate of work, against the best that this content has shown."""

    def __init__(self) -> None:
        #: Whether its mean is clearly under the best, with no more cycles being done to show that the work is heavier.
        self.fell = False
        #: A change of setting explains the fall, until the rate recovers or becomes the new normal.
        self.excused = False
        self._content: tuple[str | None, int | None] | None = None
        self._mean = self._best = self._span_s = self._fallen_s = 0.0
        self._cycles = self._most_cycles = 0.0
        self._last = self._last_change = self._jitter = 0.0

    def share(self, sample: Sample, target_fps: float | None, throttling: bool) -> float | None:
        """The rate as a share of the target, or else of the best; None if there is no rate."""
        if sample.rate is None:
            return None
        if (sample.rate_name, sample.level) != self._content or self._fallen_s > NEW_NORMAL_S:
            self._content, self._span_s, self._fallen_s = (sample.rate_name, sample.level), 0.0, 0.0
        if sample.comparable:
            self._add(sample.rate, sample.gpu.busy_mhz or 0.0, sample.dt_s)
            fallen = self._mean < min(FALLEN, 1 - JITTERS * self._jitter) * self._best
            self._fallen_s = self._fallen_s + sample.dt_s if fallen and not throttling else 0.0
            self.excused = self.excused and sample.rate < SHORT * self._best
            self.fell = fallen and not self.excused and self._cycles <= SHORT * self._most_cycles
        wanted = target_fps if target_fps and sample.rate_name == "fps" else self._best
        return sample.rate / wanted if wanted else 1.0

    def _add(self, rate: float, cycles: float, dt_s: float) -> None:
        self._span_s += dt_s
        share = dt_s / min(self._span_s, REACTION_S + dt_s)
        self._mean += share * (rate - self._mean)
        self._cycles += share * (cycles - self._cycles)
        known = self._span_s > max(dt_s, REACTION_S / 2)
        self._best, self._most_cycles = (
            max(known * self._best, self._mean),
            max(known * self._most_cycles, self._cycles),
        )
        # Only a change that undoes the last is jitter: steps in one direction are the signal.
        change = (rate - self._last) / max(rate, self._last)
        undone = max(0.0, min(change, -self._last_change), min(-change, self._last_change))
        self._jitter += (undone - self._jitter) / REACTION_S
        self._last, self._last_change = rate, change if self._last else 0.0


class _Ceiling:
    """How high one processor's clock may go, against how high it goes when heat plays no part."""

    def __init__(self, unit: str) -> None:
        self.cap_mhz: float | None = None
        self.excused = False
        self._unit = unit
        self._free_mhz = self._mean_mhz = self._lowered_s = 0.0

    def watch(self, sample: Sample, processor: Processor, heat: _Heat) -> str | None:
        """The evidence that heat holds this processor back, if it does."""
        mhz, shown_mhz = processor.mhz, processor.cap_mhz
        pressed = not processor.under(shown_mhz) and self._wants_more(sample, processor, heat)
        ceiling_mhz = shown_mhz or (mhz if pressed else None)
        # Under anything but a flat-out load, a phone's CPU clock is never still, and is boosted for moments.
        restless = self._unit == CPU and not shown_mhz and not sample.sensor.on_chip
        restless = restless and (sample.rate_name == "fps" or (processor.util is None and sample.rate is None))
        if mhz and (sample.comparable or not restless):
            span_s = SWING_S if restless else CONFIRM_S
            self._mean_mhz += (mhz - self._mean_mhz) * sample.dt_s / (span_s + sample.dt_s)
        top_mhz = 0.0 if restless else processor.top_mhz or 0.0
        self._free_mhz = max(self._free_mhz or top_mhz, shown_mhz or self._mean_mhz)
        self.excused = False
        if ceiling_mhz and not (heat.warm or processor.cooling):
            self._free_mhz = self._mean_mhz = ceiling_mhz  # a limit that heat cannot explain is the maker's choice
            self.excused = ceiling_mhz <= (self.cap_mhz or 0)
        lowered = ceiling_mhz is not None and ceiling_mhz < SAME_CLOCK * self._free_mhz
        self._lowered_s = self._lowered_s + sample.dt_s if processor.under(self._free_mhz) else 0.0
        lowered = lowered and (not restless or self._lowered_s > REACTION_S)
        self.cap_mhz = ceiling_mhz if lowered else None
        if not pressed:
            return None
        return COOLING if processor.cooling else None if not lowered else CAP if shown_mhz else CLOCK

    def _wants_more(self, sample: Sample, processor: Processor, heat: _Heat) -> bool:
        """Whether it would use a higher clock. A low clock with time to spare is only a governor saving power."""
        unit, util, bound = self._unit, processor.util, sample.bound
        told = bool(processor.cap_mhz or processor.cooling)
        if util is None:
            return bound in (None, unit) and (told or sample.rate is not None or heat.loaded)
        if bound == unit and (util >= (SATURATED if unit == GPU else rules.CPU_BUSY) or told):
            return True
        # Busy, but no more than a governor might choose, or on too few cores to show. Something else must agree.
        if util < WORKING[unit] or not sample.comparable or bound in (FRAME_CAP, IDLE) or (bound, unit) == (GPU, CPU):
            return False
        if sample.rate is not None:
            return told or bound == unit == GPU or sample.rate_name == "throughput"
        return (bound == GPU and heat.hot) if unit == GPU else told or (heat.loaded and sample.sensor.on_chip)


def _status(sample: Sample) -> float:
    """Android's overall status can be stale, so the skin sensor's own counts too."""
    return max(sample.values.get("thermal_status", 0), sample.values.get("thermal.skin_status", 0))


def _other_cause(sample: Sample, hot: bool) -> str | None:
    """Why the rate is down, if not for heat."""
    if sample.bound == IDLE:
        return None
    if sample.values.get("battery.saver"):
        return SAVER
    if sample.bound == FRAME_CAP:
        refresh_hz = sample.values.get("screen.refresh_hz")
        return REFRESH if rules.frame_cap(sample.rate or 0.0, True, None, refresh_hz) else FRAME_LIMIT
    # On a hot device that does not state its top clock, the highest clock seen may itself be a cap.
    # So may the CPU's clock, unless its cap is shown.
    below_top = sample.gpu.under(sample.gpu.top_mhz) or (hot and "gpu_max_mhz" not in sample.values)
    may_be_capped = {GPU: below_top, CPU: hot and sample.cpu.cap_mhz is None, None: True}
    return UNKNOWN if may_be_capped[sample.bound] else LOAD
