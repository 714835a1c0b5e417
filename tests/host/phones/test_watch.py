"""The watch's judgement, on a stored run and an app that does as the test says."""

import threading

import pytest

from heatsoak.phones.soak import SoakPlan, watch
from heatsoak_agent.errors import InvalidRun
from support.batches import batch


class App:
    def __init__(self, alive):
        self.is_alive = alive
        self.launches = 0

    def launch(self):
        self.launches += 1


@pytest.fixture
def watching(store, monkeypatch):
    monkeypatch.setattr(watch, "_STEP_S", 0.001)
    store.ingest([batch(0, names=["app.foreground"], rows=[[0.0, 0]])])

    def start(app, **changes):
        plan = SoakPlan("com.example.game", 100, {}, 128, None, 0.5, 0.15, 0, **changes)
        return watch.Watch(None, app, store, store.run("run-1"), plan, say=lambda _line: None)

    return start


def test_stretches_in_the_background_are_marked_even_if_they_arrive_late(store, watching):
    watcher = watching(App(alive=lambda: None))
    assert watcher.follow(threading.Event(), until_begun=True) is None
    rows = [[float(t_s), int(not (t_s < 3 or 20 <= t_s < 35 or t_s >= 50))] for t_s in range(1, 61)]
    store.ingest([batch(1, names=["app.foreground"], rows=rows, end="stopped")])
    assert watcher.follow(threading.Event()) == "stopped"
    watcher.finish()
    spans = [(event.t_s, round(event.end_s)) for event in store.events("run-1", ["excluded"]) if "back" in event.text]
    assert spans == [(20, 35), (50, 60)]


def test_an_app_that_keeps_crashing_ends_the_soak(watching):
    app = App(alive=lambda: False)
    with pytest.raises(InvalidRun, match="crashed 3 times"):
        watching(app).follow(threading.Event())
    assert app.launches == 3


def test_a_marker_that_never_comes_ends_the_soak(watching, monkeypatch):
    monkeypatch.setattr(watch, "MENUS_TIMEOUT_S", 0.01)
    with pytest.raises(InvalidRun, match="did not send the marker 'go'"):
        watching(App(alive=lambda: True), marker="go").follow(threading.Event())


def test_late_readings_from_a_crash_are_not_a_stretch_in_the_background(store, watching):
    stop = threading.Event()
    app = App(alive=lambda: app.launches > 1 and (stop.set() or True))
    watcher = watching(app)
    watcher.follow(stop)
    rows = [[0.5, 1], [1.5, 0], [2.5, 0], [3.5, 1], [8.0, 0], [9.0, 1]]
    store.ingest([batch(1, names=["app.foreground"], rows=rows, end="stopped")])
    watcher.finish()
    assert [event.t_s for event in store.events("run-1", ["excluded"]) if "back" in event.text] == [8]
