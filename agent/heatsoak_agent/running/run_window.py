"""When the part of a run that counts begins, and when the run is over. What comes before is recorded but excluded."""

from __future__ import annotations

from heatsoak_agent import endings
from heatsoak_agent.rules import on_charger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import TypedDict

    from heatsoak_agent.running.recorder import Recorder
    from heatsoak_agent.running.settings import Settings

    class Progress(TypedDict):
        began_s: float | None
        waiting_from_s: float
        duration_s: float | None


ON_A_CHARGER = "The device is on a charger, which adds heat and hides its power draw"


class RunWindow:
    def __init__(
        self, settings: Settings, recorder: Recorder, progress: Mapping[str, object], say: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._recorder = recorder
        self._waiting_from_s = recorder.run.start_s
        self._warned_of_charger = False
        if settings.duration_s is not None:
            recorder.stated["planned_s"] = settings.duration_s
        self.cooled = settings.cool_to_c is None
        self.began_s: float | None = None
        self._waits = bool(settings.start_on_marker) or not self.cooled
        if isinstance(began_s := progress.get("began_s"), float):
            # After a kill the run keeps its end, unless this start was given a length of its own.
            self.began_s = began_s if progress.get("duration_s") == settings.duration_s else None
            self.cooled, self._waits = True, False
        elif isinstance(waiting_from_s := progress.get("waiting_from_s"), float):
            self._waiting_from_s = waiting_from_s
        if not self.cooled:
            say(f"waiting for the device to cool to {settings.cool_to_c:g} °C")

    def progress(self) -> Progress:
        duration_s = self._settings.duration_s
        return {"began_s": self.began_s, "waiting_from_s": self._waiting_from_s, "duration_s": duration_s}

    def left_s(self, t_s: float) -> float:
        if self.began_s is None or self._settings.duration_s is None:
            return float("inf")
        return self.began_s + self._settings.duration_s - t_s

    def hear_marker(self, t_s: float, text: str) -> None:
        if self.began_s is None and self.cooled and text == self._settings.start_on_marker:
            self._begin(t_s)

    def step(self, values: dict[str, float]) -> str | None:
        """The reason to end the run at this reading, if there is one."""
        if self.began_s is None and not self._waits:
            self.began_s = values["t_s"]
        if not self.cooled:
            self._cool(values["t_s"], values.get("temp_c"))
        if self._settings.command and on_charger(values) and not self._warned_of_charger:
            self._warned_of_charger = True
            self._warn(f"{ON_A_CHARGER}.")
        floor = self._settings.battery_floor
        if floor is not None and values.get("battery_level", 1) < floor:
            return f"{endings.BATTERY_LOW} below {floor:.0%}"
        return None

    def finish(self, t_s: float) -> None:
        if self.began_s is None and self._waits:
            self._exclude_wait(t_s)

    def _cool(self, t_s: float, temp_c: float | None) -> None:
        target_c = self._settings.cool_to_c or 0.0
        waited_s = t_s - self._waiting_from_s
        if temp_c is None:
            if waited_s < min(15.0, self._settings.cool_timeout_s):  # a slow source may yet give one
                return
            self._warn("This device gives no temperature, so the run starts without waiting for it to cool.")
        elif temp_c > target_c:
            if waited_s < self._settings.cool_timeout_s:
                return
            self._warn(f"The device did not cool to {target_c:g} °C in {waited_s:.0f} s; it starts at {temp_c:.1f} °C.")
        self.cooled = True
        if not self._settings.start_on_marker:
            self._begin(t_s)

    def _begin(self, t_s: float) -> None:
        self.began_s = t_s
        self._exclude_wait(t_s)

    def _exclude_wait(self, t_s: float) -> None:
        marker = self._settings.start_on_marker
        reason = f'Before the marker "{marker}".' if marker else "Waiting for the device to cool."
        self._recorder.add_event("excluded", reason, self._waiting_from_s, max(t_s, self._waiting_from_s))

    def _warn(self, text: str) -> None:
        self._recorder.add_event("warning", text)
