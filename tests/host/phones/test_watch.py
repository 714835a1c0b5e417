"""The watch's judgement, on a stored run and a phone that does as the test says."""

import threading
from types import SimpleNamespace

import pytest

from heatsoak.phones.soak import Stopped, app_watch, script, watch
from heatsoak.phones.soak.logcat import ProcessEvent
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.timeline import Timeline
from heatsoak.store import soaks
from support.batches import batch
from support.rack import GAME


class Scene:
    """The app, its script, the phone's presence and its log, in one."""

    package = activity = GAME
    away_s = 0.0

    def __init__(self, store, logs=True, **settings):
        self.store, self.logs = store, logs
        self.running, self.launches, self.last_pid, self.here = None, 0, 100, True
        self.events, self.alerts, self.lines, self.script_status = [], [], [], None
        self.recipe = recipe = Recipe(package=GAME).model_copy(update=settings)
        self.timeline = Timeline(store, store.run("run-1"), lambda _line: None)
        self.app = app_watch.AppWatch(self, "serial", self, self, self.timeline, recipe)
        self.watch = watch.Watch(self.timeline, self, self.app, recipe, lambda kind, _text: self.alerts.append(kind))

    def launch(self):
        self.launches += 1
        self.start()

    def start(self):
        self.running = self.last_pid = self.last_pid + 1
        self.log("am_proc_start")

    def log(self, tag, detail="", process=GAME):
        if self.logs:
            self.events.append(ProcessEvent(tag, 0.0, self.last_pid, process, detail))

    def force_stop(self):
        self.running = None
        self.log("am_kill", f"stop {GAME}")

    def pid(self):
        return self.running

    def is_here(self):
        return self.here

    def is_running(self, pid):
        return pid == self.running

    def new_events(self):
        events, self.events = self.events, []
        return events

    def about(self, *_):
        return self.lines

    def status(self):
        return self.script_status

    def end(self):
        pass

    def steps(self, count=3):
        for _ in range(count):
            self.app.step()

    def failures(self):
        return [(event.kind, event.data["cause"]) for event in self.store.events("run-1", ["crash", "anr"])]

    def left_out(self, words):
        return [(one.t_s, round(one.end_s)) for one in self.store.events("run-1", ["excluded"]) if words in one.text]


@pytest.fixture
def scene(store, monkeypatch):
    monkeypatch.setattr(watch, "_STEP_S", 0.001)
    monkeypatch.setattr(app_watch, "LOG_PERIOD_S", 0)
    store.ingest([batch(0, names=["app.foreground"], rows=[[0.0, 0]])])

    def start(**settings):
        scene = Scene(store, **settings)
        monkeypatch.setattr(script, "start", lambda *_: scene)
        scene.steps()
        return scene

    return start


def test_stretches_in_the_background_are_marked_even_if_they_arrive_late(store, scene):
    run = scene()
    rows = [[float(t_s), int(not (t_s < 3 or 20 <= t_s < 35 or t_s >= 50))] for t_s in range(1, 61)]
    store.ingest([batch(1, names=["app.foreground"], rows=rows, end="the battery fell below 15%")])
    with pytest.raises(Stopped) as stopped:
        run.watch.until_the_end(threading.Event())
    run.watch.finish()
    assert (stopped.value.cause, run.left_out("background")) == ("battery", [(20, 35), (50, 60)])


def test_a_commands_charger_is_told_of_but_left_to_its_agent_to_store(store):
    store.ingest([batch(0, names=["battery.plugged"], rows=[[0.0, 1]])])
    said, here = [], SimpleNamespace(is_here=lambda: True)
    timeline = Timeline(store, store.run("run-1"), said.append)
    watch.Watch(timeline, here, None, Recipe(), print).until_begun(threading.Event())
    assert "on a charger" in said[0]
    assert not store.events("run-1", ["warning"])


def test_late_readings_from_a_crash_are_not_a_stretch_in_the_background(store, scene):
    run = scene()
    run.running = None
    run.steps()
    rows = [[0.5, 1], [1.5, 0], [2.5, 0], [3.5, 1], [8.0, 0], [9.0, 1]]
    store.ingest([batch(1, names=["app.foreground"], rows=rows, end="stopped")])
    run.watch.finish()
    assert run.left_out("background") == [(8, 9)]


@pytest.mark.parametrize(("allowed", "launches"), [(0, 3), (4, 5)])
def test_an_app_that_keeps_crashing_ends_the_soak(scene, allowed, launches):
    run = scene(allow_crashes=allowed)
    with pytest.raises(Stopped, match=f"crashed {launches} times") as stopped:
        for _ in range(10):
            run.running = None
            run.steps()
    assert (stopped.value.cause, run.launches, len(run.failures())) == ("crashes", launches, launches)


