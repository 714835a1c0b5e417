"""Readings in, advice out: sense, detect, estimate, solve, advise. The temperature forecast runs beside them."""

from __future__ import annotations

from functools import lru_cache

from heatsoak_agent import rules
from heatsoak_agent.forecast import HORIZONS_S, Forecaster
from heatsoak_agent.model.advice import MARGIN, Outlook, Sustainable, interval
from heatsoak_agent.model.calibration import Calibration
from heatsoak_agent.model.detect import Detector
from heatsoak_agent.model.estimate import Estimator
from heatsoak_agent.model.goal import Goal, check_range
from heatsoak_agent.model.play import GPU
from heatsoak_agent.model.policy import Policy
from heatsoak_agent.model.profile import Profile
from heatsoak_agent.model.reasons import duration, reason
from heatsoak_agent.model.sense import NO_READING, Sense
from heatsoak_agent.model.timescales import PASSING_S, STEP_S, SWING_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heatsoak_agent.model.advice import Advice, Budget
    from heatsoak_agent.model.profile import ProfileDocument
    from heatsoak_agent.model.sense import Sample

#: Heat moves too slowly for faster readings to tell more; they are merged.
SHORTEST_STEP_S = 0.85
MOST_SERIES = 4096
MOST_GOALS = 8


class Adviser:
    """`goal` is the standing goal, `profile` a document from `profile()`, and `ambient_c` the room if it is known."""

    def __init__(
        self, goal: Goal | None = None, profile: Mapping[str, object] | None = None, ambient_c: float | None = None
    ) -> None:
        check_range("ambient_c", ambient_c, *rules.AMBIENT_RANGE_C)
        self.goal = goal = goal or Goal()
        self._sense = Sense(goal.target_fps, goal.limit_c)
        self._detector = Detector(goal.target_fps, goal.limit_c)
        self._estimator = Estimator(goal, Profile(profile), ambient_c)
        self._forecaster = Forecaster(STEP_S, goal.limit_c)
        self._target_fps = goal.target_fps
        self._sample = NO_READING
        self._pending: dict[str, float] = {}
        self._calibration: Calibration | None = None
        #: Each goal has its own, so that one client's question does not move another's level.
        self._asker = lru_cache(MOST_GOALS)(lambda *goal: _Asker())
        self._answer = lru_cache(MOST_GOALS)(self._advice)
        #: Whether an app follows one of the answers that stand.
        self._followed = False
        self._adopted = 0

    def observe(self, reading: Mapping[str, float]) -> None:
        """Take one reading. Values that make no sense are passed over, as is a reading with no `t_s`."""
        t_s, before, was = reading.get("t_s"), self._sample, self._detector.throttle
        if not isinstance(t_s, (float, int)) or not abs(t_s) < 1e15:
            return
        dt_s = t_s - before.t_s
        # A reading a little before the last is out of order. Further back, the clock has been reset.
        if -SWING_S < dt_s < SHORTEST_STEP_S:
            if dt_s >= 0 and len(self._pending) < MOST_SERIES:
                self._pending.update(reading)
            return
        reading = {**self._pending, **reading} if self._pending and 0 < dt_s < rules.SHORTEST_GAP_S else reading
        self._pending.clear()
        target_fps = self._estimator.target_fps(reading.get("level")) or self._target_fps
        self._sense.target_fps = self._detector.target_fps = target_fps
        sample = self._sample = self._sense.take(t_s, reading)
        throttle = self._detector.watch(sample)
        moved = self._estimator.take(sample, throttle) | self._forecaster.watch(sample)
        if moved or was.cause != throttle.cause or _is_news(before, sample, self._followed):
            self._forget_answers()
        if self._calibration and not self._calibration.advance(sample.dt_s, throttle.active):
            self._calibration = None
            self._asker.cache_clear()
            self._forget_answers()

    def advise(self, goal: Goal | None = None) -> Advice:
        """What `goal` leaves open comes from the standing goal. The same object is returned until something changes."""
        return self._answer(goal)

    def aim_at(self, target_fps: float | None) -> None:
        """The app has said which frame rate it holds itself to. That is how its menus and lost frames are told."""
        self._target_fps = target_fps or self.goal.target_fps

    def set_scene(self, name: str) -> None:
        """The scene that the app plays, or is loading. If it was played before, the budget is its own at once."""
        self._estimator.set_scene(name)
        self._forget_answers()

    def profile(self) -> ProfileDocument:
        """What is known of the device and its apps, this run included."""
        return self._estimator.profile().document

    def adopt(self, profile: Mapping[str, object]) -> None:
        """Take on a profile, at any time. One that cannot be used raises `HeatsoakError` and changes nothing."""
        self._estimator.adopt(Profile(profile))
        self._adopted += 1
        self._forget_answers()

    def calibrate(self, steps: Calibration | None = None) -> None:
        """For the next few minutes of readings, step `budget.level` up and down."""
        self._calibration = steps or self._calibration or Calibration()
        self._forget_answers()

    def _forget_answers(self) -> None:
        self._answer.cache_clear()
        self._followed = False

    def _advice(self, asked: Goal | None) -> Advice:
        goal = (asked or Goal()).over(self.goal)
        state = self._estimator.state(goal)
        informed = self._estimator.profiled if state.sample is NO_READING else state.temp_c is not None
        outlook = Outlook(state, goal, informed)
        asker = self._asker(goal.limit_c, goal.target_fps, goal.levels, goal.horizon_s, goal.level_fps, goal.nx_levels)
        held = asker.sustainable(outlook, self._adopted)
        level = self._level(outlook, asker.policy, goal.levels, held.steady_level) if goal.levels else None
        return {
            "forecast_c": {str(ahead_s): interval(self._forecaster.forecasts.get(ahead_s)) for ahead_s in HORIZONS_S},
            "throttling": state.throttle.active,
            "cause": state.throttle.cause,
            "time_to_throttle_s": None if outlook.until_s is None else round(outlook.until_s),
            "limit_c": round(outlook.limit_c, 1) if informed else None,
            "limit_source": outlook.curve.source if informed else None,
            "ambient_c": None if state.temp_c is None else _rounded(state.room_c, 1),
            "sustainable": {name: interval(estimate) for name, estimate in held.series.items()},
            "settles_at": {name: interval(estimate) for name, estimate in held.settles_at.items()},
            "basis": held.basis,
            "budget": self._budget(outlook, held, level),
        }

    def _budget(self, outlook: Outlook, held: Sustainable, level: int | None) -> Budget:
        if self._calibration:
            sentence = f"Calibrating with a stepped load for about {duration(self._calibration.left_s)} more."
        else:
            sentence = reason(outlook, held, level)
        return {
            "level": level,
            "target_fps": outlook.goal.settings.fps(outlook.level if level is None else level)
            or outlook.goal.target_fps,
            "steady_level": held.steady_level,
            "load_scale": _rounded(held.load_scale, 2),
            "nx_load_scale": _rounded(held.nx_load_scale, 2),
            "gpu_cycles_per_frame": held.gpu_cycles_per_frame,
            "margin": MARGIN,
            "calibrating": self._calibration is not None,
            "reason": sentence,
        }

    def _level(self, outlook: Outlook, policy: Policy, levels: int, steady: int | None) -> int | None:
        state, reported = outlook.state, outlook.reported_level
        if self._calibration:
            return self._calibration.level(levels)
        has_load = state.played_s and state.demand and state.demand.feels_levels
        starting = not has_load or (self._estimator.profiled and state.played_s <= PASSING_S)
        from_profile = state.sample is NO_READING and steady is not None
        if from_profile or (reported is None and (starting or not outlook.informed)):
            return steady  # this query may be the only one, so its answer has to last
        level = policy.decide(
            state, outlook.goal, levels, levels - 1 if reported is None else min(reported, levels - 1)
        )
        self._followed = self._followed or policy.is_followed
        return level


