import pytest
from pytest import approx

from support.phone import GAME, Phone, SurfaceFlinger, pixel_phone


def game(**settings):
    phone = Phone()
    return phone, SurfaceFlinger(phone, **settings)


def frames_of(readings):
    return [frame for reading in readings for frame in reading.frames]


@pytest.mark.parametrize("fps", [30, 60, 120, 165, 240])
def test_full_mode_gives_every_frame_once(fps):
    phone, display = game(fps=fps, refresh_hz=max(fps, 60))
    started_s = phone.now_s
    readings = phone.record(phone.sampler(frames="full", hz=20), 12, hz=20)
    frames = frames_of(readings)
    assert [at_ns for at_ns, _ in frames] == display.frames_after(started_s)
    assert {round(ms, 3) for _, ms in frames} == {round(1000 / fps, 3)}
    assert (readings[-1].values["fps"], readings[-1].values["frames.coverage"]) == (approx(fps, rel=1e-3), 1)
    assert not display.counting


def test_by_default_the_rate_is_exact_and_the_coverage_is_honest():
    phone, display = game(fps=120, refresh_hz=120)
    readings = phone.record(phone.sampler(), 300)
    assert all(reading.values["fps"] == approx(120, rel=0.01) for reading in readings)
    recorded = len(frames_of(readings)) / len(display.frames_after(1000))
    assert 0.03 < recorded < 0.5
    assert readings[-1].values["frames.coverage"] == approx(recorded, rel=0.25)


@pytest.mark.parametrize("already_on", [False, True])
def test_the_statistics_switch_is_left_as_found(already_on):
    phone, display = game(counting=already_on)
    sampler = phone.sampler()
    phone.record(sampler, 60)
    assert display.counting
    sampler.close()
    assert display.counting == already_on
    assert not already_on or display.counts[display.layer] > 500  # nor were the other user's counts cleared


def test_statistics_that_were_switched_off_are_switched_on():
    phone, display = game(counting=True)
    display.counting = False
    sampler = phone.sampler()
    phone.record(sampler, 30)
    assert display.counting
    sampler.close()
    assert not display.counting


def test_an_android_with_no_statistics_uses_windows():
    phone, _ = game(fps=40, has_timestats=False)
    sampler = phone.sampler()
    assert phone.record(sampler, 90)[-1].values["fps"] == 40
    assert sampler.facts()["frame_source"] == "latency"


@pytest.mark.parametrize("frames", ["auto", "full"])
def test_it_follows_the_app_through_a_pause_and_a_new_surface(frames):
    phone, display = game()
    sampler = phone.sampler(package=GAME, frames=frames)
    phone.record(sampler, 20)
    display.set_fps(0)
    assert "fps" not in phone.record(sampler, 40)[-1].values
    display.draw()
    display.fps, display.layer = 45, display.layer.replace("#42", "#77")
    readings = phone.record(sampler, 40)
    assert readings[-1].values["fps"] == approx(45, rel=0.02)
    assert min(reading.values.get("fps", 45) for reading in readings) > 40  # no rate over half an interval
    assert max(ms for _, ms in frames_of(readings)) < 30


def test_another_apps_frames_are_not_the_named_apps():
    phone, _ = game()
    assert all("fps" not in each.values for each in phone.record(phone.sampler(package="com.example"), 30))


def test_nothing_is_spawned_while_the_app_reports_its_frames():
    phone, _ = game()
    sampler = phone.sampler()
    phone.spawns.clear()
    for _ in range(100):
        sampler.app_reports_frames(phone.clocks())
        assert "fps" not in phone.record(sampler, 1)[0].values
    assert phone.spawns == []
    assert phone.record(sampler, 30)[-1].values["fps"] == approx(60, rel=0.01)


