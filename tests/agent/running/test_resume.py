import json
import os
import shutil

import pytest

from heatsoak_agent.clocks import Clocks
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire
from heatsoak_agent.link.spool import Spool
from heatsoak_agent.running.checkpoint import Checkpoint
from heatsoak_agent.running.settings import Settings
from heatsoak_agent.running.state import State
from heatsoak_agent.running.ticker import Ticker
from support.agents import ScriptedDevice, events_of, rows_of

DAY_S = 86_400


class Phone(ScriptedDevice):
    boot_id = "first"

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.said = []

    def facts(self):
        return {"boot_id": self.boot_id}

    def reboot(self, uptime_s, wall_moves_s):
        self.boot_id = "second"
        self.now = Clocks(*[uptime_s * 10**9] * 3, self.now.wall_ns + wall_moves_s * 10**9)

    def record(self, seconds, ended=False, spooled=True, **settings):
        """One start of the agent. Unless `ended`, it is killed a second after its last reading."""
        state = State(self.folder, self.said.append)
        spool = Spool(state.path("spool"), self.said.append)
        checkpoint = Checkpoint(state, spool, Settings(**settings), self, self, self.said.append)
        batches = []
        for _ in range(seconds):
            checkpoint.window.step(values := checkpoint.recorder.tick())
            checkpoint.save_run(ended)
            batches.append(checkpoint.recorder.take_batch())
            if spooled:
                spool.append(batches[-1])
            self.advance(1)
        self.left_s = checkpoint.window.left_s(values["t_s"])
        spool.close()
        state.release()
        return batches


@pytest.fixture
def phone(tmp_path):
    return Phone(tmp_path / "state")


def test_after_a_kill_the_same_run_carries_on_to_the_same_end(phone):
    before = phone.record(10, duration_s=100)
    phone.advance(20)
    after = phone.record(1, duration_s=100)
    [gap] = events_of(after, "gap")
    assert (after[0]["run"], rows_of(after)[0]["t_s"], phone.left_s) == (before[0]["run"], 30, 70)
    assert (gap["t_s"], gap["end_s"], gap["data"]["cause"]) == (9, 30, "restart")


def test_no_number_is_used_again_even_if_the_disk_kept_none_of_them(phone):
    numbers = [batch["seq"] for _ in range(3) for batch in phone.record(50, spooled=False)]
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize(
    ("wall_moves_s", "t_s", "words"),
    [(200, 210, "wall clock gives"), (-9000 * DAY_S, 49, "may have been longer"), (400 * DAY_S, 49, "may have been")],
)
def test_after_a_reboot_time_still_rises(phone, wall_moves_s, t_s, words):
    before = phone.record(10)
    phone.reboot(uptime_s=40, wall_moves_s=wall_moves_s)
    [batch] = phone.record(1)
    [gap] = events_of([batch], "gap")
    assert (batch["run"], batch["clock"]["t_s"], gap["data"]["cause"]) == (before[0]["run"], t_s, "reboot")
    assert words in gap["text"]


def test_a_wall_clock_jump_while_dead_does_not_move_the_run(phone):
    phone.record(10)
    phone.now.wall_ns += 5 * DAY_S * 10**9
    assert rows_of(phone.record(1))[0]["t_s"] == 10


@pytest.mark.parametrize(("dead_s", "settings"), [(DAY_S, {}), (1, {"tags": {"build": "2"}}), (1, {"run_id": "other"})])
def test_a_killed_run_that_is_not_carried_on_is_ended(phone, dead_s, settings):
    [before] = phone.record(1)
    phone.advance(dead_s)
    [after] = phone.record(1, **settings)
    assert (after["run"] != before["run"], after["seq"], after["device"]) == (True, 0, before["device"])
    spool = Spool(str(phone.folder / "spool"), print)
    assert wire.unpack(spool.last(before["run"]).payload)["end"] == "the agent was killed"


def test_a_finished_run_is_reopened_only_by_its_id(phone):
    [first] = phone.record(1, ended=True)
    [second] = phone.record(1, ended=True)
    phone.advance(DAY_S)
    [third] = phone.record(1, run_id=second["run"])
    assert first["run"] != second["run"] == third["run"]
    assert third["seq"] > second["seq"]