class _Asker:
    """What is kept for one goal from answer to answer."""

    _held: Sustainable

    def __init__(self) -> None:
        self.policy = Policy()
        self._grounds: tuple[object, ...] = ()
        self._solved_s = 0.0

    def sustainable(self, outlook: Outlook, profiles_adopted: int) -> Sustainable:
        """Solving is the dear part, so an answer stands while its grounds do, and for longer as the run settles."""
        state = outlook.state
        grounds = (
            *(profiles_adopted, outlook.informed, outlook.level, outlook.curve.source),
            *(state.throttle.active, state.demand is None, state.recalls, state.standing_cap_mhz),
        )
        stands_s = min(PASSING_S, min(state.played_s, state.watched_s) / (2 * PASSING_S))
        if grounds != self._grounds or not 0 <= state.watched_s - self._solved_s <= stands_s:
            self._grounds, self._solved_s = grounds, state.watched_s
            self._held = Sustainable(state, outlook.goal, outlook.level, outlook.informed)
        return self._held


def _is_news(before: Sample, sample: Sample, followed: bool) -> bool:
    """Whether the app has changed what it does, or one that follows the level may be losing frames."""
    changed = before.comparable != sample.comparable or (before.temp_c is None) != (sample.temp_c is None)
    return changed or (followed and sample.rate_name == "fps" and sample.bound in (GPU, None))


def _rounded(value: float | None, digits: int) -> float | None:
    return value and round(value, digits)
