"""Launches the app and its script, records each crash and ANR, and launches them again.

A process that has crashed lives on for as long as Android shows its dialog, and one that has gone may have been
stopped by the script. So the activity manager's log decides, and the process's end only prompts a look at it.
"""

from __future__ import annotations

from heatsoak.core import wording
from heatsoak.phones.phone import PhoneError
from heatsoak.phones.soak import Stopped, logcat, script
from heatsoak.phones.soak.app import App
from heatsoak.phones.soak.logcat import Line, Logcat, ProcessEvent
from heatsoak.phones.soak.presence import Presence
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.timeline import BACKGROUND, STARTING, Timeline
from heatsoak.results.soak import FailureData
from heatsoak_agent.running.process_group import ProcessGroup

#: How long a script or a marker may take to get past the menus.
MENUS_TIMEOUT_S = 600.0
#: The soak gives up at this many, unless more are allowed.
MAX_CRASHES = 3
#: How long the app's process may take to appear, after a launch or after a playing script has stopped it.
LAUNCH_TIMEOUT_S = 30.0
LOG_PERIOD_S = 15.0
#: Android prints an ANR's report this long after its event, once it has the stacks.
_ANR_REPORT_S = 10.0
#: A process that ends this soon after its ANR was ended for it.
_ANR_KILL_S = 60.0
#: A run whose newest reading is older than this is still being fetched from the phone's spool.
_LAG_S = 5.0
#: For this long after a crash, the agent may still be saying that the dead app is in front.
_STALE_S = 2.0
_CRASHED = "The app crashed or was closed."
_SCRIPTED = "The script restarted the app."
_HOW = {"exception": "crashed", "signal": "crashed", "low_memory": "was killed for lack of memory"}


