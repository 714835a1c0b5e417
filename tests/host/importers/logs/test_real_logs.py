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
