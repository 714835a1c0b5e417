"""An app that is in front and presents nothing reads as 0 fps and then one long frame. Nothing else does."""

import pytest
from pytest import approx

from support.phone import GAME, PIXEL_GPU, pixel_phone, process


def calm(phone, **options):
    """A sampler at the slowest pace, which is the hardest case."""
    sampler = phone.sampler(**options)
    sampler.follow_advice(False, None)
    phone.record(sampler, 100)
    return sampler


def through_freeze(phone, sampler, seconds, after=lambda: None):
    phone.display.set_fps(0)
    readings = phone.record(sampler, seconds)
    phone.display.set_fps(60)
    after()
    readings += phone.record(sampler, 60)
    long_s = [ms / 1000 for reading in readings for _, ms in reading.frames if ms > 900]
    return [reading.values.get("fps") for reading in readings], long_s


@pytest.mark.parametrize("frames", ["auto", "full"])
@pytest.mark.parametrize("seconds", [6, 35, 326])
def test_a_freeze_is_zero_and_then_one_long_frame(frames, seconds):
    phone = pixel_phone()
    rates, long_s = through_freeze(phone, calm(phone, package=GAME, frames=frames), seconds)
    assert set(rates[5:seconds]) == {0}
    assert rates[seconds + 4 :] == approx([60] * 56, rel=0.02)
    assert None not in rates
    assert long_s == [approx(seconds, abs=0.1 if frames == "full" else 2)]


@pytest.mark.parametrize("seconds", [2, 7, 35])
@pytest.mark.parametrize("phase_s", range(0, 33, 4))
def test_with_no_sign_from_the_gpu_the_counts_still_show_it(seconds, phase_s):
    phone = pixel_phone()
    del phone.files[f"{PIXEL_GPU}/cur_freq"]
    sampler = calm(phone, package=GAME)
    phone.record(sampler, phase_s)
    rates, long_s = through_freeze(phone, sampler, seconds)
    assert None not in rates
    assert long_s == [approx(seconds, abs=min(2.1, seconds / 3))]


@pytest.mark.parametrize("seconds", [1, 2, 3])
def test_a_short_stall_is_not_stretched_into_a_hang(seconds):
    phone = pixel_phone()
    rates, long_s = through_freeze(phone, calm(phone, package=GAME), seconds)
    assert rates.count(0) < 5
    assert long_s == [approx(seconds, abs=0.3)]


def test_a_freeze_that_ends_on_a_new_surface():
    phone = pixel_phone()

    def new_surface():
        phone.display.layer = phone.display.layer.replace("#42", "#77")
        del phone.display.frames_ns[:-1]
        phone.display.frames_ns[0] = round(phone.now_s * 1e9)

    rates, long_s = through_freeze(phone, calm(phone, package=GAME), 30, new_surface)
    assert (rates[20], rates[-1], len(long_s)) == (0, approx(60, rel=0.02), 1)
    assert 27 < long_s[0] <= 30


@pytest.mark.parametrize("frames", ["auto", "full"])
@pytest.mark.parametrize("cause", ["no app named", "background", "quit"])
def test_other_stillness_is_no_freeze(cause, frames):
    phone = pixel_phone()
    sampler = calm(phone, package=None if cause == "no app named" else GAME, frames=frames)
    if cause == "background":
        phone.files |= process(phone, 300, cpuset="background")
    elif cause == "quit":
        del phone.files["/proc/300/stat"]
    rates, long_s = through_freeze(phone, sampler, 70, lambda: phone.files.update(process(phone, 300)))
    assert (0 in rates, rates[69], long_s, rates[-1]) == (False, None, [], approx(60, rel=0.02))


def test_a_screen_that_went_dark_is_found_out_before_it_looks_like_a_hang():
    phone = pixel_phone()
    sampler = calm(phone, package=GAME)
    phone.commands["dumpsys display"] = "Display State=OFF\n"
    rates, long_s = through_freeze(phone, sampler, 40)
    assert (rates.count(0) < 5, long_s) == (True, [])


def test_an_app_whose_own_reports_stop_is_seen_to_freeze():
    phone = pixel_phone()
    sampler = calm(phone, package=GAME)
    for _ in range(60):
        sampler.app_reports_frames(phone.clocks())
        phone.record(sampler, 1)
    rates, long_s = through_freeze(phone, sampler, 20)
    assert (set(rates[5:20]), long_s) == ({0}, [approx(20, abs=2)])


def test_the_rate_of_an_app_that_crashed_is_not_held():
    phone = pixel_phone()
    del phone.files[f"{PIXEL_GPU}/cur_freq"]
    sampler = calm(phone, package=GAME)
    del phone.files["/proc/300/stat"]
    phone.display.layer = "com.android.launcher3/.Launcher#9"
    assert [reading for reading in phone.record(sampler, 60)[8:] if "fps" in reading.values] == []
