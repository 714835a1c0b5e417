import pytest

from heatsoak_agent.running.run_window import RunWindow
from heatsoak_agent.running.settings import Settings
from support.agents import ScriptedDevice, events_of


def follow(readings, markers=(), **settings):
    """Returns the window, the reason that it gave at its last reading, and the batch."""
    device = ScriptedDevice()
    recorder = device.recorder()
    window = RunWindow(Settings(**settings), recorder, {}, lambda line: None)
    for t_s, device.values in enumerate(readings):
        reason = window.step(recorder.tick())
        window.hear_marker(t_s, dict(markers).get(t_s))
        device.advance(1)
    window.finish(t_s)
    return window, reason, recorder.take_batch()


def excluded(batch):
    return [(event["t_s"], event["end_s"]) for event in events_of([batch], "excluded")]


def test_the_duration_counts_from_the_marker():
    window, _, batch = follow([{}] * 9, {2: "menu", 5: "go", 7: "go"}, start_on_marker="go", duration_s=60)
    assert (window.left_s(8), excluded(batch)) == (57, [(0, 5)])


def test_without_its_marker_none_of_the_run_counts():
    window, _, batch = follow([{}] * 9, start_on_marker="go", duration_s=2)
    assert (window.left_s(8), excluded(batch)) == (float("inf"), [(0, 8)])


def test_the_run_waits_for_the_device_to_cool():
    window, _, batch = follow([{"temp_c": 40 - t_s} for t_s in range(9)], cool_to_c=34)
    assert (window.began_s, excluded(batch), events_of([batch], "warning")) == (6, [(0, 6)], [])


def test_but_not_for_ever():
    window, _, batch = follow([{"temp_c": 40}] * 9, cool_to_c=34, cool_timeout_s=5)
    assert window.began_s == 5
    assert "did not cool" in events_of([batch], "warning")[0]["text"]


def test_the_battery_floor_ends_the_run():
    assert follow([{"battery_level": 0.2}], battery_floor=0.2)[1] is None
    assert follow([{"battery_level": 0.19}], battery_floor=0.2)[1] == "the battery fell below 20%"


@pytest.mark.parametrize("battery", [{"charging": 1}, {"charging": 0, "battery.plugged": 1}])
def test_a_benchmark_on_a_charger_is_warned_of_once_even_with_a_full_battery(battery):
    _, _, batch = follow([battery] * 3, command=["bench"])
    assert ["charger" in event["text"] for event in events_of([batch], "warning")] == [True]
