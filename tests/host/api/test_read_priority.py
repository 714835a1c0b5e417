"""Charts go before ingest, but cannot starve it."""

import threading
from types import SimpleNamespace

import pytest

from heatsoak.api import read_priority
from heatsoak.api.read_priority import LONGEST_WAIT_S, WAITING_SHARE, ReadPriority
from support.batches import batch, body
from support.host import api_client


def test_a_batch_waits_for_a_chart_and_no_longer(store, monkeypatch):
    monkeypatch.setattr(read_priority, "LONGEST_WAIT_S", 600)
    store.ingest([batch(0)])
    api, overview = api_client(store), store.overview
    phone = threading.Thread(target=api.post, args=["/v1/ingest"], kwargs={"content": body(batch(1))}, daemon=True)

    def overview_while_a_phone_sends(*arguments):
        phone.start()
        phone.join(0.5)
        return overview(*arguments)

    monkeypatch.setattr(store, "overview", overview_while_a_phone_sends)
    assert api.get("/v1/runs/run-1/series").json()["series"]["temp_c"]["values"] == [30]
    phone.join(60)
    assert store.run("run-1").samples == 2


def test_endless_charts_take_only_a_share_of_the_time(monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def wait_in_vain(_, timeout_s):
        clock.now += max(timeout_s, 0)

    monkeypatch.setattr(read_priority, "time", SimpleNamespace(monotonic=lambda: clock.now))
    way = ReadPriority()
    monkeypatch.setattr(way._changed, "wait_for", wait_in_vain)
    with way.taken():
        for _ in range(8000):
            way.give_way()
            clock.now += 0.001
    assert clock.now - 8 == pytest.approx(WAITING_SHARE * clock.now, abs=2 * LONGEST_WAIT_S)
