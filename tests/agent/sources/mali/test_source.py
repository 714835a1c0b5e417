"""The source on Arm's vectors: as they are, edited, and damaged."""

import errno
import json
import math
import random
import struct

import pytest

from heatsoak_agent.device.mali import abi
from heatsoak_agent.device.mali.recording import RecordedPort
from heatsoak_agent.sources.base import Unavailable
from heatsoak_agent.sources.mali.formulas import derived_series
from heatsoak_agent.sources.mali.snapshot import record
from support.mali import GpuOnly, raw_of, read, replay, set_raw, source_of, vector, write_snapshot

G78, G710, G720 = "g78-mp24-vinstr", "g710-mp10-kinstr", "g720-mp12-kinstr-periodic"


def test_counts_are_integers_beside_their_duration_and_nothing_derived_is_stored(tmp_path):
    values = read(replay(tmp_path, vector(G78))).values
    counts = {name: value for name, value in values.items() if name.startswith("mali.")}
    assert all(type(value) is int for value in counts.values())
    assert counts["mali.duration_ns"] == 100_000_000
    assert "mali.MaliALUUtil" not in counts
    assert sum(counts[f"mali.core{core}.MaliCoreActiveCy"] for core in range(24)) == counts["mali.MaliCoreActiveCy"]


def test_counters_can_be_named_and_an_unknown_name_is_reported_once(tmp_path):
    source = replay(tmp_path, vector(G78), "mali.MaliFragWarp,TRIANGLES, MaliTilerUtil,MaliNoSuchThing")
    first, second = read(source), read(source)
    assert {name[5:] for name in first.values if name.startswith("mali.Mali")} == {
        *("MaliGPUActiveCy", "MaliFragWarp", "MaliGeomTrianglePrim", "MaliTilerActiveCy")
    }
    assert "Mali-G78 has no counter" in second.missing["mali.MaliNoSuchThing"]
    assert ([event["kind"] for event in first.events], second.events) == (["warning"], [])


@pytest.mark.parametrize(("name", "index", "reason"), [(G78, 2, "saturated"), (G710, 2, "failed")])
def test_an_invalid_sample_gives_a_reason_and_no_values(name, index, reason, tmp_path):
    reading = read(replay(tmp_path, vector(name), sample=index))
    assert reading.values == {}
    assert reason in reading.missing["gpu.active_mhz"]


def test_an_overflowed_sample_is_kept_flagged_with_its_true_length(tmp_path):
    values = read(replay(tmp_path, vector(G720), sample=1)).values
    assert (values["mali.overflow"], values["mali.duration_ns"]) == (1, 700_000_000)


def test_a_core_that_is_off_shows_as_idle(tmp_path):
    values = read(replay(tmp_path, vector(G720), sample=2)).values
    assert values["mali.core11.MaliCoreActiveCy"] == 0 < values["mali.core10.MaliCoreActiveCy"]


def test_protected_content_gives_no_load(tmp_path):
    golden = vector(G710)
    raw = raw_of(golden["samples"][0])
    struct.pack_into("<I", raw, 2 * 48 + 12, abi.STATE_ON | abi.STATE_PROTECTED)
    set_raw(golden["samples"][0], raw)
    reading = read(replay(tmp_path, golden), gpu_mhz=850)
    assert reading.values["mali.protected"] == 1
    assert not {"gpu_util", "gpu.active_mhz"} & set(reading.values)


def test_load_comes_from_counters_only_with_a_clock_and_never_replaces_the_kernels(tmp_path):
    source = replay(tmp_path, vector(G78))
    alone = read(source).values
    assert alone["gpu.lower_bound_mhz"] == 848
    assert not {"gpu_mhz", "gpu_util"} & set(alone)
    clocked = read(source, gpu_mhz=1000).values
    assert clocked["gpu_util"] == pytest.approx(clocked["mali.MaliGPUActiveCy"] / 1e8, abs=1e-4)
    assert not {"gpu.lower_bound_mhz", "gpu.estimated_mhz"} & set(clocked)
    assert read(source, gpu_mhz=1000, gpu_util=0.5).values["gpu_util"] == 0.5
    assert source.facts()["estimated"] == []