def test_a_ring_of_64_frames_loses_none_in_full_mode():
    phone, display = game(fps=144, refresh_hz=144, ring=62)
    readings = phone.record(phone.sampler(frames="full", hz=20), 12, hz=20)
    assert [at_ns for at_ns, _ in frames_of(readings)] == display.frames_after(1000)[: len(frames_of(readings))]
    assert readings[-1].values["frames.coverage"] == 1


@pytest.mark.parametrize(("others_frames", "source"), [(100, "timestats"), (10**6, "latency")])
def test_a_large_table_is_never_formatted_nor_cleared(others_frames, source):
    phone, display = game(counting=True)
    display.counts |= {f"org.app{n}/.Main#{n}": others_frames for n in range(199)}
    sampler = phone.sampler(package=GAME)
    assert all(reading.values["fps"] == approx(60, rel=0.01) for reading in phone.record(sampler, 120))
    assert sampler.facts()["frame_source"] == source
    sampler.close()
    assert (max(display.formatted), len(display.counts)) == (12, 200)


def test_a_still_screen_does_not_make_androids_counts_ours():
    phone, display = game(counting=True)
    display.set_fps(0)
    sampler = phone.sampler()
    phone.record(sampler, 60)
    sampler.close()
    assert display.counting
    assert display.counts[display.layer] >= 500


def test_android_8_is_never_asked_for_counts():
    """It would answer an option that it does not know by dumping everything, under its main lock."""
    phone = pixel_phone(has_timestats=False)
    phone.commands |= {"getprop": "[ro.build.version.sdk]: [26]\n", "dumpsys thermalservice": ""}
    sampler = phone.sampler()
    assert phone.record(sampler, 130)[-1].values["fps"] == approx(60)
    commands = [command for _, command in phone.spawns]
    assert not [command for command in commands if "--timestats" in command]
    assert (commands.count("dumpsys thermalservice"), sampler.health()["thermal service"]["state"]) == (1, "absent")


@pytest.mark.parametrize(
    ("layer", "is_game"),
    [
        ("SurfaceView[org.game/com.godot.game.GodotAppLauncher](BLAST)#3", True),
        ("SurfaceView - org.game/org.game.AndroidLauncher#0", True),
        ("org.game/org.game.WallpaperQuestActivity#3", True),
        ("SurfaceView[com.studio.rocketlauncher/.Main](BLAST)#3", True),
        ("com.google.android.apps.nexuslauncher/.NexusLauncherActivity#3", False),
        ("com.android.launcher3/.Launcher#3", False),
        ("com.sec.android.app.launcher/.activities.LauncherActivity#3", False),
    ],
)
def test_a_game_is_told_from_the_home_screen_by_its_package(layer, is_game):
    phone, display = game()
    display.layer = layer
    assert ("fps" in phone.record(phone.sampler(), 30)[-1].values) == is_game


@pytest.mark.parametrize(
    ("mode", "vsync_hz", "refresh_hz"),
    [("fps=120.0, vsync=240.00002", 240, 120), ("fps=60.0, vsync=120.0", 120, 60), ("fps=120.0", 360, 120)],
)
def test_a_tear_signal_is_not_the_refresh_rate(mode, vsync_hz, refresh_hz):
    phone = pixel_phone(refresh_hz=vsync_hz)
    modes = f"{{id=1, width=1, height=1, {mode}}}, {{id=2, width=1, height=1, fps=120.0}}"
    phone.commands["dumpsys display"] = f"supportedModes [{modes}]\nmActiveModeId=1\n"
    assert {each.values["screen.refresh_hz"] for each in phone.record(phone.sampler(), 30)} == {refresh_hz}


def test_a_rate_that_the_screen_cannot_show_is_withheld():
    phone = pixel_phone(fps=120)
    assert "lower than the frame rate" in phone.sample().missing["screen.refresh_hz"]
    phone.commands["dumpsys display"] = "[{id=1, width=1, height=1, fps=60.0}]\nmActiveModeId=1\n"
    assert "more frames than the screen can show" in phone.sample().missing["fps"]
