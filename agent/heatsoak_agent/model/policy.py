"""Picks the quality level: up only when the higher level will last, down just before the governor would cost frames.

The gap between those two conditions is what keeps changes rare. A phone that is still cool can carry more
than it can sustain, so the level may stand above the `steady_level` for the first minutes.
"""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model import solve
from heatsoak_agent.model.curve import OVERRULED_C, ROUGH_C
from heatsoak_agent.model.demand import HIDDEN
from heatsoak_agent.model.detect import FALLEN, LOAD, THERMAL, UNKNOWN
from heatsoak_agent.model.play import CPU, GPU, LOADING, SATURATED, SHORT
from heatsoak_agent.model.sense import NO_READING
from heatsoak_agent.model.timescales import CONFIRM_S, PASSING_S, STEADY_S, STEP_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heatsoak_agent.model.demand import Demand, Work
    from heatsoak_agent.model.goal import Goal
    from heatsoak_agent.model.sense import Sample
    from heatsoak_agent.model.state import State

#: A higher level must be expected to last this long, and so must a lower one that is fallen back to.
HOLD_S = 360.0
#: The level stays under the curve by as much as a governor strays from it. This share of the doubt is kept back too.
DOUBT_SHARE = 0.2
#: A governor with a slope takes little when it is met, and may have eased since. So over this long with no frame lost,
#: the policy comes to dare half the slope. A curve that is flatter than `FLAT_SLOPE_C` is never dared.
DARED_AFTER_S, FLAT_SLOPE_C = 2500.0, 2.0
#: A level that wins back lost frames takes only this share of the speed that is left, if the cap is still falling.
FALLING_SHARE = 0.8


class Levels:
    """What each level would do to the device as it is now."""

    def __init__(self, state: State, demand: Demand, goal: Goal, daring: float = 0.0) -> None:
        self._state, self._demand, self._daring = state, demand, daring
        self._horizon_s = goal.horizon_s
        # An app that its CPU or a lower frame cap holds back will not reach its target at any level.
        is_held = demand.unit == CPU or (demand.paced and demand.rate < FALLEN * (goal.target_fps or 0))
        self._rate = goal.target_fps if demand.rate_name == "fps" and not is_held else None

    def work(self, level: int | None, scale: float = 1.0) -> Work:
        """A level changes the GPU's work, so it meets the GPU's curve even if the CPU sets the rate."""
        demand = self._demand
        rate = (demand.rate_name == "fps" and demand.settings.fps(level)) or self._rate
        return demand.work(level, rate, scale, HIDDEN if demand.megacycles is None else GPU)

    def fits(self, level: int, cap_mhz: float | None = None) -> bool:
        """Whether the GPU is fast enough, heat aside. One that has not shown its top clock is given the chance."""
        demand = self._demand
        most_mhz = SHORT * cap_mhz if cap_mhz else demand.clocks.gpu_top_mhz and demand.clocks.top(GPU)
        has_target = self._rate or demand.paced or demand.settings.level_fps
        return not (demand.megacycles and most_mhz and has_target) or self.work(level).speed <= most_mhz

    def spare_c(self, level: int, ahead_s: float | None, scale: float = 1.0) -> float:
        """How far under the curve the device will be by then, or by the horizon if that comes first."""
        state, work = self._state, self.work(level)
        dared_c = self._daring * max(0.0, state.curves[work.unit].slope_c - FLAT_SLOPE_C)
        allowed_c = solve.limit_c(state, work) + dared_c - ROUGH_C * state.sensor.scale
        ahead_s = min(filter(None, (ahead_s, self._horizon_s)), default=None)
        return allowed_c - solve.temp_c(state, self.work(level, scale), ahead_s)

    def lasts(self, level: int) -> bool:
        return max(self.spare_c(level, ahead_s) for ahead_s in (HOLD_S, None)) >= 0

    def runs_hot(self, level: int) -> bool:
        """Over the curve once the heat under way has arrived, and not about to fall back."""
        soon_s = STEP_S + self._state.heat.constants["fast_s"]
        return self.spare_c(level, soon_s, self._demand.scene) < 0 and self.spare_c(level, 4 * soon_s) < 0

    def holds(self, level: int) -> bool:
        """To the horizon and through its heavier scenes, with a little kept back for what is not known."""
        state, demand = self._state, self._demand
        work = self.work(level, math.exp(demand.ladder.step_sd(demand.level, level)))
        heavy = math.exp(demand.scatter)
        doubt_c = DOUBT_SHARE * solve.doubt_c(state, work, work.speed)
        excess_c = solve.excess_c(state, work.load, solve.limit_c(state, work, heavy), self._horizon_s)
        return excess_c + doubt_c <= 0 and self.fits(
            level, (state.standing_cap_mhz or demand.clocks.gpu_top_mhz) / heavy
        )

    def steady(self, levels: int) -> int:
        return _highest(0, levels - 1, self.holds)


