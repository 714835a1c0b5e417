"""Throttling is speed lost to heat. It needs evidence of both."""

from statistics import fmean

import pytest

from support.needs import shared
from support.readings import watched
from support.thermal_traces import load_traces

PLAYING = {"gpu_mhz": 800, "gpu_util": 0.85, "fps": 60, "screen.on": 1, "app.foreground": 1, "battery.saver": 0}
SHOWN = PLAYING | {"gpu_cap_mhz": 900, "cpu_mhz": 1800, "cpu_util": 0.35, "cpu.cap_mhz": 2800, "charging": 1}
CAPPED = {"gpu_mhz": 500, "gpu_util": 1.0, "fps": 43.1}
MENU = {"gpu_mhz": 400, "gpu_util": 0.6, "fps": 30}
WARM_C, COOL_C = 42.0, 30.0


def after(*changes, to_c=WARM_C, before=PLAYING, target_fps=60):
    """90 s of warming by 2 °C, then 20 s of each change."""
    seconds = [{}] * 90 + [change for change in changes for _ in range(20)]
    readings = ({"temp_c": to_c + min(n - 90, n % 2) / 45} | before | change for n, change in enumerate(seconds))
    return watched(readings, target_fps)[-1][1]


@pytest.mark.parametrize("target_fps", [60, None])
@pytest.mark.parametrize(
    ("change", "to_c", "cause"),
    [
        (CAPPED, WARM_C, "thermal"),
        (CAPPED, COOL_C, "unknown"),
        (CAPPED | {"thermal_status": 2}, COOL_C, "thermal"),
        (CAPPED | {"thermal_status": 0, "thermal.skin_status": 1}, COOL_C, "thermal"),
        (CAPPED | {"cooling.thermal-gpufreq-0": 3}, COOL_C, "thermal"),
        ({"cooling.thermal-gpufreq-0": 1}, WARM_C, None),
        ({"cooling.fan": 3}, WARM_C, None),
        ({"gpu_mhz": 400, "gpu_util": 0.7}, WARM_C, None),
        ({"gpu_util": 1.0, "fps": 52.3}, WARM_C, "load"),
        ({"gpu_mhz": 250, "gpu_util": 0.91, "fps": 42}, WARM_C, "load"),
        (MENU, WARM_C, "frame limit"),
        (MENU | {"screen.refresh_hz": 30}, WARM_C, "refresh rate"),
        (CAPPED | {"battery.saver": 1}, WARM_C, "battery saver"),
        ({"gpu_mhz": 200, "gpu_util": 0.0, "fps": 0, "screen.on": 0}, WARM_C, "screen off"),
        ({"gpu_mhz": 200, "gpu_util": 0.0, "fps": 0, "app.foreground": 0}, WARM_C, "background"),
    ],
)
def test_cause(change, to_c, cause, target_fps):
    throttle = after(change, to_c=to_c, target_fps=target_fps)
    assert (throttle.cause, throttle.active) == (cause, cause == "thermal")


def test_it_gives_the_evidence_the_start_and_the_cap():
    throttle = after(CAPPED)
    assert (throttle.evidence, throttle.unit, throttle.since_s, throttle.gpu_cap_mhz) == ("clock", "gpu", 90, 500)
    throttle = after({"cpu_mhz": 900, "cpu.cap_mhz": 900, "cpu_util": 0.55, "fps": 50}, before=SHOWN)
    assert (throttle.evidence, throttle.unit, throttle.cpu_cap_mhz, throttle.gpu_cap_mhz) == ("cap", "cpu", 900, None)


def test_a_cap_that_costs_nothing_is_in_force_but_is_not_throttling():
    throttle = after({"gpu_cap_mhz": 800, "cpu.cap_mhz": 2000}, before=SHOWN)
    assert (throttle.cause, throttle.gpu_cap_mhz, throttle.cpu_cap_mhz) == (None, 800, 2000)


