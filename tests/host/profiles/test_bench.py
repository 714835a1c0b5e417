"""What the host makes of a bench, on the simulator's phones."""

import zipfile
from dataclasses import replace

import pytest

from heatsoak.services.bench import bench_result
from heatsoak.services.bench_wording import sentence
from heatsoak.services.profiles import choose_run, show_profile
from heatsoak.simulator.handset import Design
from heatsoak.store import open_store
from heatsoak_agent.app.bench import HEATING_S
from support.bench import UNIT_MCYCLES, player, record_bench, run_bench, truth, with_limit
from support.host import api_client
from support.soaks import columns_of, command, put_run, steady

PHONE = Design(scales_cpu=True)


@pytest.fixture
def store(tmp_path):
    with open_store(str(tmp_path / "default-store")) as store:
        yield store


def test_three_minutes_foretell_twenty_and_seed_the_profile(store, capsys):
    short = run_bench(store, PHONE, alter=with_limit(PHONE), device="first")
    long = run_bench(store, PHONE, 20, alter=with_limit(PHONE), device="second")
    assert show_profile(store, store.device("first")).source != "own"
    done = command(capsys, "bench", "--run", short.id, "--run", long.id)
    assert (done.code, done.out.count("Peak speed")) == (0, 1) and "inside its interval" in done.out
    assert show_profile(store, store.device("first")).source == "own"

    early, late = bench_result(store, short), bench_result(store, long)
    throttle_s, mhz, _ = truth(player(PHONE))
    assert early.forecast == late.forecast and early.measurement is None  # no hindsight
    assert early.peak_speed.value == pytest.approx(0.99 * PHONE.clocks_mhz[-1] / UNIT_MCYCLES)
    assert early.forecast.gpu_mhz.low < mhz < early.forecast.gpu_mhz.high < PHONE.clocks_mhz[-1]
    assert late.measurement.gpu_mhz.value == pytest.approx(mhz, rel=0.07)
    assert late.measurement.time_to_throttle_s.value == pytest.approx(throttle_s, rel=0.15)
    early.forecast.speed = None
    assert "should throttle" in sentence(early)
    assert {row.basis for row in late.figures} == {"simulated"}
    assert api_client(store).get("/v1/devices/second/benches").json() == [late.model_dump(mode="json")]


def test_throttling_under_the_first_step_is_timed_from_the_start_of_the_load(store):
    hungry = replace(PHONE, gpu_top_w=7)
    forecast = bench_result(store, run_bench(store, hungry, ambient_c=29, opens_after_s=40)).forecast
    throttle_s = truth(player(hungry, 29))[0]
    assert throttle_s < HEATING_S and forecast.time_to_throttle_s.value == pytest.approx(throttle_s, abs=8)


def test_the_peak_leaves_out_a_fall_that_no_clock_shows(store):
    play = player(PHONE)

    def halved_after_a_minute(level):
        reading = {name: value for name, value in play(level).items() if not name.startswith(("gpu", "cpu", "power"))}
        return reading | {"fps": reading["fps"] / (2 if reading["t_s"] > 60 else 1)}

    peak = bench_result(store, record_bench(store, halved_after_a_minute)).peak_speed
    assert peak.value == pytest.approx(0.99 * PHONE.clocks_mhz[-1] / UNIT_MCYCLES, rel=0.01)


def test_the_steps_are_no_slowdown(store, capsys):
    summary = command(capsys, "report", run_bench(store, PHONE).id, "--json").json
    assert (summary["outcome"], summary["sustained"]) == ("held", {})


def test_a_later_run_of_another_kind_does_not_hide_the_bench(store, capsys):
    run = run_bench(store, PHONE, minutes=0.1)
    other = put_run(store, columns_of(temp_c=[30]))
    assert f"The newest bench is run {run.id}" in command(capsys, "bench", "--run", other.id).err


def test_a_run_that_was_excluded_stays_so(store):
    run = run_bench(store, PHONE)
    choose_run(store, run, False)
    assert bench_result(store, run).forecast and show_profile(store, store.device(run.device)).source is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"renderer": "ANGLE (Google, SwiftShader)"}, "software_renderer"),
        ({"failures": {150: "hidden_tab"}}, "hidden_tab"),
        ({"failures": {170: "lost_context"}}, "lost_context"),
        ({"minutes": 2}, "cut_short"),
        ({"ambient_c": 41}, "not_ready"),
    ],
)
def test_a_failure_gives_no_figure(store, capsys, options, cause):
    run = run_bench(store, PHONE, **options)
    done = command(capsys, "bench", "--run", run.id, "--json")
    (result,) = done.json
    assert (done.code, result["failure"]["cause"]) == (3, cause)
    assert (result["peak_speed"], result["forecast"], result["figures"]) == (None, None, [])
    assert show_profile(store, store.device(run.device)).source is None


def test_a_failure_after_the_steps_keeps_their_answer_and_measures_nothing(store, capsys):
    run = run_bench(store, PHONE, 20, failures={500: "hidden_tab"})
    result = bench_result(store, run)
    assert result.forecast and not result.measurement and "hidden" in result.sentence
    assert command(capsys, "check", run.id).code == 3


def test_without_a_temperature_there_is_only_a_peak(store):
    result = bench_result(store, run_bench(store, PHONE, alter=lambda reading: {}))
    assert [row.id for row in result.figures] == ["peak_speed"] and "no temperature" in result.caveats[0]


def test_a_cool_phone_is_not_said_to_throttle(store):
    frugal = replace(PHONE, gpu_top_w=0.8)
    result = bench_result(store, run_bench(store, frugal, alter=with_limit(frugal)))
    assert truth(player(frugal))[0] is None and result.sentence.endswith("should hold that without throttling.")


def test_other_workloads_are_kept_apart(store, capsys):
    runs = [run_bench(store, PHONE, load=load).id for load in ("arithmetic", "bandwidth")]
    out = command(capsys, "bench", "--run", runs[0], "--run", runs[1]).out
    assert out.count("Peak speed") == 2 and "cannot be compared" in out
    assert "throughput is not compared" in command(capsys, "compare", *runs).out


def test_the_shared_file_opens_elsewhere_and_names_no_device(store, capsys, tmp_path):
    run, path = run_bench(store, PHONE, device="3fa2c1d09b7e"), tmp_path / "shared.zip"
    (ours,) = command(capsys, "bench", "--run", run.id, "--share", path, "--json").json
    with zipfile.ZipFile(path) as file:
        everything = b"".join(map(file.read, file.namelist()))
    assert not [text for text in (b"SERIAL0123", b"0f1e-2d3c-4b5a", b"3fa2c1d09b7e") if text in everything]
    assert command(capsys, "import", path, "--store", tmp_path / "other").code == 0
    (theirs,) = command(capsys, "bench", "--run", run.id, "--store", tmp_path / "other", "--json").json
    assert theirs["figures"] == ours["figures"] and theirs["device"].startswith("shared-")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--minutes", "1"], "at least 3"),
        (["--brightness", "0"], "--brightness"),
        (["--browser", "a b"], "not a package"),
        (["--share", "no/such/file.zip"], "folder that exists"),
        (["--run", "latest", "--minutes", "20"], "takes only"),
        (["--run", "latest"], "not a bench"),
    ],
)
def test_bad_input(store, capsys, flags, cause):
    put_run(store, steady(60))
    done = command(capsys, "bench", *flags)
    assert done.code == 2 and cause in done.err
