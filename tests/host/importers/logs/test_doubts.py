"""Where a column's name and its values disagree, the rest of the file settles it, or the user is asked."""

import json

import pytest

from heatsoak.importers.question import Ambiguous
from heatsoak_agent.errors import HeatsoakError

FRAMES_MS = [16.2, 17.1, 16.7, 33.4, 16.0, 15.9, 18.3, 16.6, 16.9, 20.2, 16.4, 16.8]
FRAME_ENDS_MS = [round(sum(FRAMES_MS[: n + 1]), 1) for n in range(len(FRAMES_MS))]


def table(**columns):
    rows = max(len(cells) for cells in columns.values() if not isinstance(cells, int | float | str))
    cells = [[one] * rows if isinstance(one, int | float | str) else one for one in columns.values()]
    header = ",".join(columns).replace("_pct", "%")
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in zip(*cells, strict=True))


def top(log, name):
    return log.series[name].values.max()


def answered(read, text, words):
    """The log, once the choice whose label has these words is given."""
    with pytest.raises(Ambiguous) as refusal:
        read(text)
    assert refusal.value.preview.rows
    [choice] = [one for one in refusal.value.question.choices if words in one.label]
    return read(text, choice.value) if choice.option == "column" else read(text, **{choice.option: choice.value})


def test_a_share_under_a_percent_sign_is_told_by_the_frames_being_drawn(read):
    log = read(table(t_s=range(4), fps=72, GPU_pct=[0.2, 0.9, 0.97, 0.99], CPU_pct=0.31))
    assert (top(log, "gpu_util"), top(log, "cpu_util")) == (0.99, 0.31)


def test_the_cores_are_not_all_under_one_percent(read):
    assert top(read(table(t_s=range(3), cpu0_pct=0.5, cpu1_pct=0.7)), "cpu_util") == pytest.approx(0.6)


def test_an_idle_load_is_told_by_the_other_loads(read):
    assert top(read(table(t_s=range(3), GPU_pct=0.5, CPU_pct=40)), "gpu_util") == 0.005
    assert top(read(table(t_s=range(3), gpu_load=[0, 1, 0], cpu_load=40)), "gpu_util") == 0.01


def test_a_battery_is_never_under_one_percent_for_a_whole_log(read):
    assert top(read(table(t_s=range(3), battery_pct=0.85)), "battery_level") == 0.85


@pytest.mark.parametrize("others", [{}, {"fps": 60, "CPU_pct": 40}], ids=["no evidence", "evidence both ways"])
def test_a_share_under_a_percent_sign_is_otherwise_asked_about(read, others):
    assert top(answered(read, table(t_s=range(3), GPU_pct=0.9, **others), "90% at most"), "gpu_util") == 0.9


@pytest.mark.parametrize("name", ["gpu_busy_ms", "MsGPUBusy", "GPU busy time", "cpu_usage_us"])
def test_a_time_is_no_load(read, name):
    assert set(read(table(t_s=range(3), fps=60, **{name: 12.5})).series) & {"gpu_util", "cpu_util"} == set()


def test_a_busy_column_that_fits_within_its_frames_is_asked_about(read):
    text = table(time_ms=FRAME_ENDS_MS, frametime=FRAMES_MS, GPUBusy=[one * 0.8 for one in FRAMES_MS])
    assert "gpu_util" not in answered(read, text, "Milliseconds").series
    assert top(read(table(time_ms=FRAME_ENDS_MS, frametime=FRAMES_MS, GPUBusy=95)), "gpu_util") == 0.95


@pytest.mark.parametrize("name", ["time", "AnimationTime", "time_s"])
def test_frame_times_show_the_unit_of_the_clock(read, name):
    log = read(table(**{name: FRAME_ENDS_MS}, frametime=FRAMES_MS))
    assert log.duration_s == pytest.approx(sum(FRAMES_MS[1:]) / 1000)
    assert len(log.series["frame_ms"]) == len(FRAMES_MS)


@pytest.mark.parametrize(("name", "step"), [("elapsed_s", 0.5), ("elapsed", 0.5), ("time_s", 30_000), ("time_ms", 30)])
def test_a_wall_clock_shows_the_unit_of_a_count(read, name, step):
    clock = [f"12:{n // 2:02}:{n % 2 * 30:02}" for n in range(10)]
    log = read(table(**{name: [step * n for n in range(10)]}, clock=clock, temp=40))
    assert log.duration_s == pytest.approx(270)


