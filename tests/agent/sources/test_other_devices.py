"""Sensor names and lines of output as owners of other phones and machines published them; the values are made up."""

import threading

import pytest
from pytest import approx

from heatsoak_agent.sampling.sampler import Sampler
from heatsoak_agent.sampling.temperature import SETTLING_S
from heatsoak_agent.sources.foreground import parse_foreground
from heatsoak_agent.sources.screen import parse_display_dump
from support.phone import GAME, Phone, SurfaceFlinger, thermal_dump, zone_temp, zones

OFF = -274_000


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        pytest.param(
            {"cpu-0-0-0": 36_000, "cpullc-0-0": 37_000, "cpu-hw-trip-0": 105_000, "gpuss-0": 35_000},
            {"temp_c": 37, "cpu_c": 37, "gpu_c": 35},
            id="Snapdragon 8 Elite",
        ),
        pytest.param(
            {"soc_max": 68_026, "gpu1": 46_315, "ap_ntc": 38_633, "vtskin-max": OFF, "battery": 30_500},
            {"temp_c": 38.633, "cpu_c": 68.026, "gpu_c": 46.315, "skin_c": None},
            id="Dimensity with its virtual skin off",
        ),
        pytest.param(
            {"cpu-big-core0-1": 60_000, "ap_ntc": 44_000, "vtskin-max": OFF, "vtshell_back": 39_000},
            {"temp_c": 39, "skin_c": 39},
            id="Dimensity with a virtual shell",
        ),
        pytest.param(
            {"big7-thmzone": 61_000, "lit0-thmzone": 63_000, "gpu-thmzone": 55_000, "back-thmzone": 37_000},
            {"temp_c": 37, "cpu_c": 63, "gpu_c": 55},
            id="Unisoc",
        ),
        pytest.param({"ddr_thermal": 60_000, "imx_thermal_zone": 55_000}, {"temp_c": 55, "cpu_c": 55}, id="i.MX"),
    ],
)
def test_zone_names(named, expected):
    values = Phone(zones(*named.items())).sample().values
    assert {name: values.get(name) for name in expected} == expected


def test_samsungs_android_10_numbers_its_sensor_types_from_one():
    sensors = {"TYPE_CPU": (51.0, 1), "TYPE_BATTERY": (31.0, 3), "TYPE_SKIN": (36.0, 4), "TYPE_USB_PORT": (29.0, 5)}
    dump = "HAL connection:\n\tSdhms connected: yes\nCurrent temperatures from HAL:\n" + "".join(
        f"\tTemperature{{mValue={c}, mType={kind}, mName={name}, mStatus=0}}\n" for name, (c, kind) in sensors.items()
    )
    values = Phone(commands={"dumpsys thermalservice": dump}).sample().values
    assert [values.get(name) for name in ("temp_c", "battery_c", "cpu_c", "gpu_c")] == [36, 31, 51, None]


def monitor(number, chip, *inputs):
    files = {f"/sys/class/hwmon/hwmon{number}/name": chip}
    for index, (label, value) in enumerate(inputs, 1):
        stem = f"/sys/class/hwmon/hwmon{number}/temp{index}"
        files |= {f"{stem}_input": value} | ({f"{stem}_label": label} if label else {})
    return files


@pytest.mark.parametrize(
    "processor",
    [
        ("k10temp", ("Tctl", 66_500), ("Tccd1", 70_000)),
        ("coretemp", ("Package id 0", 66_500), ("Core 0", 60_000)),
        ("scpi_sensors", ("aml_thermal", 66_500)),
        ("apm_xgene", ("SoC Temperature", 66_500)),
        ("cpu_thermal", (None, 66_500)),
    ],
)
def test_a_processor_with_no_zone_is_read_from_its_monitor_and_no_disk_is_woken(processor):
    disk = monitor(0, "nvme", ("Composite", lambda: pytest.fail("the disk was asked")))
    files = zones(("acpitz", 27_800)) | disk | monitor(1, *processor) | monitor(2, "amdgpu", ("edge", 51_000))
    values = Phone(files).sample().values
    assert (values["temp_c"], values["cpu_c"], values["gpu_c"]) == (66.5, 66.5, 51)


def test_a_zone_is_not_read_again_through_its_monitor():
    values = Phone(zones(("cpu-thermal", 50_000)) | monitor(0, "cpu_thermal", (None, 50_000))).sample().values
    assert [name for name in values if name.startswith("zone.")] == ["zone.cpu-thermal_c"]


