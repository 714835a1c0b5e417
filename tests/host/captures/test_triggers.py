import numpy as np
import pytest

from heatsoak.core.records import Column
from heatsoak.phones.gatord.triggers import HISTORY_S, Recent, verdict

T_S = np.arange(600.0)
SOAK = {
    "temp_c": np.minimum(30 + T_S / 20, 45),
    "advice.time_to_throttle_s": np.maximum(300 - T_S, 0),
    "advice.throttling": (T_S >= 300) * 1.0,
    "fps": np.where(T_S < 320, 60.0, 42.0),
}


def first_decision(trigger, series=SOAK, from_s=0, undisturbed_from_s=0):
    for now_s in range(from_s, 600):
        columns = {name: Column(T_S, values).between(now_s - HISTORY_S, now_s) for name, values in series.items()}
        if (decision := verdict(trigger, Recent(now_s, columns, 30, undisturbed_from_s), 10)) != "wait":
            return decision, now_s
    return None


@pytest.mark.parametrize(
    ("trigger", "earliest_s", "latest_s"),
    [("now", 0, 0), ("cold", 5, 15), ("before-throttle", 265, 280), ("throttled", 310, 330), ("fps-drop", 321, 326)],
)
def test_each_trigger_fires_at_its_moment(trigger, earliest_s, latest_s):
    decision, when_s = first_decision(trigger)
    assert decision == "fire"
    assert earliest_s <= when_s <= latest_s


@pytest.mark.parametrize(("trigger", "from_s"), [("cold", 200), ("before-throttle", 400)])
def test_a_moment_that_has_passed_is_missed_and_not_taken_late(trigger, from_s):
    assert first_decision(trigger, from_s=from_s) == ("missed", from_s)


def test_one_slow_second_is_no_drop_and_nor_is_one_that_a_capture_caused():
    assert first_decision("fps-drop", {"fps": np.where(T_S == 100, 5.0, 60.0)}) is None
    profiled = {"fps": np.where((T_S > 100) & (T_S < 115), 40.0, 60.0)}
    assert first_decision("fps-drop", profiled, from_s=115, undisturbed_from_s=115) is None


def test_nothing_fires_while_the_app_is_in_the_background():
    assert first_decision("throttled", {**SOAK, "app.foreground": (T_S > 400) * 1.0})[1] > 400
