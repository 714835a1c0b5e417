"""A run has one writer, every hole has a cause, and a run's date does not rest on its phone's clock."""

import time

import numpy as np
import pytest

from heatsoak.core.records import Column, Run
from heatsoak.store import dating, open_store
from heatsoak.store.ingest import Delivery
from heatsoak.store.writers import Sender
from support.batches import STARTED_AT, batch

DAY_S = 86400
RESTART = {"t_s": 4.0, "end_s": 10.0, "kind": "gap", "text": "not running", "data": {"cause": "restart"}}


def reading(seq, t_s, temp_c, later_ns=0, boot="boot-1", key=None, **more):
    """From a process whose `t_s` = 0 lies `later_ns` after that of `batch`."""
    made = batch(seq, rows=[[float(t_s), temp_c]], **more)
    made["clock"] |= {"boot_ns": made["clock"]["boot_ns"] + later_ns, "boot_id": boot}
    made["device"] |= {"key": key} if key else {}
    return made


def with_shared_token(store, *batches):
    return store.ingest_together([Delivery(Delivery.of(batches).batches, sender=Sender(is_user=False))])[0]


def temperatures(store):
    """Of each run, the original first."""
    return [store.read(id, ["temp_c"])["temp_c"].values.tolist() for id in sorted(run.id for run in store.runs())]


def gaps(store):
    return [(gap.t_s, gap.end_s, gap.data["cause"]) for gap in store.events("run-1", ["gap"])]


def test_a_reused_id_is_refused_whole_and_its_readings_get_a_run_of_their_own(store):
    store.ingest([reading(n, n, 30) for n in range(3)] + [batch(3, rows=[], t_s=2.0, end="done")])
    before = store.run("run-1")
    for n in (0, 1, 2, 2, 3, 4, 5):
        [refused] = store.ingest([reading(n, n + 0.01, 45, later_ns=500 * 10**9)])["refused"]
        assert refused["stop"] == "taken" and "kept as run run-1-" in refused["reason"]
    assert (store.run("run-1"), temperatures(store)) == (before, [[30] * 3, [45] * 6])


def test_a_restart_carries_the_run_on_and_a_late_repeat_changes_nothing(store):
    first = [reading(n, n, 30) for n in range(5)]
    second = [reading(10_000, 10, 31, 40_000, events=[RESTART]), reading(10_001, 11, 31, 40_000, end="done")]
    assert store.ingest([*first, *second, *first, *second])["refused"] == []
    assert (temperatures(store), gaps(store)) == ([[30] * 5 + [31] * 2], [(4, 10, "restart")])
    assert store.run("run-1").state == "finished"


@pytest.mark.parametrize("boot", ["boot-1", "another board's"])
def test_a_clone_is_found_out_when_the_original_goes_on(store, boot):
    store.ingest([reading(n, n, 30, key="k") for n in range(10)])
    store.ingest([reading(9500, 9.5, 45, 40_000, boot, "k", events=[RESTART | {"end_s": 9.5}])])
    for n in range(10, 14):
        assert store.ingest([reading(n, n, 30, key="k")])["refused"] == []
        assert store.ingest([reading(9491 + n, n + 0.5, 45, 40_000, boot, "k")])["refused"][0]["stop"] == "copied"
    assert temperatures(store) == [[30] * 10 + [45] + [30] * 4, [45] * 4]
    split = max(run.id for run in store.runs())
    assert (gaps(store), [gap.data["cause"] for gap in store.events(split, ["gap"])]) == ([], ["split"])
    [left_out] = store.events("run-1", ["excluded"])
    assert left_out.t_s <= 9.5 < left_out.end_s and "copy of the state folder" in left_out.text


def test_a_power_cut_with_no_wall_clock_may_overlap_a_little(store):
    store.ingest([reading(n, n, 30) for n in range(100)])
    assert store.ingest([reading(80_000, 80.5, 31, boot="boot-2", events=[RESTART])])["refused"] == []
    assert len(store.runs()) == 1


@pytest.mark.parametrize("resumes", [False, True])
def test_a_restored_backup_leaves_a_gap_with_its_cause(store, tmp_path, resumes):
    store.ingest([reading(n, n, 30) for n in range(3)])
    store.copy_to(str(tmp_path / "backup"))
    restart = RESTART | {"t_s": 8.0}
    with open_store(tmp_path / "backup") as restored:
        restored.ingest([reading(10_000, 10, 30, 40_000, events=[restart]) if resumes else reading(9, 9, 30)])
        assert gaps(restored) == ([(2, 8, "missing"), (8, 10, "restart")] if resumes else [(2, 9, "missing")])


def test_a_run_whose_start_never_arrived_says_so_and_a_straggler_makes_no_second_gap(store):
    store.ingest([reading(7, 7, 30), reading(8, 8, 30), reading(3, 3, 30), reading(9, 9, 30)])
    assert (gaps(store), store.run("run-1").samples) == ([(0, 7, "missing")], 4)


