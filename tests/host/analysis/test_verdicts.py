"""Verdicts on simulated soaks, where the truth is known."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heatsoak.analysis.figures import figures
from heatsoak.analysis.recording import SERIES
from heatsoak.core.records import Column, Event
from heatsoak.results.summary import Summary
from heatsoak.simulator.governors import GOVERNORS
from support.soaks import CLOCK_SERIES, columns_of, soak, steady, summary_of

WARMING = 28 + 14 * (1 - np.exp(-np.arange(1200) / 300))


def step(before, after, at=400):
    return np.where(np.arange(1200) < at, before, after)


def says(summary, words):
    return any(words in caveat for caveat in summary["caveats"])


def test_the_verdict_is_one_sentence_of_onset_rate_clock_and_share():
    held = np.minimum(WARMING, WARMING[400]) + np.arange(1200) % 2 / 100
    summary = summary_of(columns_of(temp_c=held, fps=step(62, 44), gpu_mhz=step(850, 560), gpu_cap_mhz=step(850, 560)))
    assert summary["verdict"] == "Throttled after 6 min 40 s; holds 44 fps at 560 MHz, 71% of peak."
    assert summary["sustained"]["fps"] == {"value": 44, "low": 44, "high": 44}
    assert (summary["time_throttled_s"], summary["caveats"], summary["valid"]) == (799, [], True)


@pytest.mark.parametrize("governor", GOVERNORS)
@pytest.mark.parametrize(("denied", "late_s"), [((), 0), (("gpu_cap_mhz",), 60), (CLOCK_SERIES, 120)])
def test_onset_is_found_with_whatever_can_be_read(governor, denied, late_s):
    truth = soak(governor)
    summary = summary_of(truth.without(*denied))
    fps = truth.columns["fps"]
    slowed_at_s = fps.t_s[np.argmax((fps.t_s >= truth.capped_at_s) & (fps.values < 0.96 * 60))]
    assert 0 <= summary["time_to_throttle_s"] - slowed_at_s <= late_s
    assert says(summary, "Throttling is inferred") == bool(denied)


@pytest.mark.parametrize("denied", [(), ("gpu_cap_mhz",), ("gpu_cap_mhz", "fps"), CLOCK_SERIES])
def test_a_governor_that_only_saves_power_is_not_throttling(denied):
    light = soak(seed=4, ambient_c=18, mcycles=8)
    assert light.capped_at_s is None
    assert np.ptp(light.columns["gpu_mhz"].values) > 0
    assert summary_of(light.without(*denied))["outcome"] == "held"


@pytest.mark.parametrize(
    "series",
    [
        {"temp_c": np.full(1200, 31.0)},
        {"temp_c": WARMING, "gpu_mhz": step(700, 850)},
        {"temp_c": WARMING, "gpu_cap_mhz": np.full(1200, 850)},
        {"temp_c": WARMING - 12, "skin_c": WARMING - 12},
    ],
    ids=["no warming", "the clock rose", "the cap held", "cool skin"],
)
def test_a_drop_with_no_thermal_evidence_has_no_known_cause(series):
    summary = summary_of(columns_of(fps=step(60, 40), **series))
    assert summary["verdict"].startswith("Slowed after 6 min 40 s, cause unknown; ")
    assert summary["time_to_throttle_s"] is None


def test_battery_saver_is_not_mistaken_for_heat():
    capped = {"gpu_cap_mhz": step(850, 500), "gpu_mhz": step(850, 500), "gpu_max_mhz": step(850, 850)}
    summary = summary_of(columns_of(fps=step(60, 40), temp_c=WARMING, battery__saver=step(0, 1), **capped))
    assert summary["verdict"].startswith("Slowed after 6 min 40 s, when battery saver changed; ")
    assert says(summary, "capped at 500 of its 850 MHz")


def test_a_cooling_device_counts_but_a_fan_does_not():
    def onset(device):
        return summary_of(columns_of(temp_c=WARMING, **{f"cooling__{device}": step(0, 2)}))["time_to_throttle_s"]

    assert (onset("thermal-cpufreq-1"), onset("pwm-fan")) == (400, None)


def test_a_phone_held_at_its_ceiling_was_throttled_throughout():
    swinging = np.where(np.arange(1200) % 120 < 60, 30, 15)
    summary = summary_of(columns_of(temp_c=47 + swinging / 100, fps=swinging))
    assert summary["verdict"].startswith("Throttled from the start; ")
    assert summary["throttled_spans"] == [[0, 1199]]


def test_a_run_that_never_settled_says_so():
    summary = summary_of(columns_of(temp_c=28 + np.arange(600) / 60, fps=np.full(600, 60)))
    assert summary["verdict"] == "No throttling in 9 min 59 s; never settled, ending at 60 fps."
    assert says(summary, "still warming by 1.0 °C a minute")


def test_with_only_a_temperature_throttling_is_unknown_not_absent():
    assert summary_of(columns_of(temp_c=WARMING))["throttled"] is None
    assert summary_of(columns_of(temp_c=WARMING), meta={"limit_c": 40})["time_to_throttle_s"] == 584


def a_bad_day(handset):
    handset.charging = handset.t_s < 1500
    handset.screen_on = not 6000 <= handset.t_s < 6120


def test_a_bad_day():
    truth = soak(seconds=7200, script=a_bad_day)
    profiler = Event(6600, "excluded", "a Streamline capture was being taken", 6630)
    summary = summary_of(truth.without(*CLOCK_SERIES), [profiler], {"gpu_mhz": "denied by SELinux"}, simulated=True)
    assert summary["time_to_throttle_s"] == pytest.approx(truth.capped_at_s, abs=60)
    assert summary["sustained"]["fps"]["value"] == pytest.approx(
        truth.columns["fps"].between(5000, 5990).values.mean(), 0.05
    )
    assert summary["stability"] > 0.4, "the sleep is not its worst minute"
    assert summary["throttled_spans"][-1][1] == 7200, "it throttles again after the sleep"
    assert summary["energy"]["mj_per_frame"] > 0
    for words in (
        "simulated",
        "inferred from the frame rate",
        "The GPU clock could not be read: denied by SELinux.",
        "on a charger for the first 25 min",
        "the screen was off",
        "Left out 30 s, from 1 h 50 min: a Streamline capture",
    ):
        assert says(summary, words), words


def test_a_benchmark_may_run_with_the_screen_off():
    summary = summary_of(columns_of(temp_c=WARMING, throughput=step(5, 5), screen__on=step(1, 0, at=30)))
    assert (summary["excluded"], summary["sustained"]["throughput"]["value"]) == ([], 5)


def test_the_time_after_a_crash_is_not_what_the_phone_sustained():
    summary = summary_of(columns_of(temp_c=step(35, 35), fps=step(60, 0, at=700)))
    assert (summary["outcome"], summary["sustained"]["fps"]["value"]) == ("held", 60)
    assert summary["analysed_s"] == 700


def test_energy_per_frame_and_its_withholding():
    assert summary_of(steady(60))["energy"]["mj_per_frame"] == pytest.approx(50, rel=0.01)
    plugged = summary_of(steady(60, charging=1))
    assert (plugged["energy"]["power_w"], plugged["energy"]["mj_per_frame"]) == (None, None)
    assert "power_w" not in plugged["sustained"]
    assert says(plugged, "energy is withheld")


def test_a_full_battery_on_a_cable_is_still_on_a_charger():
    full = summary_of(steady(60, battery__plugged=1))
    assert (full["plug"]["state"], full["energy"]["power_w"]) == ("charger", None)


def test_the_interval_holds_the_true_mean_about_nine_times_in_ten():
    held = [summary_of(steady(60, seed))["sustained"]["fps"] for seed in range(100)]
    assert 82 <= sum(one["low"] <= 60 <= one["high"] for one in held) <= 97


def test_invalid_runs_name_their_fault():
    def faults(columns):
        return [fault.partition(":")[0] for fault in summary_of(columns)["invalid"]]

    holed = {name: Column(np.delete(c.t_s, range(100, 300)), c.values[200:]) for name, c in steady(60).items()}
    assert faults({name: column.between(0, 100) for name, column in steady(60).items()}) == ["too short"]
    assert faults(steady(60, start_c=44)) == ["started hot"]
    assert faults(holed) == faults({"fps": steady(60)["fps"]}) == ["data missing"]
    assert summary_of(holed)["completeness"] == {"share": pytest.approx(2 / 3), "gaps": 1, "longest_gap_s": 200}


def test_forecasts_are_scored_beside_staying_as_it_is():
    ramp = 30 + np.arange(600) / 100
    bands = {f"advice__forecast_30{end}_c": ramp + ahead for end, ahead in (("", 0.2), ("_low", 0), ("_high", 0.25))}
    skill = summary_of(columns_of(temp_c=ramp, **bands))["forecast_skill"]
    assert skill == {"30": pytest.approx({"count": 510, "error_c": 0.1, "persistence_error_c": 0.3, "coverage": 0})}


def test_level_changes_and_agent_cost_at_ten_readings_a_second():
    level = np.repeat([9, 7, 8], [6005, 6000, 5995])
    summary = summary_of(columns_of(0.1, level=level, agent__cpu_util=level * 0 + 0.01, agent__rss_mib=level + 10))
    assert summary["level_changes_per_hour"] == pytest.approx(4)
    assert summary["agent_cost"] == pytest.approx({"cpu_util": 0.01, "rss_mib": 19})


@given(
    st.dictionaries(
        st.sampled_from([*SERIES, "cooling.cpu"]),
        st.lists(st.tuples(st.sampled_from([0, 0.1, 1, 40, 900]), st.sampled_from([-1, 0, 1, 45, 900])), min_size=1),
    ),
    st.lists(st.tuples(st.integers(0, 2000), st.none() | st.integers(0, 2000)), max_size=2),
)
@pytest.mark.filterwarnings("error")
def test_any_readings_give_a_verdict_and_strict_json(series, exclusions):
    columns = {
        name: Column(np.cumsum([dt for dt, _ in points], dtype=float), np.array([v for _, v in points], dtype=float))
        for name, points in series.items()
    }
    summary = summary_of(columns, [Event(start, "excluded", "why", end) for start, end in exclusions])
    assert summary["verdict"].endswith(".")
    json.dumps([summary, [one.model_dump() for one in figures(Summary(**summary))]], allow_nan=False)


def test_a_menu_at_the_end_that_the_app_did_not_report_is_pointed_out():
    def summary(menu_from_s):
        gpu = {"gpu_mhz": step(700, 250, menu_from_s), "gpu_util": step(0.8, 0.3, menu_from_s)}
        return summary_of(columns_of(temp_c=WARMING, fps=step(60, 30, menu_from_s), **gpu))

    assert says(summary(1000), "near the end look like a menu")
    assert not says(summary(1180), "menu")


@pytest.mark.parametrize(("state", "throttled"), [("live", True), ("finished", False)])
def test_a_short_spell_is_doubted_only_once_it_is_over(state, throttled):
    assert summary_of(columns_of(temp_c=WARMING, fps=step(60, 43, 1150)), state=state)["throttled"] is throttled


def test_a_fall_that_looked_like_throttling_is_not_also_said_to_have_no_sign_of_heat():
    heat = 28 + 20 * (1 - np.exp(-np.arange(400) / 150))
    summary = summary_of(columns_of(temp_c=heat, skin_c=heat, fps=step(58, 37, at=330)[:400]))
    assert summary["outcome"] == "dropped"
    assert says(summary, "it looked throttled")
    assert not says(summary, "points to heat")
