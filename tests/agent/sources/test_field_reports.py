"""Faults that people have reported against other monitors of phones and boards."""

import sys

import pytest
from pytest import approx

from heatsoak_agent.sampling.sampler import Sampler
from heatsoak_agent.sources.system import PsutilSystem
from support.phone import GAME, Phone, SurfaceFlinger, battery, locked_down_phone, real, zone_temp, zones

KGSL = "/sys/class/kgsl/kgsl-3d0"
POLICY = "/sys/devices/system/cpu/cpufreq/policy0"


def test_a_cached_temperature_is_never_used():
    cached = real("thermalservice_shield_cached_only")
    live = "Current temperatures from HAL:\n\tTemperature{mValue=66.5, mType=0, mName=CPU0, mStatus=0}\n"
    assert Phone(commands={"dumpsys thermalservice": cached + live}).sample().values["cpu_c"] == 66.5
    assert "no live" in Phone(commands={"dumpsys thermalservice": cached}).sample().missing["cpu_c"]


def test_a_stray_zero_is_a_gap_and_not_another_sensor():
    phone = Phone(zones(("mtktscpu", 41_000), ("mtkts_bts1", 125_000), ("mtktsbattery", 30_000)))
    sampler = phone.sampler()
    seen = []
    for value in (41_000, 0, 42_000):
        phone.files[zone_temp(0)] = value
        seen += phone.record(sampler, 1)
    assert [reading.values.get("temp_c") for reading in seen] == [41, None, 42]
    assert "cpu_c" in seen[1].missing["temp_c"]
    assert all(125 not in reading.values.values() for reading in seen)


@pytest.mark.parametrize("value", [87, 87_000])
def test_soc_is_a_state_of_charge_but_soc_thermal_is_a_temperature(value):
    assert Phone(zones(("soc", value))).sample().values == {}
    assert Phone(zones(("soc-thermal", 52_000))).sample().values["cpu_c"] == 52


def test_samsung_current_is_in_milliamps():
    dump = "  USB powered: false\n  status: 3\n  level: 50\n  voltage: 4000\n  current now: 441\n"
    values = Phone(commands={"dumpsys battery": dump}).sample().values
    assert (values["battery.current_a"], values["power_w"]) == approx((-0.441, 1.764))


def test_a_small_current_on_a_cable_is_in_microamps():
    reading = Phone(battery(status="Not charging", current_now=976, voltage_now=3_815_175)).sample()
    assert reading.values["battery.net_w"] == approx(0.0037, abs=1e-4)
    assert "charger" in reading.missing["power_w"]


def test_a_negative_current_while_charging_flows_in():
    values = Phone(battery(status="Charging", current_now=-326_171, voltage_now=3_888_173)).sample().values
    assert (values["battery.net_w"], values["charging"]) == (approx(1.268, abs=1e-3), 1)


def test_with_no_thermal_hal_zones_are_used_and_the_status_means_nothing():
    dump = "Thermal Status: 0\nCached temperatures:\nHAL Ready: false\n"
    reading = Phone(zones(("BIG", 51_000), ("battery", 29_000)), {"dumpsys thermalservice": dump}).sample()
    assert (reading.values["cpu_c"], reading.values["battery_c"]) == (51, 29)
    assert "no thermal HAL" in reading.missing["thermal_status"]


@pytest.mark.parametrize(
    ("listing", "layer"),
    [
        ("list_android12_blast", "SurfaceView[com.KST.CS4Like_development/com.easy.game.GamePlayerActivity](BLAST)#0"),
        (
            "list_android15_requestedlayerstate",
            "ctrip.android.view/ctrip.android.publicproduct.home.business.activity.CtripHomeActivity#29149",
        ),
    ],
)
def test_the_layer_with_the_frames_is_found_and_passed_as_one_word(listing, layer):
    phone = Phone(commands={"dumpsys SurfaceFlinger --list": real(listing)})
    SurfaceFlinger(phone, fps=50).layer = layer
    assert phone.sample().values["fps"] == 50


def test_a_window_of_zeros_is_unknown_and_not_0_fps():
    commands = {"dumpsys SurfaceFlinger --list": real("list_android12_blast")}
    reading = Phone(commands=commands | {"dumpsys SurfaceFlinger --latency": real("latency_non_blast_zeros")}).sample()
    assert "fps" not in reading.values
    assert reading.missing["fps"]


def test_closed_gpu_files_are_not_readable_and_never_0():
    reading = Phone(denied=[f"{KGSL}/gpuclk", f"{KGSL}/gpubusy"]).sample()
    assert reading.values == {}
    assert all("not readable" in reading.missing[name] for name in ("gpu_mhz", "gpu_util"))


