"""What else changes speed is recorded, with a marker at each change."""

from pytest import approx

from heatsoak_agent.sources.screen import parse_display_dump
from support.phone import GAME, Phone, battery, locked_down_phone, process


def texts(readings):
    return [event["text"] for reading in readings for event in reading.events if event["kind"] == "state"]


def test_each_change_is_marked_once():
    phone = locked_down_phone()
    sampler = phone.sampler()
    assert texts(phone.record(sampler, 120)) == [f"In front: {GAME}"]
    phone.commands["dumpsys display"] = "  Display State=DOZE\n  Display Brightness=0.1\n"
    phone.commands["dumpsys power"] = "mSettingBatterySaverEnabled=true"
    phone.commands["dumpsys activity"] = "mResumedActivity: ActivityRecord{1 u0 org.other/.A t2}"
    phone.display.refresh_hz, phone.display.game_mode = 120, "Battery"
    assert sorted(texts(phone.record(sampler, 120))) == [
        *("Battery saver on", "Brightness 10%", "Game mode: battery"),
        *("In front: org.other", "Refresh rate 120 Hz", "Screen off"),
    ]


def test_plugging_in_is_marked():
    phone = Phone(battery(status="Discharging"))
    sampler = phone.sampler()
    phone.record(sampler, 2)
    phone.files |= battery(status="Charging")
    assert texts(phone.record(sampler, 2)) == ["Plugged in", "Charging started"]


def test_background_crash_and_restart_are_seen_with_no_command():
    phone = Phone()
    phone.files = process(phone, 400, f"{GAME}:helper") | process(phone, 300)
    sampler = phone.sampler(package=GAME)
    values = phone.record(sampler, 3)[-1].values
    assert (values["app.foreground"], values["app.cpu_util"], values["app.rss_mib"]) == (1, approx(1.5), 500)

    phone.files |= process(phone, 300, cpuset="background")
    assert texts(phone.record(sampler, 2)) == ["The app left the foreground"]
    phone.files = process(phone, 500, "usap64")
    gone = phone.record(sampler, 5)
    assert [reading.values["app.foreground"] for reading in gone] == [0] * 5
    assert "stopped running" in texts(gone)[0]
    phone.files = process(phone, 500)
    assert texts(phone.record(sampler, 4)) == [f"{GAME} started again", "The app is in the foreground"]
    assert phone.spawns == []


def test_an_app_that_cannot_be_seen_is_not_said_to_be_behind():
    assert "hidden" in Phone({"/proc/1/cmdline": "init"}).sample(package=GAME).missing["app.foreground"]


def test_an_older_display_dump():
    dump = (
        "mActiveModeId=2\n mSupportedModes=[{id=1, width=1080, height=2400, fps=60.0}, "
        "{id=2, width=1080, height=2400, fps=90.000004}]\n mScreenState=ON\n mScreenBrightness=51\n"
    )
    assert parse_display_dump(dump) == {"screen.on": 1, "screen.brightness": 0.2, "screen.refresh_hz": 90}


def test_memory_that_cannot_be_read_is_not_said_to_need_a_second_reading():
    phone = Phone()
    phone.files = process(phone, 300)
    del phone.files["/proc/300/status"]
    reading = phone.record(phone.sampler(package=GAME), 3)[-1]
    assert "cannot read the status" in reading.missing["app.rss_mib"]
