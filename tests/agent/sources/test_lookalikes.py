"""Readings that look right and are not, and right ones that look wrong."""

import json

import pytest

from heatsoak_agent.sources.surfaceflinger import app_layers
from support.phone import Phone, SurfaceFlinger, battery, thermal_dump

POLICY = "/vendor/etc/thermal_info_config.json"


def battery_dump(level, voltage, temperature, charge):
    fields = {"AC powered": "false", "Charge counter": charge, "status": 3, "level": level, "voltage": voltage}
    lines = "".join(f"  {name}: {value}\n" for name, value in (fields | {"temperature": temperature}).items())
    return {"dumpsys battery": lines, "cmd battery get": "-400000"}


def display_dump(fps, vsync):
    return f"Display State=ON\nsupportedModes [{{id=1, width=1, height=1, fps={fps}, vsync={vsync}}}]\nmActiveModeId=1"


@pytest.mark.parametrize(("level", "temperature"), [(85, 350), (85, 250), (62, 350)])
def test_the_battery_that_boards_copy_from_cuttlefish_is_a_placeholder(level, temperature):
    reading = Phone(commands=battery_dump(level, 3600, temperature, 1_900_000)).sample()
    assert not {"temp_c", "battery_v", "power_w"} & reading.values.keys()
    assert "placeholder" in reading.missing["battery_v"]


@pytest.mark.parametrize(("level", "voltage", "volts"), [(38, 3601, 3.601), (1, 3000, 3), (60, 3000, None)])
def test_three_volts_is_an_empty_cell_or_a_cut_figure(level, voltage, volts):
    assert Phone(commands=battery_dump(level, voltage, 350, 1_900_000)).sample().values.get("battery_v") == volts


@pytest.mark.parametrize(
    ("volts", "ratio", "kept"), [(7.8, 1, True), (7.8, 2, True), (7.8, 0.5, False), (3.9, 2, False)]
)
def test_two_cells_in_series_give_power_if_the_voltage_is_of_both(volts, ratio, kept):
    phone = Phone(battery(status="Discharging", voltage_now=round(volts * 1e6), current_now=-500_000, charge_counter=1))
    counter = next(path for path in phone.files if path.endswith("charge_counter"))
    phone.files[counter] = lambda: round(4e6 - ratio * 5e5 * phone.now_s / 3600)
    assert ("power_w" in phone.record(phone.sampler(), 630)[-1].values) == kept


@pytest.mark.parametrize(("millivolts", "volts"), [(4000, None), (3987, 3.987)])
def test_termux_shows_whole_volts_as_millivolts(millivolts, volts):
    status = json.dumps({"plugged": "UNPLUGGED", "percentage": 80, "voltage": millivolts, "current": -500_000})
    values = Phone(commands={"termux-battery-status": status}).sample().values
    assert (values.get("battery_v"), "power_w" in values) == (volts, bool(volts))


@pytest.mark.parametrize("vsync_hz", [240, 360, 480])
def test_a_tear_signal_is_no_refresh_rate_when_the_displays_mode_is_unknown(vsync_hz):
    rows = "".join(f"{at}\t{at}\t{at}\n" for at in range(10**12, 10**12 + 10**9, 8_333_333))
    layer = "SurfaceView[com.example.game/.Main](BLAST)#9"
    latency = f"{round(1e9 / vsync_hz)}\n{rows}"
    reading = Phone(
        commands={"dumpsys SurfaceFlinger --list": layer, "dumpsys SurfaceFlinger --latency": latency}
    ).sample()
    assert "tear signal" in reading.missing["screen.refresh_hz"]


def test_the_refresh_rate_does_not_outlive_its_sources():
    phone = Phone(commands={"dumpsys display": display_dump(120.0, 240.0)})
    SurfaceFlinger(phone, fps=60)
    sampler = phone.sampler()
    assert "screen.refresh_hz" in phone.record(sampler, 10)[-1].values
    phone.commands.clear()
    assert "screen.refresh_hz" in phone.record(sampler, 200)[-1].missing


@pytest.mark.parametrize(
    ("layer", "is_game"),
    [
        ("SurfaceView[com.studio.rocket.launcher/com.unity3d.player.UnityPlayerActivity](BLAST)#7", True),
        ("SurfaceView[org.studio.launcher2/org.studio.Main](BLAST)#7", True),
        ("com.studio.rocketlauncher/android.app.NativeActivity#7", True),
        ("com.teslacoilsw.launcher/com.teslacoilsw.launcher.NovaLauncher#7", False),
        ("com.transsion.hilauncher/com.android.quickstep.src.com.android.launcher3.QuickstepLauncher#7", False),
        ("com.transsion.XOSLauncher/com.android.launcher3.Launcher#7", False),
        ("com.mi.android.globallauncher/com.miui.home.launcher.Launcher#7", False),
        ("SurfaceView[com.google.android.apps.tv.launcherx/.home.HomeActivity](BLAST)#7", False),
        ("SurfaceView[com.sec.android.app.launcher/.activities.LauncherActivity](BLAST)#7", False),
    ],
)
def test_a_home_screen_is_told_from_a_game_with_a_name_like_one(layer, is_game):
    assert app_layers([layer], None) == [layer] * is_game


def test_a_typed_sensor_with_no_reading_does_not_hide_an_untyped_one():
    dump = (
        "Current temperatures from HAL:\n\tTemperature{mValue=0.0, mType=0, mName=CPU, mStatus=0}\n"
        "\tTemperature{mValue=58.2, mType=-1, mName=cpu7-top-thermal, mStatus=0}\n"
    )
    assert Phone(commands={"dumpsys thermalservice": dump}).sample().values["cpu_c"] == 58.2


def test_a_device_whose_android_services_answer_is_not_given_a_boards_remedies():
    missing = Phone(commands={"dumpsys thermalservice": thermal_dump(35)}).sample().missing
    assert "only Android has it" not in missing["battery.saver"]


def test_a_policy_that_is_closed_is_not_called_unpublished():
    phone = Phone({POLICY: PermissionError(13, "Permission denied")}, {"dumpsys thermalservice": thermal_dump(35)})
    sampler = phone.sampler()
    assert "publishes no" not in phone.record(sampler, 1)[0].missing["thermal.first_cap_c"]
    assert sampler.health()["thermal policy"]["state"] == "denied"


def test_a_policy_whose_thresholds_fall_is_set_aside():
    skin = {"Name": "SKIN", "Type": "SKIN", "HotThreshold": ["NaN", 46, 41, 43, "NaN", "NaN", "NaN"]}
    skin["BindedCdevInfo"] = [{"CdevRequest": "thermal-gpufreq-0", "LimitInfo": [0, 1, 2, 3, 3, 3, 3]}]
    sampler = Phone({POLICY: json.dumps({"Sensors": [skin]})}).sampler()
    assert "do not rise" in sampler.facts()["policy_note"]
