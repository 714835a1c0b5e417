"""What people do to a lab over a year: clone a board, reuse an id, restore a backup, kill an import."""

import os
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count

import httpx
import numpy as np
import psycopg

from heatsoak.core.records import Column, Run
from heatsoak.store import NotFound, open_store
from heatsoak_agent.errors import HeatsoakError
from support.batches import batch, body
from support.faults.audit import audit
from support.faults.forked_host import FORKS
from support.faults.parts import WitnessedAgent, filled, small_disk
from support.waiting import eventually


class Mishaps:
    """They take turns with the harms to the store, so the database is up. Hosts and phones are not spared."""

    def __init__(self, folder, location, hosts, agents):
        self.findings = Counter()
        self._folder, self._location, self._hosts, self._agents = folder, location, hosts, agents
        self._names = (f"side{number}" for number in count())

    def all(self):
        return [self._clone, self._reuse_id, self._restore, self._fail_backup, self._kill_import, self._forge]

    def _clone(self, random, _):
        """The copy is started with the original's own command line, as an image would be."""
        agent, name = random.choice(self._agents), next(self._names)
        with agent.lock, suppress(shutil.Error):  # Its files come and go while they are copied.
            shutil.copytree(agent.state, self._folder / name)
        clone = WitnessedAgent(name, self._folder, self._folder / name, agent.host_url, agent.run_id, agent.device_id)
        with open_store(self._location) as store:
            before = {run.id for run in store.runs(agent.device_id)}
            with clone:
                self.findings["clones not stopped"] += clone.process.wait(180) != 2
            # What the clone had no time to send stays in its spool, so only what arrived is audited.
            [own] = {run.id for run in store.runs(agent.device_id) if run.id.startswith(agent.run_id + "-")} - before
            self.findings.update({key: audit(store, own, clone.journal)[key] for key in ("doubled", "altered")})
        return "state folder cloned"

    def _reuse_id(self, random, _):
        agent, name = random.choice(self._agents), next(self._names)
        other = WitnessedAgent(name, self._folder, agent.state, agent.host_url, device_id=agent.device_id)
        with agent.lock:
            eventually(agent.is_sampling, "the agent samples")
            agent.process.terminate()
            agent.process.wait(120)
            with other:
                eventually(other.is_sampling, "another run has begun")
                other.process.terminate()
                other.process.wait(120)
            agent.start()
        with open_store(self._location) as store:
            eventually(lambda: _state(store, other.run_id) == "finished", "the other run has arrived")
            self.findings.update(audit(store, other.run_id, other.journal))
        return "run id reused"

    def _restore(self, random, _):
        backup = self._folder / next(self._names)
        with open_store(self._location) as store:
            store.copy_to(str(backup))
        time.sleep(random.uniform(2, 4))
        with ExitStack() as held:
            for host in self._hosts:
                held.enter_context(host.lock)
                host.kill()
            with open_store(self._location) as store, open_store(backup) as saved:
                for agent in self._agents:
                    agent.rolled_back |= _times(store, agent) - _times(saved, agent)
                store.close()
                self._empty_the_store()
                saved.copy_to(str(self._location))
            for host in self._hosts:
                host.start()
        # A run that ended at this moment would have no later batch to show its hole.
        with open_store(self._location) as store:
            for agent in self._agents:
                last = max(agent.rolled_back, default=0)
                eventually(lambda agent=agent, last=last: max(_times(store, agent), default=0) > last, "it goes on")
        return "backup restored"

    def _empty_the_store(self):
        if isinstance(self._location, str):
            with psycopg.connect(self._location, autocommit=True) as db:
                db.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        else:
            shutil.rmtree(self._location)

    def _fail_backup(self, random, _):
        with small_disk(self._folder / next(self._names), 1) as disk, open_store(self._location) as store:
            (disk / "room").write_bytes(bytes(random.randrange(300_000)))
            with filled(disk):
                (disk / "room").unlink()
                with suppress(HeatsoakError):
                    store.copy_to(str(disk / "backup"))
                    self.findings["backups that fitted a full disk"] += 1
            with suppress(HeatsoakError), open_store(disk / "backup", create=False):
                self.findings["failed backups that open"] += 1
        return "backup on a full disk"

    def _kill_import(self, random, _):
        name = next(self._names)
        importer = FORKS.Process(target=_import, args=(str(self._location), name, True))
        importer.start()
        importer.join()
        _import(self._location, name, False)
        with open_store(self._location) as store:
            self.findings["altered"] += len(store.read(name, ["temp_c"])["temp_c"]) != 1000
        return "import killed"

    def _forge(self, random, _):
        agent, host = random.choice(self._agents), random.choice(self._hosts)
        false = batch(2**40, agent.run_id, agent.device_id, rows=[[1e6, 99.0]], end=random.choice([None, "stopped"]))
        with host.lock, open_store(self._location) as store:
            eventually(lambda: _state(store, agent.run_id), "the run has begun")
            httpx.post(f"http://127.0.0.1:{host.port}/v1/ingest", content=body(false), timeout=120)
        return "false batch with a high number"


def _import(location, run_id, killed):
    with open_store(location) as store, store.new_run(Run(run_id, "board", "log")) as writer:
        writer.append({"temp_c": Column(np.arange(1000.0), np.full(1000, 30.0))}, samples=1000)
        writer.put_document("advice", {})
        if killed:
            os.kill(os.getpid(), signal.SIGKILL)


def _state(store, run_id):
    with suppress(NotFound):
        return (run := store.run(run_id)).id == run_id and run.state


def _times(store, agent):
    """Of the readings that are stored, in µs."""
    with suppress(NotFound):
        columns = store.read(agent.run_id, ["agent.missed_ticks"]).values()
        return {round(t_s * 1e6) for column in columns for t_s in column.t_s.tolist()}
    return set()
