import numpy as np
import pytest

from heatsoak.analysis.trends import trends
from heatsoak.services.builds import build_report
from support.builds import frozen, game, put_build
from support.host import api_client
from support.soaks import columns_of


def marked(store):
    (trend,) = trends(store)
    return sorted({int(point.build) for point in trend.points if point.regressions})


@pytest.mark.parametrize(
    ("rates", "builds"),
    [
        ([60] * 4 + [50] * 8, [4]),
        ([60] * 4 + [50, 60, 60, 50], [4, 7]),
        ([60] * 4 + [50, 40, 40, 40], [4, 5]),
        ([50] * 4 + [60] * 4 + [50], [8]),
    ],
)
def test_one_lasting_drop_is_one_regression_at_the_build_that_brought_it(store, rates, builds):
    for build, fps in enumerate(rates):
        put_build(store, build, game(fps, seconds=300, seed=build))
    assert marked(store) == builds


def test_a_short_night_neither_raises_an_alarm_nor_hides_one(store):
    short = game(58, seconds=320) | columns_of(temp_c=np.linspace(26, 36, 321))
    for build, columns in enumerate([game(45), game(45), game(45), short, game(45), game(45), game(36)]):
        put_build(store, build, columns)
    put_build(store, 7, game(20), state="lost")
    assert marked(store) == [6]
    points = trends(store)[0].points
    assert (points[3].note, points[7].valid) == ("never settled in 5 min 20 s", False)
    assert points[4].previous_run == points[2].run
    assert (points[2].unsettled, points[3].unsettled) == ([], ["sustained_fps"])
    assert [point.texts["sustained_fps"].endswith("fps unsettled") for point in points[2:4]] == [False, True]
    (cell,) = api_client(store).get("/v1/builds/report?runs=build=3").json()["cells"]
    assert [one["id"] for one in cell["metrics"] if one["text"].endswith("unsettled")] == ["sustained_fps"]


def test_a_builds_runs_are_one_regression_and_are_compared_with_another_build(store):
    for build in range(4):
        for phone in "12":
            put_build(store, build, game(mcycles=11 if build == 3 else 10), phone=phone)
    (trend,) = trends(store)
    last = trend.points[-1]
    assert (trend.regressed_builds, last.regressions) == (1, ["frame_gpu_cycles"])
    assert (last.previous_run, last.why[:19]) == (trend.points[-3].run, "10% more GPU cycles")


def test_a_build_that_starts_to_hang_is_marked(store):
    for build in range(3):
        put_build(store, build, frozen(game(), 100, 9 * bool(build)))
    assert marked(store) == [1]


def test_a_limit_applies_to_each_trend_and_is_stated(store):
    put_build(store, 0, model="Rare")
    for build in range(3):
        put_build(store, build)
        put_build(store, build, scene="menu")
    client = api_client(store)
    found = {one["id"]: (len(one["points"]), one["earlier_runs"]) for one in client.get("/v1/trends?limit=2").json()}
    assert found == {"A · city": (2, 1), "A · menu": (2, 1), "Rare · city": (1, 0)}
    assert [one["id"] for one in client.get("/v1/trends?model=A&scene=menu").json()] == ["A · menu"]


@pytest.mark.parametrize(("other_scenes", "regressed"), [(0, True), (5, False)])
def test_a_drop_near_the_limit_is_marked_as_the_builds_report_marks_it(store, other_scenes, regressed):
    for build, fps in enumerate([50, 51, 49, 50.5, 49.5, 47.1]):
        put_build(store, build, game(fps, seconds=300))
        for scene in range(other_scenes * (build >= 4)):
            put_build(store, build, game(seconds=300), scene=f"other{scene}")
    [cell] = [one for one in build_report(store, "build=5", ["previous"]).cells if one.scene == "city"]
    worse = [one.id for one in cell.metrics if one.movement == "worse"]
    assert trends(store, scene="city")[0].points[-1].regressions == worse
    assert ("sustained_fps" in worse) == regressed


def test_a_drop_in_the_second_build_is_marked_as_its_report_marks_it(store):
    for build in range(2):
        put_build(store, build, game(mcycles=10 + 2 * build))
    assert (marked(store), build_report(store, "build=1", ["previous"]).exit_code) == ([1], 1)
