import pytest

from heatsoak.analysis import summary as summaries
from heatsoak.analysis.summary import listed_summary, run_summary
from heatsoak.core.records import Event
from heatsoak.services import jobs
from support.batches import batch
from support.soaks import put_run, steady


@pytest.fixture
def computed(monkeypatch):
    runs, summarise = [], summaries.summary_from
    monkeypatch.setattr(summaries, "summary_from", lambda one, *more: runs.append(one.run.id) or summarise(one, *more))
    return runs


def test_a_summary_is_worked_out_again_only_when_its_run_changes(store, computed):
    run = put_run(store, steady(60))
    assert run_summary(store, run) == run_summary(store, store.update_run(run.id, name="renamed"))
    assert len(computed) == 1
    store.add_events(run.id, [Event(100, "excluded", "a profiler ran", 200)])
    assert run_summary(store, run).analysed_s == 500
    assert run_summary(store, store.update_run(run.id, meta={"ambient_c": 20})).temperature.ambient_c == 20


def test_a_live_runs_summary_lags_a_little_and_catches_up_at_its_end(store):
    run = put_run(store, steady(60), state="live")
    assert "so far" in run_summary(store, run).verdict
    assert run_summary(store, store.update_run(run.id, duration_s=601)).duration_s == 600
    grown = store.update_run(run.id, duration_s=610)
    assert (listed_summary(store, grown).duration_s, run_summary(store, grown).duration_s) == (600, 610)
    assert "so far" not in listed_summary(store, store.update_run(run.id, state="finished")).verdict


def test_a_summary_outlives_the_raw_values(store):
    run, unread = put_run(store, steady(60)), put_run(store, steady(60))
    before = run_summary(store, run)
    assert all(store.expire_raw_values(one.id, -1) for one in (run, unread))
    assert run_summary(store, store.run(run.id)) == before
    assert run_summary(store, store.run(unread.id)).sustained["fps"].value == pytest.approx(60, abs=0.2)


def test_a_later_releases_summary_is_left_untouched(store):
    run = put_run(store, steady(60))
    store.put_document(f"run:{run.id}", "summary", {"v": 99})
    assert run_summary(store, run).outcome == "held"
    assert store.document(f"run:{run.id}", "summary") == {"v": 99}


def test_the_background_jobs_summarise_each_run_once(store, computed):
    runs = [put_run(store, steady(60), state=state).id for state in ("live", "finished")]
    live, stored = jobs.LiveSummaries(), jobs.StoredSummaries()
    for state in ("live", "live", "finished", "finished"):
        store.update_run(runs[0], state=state)
        for _, step in (*live.due(store), *stored.due(store)):
            step()
    assert sorted(computed) == sorted([*runs, runs[0]])


def test_a_backlog_that_arrives_after_expiry_reaches_the_verdict(store):
    def send(seq, from_s, to_s, fps, **more):
        rows = [[float(t_s), 35.0, fps] for t_s in range(from_s, to_s)]
        store.ingest([batch(seq, rows=rows, names=("temp_c", "fps"), **more)])

    send(0, 0, 400, 60.0)
    store.close_lost_runs(-1)
    assert not run_summary(store, store.run("run-1")).valid
    assert store.expire_raw_values("run-1", -1)
    send(1, 400, 3600, 25.0, end="its time was up")
    summary = listed_summary(store, store.run("run-1"))
    assert (summary.valid, summary.outcome, summary.sustained["fps"].value) == (True, "dropped", 25)


def test_the_first_versions_summary_of_an_expired_run_stands_but_a_lost_run_is_no_longer_valid(store):
    run = put_run(store, steady(60), state="lost")
    later = {"ending", "crashes", "hangs", "failures", "frame_gpu_cycles", "work", "caps", "scenes", "throughput_unit"}
    first = run_summary(store, run).model_dump(mode="json", exclude=later)
    first |= {
        "v": 1,
        "valid": True,
        "invalid": [],
        "verdict": "As it was.",
        "stamp": {"run": first["stamp"]["run"], "exclusions": 0},
    }
    first["sustained"]["power_w"] = {"value": None, "low": None, "high": None}
    store.put_document(f"run:{run.id}", "summary", first)
    store.expire_raw_values(run.id, -1)
    for read in (run_summary, listed_summary):
        summary = read(store, store.run(run.id))
        assert (summary.verdict, summary.valid, summary.hangs) == ("As it was.", False, None)
    assert store.document(f"run:{run.id}", "summary") == first
