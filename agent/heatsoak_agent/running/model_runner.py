"""The model as a running agent uses it: following the app's goal, and never able to stop the recording."""

from __future__ import annotations

from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.model.series import advice_series

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heatsoak_agent.model.advice import Advice
    from heatsoak_agent.model.profile import ProfileDocument

#: The stored advice is what the app is being told, until the app has not asked for this long.
APP_GOAL_HOLDS_S = 30.0
_WARN_EVERY_S = 600.0


class ModelRunner:
    def __init__(
        self,
        goal: Goal,
        profile: ProfileDocument | None,
        ambient_c: float | None,
        add_event: Callable[[str, str], None],
    ) -> None:
        self.goal = goal
        self.app_goal: Goal | None = None
        self._ambient_c = ambient_c
        self._add_event = add_event
        self._asked_s = 0.0
        self._failed_s = -_WARN_EVERY_S
        self._stance: tuple[object, ...] = (False, None, False)
        self._profile: ProfileDocument | None = None
        self.adviser = self._new_adviser()
        if profile:
            self.adopt(profile)
        self.advice = self.adviser.advise()
        self._series: dict[str, float] = {}

    def _new_adviser(self) -> Adviser:
        return Adviser(self.goal, self._profile, self._ambient_c)

    def adopt(self, profile: ProfileDocument) -> bool:
        try:
            if "reset_at" in profile:  # adopting would keep the limit and the load that this run began with
                self.adviser = Adviser(self.goal, profile, self._ambient_c)
            else:
                self.adviser.adopt(profile)
        except Exception as error:  # a kept profile that the model cannot take would otherwise stop every start
            self._add_event("warning", f"The device's profile was not used: {error}")
            return False
        self._profile = profile
        return True

    def observe(self, values: dict[str, float]) -> dict[str, float]:
        """Feed the model one reading, and return its advice as series."""
        t_s = values["t_s"]
        if self.app_goal and t_s - self._asked_s > APP_GOAL_HOLDS_S:
            self.app_goal = None
        try:
            self.adviser.aim_at(self.app_goal.target_fps if self.app_goal else None)
            self.adviser.observe(values)
            advice = self.adviser.advise(self.app_goal)
        except Exception as error:  # the readings are worth keeping whatever the model makes of them
            self.adviser = self._new_adviser()
            advice = self.adviser.advise()
            if t_s - self._failed_s >= _WARN_EVERY_S:
                self._failed_s = t_s
                self._add_event("warning", f"The model failed and started afresh ({type(error).__name__}: {error}).")
        if advice is not self.advice or not self._series:
            self.advice, self._series = advice, advice_series(advice)
            self._note_change(advice)
        return self._series

    def ask(self, goal: Goal | None, t_s: float) -> Advice:
        if goal and goal != Goal():
            # The level reaches the model in the readings from here on, and the app may change it before it asks again.
            settings = goal.level_fps, goal.nx_levels
            self.app_goal, self._asked_s = (
                Goal(None, goal.target_fps, goal.levels, goal.horizon_s, None, None, *settings),
                t_s,
            )
        return self.adviser.advise(goal)

    def _note_change(self, advice: Advice) -> None:
        budget = advice["budget"]
        stance = (advice["throttling"], budget["level"], budget["calibrating"])
        if stance != self._stance:
            self._stance = stance
            self._add_event("advice", budget["reason"])