class AppWatch:
    def __init__(
        self, app: App, serial: str, presence: Presence, log: Logcat, timeline: Timeline, recipe: Recipe
    ) -> None:
        self._app = app
        self._serial = serial
        self._presence = presence
        self._log = log
        self._timeline = timeline
        self._recipe = recipe
        #: When the menus were first past.
        self.began_s: float | None = None
        #: None while the app is to be launched.
        self._launched_s: float | None = None
        #: None until the process has been seen, and again once it has gone.
        self._pid: int | None = None
        self._alive_s = 0.0
        self._in_menus = True
        self._script: ProcessGroup | None = None
        self._restarts = 0
        self._log_read_s = 0.0
        self._logged: dict[tuple[str, int], ProcessEvent] = {}
        self._unreported_anrs: list[tuple[float, ProcessEvent]] = []
        self._anr_s: dict[int, float] = {}
        self._crashed: set[int | None] = set()
        self._seen_in_front = False
        self._believed_from_s = self._read_to_s = 0.0
        self._is_first_look = True
        timeline.leave_out(0.0, STARTING)

    def step(self) -> None:
        """Call while the phone is here. Raises `PhoneGone` if it goes, after which another step carries on."""
        if self._launched_s is None:
            self._launch()
        elif self._pid is None:
            self._await_process()
        else:
            self._follow_process(self._pid)
        if self._launched_s is not None:
            self._follow_script()
        if self._launched_s is not None and self._in_menus:
            self._follow_menus(self._launched_s)

    def look_last(self) -> None:
        """So that nothing from the last seconds, or from a time when the phone was away, is missed."""
        if not self._presence.is_here():
            return
        self._read_log(last=True)
        if self._pid is not None and self._presence.is_running(self._pid) is False:
            self._explain_death(self._pid)

    def keep_log_of_hang(self, t_s: float) -> None:
        self._timeline.keep_log(t_s, "hang", logcat.kept(self._log.about(self._pid, 0.0)))

    def follow_foreground(self) -> None:
        """From the stored series, so that a stretch is marked even if it was spooled while the phone was away."""
        timeline = self._timeline
        if self._recipe.rate_from:  # an app that logs its rate may well work out of sight
            return
        column = timeline.store.read(timeline.run.id, ["app.foreground"], from_s=self._read_to_s).get("app.foreground")
        for t_s, in_front in zip(column.t_s.tolist(), column.values, strict=True) if column else ():
            self._read_to_s = t_s
            if in_front:
                self._seen_in_front |= t_s >= self._believed_from_s
                if timeline.leaving_out and timeline.leaving_out[1] == BACKGROUND:
                    timeline.count_again(t_s)
            elif self._seen_in_front and timeline.leaving_out is None:
                timeline.leave_out(t_s, BACKGROUND)
                timeline.say("the app is in the background, which is left out of the verdict")
                self._log_read_s = -LOG_PERIOD_S  # a crash's dialog looks like this

    def end_script(self) -> None:
        if self._script:
            self._script.end()
            self._script = None

    def _launch(self) -> None:
        if self._is_first_look:
            self._log.new_events()  # an earlier run's
            self._is_first_look = False
        else:
            self._app.force_stop()
        launched_s = self._timeline.now_s()
        self._app.launch()
        self._launched_s = self._alive_s = self._log_read_s = launched_s
        self._in_menus, self._logged = True, {}
        self._believe_foreground_from(launched_s + _STALE_S if self._restarts else 0.0)
        self._await_process()

    def _believe_foreground_from(self, t_s: float) -> None:
        self._seen_in_front, self._believed_from_s = False, t_s

    def _await_process(self) -> None:
        now_s = self._timeline.now_s()
        if (pid := self._app.pid()) is not None:
            self._pid, self._alive_s = pid, now_s
            if not self._in_menus:
                self._timeline.count_again(now_s)
                self._believe_foreground_from(now_s + _STALE_S)
            if self._recipe.script and self._script is None:
                where = (self._serial, self._app.package, self._timeline.run.id)
                self._script = script.start(self._recipe.script, self._recipe.script_args, *where)
            return
        self._read_log()
        if self._launched_s is None or self._script_has_the_menus() or now_s - self._alive_s < LAUNCH_TIMEOUT_S:
            return
        if self._script is None and not any(event.process == self._app.package for event in self._logged.values()):
            raise PhoneError(
                f"{self._serial}: {self._app.activity} did not start: no process is named after its package"
            )
        stop = next((event for (tag, _), event in reversed(self._logged.items()) if tag == "am_kill"), None)
        if stop and self._script and self._in_menus:
            raise Stopped("failed", "the script stopped the app, and did not start it again")
        data = FailureData(cause="exit", detail=stop.detail if stop else "")
        self._crash(self._alive_s, data, None, self._log.about(None, now_s - self._alive_s))
        self._restart(self._alive_s)

    def _script_has_the_menus(self) -> bool:
        return self._script is not None and self._in_menus and self._script.status() is None

    def _follow_process(self, pid: int) -> None:
        timeline = self._timeline
        running = self._presence.is_running(pid)
        if running:
            self._alive_s = timeline.now_s()
            if timeline.now_s() - self._log_read_s >= LOG_PERIOD_S:
                self._read_log()
        elif running is False and timeline.now_s() - timeline.run.duration_s < _LAG_S + 1 / (self._recipe.hz or 1):
            self._explain_death(pid)

    def _explain_death(self, pid: int) -> None:
        timeline = self._timeline
        self._read_log(last=True)
        if self._launched_s is None:
            return
        # If the phone was away, its agent saw the app for longer than we did.
        seen = timeline.store.read(timeline.run.id, ["app.rss_mib"], from_s=self._alive_s).get("app.rss_mib")
        died_s = self._alive_s = float(seen.t_s[-1]) if seen else self._alive_s
        if died_s - self._anr_s.get(pid, -_ANR_KILL_S) < _ANR_KILL_S:
            self._restart(died_s)
            return
        lines = self._log.about(pid, timeline.now_s() - died_s)
        cause, stop = logcat.cause_of_death(lines, pid), self._logged.get(("am_kill", pid))
        # Some phones log nothing. There, only a script that still has the menus gets the benefit of the doubt.
        unlogged = self._in_menus and ("am_proc_start", pid) not in self._logged
        if self._script and not cause and (stop or unlogged):
            self._pid, self._alive_s = None, timeline.now_s()
            if not self._in_menus:
                timeline.leave_out(died_s, _SCRIPTED)
            return
        silent = FailureData(cause="exit", detail=stop.detail) if stop else FailureData(cause="unknown")
        self._crash(died_s, cause or silent, pid, lines)
        self._restart(died_s)

    def _read_log(self, last: bool = False) -> None:
        events = self._log.new_events()
        now_s = self._log_read_s = self._timeline.now_s()
        crashed_s = []
        for event in events:
            t_s = max(0.0, now_s - event.age_s)
            self._logged[event.tag, event.pid] = event
            if event.tag == "am_anr":
                self._anr_s[event.pid] = t_s
                self._unreported_anrs.append((t_s, event))
            elif event.tag == "am_crash" and event.pid not in self._crashed:
                self._crash(t_s, logcat.crash_of(event), event.pid, self._lines(event.pid, t_s), event.process)
                crashed_s += [t_s] if event.process == self._app.package else []
        while self._unreported_anrs and (last or crashed_s or now_s - self._unreported_anrs[0][0] > _ANR_REPORT_S):
            t_s, event = self._unreported_anrs.pop(0)
            data, lines = FailureData(cause="anr", detail=event.detail), self._lines(event.pid, t_s, True)
            self._timeline.fail(t_s, "anr", f"The app did not respond: {event.detail}", data, logcat.kept(lines))
        if crashed_s and self._launched_s is not None:
            self._restart(crashed_s[0])

    def _lines(self, pid: int, t_s: float, lives_on: bool = False) -> list[Line]:
        """An event is returned only once, so it is recorded even if the phone goes before its lines are read."""
        try:
            return self._log.about(pid, self._timeline.now_s() - t_s, lives_on)
        except PhoneError:
            return []

    def _crash(self, t_s: float, data: FailureData, pid: int | None, lines: list[Line], process: str = "") -> None:
        self._crashed.add(pid)
        who = f"The app's process {process}" if ":" in process else "The app"
        text = f"{who} {_HOW.get(data.cause, 'exited or was killed')}{': ' + data.detail if data.detail else '.'}"
        self._timeline.fail(t_s, "crash", text, data, logcat.kept(lines))

    def _restart(self, from_s: float) -> None:
        self.end_script()
        self._timeline.leave_out(from_s, _CRASHED)
        self._launched_s = self._pid = None
        self._restarts += 1
        if self._restarts >= max(MAX_CRASHES, self._recipe.allow_crashes + 1):
            raise Stopped("crashes", f"the app crashed {self._restarts} times")

    def _follow_script(self) -> None:
        if self._script and (status := self._script.status()):
            self.look_last()  # a script often fails because the app has crashed
            if self._launched_s is not None:
                raise Stopped("failed", f"the script exited with status {status}")

    def _follow_menus(self, launched_s: float) -> None:
        ready_s = self._ready_s(launched_s)
        # The script may have restarted the app since its process was last seen.
        if ready_s is not None and self._pid is not None and self._presence.is_running(self._pid):
            self._timeline.count_again(ready_s)
            self._in_menus = False
            self.began_s = ready_s if self.began_s is None else self.began_s
            self._believe_foreground_from(max(self._believed_from_s, ready_s))
        elif self._timeline.now_s() - launched_s > MENUS_TIMEOUT_S:
            marker = self._recipe.start_on_marker
            what = f"the app did not send the marker {marker!r}" if marker else "the script ran on"
            remedy = "" if marker else "; if it is meant to play throughout, give --script-plays"
            raise Stopped("failed", f"{what} for {wording.duration(MENUS_TIMEOUT_S)} after the launch{remedy}")

    def _ready_s(self, launched_s: float) -> float | None:
        """When the app reached the content to be measured, if it has."""
        if marker := self._recipe.start_on_marker:
            markers = self._timeline.store.events(self._timeline.run.id, ["marker"], from_s=launched_s)
            return next((event.t_s for event in markers if event.text == marker), None)
        return None if self._script_has_the_menus() and not self._recipe.script_plays else self._timeline.now_s()