def test_a_gap_in_the_kernels_clock_is_not_filled_with_an_estimate(tmp_path):
    source = replay(tmp_path, vector(G710))
    read(source, gpu_mhz=800)
    assert "gpu_mhz" not in read(source).values
    assert read(replay(tmp_path, vector(G710))).values["gpu.estimated_mhz"] == 850


def test_a_listed_neural_block_without_counts_is_not_zero(tmp_path):
    source = replay(tmp_path, vector("g1-ultra-mp12-kinstr"))
    reading = read(source)
    assert source.facts()["mali"]["nx_count"] == 4
    assert "mali.MaliNXActiveCy" not in reading.values
    assert "no counts" in reading.missing["nx_util"]


def test_a_driver_that_stops_answering_is_reopened_and_at_last_given_up(tmp_path):
    port = RecordedPort(write_snapshot(tmp_path, vector(G710)))
    source = source_of(lambda: port)
    port.wait = lambda timeout_s: False
    assert "no sample came" in read(source).missing["gpu.active_mhz"]
    del port.wait
    assert read(source).values["gpu.active_mhz"] > 0
    port.wait = lambda timeout_s: False
    with pytest.raises(Unavailable, match="no sample came"):
        for _ in range(10):
            read(source)


def test_a_denial_survives_recording(tmp_path):
    def denied():
        raise PermissionError(errno.EACCES, "Permission denied")

    with pytest.raises(Unavailable) as replayed:
        replay(tmp_path, record(GpuOnly(denied)))
    assert replayed.value.state == "denied"


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", '{"calls": 3}', '{"calls": [{"op": "ioctl"}]}', '{"version": 2, "calls": []}', "[" * 100_000],
    ids=range(7),
)
def test_a_file_that_is_no_recording_is_named(text, tmp_path):
    path = tmp_path / "mali0.json"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(Unavailable, match=r"mali0\.json is not a recording"):
        source_of(lambda: RecordedPort(path))


def damaged(data, rng, within):
    data = bytearray(data)
    for _ in range(rng.choice((1, 2, 8))):
        at, length = rng.randrange(min(len(data), within)), rng.choice((1, 4, 8))
        data[at : at + length] = rng.choice((bytes(length), b"\xff" * length, rng.randbytes(length)))
    return data[: rng.randrange(len(data))] if rng.random() < 0.1 else data


def damage(recording, rng):
    call = rng.choice([call for call in recording["calls"] if call["op"] == "ioctl"])
    field = rng.choice(
        [*(key for key in ("out", "pointee_out") for _ in range(4) if key in call), "ret", "errno", "raw"]
    )
    if field == "raw":
        set_raw(recording["samples"][0], damaged(raw_of(recording["samples"][0]), rng, within=800))
    elif field == "errno":
        call["errno"] = rng.choice(("EACCES", "EBUSY", "EINVAL", "ENOMEM", "ENODEV"))
    elif field == "ret":
        call["ret"] = rng.choice((0, -1, 3, 2**31 - 1))
    else:
        call[field] = damaged(bytes.fromhex(call[field]) or b"\0", rng, within=800).hex()


@pytest.mark.parametrize("name", [G78, G710])
def test_a_malformed_reply_gives_values_or_a_reason_and_never_a_crash(name, tmp_path):
    golden = vector(name)
    whole = json.dumps({"calls": golden["calls"], "samples": [golden["samples"][0] | {"derived": 0, "hardware": 0}]})
    rng = random.Random(name)
    outcomes = set()
    for _ in range(500):
        recording = json.loads(whole)
        for _ in range(3):
            damage(recording, rng)
        try:
            source = replay(tmp_path, recording)
            reading = read(source)
        except Unavailable as refusal:
            assert refusal.reason and refusal.remedy
            outcomes.add("refused")
            continue
        assert all(map(math.isfinite, (reading.values | derived_series(reading.values, source.facts())).values()))
        assert all(value < 2**64 for value in reading.values.values())
        assert ("gpu.active_mhz" in reading.values) != ("gpu.active_mhz" in reading.missing)
        outcomes.add("read" if reading.values else "gap")
    assert outcomes == {"refused", "read", "gap"}
