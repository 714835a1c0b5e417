"""Logs as their authors saved them."""

import csv
import json

import pytest

from heatsoak.core.import_request import ImportOptions
from heatsoak.importers.logs.log import read_log
from support.needs import shared
from support.soaks import command


def test_each_log_gives_its_figures_unaided(capsys):
    folder = shared("corpus/logs")
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    assert len(index) >= 9
    for entry in index:
        found = command(capsys, "inspect", folder / entry["file"], "--json").json
        temperature = found["series"]["temp_c"]
        ours = {"rows": temperature["count"], "duration_s": found["duration_s"], "max_temp_c": temperature["max"]}
        fixed = {name: value for name, value in entry["expect"].items() if value is not None}
        assert {name: ours[name] for name in fixed} == pytest.approx(fixed, abs=0.01), entry["file"]


#: For each file that may be refused: the answer to its question, and the duration that it then has.
ANSWERS = {
    "flashlight-two-iterations": (["--part", "iterations.0.measures"], 10.003),
    "minutes-named-seconds": (["--column", "t_s=t_min_s:min"], 60),
    "presentmon-v2": (["--part", "dwm.exe/1268/0x224B280A1C0"], 4.79),
}


@pytest.mark.parametrize(
    "case", [*ANSWERS, "batterystats-history", "mangohud-elapsed-ns", "quest-vrapi-logcat", "tegrastats-tx2-bcpu"]
)
def test_other_tools_files_are_read_rightly_or_asked_about(capsys, case):
    folder = shared(f"corpus/failing/files/{case}")
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    inspect, right = ["inspect", folder / expected["file"], "--json"], expected["right"]
    if case in ANSWERS:
        flags, duration_s = ANSWERS[case]
        assert flags[1] in command(capsys, *inspect).err
        found = command(capsys, *inspect, *flags).json
        assert found["duration_s"] == pytest.approx(duration_s, abs=0.02)
        assert "fps" in found["series"] and not found["series"].keys() & right.get("absent", [])
        return
    found = command(capsys, *inspect, *expected.get("flags", "").split()).json
    for name, figures in right.get("series", {}).items():
        ours = found["series"][name] | {"mean": found["series"][name]["sum"] / found["series"][name]["count"]}
        assert {key: ours[key] for key in figures} == pytest.approx(figures, abs=1e-3), name
    if "duration_s" in right:
        assert found["duration_s"] == pytest.approx(float(str(right["duration_s"]).split()[0]), abs=0.5)
    if "max_battery_c" in right:
        assert found["series"]["battery_c"]["max"] == right["max_battery_c"]


def test_the_firmwares_clock_wins_over_the_kernels():
    log = read_log(shared("corpus/logs/rpi4b-llm.csv"), ImportOptions())
    assert log.series["cpu_mhz"].values.min() < log.series["cpu.kernel_freq_mhz"].values.min() == 1800


def test_every_trace_reads_cell_for_cell():
    paths = sorted(shared("corpus/traces").glob("*.csv"))
    assert len(paths) >= 63
    for path in paths:
        rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
        series = read_log(path, ImportOptions()).series
        for name in rows[0].keys() - {"t_s"}:
            assert series[name].values.tolist() == [float(row[name]) for row in rows if row[name]], (path.name, name)
