"""Every missing signal has a cause and a remedy: on real devices, when its source works, and when it stops."""

import pytest

from heatsoak_agent.catalogue import CORE
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.doctor.examination import examine
from heatsoak_agent.running.recorder import Recorder
from heatsoak_agent.running.run_info import RunInfo
from heatsoak_agent.sampling.sampler import Sampler
from support.needs import shared
from support.phone import GAME, PIXEL_GPU, Phone, pixel_phone, zone_temp, zones


def by_id(rows):
    return {row["id"]: row for row in rows}


def unexplained(sampler):
    document = examine(sampler)
    silent = [each for each in document["signals"] if each["value"] is None]
    silent += [each for each in document["sources"] if each["state"] != "working"]
    bare = [name for name, reason in sampler.last.missing.items() if not reason.partition(". ")[2].endswith(".")]
    return bare + [each["id"] for each in silent if not (each["reason"] and each["remedy"])]


@pytest.mark.parametrize("folder", ["devices", "failing/devices"])
def test_on_every_real_device(folder):
    for root in shared(f"corpus/{folder}").iterdir():
        device = SnapshotDevice(root)
        with Sampler(device, threaded=False) as sampler:
            reading = sampler.read(device.clocks())
            assert set(CORE) <= reading.values.keys() | reading.missing.keys()
            assert unexplained(sampler) == [], root.name


def test_a_pixels_shell_is_told_what_stands_in():
    phone = pixel_phone()
    sampler = phone.sampler(package=GAME)
    phone.record(sampler, 3)
    signals = by_id(examine(sampler)["signals"])
    assert (unexplained(sampler), sampler.health()["gpu"]["state"], signals["gpu_mhz"]["value"]) == ([], "working", 649)
    assert [signals[name]["state"] for name in ("gpu_cap_mhz", "gpu_max_mhz", "gpu_util")] == ["denied"] * 3
    assert "cooling states" in signals["gpu_cap_mhz"]["remedy"]
    assert "counters" in signals["gpu_util"]["remedy"]


def test_a_question_with_no_answer_is_not_told_that_nothing_is_needed():
    phone = Phone()
    sampler = phone.sampler()
    phone.record(sampler, 1)
    assert [each["id"] for each in examine(sampler)["answers"] if "Nothing is needed" in each["reason"]] == []


def test_a_source_that_works_still_names_the_cure_for_what_it_lacks():
    switch = "/sys/bus/platform/drivers/panfrost/ff9a0000.gpu/profiling"
    phone = Phone({switch: 0})
    sampler = phone.sampler()
    phone.record(sampler, 2)
    document = examine(sampler)
    assert by_id(document["signals"])["gpu_util"]["remedy"] == f"As root, write 1 to {switch}."


@pytest.mark.parametrize("fault", [PermissionError(13, "Permission denied"), OSError(5, "I/O error"), "junk"])
def test_files_that_stop_in_mid_run_reach_the_host_within_seconds(fault):
    clock = f"{PIXEL_GPU}/cur_freq"
    phone = Phone(zones(("skin", 35_000)) | {clock: 649_000})
    recorder = Recorder(phone, phone.sampler(), RunInfo("run", "phone"))

    def sent(seconds):
        merged, warnings = {}, []
        for _ in range(seconds):
            phone.now_s += 1
            recorder.tick()
            merged |= (batch := recorder.take_batch())
            warnings += [event["text"] for event in batch.get("events", ()) if event["kind"] == "warning"]
        return merged, warnings

    assert by_id(sent(30)[0]["documents"]["doctor"]["answers"])["forecast"]["supported"]
    phone.files |= {zone_temp(0): fault, clock: fault}
    batch, (warning,) = sent(20)
    doctor = batch["documents"]["doctor"]
    assert warning.startswith("gpu_mhz, skin_c, temp_c can no longer be read")
    assert [batch["health"][name]["state"] for name in ("thermal zones", "gpu")] == ["broken"] * 2
    assert not by_id(doctor["answers"])["forecast"]["supported"]
    for name in ("temp_c", "gpu_mhz"):
        assert "earlier in this run" in batch["missing"][name]
        assert by_id(doctor["signals"])[name]["state"] != "working"


def test_a_gpu_that_powers_down_or_one_failed_read_is_no_fault():
    clock = f"{PIXEL_GPU}/cur_freq"
    phone = Phone(zones(("skin", 35_000)) | {clock: 649_000})
    sampler = phone.sampler()
    phone.record(sampler, 2)
    phone.files |= {clock: 0, zone_temp(0): ""}
    readings = phone.record(sampler, 2)
    phone.files[zone_temp(0)] = 35_000
    readings += phone.record(sampler, 30)
    assert [event for reading in readings for event in reading.events] == []
    assert {sampler.health()[name]["state"] for name in ("thermal zones", "gpu")} == {"working"}


def test_a_clock_table_that_the_clock_outruns_is_withheld():
    phone = Phone({f"{PIXEL_GPU}/cur_freq": 500_000, f"{PIXEL_GPU}/available_frequencies": "300000 600000"})
    sampler = phone.sampler()
    assert phone.record(sampler, 1)[0].values["gpu_max_mhz"] == 600
    phone.files[f"{PIXEL_GPU}/cur_freq"] = 850_000
    assert "above the top" in phone.record(sampler, 1)[0].missing["gpu_max_mhz"]
