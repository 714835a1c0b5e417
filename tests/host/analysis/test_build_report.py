import numpy as np
import pytest
from markdown_it import MarkdownIt

from heatsoak.analysis.gate import Rules
from heatsoak.analysis.quality import Validity
from heatsoak.core.records import Event
from heatsoak.exports import REPORTS
from heatsoak.services.builds import build_report
from heatsoak.simulator.mali import Mix
from support.apc import soak_capture
from support.builds import frozen, game, plan_night, put_build
from support.captures import add_run, imported, pair_at
from support.host import api_client
from support.mali.runs import simulate, store_rows
from support.soaks import columns_of, command, put_run


def only_cell(store, before, after, **fields):
    put_build(store, 1, before)
    put_build(store, 2, after, **fields)
    (cell,) = build_report(store, "build=2", ["build=1"], Rules()).cells
    return cell


def test_every_outcome_worst_first_and_the_route_says_the_same(store, capsys):
    for model in "ABCDEF":
        put_build(store, 1, model=model)
    put_build(store, 2, model="A")
    put_build(store, 2, game(mcycles=9), model="B")
    put_build(store, 2, model="D", state="lost")
    put_build(store, 2, game(mcycles=10.8), model="E")
    put_build(store, 2, frozen(game(), 100, 35), model="F")
    put_build(store, 2, model="G")
    outcome = command(capsys, "report", "build=2", "--baseline", "build=1", "--json")
    assert [(cell["model"], cell["outcome"]) for cell in outcome.json["cells"]] == [
        *[("F", "failed"), ("E", "regressed"), ("D", "invalid"), ("C", "missing")],
        *[("G", "no_baseline"), ("B", "improved"), ("A", "unchanged")],
    ]
    sentence = (
        "build=2 failed in city (F), regressed in city (E), cannot be judged in city (D), and is missing city (C)."
    )
    assert (outcome.code, outcome.json["sentence"], outcome.json["baseline_text"]) == (1, sentence, "build 1")
    assert outcome.err.startswith("heatsoak: 1 failed, 1 regressed, 1 invalid, 1 missing")
    client = api_client(store)
    for kind in REPORTS:
        reply = client.get("/v1/builds/report", params={"runs": "build=2", "baseline": "build=1", "format": kind})
        link = ["--dashboard", str(client.base_url)]
        printed = command(capsys, "report", "build=2", "--baseline", "build=1", "--format", kind, *link).out
        assert reply.text.replace("../..", str(client.base_url)) == printed
        assert sentence in printed and "8% more GPU cycles a frame" in printed


def test_a_missing_cell_is_exit_3_unless_the_tags_leave_it_out(store, capsys):
    for build, scene in ((0, "gone"), (1, "city"), (1, "menu"), (2, "city")):
        put_build(store, build, scene=scene)
    outcome = command(capsys, "report", "build=2", "--baseline", "suite=nightly", "--json")
    assert (outcome.code, [cell["scene"] for cell in outcome.json["cells"]]) == (3, ["menu", "city"])
    assert command(capsys, "report", "build=2,scene=city", "--baseline", "suite=nightly").code == 0
    assert command(capsys, "report", "latest", "--baseline", "suite=nightly").code == 0


def test_a_night_in_which_no_phone_ran_is_not_an_unknown_tag(store, capsys):
    plan_night(store, {"build": "2"}, ("B", "city", None, "it was not attached"))
    outcome = command(capsys, "report", "build=2", "--baseline", "previous")
    assert (outcome.code, "B name did not run: it was not attached." in outcome.out) == (3, True)
    assert command(capsys, "report", "build=3").code == 2


def test_one_phone_that_was_lost_is_not_hidden_by_its_twin_but_a_rerun_stands_in(store):
    put_build(store, 1, phone="1")
    put_build(store, 1, phone="2", state="lost")
    assert build_report(store, "build=1").exit_code == 3
    put_build(store, 1, phone="2")
    assert build_report(store, "build=1").exit_code == 0


HOT = {"throttled_fps": 50}


