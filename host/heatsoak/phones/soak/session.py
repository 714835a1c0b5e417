"""One phone's soak, from cooling down to putting everything back."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from heatsoak.core.records import Event, Run
from heatsoak.phones import assignments, deploy
from heatsoak.phones.adb import Adb
from heatsoak.phones.gatord import take
from heatsoak.phones.gatord.plan import CapturePlan
from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak.phones.soak import Interrupted, SoakPlan
from heatsoak.phones.soak.app import App, screen_held
from heatsoak.phones.soak.fair_start import wait_for_fair_start
from heatsoak.phones.soak.watch import MENUS_TIMEOUT_S, Watch
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError

_FIRST_READING_TIMEOUT_S = 60
_RETURN_TIMEOUT_S = 300


@dataclass(frozen=True)
class Rig:
    """What the soaks of all the phones share."""

    adb: Adb
    deployer: deploy.Deployer
    store: Store
    #: From `assignments.host_key`.
    host: str
    plan: SoakPlan
    captures: CapturePlan
    stop: threading.Event


class Session:
    def __init__(self, rig: Rig, phone: Phone, say: Callable[[str], object]) -> None:
        self.phone = phone
        #: None until the run's first reading is stored.
        self.run_id: str | None = None
        self.ended: str | None = None
        self.failure: HeatsoakError | None = None
        self._rig = rig
        self._say = say

    def run(self) -> None:
        try:
            with assignments.soaking(self.phone.id).acquire(blocking=False), ExitStack() as undo:
                self._soak(undo)
        except TimeoutError:
            self.failure = PhoneError("another soak is using it")
        except Interrupted:
            self.ended = "it was interrupted"
        except PhoneGone as error:
            self.failure = PhoneGone(f"{error}. When it is back, 'heatsoak deploy --stop' restores its settings")
        except HeatsoakError as error:
            self.failure = error
            if self.run_id:
                end_s = self._rig.store.run(self.run_id).duration_s
                self._rig.store.add_events(self.run_id, [Event(end_s, "warning", f"The soak failed: {error}.")])

    def _soak(self, undo: ExitStack) -> None:
        rig, plan = self._rig, self._rig.plan
        App(self.phone, plan.package).force_stop()  # so that it cools, and a wrong name fails before any change
        earlier = assignments.load(self.phone.id)
        with assignments.changing(self.phone.id):
            prepared = rig.deployer.prepare(self.phone, plan.package, over_wifi=plan.over_wifi)
        self.phone = prepared.phone
        if earlier:
            undo.callback(self._resume, prepared, earlier)
        self._introduce(prepared)
        taker = (
            undo.enter_context(take.prepared(self.phone, plan.package, rig.captures)) if rig.captures.triggers else None
        )
        wait_for_fair_start(lambda: rig.adb.find(self.phone.id, self.phone.serial), plan, rig.stop, self._say)
        undo.enter_context(screen_held(self.phone, plan.brightness))
        app = undo.enter_context(closing(App(self.phone, plan.package)))
        try:
            run = self._begin_run(prepared)
            watch = Watch(self.phone, app, rig.store, run, plan, self._say)
            undo.callback(watch.finish)
            self.ended = watch.follow(rig.stop, until_begun=True)
            if not self.ended:
                with self._capturing(taker, run.id):
                    self.ended = watch.follow(rig.stop)
        finally:
            self._end_run()

    def _introduce(self, prepared: deploy.Prepared) -> None:
        for note in prepared.notes:
            self._say(note)
        if prepared.tethered_because:
            if self._rig.plan.marker:
                raise PhoneError(f"a tethered phone cannot hear markers ({prepared.tethered_because}); use --script")
            self._say(f"{prepared.mode}: {prepared.tethered_because}")

    def _begin_run(self, prepared: deploy.Prepared) -> Run:
        plan = self._rig.plan
        # The watch ends the run on time. The agent's own limit is for a host that dies; it counts from the marker.
        spare_s = 60 + (MENUS_TIMEOUT_S if plan.script and not plan.marker else 0)
        options = {
            **plan.options,
            "duration_s": plan.duration_s + spare_s,
            "start_on_marker": plan.marker,
            "battery_floor": plan.battery_floor,
        }
        with assignments.changing(self.phone.id):
            run_id = deploy.launch(prepared, self._rig.host, options).run_id
        deadline = time.monotonic() + _FIRST_READING_TIMEOUT_S
        while time.monotonic() < deadline:
            with suppress(NotFound):
                run = self._rig.store.run(run_id)
                self.run_id = run.id
                return run
            if self._rig.stop.wait(0.2):
                raise Interrupted
        raise PhoneError("its agent started, but no reading reached the host; restart the host, and see its messages")

    def _end_run(self) -> None:
        deadline = time.monotonic() + _RETURN_TIMEOUT_S
        waiting = False
        while True:
            try:
                with assignments.changing(self.phone.id):
                    return deploy.retire(self.phone)
            except PhoneGone:
                if not waiting:
                    self._say("waiting for the phone to come back, to fetch the rest of its run and restore it")
                waiting = True
                if time.monotonic() > deadline or self._rig.stop.wait(1):
                    raise

    def _resume(self, prepared: deploy.Prepared, earlier: assignments.Assignment) -> None:
        """The agent that the soak displaced gets a new run, unless it was another soak's, or its host has gone."""
        if "duration_s" in earlier.options or (earlier.temporary and earlier.host != self._rig.host):
            return
        with assignments.changing(self.phone.id):
            deploy.launch(prepared, earlier.host, earlier.options, temporary=earlier.temporary)

    @contextmanager
    def _capturing(self, taker: take.Taker | None, run_id: str) -> Iterator[None]:
        """A capture that is under way when the block ends is finished first."""
        with ExitStack() as stack:
            if taker:
                done = threading.Event()
                following = stack.enter_context(ThreadPoolExecutor(1)).submit(
                    taker.follow, self._rig.store, run_id, done, self._say
                )
                stack.callback(following.result)
                stack.callback(done.set)
            yield
