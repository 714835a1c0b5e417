"""Routes that read a run many times, while its agent is sending."""

import time

from heatsoak.simulator import demo
from heatsoak.simulator.session import Scenario, Session
from heatsoak.store import open_store
from support.host import api_client


def test_batches_that_land_while_a_run_is_explained_cost_it_no_finding(tmp_path, monkeypatch):
    with open_store(tmp_path) as store:
        session = Session(store, Scenario("phone", demo.STAIRCASE, "Live"), "live", time.time() - 15)
        session.play(15)
        api, read = api_client(store), store.read

        def findings():
            return [one["id"] for one in api.get("/v1/runs/live/explain").json()["findings"]]

        def read_then_grow(run_id, names, *stretch):
            found = read(run_id, names, *stretch)
            if "mali.duration_ns" in found:
                session.play(1)
            return found

        undisturbed = findings()
        monkeypatch.setattr(store, "read", read_then_grow)
        assert findings() == undisturbed
        assert "overlap" in undisturbed
        assert store.run("live").duration_s > 15
        session.finish()
