"""Group commit and push-back."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from heatsoak.api.intake import Intake
from heatsoak.core import limits
from heatsoak.store import Unavailable, open_store
from heatsoak.store.writers import Sender
from support.batches import batch, body
from support.host import api_client


class Stalled:
    """A store whose commits wait for `go`, and which has a bug that one run trips."""

    def __init__(self, store):
        self.store, self.groups = store, []
        self.entered, self.go = threading.Event(), threading.Event()

    def ingest_together(self, deliveries, pause):
        self.entered.set()
        assert self.go.wait(60)
        self.groups.append(runs := [delivery.batches[0].run for delivery in deliveries])
        if "poison" in runs:
            raise ZeroDivisionError
        return self.store.ingest_together(deliveries, pause)


@pytest.fixture
def stalled(tmp_path):
    with open_store(tmp_path) as store:
        yield Stalled(store)


def send_during_a_commit(stalled, runs):
    """Sends one request, then `runs` while its commit is under way. Returns each one's outcome."""
    intake = Intake(stalled)

    async def send(run):
        async def chunks():
            yield body(batch(0, run))

        return await intake.accept(chunks(), "", None, Sender())

    async def scenario():
        requests = [asyncio.create_task(send("first"))]
        await asyncio.to_thread(stalled.entered.wait)
        requests += [asyncio.create_task(send(run)) for run in runs]
        await asyncio.sleep(0.02)
        assert not requests[0].done(), "acknowledged before its commit"
        stalled.go.set()
        _, *outcomes = await asyncio.gather(*requests, return_exceptions=True)
        return [*outcomes, await send("afterwards")]

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left its own event loop in this one
        return [type(outcome) for outcome in thread.submit(asyncio.run, scenario()).result()]


def test_requests_that_wait_together_share_a_commit(stalled):
    assert send_during_a_commit(stalled, "abc") == [dict] * 4
    assert stalled.groups == [["first"], ["a", "b", "c"], ["afterwards"]]


def test_a_request_that_trips_a_bug_fails_alone(stalled):
    assert send_during_a_commit(stalled, ["a", "poison", "b"]) == [dict, ZeroDivisionError, dict, dict]


def test_a_long_queue_pushes_back_and_recovers(stalled, monkeypatch):
    monkeypatch.setattr(limits, "INGEST_BACKLOG_BYTES", 3.5 * len(body(batch(0))))
    assert send_during_a_commit(stalled, "abcd") == [dict, dict, Unavailable, Unavailable, dict]


def test_an_old_queue_pushes_back(stalled, monkeypatch):
    monkeypatch.setattr(limits, "INGEST_WAIT_S", 0)
    assert send_during_a_commit(stalled, "ab") == [dict, Unavailable, dict]


def test_a_full_store_answers_507_keeps_serving_and_then_takes_the_same_batch(tmp_path):
    with open_store(tmp_path) as store:
        api, large = api_client(store), body(batch(1, rows=[[1 + n / 1e4, n / 7] for n in range(9000)]))
        store.ingest([batch(0)])
        with store._database.reading() as db:
            db.rows("PRAGMA max_page_count = 1")  # SQLite's own way to be full; it binds this pooled connection
        reply = api.post("/v1/ingest", content=large)
        assert (reply.status_code, reply.headers["retry-after"], "is full" in reply.text) == (507, "5", True)
        assert api.get("/v1/runs/run-1").json()["samples"] == 1
        store.close()
        assert api.post("/v1/ingest", content=large).status_code == 200
        assert store.run("run-1").samples == 9001