def test_androids_account_of_gpu_time_stands_in_for_closed_files():
    phone = locked_down_phone()
    sampler = phone.sampler(package=GAME)
    assert phone.record(sampler, 90)[-1].values["gpu_util"] == approx(0.5)
    assert "gpu_util" in sampler.facts()["estimated"]


def test_known_files_are_opened_where_listing_is_denied_and_no_denial_is_repeated():
    files = {f"{KGSL}/gpu_model": "Adreno830v2", f"{KGSL}/gpubusy": "1 4"} | zones(("skin", 33_000), ("gpu0", 40_000))
    phone = Phone(files, denied=[KGSL, "/sys/class/thermal", "/sys/class/devfreq"])
    sampler = phone.sampler()
    phone.refusals.clear()
    phone.denied.add(zone_temp(1))
    last = phone.record(sampler, 120)[-1]
    assert (sampler.facts()["gpu"], last.values["gpu_util"], last.values["skin_c"]) == ("Adreno830v2", 0.25, 33)
    assert phone.refusals == [zone_temp(1)]


def test_a_denied_proc_stat_leaves_the_rest():
    phone = Phone({"/proc/meminfo": "MemTotal: 4096 kB\nMemFree: 1 kB\nMemAvailable: 1024 kB"}, denied=["/proc/stat"])
    reading = phone.sample()
    assert reading.values["system.memory_util"] == 0.75
    assert "permission denied" in reading.missing["cpu_util"]


def test_psutil_may_fail_to_import(monkeypatch):
    monkeypatch.setitem(sys.modules, "psutil", None)
    phone = Phone(zones(("skin", 33_000)))
    phone.kind = "live"
    reading = phone.sample()
    assert reading.values["temp_c"] == 33
    assert "psutil" in reading.missing["agent.rss_mib"]


def test_psutil_may_refuse_one_call(monkeypatch):
    def refuse():
        raise PermissionError(13, "Permission denied", "/proc/stat")

    monkeypatch.setattr("psutil.cpu_times", refuse)
    phone = Phone()
    phone.kind = "live"
    reading = Sampler(phone, threaded=False, sources=[[PsutilSystem]]).read(phone.clocks())
    assert reading.values["system.memory_available_mib"] > 0
    assert "Permission denied" in reading.missing["cpu_util"]


def test_an_unreadable_cap_leaves_the_cpu_clock():
    reading = Phone({f"{POLICY}/scaling_cur_freq": 1_804_800}, denied=[f"{POLICY}/scaling_max_freq"]).sample()
    assert reading.values["cpu_mhz"] == 1804.8
    assert "permission denied" in reading.missing["cpu.cap_mhz"]


@pytest.mark.parametrize(("driver", "engine", "enable"), [("panfrost", "fragment", 1), ("panthor", "panthor", 3)])
def test_mainline_mali_load_needs_the_profiling_switch(driver, engine, enable):
    def fdinfo():
        busy_ns = round(phone.now_s * 0.6e9) if phone.files[switch] else 0
        return f"drm-driver:\t{driver}\ndrm-client-id:\t14\ndrm-engine-{engine}:\t{busy_ns} ns\n"

    switch = f"/sys/bus/platform/drivers/{driver}/ff9a0000.gpu/profiling"
    devfreq = {"/sys/class/devfreq/ff9a0000.gpu/cur_freq": 400_000_000}
    phone = Phone({switch: 0, "/proc/70/fdinfo/5": fdinfo, "/proc/70/fdinfo/6": fdinfo} | devfreq)
    sampler = phone.sampler()
    assert f"write {enable} to {switch}" in phone.record(sampler, 3)[-1].missing["gpu_util"]
    phone.files[switch] = enable
    assert phone.record(sampler, 3)[-1].values["gpu_util"] == approx(0.6)  # the client is counted once


def test_every_npu_core_is_kept_and_a_hung_job_is_flagged():
    load = "/sys/kernel/debug/rknpu/load"
    phone = Phone({load: "NPU load:  Core0: 63%, Core1: 65%, Core2: 64%,"})
    sampler = phone.sampler()
    values = phone.record(sampler, 1)[0].values
    assert [values[f"npu.core{core}_util"] for core in range(3)] == [0.63, 0.65, 0.64]
    phone.files[load] = "NPU load:  Core0: 20000%, Core1:  0%, Core2:  0%,"
    hung = phone.record(sampler, 3)
    assert "hung" in hung[-1].missing["npu_util"]
    assert [event["kind"] for reading in hung for event in reading.events] == ["warning"]


@pytest.mark.parametrize(("khz", "mhz"), [(750_000, 750), (302_000, 302)])
def test_a_pixels_clock_is_in_kilohertz(khz, mhz):
    assert Phone({"/sys/class/misc/mali0/device/cur_freq": khz}).sample().values["gpu_mhz"] == mhz
