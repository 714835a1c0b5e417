import gzip
import json
import os
import subprocess

import pytest

from heatsoak_agent.doctor import saving
from heatsoak_agent.doctor.examination import examine
from heatsoak_agent.doctor.kernel import parse_config
from heatsoak_agent.sampling.sampler import SampleOptions, Sampler
from heatsoak_agent.sources.identity import Identity
from support import mali
from support.needs import shared
from support.phone import GAME, Phone, battery, locked_down_phone, write_snapshot, zones

ODROID_N2 = """CONFIG_MALI_MIDGARD=y
CONFIG_MALI_GATOR_SUPPORT=y
# CONFIG_MALI_MIDGARD_DVFS is not set
# CONFIG_MALI_DEVFREQ is not set
CONFIG_MALI_PLATFORM_NAME="devicetree"
CONFIG_MALI_TRACE_TIMELINE=y
"""


def agent(*arguments):
    return subprocess.run(["heatsoak-agent", *arguments], capture_output=True, encoding="utf-8", timeout=120)


def as_json(*arguments):
    result = agent(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def by_id(rows):
    return {row["id"]: row for row in rows}


def examined(phone, **options):
    sampler = phone.sampler(**options)
    phone.record(sampler, 2)
    return {name: by_id(part) if isinstance(part, list) else part for name, part in examine(sampler).items()}


def test_each_signal_is_working_denied_or_absent():
    phone = locked_down_phone()
    del phone.commands["dumpsys gpu"]
    document = examined(phone)
    signals = document["signals"]
    assert [signals[name]["state"] for name in ("temp_c", "gpu_util", "npu_util")] == ["working", "denied", "absent"]
    assert (signals["temp_c"]["source"], signals["temp_c"]["cost_ms"] > 0) == ("thermal service", True)
    assert all(signal["reason"] for signal in signals.values() if signal["state"] != "working")
    supported = {name for name, answer in document["answers"].items() if answer["supported"]}
    assert supported == {"forecast", "throttling", "frame_rate", "power"}
    assert "zones_closed" in document["findings"]
    assert "R58M12ABCDE" not in json.dumps(document)


def test_frame_rate_is_supported_before_any_app_draws():
    assert examined(locked_down_phone(), package="not.started")["answers"]["frame_rate"]["supported"]


def test_termux_is_told_what_adb_shell_would_add():
    phone = Phone({"/proc/self/attr/current": "u:r:untrusted_app_27:s0"}, {"dumpsys": "Can't find service: x"})
    document = examined(phone)
    assert document["signals"]["fps"]["state"] == "denied"
    assert "adb pair" in document["findings"]["termux"]["text"]


def test_a_charger_is_named_as_hiding_power():
    document = examined(Phone(battery(status="Charging", current_now=900_000, voltage_now=4_000_000)))
    assert "--wireless" in document["answers"]["power"]["reason"]
    assert "charger" in document["findings"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " "])
def test_the_odroid_n2s_missing_clock_and_opencl_timeline(tmp_path, line_end):
    (tmp_path / "config").write_bytes(ODROID_N2.replace("\n", line_end).encode())
    root = write_snapshot(tmp_path / "n2", zones(("soc_thermal", 45_000)))
    findings = by_id(as_json("doctor", "--root", root, "--kernel-config", tmp_path / "config")["findings"])
    assert "without CONFIG_MALI_MIDGARD_DVFS and CONFIG_MALI_DEVFREQ" in findings["no_devfreq"]["text"]
    for phrase in ("specially built user-space driver", "no kernel option", "libheatsoak_opencl.so"):
        assert phrase in findings["opencl_timeline"]["text"]


def test_options_that_ran_together_are_told_apart():
    assert parse_config(ODROID_N2.replace("\n", "").encode()) == parse_config(ODROID_N2.encode())


@pytest.mark.parametrize(
    "files",
    [
        {"/proc/config.gz": gzip.compress(ODROID_N2.encode())},
        {
            "/boot/config-4.9.1": ODROID_N2,
            "/boot/config-6.1.0": "CONFIG_MALI_DEVFREQ=y",
            "/proc/sys/kernel/osrelease": "4.9.1",
        },
    ],
)
def test_the_running_kernels_configuration_is_found(tmp_path, files):
    assert "There is no GPU clock" in agent("doctor", "--root", write_snapshot(tmp_path, files)).stdout


