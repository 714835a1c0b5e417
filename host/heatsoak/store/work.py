"""What a request will cost the one ingest thread, estimated before it is spent.

Each limit on a request could be met at once, and their costs add up, so they also share one budget. The prices are
microseconds of CPU, measured on SQLite with a request that ends its run, and so seals and rolls up all of it.
"""

from __future__ import annotations

from heatsoak.core import limits
from heatsoak.store.batches import Batch
from heatsoak.store.errors import TooLarge

_BYTE_US = 0.12
_CONTAINER_US = 10
_BATCH_US = 200
_BLOCK_US = 100
#: Each distinct list of names may need a time axis of its own.
_AXIS_US = 150
_COLUMN_US = 6
_VALUE_US = 0.3
_RUN_US = 1500
_SERIES_US = 350


def to_read(size: int, containers: int) -> float:
    """For a batch of this many bytes, and lists and maps."""
    return _BATCH_US + size * _BYTE_US + containers * _CONTAINER_US


def to_store(batch: Batch, new_layouts: int) -> float:
    """`new_layouts` is how many of its lists of names no earlier batch of the request had."""
    blocks_us = sum(_BLOCK_US + len(one.names) * _COLUMN_US + one.cells.size * _VALUE_US for one in batch.tables)
    return blocks_us + new_layouts * _AXIS_US


def to_seal(runs: int, series: int) -> float:
    return runs * _RUN_US + series * _SERIES_US


def check_budget(work_us: float) -> None:
    if work_us > limits.WORK_PER_REQUEST_S * 1e6:
        raise TooLarge(
            f"a request may ask for at most {limits.WORK_PER_REQUEST_S} s of work, as estimated from its batches, "
            "blocks, series and values; send fewer at once"
        )
