"""One log, saved in the ways that people save files, reads the same."""

import gzip
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatsoak.importers.logs import delimited, text
from heatsoak_agent.errors import HeatsoakError

HEADER = ["time", "scene", "temp (°C)", "gpu_mhz", "power_w"]
ROWS = [[2 * n, "cave" if n > 2 else "forest", 35.25 + n, 1050 - 100 * n, 4.125 - n / 4] for n in range(6)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])
HEAD, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def with_times(times, header="time"):
    return f"{header},temp_c\n" + "".join(f"{time},{35 + n % 9}\n" for n, time in enumerate(times))


def values(log, name):
    return log.series[name].values.tolist()


SAME_LOG = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": CLEAN.replace("temp (°C)", "temp").replace(",", "   "),
    "decimal comma": EUROPEAN,
    "thousands point": EUROPEAN.replace("1050", "1.050"),
    "thousands space": EUROPEAN.replace("1050", "1\u00a0050"),
    "thousands comma": CLEAN.replace("1050", '"1,050"'),
    "units in cells": CLEAN.replace("1050", "1.05 GHz").replace("50,", "50 MHz,"),
    "vcgencmd's cells": HEAD + "\n" + "".join(f"{t},{s},temp={c}'C,{g},{p}\n" for t, s, c, g, p in ROWS),
    "title rows": 'Soak of 3" phone, 2024\n\n# note: "unclosed\n'.replace('3" ', "") + CLEAN,
    "padded preamble": "device,Pixel,,,\nframes,5185,,,\n,,,,\n" + CLEAN,
    "summary table above": "avg temp,avg clock,avg power\n37,800,3.5\n\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "units row": f"{HEAD}\ns,,[°C],MHz,W\n{BODY}",
    "group row": "Details,,Values,,\n" + CLEAN,
    "totals row": CLEAN + "Total,,226.5,4800,21\n",
    "header again": CLEAN.replace("\n6,", f"\n{HEAD}\n6,"),
    "cut in the last line": CLEAN + "12,cave,4",
    "zeros after a power cut": CLEAN + "\0" * 5000,
    "trailing delimiter": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "newest first": HEAD + "\n" + "".join(reversed(BODY.splitlines(keepends=True))),
    "code fence": f"```csv\n{CLEAN}```\n",
    "JSON": json.dumps(RECORDS),
    "JSON document": json.dumps({"about": {"zones": [{"id": 1}] * 9}, "data": {"samples": RECORDS}}, indent=1),
    "JSON columns": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "JSON split": json.dumps({"columns": HEADER, "data": ROWS}),
    "JSON lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "JSON lines, cut": "".join(json.dumps(record) + "\n" for record in RECORDS) + '{"time": 12, "te',
}


@pytest.mark.parametrize("form", SAME_LOG)
def test_reads_like_the_clean_file(read, form):
    log = read(SAME_LOG[form])
    assert log.series["temp_c"].t_s.tolist() == [0, 2, 4, 6, 8, 10]
    assert {name: values(log, name) for name in log.series} == {
        name: [row[place] for row in ROWS] for place, name in ((2, "temp_c"), (3, "gpu_mhz"), (4, "power_w"))
    }
    assert [(event.t_s, event.text) for event in log.events] == [(0, "forest"), (6, "cave")]


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("stamp", [5000, 7000, 9000]),
        ("time/ms", [0, 2000, 4000]),
        ("uptime", [7e12, 7.002e12, 7.004e12]),
        ("ts", [1_700_000_000_000, 1_700_000_002_000, 1_700_000_004_000]),
        ("when", ["23:59:59", "0:00:01", "0:00:03"]),
        ("when", ["12:59:59", "1:00:01", "1:00:03"]),
        ("when", ["11:59:59 AM", "12:00:01 PM", "12:00:03 PM"]),
        ("elapsed", ["00:58", "01:00", "01:02"]),
        ("when", ["2024-03-31T01:59:59+01:00", "2024-03-31T03:00:01+02:00", "2024-03-31T01:00:03Z"]),
        ("when", ["01/03/2024 23:59:59", "02/03/2024 00:00:01", "02/03/2024 00:00:03"]),
        ("when", ["03/01/2024 23:59:59", "03/02/2024 00:00:01", "03/02/2024 00:00:03"]),
        ("when", ["Fri Jul  3 18:45:03 CEST 2020", "Fri Jul  3 18:45:05 CEST 2020", "Fri Jul  3 18:45:07 CEST 2020"]),
        ("when", ["20240301_125959", "20240301_130001", "20240301_130003"]),
        ("date,time", ["2024-03-01,23:59:59", "2024-03-02,00:00:01", "2024-03-02,00:00:03"]),
        ("date", [45352.5, 45352.5000231481, 45352.5000462963]),
    ],
)
def test_times_two_seconds_apart(read, header, times):
    assert read(with_times(times, header)).series["temp_c"].t_s.tolist() == pytest.approx([0, 2, 4])


