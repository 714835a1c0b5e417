"""One run on one phone, from installing and cooling down to putting everything back."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from heatsoak.core.records import Event, Run
from heatsoak.phones import deploy
from heatsoak.phones.gatord import take
from heatsoak.phones.gatord.plan import CapturePlan
from heatsoak.phones.phone import PhoneError, PhoneGone
from heatsoak.phones.soak import Stopped, benchmark, install, logcat
from heatsoak.phones.soak.app import App, screen_held
from heatsoak.phones.soak.app_watch import MENUS_TIMEOUT_S, AppWatch
from heatsoak.phones.soak.fair_start import wait_for_fair_start
from heatsoak.phones.soak.presence import Presence
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.rig import Rig
from heatsoak.phones.soak.timeline import Timeline
from heatsoak.phones.soak.watch import Alert, Watch, shortfall
from heatsoak.results.soak import CRASH, VERSION_TAG, Ending, SoakRecord
from heatsoak.store import soaks
from heatsoak_agent import endings
from heatsoak_agent.errors import HeatsoakError

#: The watch ends a run on time. The agent's own limit, this much later, is for a host that dies.
_SPARE_S = 60.0
#: Starting gatord and fetching its capture.
_CAPTURE_S = 120.0


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    name: str
    tags: dict[str, str]
    captures: CapturePlan
    #: If the phone has not throttled by the end, its hot capture is taken then. No capture is worth the run.
    cool_and_hot: bool = False


class Session:
    def __init__(
        self, rig: Rig, prepared: deploy.Prepared, job: Job, say: Callable[[str], object], alert: Alert
    ) -> None:
        #: None until the run's first reading is stored.
        self.run_id: str | None = None
        self._rig = rig
        self._prepared = prepared
        self._phone = prepared.phone
        self._job = job
        self._recipe = job.recipe
        self._say = say
        self._alert = alert

    def run(self, begun: Callable[[str], object]) -> None:
        """Once there is a run, `begun` is given its id, and its `SoakRecord` will say how it ended."""
        recipe, phone = self._recipe, self._phone
        if self._prepared.tethered_because and recipe.start_on_marker:
            raise PhoneError(f"a tethered phone cannot hear markers ({self._prepared.tethered_because}); use --script")
        with ExitStack() as undo:
            options = recipe.agent_options() | {"name": self._job.name, "tags": self._job.tags}
            app = None
            if recipe.package:
                app = self._ready_app(recipe.package)
                if version := install.version(phone, recipe.package):
                    options["tags"] = {VERSION_TAG: version} | self._job.tags
            else:
                options["command"] = benchmark.stage(phone, recipe, self._say)
            taker = self._ready_captures(undo)
            wait_for_fair_start(lambda: self._rig.adb.find(phone.id, phone.serial), recipe, self._rig.stop, self._say)
            undo.enter_context(screen_held(phone, round(recipe.brightness)))
            if app:
                undo.enter_context(closing(app))
            presence = undo.enter_context(closing(Presence(phone)))
            try:
                run = self._begin_run(options)
            except BaseException:
                self._retire(presence)
                raise
            self._measure(Timeline(self._rig.store, run, self._say), presence, app, taker, begun)

    def _ready_app(self, package: str) -> App:
        recipe = self._recipe
        if recipe.apk:
            install.install(self._phone, package, recipe.apk, recipe.reinstall, self._say)
        app = App(self._phone, package, recipe.activity, recipe.extras)
        if app.others:
            self._say(f"the app has several launchers, and {app.activity} is the first; choose with --activity")
        app.force_stop()  # so that the phone cools
        return app

    def _ready_captures(self, undo: ExitStack) -> take.Taker | None:
        if not self._job.captures.triggers:
            return None
        try:
            return undo.enter_context(take.prepared(self._phone, self._recipe.package, self._job.captures))
        except HeatsoakError as error:
            if isinstance(error, PhoneGone) or not self._job.cool_and_hot:
                raise
            self._say(f"this run gets no captures: {error}")
            return None

    def _begin_run(self, options: dict[str, object]) -> Run:
        recipe, job = self._recipe, self._job
        # With a marker the agent counts from it. It cannot see a script end.
        spare_s = _SPARE_S + (MENUS_TIMEOUT_S if recipe.script and not recipe.start_on_marker else 0)
        spare_s += job.captures.duration_s + _CAPTURE_S if job.cool_and_hot else 0
        options = options | {"duration_s": recipe.duration_s + spare_s}
        return self._rig.begin_run(self._prepared, options)

    def _measure(
        self,
        timeline: Timeline,
        presence: Presence,
        app: App | None,
        taker: take.Taker | None,
        begun: Callable[[str], object],
    ) -> None:
        recipe, stop = self._recipe, self._rig.stop
        log = logcat.Logcat(self._phone, recipe.subject)
        app_watch = AppWatch(app, self._phone.serial, presence, log, timeline, recipe) if app else None
        watch = Watch(timeline, presence, app_watch, recipe, self._alert)
        stopped: Stopped | None = Stopped("failed", "the soak met an internal error")
        try:
            self.run_id = timeline.run.id
            soaks.save_record(timeline.store, self.run_id, SoakRecord(planned_s=recipe.duration_s))
            begun(self.run_id)
            watch.until_begun(stop)
            with self._capturing(taker, self.run_id):
                watch.until_the_end(stop)
            stopped = None
        except HeatsoakError as error:
            stopped = error if isinstance(error, Stopped) else Stopped("failed", str(error))
        finally:
            watch.look_last()
            try:
                self._retire(presence)
            finally:
                watch.finish()
                self._record_end(timeline, watch.began_s, stopped)
        if not app:
            self._keep_log_of_command(timeline, log)

    def _retire(self, presence: Presence) -> None:
        self._rig.end_run(self._phone, presence, self._recipe.return_s, self._say)

    def _record_end(self, timeline: Timeline, began_s: float | None, stopped: Stopped | None) -> None:
        store, run, planned_s = timeline.store, timeline.run, self._recipe.duration_s
        stopped = stopped or shortfall(timeline, self._recipe, began_s or 0.0)
        if stopped and stopped.cause in ("crashes", "failed"):
            store.add_events(run.id, [Event(run.duration_s, "warning", f"The soak failed: {stopped}.")])
        if run.state == "live":
            store.update_run(run.id, state="lost")  # a batch that comes after all opens it again
        ending = Ending(
            completed=stopped is None,
            cut_short=stopped.cause if stopped else None,
            reason=str(stopped or endings.TIME_UP),
            planned_s=planned_s,
        )
        soaks.save_record(store, run.id, SoakRecord(planned_s=planned_s, began_s=began_s, ending=ending))

    def _keep_log_of_command(self, timeline: Timeline, log: logcat.Logcat) -> None:
        """The agent recorded the crash, with the command's last lines. Android may have its backtrace."""
        for crash in timeline.store.events(timeline.run.id, [CRASH], limit=1):
            self._alert("crash", crash.text)
            lines = logcat.kept(log.about(None, timeline.now_s() - crash.t_s))
            timeline.keep_log(crash.t_s, "crash", [*map(str, crash.data.get("output", ())), *lines])

    @contextmanager
    def _capturing(self, taker: take.Taker | None, run_id: str) -> Iterator[None]:
        """A capture that is under way when the block ends is finished first."""
        if taker is None:
            yield
            return
        store, done = self._rig.store, threading.Event()
        with ThreadPoolExecutor(1) as pool:
            following = pool.submit(taker.follow, store, run_id, done, self._say)
            try:
                yield
            finally:
                done.set()
                following.result()
        taken = {capture.tags.get("trigger") for capture in store.runs(parent=run_id, kinds=("capture",))}
        if self._job.cool_and_hot and "throttled" not in taken:
            self._say("Taking the hot capture at the end of the run.")
            try:
                taker.take(store, run_id, "hot")
            except (HeatsoakError, OSError) as error:
                self._say(f"The hot capture failed: {error}")