@pytest.mark.parametrize(
    ("before", "after", "outcome", "causes"),
    [
        ({}, {"mcycles": 10.8}, "regressed", ["gpu_work"]),
        ({}, {"fps": 52, "cpu_util": 0.4}, "regressed", ["cpu_work"]),
        ({}, {"fps": 30}, "regressed", ["cap"]),
        (HOT, {"throttled_fps": 42}, "regressed", ["cap"]),
        (HOT, {"throttled_fps": 44, "room_c": 28}, "unchanged", []),
        (HOT, {"throttled_fps": 25, "room_c": 26}, "regressed", ["start"]),
        (HOT, {"throttled_fps": 44, "room_c": 28, "mcycles": 11}, "regressed", ["gpu_work", "start"]),
        (HOT, {"throttled_fps": 44, "room_c": 28, "cpu_util": 0.4}, "regressed", ["cpu_work", "start"]),
        (HOT, {"throttled_fps": 56, "room_c": 21}, "unchanged", []),
        ({}, {"fps": 53, "room_c": 28}, "regressed", ["start"]),
    ],
)
def test_why(store, before, after, outcome, causes):
    cell = only_cell(store, game(**before), game(**after, seed=1))
    assert (cell.outcome, [cause.kind for cause in cell.causes]) == (outcome, causes)


def test_a_fall_that_the_room_could_explain_cannot_be_judged_without_the_gpus_work(store):
    before, after = game(**HOT), game(throttled_fps=44, room_c=28)
    del before["gpu_util"], after["gpu_util"]
    cell = only_cell(store, before, after)
    assert (cell.outcome, "4.0 °C warmer" in cell.why) == ("invalid", True)


def test_a_slow_phone_is_held_against_itself(store):
    for build in range(3):
        put_build(store, build, game(60, seed=build), phone="fast")
        put_build(store, build, game(50, seed=build), phone="slow")
    put_build(store, 3, game(50), phone="slow")
    put_build(store, 4, game(55), phone="fast")
    assert [build_report(store, f"build={build}", ["previous"]).exit_code for build in (3, 4)] == [0, 1]


def test_variants_are_cells_of_their_own_unless_they_are_what_is_compared(store):
    for build in (1, 2):
        for variant, mcycles in (("high", 12), ("low", 8)):
            put_build(store, build, game(mcycles=mcycles), tags={"variant": variant})
    assert [cell.outcome for cell in build_report(store, "build=2", ["previous"]).cells] == ["unchanged"] * 2
    report = build_report(store, "build=2,variant=high", ["build=2,variant=low"])
    assert [cell.outcome for cell in report.cells] == ["regressed"]


def test_a_noisy_rack_seldom_fails_an_unchanged_build(store):
    noise = np.random.default_rng(0)
    for build in range(8):
        for model in "ABCD":
            put_build(store, build, game(noise.normal(50, 1.5), seconds=300), model=model)
    assert [build_report(store, f"build={build}", ["previous"]).exit_code for build in range(3, 8)] == [0] * 5


def test_users_text_stays_text(store, capsys):
    hostile = "<img src=x>|[a](http://b) @c"
    put_build(store, 1, scene=hostile, events=[Event(9, "crash", hostile)])
    markdown = command(capsys, "report", "build=1", "--format", "md").out
    for html in (
        MarkdownIt().enable("table").render(markdown),
        command(capsys, "report", "build=1", "--format", "html").out,
    ):
        assert "<img" not in html and "<a " not in html and "&lt;img src=x&gt;|[a](http://b) @c" in html


def test_counters_name_the_queue_and_the_unit_that_grew(store):
    for build, busy, mix in (
        (1, 0.8, Mix()),
        (2, 0.88, Mix(fragment=0.85, non_fragment=0.37, arithmetic=0.71, texture=0.46)),
    ):
        rows, facts = simulate([{"mhz": 800, "busy": busy, "fps": 60, "mix": mix}] * 12)
        run = store_rows(store, [row | {"temp_c": 30} for row in rows], facts=facts)
        store.update_run(run.id, tags={"build": str(build)})
    (cell,) = build_report(store, "build=2", ["build=1"], Rules(validity=Validity(min_duration_s=5))).cells
    assert cell.why.startswith(
        "10% more GPU cycles a frame (11.7 Mcycles against 10.7 Mcycles), most of all in the non-fragment queue"
    )
    assert "the texture unit" in cell.why


def test_the_captures_of_two_builds_are_compared_in_the_same_thermal_state(store, tmp_path, capsys):
    taken = {}
    for build, busy, moments in (("1", 0.8, (20, 450)), ("2", 0.9, (25,))):
        series = {
            "temp_c": lambda t_s: 30 + t_s / 50,
            "fps": lambda _: 60,
            "gpu.active_mhz": lambda _, busy=busy: 850 * busy,
        }
        add_run(store, build, series=series, tags={"build": build})
        for at_s in moments:
            path = soak_capture(tmp_path, pair_at(0), at_s, seconds=1, busy=busy, name=str(at_s))
            taken[at_s] = imported(path, store, run=build).run.id
    (pair,) = build_report(store, "build=2", ["build=1"]).cells[0].captures
    assert (pair.state, pair.baseline, pair.capture) == ("cold", taken[20], taken[25])
    assert {row.kind for row in pair.moved} == {"span", "counter"}
    markdown = command(
        capsys, "report", "build=2", "--baseline", "build=1", "--format", "md", "--dashboard", "http://lab/"
    ).out
    assert f'href="http://lab/#/compare?run={taken[20]}&amp;run={taken[25]}"' in MarkdownIt().render(markdown)