def test_a_crash_behind_its_dialog_is_counted_once_and_the_app_launched_again(scene):
    run = scene()
    run.log("am_crash", "Native crash,Aborted")
    run.log("am_crash", "java.lang.Error,signal 6")
    run.steps()
    assert (run.failures(), run.launches) == ([("crash", "signal")], 2)


def test_a_helper_process_that_crashes_is_counted_and_the_app_left_alone(scene):
    run = scene()
    run.events.append(ProcessEvent("am_crash", 0.0, 7, f"{GAME}:ads", "java.lang.Error,NULL"))
    run.steps()
    assert (run.failures(), run.launches) == ([("crash", "exception")], 1)


def test_the_log_of_a_hang_is_kept_once_and_that_of_a_loading_screen_is_not(store, scene, monkeypatch):
    scene = scene()
    monkeypatch.setattr(app_watch.logcat, "kept", lambda lines: lines)
    scene.lines = ["E Game: waiting for a fence"]
    for number, (t_s, fps, loading) in enumerate([(1, 60, 0), (9, 0, 1), (10, 60, 0), (16, 0, 0), (17, 0, 0)], 1):
        store.ingest([batch(number, names=["fps", "app.loading"], rows=[[float(t_s), fps, loading]])])
        scene.watch._step()
    (kept,) = soaks.kept_log(store, "run-1").excerpts
    assert (kept.kind, kept.t_s, kept.lines) == ("hang", 10, scene.lines)


def test_an_anr_that_ends_the_app_is_not_a_crash_as_well(scene):
    run = scene()
    run.log("am_anr", "Input dispatching timed out")
    run.running = None
    run.steps()
    assert (run.failures(), run.launches) == ([("anr", "anr")], 2)


def test_what_happens_in_the_last_moment_is_not_missed(scene):
    run = scene()
    run.log("am_anr", "Input dispatching timed out")
    run.watch.look_last()
    assert (run.failures(), run.alerts) == ([("anr", "anr")], ["crash"])


@pytest.mark.parametrize("settings", [{}, {"logs": False}, {"script_plays": True}])
def test_a_script_may_restart_the_app(scene, settings):
    run = scene(script="menus.sh", **settings)
    for _ in range(4):
        run.force_stop()
        run.steps()
        run.start()
        run.steps()
    run.script_status = 0
    run.steps()
    assert (run.failures(), run.launches, run.app.began_s is None) == ([], 1, False)
    assert len(run.left_out("script restarted")) == 4 * ("script_plays" in settings)


@pytest.mark.parametrize("settings", [{}, {"script_plays": True}, {"script_plays": True, "logs": False}])
def test_a_script_that_restarts_the_app_does_not_hide_its_death(scene, settings):
    run = scene(script="menus.sh", **settings)
    run.start()
    run.steps()
    assert run.failures() == [("crash", "unknown")]


def test_an_app_that_is_stopped_under_a_playing_script_and_stays_so_has_failed(scene, monkeypatch):
    monkeypatch.setattr(app_watch, "LAUNCH_TIMEOUT_S", 0)
    run = scene(script="play.sh", script_plays=True)
    run.force_stop()
    run.steps()
    assert (run.failures(), run.launches) == ([("crash", "exit")], 2)


def test_a_script_that_fails_because_the_app_crashed_does_not_take_the_blame(scene, monkeypatch):
    monkeypatch.setattr(app_watch, "LOG_PERIOD_S", 100)
    run = scene(script="menus.sh")
    run.log("am_crash", "java.lang.Error,NULL")
    run.script_status = 1
    run.steps(1)
    assert run.failures() == [("crash", "exception")]
    with pytest.raises(Stopped, match="the script exited with status 1"):
        run.steps()


def test_a_marker_that_never_comes_ends_the_soak(scene, monkeypatch):
    run = scene(start_on_marker="go")
    monkeypatch.setattr(app_watch, "MENUS_TIMEOUT_S", 0)
    with pytest.raises(Stopped, match="did not send the marker 'go'"):
        run.steps()


@pytest.mark.parametrize(
    ("recorded_s", "quit_at_s", "end", "settings", "reason"),
    [
        (60, 57, "stopped", {}, None),
        (60, 20, "stopped", {}, "the app was in the background for 40 s"),
        (30, 99, "the battery fell below 15%", {}, "the battery fell below 15%"),
        (30, 99, None, {}, "its last readings did not arrive"),
        (60, 20, "stopped", {"rate_from": "logcat"}, "no figure was read"),
    ],
)
def test_a_run_whose_time_is_up_may_still_have_fallen_short(store, scene, recorded_s, quit_at_s, end, settings, reason):
    run = scene(minutes=1, **settings)
    rows = [[float(t_s), int(t_s < quit_at_s)] for t_s in range(1, recorded_s + 1)]
    store.ingest([batch(1, names=["app.foreground"], rows=rows, **({"end": end} if end else {}))])
    run.watch.finish()
    found = watch.shortfall(run.timeline, run.recipe, 0.0)
    assert str(found).startswith(reason) if reason else found is None