def test_a_run_that_ended_on_a_full_disk_is_not_carried_on(phone):
    [first] = phone.record(1)
    (phone.folder / "run.json.partial").mkdir()  # which no write can replace
    phone.record(1, ended=True)
    assert phone.record(1)[0]["run"] != first["run"]


@pytest.mark.parametrize("content", [b"", b"\x00\xff", b"[]", b'{"v": 1, "id": "night", "clock": 3}'])
def test_a_damaged_run_file_reuses_no_number(phone, content):
    before = phone.record(5, run_id="night")
    (phone.folder / "run.json").write_bytes(content)
    [after] = phone.record(1, run_id="night")
    assert after["seq"] > before[-1]["seq"]
    assert after["clock"]["t_s"] > before[-1]["clock"]["t_s"]


def test_newer_state_is_refused_untouched(phone):
    phone.record(1)
    (phone.folder / "profile.json").write_text(json.dumps({"v": 2}), encoding="utf-8")
    files = {path: path.read_bytes() for path in phone.folder.rglob("*") if path.is_file()}
    with pytest.raises(HeatsoakError, match="newer agent"):
        phone.record(1)
    assert {path: path.read_bytes() for path in phone.folder.rglob("*") if path.is_file()} == files


def test_two_phones_with_one_name_stay_apart(tmp_path):
    one, other = (Phone(tmp_path / folder).record(1, device_name="Pixel 8")[0] for folder in "ab")
    assert one["device"]["name"] == other["device"]["name"] == "Pixel 8"
    assert one["device"]["id"] != other["device"]["id"]
    assert one["run"] != other["run"]


def test_ticks_stay_on_their_grid_however_long_readings_take():
    ticker, now_s, missed = Ticker(10, start_s=1000), 1000.0, 0
    for tick in range(100_000):
        now_s += 0.35 if tick == 500 else 0.03
        now_s += max(0, ticker.wait_s(now_s)) + 0.001
        missed += ticker.advance(now_s)
    assert missed == 2
    assert now_s == pytest.approx(1000 + 100_002 / 10 + 0.001, abs=1e-6)


def test_an_older_run_id_carries_on_after_a_gap_and_the_spool_reports_no_false_loss(phone):
    first = phone.record(5, ended=True, run_id="job-41")
    phone.record(5, ended=True, run_id="job-42")
    again = phone.record(5, ended=True, run_id="job-41")
    [gap] = events_of(again, "gap")
    assert (gap["t_s"], gap["end_s"], rows_of(again)[0]["t_s"]) == pytest.approx((4, 10, 10))
    assert again[0]["seq"] > first[-1]["seq"] and again[0]["device"] == first[0]["device"]
    spool, sent = Spool(str(phone.folder / "spool"), print), []
    while records := spool.peek():
        sent += [wire.unpack(record.payload) for record in records]
        spool.acknowledge(records[-1])
    assert (len(rows_of(sent)), events_of(sent, "gap")) == (15, [gap])


@pytest.mark.parametrize("how", ["copied", "moved", "linked", "in another board"])
def test_a_copy_of_the_state_folder_is_a_new_device_and_a_moved_one_is_not(phone, tmp_path, how):
    phone.facts = lambda: {"boot_id": "first", "serial": "A"}
    [before] = phone.record(1)
    if how == "in another board":
        phone.facts = lambda: {"boot_id": "first", "serial": "B"}
    else:
        {"copied": shutil.copytree, "moved": shutil.move, "linked": os.symlink}[how](phone.folder, tmp_path / "other")
        phone.folder = tmp_path / "other"
    [after] = phone.record(1)
    same = [after["run"] == before["run"], *(after["device"][key] == before["device"][key] for key in ("id", "key"))]
    assert same == [how in ("moved", "linked")] * 3
    assert any("is a copy" in line for line in phone.said) != same[0]
    # The copy must not end the run that its original is still recording.
    assert Spool(str(phone.folder / "spool"), print).last(before["run"]).count == 1


def test_a_copy_started_with_its_originals_run_id_still_sends_all_that_it_reads(phone, tmp_path):
    [*_, last] = phone.record(5, run_id="night", device_id="board")
    phone.folder = shutil.copytree(phone.folder, tmp_path / "copy")
    [first] = phone.record(1, run_id="night", device_id="board")
    assert first["seq"] > last["seq"] and first["device"]["key"] != last["device"]["key"]
