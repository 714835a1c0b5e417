"""Logs that are no table: what shell loops and monitors print. The layouts follow public logs of each."""

import json

import pytest

from heatsoak.analysis.recording import Recording
from heatsoak.analysis.summarising import summary_from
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


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "RAM 9/99MB (lfb 2x4MB) cpu [10%,30%,off,off]@1734 EMC 5%@1600 AVP 3%@80 GR3D 70%@998 CPU@40C",
            {"cpu_mhz": 1734, "cpu_util": 0.2, "gpu_mhz": 998, "gpu_util": 0.7},
        ),
        (
            "RAM 9/99MB (lfb 3x4MB) CPU [1%@2035,0%@345] BCPU@35C MCPU@36C thermal@33.8C VDD_IN 3624/3600",
            {"cpu_c": 36, "temp_c": 36, "cpu_util": 0.005, "power_w": 3.624},
        ),
        (
            "RAM 9/99MB (lfb 3x4MB) SWAP 0/9MB CPU [5%@1190] GPU@38C CPU@40C GPU 100/90 CPU 300/300 SOC 900/900 "
            "CV 0/0 VDDRQ 200/200 SYS5V 1500/1500",
            {"power_w": 3, "gpu_c": 38},
        ),
        (
            "RAM 9/99MB (lfb 3x4MB) CPU [5%@729] GR3D_FREQ 1% tj@45C cpu@44C VDD_GPU_SOC 2400mW/2400mW "
            "VDD_CPU_CV 600mW/600mW VIN_SYS_5V0 4000mW/4000mW NC 0mW/0mW",
            {"power_w": 7, "gpu_util": 0.01},
        ),
        (
            "RAM 9/99MB (lfb 3x4MB) CPU [5%@972] GR3D_FREQ @[315,314,314] cpu@44C/45C VIN 21000mW/20000mW/22000mW",
            {"power_w": 21, "gpu_mhz": 315, "cpu_c": 44},
        ),
    ],
    ids=["TX1", "TX2", "AGX Xavier", "AGX Orin", "Thor"],
)
@pytest.mark.parametrize("stamp", ["10-07-2025 12:00:0{} ", "[2025-10-07 12:00:0{}] ", "175983840{}.25 "])
def test_tegrastats_on_every_jetson(read, line, expected, stamp):
    log = read("".join(f"{stamp.format(t)}{line}\n" for t in range(3)))
    assert {name: log.series[name].values[0] for name in expected} == pytest.approx(expected)
    assert log.duration_s == 2


VRAPI = "FPS=71/72,Prd=45ms,Stale=1,CPU4/GPU=3/4,1382/525MHz,Mem=1555MHz,Temp=31.0C/0.0C,GPU%=0.97,CPU%=0.12(W0.15)"


@pytest.mark.parametrize(
    "prefix",
    [
        "02-28 13:40:0{}.019  6140  7664 I VrApi   : ",
        "02-28 13:40:0{}.019 I/VrApi   ( 6140): ",
        "175983840{}.019 I VrApi: ",
    ],
)
def test_a_quests_log_among_other_lines(read, prefix):
    other = "02-28 13:40:00.500  900  901 W Unity   : temp=99 load=5\n"
    log = read("--------- beginning of main\n" + "".join(f"{prefix.format(t)}{VRAPI}\n{other}" for t in range(3)))
    expected = {"fps": 71, "gpu_util": 0.97, "cpu_util": 0.12, "gpu_mhz": 525, "cpu_mhz": 1382, "temp_c": 31}
    assert {name: log.series[name].values[0] for name in expected} == expected
    assert log.duration_s == 2


def test_a_quests_two_processes_are_not_mixed(read):
    text = "".join(f"02-28 13:40:0{t}.0{pid}  {pid}  7 I VrApi   : {VRAPI}\n" for t in range(5) for pid in (11, 22))
    with pytest.raises(HeatsoakError, match="--part with '11' or '22'"):
        read(text)
    assert read(text, part="22").rows == 5


@pytest.mark.parametrize(
    "times",
    [
        ("0 (2)", "+25s000ms (2)", "+1m00s000ms (3)"),
        ("01-11 12:00:00.000", "01-11 12:00:25.000", "01-11 12:01:00.000"),
    ],
    ids=["offsets", "dates"],
)
def test_batterystats_values_hold_until_they_change(read, times):
    log = read(
        "Battery History (1% used):\n      0 (10) RESET:TIME: 2026-01-31-13-23-04\n"
        f"  {times[0]} 095 status=discharging health=good plug=none temp=250 volt=4304 +running\n"
        "       Details: cpu=1640u+1720s\n"
        f'  {times[1]} 094 temp=281 +job=1000:"sync temp=999"\n'
        f"  {times[2]} 094 status=charging plug=usb +plugged\n\nTotal cpu time reads: 940\n"
    )
    assert readings(log, "battery_c") == [(0, 25), (10, 25), (20, 25), *((t, 28.1) for t in (25, 35, 45, 55, 60))]
    assert (readings(log, "battery_level")[-1], readings(log, "charging")[-2:]) == ((60, 0.94), [(55, 0), (60, 1)])


def test_batterystats_holds_nothing_while_the_phone_is_off(read):
    log = read(
        " 0 (10) RESET:TIME: 2026-01-31-13-00-00\n 0 (2) 095 status=discharging health=good plug=none temp=250\n"
        " +5s000ms (2) 095 temp=260\n +6s000ms (4) SHUTDOWN\n +7s000ms (4) START\n"
        " +7s000ms (9) TIME: 2026-01-31-14-00-00\n +8s000ms (2) 090 temp=220\n"
    )
    assert readings(log, "battery_c") == [(0, 25), (5, 26), (3601, 22)]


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
    summary = summary_from(Recording(Run("pi", "pi", "log", duration_s=log.duration_s), log.series))
    assert summary.time_to_throttle_s == pytest.approx(200, abs=1)
