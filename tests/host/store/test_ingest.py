import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from heatsoak.core import limits
from heatsoak.store import NewerFormat, NotFound, open_store
from heatsoak_agent.errors import HeatsoakError
from support.batches import STARTED_AT, batch


def temperatures(store, run="run-1"):
    return store.read(run, ["temp_c"])["temp_c"].values.tolist()


def test_a_batch_makes_its_device_and_run(store):
    meta = {"name": "boss fight", "tags": {"build": "7"}, "package": "com.game", "facts": {"gpu": "Mali-G710"}}
    ack = store.ingest(
        [
            batch(0, meta=meta, advice={"throttling": False}, documents={"doctor": {"ok": 1}, "profile": {"tau": 2}}),
            batch(
                1,
                frames={"t_s": [0.5, 0.516667], "ms": [16.6, 16.7]},
                events=[{"t_s": 1, "kind": "marker", "text": "go"}],
            ),
        ]
    )
    assert ack == {"acked": {"run-1": 1}, "refused": [], "commands": []}
    run = store.run("boss fight")
    assert (run.state, run.samples, run.duration_s, run.started_at) == ("live", 2, 1.0, STARTED_AT)
    assert (run.tags, run.meta["package"]) == ({"build": "7"}, "com.game")
    assert store.device("phone-1").facts == {"gpu": "Mali-G710"}
    assert store.documents("device:phone-1") == {"doctor": {"ok": 1}, "agent_profile": {"tau": 2}}
    assert store.read(run.id, ["frame_ms"])["frame_ms"].t_s.tolist() == [0.5, 0.516667]
    assert [event.text for event in store.events(run.id)] == ["go"]
    [status] = store.statuses()
    assert (status.run, status.advice) == ("run-1", {"throttling": False})
    assert status.latest == {"t_s": 1.0, "temp_c": 31.0, "frame_ms": 16.7}


def test_a_series_that_stops_is_absent_not_stale(store):
    store.ingest([batch(0, names=["temp_c", "power_w"], rows=[[0, 30, 5.5]]), batch(1)])
    assert store.latest("run-1") == {"t_s": 1.0, "temp_c": 31.0}
    assert store.read("run-1", ["power_w"])["power_w"].t_s.tolist() == [0.0]


def test_repeats_in_any_grouping_are_stored_once_across_seals(store):
    chooser, sent = random.Random(1), 0
    while sent < 1000:
        first, sent = max(0, sent - chooser.randrange(40)), min(1000, sent + chooser.randrange(1, 60))
        assert store.ingest(map(batch, range(first, sent)))["acked"] == {"run-1": sent - 1}
    assert temperatures(store) == [30.0 + n for n in range(1000)]
    assert store.run("run-1").samples == 1000


def test_hosts_racing_with_the_same_batches_store_them_once(store, location):
    def send(order):
        with open_store(location) as host:
            for seq in range(25):
                host.ingest([batch(seq, run=f"run-{n}", device=f"phone-{n}") for n in order])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, [(1, 2, 3), (3, 2, 1), (2, 3, 1)]))
    for run in store.runs():
        assert temperatures(store, run.id) == [30.0 + n for n in range(25)]
    assert [run.samples for run in store.runs()] == [25, 25, 25]


def test_a_stand_in_for_a_batch_that_did_arrive_is_dropped(store):
    store.ingest([batch(0), batch(1)])
    store.ingest([batch(1, rows=[], t_s=2.0, events=[{"t_s": 1, "kind": "gap", "text": "damaged"}]), batch(2)])
    assert (temperatures(store), store.events("run-1")) == ([30, 31, 32], [])


def test_a_number_used_again_for_later_readings_loses_nothing(store):
    store.ingest([batch(0), batch(1), batch(2)])
    for _ in range(2):
        assert store.ingest([batch(1, rows=[[60.0, 45.0]])])["acked"] == {"run-1": 1}
    assert temperatures(store) == [30, 31, 32, 45]


def test_a_new_agent_under_an_old_run_id_is_told_so(store):
    store.ingest([batch(0), batch(100)])
    impostor = batch(0)
    impostor["clock"]["boot_ns"] += 500 * 10**9
    assert "an earlier run has this id" in store.ingest([impostor])["refused"][0]["reason"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"rows": [[1.0, "31"]]}, "must be a number"),
        ({"rows": [[1.0]], "t_s": 1.0}, "one length"),
        ({"rows": [[float("nan"), 31]], "t_s": 1.0}, "t_s must be"),
        ({"names": ["t_s"]}, "no series twice"),
        ({"frames": {"t_s": [1, 2], "ms": [16]}}, "one length"),
        ({"names": [f"s{n}" for n in range(limits.SERIES_PER_RUN + 1)]}, "at most 4096 series"),
    ],
)
def test_a_bad_batch_becomes_a_gap_and_blocks_nothing(store, fault, reason):
    for _ in range(2):
        ack = store.ingest([batch(0), batch(1, **fault), batch(2)])
        assert ack["acked"] == {"run-1": 2}
        assert [(each["seq"], reason in each["reason"]) for each in ack["refused"]] == [(1, True)]
    assert temperatures(store) == [30, 32]
    [gap] = store.events("run-1")
    assert (gap.kind, gap.t_s, gap.end_s, reason in gap.text) == ("gap", 0, 1, True)


def test_series_are_limited_over_the_whole_run(store):
    half = limits.SERIES_PER_RUN // 2 + 1
    wide = [batch(seq, names=[f"s{seq}.{n}" for n in range(half)], rows=[[seq] * (half + 1)]) for seq in (0, 1)]
    assert [each["seq"] for each in store.ingest([*wide, batch(2)])["refused"]] == [1]
    assert len(store.series_names("run-1")) == half + 1


