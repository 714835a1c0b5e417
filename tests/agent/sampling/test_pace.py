"""Once the model sets the pace, commands are run seldom while all is steady, and often when it matters."""

import pytest

from support.phone import GAME, battery, locked_down_phone, pixel_phone


def spawns(phone, sampler, seconds, advice=lambda second: (False, None)):
    before, readings = len(phone.spawns), []
    for second in range(seconds):
        readings += phone.record(sampler, 1)
        sampler.follow_advice(*advice(second))
    return len(phone.spawns) - before, readings


@pytest.mark.parametrize("make", [pixel_phone, locked_down_phone])
def test_a_steady_phone_is_seldom_asked_and_no_value_lapses(make):
    phone = make()
    sampler = phone.sampler(package=GAME)
    spawns(phone, sampler, 120)
    count, readings = spawns(phone, sampler, 900, lambda _: (True, 0))
    assert count <= 11 * 15
    for name in ("temp_c", "fps", "power_w", "screen.on", "battery.saver"):
        assert all(name in reading.values for reading in readings), name


@pytest.mark.parametrize(("advice", "hurried"), [((False, 600), False), ((False, 60), True), ((True, 0), True)])
def test_a_cap_that_is_near_or_has_just_come_hurries_it(advice, hurried):
    phone = pixel_phone()
    sampler = phone.sampler(package=GAME)
    spawns(phone, sampler, 300)
    assert (spawns(phone, sampler, 20, lambda _: advice)[0] >= 8) == hurried


def test_a_change_hurries_it_for_a_while():
    phone = pixel_phone()
    sampler = phone.sampler(package=GAME)
    spawns(phone, sampler, 600)
    phone.files |= battery(status="Charging")
    assert spawns(phone, sampler, 20)[0] >= 8
    assert spawns(phone, sampler, 60)[0] <= 11


def test_no_alarm_or_freeze_takes_an_hour_past_15_a_minute_nor_a_minute_past_30():
    phone = pixel_phone(fps=30)
    sampler = phone.sampler(package=GAME)

    def bad_hour(second):
        phone.display.set_fps(0 if second % 90 > 70 else 30)
        return second % 40 > 30, 10

    _, readings = spawns(phone, sampler, 3600, bad_hour)
    times = [at_s for at_s, _ in phone.spawns]
    assert len(times) <= 15 * 60
    assert max(sum(at_s <= other_s < at_s + 60 for other_s in times) for at_s in times) <= 30
    assert all({"temp_c", "fps"} <= reading.values.keys() for reading in readings)


def test_the_mean_rate_is_not_biased_by_a_pace_that_follows_the_governor():
    phone = pixel_phone()
    sampler = phone.sampler(package=GAME)

    def sawtooth(second):
        phone.display.set_fps(25 + second % 130 * 0.25)
        return second % 130 < 110, 5

    spawns(phone, sampler, 260, sawtooth)
    began_s = phone.now_s
    _, readings = spawns(phone, sampler, 1300, sawtooth)
    read = sum(reading.values["fps"] for reading in readings)
    assert read == pytest.approx(len(phone.display.frames_after(began_s)), rel=0.005)
