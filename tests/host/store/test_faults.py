"""A quick set of the fault harness, and the audit's own power to fail."""

import json
import subprocess
import sys

import pytest

from heatsoak.store import open_store
from support.batches import batch
from support.faults.audit import audit, witnessed
from support.faults.parts import WitnessedAgent, private_mounts
from support.host import HostProcess
from support.needs import ROOT
from support.postgres import server_programs
from support.waiting import eventually


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_no_reading_is_lost_or_doubled(engine):
    private_mounts()
    if engine == "postgresql":
        server_programs()
    command = [
        sys.executable,
        ROOT / "tests/benchmarks/faults.py",
        "--engine",
        engine,
        "--faults",
        "20",
        "--agents",
        "2",
    ]
    command += ["--no-mishaps"] * (engine == "postgresql")  # They are slow, so only the campaign has them on both.
    result = subprocess.run([*command, "--pause-s", "1"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert {"agent killed", "host killed", "store's disk full"} <= report["faults"].keys()
    assert report["readings"]["stored"] > 50


def test_a_host_stopped_in_mid_run_misses_nothing(tmp_path):
    def stored():
        return sum(run.samples for run in store.runs())

    with (
        HostProcess(tmp_path) as host,
        open_store(tmp_path) as store,
        WitnessedAgent("phone", tmp_path, tmp_path / "state", host.url) as agent,
    ):
        eventually(stored, "the run begins")
        host.stop()
        eventually(lambda: len(witnessed(agent.journal)["spooled"]) > stored() + 10, "readings pile up")
        host.start()
        agent.process.terminate()
        assert agent.process.wait() == 0
        found = audit(store, agent.run_id, agent.journal)
        assert +found == {"spooled": stored(), "stored": stored()}


def test_the_audit_finds_each_kind_of_wrong(tmp_path):
    def readings(*times):
        return [{"t_s": t_s, "temp_c": 30.0} for t_s in times]

    journal = tmp_path / "journal"
    stages = [["offered", readings(0, 1, 2, 3, 4, 5)], ["spooled", readings(0, 1, 2, 3)]]
    journal.write_text("\n".join(map(json.dumps, stages)) + '\n["spoo')
    with open_store(tmp_path) as store:
        gap = {"t_s": 3, "end_s": 4.5, "kind": "gap", "text": "restart"}
        store.ingest([batch(0, rows=[[0, 30], [1, 30], [1, 30], [3, 31]], events=[gap])])
        found = audit(store, "run-1", journal)
    assert found == {
        "spooled": 4,
        "stored": 3,
        **dict.fromkeys(["lost", "doubled", "altered", "miscounted", "unexplained"], 1),
    }
