"""Every real output in the corpus that feeds a source gives the value in the corpus's index."""

import json

import pytest
from pytest import approx

from heatsoak_agent.cli import main
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.sampling.sampler import Sampler
from heatsoak_agent.sources.gpu_drm import DrmClient
from heatsoak_agent.sources.gpu_files import frequency_table
from heatsoak_agent.sources.gpu_service import parse_gpu_work
from heatsoak_agent.sources.sensor_names import role_of
from heatsoak_agent.sources.surfaceflinger import Latency, TimeStats, app_layers, parse_layer_list
from heatsoak_agent.sources.thermal_service import ThermalDump
from support.needs import shared
from support.phone import BATTERY, Phone, battery, real, write_snapshot, zones

# `adb devices` is the host's; gfxinfo counts no frames for most games, so no source reads it.
FEEDS_NO_SOURCE = {"adb_devices", "gfxinfo_framestats"}
GPU = "/sys/class/devfreq/ff9a0000.gpu"


def index():
    return json.loads(shared("corpus/samples/index.json").read_text(encoding="utf-8"))


def samples(*kinds):
    found = [(e, real(e["file"].removesuffix(".txt")), e["expect"]) for e in index() if e["kind"] in kinds]
    assert found
    return found


def close(expected):
    return None if expected is None else approx(expected, rel=0.002, abs=0.0005)


def check(entry, values, **names):
    """`names` maps the index's keys to series."""
    for key, series in names.items():
        if key in entry["expect"]:
            assert values.get(series) == close(entry["expect"][key]), (entry["file"], key)


def from_snapshot(folder, files):
    device = SnapshotDevice(write_snapshot(folder, files))
    return Sampler(device, threaded=False).read(device.clocks())


@pytest.mark.parametrize("folder", ["devices", "failing/devices"])
def test_all_snapshots_read_right(folder, capsys):
    for root in shared(f"corpus/{folder}").iterdir():
        assert main(["sample", "--root", str(root)]) == 0
        reading, expected = json.loads(capsys.readouterr().out), json.loads((root / "expected.json").read_bytes())
        found = {name: reading["values"].get(name) for name in expected["values"]}
        assert found == approx(expected["values"], rel=0.002, abs=0.005), root.name
        assert [name for name in expected["absent"] if not reading["missing"].get(name)] == [], root.name


def test_every_kind_of_sample_is_checked_here():
    with open(__file__, encoding="utf-8") as file:
        source = file.read()
    assert [entry["file"] for entry in index() if f'"{entry["kind"]}"' not in source] == []


def test_thermal_service():
    for entry, text, expect in samples("thermalservice"):
        phone = Phone(commands={"dumpsys thermalservice": text})
        sampler = phone.sampler()
        values = sampler.read(phone.clocks()).values
        check(entry, values, **{name: name for name in ("skin_c", "battery_c", "cpu_c", "gpu_c")})
        check(entry, values, npu_c="npu.temp_c", status="thermal_status", headroom="thermal.headroom")
        dump = ThermalDump(text)
        assert (len(dump.sensors), len(dump.cooling)) == (expect["live_sensors"], expect["cooling_devices"])
        assert {name for name, *_ in dump.sensors} - {name for name, *_ in dump.temperatures()} == set(
            expect["not_temperatures"]
        )
        active = {name: state for name, state in values.items() if name.startswith("cooling.") and state}
        assert active == {"cooling." + name.replace(" ", "_"): n for name, n in expect["cooling_active"].items()}
        thresholds = expect["skin_hot_thresholds_c"] or [None] * 7
        assert [each["c"] for each in sampler.facts().get("thresholds", [])] == list(filter(None, thresholds))
        assert sampler.facts().get("limit_c") == thresholds[3]


def test_batteries():
    devices = {
        "dumpsys_battery": lambda text: Phone(commands={"dumpsys battery": text}),
        "termux_battery_status": lambda text: Phone(commands={"termux-battery-status": text}),
        "power_supply_uevent": lambda text: Phone({f"{BATTERY}/uevent": text}),
    }
    for entry, text, expect in samples(*devices):
        values = devices[entry["kind"]](text).sample().values
        check(entry, values, level="battery_level", voltage_v="battery_v", temp_c="battery_c")
        check(entry, values, current_into_battery_a="battery.current_a", power_into_battery_w="battery.net_w")
        check(entry, values, abs_current_a="battery.current_a", abs_power_w="battery.net_w")
        assert values["charging"] == (expect["status"] == "charging")
        assert values["battery.plugged"] == (expect["status"] != "discharging")


def test_power_supply_files():
    nodes = samples("power_supply_node")
    files = {entry["content_of"]: text for entry, text, _ in nodes}
    values = Phone(files | battery(status="Not charging")).sample().values
    for entry, *_ in nodes:
        check(entry, values, current_into_battery_a="battery.current_a", power_into_battery_w="battery.net_w")
        check(entry, values, voltage_v="battery_v")


def test_thermal_zones():
    [(entry, text, expect)] = samples("thermal_zones")
    rows = [[*line.split(), ""][1:3] for line in text.splitlines()]
    values = Phone(zones(*rows)).sample().values
    check(entry, values, cpu_c="cpu_c", gpu_c="gpu_c", npu_c="npu.temp_c", battery_c="battery_c")
    left_out = {label for label, _ in rows if f"zone.{label}_c" not in values}
    assert left_out == {*expect["unreadable"], *expect["not_temperatures"]}
    assert values["temp_c"] in expect["skin_candidates_c"].values()