def test_an_agents_token_cannot_change_a_finished_run(store):
    with_shared_token(store, reading(0, 0, 30, meta={"name": "night"}), reading(1, 1, 30, end="done"))
    before = store.update_run("run-1", pinned=True)
    meta = {"name": "mine", "tags": {"build": "0"}}
    for false in (reading(2, 2, 99, meta=meta), reading(0, 0.5, 99, meta=meta), reading(9, 9, 99, boot="x", meta=meta)):
        assert with_shared_token(store, false)["refused"][0]["stop"] == "finished"
    assert (store.run("run-1"), temperatures(store)[0]) == (before, [30, 30])
    assert with_shared_token(store, reading(1, 1, 30, end="done"))["refused"] == []


def test_no_agent_sets_the_hosts_own_fields(store):
    store.ingest([batch(0, meta={"raw_expired_at": 1, "end": "done", "alignment": 5, "hz": 2, "its_own": "kept"})])
    assert store.run("run-1").meta == {"hz": 2, "its_own": "kept"}
    store.ingest([batch(1, meta={"facts": {"estimated": 5}})])
    assert "facts" not in store.run("run-1").meta
    assert "estimated must be a list" in store.events("run-1")[0].text


@pytest.mark.parametrize(
    ("key", "boot", "end"),
    [(None, "boot-1", None), (None, "guessed", None), (None, "guessed", "stopped"), ("k", "boot-1", "stopped")],
)
def test_a_false_batch_silences_nobody(store, key, boot, end):
    with_shared_token(store, reading(0, 0, 30, key=key))
    with_shared_token(store, reading(2**40, 1e6, 99, boot=boot, end=end))
    for n in range(1, 5):
        assert with_shared_token(store, reading(n, n, 30, key=key))["refused"] == []
    with_shared_token(store, reading(5, 5, 30, key=key) | {"blocks": [], "end": "done"})
    assert (temperatures(store)[0].count(30), store.run("run-1").meta["end"]) == (5, "done")
    assert key is None or temperatures(store)[0] == [30] * 5


class HostClock:
    def __init__(self, now):
        self.now = now

    def time(self):
        return self.now


def play(store, monkeypatch, run, begins, wrong_s, live=True):
    """Ten seconds of a run that truly `begins` then, on a phone whose clock is out by `wrong_s(second)`."""
    monkeypatch.setattr(dating, "time", clock := HostClock(begins + 5000))
    for second in range(10):
        clock.now = begins + second + 0.1 if live else clock.now + 0.01
        made = batch(second, run, run)
        made["clock"]["wall_ns"] += round((begins - STARTED_AT + wrong_s(second)) * 1e9)
        store.ingest([made])
    return store.run(run)


@pytest.mark.parametrize("wrong_s", [-30 * DAY_S, -STARTED_AT, -3600, 3600, 400 * DAY_S])
def test_latest_is_the_run_that_began_last_whatever_its_phones_clock(store, monkeypatch, wrong_s):
    begins = time.time() - 1000
    play(store, monkeypatch, "first", begins, lambda _: 0)
    odd = play(store, monkeypatch, "second", begins + 100, lambda _: wrong_s)
    assert store.run("latest").id == "second"
    assert (odd.started_at, odd.meta["clock_error_s"]) == pytest.approx((begins + 100, wrong_s), abs=1)
    play(store, monkeypatch, "third", begins + 200, lambda _: 0)
    assert [run.id for run in store.runs()] == ["third", "second", "first"]


def test_a_backlog_keeps_its_phones_date_unless_that_clock_was_set_later(store, monkeypatch):
    sound = play(store, monkeypatch, "sound", STARTED_AT, lambda _: 0, live=False)
    late = play(store, monkeypatch, "set", STARTED_AT, lambda second: -30 * DAY_S * (second < 3), live=False)
    assert (sound.started_at, late.started_at, sound.meta, late.meta) == (STARTED_AT, STARTED_AT, {}, {})


@pytest.mark.parametrize("t_s", [1, 50])
def test_an_agents_token_cannot_change_a_run_that_came_from_an_archive(store, t_s):
    with store.new_run(Run("run-1", "phone-1", name="nightly", kind="agent", state="finished")) as writer:
        writer.append({"temp_c": Column(np.arange(3.0), np.full(3, 30.0))})
    before = store.run("run-1")
    [refused] = with_shared_token(store, reading(0, t_s, 45, meta={"name": "renamed"}))["refused"]
    assert refused["stop"] and (store.run("run-1"), temperatures(store)) == (before, [[30] * 3, [45]])


def test_a_run_that_ended_between_a_backup_and_its_restore_has_a_gap_unless_its_agent_returns(store, tmp_path):
    store.ingest([reading(n, n, 30) for n in range(3)])
    store.copy_to(str(tmp_path / "backup"))
    assert (store.close_lost_runs(-1), gaps(store)) == (["run-1"], [])
    with open_store(tmp_path / "backup") as restored:
        assert (restored.close_lost_runs(-1), gaps(restored)) == (["run-1"], [(2, 2, "missing")])
        assert "backup" in restored.events("run-1", ["gap"])[0].text
        restored.ingest([reading(3, 3, 30)])
        assert (restored.close_lost_runs(-1), gaps(restored)) == (["run-1"], [])
