"""Through the real Apprise, to a receiver on loopback."""

import threading

import pytest

from heatsoak.services import notifications
from heatsoak.services.notifications import Notifier
from support.rack import receiver


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def test_a_receiver_that_refuses_or_never_answers_costs_a_warning_and_nobody_elses_message(monkeypatch):
    monkeypatch.setattr(notifications, "LAST_CALL_S", 2)
    warnings, answer = [], threading.Event()
    with receiver(answer=answer) as (silent, _), receiver(500) as (broken, _), receiver() as (sound, messages):
        with Notifier([silent, broken, sound], warnings.append) as notifier:
            notifier.send("failure", "<b>city</b> crashed", "at 40 °C")
        answer.set()
    assert [(one["type"], one["title"], one["message"]) for one in messages] == [
        ("failure", "<b>city</b> crashed", "at 40 °C")
    ]
    assert sorted(warnings) == [
        "warning: notification receiver 1 (json://…) does not answer",
        "warning: notification receiver 2 (json://…) did not take the message '<b>city</b> crashed'",
    ]
