import pytest

from heatsoak_agent.model.play import CPU, FRAME_CAP, GPU, IDLE
from support.readings import sensed

PLAY = {"gpu_mhz": 700, "gpu_max_mhz": 900, "gpu_util": 0.85, "cpu_mhz": 1800, "cpu_util": 0.35, "fps": 60, "level": 5}
MENU = PLAY | {"gpu_mhz": 250, "gpu_util": 0.3, "cpu_util": 0.1, "fps": 30}
LOADING = PLAY | {"gpu_mhz": 250, "gpu_util": 0.1, "cpu_mhz": 2800, "cpu_util": 0.6, "fps": 6}
CROWD = PLAY | {"gpu_mhz": 470, "gpu_util": 0.92, "cpu_mhz": 2800, "cpu_util": 0.55, "fps": 42}


def warming(name, seconds=30, from_c=35.0):
    return [{name: from_c + n / 100} for n in range(seconds)]


@pytest.mark.parametrize("name", ["skin_c", "temp_c", "battery_c"])
@pytest.mark.parametrize("glitch", [[85] * 5, [127] * 2, [-40] * 10, [0] * 3, [60]])
def test_a_glitch_never_becomes_the_temperature(name, glitch):
    samples = sensed([*warming(name), *({name: value} for value in glitch), *warming(name, 3, 35.3)])
    assert all(35 <= sample.temp_c < 36 and 35 <= sample.values[name] < 36 for sample in samples)
    assert len({sample.sensor for sample in samples}) == 1


def test_a_jump_across_a_suspend_is_believed_only_once_it_lasts():
    glitch, back = sensed([*warming("skin_c"), {"t_s": 900, "skin_c": 60}, {"skin_c": 34}])[-2:]
    assert (glitch.gap_s, glitch.temp_c, back.temp_c) == (871, None, 34)
    cooled = sensed([*warming("skin_c"), {"t_s": 900, "skin_c": 25}, *warming("skin_c", 20, 25)])
    assert cooled[-1].temp_c == pytest.approx(25.19)


def test_a_glitch_in_the_first_reading_does_not_fix_the_kind_of_sensor():
    last = sensed([{"temp_c": 85}, *warming("temp_c", 3)])[-1]
    assert (last.sensor.kind, last.temp_c) == ("skin", 35.02)


def test_an_unnamed_sensor_that_gets_too_hot_for_a_case_is_on_the_die():
    samples = sensed({"temp_c": 40 + n} for n in range(45))
    assert (samples[0].sensor.kind, samples[-1].sensor.kind) == ("skin", "die")
    assert [sample.temp_c for sample in samples] == list(range(40, 85))


def test_an_unnamed_sensor_does_not_become_the_battery_by_reading_the_same():
    assert {one.sensor.kind for one in sensed({"temp_c": 30 + n, "battery_c": 34} for n in range(9))} == {"skin"}


def test_a_sensor_that_stops_moving_is_stuck_but_a_coarse_one_is_not():
    samples = sensed([*warming("skin_c", 120), *[{"skin_c": 36.19}] * 400, {"skin_c": 36.5}])
    assert (samples[-2].stuck, samples[-2].temp_c, samples[-1].temp_c) == (True, None, 36.5)
    assert not any(sample.stuck for sample in sensed({"battery_c": 30 + min(n // 200, 3)} for n in range(1800)))


def test_a_stand_in_takes_over_from_a_lost_sensor_and_gives_way_to_it():
    both = {"skin_c": 36, "battery_c": 33}
    samples = sensed([both, *[{"battery_c": 33}] * 130, both])
    assert [samples[n].sensor.kind for n in (0, 60, 130, 131)] == ["skin", "skin", "battery", "skin"]


@pytest.mark.parametrize("spike_mhz", [8500, 2400])
def test_a_clock_spike_is_left_out_and_is_not_the_top_clock(spike_mhz):
    samples = sensed({"gpu_mhz": mhz} for mhz in (800, 800, spike_mhz, 800))
    assert max(sample.gpu.mhz or 0 for sample in samples) == samples[-1].gpu.top_mhz == 800


@pytest.mark.parametrize("target_fps", [60, None])
@pytest.mark.parametrize(
    ("second", "bound", "comparable"),
    [
        (PLAY, FRAME_CAP, True),
        (PLAY | {"gpu_mhz": 520, "gpu_util": 1.0, "fps": 48}, GPU, True),
        (PLAY | {"cpu_mhz": 900, "cpu_util": 0.55, "gpu_util": 0.7, "fps": 47}, CPU, True),
        (MENU, FRAME_CAP, False),
        (MENU | {"fps": 60}, FRAME_CAP, False),
        (LOADING, CPU, False),
        (CROWD, CPU, False),
        (PLAY | {"app.loading": 1}, FRAME_CAP, False),
        (PLAY | {"fps": 0}, IDLE, False),
        (PLAY | {"screen.on": 0}, IDLE, False),
    ],
    ids=["play", "slow GPU", "slow CPU", "menu", "menu at 60", "loading", "crowd", "said loading", "frozen", "dark"],
)
def test_the_first_second_of_each_kind_is_told(second, bound, comparable, target_fps):
    sample = sensed([PLAY] * 40 + [second], target_fps)[-1]
    assert (sample.bound, sample.comparable) == (bound, comparable)


def test_start_up_is_not_play():
    samples = sensed([PLAY | {"fps": 0}] * 3 + [LOADING] * 10 + [PLAY])
    assert [sample.comparable for sample in samples] == [False] * 13 + [True]


def test_a_game_that_stays_cpu_bound_becomes_play_but_a_long_menu_does_not():
    assert sensed([CROWD] * 200, 60)[-1].comparable
    assert not sensed([PLAY] * 40 + [MENU] * 900, 60)[-1].comparable


def test_a_job_that_logs_zero_between_results_is_still_at_work():
    bounds = [one.bound for one in sensed({"throughput": rate, "cpu_util": 0.9} for rate in (0, 5, *[0] * 130))]
    assert (bounds[0], bounds[10], bounds[-1]) == (IDLE, CPU, IDLE)
