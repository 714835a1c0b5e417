"""Follows a soak's run until its time is up, or it cannot go on."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from heatsoak.analysis.ending import agent_cause
from heatsoak.analysis.failures import HANG_S
from heatsoak.analysis.quality import Validity
from heatsoak.analysis.recording import throughput_unit
from heatsoak.core import wording
from heatsoak.phones.phone import PhoneGone
from heatsoak.phones.soak import Stopped
from heatsoak.phones.soak.app_watch import AppWatch
from heatsoak.phones.soak.presence import Presence
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.timeline import Timeline
from heatsoak_agent.rules import longest_step, on_charger
from heatsoak_agent.running.run_window import ON_A_CHARGER

_STEP_S = 0.5
_PROGRESS_S = 300.0
_SHOWN = (
    ("temp_c", "{:.1f} °C"),
    ("fps", "{:.0f} fps"),
    ("throughput", "{:.3g} {unit}"),
    ("battery_level", "battery {:.0%}"),
)

#: Tells someone who is not watching, in a sentence.
Alert = Callable[[Literal["crash", "lost"], str], object]


class Watch:
    """With no `app`, the agent runs a command, and the time counts from the run's start."""

    def __init__(
        self, timeline: Timeline, presence: Presence, app: AppWatch | None, recipe: Recipe, alert: Alert
    ) -> None:
        self._timeline = timeline
        self._presence = presence
        self._app = app
        self._recipe = recipe
        self._alert = alert
        self._progress_s = 0.0
        self._warned_of_charger = self._kept_hang = self._told_of_crash = False
        self._drawn_s: float | None = None

    @property
    def began_s(self) -> float | None:
        return self._app.began_s if self._app else 0.0

    def until_begun(self, stop: threading.Event) -> None:
        self._follow(stop, lambda: self.began_s is not None)
        self._progress_s = self._timeline.now_s()
        self._timeline.say(f"soaking for {wording.duration(self._recipe.duration_s)} in run {self._timeline.run.id}")

    def until_the_end(self, stop: threading.Event) -> None:
        """Returns when the time is up and the phone has been seen since. Otherwise it raises `Stopped`."""
        self._follow(stop, self._time_is_up)

    def look_last(self) -> None:
        """Call before the app is stopped."""
        if self._app:
            with suppress(PhoneGone, Stopped):
                self._app.look_last()
            self._app.end_script()
        self._tell_of_crash()

    def finish(self) -> None:
        """Call once the agent's last readings are in."""
        if self._app:
            self._app.follow_foreground()
        self._timeline.count_again(max(self._timeline.now_s(), self._timeline.refresh().duration_s))

    def _time_is_up(self) -> bool:
        return self.began_s is not None and self._timeline.now_s() >= self.began_s + self._recipe.duration_s

    def _follow(self, stop: threading.Event, done: Callable[[], bool]) -> None:
        while not stop.is_set():
            if self._step() and done():
                return
            stop.wait(_STEP_S)
        raise Stopped("interrupted", "it was interrupted")

    def _step(self) -> bool:
        """Whether the phone is here."""
        run = self._timeline.refresh()
        if not self._presence.is_here():
            self._miss_the_phone()
            return False
        if self._time_is_up():
            return True
        if run.state == "finished":
            reason = str(run.meta.get("end", "its agent stopped"))
            raise Stopped(agent_cause(reason) or "failed", reason)
        latest = self._timeline.store.latest(run.id)
        if self._app:
            with suppress(PhoneGone):  # the next step tries again
                self._app.step()
                self._notice_hang(self._app, latest)
            self._app.follow_foreground()
        self._tell_of_crash()
        self._report(latest)
        return True

    def _miss_the_phone(self) -> None:
        """Its own agent records on, so a phone that is back by the end has lost nothing."""
        away_s = self._presence.away_s
        if away_s >= self._recipe.return_s:
            self._alert("lost", f"It has been out of reach for {wording.duration(away_s)}.")
            if self.began_s is None or self._time_is_up():
                raise Stopped("lost", "the phone went away")

    def _tell_of_crash(self) -> None:
        if self._timeline.failures and not self._told_of_crash:
            self._told_of_crash = True
            self._alert("crash", self._timeline.failures[0])

    def _notice_hang(self, app: AppWatch, latest: dict[str, float]) -> None:
        """The summary finds and counts the hangs. This only reads the log while it still has their lines."""
        if "fps" not in latest:
            return
        if latest["fps"] > 0 or latest.get("app.loading") or self._timeline.leaving_out:
            self._drawn_s, self._kept_hang = latest["t_s"], False
        elif self._drawn_s is not None and latest["t_s"] - self._drawn_s >= HANG_S and not self._kept_hang:
            app.keep_log_of_hang(self._drawn_s)
            self._kept_hang = True
            self._timeline.say("the app shows no frames")

    def _report(self, latest: dict[str, float]) -> None:
        if on_charger(latest) and not self._warned_of_charger:
            self._warned_of_charger = True
            # An agent that runs a command stores this warning itself.
            tell = self._timeline.warn if self._app else self._timeline.say
            tell(f"{ON_A_CHARGER}; use --wireless.")
        now_s = self._timeline.now_s()
        if self.began_s is not None and now_s - self._progress_s >= _PROGRESS_S:
            self._progress_s = now_s
            unit = throughput_unit(self._timeline.run) or wording.UNITS_A_SECOND
            figures = [form.format(latest[name], unit=unit) for name, form in _SHOWN if name in latest]
            left = wording.duration(max(0.0, self.began_s + self._recipe.duration_s - now_s))
            self._timeline.say(", ".join([f"{left} to go", *figures]))


def shortfall(timeline: Timeline, recipe: Recipe, began_s: float) -> Stopped | None:
    """What a run whose time is up turns out to lack, now that its last readings are in."""
    run = timeline.run
    reason = str(run.meta.get("end", ""))
    cause = agent_cause(reason)
    short = run.duration_s < began_s + recipe.duration_s - longest_step(1 / (recipe.hz or 1))
    if cause and (short or cause == "crashes"):  # it ended while the phone was out of reach
        return Stopped(cause, reason)
    if short:
        return Stopped("lost", "its last readings did not arrive")
    # Android keeps the process of an app that has quit, so this is all that shows of it.
    if timeline.background_s > (1 - Validity.min_completeness) * recipe.duration_s:
        return Stopped("failed", f"the app was in the background for {wording.duration(timeline.background_s)}")
    if (recipe.command or recipe.rate_from) and "throughput" not in timeline.store.series_names(run.id):
        return Stopped("failed", "no figure was read; give --throughput-pattern or --latency-pattern")
    return None