def test_a_dated_log_dates_its_run_unless_day_and_month_are_in_doubt(read):
    assert read(with_times(["2024-03-01T12:00:00Z", "2024-03-01T12:00:01Z"])).started_at == 1709294400
    unclear = with_times(["01/03/2024 12:00:00Z", "01/03/2024 12:00:01Z"])
    assert read(unclear).started_at is None
    assert "--column t_s=time:dmy" in " ".join(read(unclear).notes)
    assert datetime.fromtimestamp(read(unclear, "t_s=time:dmy").started_at, UTC).month == 3


def test_a_restarted_logger_leaves_a_gap_and_loses_nothing(read):
    log = read(with_times([*range(10), *range(10)], "t_s"))
    assert len(log.series["temp_c"]) == 20
    assert [(gap.kind, gap.t_s) for gap in log.events] == [("gap", 9)]


def test_rows_that_share_a_second_are_spread_over_it(read):
    assert read(with_times([0, 0, 1, 1, 2], "t_s")).series["temp_c"].t_s.tolist() == [0, 0.5, 1, 1.5, 2]


def test_one_wild_time_does_not_stretch_the_log(read):
    log = read(with_times([0, 1, 2, 99999, 4, 5, 6], "t_s"))
    assert log.duration_s == 6
    assert "stray time, first at line 5" in " ".join(log.notes)


@pytest.mark.parametrize(
    ("column", "cell", "series", "value"),
    [
        ("temperature", 352, "temp_c", 35.2),
        ("temp_c", 35200, "temp_c", 35.2),
        ("thermal_zone3", 35200, "temp_c", 35.2),
        ("Temp (°F)", 95, "temp_c", 35),
        ("temp", 308.15, "temp_c", 35),
        ("BTemp[℃]", 35, "temp_c", 35),
        ("batteryTempC", 35, "battery_c", 35),
        ("VIRTUAL-SKIN", 35200, "skin_c", 35.2),
        ("GPUFreqKHz", 848000, "gpu_mhz", 848),
        ("gpu_freq/Hz", 848000, "gpu_mhz", 848),
        ("cpu7", 2850000, "cpu_mhz", 2850),
        ("CPU clock (GHz)", 2.85, "cpu_mhz", 2850),
        ("GPU Busy", 0.5, "gpu_util", 0.5),
        ("gpu_load_%", 5, "gpu_util", 0.05),
        ("Power(mW)", -3500, "power_w", 3.5),
        ("battery_pct", 94, "battery_level", 0.94),
        ("tokens_per_sec", 7.5, "throughput", 7.5),
        ("thermal_status", "THERMAL_STATUS_SEVERE", "thermal_status", 3),
        ("battery_status", 3, "charging", 0),
        ("charging", "TRUE", "charging", 1),
        ("gpu_mem_clock", 800, "log.gpu_mem_clock", 800),
        ("target_fps", 60, "log.target_fps", 60),
        ("attempts", 40, "log.attempts", 40),
        ("temp_threshold", 45, "log.temp_threshold", 45),
    ],
)
def test_a_columns_meaning_and_unit(read, column, cell, series, value):
    log = read(f"t_s,level,{column}\n0,1,{cell}\n1,1,{cell}\n")
    assert values(log, series) == pytest.approx([value, value])


def test_power_comes_from_current_and_voltage_but_not_on_a_charger(read):
    rows = "0,-500000,4000,no\n1,-750000,4000,no\n2,-100000,4000,yes\n"
    assert values(read("t_s,current_now,voltage_now,plugged\n" + rows), "power_w") == [2, 3]


def test_skin_governs_and_a_stuck_sensor_does_not(read):
    log = read("t_s,cpu_temp,skin_temp_1,skin_temp_2\n0,70,33,37\n1,75,34,37\n")
    assert (values(log, "temp_c"), values(log, "cpu_c")) == ([33, 34], [70, 75])
    assert values(log, "zone.skin_temp_2_c") == [37, 37]