@pytest.mark.parametrize(
    ("columns", "words", "duration_s"),
    [
        ({"t_min_s": [n / 4 for n in range(5)], "fps": 60}, "Minutes", 60),
        ({"time_s": range(20), "battery_temp": [30 + n / 2 for n in range(20)]}, "Minutes", 1140),
        ({"time": range(20), "battery_pct": range(90, 70, -1)}, "Minutes", 1140),
        ({"time_s": range(0, 20_000, 1000), "temp": 40}, "Milliseconds", 19),
        ({"seconds": range(0, 5000, 250), "temp": 40}, "Milliseconds", 4.75),
        ({"time_ms": range(600), "temp": 40}, "Seconds", 599),
        ({"time": [round(16.7 * n, 1) for n in range(61)], "fps": 60}, "Milliseconds", 1.002),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_a_unit_of_time_that_the_readings_belie_is_asked_about(read, columns, words, duration_s):
    assert answered(read, table(**columns), words).duration_s == pytest.approx(duration_s)


@pytest.mark.parametrize("step", [1, 30, 120, 300, 3600])
def test_a_plausible_unit_of_time_is_believed(read, step):
    log = read(table(time_s=range(0, 100 * step, step), battery_temp=[30 + n / 10 for n in range(100)], fps=58))
    assert log.duration_s == 99 * step


def measures(fps):
    return [{"time": 500 * n, "fps": fps, "threads": [{"name": "main", "cpu_time": 3}]} for n in range(1, 12)]


@pytest.mark.parametrize(
    "document",
    [
        {"iterations": [{"time": 526, "measures": measures(30)}, {"time": 275, "measures": measures(60)}]},
        [{"time": n, "results": {"measures": measures(fps)}} for n, fps in enumerate((30, 60))],
        {"run0": measures(30), "run1": measures(60)},
    ],
    ids=["iterations", "a list of runs", "runs by name"],
)
def test_a_document_of_several_runs_asks_which(read, document):
    log = answered(read, json.dumps(document), "1 (" if "run0" in document else "1.")
    assert (log.series["fps"].values.tolist(), log.duration_s) == ([60] * 11, 5)


def test_the_list_with_readings_wins_over_a_longer_one_without(read):
    calls = [{"time": n, "bytes": n} for n in range(99)]
    log = read(json.dumps({"network": calls, "perf": measures(60), "heat": [{"t_s": n, "temp": 40} for n in (0, 1)]}))
    assert top(log, "fps") == 60
    assert any("'heat' were left out; --part" in note for note in log.notes)


@pytest.mark.parametrize("key", ["device", "package"])
def test_rows_that_take_turns_ask_whose(read, key):
    text = table(t_s=[n // 2 for n in range(8)], **{key: ["one", "two"] * 4}, fps=[30, 60] * 4)
    assert answered(read, text, "two").series["fps"].values.tolist() == [60] * 4


def test_apps_that_follow_each_other_are_one_run(read):
    assert read(table(t_s=range(8), package=["launcher"] * 3 + ["game"] * 5, fps=60)).rows == 8


@pytest.mark.parametrize(
    ("series", "cell", "value", "names"),
    [
        ("battery_c", 352, 35.2, "Tbat bat_t battT BATT_TMP battemp battmp b_temp bty_temp batTdC t_batt"),
        ("battery_v", 3900, 3.9, "Vbat vbatt bat_v batt_vol BatVolt U_batt batt_mV bvolt"),
        ("battery.current_a", -800, -0.8, "Ibat bat_i batt_curr batt_cur_mA BattAmps batt_mA"),
        ("power_w", 3.5, 3.5, "Pbat bat_pwr batt_pow batt_W"),
        ("battery_level", 85, 0.85, "bat_lvl BatLevel batt_cap bat_soc soc_pct SOC(%) batpct batt battery blevel"),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_a_batterys_columns_however_they_are_shortened(read, series, cell, value, names):
    for name in names.split():
        assert top(read(f"t_s,fps,{name}\n0,60,{cell}\n1,60,{cell}\n"), series) == pytest.approx(value), name


def test_androids_level_is_the_batterys_and_not_a_quality_level(read):
    log = read(table(t_s=range(3), level=[81, 81, 80], temperature=352, voltage=3900))
    assert ("level" in log.series, top(log, "battery_level")) == (False, 0.81)
    assert top(read(table(t_s=range(3), level=[7, 7, 6], temperature=352, voltage=3900)), "level") == 7


@pytest.mark.parametrize("name", ["batch", "batch_t", "battle_temp_id", "bv"])
def test_other_words_are_no_battery(read, name):
    assert not [one for one in read(table(t_s=range(3), fps=60, **{name: 35})).series if one.startswith("battery")]


def test_a_log_follows_the_sensor_that_a_live_run_would(read):
    assert read(table(t_s=range(3), battery_temp=33, cpu_temp=70, gpu_temp=65)).temp_source == "cpu_c"
    assert read(table(t_s=range(3), battery_temp=33, gpu_temp=65)).temp_source == "gpu_c"


@pytest.mark.parametrize("loads", [[0.8, 0.9, 1.08, 0.95], [1, 1, 1, 1]])
def test_a_share_that_overshoots_or_is_always_full_is_not_one_percent(read, loads):
    assert top(answered(read, table(t_s=range(4), fps=60, GPU_pct=loads), "10"), "gpu_util") >= 0.95


def test_a_failed_read_does_not_make_percentages_of_shares(read):
    assert top(read(table(t_s=range(200), fps=60, GPU_pct=[255] + [0.9] * 199)), "gpu_util") == 0.9


def test_busy_milliseconds_beside_a_frame_rate_are_not_taken_for_a_load(read):
    assert "gpu_util" not in answered(read, table(t_s=range(3), fps=60, GPUBusy=[9.5, 14.1, 12]), "Milli").series


def test_milliseconds_are_doubted_under_our_own_name_too(read):
    assert answered(read, table(t_s=range(0, 60_000, 1000), fps=60), "Milli").duration_s == 59


def test_minutes_are_doubted_when_the_warming_is_over_long_before_the_log(read):
    text = table(time_s=range(120), skin_temp=[30 + 0.6 * min(n, 20) for n in range(120)])
    assert answered(read, text, "Minutes").duration_s == 119 * 60


def test_a_warm_up_with_fewer_columns_is_not_taken_for_the_test(read):
    warm_up = [{"t": n, "fps": 60} for n in range(20)]
    text = json.dumps({"warmup": warm_up, "test": [{"t": n, "fps": 40, "skin_temp": 41} for n in range(10)]})
    assert top(answered(read, text, "test"), "fps") == 40


@pytest.mark.parametrize(
    "name", ["batt_soh_pct", "battery_drain_pct", "battery_used_pct", "batt_wear_level", "batt_chg"]
)
def test_a_batterys_other_figures_are_neither_its_level_nor_its_charger(read, name):
    assert not {"battery_level", "charging"} & read(table(t_s=range(3), fps=60, **{name: 80})).series.keys()


def test_a_batterys_current_level_is_no_current(read):
    assert top(read(table(t_s=range(3), batt_current_level=80)), "battery_level") == 0.8


def test_a_jetsons_sensor_that_is_powered_down_has_no_reading(read):
    line = "RAM 3000/30536MB (lfb 5x4MB) CPU [50%@2201,off] GR3D_FREQ 0%@0 CV0@-256C CPU@60C GPU@{}C\n"
    log = read("".join(map(line.format, [-256, -256, -256, 58.5])), interval_s=1)
    assert log.series["gpu_c"].values.tolist() == [58.5] and "zone.cv0_temp_c" not in log.series


def test_logs_with_no_year_run_on_into_the_new_one(read):
    logcat = "".join(f"{at}.000  61  76 I VrApi   : FPS=72,Prd=0ms\n" for at in ("12-31 23:59:59", "01-01 00:00:01"))
    history = "  12-31 23:59:00.000 100 status=discharging health=good temp=250\n  01-01 00:01:00.000 099 temp=260\n"
    assert [(log.duration_s, log.events) for log in map(read, (logcat, history))] == [(2, []), (120, [])]


@pytest.mark.parametrize("prefix", ["{}-7664  VrApi      com.a.game      I  ", "{}-7664/com.a.game I/VrApi: "])
def test_two_apps_in_android_studios_logcat_are_not_mixed(read, prefix):
    lines = (
        f"2026-03-01 10:00:0{n}.{process}  {prefix.format(process)}FPS={fps}/72,Prd=0ms\n"
        for n in range(5)
        for process, fps in ((100, 72), (500, 36))
    )
    assert top(answered(read, "".join(lines), "500"), "fps") == 36


def test_seconds_written_as_parts_of_a_minute_are_doubted(read):
    text = table(time=[round(n / 60, 4) for n in range(601)], cpu_temp=60)
    assert answered(read, text, "Minutes").duration_s == 600


def test_our_own_name_is_believed_when_its_steps_only_happen_to_match_a_frame(read):
    assert read(table(t_s=range(0, 100, 10), fps=100)).duration_s == 90


@pytest.mark.parametrize(
    ("name", "values"),
    [("SoC", [90, 88, 85]), ("SoC", [90.5, 88.2, 85.1]), ("battery", [45, 43, 40]), ("battery", [90.5, 88.2, 85.1])],
)
def test_a_bare_column_that_falls_while_the_device_warms_is_the_batterys_level(read, name, values):
    log = read(table(t_s=[0, 300, 600], temp_c=[30, 35, 38], **{name: values}))
    assert top(log, "battery_level") == pytest.approx(values[0] / 100)


@pytest.mark.parametrize(("name", "series"), [("SoC", "cpu_c"), ("battery", "battery_c")])
def test_a_bare_column_that_falls_as_the_device_cools_is_asked_about(read, name, series):
    text = table(t_s=[0, 300, 600], temp_c=[38, 35, 30], **{name: [45, 43, 40]})
    with pytest.raises(Ambiguous, match=f"--column battery_level={name}:% or --column {series}={name}"):
        read(text)
    assert top(read(text, f"battery_level={name}:%"), "battery_level") == pytest.approx(0.45)
    assert top(read(text, f"{series}={name}"), series) == 45


def test_a_battery_too_hot_for_the_analysis_to_believe_may_be_in_fahrenheit(read):
    with pytest.raises(HeatsoakError, match="may be °F"):
        read("t_s,battery temp\n" + "".join(f"{t_s},{70.5 + t_s / 100}\n" for t_s in range(100)))