class Policy:
    """Remembers its advice for one goal, so that an app that is slow to follow is not told something new."""

    def __init__(self) -> None:
        #: The level advised, and the level that the app played when it last asked; neither is known at first.
        self._level = self._playing = -1
        self._recalls = 0
        self._last = NO_READING
        #: Seconds of play since the level changed, since frames were last lost, and for which they are being lost.
        self._changed_s, self._lost_s, self._short_s = STEADY_S, 0.0, 0.0
        self._answered_fps = self._last_share = 0.0
        self._cuts_help = True
        #: The level that was last given up, and the time left until it may be tried again.
        self._given_up, self._retry_s = 0, 0.0
        #: A cap that does not show is taken to stay until the device is this cool.
        self._capped_c = math.inf

    @property
    def is_followed(self) -> bool:
        """An app that has ignored the advice for a while does not need it within the second."""
        return self._level == self._playing or self._changed_s < PASSING_S

    def decide(self, state: State, goal: Goal, levels: int, playing: int) -> int:
        sample, last, demand = state.sample, self._last, state.demand
        if playing not in (self._playing, self._level):
            self._level = playing
        self._playing, self._last = playing, sample
        if state.recalls != self._recalls and demand and demand.feels_levels and state.temp_c is not None:
            # A known scene is about to be played, so its level is chosen afresh, before it loses a frame.
            each, cap_mhz = Levels(state, demand, goal), sample.gpu.cap_mhz
            self._level = _highest(0, levels - 1, lambda one: each.fits(one, cap_mhz) and each.lasts(one))
            self._recalls, self._changed_s, self._retry_s = state.recalls, 0.0, 0.0
        # A menu, a loading screen or a CPU-bound scene is not comparable, and leaves the level alone.
        if not (sample is not last and sample.comparable and demand and demand.feels_levels):
            return self._level
        dt_s = 0.0 if last is NO_READING else max(0.0, sample.t_s - last.t_s)
        self._changed_s, self._lost_s, self._retry_s = self._changed_s + dt_s, self._lost_s + dt_s, self._retry_s - dt_s
        short = _kept_share(state, demand, goal, sample)
        self._short_s = self._short_s + sample.dt_s if short else 0.0
        self._cuts_help = self._cuts_help or not short
        if short and last.comparable:  # the first reading after a menu may span it
            level = self._rescue(state, demand, sample, short)
        elif not short and state.temp_c is not None and state.played_s >= STEP_S:
            daring = min(1.0, self._lost_s / DARED_AFTER_S) / 2
            level = self._plan(state, Levels(state, demand, goal, daring), levels, self._level, sample)
        else:
            level = self._level
        if level < self._level and self._retry_s < HOLD_S - STEADY_S:  # a second cut soon after is part of the first
            self._given_up, self._retry_s = self._level, HOLD_S
        if level != self._level:
            self._level, self._changed_s = level, 0.0
        return level

    def _plan(self, state: State, each: Levels, levels: int, level: int, sample: Sample) -> int:
        if self._changed_s >= PASSING_S and each.runs_hot(level):
            return _highest(0, level - 1, each.lasts)
        if (sample.temp_c or 0) > self._capped_c and self._lost_s < HOLD_S:
            self._changed_s = min(self._changed_s, STEADY_S / 2)  # so the wait starts once the cap may have gone
        if self._changed_s < (2 * STEADY_S if self._given_up else STEADY_S) or state.throttle.cause:
            return level
        margin_c = ROUGH_C * state.sensor.scale + DOUBT_SHARE * state.heat.sd_c(each.work(level).load)

        def can_rise_to(higher: int) -> bool:
            fits = each.fits(higher, sample.gpu.cap_mhz)
            return fits and min(each.spare_c(higher, s) for s in (STEADY_S, HOLD_S)) >= margin_c

        top = self._given_up - 1 if self._retry_s > 0 else levels - 1
        return _highest(level, top, can_rise_to)

    def _rescue(self, state: State, demand: Demand, sample: Sample, share: float) -> int:
        """The level that wins back the lost frames, once it is clear that they are lost."""
        # The first reading of a level may span the last one, and a frame rate that repeats may be an old one.
        stale = self._changed_s < CONFIRM_S or (sample.rate == self._answered_fps and self._changed_s < PASSING_S)
        was_capped = sample.gpu.util is None and any(state.curves[one].marks.denied for one in (GPU, HIDDEN))
        is_heat = state.throttle.active or bool(state.throttle.gpu_cap_mhz) or was_capped
        # Each doubt, that heat is at work and that the GPU is full, takes a further reading to settle.
        wait_s = CONFIRM_S * sum((not is_heat, (sample.gpu.util or 0) < SATURATED))
        # With no sign of heat, the first slow second may be a hitch, so the better of the last two sizes the cut.
        share, self._last_share = max(share, self._last_share * (not is_heat)), share
        if stale or self._short_s < wait_s or not (self._cuts_help or state.throttle.active):
            return self._level
        was_cut = self._short_s > self._lost_s - 1 and self._playing < self._given_up
        is_same = abs((sample.rate or 0) - self._answered_fps) < (1 - SHORT) * self._answered_fps
        if was_cut and is_same and sample.bound is None and not state.throttle.active:
            self._cuts_help, self._retry_s = False, 0.0  # the cut won nothing back, so the GPU is not the cause
            return self._given_up
        # A governor that has cut twice goes on cutting until the heat turns.
        share *= FALLING_SHARE if self._answered_fps and self._lost_s < PASSING_S else SHORT
        self._answered_fps, self._lost_s = sample.rate or 0.0, 0.0
        capped = state.temp_c is not None and (state.throttle.gpu_cap_mhz or sample.gpu.util is None)
        self._capped_c = (state.temp_c or 0) - OVERRULED_C * state.sensor.scale if capped else math.inf
        most = demand.ladder.cost(self._playing) + math.log(max(share, LOADING))
        return _highest(0, min(self._level, self._playing - 1), lambda lower: demand.ladder.cost(lower) <= most)


