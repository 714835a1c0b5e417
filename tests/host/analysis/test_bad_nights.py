"""Nights that must not pass."""

from xml.etree import ElementTree

import numpy as np
import pytest

from heatsoak.analysis.summary import listed_summary, run_summary
from heatsoak.core.records import Column, Event
from heatsoak.results.soak import Ending, SoakRecord
from heatsoak.store import soaks
from support.builds import frozen, game, plan_night, put_build
from support.soaks import columns_of, command, put_run

CRASH = Event(100, "crash", "The app crashed with SIGSEGV.")


def ended(store, run, cut_short=None, reason="its time was up"):
    ending = Ending(completed=cut_short is None, cut_short=cut_short, reason=reason)
    soaks.save_record(store, run.id, SoakRecord(planned_s=1800, ending=ending))


def test_a_crash_fails_unless_it_is_allowed(store, capsys):
    run = put_build(store, 1)
    ended(store, run)
    assert command(capsys, "check", "build=1", "--max", "crashes=0").code == 0
    store.add_events(run.id, [CRASH])
    outcome = command(capsys, "check", "build=1", "--min", "sustained_fps=30")
    assert (outcome.code, "SIGSEGV" in outcome.err) == (1, True)
    for allowing in (["--allow-crashes", "1"], ["--max", "crashes=1"]):
        assert command(capsys, "check", "build=1", *allowing).code == 0
    assert command(capsys, "check", "build=1", "--allow-hangs", "1").code == 1


def test_crashes_that_cut_a_run_short_fail_it_and_allowing_them_does_not_pass_it(store, capsys):
    ended(store, put_build(store, 1, game(seconds=40), events=[CRASH] * 3), "crashes", "the app crashed 3 times")
    assert command(capsys, "check", "build=1").code == command(capsys, "report", "build=1").code == 1
    assert command(capsys, "check", "build=1", "--allow-crashes", "3").code == 3


def test_the_crashes_that_an_earlier_release_recorded_count(store):
    run = put_build(
        store, 1, events=[Event(t_s, "excluded", "The app crashed or was closed.", t_s + 1) for t_s in (50, 90)]
    )
    assert run_summary(store, run).crashes == 2


def test_a_log_cannot_vouch_that_nothing_crashed(store, capsys):
    put_build(store, 1, kind="log")
    assert command(capsys, "check", "build=1").code == 0
    assert command(capsys, "check", "build=1", "--max", "crashes=0").code == 3


def test_a_freeze_is_one_hang_and_one_long_frame_and_no_missing_data(store, capsys):
    ms = np.array([20.0] * 10_000 + [35_000] + [20.0] * 18_250)
    columns = frozen(game(fps=50), 202, 33) | {"frame_ms": Column(ms.cumsum() / 1000, ms)}
    summary = run_summary(store, put_build(store, 1, columns, events=[Event(212, "anr", "Android reported an ANR.")]))
    assert (summary.hangs, summary.failures[0].duration_s, summary.completeness.share) == (1, pytest.approx(35), 1)
    assert summary.frames.stutter_share == pytest.approx(35 / 600)
    assert summary.verdict.startswith("The app hung once.")
    outcome = command(capsys, "check", "build=1", "--allow-hangs", "1", "--max", "stutter_share=5%")
    assert (outcome.code, "frames were seen for 100% of the run" in outcome.out) == (1, True)


def with_flag(name, value):
    flag = np.full(601, 1 - value)
    flag[198:222] = value
    return frozen(game(), 200, 20) | columns_of(**{name: flag})


@pytest.mark.parametrize(
    ("columns", "kind", "hangs"),
    [
        (frozen(game(), 200, 4), "agent", 0),
        (frozen(game(), 200, 5), "agent", 1),
        (frozen(game(), 100, 326), "log", 1),
        (frozen(game(), 0, 40), "agent", 0),
        (frozen(game(), 560, 41), "agent", 1),
        (frozen(game(), 560, 41), "log", 0),
        (with_flag("app__loading", 1), "agent", 0),
        (with_flag("app__foreground", 0), "agent", 0),
        (with_flag("screen__on", 0), "agent", 0),
        (frozen(game(), 200, 20) | columns_of(throughput=[9] * 601), "agent", None),
    ],
)
def test_what_is_a_hang(store, columns, kind, hangs):
    assert run_summary(store, put_build(store, 1, columns, kind=kind)).hangs == hangs


@pytest.mark.parametrize(
    "fields",
    [
        {"state": "lost"},
        {"meta": {"end": "the agent was killed"}},
        {"meta": {"end": "the battery fell below 15%"}},
        {"meta": {"end": "stopped", "planned_s": 1800}},
    ],
)
def test_a_run_that_was_cut_short_is_not_judged_and_is_no_baseline(store, capsys, fields):
    put_build(store, 1, **fields)
    put_build(store, 2)
    outcome = command(capsys, "check", "build=1", "--max", "max_temp_c=48")
    assert (outcome.code, "cut short" in outcome.err) == (3, True)
    assert command(capsys, "check", "build=2", "--baseline", "build=1").code == 3


