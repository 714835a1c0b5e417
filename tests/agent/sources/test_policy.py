"""A thermal policy in plain text is read; one that is malformed, huge or contradicted is set aside with a note."""

import json
import struct
from itertools import pairwise

import pytest
from pytest import approx

from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.doctor.examination import examine
from heatsoak_agent.sampling.sampler import Sampler
from support.needs import shared
from support.phone import Phone, thermal_dump, zones

CONFIG = "/vendor/etc/thermal_info_config.json"
NAN = "NaN"
PIXELS = ["6", "6a", "7", "7a", "7pro", "fold", "8", "8pro", "9", "9pro", "10pro"]
SNAPDRAGONS = "zenfone8 legiony70 lgg8 surfaceduo rogphone6 nothingphone1 z60ultra motog100 xperia5ii fairphone5"


def governor(name):
    folder = shared(f"corpus/governors/{name}")
    device = SnapshotDevice(folder)
    with Sampler(device, threaded=False) as sampler:
        values = sampler.read(device.clocks()).values
        return values, sampler.facts(), json.loads((folder / "expected.json").read_bytes())["values"]


def settles_c(budget, watts):
    for warm, warmer in pairwise(budget):
        if warm["w"] >= watts > warmer["w"]:
            return warm["c"] + (warmer["c"] - warm["c"]) * (warm["w"] - watts) / (warm["w"] - warmer["w"])
    return None


def config(wakes_c=38.0, **changes):
    skin = {"Name": "SKIN", "Type": "SKIN", "HotThreshold": [NAN, 39, 41, 43, NAN, NAN, NAN]}
    gains = {"S_Power": 900, "K_Pu": 250, "I_Max": 400, "I_Cutoff": 1, "MinAllocPower": 0, "MaxAllocPower": 5000}
    loop = {
        "Name": "LOOP",
        "Formula": "MAXIMUM",
        "Combination": ["SKIN"],
        "Coefficient": [1.0],
        "HotThreshold": [NAN, wakes_c, 44, NAN, NAN, NAN, NAN],
        "PIDInfo": {key: [NAN, NAN, value, NAN, NAN, NAN, NAN] for key, value in gains.items()},
        "BindedCdevInfo": [{"CdevRequest": "thermal-gpufreq-0", "CdevWeightForPID": [1] * 7}],
    }
    return json.dumps({"Sensors": [skin, loop | changes]})


def pixel(text, dump=None):
    return Phone({CONFIG: text}, {"dumpsys thermalservice": dump or thermal_dump(35)})


def sentence(phone):
    sampler = phone.sampler()
    phone.record(sampler, 1)
    return next(each["text"] for each in examine(sampler)["findings"] if each["id"] == "policy")


@pytest.mark.parametrize("name", PIXELS)
def test_a_real_pixels_policy(name):
    values, facts, expected = governor(f"pixel{name}")
    policy = facts["policy"]
    assert values["thermal.first_cap_c"] == min(expected["first_cpu_cap_c"], expected["first_gpu_cap_c"])
    assert [policy[key] for key in ("sensor", "first_cpu_cap_c", "first_gpu_cap_c", "target_c")] == [
        expected[key] for key in ("governing_sensor", "first_cpu_cap_c", "first_gpu_cap_c", "gpu_target_c")
    ]
    for mw, at_c in expected["settles_c_by_cpu_plus_gpu_mw"].items():
        assert settles_c(policy["budget"], int(mw) / 1000) == approx(at_c, abs=0.06)


@pytest.mark.parametrize("name", SNAPDRAGONS.split())
def test_a_snapdragons_files_are_only_a_hint(name):
    values, facts, expected = governor(name)
    first_c = min(filter(None, (expected["first_cpu_cap_c"], expected["first_gpu_cap_c"])))
    assert "thermal.first_cap_c" not in values
    assert first_c - 3 <= facts["policy"]["first_cap_c"] <= first_c  # a first step may ask for the top clock


