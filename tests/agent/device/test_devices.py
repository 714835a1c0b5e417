import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from heatsoak_agent.catalogue import CORE
from heatsoak_agent.device.live import LiveDevice
from heatsoak_agent.device.snapshot import SnapshotDevice
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sampling.sampler import Sampler
from heatsoak_agent.sources.agent_cost import AgentCost
from heatsoak_agent.sources.system import PsutilSystem
from support.phone import thermal_dump, write_snapshot, zone_temp, zones


def sample(*arguments):
    return subprocess.run(["heatsoak-agent", "sample", *arguments], capture_output=True, text=True, timeout=60)


@pytest.fixture(params=["posix_spawn", "subprocess"])
def device(request, monkeypatch):
    if request.param == "subprocess":
        monkeypatch.delattr(os, "posix_spawn")
        monkeypatch.setattr(subprocess, "_USE_POSIX_SPAWN", False)
    return LiveDevice()


def test_arguments_reach_a_command_untouched(device):
    layer = "SurfaceView[a/b](BLAST)#0 $(echo x); 'q' *"
    assert device.run(["printf", "%s", layer], 30) == layer


def test_missing_and_hung_commands(device):
    with pytest.raises(FileNotFoundError):
        device.run(["no-such-heatsoak-command"], 1)
    with pytest.raises(TimeoutError):
        device.run(["sleep", "600"], 0.1)
    assert not [child for child in psutil.Process().children() if child.name() == "sleep"]


def test_endless_output_is_cut():
    assert len(LiveDevice().run(["yes"], 30)) < 5 << 20


def test_the_agents_cpu_includes_its_commands():
    device = LiveDevice()
    sampler = Sampler(device, threaded=False, sources=[[AgentCost]])
    sampler.read(before := device.clocks())
    device.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"], 60)
    time.sleep(0.7)
    values = sampler.read(after := device.clocks()).values
    assert values["agent.cpu_util"] * (after.mono_ns - before.mono_ns) / 1e9 > 0.29
    assert values["agent.rss_mib"] == pytest.approx(psutil.Process().memory_info().rss / 2**20, rel=0.1)


def test_a_long_proc_file_is_read_whole():
    assert b"[stack]" in LiveDevice().open("/proc/self/smaps").read()


def test_this_machine_gives_cpu_and_memory_and_a_reason_for_the_rest():
    reading = json.loads(sample().stdout)
    assert {"cpu_util", "system.memory_util", "agent.rss_mib"} <= reading["values"].keys()
    assert all(name in reading["values"] or reading["missing"][name] for name in CORE)


def test_psutil_gives_the_same_where_there_is_no_proc():
    device = LiveDevice()
    sampler = Sampler(device, threaded=False, sources=[[PsutilSystem]])
    sampler.read(device.clocks())
    time.sleep(1)
    assert sampler.read(device.clocks()).values.keys() == set(PsutilSystem.provides)


@pytest.mark.parametrize("has_pread", [True, False])
def test_a_snapshot_is_read_afresh_however_its_files_change(tmp_path, monkeypatch, has_pread):
    if not has_pread:
        monkeypatch.delattr(os, "pread")
    device = SnapshotDevice(write_snapshot(tmp_path, zones(("skin", 30_000))))
    sampler, file = Sampler(device, threaded=False), tmp_path / zone_temp(0)[1:]
    seen = []
    sampler.read(device.clocks())
    for change in (
        lambda: file.write_bytes(b"31000\n"),
        lambda: write_snapshot(tmp_path, {"new": 32_000}).joinpath("new").replace(file),
        lambda: file.parent.rename(tmp_path / "old") and write_snapshot(tmp_path, zones(("skin", 32_500))),
        lambda: write_snapshot(tmp_path, {"new": 32_700}).joinpath("new").replace(file),
        file.unlink,
        lambda: file.write_bytes("33000\r\n".encode("utf-16")),
    ):
        change()
        seen.append(sampler.read(device.clocks()).values.get("temp_c"))
    assert seen == [31, 32, 32.5, 32.7, None, 33]


def test_sample_gets_past_a_file_that_hangs(tmp_path):
    write_snapshot(tmp_path, zones(("cpu0", 0), ("skin", 30_000)))
    os.unlink(pipe := tmp_path / zone_temp(0)[1:])
    os.mkfifo(pipe)
    reading = json.loads(sample("--root", tmp_path).stdout)
    assert (reading["values"]["temp_c"], "cpu_c" in reading["missing"]) == (30, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_output_saved_on_windows_reads_the_same(tmp_path, encoding):
    saved = thermal_dump(35).replace("\n", "\r\n").encode(encoding)
    device = SnapshotDevice(write_snapshot(tmp_path, {"commands/dumpsys_thermalservice": saved}))
    assert device.run(["dumpsys", "thermalservice"], 1) == thermal_dump(35)


def test_the_longest_saved_command_answers(tmp_path):
    device = SnapshotDevice(write_snapshot(tmp_path, {"commands/a": "short", "commands/a_--b": "long"}))
    assert [device.run(argv, 1) for argv in (["a", "--b", "../x"], ["a", "--c"])] == ["long\n", "short\n"]


@pytest.mark.parametrize(("manifest", "cause"), [('{"v": 2}', "newer"), ("[1", "damaged"), ("[]", "damaged")])
def test_a_bad_manifest_is_refused(tmp_path, manifest, cause):
    with pytest.raises(HeatsoakError, match=cause):
        SnapshotDevice(write_snapshot(tmp_path, {"snapshot.json": manifest}))


def test_a_missing_snapshot_is_one_line(tmp_path):
    result = sample("--root", tmp_path / "nowhere")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
