"""Logs that are no table: what shell loops and monitors print. The layouts follow public logs of each."""

import json

import pytest

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.summary import summarise
from heatsoak.core.records import Run
from heatsoak_agent.errors import HeatsoakError
from support.needs import shared

TURNS = [(0, 48.5, 1500), (2, 50.0, 1500), (4, 51.5, 1000)]
LOOPS = {
    "vcgencmd on a line": "12:00:0{t} temp={c}'C frequency(48)={mhz}000000 frequency(1)=500000000 volt=0.86V\n",
    "vcgencmd after date": "Tue Oct  7 12:00:0{t} BST 2025\ntemp={c}'C\nfrequency(48)={mhz}000000\n\n",
    "an American date": "Tue 07 Oct 2025 01:00:0{t} PM EDT\ntemp={c}'C\nfrequency(48)={mhz}000000\n",
    "sentences": "[2025-10-07T12:00:0{t}Z] CPU temp: {c} °C, CPU freq: {mhz} MHz\n",
    "Python's logging": "2025-10-07 12:00:0{t},120 - INFO - temp_c={c} cpu_mhz={mhz}\n",
    "Unix time": "175983840{t}\ncpu_temp: {c}\nscaling_cur_freq: {mhz}000\n",
    "a labelled time": "t_s={t} phase=stress temp={c} cpu_freq={mhz}\n",
    "commas": "{t},temp={c}'C,frequency(45)={mhz}000000\n",
    "tegrastats": "10-07-2025 12:00:0{t} RAM 9/99MB (lfb 2x4MB) CPU [90%@{mhz},70%@102,off] GR3D_FREQ 9%@[114,114] "
    "PMIC@100C CPU@{c}C cv0@-256C VDD_IN 5500mW/5400mW\n",
}


def readings(log, name):
    return list(zip(log.series[name].t_s.tolist(), log.series[name].values.tolist(), strict=True))


def assert_is_the_loop(log):
    assert readings(log, "temp_c") == [(t, c) for t, c, _ in TURNS]
    assert readings(log, "cpu_mhz") == [(t, mhz) for t, _, mhz in TURNS]


@pytest.mark.parametrize("form", LOOPS)
@pytest.mark.parametrize("banner", ["", "Logging, press Ctrl-C to stop\n"])
def test_a_loop_reads_alike_in_every_form(read, form, banner):
    assert_is_the_loop(read(banner + "".join(LOOPS[form].format(t=t, c=c, mhz=mhz) for t, c, mhz in TURNS)))


def test_tegrastats_gives_loads_and_the_whole_boards_power(read):
    log = read("".join(LOOPS["tegrastats"].format(t=t, c=c, mhz=mhz) for t, c, mhz in TURNS))
    first = {name: log.series[name].values[0] for name in ("cpu_util", "gpu_util", "gpu_mhz", "power_w")}
    assert first == {"cpu_util": 0.8, "gpu_util": 0.09, "gpu_mhz": 114, "power_w": 5.5}


@pytest.mark.parametrize(("title", "clocks"), [("fake/real", "1500/{:4}"), ("big.LITTLE", "{}/ 800"), ("CPU", "{}")])
def test_sbc_bench_gives_the_true_clock_of_the_fastest_cores(read, title, clocks):
    header = f"Time       {title}   load %cpu %sys %usr %nice %io %irq   Temp\n"
    rows = [f"12:00:0{t}: {clocks.format(mhz)}MHz  3.10  85%   3%  81%   0%   0%   0%  {c}°C\n" for t, c, mhz in TURNS]
    assert_is_the_loop(read(header + "".join(rows)))
    report = f"sbc-bench v0.9\n\n{header}{rows[-1]}\nOPP: 1500\n\n{header}{rows[0]}{rows[1]}\n{header}{rows[2]}"
    assert_is_the_loop(read(report))


def test_stressberry_in_both_of_its_styles(read):
    start = "# This file was created by stressberry v0.2.2 on 2025-10-07\nname: case 3\ncpu frequency:\n"
    assert_is_the_loop(read(start + "- 1500\n- 1500\n- 1000\ntemperature: [48.5, 50.0,\n  51.5]\ntime: [0, 2, 4]\n"))


def test_date_and_cat(read):
    log = read("".join(f"Tue Oct  7 12:00:0{t} UTC 2025\n{c * 1000:.0f}\n{mhz}000\n" for t, c, mhz in TURNS))
    assert readings(log, "temp_c") == [(t, c) for t, c, _ in TURNS]


def test_a_loop_with_no_time_asks_for_the_interval(read):
    text = "".join(f"temp={c}'C\nfrequency(48)={mhz}000000\n" for _, c, mhz in TURNS)
    with pytest.raises(HeatsoakError, match="--interval-s"):
        read(text)
    assert_is_the_loop(read(text, interval_s=2))


def test_a_loop_of_real_dumpsys_output_reads_as_the_agent_reads_it(read):
    devices = shared("corpus/devices")
    battery = (devices / "battery-snapdragon-unplugged/commands/dumpsys_battery").read_text(encoding="utf-8")
    thermal = (devices / "thermalservice-tensor-g1/commands/dumpsys_thermalservice").read_text(encoding="utf-8")
    for folder, dump in (("battery-snapdragon-unplugged", battery), ("thermalservice-tensor-g1", thermal)):
        expected = json.loads((devices / folder / "expected.json").read_text(encoding="utf-8"))["values"]
        log = read("".join(f"Tue Oct  7 12:00:0{t} UTC 2025\n{dump}\n" for t, _, _ in TURNS))
        assert "level" not in log.series
        for name, value in expected.items():
            assert log.series[name].values.tolist() == pytest.approx([value] * 3, rel=1e-3), name


def test_numbers_in_sentences_are_no_temperature(read):
    line = "2025-10-07T12:00:0{}Z [error] Failed to load a resource since the server replied with {} again\n"
    with pytest.raises(HeatsoakError, match="no column is a temperature"):
        read("".join(line.format(t, 403 + t % 2) for t in range(6)))


def test_a_raspberry_pis_flags_show_throttling_now_and_not_in_the_past(read):
    flags = {0: "0x0", 1: "0x50000", 2: "0x60002", 3: "0x60002"}
    log = read("".join(f"t_s={t} temp={50 + min(t, 200) * 0.16}'C throttled={flags[t // 100]}\n" for t in range(400)))
    summary = summarise(Recording(Run("pi", "pi", "log", duration_s=log.duration_s), log.series))
    assert summary["time_to_throttle_s"] == pytest.approx(200, abs=1)
