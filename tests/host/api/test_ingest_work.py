"""A request's cost is counted before it is spent, and no agent's batch is too dear."""

import pytest

from heatsoak.core import limits
from heatsoak_agent.link import wire
from heatsoak_agent.link.batcher import Batcher
from heatsoak_agent.link.spool_files import SEGMENT_BYTES
from support.batches import batch, body
from support.host import api_client


@pytest.mark.parametrize(
    ("blocks", "series", "limit"),
    [(limits.BLOCKS_PER_REQUEST + 1, 1, "at most 10000 blocks"), (4095, 4095, "at most 2 s of work")],
)
def test_many_small_blocks_are_refused_by_a_named_limit(store, blocks, series, limit):
    small = [{"names": ["t_s", f"s{n % series}"], "rows": [[n / 1000, 1]]} for n in range(blocks)]
    reply = api_client(store).post("/v1/ingest", content=body(batch(end="done") | {"blocks": small}))
    assert (reply.status_code, limit in reply.text, store.runs()) == (413, True, [])


@pytest.mark.parametrize("series", [3, 1000])
def test_a_spool_segment_at_100_hz_with_a_block_for_each_reading_is_stored_whole(store, series):
    batcher, data, seconds = Batcher("run-1", batch()["device"], 0), b"", 0
    while len(data) < SEGMENT_BYTES:
        for tick in range(100):
            values = {f"series.{n}": 0.5 for n in range(series - tick % 2)}
            batcher.add_row({"t_s": seconds + tick / 100, **values})
        seconds += 1
        data += wire.pack(batcher.take(batch(seconds)["clock"]))
    reply = api_client(store).post("/v1/ingest", content=data)
    assert (reply.status_code, store.run("run-1").samples) == (200, 100 * seconds)
