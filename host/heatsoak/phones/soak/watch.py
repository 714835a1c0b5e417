"""Follows a soak from the app's launch to its end, and marks what must be left out of the verdict."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from heatsoak.core import wording
from heatsoak.core.records import Event, Run
from heatsoak.phones.phone import Phone, PhoneGone
from heatsoak.phones.soak import SoakPlan
from heatsoak.phones.soak.app import App, Script
from heatsoak.store import Store
from heatsoak_agent.errors import InvalidRun

#: How long a script or a marker may take to get past the menus.
MENUS_TIMEOUT_S = 600.0
MAX_CRASHES = 3
_STEP_S = 0.5
#: A run whose newest reading is older than this is still being fetched from the phone's spool.
_LAG_S = 5.0
#: For this long after a crash, the agent may still be saying that the dead app is in front.
_STALE_S = 2.0
_PROGRESS_S = 300.0
_BACKGROUND = "The app was in the background."


class Watch:
    """Times are the run's. While the phone is away they are carried forward by this machine's clock."""

    def __init__(
        self, phone: Phone, app: App, store: Store, run: Run, plan: SoakPlan, say: Callable[[str], object]
    ) -> None:
        self._phone = phone
        self._app = app
        self._store = store
        self._run_id = run.id
        self._plan = plan
        self._say = say
        self._origin = time.monotonic() - run.duration_s
        self._script: Script | None = None
        self._launched_s: float | None = None
        self._began_s: float | None = None
        self._alive_s = 0.0
        self._crashes = 0
        #: The stretch that is being left out, as its start and its reason.
        self._leaving_out: tuple[float, str] | None = (0.0, "The app was starting.")
        self._seen_in_front = False
        self._believed_from_s = 0.0
        self._read_to_s = 0.0
        self._progress_s = 0.0
        self._warned_of_charger = False

    def follow(self, stop: threading.Event, *, until_begun: bool = False) -> str | None:
        """Returns why the soak ended; with `until_begun`, None as soon as the menus are past."""
        while not stop.is_set():
            if reason := self._step():
                return reason
            if until_begun and self._began_s is not None:
                return None
            stop.wait(_STEP_S)
        return "it was interrupted"

    def finish(self) -> None:
        """Call once the agent's last readings are in."""
        self._end_script()
        self._follow_foreground()
        self._count_again(max(self._now_s(), self._store.run(self._run_id).duration_s))

    def _now_s(self) -> float:
        return time.monotonic() - self._origin

    def _step(self) -> str | None:
        run = self._store.run(self._run_id)
        self._origin = min(self._origin, time.monotonic() - run.duration_s)
        if run.state == "finished":
            return str(run.meta.get("end", "its agent stopped"))
        if self._began_s is not None and self._now_s() >= self._began_s + self._plan.duration_s:
            return "its time was up"
        if self._launched_s is None:
            self._launch()
        else:
            self._follow_app(run)
        self._follow_menus()
        self._follow_foreground()
        self._report(self._store.latest(self._run_id))
        return None

    def _launch(self) -> None:
        launched_s = self._now_s()
        with suppress(PhoneGone):  # the next step tries again
            self._app.launch()
            self._launched_s = self._alive_s = launched_s
            self._seen_in_front = False
            self._believed_from_s = launched_s + _STALE_S if self._crashes else 0.0
            if self._plan.script:
                self._script = Script(self._plan.script, self._phone, self._plan.package, self._run_id)

    def _follow_app(self, run: Run) -> None:
        alive = self._app.is_alive()
        if alive:
            self._alive_s = self._now_s()
        elif alive is False and self._now_s() - run.duration_s < _LAG_S + 1 / run.meta.get("hz", 1):
            # If the phone was away, its agent saw the app for longer than we did.
            seen = self._store.read(self._run_id, ["app.rss_mib"], from_s=self._alive_s).get("app.rss_mib")
            self._alive_s = float(seen.t_s[-1]) if seen else self._alive_s
            self._crashes += 1
            self._end_script()
            self._count_again(self._alive_s)
            self._leaving_out, self._launched_s = (self._alive_s, "The app crashed or was closed."), None
            if self._crashes >= MAX_CRASHES:
                raise InvalidRun(f"the app crashed {self._crashes} times; see 'adb logcat -b crash'")
            self._warn("The app crashed or was closed, and was launched again.")

    def _follow_menus(self) -> None:
        if self._script and self._script.status:
            raise InvalidRun(f"the script exited with status {self._script.status}")
        if self._launched_s is None or self._leaving_out is None or self._leaving_out[1] == _BACKGROUND:
            return
        ready_s = self._ready_s(self._launched_s)
        if ready_s is not None:
            self._count_again(ready_s)
            if self._began_s is None:
                self._began_s = self._progress_s = ready_s
                self._say(f"soaking for {wording.duration(self._plan.duration_s)} in run {self._run_id}")
        elif self._now_s() - self._launched_s > MENUS_TIMEOUT_S:
            what = (
                f"the app did not send the marker {self._plan.marker!r}" if self._plan.marker else "the script ran on"
            )
            raise InvalidRun(f"{what} for {wording.duration(MENUS_TIMEOUT_S)} after the launch")

    def _ready_s(self, launched_s: float) -> float | None:
        """When the app reached the content to be measured, if it has."""
        if self._plan.marker:
            markers = self._store.events(self._run_id, ["marker"], from_s=launched_s)
            return next((event.t_s for event in markers if event.text == self._plan.marker), None)
        return None if self._script and self._script.status is None else self._now_s()

    def _follow_foreground(self) -> None:
        """From the stored series, so that a stretch is marked even if it was spooled while the phone was away."""
        column = self._store.read(self._run_id, ["app.foreground"], from_s=self._read_to_s).get("app.foreground")
        for t_s, in_front in zip(column.t_s.tolist(), column.values, strict=True) if column else ():
            self._read_to_s = t_s
            if in_front:
                self._seen_in_front |= t_s >= self._believed_from_s
                if self._leaving_out and self._leaving_out[1] == _BACKGROUND:
                    self._count_again(t_s)
            elif self._seen_in_front and self._leaving_out is None:
                self._leaving_out = (t_s, _BACKGROUND)
                self._say("the app is in the background, which is left out of the verdict")

    def _count_again(self, t_s: float) -> None:
        if self._leaving_out and t_s > self._leaving_out[0]:
            from_s, reason = self._leaving_out
            self._store.add_events(self._run_id, [Event(from_s, "excluded", reason, t_s)])
        self._leaving_out = None

    def _report(self, latest: dict[str, float]) -> None:
        if latest.get("battery.plugged", latest.get("charging")) and not self._warned_of_charger:
            self._warned_of_charger = True
            self._warn("The phone is charging, which adds heat and hides its power draw; use --wireless.")
        if self._began_s is not None and self._now_s() - self._progress_s >= _PROGRESS_S:
            self._progress_s = self._now_s()
            shown = (("temp_c", "{:.1f} °C"), ("fps", "{:.0f} fps"), ("battery_level", "battery {:.0%}"))
            figures = [form.format(latest[name]) for name, form in shown if name in latest]
            left = wording.duration(max(0.0, self._began_s + self._plan.duration_s - self._now_s()))
            self._say(", ".join([f"{left} to go", *figures]))

    def _warn(self, text: str) -> None:
        self._store.add_events(self._run_id, [Event(self._now_s(), "warning", text)])
        self._say(text)

    def _end_script(self) -> None:
        if self._script:
            self._script.close()
            self._script = None