def test_a_row_for_each_sensor(read):
    rows = "".join(f"{t},{zone},{base + t}000\n" for t in range(4) for zone, base in (("skin", 30), ("gpu", 60)))
    log = read("t_s,type,temp\n" + rows)
    assert (values(log, "temp_c"), values(log, "gpu_c")) == ([30, 31, 32, 33], [60, 61, 62, 63])


def test_a_log_of_every_frame_gives_frame_times_and_a_rate(read):
    log = read("time_ms,frametime_ms\n" + "".join(f"{20 * n},20\n" for n in range(150)))
    assert (len(log.series["frame_ms"]), values(log, "fps")) == (150, [50, 50, 50])
    assert "frame_ms" not in read("t_s,temp_c,frametime_ms\n0,30,20\n1,31,20\n2,31,20\n").series


def test_failed_reads_are_absent_and_counted(read):
    log = read("t_s,temp,gpu_load\n0,35,50\n1,0,0\n2,n/a,0\n3,about 36,40\n4,-273,40\n5,37,0\n")
    assert values(log, "temp_c") == [35, 37]
    assert values(log, "gpu_util") == [0.5, 0.4, 0.4, 0]
    assert "Left out 4 cells with no valid reading in 'temp', first at line 3: '0'." in log.notes


def test_column_flag_overrides_and_leaves_out(read):
    log = read("a,b,temp,fps\n0,352,50,60\n500,353,51,60\n", "t_s=a:ms", "temp_c=2:dC", "fps=")
    assert (log.duration_s, values(log, "temp_c")) == (0.5, [35.2, 35.3])
    assert set(log.series) == {"temp_c", "log.temp", "log.fps"}


AMBIGUOUS = [
    (with_times(range(0, 30_000, 100)), "--column t_s=time:ms", ["t_s=time:ms"], {}),
    (with_times(["12:30", "12:31", "12:32"]), "--column t_s=time:hhmm", ["t_s=time:hhmm"], {}),
    ('t_s,gpu_mhz\n0,"1,050"\n1,848\n', "--decimal-mark point", [], {"decimal_mark": "point"}),
    ("t_s,battery temp\n0,95\n1,96\n", "--column 'battery_c=battery temp:F'", ["battery_c=battery temp:F"], {}),
    ("0,40,60\n1,41,59\n2,42,58\n", "--column temp_c=2", ["temp_c=2"], {}),
    ("temp_c,fps\n40,60\n41,59\n", "--interval-s", [], {"interval_s": 1}),
    ("t_s,x,y\n0,40,1\n1,41,1\n", "--column temp_c=COLUMN", ["temp_c=x"], {}),
    ("t,temp\n0,40,7,7\n1,41,7,7\n2,41,7,7\n", "--column t_s=1 --column temp_c=2", ["t_s=1", "temp_c=2"], {}),
]


