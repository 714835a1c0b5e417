import json

import pytest
from pytest import approx

from support.phone import BATTERY, Phone, battery, locked_down_phone

USB = "/sys/class/power_supply/usb/online"


def currents(phone, steps):
    """The current into the battery after each of the steps, which are changes to its files."""
    sampler, found = phone.sampler(), []
    for step in steps:
        phone.files |= battery(**step)
        found.append(phone.record(sampler, 1)[0].values.get("battery.current_a"))
    return found


def test_once_microamps_are_seen_a_small_discharge_stays_small():
    phone = Phone(battery(status="Discharging", current_now=0, voltage_now=4_000_000))
    assert currents(phone, [{"current_now": -450_000}, {"current_now": -6_000}]) == [-0.45, -0.006]


def test_a_milliamp_phone_stays_one_on_a_cable():
    phone = Phone(battery(status="Discharging", current_now=0))
    steps = [{"current_now": -n} for n in (300, 310, 320)] + [{"status": "Full", "current_now": 12}]
    assert currents(phone, steps)[-1] == 0.012


def test_a_sign_learned_on_battery_shows_a_weak_charger_losing():
    phone = Phone(battery(status="Discharging", current_now=0))
    steps = [{"current_now": n} for n in (500_000, 510_000, 520_000)] + [{"status": "Charging", "current_now": 90_000}]
    assert currents(phone, steps) == [-0.5, -0.51, -0.52, -0.09]


def test_the_sign_is_learned_from_the_charge_counter():
    phone = Phone(battery(status="Charging", current_now=-200_000, charge_counter=9000))
    found = currents(phone, [{"charge_counter": 9000 - n} for n in range(5)])
    assert (found[0], found[-1]) == (0.2, -0.2)


@pytest.mark.parametrize(
    ("status", "online", "power_w"), [("Discharging", 1, None), ("Not charging", 0, 2), ("Discharging", 0, 2)]
)
def test_the_cable_and_not_the_status_decides_whether_power_is_known(status, online, power_w):
    files = battery(status=status, current_now=-500_000, voltage_now=4_000_000) | {USB: online}
    assert Phone(files).sample().values.get("power_w") == power_w


def test_a_meter_that_reads_zero_is_no_meter():
    reading = Phone(battery(status="Discharging", current_now=0, voltage_now=4_000_000, temp=0)).sample()
    assert {"power_w", "battery_c"} <= reading.missing.keys()


def test_a_laptop_gives_power_and_its_mouse_is_ignored():
    mouse = {"type": "Battery", "scope": "Device", "status": "Discharging", "capacity": 5}
    laptop = {"type": "Battery", "status": "Discharging", "capacity": 90, "power_now": 7_500_000}
    files = {
        f"/sys/class/power_supply/{name}/{key}": value
        for name, supply in {"m": mouse, "BAT0": laptop}.items()
        for key, value in supply.items()
    }
    values = Phone(files).sample().values
    assert (values["power_w"], values["battery_level"]) == (7.5, 0.9)


def test_termux_changes_unit_at_one_amp():
    def status(_):
        return json.dumps({"status": "DISCHARGING", "plugged": "UNPLUGGED", "voltage": 3900, "current": current})

    current = -999_000
    phone = Phone(commands={"termux-battery-status": status}, denied=[f"{BATTERY}/status"])
    sampler = phone.sampler()
    assert phone.record(sampler, 12)[-1].values["power_w"] == approx(3.9 * 0.999)
    current = -1001
    assert phone.record(sampler, 12)[-1].values["power_w"] == approx(3.9 * 1.001)


def test_closed_files_fall_back_to_androids_commands():
    phone = locked_down_phone()
    assert all(reading.values["power_w"] == 3 for reading in phone.record(phone.sampler(), 120))


def test_a_frozen_battery_service_is_not_believed():
    dump = "  (UPDATES STOPPED -- use 'reset' to restart)\n  status: 3\n  level: 50\n"
    assert "dumpsys battery reset" in Phone(commands={"dumpsys battery": dump}).sample().missing["battery_level"]


def service(**fields):
    usual = {"AC powered": "false", "status": 3, "level": 80, "voltage": 3900, "temperature": 300}
    return Phone(commands={"dumpsys battery": "".join(f"  {key}: {each}\n" for key, each in (usual | fields).items())})


@pytest.mark.parametrize(
    "phone",
    [
        service(voltage=3, **{"current now": -900}),
        service(voltage=8, **{"current now": -900}),
        Phone(battery(status="Discharging", capacity=80, voltage_now=4, current_now=-900_000)),
        Phone(commands={"termux-battery-status": '{"percentage": 80, "voltage": 4, "current": -900000}'}),
    ],
)
def test_whole_volts_give_neither_voltage_nor_power(phone):
    reading = phone.sample()
    assert reading.values["battery_level"] == 0.8
    assert all("whole volts" in reading.missing[name] for name in ("battery_v", "power_w"))


@pytest.mark.parametrize(("later_uv", "known"), [(4_000_000, False), (3_950_000, True)])
def test_whole_volts_in_disguise_show_as_the_battery_drains(later_uv, known):
    phone = Phone(battery(status="Discharging", capacity=80, voltage_now=4_000_000, current_now=-900_000))
    sampler = phone.sampler()
    assert "power_w" in phone.record(sampler, 1)[0].values
    phone.files |= battery(capacity=75, voltage_now=later_uv)
    assert ("power_w" in phone.record(sampler, 1)[0].values) == known


@pytest.mark.parametrize(
    "phone",
    [
        Phone(battery(status="Discharging", capacity=50, voltage_now=3300, temp=26, current_now=-1600)),
        service(level=42, temperature=424, voltage=0),
        service(level=100, temperature=250, voltage=5000),
        service(level=100, temperature=0, voltage=0),
    ],
)
def test_a_placeholder_is_no_battery(phone):
    reading = phone.sample()
    assert not {"battery_c", "temp_c", "battery_v", "battery_level", "power_w"} & reading.values.keys()
    assert "placeholder" in reading.missing["battery_level"]


def test_a_real_battery_may_pass_through_a_placeholders_figures():
    assert service(level=42, temperature=424).sample().values["battery_c"] == 42.4


@pytest.mark.parametrize(("status", "line", "amps"), [(3, 12_000, -12), (2, -2500, 2.5), (5, 121, -0.121)])
def test_oppos_current_is_in_milliamps_out_of_the_battery(status, line, amps):
    phone = service(status=status, **{"AC powered": str(status != 3).lower(), "Battery current ": line})
    assert phone.sample().values["battery.current_a"] == amps


@pytest.mark.parametrize("step_uah", [1000, 45_000])
@pytest.mark.parametrize(("counted", "known"), [(1, True), (1.2, True), (2, False), (0.1, False)])
def test_the_current_is_checked_against_the_charge_counter(counted, known, step_uah):
    phone = Phone(battery(status="Discharging", voltage_now=3_900_000, current_now=-1_800_000))
    phone.files |= battery(charge_counter=lambda: int(5e6 - counted * 500 * phone.now_s) // step_uah * step_uah)
    readings = phone.record(phone.sampler(hz=0.2), 2000, hz=0.2)
    warnings = [event["text"] for reading in readings for event in reading.events]
    assert ("power_w" in readings[-1].values, len(warnings)) == (known, not known)
    assert ("two cells" in readings[-1].missing.get("power_w", "")) == (counted == 2)
