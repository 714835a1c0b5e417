"""The processes and disks under test, and the harm that can be done to each. It needs a mount namespace of its own."""

import os
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from random import Random

from heatsoak.store import NotFound, Unavailable, open_store
from support.faults.audit import audit
from support.faults.forked_host import ForkedHost
from support.faults.mishaps import Mishaps
from support.faults.parts import WitnessedAgent, filled, small_disk
from support.faults.wire_tap import WireTap
from support.postgres import Postgres
from support.waiting import eventually

#: How the faults are divided, and by how many one target may run ahead of the slowest.
_SHARES = {"store": 1, "hosts": 1.5, "phones": 1.5, "wire": 2}
_LEAD = 4


class Lab(ExitStack):
    def __init__(self, engine, agents, seed, mishaps=False):
        super().__init__()
        self.faults = Counter()
        self._engine, self._agent_count, self._seed = engine, agents, seed
        self._with_mishaps = mishaps
        self._counting = threading.Lock()
        self._done = Counter()
        self._calm, self._delivering = threading.Event(), threading.Event()

    def open(self):
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="heatsoak-faults-")))
        folder.chmod(0o755)
        self._disk = self.enter_context(small_disk(folder / "store", 400 if self._engine == "postgresql" else 200))
        self._postgres = self.enter_context(Postgres(self._disk)) if self._engine == "postgresql" else None
        self._location = self._postgres.new_database() if self._postgres else self._disk / "store"
        self._hosts = [
            self.enter_context(ForkedHost(self._location, folder)) for _ in range(2 if self._postgres else 1)
        ]
        ports, count = [host.port for host in self._hosts], partial(self._count, "wire")
        self._taps, self._agents = [], []
        for name in (f"phone{number}" for number in range(self._agent_count)):
            tap = self.enter_context(WireTap(ports, self._random(f"tap {name}"), count, self._delivering))
            disk = self.enter_context(small_disk(folder / name, 8))
            self._taps.append(tap)
            self._agents.append(self.enter_context(WitnessedAgent(name, folder, disk / "state", tap.url)))
        eventually(lambda: all(agent.is_sampling() for agent in self._agents), "the agents sample")
        self._mishaps = Mishaps(folder, self._location, self._hosts, self._agents)

    def harm(self, faults, pause_s, longest_s):
        """Until there have been this many faults, and every harm to a process or disk at least once."""
        store_harms = [self._fill_store, *[self._kill_database] * (2 if self._postgres else 0)]
        store_harms += self._mishaps.all() if self._with_mishaps else []
        schedules = [("store", store_harms, self._postgres)]
        schedules += [("hosts", [self._freeze_host, *[self._kill_host] * 3], host) for host in self._hosts]
        schedules += [("phones", [self._kill_agent, self._fill_phone], agent) for agent in self._agents]
        deadline = time.monotonic() + longest_s
        with ThreadPoolExecutor(len(schedules)) as pool:
            jobs = [
                pool.submit(self._keep_harming, self._random(f"schedule {number}"), pause_s, *schedule)
                for number, schedule in enumerate(schedules)
            ]
            while self.faults.total() < faults and time.monotonic() < deadline and not any(job.done() for job in jobs):
                for tap in self._taps:
                    tap.malice = 0.0 if self._is_ahead("wire") else 0.6
                time.sleep(0.1)
            self._calm.set()
        for job in jobs:
            job.result()
        for tap in self._taps:
            tap.malice = 0.0

    def settle(self):
        """Ends every run as a user would, and audits the store."""
        eventually(lambda: all(agent.is_sampling() for agent in self._agents), "the agents sample again")
        with open_store(self._location) as store:
            for agent in self._agents:
                agent.process.terminate()
            for agent in self._agents:
                agent.process.wait(120)
                eventually(lambda agent=agent: _finished(store, agent.run_id), "the run is finished", 10)
            findings = self._mishaps.findings.copy()
            for agent in self._agents:
                findings.update(audit(store, agent.run_id, agent.journal, agent.rolled_back))
            return findings

    def _keep_harming(self, random, pause_s, target, harms, victim):
        while not self._calm.is_set():
            for harm in random.sample(harms, len(harms)):
                self._calm.wait(random.uniform(0, pause_s))
                while self._is_ahead(target) and not self._calm.wait(0.1):
                    pass
                with getattr(victim, "lock", nullcontext()):
                    self._count(target, harm(random, victim))

    def _is_ahead(self, target):
        """Left alone, the faults that are quick to do would be nearly all of them."""
        progress = {name: self._done[name] / share for name, share in _SHARES.items()}
        return progress[target] > min(progress.values()) + _LEAD

    def _await_request(self, random):
        """A kill matters most while a batch is being stored."""
        self._delivering.clear()
        self._delivering.wait(1)
        time.sleep(random.uniform(0, 0.02))

    def _kill_agent(self, random, agent):
        agent.kill()
        agent.start()
        return "agent killed"

    def _fill_phone(self, random, agent):
        with filled(agent.state.parent):
            time.sleep(random.uniform(1, 3))
            if killed := random.random() < 0.25:
                agent.kill()
        if killed:
            agent.start()
        return "agent killed on a full disk" if killed else "phone's disk full"

    def _kill_host(self, random, host):
        self._await_request(random)
        host.kill()
        host.start()
        return "host killed"

    def _freeze_host(self, random, host):
        self._await_request(random)
        os.kill(host.process.pid, signal.SIGSTOP)
        time.sleep(random.uniform(0.5, 2))
        os.kill(host.process.pid, signal.SIGCONT)
        return "host frozen"

    def _fill_store(self, random, postgres):
        with filled(self._disk):
            time.sleep(random.uniform(1, 2))
        if postgres:
            postgres.start()
        return "store's disk full"

    def _kill_database(self, random, postgres):
        self._await_request(random)
        postgres.kill()
        postgres.start()
        return "database killed"

    def _random(self, purpose):
        return Random(f"{self._seed} {purpose}")

    def _count(self, target, fault):
        with self._counting:
            self._done[target] += 1
            self.faults[fault] += 1


def _finished(store, run_id):
    with suppress(NotFound, Unavailable):
        return store.run(run_id).state == "finished"
