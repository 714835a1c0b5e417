import pytest

from heatsoak_agent.model import Adviser, Goal
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from support.agents import ScriptedDevice, events_of, rows_of


@pytest.fixture
def device():
    return ScriptedDevice()


def record(device, recorder, seconds):
    batches = []
    for _ in range(seconds):
        recorder.tick()
        batches.append(recorder.take_batch())
        device.advance(1)
    return batches


def test_a_batch_carries_its_readings_and_the_clocks(device):
    recorder = device.recorder()
    for temp_c in (30.0, 31.0, float("nan")):
        device.values["temp_c"] = temp_c
        device.advance(0.1)
        recorder.tick()
    batch = recorder.take_batch()
    assert [(row["t_s"], row.get("temp_c")) for row in rows_of([batch])] == [(0.1, 30), (0.2, 31), (0.3, None)]
    assert (batch["seq"], batch["device"]["name"], batch["missing"]) == (0, "Bench", {"fps": "no compositor"})
    assert batch["clock"].items() >= {"t_s": 0.3, "boot_id": "boot", "mono_ns": device.now.mono_ns}.items()
    assert recorder.take_batch() is None
    assert recorder.take_batch("stopped").items() >= {"seq": 1, "blocks": [], "end": "stopped"}.items()


def test_what_describes_the_run_is_repeated_seldom(device):
    batches = record(device, device.recorder(), 700)
    for key in ("meta", "health", "missing"):
        assert [batch["seq"] for batch in batches if key in batch] == [0, 300, 600]
    assert "profile" in batches[300]["documents"]


def test_suspend_is_a_gap_and_the_run_clock_counts_through_it(device):
    recorder = device.recorder()
    record(device, recorder, 2)
    device.advance(600, asleep=True)
    [batch] = record(device, recorder, 1)
    [gap] = events_of([batch], "gap")
    assert (gap["t_s"], gap["end_s"], gap["data"]["cause"]) == (1, 602, "suspend")
    assert rows_of([batch])[0]["agent.missed_ticks"] == 0


def test_missed_ticks_are_counted_and_a_long_stall_is_a_gap(device):
    recorder = device.recorder()
    recorder.tick()
    device.advance(0.2)
    assert recorder.tick(missed=1)["agent.missed_ticks"] == 1
    device.advance(5)
    assert recorder.tick(missed=49)["agent.missed_ticks"] == 50
    assert [gap["data"]["cause"] for gap in events_of([recorder.take_batch()], "gap")] == ["stall"]


def test_a_wall_clock_jump_moves_no_reading(device):
    recorder = device.recorder()
    batches = record(device, recorder, 2)
    device.now.wall_ns -= 3600 * 10**9
    batches += record(device, recorder, 2)
    assert [row["t_s"] for row in rows_of(batches)] == [0, 1, 2, 3]
    assert "-3600 s" in events_of(batches, "note")[0]["text"]


def test_the_stored_advice_follows_the_apps_goal_while_it_keeps_asking(device, monkeypatch):
    def advise_the_top_level(adviser, goal=None):
        advice = advise(adviser, goal)
        return {**advice, "budget": {**advice["budget"], "level": goal and goal.levels - 1}}

    advise = Adviser.advise
    monkeypatch.setattr(Adviser, "advise", advise_the_top_level)
    recorder = device.recorder()
    assert recorder.budget(Goal(levels=8))["budget"]["level"] == 7
    batches = record(device, recorder, 40)
    assert [row.get("advice.level") for row in rows_of(batches)] == [7] * 31 + [None] * 9
    assert [event["t_s"] for event in events_of(batches, "advice")] == [0, 31]


def test_the_stated_room_reaches_the_model(device):
    recorder = Recorder(device, device, RunInfo("run", "phone", ambient_c=12))
    assert rows_of(record(device, recorder, 5))[-1]["advice.ambient_c"] == pytest.approx(12, abs=1)


def test_a_fault_in_the_model_does_not_stop_the_recording(device, monkeypatch):
    recorder = device.recorder()
    monkeypatch.setattr(Adviser, "observe", lambda *_: 1 / 0)
    batches = record(device, recorder, 5)
    assert len(rows_of(batches)) == 5
    assert ["ZeroDivisionError" in event["text"] for event in events_of(batches, "warning")] == [True]


def test_each_command_from_the_host_is_obeyed_once(device):
    recorder = device.recorder()
    event = {"id": "a", "kind": "event", "event": {"kind": "excluded", "text": "crash", "t_s": 1, "end_s": 2}}
    for _ in range(2):
        recorder.accept({"commands": [event, {"id": "b", "kind": "from a newer host"}, 7], "profile": None})
    assert recorder.take_batch()["events"] == [event["event"]]
    recorder.accept({"commands": [{"id": "c", "kind": "stop", "run": "another"}]})
    assert not recorder.stop_requested
    recorder.accept({"commands": [{"id": "d", "kind": "stop"}]})
    assert recorder.stop_requested


def test_a_profile_that_the_model_refuses_is_a_warning_and_is_not_asked_for_again(device, monkeypatch):
    monkeypatch.setattr(Adviser, "adopt", lambda adviser, profile: profile["missing"])
    recorder = device.recorder()
    recorder.accept({"profile": {"revision": 4, "document": {"version": 999}}})
    assert recorder.profile_revision == 4
    assert "profile was not used" in events_of([recorder.take_batch()], "warning")[0]["text"]


def test_an_app_can_ask_for_calibration_only_now_and_then(device, monkeypatch):
    asked = []
    monkeypatch.setattr(Adviser, "calibrate", lambda adviser: asked.append(adviser))
    recorder = device.recorder()
    for _ in range(100):
        recorder.report_app({"calibrate": True})
        device.advance(1)
    assert len(asked) == 2