def test_one_heavier_scene_within_a_run_is_placed(store):
    markers = [Event(120 * n, "marker", name) for n, name in enumerate(["Dock", "Market", "Wood", "Cave", "Hill"])]
    heavier = game()
    heavier["gpu_util"].values[120:240] *= 1.08
    put_build(store, 1, events=markers)
    put_build(store, 2, heavier, events=markers)
    (cell,) = build_report(store, "build=2", ["build=1"]).cells
    assert (cell.outcome, cell.why) == ("regressed", "More GPU cycles a frame in Market (+8%).")


def test_an_app_that_raises_its_quality_in_a_cool_room_has_not_regressed(store):
    levels = columns_of(level=np.arange(601) // 200)
    assert only_cell(store, game() | levels, game(mcycles=11, room_c=21) | levels).outcome == "unchanged"


@pytest.mark.parametrize(
    ("level", "mcycles", "outcome"),
    [(3, 11, "unchanged"), (1, 9, "unchanged"), (1, 11, "regressed"), (3, 9, "improved")],
)
def test_a_frames_cost_that_follows_the_apps_quality_level_is_no_change(store, level, mcycles, outcome):
    before, after = (columns_of(level=np.where(np.arange(601) < 200, 4, last)) for last in (2, level))
    cell = only_cell(store, game() | before, game(mcycles=mcycles) | after)
    assert (cell.outcome, "quality level" in cell.why) == (outcome, outcome == "unchanged")


def test_runs_made_by_hand_and_another_apps_builds_are_not_the_previous_build(store):
    for scene in ("city", "menu"):
        put_build(store, 1, scene=scene)
    put_build(store, "other-9", scene="track")
    put_run(store, game(fps=30), model="A", device="A", tags={"scene": "city"})
    put_build(store, 2)
    cells = build_report(store, "build=2", ["previous"]).cells
    assert [(cell.scene, cell.outcome, len(cell.baseline_runs)) for cell in cells] == [
        ("menu", "missing", 0),
        ("city", "unchanged", 1),
    ]


def test_a_game_whose_scenes_differ_widely_still_shows_8_percent_more_work(store):
    before, after = game(), game(mcycles=10.8)
    for columns in (before, after):
        columns["gpu_util"].values[:200] *= 0.2
    assert only_cell(store, before, after).outcome == "regressed"


def test_more_cycles_under_far_deeper_throttling_are_doubted(store):
    cell = only_cell(store, game(**HOT), game(throttled_fps=22, mcycles=13, room_c=30))
    assert (cell.outcome, "can add cycles by itself" in cell.why) == ("regressed", True)


@pytest.mark.parametrize("history", [(10, 11, 11), (10, 12, 10, 10.9)])
def test_one_heavy_build_among_the_first_few_hides_no_other(store, history):
    for build, mcycles in enumerate(history):
        put_build(store, build, game(mcycles=mcycles, seed=build))
    assert build_report(store, "build=latest", ["previous"]).cells[0].outcome == "regressed"


def test_a_build_that_hardly_draws_is_doubted(store):
    assert only_cell(store, game(), game(mcycles=1.5)).outcome == "improved"
    assert "may mean that the scene was not played" in build_report(store, "build=2", ["build=1"]).warnings[-1]


def test_a_shared_reason_is_given_once_and_a_baseline_is_named_only_if_it_has_runs(store):
    for phone, seconds in (("1", 100), ("2", 100), ("2", 120)):
        put_build(store, 1, game(seconds=seconds), phone=phone)
    report = build_report(store, "build=1", ["previous"])
    assert report.cells[0].why == (
        "A1 name and A2 name (run 1): too short: 1 min 40 s of the 5 min needed. "
        "A2 name (run 2): too short: 2 min of the 5 min needed."
    )
    assert report.baseline_text == ""
    assert "against" not in api_client(store).get("/v1/builds/report?runs=build=1&baseline=previous&format=md").text
