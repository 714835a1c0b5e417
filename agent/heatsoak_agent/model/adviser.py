"""Readings in, advice out: sense, detect, estimate, solve, advise. The temperature forecast runs beside them."""

from __future__ import annotations

import math

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.forecast import HORIZONS_S, Forecaster
from heatsoak_agent.model.advice import MARGIN, Outlook, Sustainable, interval
from heatsoak_agent.model.calibration import Calibration
from heatsoak_agent.model.detect import Detector
from heatsoak_agent.model.estimate import YOUNG_S, Estimator
from heatsoak_agent.model.goal import Goal
from heatsoak_agent.model.play import GPU
from heatsoak_agent.model.policy import Policy
from heatsoak_agent.model.profile import Profile
from heatsoak_agent.model.reasons import duration, reason
from heatsoak_agent.model.sense import Sense

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heatsoak_agent.model.advice import Advice, Budget
    from heatsoak_agent.model.profile import ProfileDocument
    from heatsoak_agent.model.sense import Sample

#: Heat moves too slowly for faster readings to tell more; they are merged.
SHORTEST_STEP_S = 0.85
#: A reading this little before the last is out of order. Further back, the clock has been reset.
OUT_OF_ORDER_S = 30.0
MOST_SERIES = 4096
MOST_GOALS = 8
#: What can be sustained is solved for again after this long at most, and sooner in a young run.
STANDS_S = 20.0