def test_a_list_sees_an_ending_that_is_recorded_after_the_last_reading(store):
    run = put_build(store, 1)
    assert listed_summary(store, run).valid
    ended(store, run, "failed", "the script exited with status 1")
    assert listed_summary(store, run).invalid == ["cut short: the script exited with status 1"]


def test_runs_under_test_and_later_runs_are_no_baseline(store, capsys):
    for build, fps in enumerate((60, 60, 60, 48, 48, 48, 48)):
        for phone in "123":
            put_build(store, build, game(fps, seed=build), phone=phone)
    assert command(capsys, "check", "build=3", "--baseline", "suite=nightly").code == 1
    assert command(capsys, "check", "build=4", "--baseline", "previous").code == 1
    assert command(capsys, "check", "build=4", "--baseline", "previous:1").code == 0
    assert command(capsys, "check", "build=latest", "--baseline", "previous").code == 0
    assert command(capsys, "check", "build=0", "--baseline", "suite=nightly").code == 3


def test_a_rerun_of_a_build_is_not_held_against_that_build(store, capsys):
    for build, fps in ((1, 60), (2, 48), (2, 48), (2, 48), (2, 48)):
        put_build(store, build, game(fps))
    outcome = command(capsys, "check", "latest", "--baseline", "suite=nightly")
    assert (outcome.code, "3 other runs, which 'latest' leaves unchecked" in outcome.out) == (1, True)


def test_an_accepted_change_does_not_hide_the_next_regression(store, capsys):
    for build, mcycles in enumerate((8, 8, 8, 8, 10, 10, 10, 10, 10.8)):
        put_build(store, build, game(mcycles=mcycles, seed=build))
    assert command(capsys, "check", "build=8", "--baseline", "previous").code == 0
    assert command(capsys, "check", "build=8", "--baseline", "previous", "--metric", "frame_gpu_cycles").code == 1


def test_a_run_that_never_settled_is_held_only_against_its_own_length(store, capsys):
    def warming(fps, seconds):
        return game(fps, seconds=seconds) | columns_of(temp_c=np.linspace(25, 25 + seconds / 120, seconds + 1))

    put_build(store, 1, game(45, seconds=1800))
    put_build(store, 2, warming(58, 400))
    put_build(store, 3, warming(50, 400))
    outcome = command(capsys, "check", "build=2", "--baseline", "previous")
    assert (outcome.code, "its own length" in outcome.err) == (3, True)
    assert command(capsys, "check", "build=3", "--baseline", "previous").code == 1


def test_a_phone_that_should_have_run_is_reported_under_the_same_test_name(store, capsys, tmp_path):
    def names(build):
        outcome = command(capsys, "check", f"build={build}", "--junit", tmp_path / "r.xml")
        return outcome, {case.get("classname") for case in ElementTree.parse(tmp_path / "r.xml").iter("testcase")}

    for model in "AB":
        put_build(store, 1, model=model, name=f"Nightly 1 {model}")
    plan_night(store, {"build": "2"}, ("A", "city", put_build(store, 2), ""), ("B", "city", None, "it was too warm"))
    (first, before), (second, after) = names(1), names(2)
    assert (first.code, second.code, before) == (0, 3, after)
    assert second.out.startswith("INVALID") and "it was too warm" in second.out
    assert second.out.endswith("2 runs: 0 failed, 1 invalid, 1 passed.\n")


def test_a_resumed_night_is_judged_by_the_run_that_it_repeated(store, capsys):
    tags = {"build": "1", "night": "n"}
    put_build(store, 1, tags=tags, state="lost")
    plan_night(store, tags, ("A", "city", put_build(store, 1, tags=tags), ""))
    assert command(capsys, "check", "build=1").code == command(capsys, "report", "build=1").code == 0


def test_tags_are_anded_and_a_value_with_a_comma_still_matches(store, capsys):
    wanted = put_build(store, 1)
    put_build(store, 1, scene="menu")
    odd = put_run(store, game(), tags={"note": "a,b=c"})
    for reference, run in (("build=1,scene=city", wanted), ("note=a,b=c", odd)):
        assert [one["id"] for one in command(capsys, "check", reference, "--json").json] == [run.id]
    assert command(capsys, "check", "scene=city,scene=menu").code == 2


def test_a_benchmark_with_a_slow_first_figure_is_valid_and_has_its_unit(store):
    columns = columns_of(temp_c=[30] * 421, gpu_mhz=[250] * 421, gpu_util=[0.01] * 421)
    columns["throughput"] = Column(np.arange(70.0, 421), np.full(351, 14.3))
    summary = run_summary(store, put_run(store, columns, meta={"throughput_unit": "tokens/s"}))
    assert (summary.valid, summary.verdict.endswith("holds 14.3 tokens/s.")) == (True, True)


