"""Everything that a host does unasked, and the one runner that does it.

A job looks at the store now and then, and yields the steps that are due. Each job has its own thread and its own share
of a core, so a year of old runs to summarise cannot hold up the live ones.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from heatsoak.analysis.summary import run_summary
from heatsoak.profiles.refit import ensure_fitted
from heatsoak.services import retention
from heatsoak.store import NotFound, RunQuery, Store, Unavailable

_log = logging.getLogger("heatsoak")
_RETRY_S = 10
_GRACE_S = 5
#: Changes are stamped by whichever host made them, before its commit, so each look overlaps the last by this much.
_OVERLAP_S = 60
_SWEEP_S = 60
#: What a step does, for the log, and the call that does it.
Step = tuple[str, Callable[[], object]]


@dataclass(frozen=True)
class Job:
    name: str
    due: Callable[[Store], Iterator[Step]]
    every_s: float
    #: Of one core, however much there is to do.
    cpu_share: float = 1.0
    #: The wait before the first look, if it is not `every_s`.
    first_s: float | None = None


def host_jobs() -> list[Job]:
    # While this host or its database was down, silence was not the agents' doing; they get time to come back.
    grace_s = retention.LOST_AFTER_S
    return [
        Job("live summaries", LiveSummaries().due, every_s=3, cpu_share=0.05),
        Job("stored summaries", StoredSummaries().due, every_s=5, cpu_share=0.05),
        Job("profiles", Profiles().due, every_s=2, cpu_share=0.1),
        Job("lost runs", _close_lost_runs, every_s=grace_s / 6, first_s=grace_s),
        Job("retention", _tidy, every_s=3600, first_s=grace_s + 1),
    ]


@contextmanager
def running(store: Store, jobs: Sequence[Job]) -> Iterator[None]:
    stop = threading.Event()
    threads = [threading.Thread(target=_repeat, args=(job, store, stop), name=job.name, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(_GRACE_S)


def _repeat(job: Job, store: Store, stop: threading.Event) -> None:
    wait_s = first_s = job.every_s if job.first_s is None else job.first_s
    while not stop.wait(wait_s):
        wait_s = max(first_s, _RETRY_S)
        try:
            for what, step in job.due(store):
                if stop.wait(_take(what, step) * (1 / job.cpu_share - 1)):
                    return
            wait_s = job.every_s
        except Unavailable as error:
            _log.warning("heatsoak: %s", error)
        except Exception:
            _log.exception("heatsoak: the job '%s' failed, and will start again", job.name)


def _take(what: str, step: Callable[[], object]) -> float:
    """Returns the CPU time that it took."""
    began = time.thread_time()
    try:
        step()
    except NotFound:
        pass  # deleted meanwhile
    except Unavailable:
        raise
    except Exception:
        # One run's odd data must not starve the others.
        _log.exception("heatsoak: cannot %s", what)
    return time.thread_time() - began


def _summarising(store: Store, run_id: str) -> Step:
    return f"summarise run {run_id}", lambda: run_summary(store, store.run(run_id))


class LiveSummaries:
    def __init__(self) -> None:
        self._was_live: set[str] = set()

    def due(self, store: Store) -> Iterator[Step]:
        live = {run.id for run in store.runs(state="live")}
        # Runs that have just ended come first: somebody is waiting for their verdict.
        for run_id in (*(self._was_live - live), *live):
            yield _summarising(store, run_id)
        self._was_live = live


class StoredSummaries:
    """Once through the closed runs, newest first, for those of an older release; after that, only what changes."""

    def __init__(self) -> None:
        self._looked_at: float | None = None
        self._done: dict[str, object] = {}

    def due(self, store: Store) -> Iterator[Step]:
        now = time.time()
        if self._looked_at is None:
            for run in store.each_run(RunQuery(states=("finished", "lost"))):
                yield f"digest run {run.id}", partial(store.add_digests, run.id)
                yield _summarising(store, run.id)
        else:
            changed = store.runs_changed_since(self._looked_at - _OVERLAP_S)
            closed = {run.id: run for run in changed if run.state != "live" and run.kind != "capture"}
            yield from (_summarising(store, run.id) for run in closed.values() if self._done.get(run.id) != run)
            self._done = dict(closed)
        self._looked_at = now


class Profiles:
    """A device is fitted when its run ends. What other processes did, such as an import, is found by a sweep."""

    def __init__(self) -> None:
        self._was_live: set[tuple[str, str]] = set()
        self._marks: dict[str, tuple[int, float]] = {}
        self._sweep_at = 0.0

    def due(self, store: Store) -> Iterator[Step]:
        live = {(run.device, run.id) for run in store.runs(state="live")}
        due = [device_id for device_id, _ in self._was_live - live]
        marks, sweep_at = self._marks, self._sweep_at
        if time.monotonic() >= sweep_at:
            marks, sweep_at = store.run_marks(), time.monotonic() + _SWEEP_S
            due += [
                device_id for device_id in marks | self._marks if marks.get(device_id) != self._marks.get(device_id)
            ]
        for device_id in dict.fromkeys(due):
            yield f"fit the profile of {device_id}", partial(_fit, store, device_id)
        self._was_live, self._marks, self._sweep_at = live, marks, sweep_at


def _fit(store: Store, device_id: str) -> None:
    ensure_fitted(store, store.device(device_id))


def _close_lost_runs(store: Store) -> Iterator[Step]:
    yield "close lost runs", partial(store.close_lost_runs, retention.LOST_AFTER_S)


def _tidy(store: Store) -> Iterator[Step]:
    yield "clear up after killed processes", store.sweep
    for run_id in retention.due(store):
        yield f"expire run {run_id}", partial(retention.expire, store, run_id)
    yield "release space", store.release_space
