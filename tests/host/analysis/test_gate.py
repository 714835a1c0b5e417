from xml.etree import ElementTree

import numpy as np
import pytest

from heatsoak.analysis.baseline import Baseline, Sample
from heatsoak.analysis.metrics import METRICS
from heatsoak.core.estimate import Estimate
from support.soaks import command, put_run, soak, steady


@pytest.mark.parametrize(
    ("series", "flags", "code", "cause"),
    [
        ({}, ["--min", "sustained_fps=55", "--max", "mj_per_frame=60", "--min", "completeness=95%"], 0, ""),
        ({}, ["--min", "sustained_fps=61"], 1, "Sustained frame rate is 60 fps, under 61 fps"),
        ({}, ["--min", "time_to_throttle_s=500"], 0, ""),
        ({}, ["--min", "time_to_throttle_s=900"], 3, "too short: it held for 10 min"),
        ({}, ["--max", "jank_per_10min=5"], 3, "data missing: the run has no jank_per_10min"),
        ({"charging": 1}, ["--max", "mj_per_frame=60"], 3, "a charger hides"),
        ({"start_c": 44}, ["--min", "sustained_fps=61"], 3, "started hot: 44.0 °C"),
        ({"start_c": 44}, ["--max-start-c", "45"], 0, ""),
        ({}, ["--min-duration-s", "3600"], 3, "too short"),
        ({}, ["--min", "speed=1"], 2, "there is no metric 'speed'"),
        ({}, ["--min", "stability=90"], 2, "is not a share"),
        ({}, ["--baseline", "latest"], 3, "is itself under test"),
        ({}, ["--baseline", "build=9"], 2, "no run is tagged"),
    ],
)
def test_exit_codes(store, capsys, series, flags, code, cause):
    put_run(store, steady(60, **series))
    outcome = command(capsys, "check", "latest", *flags)
    assert (outcome.code, len(outcome.err.splitlines())) == (code, bool(code))
    assert cause in outcome.err


def test_an_early_throttle_fails(store, capsys):
    put_run(store, soak().columns)
    assert command(capsys, "check", "latest", "--min", "time_to_throttle_s=900").code == 1


def test_the_same_fall_fails_a_steady_baseline_and_passes_a_noisy_one(store, capsys):
    for tag, rates in (("steady", (60, 60.2, 59.8, 60)), ("noisy", (56, 64, 58, 62))):
        for fps in rates:
            put_run(store, steady(fps), tags={"nights": tag})
    put_run(store, steady(55))
    assert command(capsys, "check", "latest", "--baseline", "nights=steady").code == 1
    assert command(capsys, "check", "latest", "--baseline", "nights=noisy").code == 0
    assert command(capsys, "check", "latest", "--baseline", "nights=steady", "--tolerance", "15%").code == 0


def test_each_phone_is_held_against_its_own_model(store, capsys):
    for build, rates in (("1", (60, 30)), ("2", (50, 30))):
        for model, fps in zip("AB", rates, strict=True):
            put_run(store, steady(fps), device=model, model=model, tags={"build": build})
    results = command(capsys, "check", "build=2", "--baseline", "build=1", "--json").json
    assert {result["device"]: result["status"] for result in results} == {"A name": "fail", "B name": "pass"}
    assert "night-to-night noise is not known" in results[0]["warnings"][0]


@pytest.mark.parametrize("nights", [3, 10])
def test_an_unchanged_build_fails_about_one_night_in_forty(nights):
    draws = np.random.default_rng(0).normal(60, 3, (2000, nights + 1)).tolist()
    rows = [[Sample(Estimate.around(fps), "phone", str(night)) for night, fps in enumerate(row)] for row in draws]
    baselines = (Baseline.of(METRICS["sustained_fps"], row[:1], row[1:], 0) for row in rows)
    failures = sum(row[0] < baseline.mean - baseline.margin() for baseline, row in zip(baselines, draws, strict=True))
    assert 0.015 < failures / len(draws) < 0.035


def test_junit_tells_failed_from_invalid_and_keeps_names_as_text(store, capsys, tmp_path):
    name = '<b x="1">&\x1b]]>'
    for fps, start_c in ((60, 30), (40, 30), (60, 45)):
        put_run(store, steady(fps, start_c=start_c), tags={"build": "1", "scene": name})
    assert command(capsys, "check", "build=1", "--min", "sustained_fps=50", "--junit", tmp_path / "out/r.xml").code == 1
    root = ElementTree.parse(tmp_path / "out/r.xml").getroot()
    assert root.attrib == {"tests": "8", "failures": "1", "errors": "1"}
    assert {suite.get("name") for suite in root} == {
        'phone name: <b x="1">& ]]>' + repeat for repeat in ("", " #2", " #3")
    }
    assert "started hot" in root.find(".//error").get("message")
    assert "under 50 fps" in root.find(".//failure").get("message")