@pytest.mark.parametrize("label", ["skin", "quiet_therm"])
@pytest.mark.parametrize(("after_s", "temp_c", "warnings"), [(2, 35, 1), (SETTLING_S + 2, 60, 0)])
def test_a_better_sensor_takes_over_only_at_the_start_of_a_run(label, after_s, temp_c, warnings):
    phone = Phone(zones((label, 0), ("cpu-0-0", 60_000)))
    sampler = phone.sampler()
    assert phone.record(sampler, after_s)[-1].values["temp_c"] == 60
    phone.files[zone_temp(0)] = 35_000
    readings = phone.record(sampler, 5)
    assert [reading.values["temp_c"] for reading in readings] == [temp_c] * 5
    assert sum(len(reading.events) for reading in readings) == warnings


def test_the_cpu_does_not_stand_in_while_the_skins_source_is_starting():
    answered = threading.Event()
    commands = {"dumpsys thermalservice": lambda _: answered.wait() and thermal_dump(35)}
    phone = Phone(zones(("cpu-0-0", 60_000)), commands)
    sampler = Sampler(phone, probe_wait_s=0.1)
    seen = [sampler.read(phone.clocks())]
    answered.set()
    while "temp_c" not in seen[-1].values:
        seen.append(sampler.read(phone.clocks()))
    sampler.close()
    assert "temp_c" in seen[0].missing
    assert (seen[-1].values["temp_c"], seen[-1].values["thermal.limit_c"]) == (35, 43)


@pytest.mark.parametrize(("command", "amps"), [({}, -0.493), ({"cmd battery get": "612\n"}, -0.612)])
def test_an_oppos_current_is_in_its_own_block(command, amps):
    dump = (
        "Current OPLUS Battery Service state:\n  Charger voltage : 19\n  Battery current : 493\n  PhoneTemp: 330\n"
        "Current Battery Service state:\n  AC powered: false\n  status: 3\n  level: 87\n  voltage: 4000\n"
    )
    phone = Phone(commands={"dumpsys battery": dump} | command)
    for reading in phone.record(phone.sampler(), 30):
        assert (reading.values["battery.current_a"], reading.values["power_w"]) == approx((amps, -4 * amps))


def test_android_16_describes_a_display_mode_at_more_length():
    dump = (
        "Display States: size=2\n  Display Id=0\n  Display State=ON\n  Display Brightness=0.39763778\n"
        "  Display Id=2\n  Display State=OFF\n  Display Brightness=0.0\n"
        "supportedModes [{id=1, parentModeId=-1, sfModeId=0, flags=, width=1220, height=2712, fps=60.0, vsync=60.0, "
        "alternativeRefreshRates=[120.00001], supportedHdrTypes=[2, 3]}, {id=2, parentModeId=-1, sfModeId=1, flags=, "
        "width=1220, height=2712, fps=120.00001, vsync=240.00005}]\n    mActiveModeId=2\n"
    )
    assert parse_display_dump(dump) == {"screen.on": 1, "screen.brightness": 0.398, "screen.refresh_hz": 120}


def test_the_app_on_a_rear_screen_is_not_the_one_in_front():
    rear = "Display #1 (activities from top to bottom):\n    topResumedActivity=ActivityRecord{1 u0 org.rear/.A t4}\n"
    main = f"Display #0 (activities from top to bottom):\n    topResumedActivity=ActivityRecord{{2 u0 {GAME}/.B t9}}\n"
    assert parse_foreground(rear + main) == parse_foreground(main + rear) == GAME


def test_a_full_table_of_frame_counts_leaves_no_holes_in_the_rate():
    phone = Phone()
    display = SurfaceFlinger(phone, fps=50, counting=True)

    def full_table(argv):
        assert "-clear" not in argv
        layers = "".join(f"layerName = org.old/.A#{number}\ntotalFrames = 9\n" for number in range(200))
        return f"totalFrames = {round(phone.now_s * display.fps)}\n{layers}"

    phone.commands["dumpsys SurfaceFlinger --timestats"] = full_table
    sampler = phone.sampler()
    assert {reading.values.get("fps") for reading in phone.record(sampler, 120)[40:]} == {50}
    assert sampler.facts()["frame_source"] == "latency"


def test_a_jetsons_load_is_in_thousandths():
    assert Phone({"/sys/devices/platform/gpu.0/load": 87}).sample().values == {"gpu_util": 0.087}