def test_a_bad_document_does_not_cost_the_readings(store):
    store.ingest([batch(0, advice={"raw": b"\0"}, meta={"limit_c": "hot"}, health={"thermal": "working"})])
    assert temperatures(store) == [30]
    assert store.documents("run:run-1") == {"health": {"thermal": "working"}}
    assert [event.kind for event in store.events("run-1")] == ["warning", "warning"]


def test_odd_text_and_numbers_are_storable_on_either_engine(store):
    meta = {"name": "a\0b'; DROP TABLE runs; --%s?", "facts": {"x": float("nan"), 1: "\0"}}
    store.ingest([batch(0, names=["a\0", "b", "c"], rows=[[0, 1, float("inf"), None]], meta=meta)])
    run = store.run("run-1")
    assert (run.name, run.meta["facts"]) == ("a\ufffdb'; DROP TABLE runs; --%s?", {"x": None, "1": "\0"})
    assert list(store.read(run.id, ["a\0", "b", "c"])) == ["a\0"]


def test_a_newer_wire_format_is_refused_whole_and_new_fields_are_ignored(store):
    with pytest.raises(NewerFormat, match="upgrade the host"):
        store.ingest([batch(0), batch(1, v=2)])
    assert store.runs() == []
    assert store.ingest([batch(0, invented_later={"a": b"b"})])["refused"] == []


def test_a_vanished_agents_run_is_closed_and_reopens(store):
    store.ingest([batch(0)])
    assert store.close_lost_runs(60) == []
    assert store.close_lost_runs(0) == ["run-1"]
    assert store.run("run-1").state == "lost"
    store.ingest([batch(1)])
    assert store.run("run-1").state == "live"
    store.ingest([batch(2, end="stopped")])
    assert store.close_lost_runs(0) == []
    assert (store.run("run-1").state, store.run("run-1").meta) == ("finished", {"end": "stopped"})
    store.ingest([batch(3)])
    assert (store.run("run-1").state, store.run("run-1").meta) == ("live", {})
    assert temperatures(store) == [30, 31, 32, 33]


def test_two_phones_with_one_name_stay_apart(store):
    for number in "12":
        each = batch(0, run=f"run-{number}", device=f"serial-{number}")
        each["device"]["name"] = "Pixel 7"
        store.ingest([each])
    assert [device.name for device in store.devices()] == ["Pixel 7 (rial-1)", "Pixel 7 (rial-2)"]
    assert store.device("Pixel 7 (rial-2)").id == "serial-2"
    with pytest.raises(HeatsoakError, match=r"2 devices are named 'Pixel 7'; give an id: serial-., serial-."):
        store.device("Pixel 7")


def test_a_phone_cannot_write_into_anothers_run(store):
    store.ingest([batch(0)])
    assert "another device" in store.ingest([batch(1, device="phone-2")])["refused"][0]["reason"]
    store.ingest([batch(1)])
    assert temperatures(store) == [30, 31]


def test_clock_pairs_are_sparse_but_catch_suspend_wall_jumps_and_reboots(store):
    batches = [batch(seq) for seq in range(100)]
    for clock in (each["clock"] for each in batches[40:]):
        clock["mono_ns"] -= 900_000_000
    for clock in (each["clock"] for each in batches[45:]):
        clock["wall_ns"] -= 3600 * 10**9
    for clock in (each["clock"] for each in batches[50:]):
        clock["boot_id"] = "boot-2"
    store.ingest(batches)
    assert [pair.t_s for pair in store.clock_pairs("run-1")] == [0, 30, 40, 45, 50, 80]
    assert (store.run("run-1").started_at, store.run("run-1").duration_s) == (STARTED_AT, 99)


def test_a_users_edits_survive_the_agent_repeating_itself(store):
    meta = {"name": "night", "tags": {"build": "7"}}
    store.ingest([batch(0, meta=meta)])
    store.update_run("run-1", name="baseline", tags={"keep": "yes"})
    store.ingest([batch(1, meta=meta | {"limit_c": 43})])
    run = store.run("run-1")
    assert (run.name, run.tags, run.meta["limit_c"]) == ("baseline", {"keep": "yes"}, 43)


def test_a_deleted_run_does_not_come_back(store):
    store.ingest([batch(0, advice={"a": 1})])
    store.delete_run("run-1")
    ack = store.ingest([batch(1)])
    assert (ack["acked"], "deleted" in ack["refused"][0]["reason"]) == ({"run-1": 1}, True)
    assert (store.runs(), store.statuses()[0].run, store.documents("run:run-1")) == ([], None, {})
    with pytest.raises(NotFound):
        store.read("run-1", ["temp_c"])


def test_the_profile_is_sent_until_the_agent_has_it(store):
    store.put_document("device:phone-1", "profile", {"revision": 3, "document": {"tau": 90}})
    assert store.ingest([batch(0)], "2")["profile"] == {"revision": 3, "document": {"tau": 90}}
    assert "profile" not in store.ingest([batch(1)], "3")


def test_a_command_survives_a_lost_reply_but_never_reaches_a_second_run(store):
    id = store.queue_command("phone-1", {"kind": "stop"})
    assert store.ingest([batch(0, run="other", device="phone-2")])["commands"] == []
    for _ in range(2):
        assert [(each["id"], each["kind"]) for each in store.ingest([batch(0)])["commands"]] == [(id, "stop")]
    assert store.ingest([batch(0, run="next")])["commands"] == []
