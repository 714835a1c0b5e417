"""A source that is slow, denied or broken never delays or stops another."""

import threading
import time

import pytest

from heatsoak_agent.sampling import guard
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler
from heatsoak_agent.sources.base import Source
from heatsoak_agent.sources.thermal_zones import ThermalZones
from support.phone import Phone, locked_down_phone, thermal_dump, zone_temp, zones


@pytest.fixture
def gate():
    """What a hung read waits for."""
    event = threading.Event()
    yield event
    event.set()


def until(condition, phone, sampler):
    for _ in range(2000):
        if condition(reading := phone.record(sampler, 0.1, hz=10)[0]):
            return reading
        time.sleep(0.005)
    pytest.fail(f"it never happened; health: {sampler.health()}")


def three_zones():
    return Phone(zones(("cpu0", 50_000), ("gpu0", 45_000), ("skin", 33_000)))


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_hung_file_costs_only_itself_and_comes_back(gate, monkeypatch, from_the_start):
    monkeypatch.setattr(guard, "SLOW_FILE_LIFETIME_S", 0.05)
    monkeypatch.setattr(guard, "SLOW_FILE_PERIOD_S", 0.01)
    phone, waiting = three_zones(), []

    def hang():
        waiting.append(1)
        return gate.wait() and 46_000

    if from_the_start:
        phone.files[zone_temp(1)] = hang
    sampler = phone.sampler(threaded=True, hz=10)
    phone.files[zone_temp(1)] = hang
    until(lambda reading: "gpu_c" not in reading.values, phone, sampler)
    phone.files[zone_temp(2)] = 34_000
    values = until(lambda reading: reading.values.get("temp_c") == 34, phone, sampler).values
    assert (values["cpu_c"], "gpu_c" in values, len(waiting)) == (50, False, 1)
    assert zone_temp(1) in sampler.health()["thermal zones"]["reason"]
    gate.set()
    until(lambda reading: reading.values.get("gpu_c") == 46, phone, sampler)
    until(lambda _: sampler.health()["thermal zones"]["state"] == "working", phone, sampler)
    sampler.close()


def test_a_file_that_proves_slow_is_read_less_often_and_still_reported():
    phone, reads = three_zones(), []
    phone.files[zone_temp(1)] = lambda: reads.append(time.sleep(0.004)) or 45_000
    sampler = phone.sampler(threaded=True)
    readings = phone.record(sampler, 50)
    assert len(reads) < 15
    assert readings[-1].values["gpu_c"] == 45
    assert sampler.health()["thermal zones"]["state"] == "slow"
    sampler.close()


def test_a_source_that_hangs_in_its_own_code_is_left_behind(gate):
    class Stuck(Source):
        name, provides = "stuck", ("nx_util",)

        def __init__(self, device, options):
            pass

        def read(self, reading, now):
            gate.wait()
            reading.values["nx_util"] = 0.5

    phone = three_zones()
    sampler = Sampler(phone, SampleOptions(hz=10), sources=[[Stuck], [ThermalZones]])
    first = sampler.read(phone.clocks())
    assert (first.values["temp_c"], sampler.health()["stuck"]["state"]) == (33, "slow")
    gate.set()
    until(lambda reading: "nx_util" in reading.values, phone, sampler)
    assert "nx_util" not in first.values
    sampler.close()


def test_a_hung_command_expires_while_the_rest_goes_on(gate):
    phone = locked_down_phone()
    sampler = phone.sampler(threaded=True, hz=10)
    assert phone.record(sampler, 1)[0].values["temp_c"] == 35
    phone.commands["dumpsys thermalservice"] = lambda _: gate.wait() and thermal_dump(36)
    expired = until(lambda reading: "temp_c" not in reading.values, phone, sampler)
    assert "stopped answering" in expired.missing["skin_c"]
    assert "battery_level" in expired.values
    gate.set()
    until(lambda reading: reading.values.get("temp_c") == 36, phone, sampler)
    sampler.close()


def test_a_slow_probe_joins_later(gate):
    phone = Phone(commands={"dumpsys thermalservice": lambda _: gate.wait() and thermal_dump(36)})
    sampler = Sampler(phone, probe_wait_s=0.1)
    assert "not answered yet" in sampler.read(phone.clocks()).missing["thermal_status"]
    gate.set()
    until(lambda reading: reading.values.get("temp_c") == 36, phone, sampler)
    sampler.close()


@pytest.mark.parametrize(
    "failure", [TimeoutError(), "*** SERVICE 'thermalservice' DUMP TIMEOUT (10000ms) EXPIRED ***", ZeroDivisionError()]
)
def test_a_broken_source_is_a_gap_is_tried_less_often_and_recovers(failure):
    phone = Phone(zones(("msm-skin-therm", 30_000)), {"dumpsys thermalservice": thermal_dump(35)})
    sampler = phone.sampler()
    assert phone.record(sampler, 5)[-1].values["temp_c"] == 35
    phone.commands["dumpsys thermalservice"] = failure
    phone.spawns.clear()
    broken = phone.record(sampler, 300)
    assert {reading.values.get("temp_c") for reading in broken[20:]} == {None}  # and never the other skin sensor
    assert (sampler.health()["thermal service"]["state"], len(phone.spawns) < 12) == ("broken", True)
    phone.commands["dumpsys thermalservice"] = thermal_dump(37)
    assert phone.record(sampler, 65)[-1].values["temp_c"] == 37


def test_a_refused_command_is_not_run_again():
    phone = Phone(commands={"dumpsys": "Permission Denial: can't dump from pid=1, uid=10234"})
    sampler = phone.sampler()
    phone.spawns.clear()
    assert "adb shell" in phone.record(sampler, 200)[-1].missing["fps"]
    assert (phone.spawns, sampler.health()["frames"]["state"]) == ([], "denied")


def test_a_zone_is_preferred_to_the_same_sensor_in_androids_dump():
    phone = Phone(zones(("SKIN", 35_000)), {"dumpsys thermalservice": thermal_dump(35)})
    sampler = phone.sampler()
    phone.files[zone_temp(0)] = 35_400
    assert phone.record(sampler, 1)[0].values["temp_c"] == 35.4
    assert sampler.facts()["limit_c"] == 43


@pytest.mark.parametrize("hz", [0.2, 1, 10])
def test_no_minute_holds_more_than_30_spawns_and_no_value_lapses(hz):
    phone = locked_down_phone()
    sampler = phone.sampler(hz=hz)
    readings = phone.record(sampler, 400, hz)
    sampler.close()
    times = [at_s for at_s, _ in phone.spawns]
    assert max(sum(at_s <= other_s <= at_s + 60 for other_s in times) for at_s in times) <= 30
    assert len(times) > 400 / 60 * 22
    for name in ("temp_c", "fps", "power_w", "screen.on", "battery.saver"):
        assert all(name in reading.values for reading in readings), name


def test_the_facts_that_name_a_run_are_waited_for():
    files = {"/proc/sys/kernel/random/boot_id": "this-boot"}
    phone = Phone(files, {"getprop": lambda _: time.sleep(0.5) or "[ro.product.model]: [Slow]"})
    sampler = Sampler(phone, probe_wait_s=0.1)
    assert (sampler.facts()["model"], sampler.facts()["boot_id"]) == ("Slow", "this-boot")
    sampler.close()
