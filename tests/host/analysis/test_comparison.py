import pytest

from heatsoak.analysis import comparison
from heatsoak.store import open_store
from support.soaks import command, put_run, steady


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


def compare(store, references):
    return comparison.compare(store, references).model_dump()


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