class Adviser:
    """`goal` is the standing goal, `profile` a document from `profile()`, and `ambient_c` the room if it is known."""

    def __init__(
        self, goal: Goal | None = None, profile: Mapping[str, object] | None = None, ambient_c: float | None = None
    ) -> None:
        if ambient_c is not None and not -60 <= ambient_c <= 100:
            raise HeatsoakError(f"ambient_c must be a number from -60 to 100, not {ambient_c!r}")
        self.goal = goal = goal or Goal()
        self._sense = Sense(goal.target_fps, goal.limit_c)
        self._detector = Detector(goal.target_fps, goal.limit_c)
        self._estimator = Estimator(goal, Profile(profile), ambient_c)
        self._forecaster = Forecaster(goal.limit_c)
        self._target_fps = goal.target_fps
        self._sample: Sample | None = None
        self._pending: dict[str, float] = {}
        self._calibration: Calibration | None = None
        self._policies: dict[tuple[object, ...], Policy] = {}
        self._solved: dict[Goal, tuple[object, float, Sustainable]] = {}
        self._answers: dict[Goal | None, Advice] = {}

    def observe(self, reading: Mapping[str, float]) -> None:
        """Take one reading. Values that make no sense are passed over, as is a reading with no `t_s`."""
        t_s, before, was = reading.get("t_s"), self._sample, self._detector.throttle
        if not isinstance(t_s, (float, int)) or not abs(t_s) < 1e15:
            return
        dt_s = t_s - before.t_s if before else math.inf
        if -OUT_OF_ORDER_S < dt_s < SHORTEST_STEP_S:
            if dt_s >= 0 and len(self._pending) < MOST_SERIES:
                self._pending.update(reading)
            return
        if self._pending:
            reading = {**self._pending, **reading} if 0 < dt_s < 5 else reading
            self._pending = {}
        target_fps = self._estimator.target_fps(reading.get("level")) or self._target_fps
        self._sense.target_fps = self._detector.target_fps = target_fps
        sample = self._sample = self._sense.take(t_s, reading)
        throttle = self._detector.watch(sample)
        moved = self._estimator.take(sample, throttle) | self._forecaster.watch(sample)
        follows = any(policy.is_followed for policy in self._policies.values())
        if moved or was.cause != throttle.cause or _is_news(before, sample, follows):
            self._answers.clear()
        if self._calibration:
            self._calibration.advance(sample.dt_s, throttle.active)
            if self._calibration.left_s <= 0:
                self._calibration = None
                self._policies.clear()
                self._answers.clear()

    def advise(self, goal: Goal | None = None) -> Advice:
        """What `goal` leaves open comes from the standing goal. The same object is returned until something changes."""
        advice = self._answers.get(goal)
        if advice is None:
            if len(self._answers) >= MOST_GOALS:
                self._answers.clear()
            advice = self._answers[goal] = self._advice(goal.over(self.goal) if goal else self.goal)
        return advice

    def aim_at(self, target_fps: float | None) -> None:
        """The app has said which frame rate it holds itself to. That is how its menus and lost frames are told."""
        self._target_fps = target_fps or self.goal.target_fps

    def set_scene(self, name: str) -> None:
        """The scene that the app plays, or is loading. If it was played before, the budget is its own at once."""
        self._estimator.set_scene(name)
        self._answers.clear()

    def profile(self) -> ProfileDocument:
        """What is known of the device and its apps, this run included."""
        return self._estimator.profile().document

    def adopt(self, profile: Mapping[str, object]) -> None:
        """Take on a profile, at any time. One that cannot be used raises `HeatsoakError` and changes nothing."""
        self._estimator.adopt(Profile(profile))
        self._solved.clear()
        self._answers.clear()

    def calibrate(self, steps: Calibration | None = None) -> None:
        """For the next few minutes of readings, step `budget.level` up and down."""
        self._calibration = steps or self._calibration or Calibration()
        self._answers.clear()

    def _advice(self, goal: Goal) -> Advice:
        state = self._estimator.state(goal)
        informed = state.temp_c is not None if state.sample else self._estimator.profiled
        outlook = Outlook(state, goal, informed)
        held = self._sustainable(outlook)
        return {
            "forecast_c": {str(ahead_s): interval(self._forecaster.forecasts.get(ahead_s)) for ahead_s in HORIZONS_S},
            "throttling": state.throttle.active,
            "cause": state.throttle.cause,
            "time_to_throttle_s": None if outlook.until_s is None else round(outlook.until_s),
            "limit_c": round(outlook.limit_c, 1) if informed else None,
            "limit_source": outlook.curve.source if informed else None,
            "ambient_c": None if state.temp_c is None or state.room_c is None else round(state.room_c, 1),
            "sustainable": {name: interval(estimate) for name, estimate in held.series.items()},
            "settles_at": {name: interval(estimate) for name, estimate in held.settles_at.items()},
            "basis": held.basis,
            "budget": self._budget(outlook, held),
        }

    def _sustainable(self, outlook: Outlook) -> Sustainable:
        """Solving is the dear part, so an answer stands while its grounds do, and for longer as the run settles."""
        state, goal = outlook.state, outlook.goal
        grounds = (
            outlook.informed,
            outlook.level,
            outlook.curve.source,
            state.throttle.active,
            state.demand is None,
            state.recalls,
            state.standing_cap_mhz,
        )
        was, solved_s, held = self._solved.pop(goal, (None, 0.0, None))
        stands_s = min(STANDS_S, min(state.played_s, state.watched_s) / (2 * STANDS_S))
        if held is None or was != grounds or not 0 <= state.watched_s - solved_s <= stands_s:
            solved_s, held = state.watched_s, Sustainable(state, goal, outlook.level, outlook.informed)
        self._solved[goal] = grounds, solved_s, held
        if len(self._solved) > MOST_GOALS:
            del self._solved[next(iter(self._solved))]
        return held

    def _budget(self, outlook: Outlook, held: Sustainable) -> Budget:
        level = self._level(outlook, outlook.goal.levels, held.steady_level) if outlook.goal.levels else None
        if self._calibration:
            sentence = f"Calibrating with a stepped load for about {duration(self._calibration.left_s)} more."
        else:
            sentence = reason(outlook, held, level)
        return {
            "level": level,
            "target_fps": outlook.goal.settings.fps(outlook.level if level is None else level)
            or outlook.goal.target_fps,
            "steady_level": held.steady_level,
            "load_scale": _rounded(held.load_scale),
            "nx_load_scale": _rounded(held.nx_load_scale),
            "gpu_cycles_per_frame": held.gpu_cycles_per_frame,
            "margin": MARGIN,
            "calibrating": self._calibration is not None,
            "reason": sentence,
        }

    def _level(self, outlook: Outlook, levels: int, steady: int | None) -> int | None:
        state, goal, reported = outlook.state, outlook.goal, outlook.reported_level
        if self._calibration:
            return self._calibration.level(levels)
        starting = reported is None and state.played_s <= (YOUNG_S if self._estimator.profiled else 0)
        if starting or (steady is not None if state.sample is None else reported is None and not outlook.informed):
            return steady  # this query may be the only one, so its answer has to last
        playing = levels - 1 if reported is None else min(reported, levels - 1)
        # Each goal has its own policy, so that one client's question does not move another's level.
        key = (goal.limit_c, goal.target_fps, levels, goal.horizon_s, goal.level_fps)
        policy = self._policies[key] = self._policies.pop(key, Policy())
        if len(self._policies) > MOST_GOALS:
            del self._policies[next(iter(self._policies))]
        return policy.decide(state, goal, levels, playing)


def _is_news(before: Sample | None, sample: Sample, follows: bool) -> bool:
    """Whether the app has changed what it does, or one that `follows` the level may be losing frames."""
    if before is None or before.comparable != sample.comparable or (before.temp_c is None) != (sample.temp_c is None):
        return True
    return follows and sample.rate_name == "fps" and sample.bound in (GPU, None)


def _rounded(scale: float | None) -> float | None:
    return None if scale is None else round(scale, 2)
