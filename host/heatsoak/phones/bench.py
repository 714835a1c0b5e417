"""The built-in load on one phone, from deploying and cooling down to putting everything back."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from heatsoak.core import wording
from heatsoak.core.records import Run
from heatsoak.phones import assignments, browser, deploy, pushed
from heatsoak.phones.phone import RESTORE_LATER, Phone, PhoneError, PhoneGone
from heatsoak.phones.soak import Interrupted, Stopped
from heatsoak.phones.soak.app import screen_held
from heatsoak.phones.soak.fair_start import wait_for_fair_start
from heatsoak.phones.soak.presence import Presence
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.rig import Rig
from heatsoak.profiles.bench import progress_of
from heatsoak.results.bench import Cause
from heatsoak_agent.errors import HeatsoakError, InvalidRun, internal_error

#: Time enough for somebody to tap through a welcome screen.
OPEN_TIMEOUT_S = 120.0
#: The bench ends the run. The agent's own limit, this much later, is for a page that never opens and a host that dies.
_SPARE_S = OPEN_TIMEOUT_S + 60
_STEP_S, _LOOK_S, _PROGRESS_S = 0.5, 5.0, 60.0


@dataclass(frozen=True)
class Order:
    #: Its length, its fair start and what the agent records.
    recipe: Recipe
    load: str
    #: A package name; None is the phone's default.
    browser: str | None = None
    wireless: bool = False

    def agent_options(self) -> dict[str, object]:
        recipe = self.recipe
        own = {"bench": self.load, "minutes": recipe.minutes, "duration_s": recipe.duration_s + _SPARE_S}
        return recipe.agent_options() | own | {"name": recipe.name or f"bench-{self.load}", "tags": recipe.tags}


class Failed(HeatsoakError):
    """For a cause that only the host can see. The message is a clause, or empty if the cause says it all."""

    def __init__(self, cause: Cause, detail: object = "") -> None:
        super().__init__(str(detail))
        self.cause = cause


class PhoneBench:
    """After `run`, there is a `run_id`, a `failure` or both."""

    def __init__(self, rig: Rig, phone: Phone, order: Order, say: Callable[[str], object]) -> None:
        self.phone = phone
        self.run_id: str | None = None
        self.failure: Failed | None = None
        self._rig = rig
        self._order = order
        self._recipe = order.recipe
        self._say = say

    def run(self, snapshot: Path | None = None) -> None:
        """`snapshot` is a folder for a snapshot of the phone, taken afterwards."""
        try:
            lock = assignments.soaking(self.phone.id).acquire(blocking=False)
        except TimeoutError:
            self.failure = Failed("unusable", assignments.IN_USE)
            return
        try:
            with lock:
                self._run_alone(snapshot)
        except Failed as failure:
            self.failure = failure
        except Interrupted:
            self.failure = Failed("cut_short", "it was interrupted")
        except PhoneGone as gone:
            self.failure = Failed("cut_short", f"{gone}. {RESTORE_LATER}")
        except InvalidRun as error:
            self.failure = Failed("cut_short" if isinstance(error, Stopped) else "not_ready", error)
        except HeatsoakError as error:
            self.failure = Failed("unusable", error)
        except Exception as error:  # the other phones' results are worth more than a traceback
            self.failure = Failed("unusable", internal_error(error))

    def _run_alone(self, snapshot: Path | None) -> None:
        if not (activity := browser.find(self.phone, self._order.browser)):
            raise Failed("no_browser")
        displaced = assignments.load(self.phone.id)
        with assignments.changing(self.phone.id):
            prepared = self._rig.deployer.prepare(self.phone, over_wifi=self._order.wireless)
        self.phone = prepared.phone
        for note in prepared.notes:
            self._say(note)
        try:
            self._measure(prepared, activity)
        finally:
            if snapshot and self.run_id and not self._rig.stop.is_set():
                try:
                    pushed.snapshot(self.phone, snapshot)
                except PhoneError as error:
                    self._say(f"no snapshot was taken: {error}")
            if displaced:
                self._rig.resume(prepared, displaced, self._say)

    def _measure(self, prepared: deploy.Prepared, activity: str) -> None:
        rig, phone, recipe = self._rig, self.phone, self._recipe
        if prepared.tethered_because:
            raise Failed("unusable", f"the agent that serves the page cannot run on it: {prepared.tethered_because}")
        wait_for_fair_start(lambda: rig.adb.find(phone.id, phone.serial), recipe, rig.stop, self._say)
        with screen_held(phone, round(recipe.brightness)), closing(Presence(phone)) as presence:
            try:
                self.run_id = run_id = rig.begin_run(prepared, self._order.agent_options()).id
                browser.open_page(phone, activity, pushed.bench_url(phone))
                self._wait_for_the_page(run_id, presence, activity.partition("/")[0])
                self._follow(run_id, presence)
            finally:
                rig.end_run(phone, presence, recipe.return_s, self._say)

    def _step(self, run_id: str, presence: Presence) -> Run:
        if self._rig.stop.wait(_STEP_S):
            raise Interrupted
        if not presence.is_here() and presence.away_s >= self._recipe.return_s:
            raise PhoneGone(f"it has been out of reach for {wording.duration(presence.away_s)}")
        return self._rig.store.run(run_id)

    def _wait_for_the_page(self, run_id: str, presence: Presence, package: str) -> None:
        opened_s = looked_s = time.monotonic()
        welcome = False
        while (run := self._step(run_id, presence)).state != "finished":
            if (progress := progress_of(run)) and progress.began_s is not None:
                return
            is_late = time.monotonic() - opened_s >= OPEN_TIMEOUT_S
            if is_late or time.monotonic() - looked_s >= _LOOK_S:
                looked_s, was = time.monotonic(), welcome
                with suppress(PhoneGone):
                    welcome = browser.shows_welcome(self.phone)
                if welcome and not was:
                    self._say(f"{package} shows its welcome screen; tap through it on the phone")
            if is_late:
                raise Failed("welcome_screen" if welcome else "not_opened")

    def _follow(self, run_id: str, presence: Presence) -> None:
        """The agent ends the run. A software renderer is followed only until it has finished some work."""
        said_s = float("-inf")
        overdue_s = time.monotonic() + self._recipe.duration_s + _SPARE_S + self._recipe.return_s
        while (run := self._step(run_id, presence)).state != "finished":
            latest = self._rig.store.latest(run_id)
            if not (progress := progress_of(run)) or (progress.software and latest.get("throughput")):
                return
            left_s = (progress.began_s or 0.0) + progress.planned_s - run.duration_s
            if time.monotonic() - said_s >= _PROGRESS_S and left_s > _LOOK_S:
                said_s, temp_c = time.monotonic(), latest.get("temp_c")
                self._say(f"{wording.duration(left_s)} to go" + ("" if temp_c is None else f", {temp_c:.1f} °C"))
            if time.monotonic() > overdue_s:
                raise Stopped("lost", "its agent fell silent")