def _kept_share(state: State, demand: Demand, goal: Goal, sample: Sample) -> float | None:
    """The share of the wanted frames that is left, if the rest are lost in a way that a lighter level would mend."""
    wanted = demand.settings.fps(sample.level) or goal.target_fps or (demand.rate if state.throttle.active else 0.0)
    mendable = sample.bound in (GPU, None) and state.throttle.cause in (None, LOAD, UNKNOWN, THERMAL)
    share = (sample.rate or 0.0) / (wanted or math.inf)
    enough = 1 - rules.AT_CAP if state.throttle.gpu_cap_mhz else SHORT
    if not (mendable and sample.rate_name == "fps" and 0 < share < enough):
        return None
    # A game that waits for the next vsync leaves the GPU idle, and lacks less than its frame rate suggests.
    most_mhz, busy_mhz = sample.gpu.cap_mhz or sample.values.get("gpu_max_mhz", 0.0), sample.gpu.busy_mhz or math.inf
    return min(enough, share * max(1.0, most_mhz / busy_mhz)) if (sample.gpu.util or 1) < rules.BUSY else share


def _highest(bottom: int, top: int, is_good: Callable[[int], bool]) -> int:
    """By bisection, since heavier levels are never better. `bottom` if none is good."""
    while bottom < top:
        middle = (bottom + top + 1) // 2
        bottom, top = (middle, top) if is_good(middle) else (bottom, middle - 1)
    return bottom
