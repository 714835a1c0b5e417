"""Against vectors that Arm's libGPUCounters decoded."""

import json
import subprocess
import sys

import pytest

from heatsoak_agent.device.mali import abi
from heatsoak_agent.device.mali.recording import RecordedPort
from heatsoak_agent.sources.mali.backends import open_reader
from heatsoak_agent.sources.mali.formulas import derived_series
from heatsoak_agent.sources.mali.gpu import shake_hands
from heatsoak_agent.sources.mali.snapshot import record
from heatsoak_agent.sources.mali.table import Counter, Table
from support.mali import GpuOnly, read, replay, vector, vector_names, write_snapshot

MANUAL = ["g78-mp24-vinstr", "g52-mp2-vinstr", "g710-mp10-kinstr", "g715-mp7-early-kinstr", "g1-ultra-mp12-kinstr"]
PERIODIC = ["g78-mp24-vinstr-periodic", "g720-mp12-kinstr-periodic"]


def assert_arms_values(values, sample):
    assert {name: values["mali." + name] for name in sample["hardware"]} == sample["hardware"]
    expected = sample["derived"] | sample.get("corrected", {})
    assert {name: values["mali." + name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_no_vector_is_left_out():
    assert sorted(MANUAL + PERIODIC) == sorted(vector_names())


@pytest.mark.parametrize("name", MANUAL)
def test_manual_samples_decode_to_arms_values(name, tmp_path):
    golden = vector(name)
    facts = replay(tmp_path, golden).facts()
    constants = golden["library_constants"]
    assert (facts["mali"]["product"], facts["mali"]["backend"]) == (golden["product"], golden["backend"])
    assert facts["mali"]["cores"] == constants["num_shader_cores"]
    for index, expected in enumerate(golden["samples"]):
        port = RecordedPort(write_snapshot(tmp_path, golden), index)
        gpu = shake_hands(port)
        sample = open_reader(port, gpu, list(Table(gpu.product).counters.values())).sample()
        assert sample.duration_ns == expected["seconds"] * 1e9
        assert (sample.failed, sample.saturated) == (expected["kind"] == "error", expected["kind"] == "long")
        if not sample.failed:
            values = {**sample.counts, "mali.duration_ns": sample.duration_ns}
            assert_arms_values(values | derived_series(values, facts), expected)
            assert len(sample.per_core) == gpu.cores
            assert sum(sample.per_core) == expected["hardware"]["MaliCoreActiveCy"]


@pytest.mark.parametrize("name", PERIODIC)
def test_periodic_samples_have_arms_times_flags_and_block_sums(name, tmp_path):
    golden = vector(name)
    every_value = [Counter(block, f"{block}.{at} events X {at}") for block in range(4) for at in range(4, 128)]
    for index, expected in enumerate(golden["samples"]):
        port = RecordedPort(write_snapshot(tmp_path, golden), index)
        sample = open_reader(port, shake_hands(port), every_value, period_ns=100_000_000).sample()
        metadata = expected["metadata"]
        assert sample.duration_ns == metadata["timestamp_end"] - metadata["timestamp_begin"]
        assert (sample.cycles[0], sample.cycles[-1]) == (metadata["gpu_cycle"], metadata["sc_cycle"])
        assert (sample.overflow, sample.failed) == (metadata["overflow"], metadata["error"])
        for block in (abi.FRONT_END, abi.MEMORY, abi.CORE):
            total = sum(count for series, count in sample.counts.items() if series.startswith(f"mali.{block}."))
            assert total == sum(row[3] for row in expected["blocks"] if row[0] == block)


@pytest.mark.parametrize("name", MANUAL)
def test_the_sample_command_prints_arms_values(name, tmp_path):
    golden = vector(name)
    write_snapshot(tmp_path, golden)
    command = [sys.executable, "-m", "heatsoak_agent", "sample", "--root", tmp_path, "--counters", "all"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert_arms_values(printed["values"], golden["samples"][0])
    assert "nx_util" in printed["missing"]


@pytest.mark.parametrize("name", MANUAL)
def test_a_recording_of_a_driver_reads_as_the_driver_did(name, tmp_path):
    path = write_snapshot(tmp_path / "first", vector(name))
    recording = record(GpuOnly(lambda: RecordedPort(path)))
    original = read(replay(tmp_path, vector(name), "all")).values
    assert len(original) > 140
    assert read(replay(tmp_path, recording, "all")).values == original
