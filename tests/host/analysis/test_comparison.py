import pytest

from heatsoak.services.verdicts import compare_runs
from support.builds import game, put_build
from support.host import api_client
from support.soaks import columns_of, command, put_run, steady


def compare(store, references):
    return compare_runs(store, references).model_dump()


def change_in(metric, result):
    return next(row for row in result["metrics"] if row["id"] == metric)["differences"][1]


def test_a_real_difference_is_told_from_noise(store):
    base, same, slower = (put_run(store, steady(fps, seed)).id for seed, fps in enumerate((60, 60, 55)))
    assert change_in("sustained_fps", compare(store, [base, same]))["verdict"] == "same"
    result = compare(store, [base, slower])
    change = change_in("sustained_fps", result)
    assert change["verdict"] == change_in("mj_per_frame", result)["verdict"] == "worse"
    assert -5.3 < change["low"] < change["value"] < change["high"] < -4.7
    assert change_in("median_fps", result).items() >= {"verdict": "unknown", "low": None}.items()
    assert result["warnings"] == []


def test_repeats_bring_in_the_noise_between_nights(store):
    for build, rates in (("1", (57, 60, 63)), ("2", (55, 58, 61))):
        for fps in rates:
            put_run(store, steady(fps), tags={"build": build})
    put_run(store, steady(20, start_c=45), tags={"build": "2"})
    result = compare(store, ["build=1", "build=2"])
    change = change_in("sustained_fps", result)
    assert (change["value"], change["verdict"]) == (pytest.approx(-2), "same")
    assert result["warnings"] == ["build=2 leaves out 1 invalid or unfinished run."]


@pytest.mark.parametrize(
    ("series", "fields", "warning"),
    [
        ({"start_c": 36}, {}, "The start temperatures differ: 30.0 °C for a, 36.0 °C for b."),
        ({}, {"meta": {"ambient_c": 30}}, "The room temperatures differ"),
        ({}, {"meta": {}}, "The room temperature of b is not known"),
        ({"charging": 1}, {}, "on battery for a, on a charger for b"),
        ({}, {"device": "other", "model": "Model B"}, "The device models differ"),
        ({}, {"simulated": True}, "measured for a, simulated for b"),
    ],
)
def test_an_unfair_comparison_warns(store, capsys, series, fields, warning):
    put_run(store, steady(60), name="a", meta={"ambient_c": 22})
    put_run(store, steady(60, **series), name="b", **{"meta": {"ambient_c": 22}} | fields)
    outcome = command(capsys, "compare", "a", "b")
    assert (outcome.code, outcome.out.count("warning:")) == (0, 1)
    assert warning in outcome.out


def test_a_run_and_a_capture_do_not_compare(store, capsys):
    run, capture = put_run(store, steady(60)), put_run(store, steady(60), kind="capture")
    outcome = command(capsys, "compare", run.id, capture.id)
    assert (outcome.code, outcome.err) == (2, "heatsoak: compare runs with runs, or one capture with another\n")


def test_groups_are_paired_by_model_and_scene(store, capsys):
    for build, share in ((1, 1), (2, 0.85)):
        for model, fps in zip("ABCD", (60, 48, 35, 22), strict=True):
            put_build(store, build, game(fps * share), model=model)
            put_build(store, build, game(60), model=model, scene="menu")
    put_build(store, 2, game(5), model="E")
    result = compare(store, ["build=1", "build=2"])
    assert change_in("sustained_fps", result)["verdict"] == "worse"
    assert "It is worse in 4 of 8 pairs: A · city, B · city" in result["sentence"]
    assert result["warnings"] == ["build=2 leaves out E · city, which another side does not have."]
    printed = command(capsys, "compare", "build=1", "build=2").out
    assert printed.startswith(result["sentence"]) and "noise unknown" not in printed
    city = ["build=1,scene=city", "build=2,scene=city"]
    assert (
        api_client(store).get("/v1/compare", params={"side": city}).json()
        == command(capsys, "compare", *city, "--json").json
    )


def test_runs_of_one_name_are_told_apart_and_never_throttling_is_said(store):
    runs = [put_build(store, 1, name="Nightly").id, put_build(store, 2, game(throttled_fps=50), name="Nightly").id]
    result = compare(store, runs)
    assert [side["name"] for side in result["runs"]] == ["Nightly (build=1)", "Nightly (build=2)"]
    onset = next(row for row in result["metrics"] if row["id"] == "time_to_throttle_s")
    assert (onset["texts"][0], onset["differences"][1]["verdict"]) == ("not reached", "worse")


def test_rates_in_different_units_are_not_compared(store):
    runs = [
        put_run(store, steady(0, throughput=rate), meta={"throughput_unit": unit}).id
        for rate, unit in ((9, "tokens/s"), (90, "inferences/s"))
    ]
    row = next(row for row in compare(store, runs)["metrics"] if row["id"] == "sustained_throughput")
    assert (row["texts"], row["differences"]) == (["9 tokens/s", "90 inferences/s"], [None, None])


def test_two_unlike_models_that_both_fell_have_clearly_fallen(store):
    for build, rates in ((1, (60, 20)), (2, (51, 18))):
        for model, fps in zip("AB", rates, strict=True):
            put_build(store, build, game(fps), model=model)
    assert change_in("sustained_fps", compare(store, ["build=1", "build=2"]))["verdict"] == "worse"


def test_warnings_call_runs_what_the_columns_do_and_an_unsettled_run_has_sustained_nothing(store):
    whole, short = put_build(store, 1), put_build(store, 2, game(fps=50, seconds=100))
    result = compare(store, [whole.id, short.id])
    assert result["warnings"][0].startswith(f"{result['runs'][1]['name']} is not a valid run")
    assert result["runs"][1]["name"] == "city on A name (build=2)"
    assert "worse in latest frame rate" in result["sentence"]
    assert not any("Sustained" in row["label"] for row in result["metrics"])
    assert "Sustained frame rate" in [
        row["label"] for row in compare(store, [whole.id, put_build(store, 3).id])["metrics"]
    ]


def test_less_power_for_fewer_frames_is_not_better(store):
    fast, slow, frugal = (steady(fps, seed) for seed, fps in enumerate((60, 25, 60)))
    for columns in (slow, frugal):
        columns["power_w"].values[:] = columns["fps"].values / columns["fps"].values.mean()
    base, *others = (put_run(store, columns).id for columns in (fast, slow, frugal))
    assert [change_in("power_w", compare(store, [base, one]))["verdict"] for one in others] == ["differs", "better"]


def test_a_large_difference_with_no_measure_of_its_noise_is_still_told(store):
    for fps in (60, 60, 30, 30):
        put_run(store, columns_of(fps=[fps] * 601, temp_c=[30] * 601), tags={"cap": str(fps)})
    sentence = compare(store, ["cap=60", "cap=30"])["sentence"]
    assert sentence.endswith("differs in sustained frame rate (30 fps against 60 fps), where the noise is not known.")


def test_a_difference_of_rounding_alone_reads_as_none(store):
    ids = [put_run(store, columns_of(fps=[fps] * 601, temp_c=[30] * 601)).id for fps in (59.3, 59.3 + 7e-15)]
    reply = api_client(store).get("/v1/compare", params={"side": ids}).json()
    assert change_in("sustained_fps", reply).items() >= {"text": "0 fps", "verdict": "same"}.items()