@pytest.mark.parametrize(("text", "named", "columns", "flags"), AMBIGUOUS, ids=[case[1] for case in AMBIGUOUS])
def test_an_ambiguity_is_refused_with_the_flag_that_settles_it(read, text, named, columns, flags):
    with pytest.raises(HeatsoakError) as refusal:
        read(text)
    assert named in str(refusal.value)
    assert read(text, *columns, **flags).rows >= 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \r\n", "is empty"),
        (bytes(range(256)) * 8, "binary"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (HEAD, "no rows"),
        ('{"samples": [{"t": 1,}]}', "line 1 is not valid JSON"),
        ('{"a": 1}', "no list of readings"),
        ("[" * 100_000, "nested too deeply"),
        (CLEAN.replace("4,forest", '4,"forest'), "line 4 has a quote that never closes"),
        (CLEAN + "time,fps\n12,60\n", "the columns change at line 8"),
        ("t_s,device,temp\n0,a,30\n0,b,50\n1,a,31\n1,b,51\n", "names 2 devices"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, content, cause):
    with pytest.raises(HeatsoakError, match=f"log.csv: .*{cause}"):
        read(content)


def test_damage_never_crashes_the_reader_or_yields_a_bad_series(read):
    pieces = st.sampled_from([*',;\t\n" .:-e#{}[]0', "1e999", "nan", "12:00", "time", "\0", "é", "99999999999"])

    @given(st.sampled_from([CLEAN, EUROPEAN, json.dumps(RECORDS)]), st.lists(st.tuples(st.integers(0, 220), pieces)))
    def check(text, edits):
        for at, piece in edits:
            text = text[:at] + piece + text[at + 1 :]
        try:
            log = read(text)
        except HeatsoakError:
            return
        for column in log.series.values():
            assert (column.t_s[1:] > column.t_s[:-1]).all()
            assert abs(column.values).max() < float("inf")

    check()


@pytest.mark.parametrize("form", SAME_LOG)
def test_the_reader_of_large_files_gives_what_the_other_does(read, monkeypatch, form):
    expected = read(SAME_LOG[form])
    monkeypatch.setattr(delimited, "BULK_CHARACTERS", 0)
    log = read(SAME_LOG[form])
    assert (log.notes, log.events) == (expected.notes, expected.events)
    assert {name: values(log, name) for name in log.series} == {
        name: values(expected, name) for name in expected.series
    }


def test_large_files_keep_gaps_failed_reads_and_sensors_in_turn(read, monkeypatch):
    monkeypatch.setattr(delimited, "BULK_CHARACTERS", 0)
    monkeypatch.setattr(delimited, "_collect", None)
    log = read("t_s,temp_c,fps\n0,40,60\n1,,nan\n2,-273,58\n3,42,57\n")
    assert (values(log, "temp_c"), values(log, "fps")) == ([40, 42], [60, 58, 57])
    assert "Left out 2 cells" in log.notes[-1]
    log = read("t_s,zone,temp\n" + "".join(f"{t},{z},{40 + t + z}\n" for t in range(3) for z in (1, 2)))
    assert values(log, "zone.zone2_temp_c") == [42, 43, 44]


def test_a_gzip_file_that_is_cut_short_damaged_or_too_large(read, monkeypatch):
    packed = gzip.compress(with_times(range(5000), "t_s").encode())
    log = read(packed[: len(packed) // 2])
    assert 1000 < log.rows < 4000 and "cut short" in log.notes[0]
    assert values(log, "temp_c") == [35 + n % 9 for n in range(log.rows)]
    with pytest.raises(HeatsoakError, match="damaged gzip"):
        read(packed[:-8] + bytes(8))
    monkeypatch.setattr(text, "MOST_BYTES", 2 * len(packed))
    with pytest.raises(HeatsoakError, match="the limit for a log"):
        read(packed)


def test_the_date_command_on_every_day_of_the_week(read):
    days = [f"{datetime(2025, 10, day, 12):%a %b %d %H:%M:%S} EDT 2025" for day in range(6, 13)]
    assert read(with_times(days)).series["temp_c"].t_s.tolist() == [86_400 * n for n in range(7)]


def test_spaces_within_a_clock_time(read):
    assert read(with_times([f"2025-10-07 07: 00: {s:02}" for s in (0, 5, 10)])).duration_s == 10


@pytest.mark.parametrize(
    ("column", "series"),
    {
        "GClock[MHz]": "gpu_mhz",
        "clocks.current.sm [MHz]": "gpu_mhz",
        "GUsage[%]": "gpu_util",
        "BTemp[℃]": "battery_c",
        "CTemp[℃]": "cpu_c",
        "GPU负载": "gpu_util",
        "电量": "battery_level",
        "scaling_cur_freq": "cpu_mhz",
        **dict.fromkeys(["FPower[mW]", "cpu_idle_pct", "battery_health_pct", "cpu_freq_pct", "cpu_throttle_pct"]),
        **dict.fromkeys(["screen_hz", "poll_hz", "wall_clock_ms"]),
    }.items(),
)
def test_a_name_that_resembles_another_is_not_taken_for_it(read, column, series):
    log = read(f"t_s,fps,{column}\n0,60,45\n1,60,46\n")
    assert {name for name in log.series if "." not in name} - {"fps", "temp_c"} == {series} - {None}


def test_a_point_that_may_mark_thousands_is_noted(read):
    log = "t_s;temp_c;Voltage M V;ram\n0;40;4.249;3.300\n1;41;4.240;3.301\n"
    assert any("--decimal-mark comma" in note for note in read(log).notes)
    settled = read(log, decimal_mark="comma")
    assert (values(settled, "log.ram"), values(settled, "battery_v")) == ([3300, 3301], [4.249, 4.24])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("cell, rows", [("95.0°F", 3), ("temp=95°F", 100), ("95Â°F", 3)])
def test_a_degree_sign_in_every_cell_keeps_its_unit(read, encoding, cell, rows):
    text = "t,temp\n" + "".join(f"{n},{cell}\n" for n in range(rows))
    assert read(text.encode(encoding)).series["temp_c"].values == pytest.approx([35] * rows)