@pytest.mark.parametrize(
    "name", ["pixel5", "motoedge40pro-empty", "galaxy-sm7225-modem-only", "realme8", "amazon-turquoise"]
)
def test_files_that_cap_no_processor_or_are_of_another_kind_give_no_policy(name):
    values, facts, _ = governor(name)
    assert not {"thermal.first_cap_c", "policy", "policy_note"} & (values.keys() | facts.keys())


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace(",", ",\r\n").encode("utf-8-sig")])
def test_the_doctor_says_how_a_pixel_throttles(saved):
    assert sentence(pixel(saved(config()))) == (
        "By its published policy, this phone may cap the GPU from 38 °C of skin temperature, and cuts the chip's power"
        " from 2.4 W at 38 °C to between 0.5 and 1.3 W at 44 °C, where it holds the skin."
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (config()[:-9], "not valid JSON"),
        (bytes(range(256)), "not valid JSON"),
        ("[" * 100_000, "does not have the form"),
        ('{"Sensors": 3}', "does not have the form"),
        (config() + " " * 2**20, "larger than 1 MiB"),
        (config(HotThreshold=[1, 2]), "HotThreshold is not a list of 7 numbers"),
        (config("inf"), "HotThreshold is not a list of 7 numbers"),
        (config(3.8), "under 25 °C"),
        ('{"Include": ["../../data/x"]}', "cannot be read"),
        ('{"Include": ["lost.json"]}', "'lost.json', which cannot be read"),
        (config().replace("41, 43", "42, 43"), "its moderate threshold is 42 °C, and the phone uses 41 °C"),
    ],
    ids=range(11),
)
def test_a_bad_policy_is_set_aside_with_one_note(text, cause):
    phone = pixel(text)
    readings = phone.record(phone.sampler(), 40)
    (note,) = [event["text"] for reading in readings for event in reading.events]
    assert cause in note
    assert cause in sentence(phone)
    assert (readings[-1].values["temp_c"], "set aside" in readings[-1].missing["thermal.first_cap_c"]) == (35, True)


@pytest.mark.parametrize(("cooling", "kept"), [(0, False), (3, True)])
def test_a_busy_phone_far_past_the_target_with_no_cap_contradicts_the_policy(cooling, kept):
    devices = (
        f"Current cooling devices from HAL:\n\tCoolingDevice{{mValue={cooling}, mType=3, mName=thermal-gpufreq-0}}\n"
    )
    phone = pixel(config(), thermal_dump(47) + devices)
    phone.files["/sys/class/misc/mali0/device/utilization"] = 99
    readings = phone.record(phone.sampler(), 70)
    assert ["thermal.first_cap_c" in readings[at].values for at in (50, -1)] == [True, kept]


def test_a_skin_policy_is_not_put_on_another_sensors_scale():
    reading = Phone({CONFIG: config()} | zones(("cpu0", 60_000))).sample()
    assert "temp_c follows cpu_c" in reading.missing["thermal.first_cap_c"]


def test_a_boards_trip_points_and_voltages():
    zone, tree = "/sys/class/thermal/thermal_zone0", "/sys/firmware/devicetree/base"
    files = zones(("soc-thermal", 50_000)) | {f"{zone}/policy": "power_allocator"}
    for number, (kind, at_c) in enumerate([("critical", 115), ("passive", 85), ("active", 55), ("passive", 75)]):
        files |= {f"{zone}/trip_point_{number}_type": kind, f"{zone}/trip_point_{number}_temp": at_c * 1000}
    files[f"{tree}/soc/gpu@fb000000/operating-points-v2"] = struct.pack(">I", 9)
    for table, handle, points in (("opp-table-0", 8, {1800: 950}), ("opp-table-1", 9, {1000: 850, 300: 675})):
        files[f"{tree}/{table}/phandle"] = struct.pack(">I", handle)
        for mhz, mv in points.items():
            files[f"{tree}/{table}/opp-{mhz}/opp-hz"] = struct.pack(">Q", mhz * 10**6)
            files[f"{tree}/{table}/opp-{mhz}/opp-microvolt"] = struct.pack(">III", mv * 1000, 600_000, 999_000)
    values = Phone(files).sample().values
    assert (values["thermal.first_cap_c"], values["thermal.limit_c"]) == (75, 85)
    assert sentence(Phone(files)) == (
        "By its trip points, this device may cut clocks once cpu_c reaches 75 °C, and holds it at 85 °C."
        " Its GPU takes 0.675 V at 300 MHz and 0.85 V at 1000 MHz."
    )