def test_a_gpu_with_a_clock_is_not_blamed_on_the_kernel(tmp_path):
    files = {"/boot/config": ODROID_N2, "/sys/class/mpgpu/cur_freq": 666}
    assert "no_devfreq" not in by_id(as_json("doctor", "--root", write_snapshot(tmp_path, files))["findings"])


@pytest.mark.parametrize("name", ["zones-snapdragon", "latency-honor9-int64max", "battery-galaxy-s23", "gpu-rk3399"])
def test_a_snapshot_reads_like_its_device(tmp_path, name):
    original = shared(f"corpus/devices/{name}")
    as_json("doctor", "--root", original, "--snapshot", tmp_path / "copy")
    assert as_json("sample", "--root", tmp_path / "copy") == as_json("sample", "--root", original)


def test_a_snapshot_holds_the_counter_drivers_replies(tmp_path):
    original, copy = tmp_path / "original", tmp_path / "copy"
    mali.write_snapshot(original, mali.vector(mali.vector_names()[0]))
    assert by_id(as_json("doctor", "--root", original, "--snapshot", copy)["answers"])["bottleneck"]["supported"]
    before, after = (as_json("sample", "--root", root, "--counters", "all") for root in (original, copy))
    assert "mali.MaliGPUActiveCy" in before["values"]
    assert after == before


def test_a_snapshot_keeps_denials_and_nothing_private(tmp_path):
    phone = locked_down_phone()
    phone.files |= {
        "/proc/9/cmdline": "heatsoak-agent\0--note\0hunter2secret",
        "/proc/8/cmdline": f"{GAME}\0--key\0hunter2secret",
        "/proc/8/stat": "8 (game) S" + " 0" * 20,
        "/proc/sys/kernel/random/boot_id": "0f0e0d0c-0b0a",
    }
    phone.commands["dumpsys battery"] += "  Battery serial number: GH43-0001\n  note: R58M12ABCDE\n"
    recording = saving.RecordingDevice(phone)
    sampler = Sampler(recording, SampleOptions(package=GAME), threaded=False)
    before = sampler.read(phone.clocks()).values
    saving.save(recording, str(tmp_path), {}, [sampler.facts()["serial"]])

    saved = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    for private in (b"R58M12ABCDE", b"GH43", b"hunter2", b"anna", b"46198272", b"0f0e0d0c"):
        assert private not in saved
    assert as_json("sample", "--root", tmp_path, "--package", GAME)["values"] == before
    assert by_id(as_json("doctor", "--root", tmp_path)["sources"])["thermal zones"]["state"] == "denied"


def test_a_devices_names_cannot_steer_the_terminal(tmp_path):
    root = write_snapshot(tmp_path, {"commands/getprop": "[ro.product.model]: [a\x1b[2Jb]"})
    assert agent("doctor", "--root", root).stdout.startswith("a [2Jb")


def test_overhead_is_measured_with_an_interval():
    figures = by_id(as_json("doctor", "--overhead", "8")["overhead"]["figures"])
    cpu = figures["agent.cpu_util"]
    assert cpu["full"] > cpu["minimal"] > 0
    assert cpu["added"]["low"] < cpu["added"]["value"] < cpu["added"]["high"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--kernel-config", "{}/empty"], "holds no kernel options"),
        (["--kernel-config", "{}/none"], "No such file"),
        (["--snapshot", "{}"], "in use"),
        (["--overhead"], "--root"),
    ],
)
def test_bad_input_is_one_line(tmp_path, arguments, cause):
    (tmp_path / "empty").touch()
    result = agent("doctor", "--root", tmp_path, *(each.format(tmp_path) for each in arguments))
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cause in result.stderr


@pytest.mark.skipif(not hasattr(os, "uname"), reason="Android has uname")
def test_the_kernel_is_known_where_its_file_is_closed():
    phone = Phone(denied=["/proc/sys/kernel/osrelease"])
    phone.kind = "live"
    with Sampler(phone, threaded=False, sources=[[Identity]]) as sampler:
        assert sampler.facts()["kernel"] == os.uname().release


def test_a_mainline_board_is_pointed_to_our_opencl_library(tmp_path):
    root = write_snapshot(tmp_path, {"/sys/bus/platform/drivers/panfrost/ff9a0000.gpu/profiling": 0})
    assert "libheatsoak_opencl.so" in by_id(as_json("doctor", "--root", root)["findings"])["opencl_timeline"]["text"]