def test_zone_names():
    [(_, text, expect)] = samples("thermal_zone_types")
    for kind in ("battery", "cpu", "gpu"):
        assert [name for name in text.split() if role_of(name) == f"{kind}_c"] == expect[kind]
    values = Phone(zones(*((name, 30_000 + n) for n, name in enumerate(text.split())))).sample().values
    assert values["temp_c"] == values[f"zone.{expect['skin_candidates'][0]}_c"]
    assert "skin_c" not in values


def test_trip_point():
    [(entry, text, expect)] = samples("thermal_trip")
    phone = Phone(zones(("soc-thermal", 45_000)) | {entry["content_of"]: text})
    sampler = phone.sampler()
    sampler.read(phone.clocks())
    assert sampler.facts()["thresholds"] == [{"name": "unknown", "c": expect["trip_c"]}]
    assert "limit_c" not in sampler.facts()  # without its type it could be a fan's


def test_frame_windows(tmp_path):
    for entry, text, expect in samples("sf_latency"):
        values = from_snapshot(tmp_path / entry["file"], {"commands/dumpsys_SurfaceFlinger_--latency": text}).values
        check(entry, values, fps="fps", refresh_hz="screen.refresh_hz")
        times = Latency(text).presented_ns
        assert len(times) == expect["frames"]
        longest = max(((b - a) / 1e6 for a, b in zip(times, times[1:], strict=False)), default=None)  # noqa: RUF007
        assert longest == close(expect["max_frame_ms"])


@pytest.mark.parametrize("named", [True, False])
def test_layer_lists(named):
    for _, text, expect in samples("sf_list"):
        assert app_layers(parse_layer_list(text), expect["package"] if named else None)[0] == expect["layer"]


def test_frame_counts(tmp_path):
    for entry, text, expect in samples("sf_timestats"):
        assert list(TimeStats(text).frames.values()) == [expect["total_frames"]]
        values = from_snapshot(tmp_path / entry["file"], {"commands/dumpsys_SurfaceFlinger_--timestats": text}).values
        check(entry, values, fps="fps", histogram_fps="fps")


def test_gpu_files():
    for entry, text, _ in samples("gpu_freq", "gpu_util", "gpu_temp", "devfreq_load"):
        path = entry["content_of"]
        if "cut -f2" in path:
            path, text = path.split()[1], f"7 {text}"
        values = Phone({path: text}).sample().values
        check(entry, values, freq_mhz="gpu_mhz", cap_mhz="gpu_cap_mhz", util="gpu_util", temp_c="gpu_c")


def test_frequency_tables():
    for entry, text, expect in samples("gpu_freq_table"):
        assert frequency_table(text) == approx(expect["freqs_mhz"])
        path = entry["content_of"].replace("/sys/bus/platform/devices/ffe40000.gpu_mali_vulkan", "/sys/class")
        path = path if path.startswith("/") else "/proc/gpufreqv2/gpu_working_opp_table"
        assert Phone({path: text}).sample().values["gpu_max_mhz"] == approx(expect["freqs_mhz"][-1])


def test_devfreq_statistics():
    for entry, text, expect in samples("devfreq_trans_stat"):
        assert frequency_table(text) == [float(mhz) for mhz in expect["time_s"]]
        device = entry["content_of"].split("/")[-2]
        values = Phone({f"/sys/class/devfreq/{device}/trans_stat": text}).sample().values
        assert values.get("gpu_mhz") == (None if device == "dmc" else expect["cur_mhz"])


def test_gpu_service_without_a_work_table_gives_no_load():
    for _, text, _ in samples("dumpsys_gpu"):
        assert parse_gpu_work(text) == {}
        assert "gpu_util" in Phone(commands={"dumpsys gpu": text}).sample().missing


def test_drm_clients(tmp_path):
    for entry, text, expect in samples("drm_fdinfo"):
        client = DrmClient(text)
        assert (client.driver, int(client.id)) == (expect["driver"], expect["client_id"])
        assert {engine: ns / 1e9 for engine, ns in client.busy_ns.items()} == approx(expect["busy_s"])
        values = from_snapshot(tmp_path / entry["file"], {"proc/812/fdinfo/5": text}).values
        check(entry, values, freq_mhz="gpu_mhz", util="gpu_util")


def test_npu():
    found = samples("npu_load", "npu_freq")
    values = Phone({entry["content_of"]: text for entry, text, _ in found}).sample().values
    for entry, _, expect in found:
        check(entry, values, util="npu_util", freq_mhz="npu.clock_mhz")
        assert all(values[f"npu.core{n}_util"] == share for n, share in enumerate(expect.get("core_util", ())))


def test_cpu_tables():
    for entry, text, _ in samples("cpufreq_time_in_state"):
        check(entry, Phone({entry["content_of"]: text}).sample().values, max_mhz="cpu.max_mhz")


def test_properties():
    for _, text, expect in samples("getprop"):
        facts = Phone(commands={"getprop": text}).sampler().facts()
        assert [facts[name] for name in ("model", "sdk", "soc", "hardware")] == [
            expect[name] for name in ("model", "sdk", "platform", "hardware")
        ]