def paused(name, from_s, to_s, fps, flag=1):
    """Twenty minutes at 45 fps, but for a light stretch in which the series `name` is `flag`."""
    columns, state = game(45, seconds=1200), np.full(1201, 1 - flag)
    columns["fps"].values[from_s:to_s], columns["gpu_util"].values[from_s:to_s], state[from_s:to_s] = fps, 0.15, flag
    return columns | columns_of(**{name: state})


@pytest.mark.parametrize(
    ("columns", "outcome", "why"),
    [
        (paused("app__foreground", 600, None, 0, flag=0), "invalid", "9 min 35 s: the app was in the background"),
        (paused("screen__on", 600, None, 0, flag=0), "invalid", "the screen was off"),
        (paused("app__foreground", 0, None, 0), "failed", "no frame came for 20 min"),
        (paused("app__loading", 600, None, 60), "invalid", "cut short at 10 min: the app was loading"),
        (paused("app__loading", 600, None, 60) | columns_of(app__loading=np.arange(700) // 600), "invalid", "loading"),
        (paused("app__loading", 600, None, 0), "invalid", "the app was loading"),
        (paused("app__menu", 0, None, 60), "invalid", "the app was in a menu"),
        (paused("app__menu", 600, 640, 0), "failed", "hung once"),
        (paused("app__loading", 1000, 1090, 8), "unchanged", ""),
        (paused("app__menu", 1150, None, 30), "unchanged", ""),
    ],
)
def test_only_play_is_judged_and_it_must_last(store, capsys, columns, outcome, why):
    put_build(store, 1, game(45, seconds=1200))
    put_build(store, 2, columns, meta={"planned_s": 1200})
    (cell,) = command(capsys, "report", "build=2", "--baseline", "previous", "--json").json["cells"]
    assert cell["outcome"] == outcome and why in cell["why"]
    assert command(capsys, "check", "build=2").code == {"unchanged": 0, "failed": 1, "invalid": 3}[outcome]


def test_an_app_that_leaves_with_no_soak_to_see_why_may_have_crashed(store):
    stayed, left = (paused("app__foreground", 600, to_s, 0, flag=0) for to_s in (600, 700))
    runs = [put_build(store, 1, columns, simulated=True) for columns in (stayed, left)]
    assert [run_summary(store, run).crashes for run in runs] == [0, None]


def test_a_baseline_that_is_named_must_be_another_build_that_ran_earlier_or_interleaved(store, capsys):
    def report(build, baseline):
        return command(capsys, "report", f"build={build}", "--baseline", f"build={baseline}")

    for build, fps in ((1, 50), (2, 40), (3, 50), (4, 60), (3, 50)):
        put_build(store, build, game(fps))
    for build, fps in ((5, 50), (6, 60)):
        put_build(store, build, game(fps), tags={"night": "n"})
    assert (report(1, 2).code, "ran later" in report(1, 2).out) == (3, True)
    assert (report(2, 2).code, "is the build under test" in report(2, 2).out) == (3, True)
    assert command(capsys, "check", "build=1", "--baseline", "build=2").code == 3
    assert report(3, 4).code == report(5, 6).code == 1


def test_a_later_builds_variant_is_no_baseline(store, capsys):
    for build, variant, mcycles in ((1, "new", 11), (1, "old", 10), (2, "old", 14), (3, "old", 14)):
        put_build(store, build, game(mcycles=mcycles), tags={"variant": variant})
    (cell,) = command(capsys, "report", "build=1,variant=new", "--baseline", "variant=old", "--json").json["cells"]
    assert (cell["outcome"], len(cell["baseline_runs"])) == ("regressed", 1)


def test_the_latest_build_is_tonights_even_if_no_phone_ran_it(store, capsys):
    run = put_build(store, 1, tags={"night": "m"})
    plan_night(store, {"build": "2", "night": "n"}, ("A", "city", None, "adb was down"), started_at=run.started_at + 9)
    for words in (("report", "build=latest"), ("check", "build=latest"), ("report", "night=latest,scene=city")):
        outcome = command(capsys, *words)
        assert (outcome.code, "adb was down" in outcome.out) == (3, True)


def test_check_names_a_phone_that_is_absent_beside_its_twin(store, capsys):
    for build, phone in ((1, "1"), (1, "2"), (2, "1")):
        put_build(store, build, phone=phone)
    assert "also had city on A2 name" in command(capsys, "check", "build=2", "--baseline", "previous").out


def test_compare_leads_with_a_crash_whose_scene_has_no_valid_run(store, capsys):
    for build, scene in ((1, "city"), (1, "boss"), (2, "city")):
        put_build(store, build, scene=scene)
    ended(store, put_build(store, 2, scene="boss", events=[CRASH]), "crashes", "the app crashed")
    assert "crashed or hung in 1 run" in command(capsys, "compare", "build=1", "build=2", "--json").json["sentence"]


def test_a_run_that_a_late_batch_reopened_was_still_cut_short(store, capsys):
    run = put_build(store, 1)
    ended(store, run, "lost", "the phone went away")
    store.update_run(run.id, state="live")
    assert "cut short: the phone went away" in command(capsys, "check", "build=1").err
