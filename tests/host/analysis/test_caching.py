import pytest

from heatsoak.analysis import summary as summaries
from heatsoak.analysis.summary import cached_summary, summary
from heatsoak.core.records import Event
from heatsoak.services import jobs
from support.soaks import put_run, steady


@pytest.fixture
def computed(monkeypatch):
    runs, summarise = [], summaries.summary_from
    monkeypatch.setattr(summaries, "summary_from", lambda one, *more: runs.append(one.run.id) or summarise(one, *more))
    return runs


def test_a_summary_is_worked_out_again_only_when_its_run_changes(store, computed):
    run = put_run(store, steady(60))
    assert summary(store, run) == summary(store, store.update_run(run.id, name="renamed"))
    assert len(computed) == 1
    store.add_events(run.id, [Event(100, "excluded", "a profiler ran", 200)])
    assert summary(store, run)["analysed_s"] == 500
    assert summary(store, store.update_run(run.id, meta={"ambient_c": 20}))["temperature"]["ambient_c"] == 20


def test_a_live_runs_summary_lags_a_little_and_catches_up_at_its_end(store):
    run = put_run(store, steady(60), state="live")
    assert "so far" in summary(store, run)["verdict"]
    assert summary(store, store.update_run(run.id, duration_s=601))["duration_s"] == 600
    grown = store.update_run(run.id, duration_s=610)
    assert (cached_summary(store, grown)["duration_s"], summary(store, grown)["duration_s"]) == (600, 610)
    assert "so far" not in cached_summary(store, store.update_run(run.id, state="finished"))["verdict"]


def test_a_summary_outlives_the_raw_values(store):
    run, unread = put_run(store, steady(60)), put_run(store, steady(60))
    before = summary(store, run)
    assert all(store.expire_raw_values(one.id, -1) for one in (run, unread))
    assert summary(store, store.run(run.id)) == before
    assert summary(store, store.run(unread.id))["sustained"]["fps"]["value"] == pytest.approx(60, abs=0.2)


def test_a_later_releases_summary_is_left_untouched(store):
    run = put_run(store, steady(60))
    store.put_document(f"run:{run.id}", "summary", {"v": 99})
    assert summary(store, run)["outcome"] == "held"
    assert store.document(f"run:{run.id}", "summary") == {"v": 99}


def test_the_background_jobs_summarise_each_run_once(store, computed):
    runs = [put_run(store, steady(60), state=state).id for state in ("live", "finished")]
    live, stored = jobs.LiveSummaries(), jobs.StoredSummaries()
    for state in ("live", "live", "finished", "finished"):
        store.update_run(runs[0], state=state)
        for _, step in (*live.due(store), *stored.due(store)):
            step()
    assert sorted(computed) == sorted([*runs, runs[0]])