def test_a_pause_menu_ends_the_throttling():
    assert after(CAPPED, MENU).cause == "frame limit"


def test_a_cap_that_was_there_while_cool_is_the_makers():
    throttle = after({}, before=SHOWN | CAPPED | {"gpu_cap_mhz": 500, "gpu_max_mhz": 900})
    assert (throttle.active, throttle.gpu_cap_mhz) == (False, None)


def test_a_cap_that_moves_with_a_setting_is_not_heat_even_if_the_setting_is_seen_late():
    capped = CAPPED | {"gpu_cap_mhz": 500}
    assert not after(capped | {"charging": 0}, before=SHOWN).active
    assert after(capped, capped | {"battery.saver": 1}, before=SHOWN).cause == "battery saver"
    assert after(capped, capped, capped | {"charging": 0}, before=SHOWN).active, "a long spell outlives the plug"


@pytest.mark.parametrize(("cycles_mhz", "throttling"), [(430, True), (600, False)])
def test_with_no_clock_lost_frames_are_heat_unless_as_many_cycles_are_done(cycles_mhz, throttling):
    before = {"gpu.active_mhz": 600, "fps": 60}
    assert after({"gpu.active_mhz": cycles_mhz, "fps": 43.1}, before=before).active == throttling


def test_a_games_changing_cpu_clock_is_not_throttling_when_no_rate_is_read():
    before = {"gpu_mhz": 525, "gpu_util": 0.8, "cpu_mhz": 1700, "cpu_util": 0.45}
    assert not after({"cpu_mhz": 1480}, before=before).active
    assert after({"cpu_mhz": 1480}, before=before | {"gpu_util": 0.02}).active


def test_a_rate_that_only_scatters_is_not_throttling():
    rates = [2.0, 2.6, 2.1, 2.7, 2.5, 2.0, 1.95, 2.6] * 12
    readings = ({"t_s": 16 * n, "battery_c": 33 + n / 16, "throughput": rate} for n, rate in enumerate(rates))
    assert fmean(throttle.active for _, throttle in watched(readings)) < 0.1


@pytest.mark.parametrize("folder", ["traces", "soaks"])
def test_real_logs_raise_few_false_alarms_and_few_are_missed(folder):
    false_alarms, missed = [], []
    for trace in load_traces(shared(f"corpus/{folder}")):
        entry = trace.entry
        said = [throttle.active for _, throttle in watched(trace.readings, limit_c=entry.get("limit_c"))]
        if entry["throttles"] is False and entry["load"] != "controlled":
            false_alarms.append(fmean(said))
        elif entry["throttles"] and entry["load"] == "steady" and entry.get("sustained"):
            missed.append(1 - fmean(said[-len(said) // 4 :]))
    assert max(false_alarms) < 0.02
    assert fmean(missed) < 0.05


@pytest.mark.parametrize(("caps_mhz", "throttling"), [((900, 500), True), ((500, 500), False)])
def test_a_phone_that_starts_warm_throttles_if_its_cap_falls(caps_mhz, throttling):
    def reading(n):
        cap_mhz = caps_mhz[n >= 5]
        slowed = CAPPED if cap_mhz < 900 else {}
        return {"skin_c": 39 + n % 2 / 10} | SHOWN | slowed | {"gpu_cap_mhz": cap_mhz, "gpu_max_mhz": 900}

    assert watched(map(reading, range(60)), 60)[-1][1].active == throttling


@pytest.mark.parametrize(("shown", "cause"), [({}, "unknown"), ({"cpu.cap_mhz": 2800}, "load")])
def test_a_hot_phones_cpu_is_cleared_of_heat_only_if_its_cap_is_shown(shown, cause):
    before = PLAYING | {"cpu_mhz": 2800, "cpu_util": 0.3} | shown
    assert after({"cpu_util": 0.5, "gpu_util": 0.6, "fps": 43.1}, to_c=46, before=before).cause == cause
