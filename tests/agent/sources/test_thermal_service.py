"""Sensors that Android lists with no type, and a status that lags behind its own sensor."""

import pytest

from heatsoak_agent.doctor.examination import examine
from support.phone import Phone


def phone_with(*sensors, header="Thermal Status: 0\n"):
    rows = "".join(
        f"\tTemperature{{mValue={degrees}, mType={kind}, mName={name}, mStatus={status}}}\n"
        for name, kind, degrees, status in sensors
    )
    return Phone(commands={"dumpsys thermalservice": f"{header}Current temperatures from HAL:\n{rows}"})


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"skin-therm": 35, "battery": 31, "cpuss-0": 60}, {"temp_c": 35, "battery_c": 31, "cpu_c": 60}),
        ({"quiet_therm": 36, "xo_therm": 39, "gpu-thermal": 50}, {"temp_c": 36, "skin_c": None, "gpu_c": 50}),
        ({"soc": 80, "modem-skin": 45, "cpu0": 40}, {"temp_c": 40, "zone.soc_c": None, "skin_c": None}),
    ],
)
def test_a_sensor_with_no_type_is_known_by_its_name(names, expected):
    values = phone_with(*((name, -1, degrees, 0) for name, degrees in names.items())).sample().values
    assert {name: values.get(name) for name in expected} == expected


def test_a_name_never_overrules_a_typed_sensor():
    assert phone_with(("VIRTUAL-SKIN", 3, 35, 0), ("skin_therm1", -1, 41, 0)).sample().values["skin_c"] == 35


@pytest.mark.parametrize(("told", "live"), [(0, 3), (3, 1)])
def test_a_stale_status_is_shown_beside_the_live_one(told, live):
    phone = phone_with(("a", 3, 44, live), ("b", 3, 40, 0), ("CPU", 0, 99, 5), header=f"Thermal Status: {told}\n")
    sampler = phone.sampler()
    values = phone.record(sampler, 1)[0].values
    assert (values["thermal_status"], values["thermal.skin_status"]) == (told, live)
    assert "stale_status" in [finding["id"] for finding in examine(sampler)["findings"]]


def test_the_first_hal_has_no_statuses():
    reading = phone_with(("skin", 3, 50, 0), header="Thermal Status: 0\nThermalHAL 1.0 connected: yes\n").sample()
    assert {"thermal_status", "thermal.skin_status"} <= reading.missing.keys()
