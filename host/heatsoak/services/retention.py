"""What a host does to its store as time passes: closing runs whose agents vanished, and expiring old raw values."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from heatsoak.analysis.summary import summary
from heatsoak.store import NotFound, Store

LOST_AFTER_S = 60
_LOOK_EVERY_S = 10
_TIDY_EVERY_S = 3600
_DAY_S = 86400


def retention_days(store: Store) -> float | None:
    """Kept in the store, so that every host on it follows one rule. None keeps raw values for ever."""
    days: float | None = (store.document("host", "retention") or {}).get("days")
    return days


def set_retention(store: Store, days: float | None) -> None:
    store.put_document("host", "retention", None if days is None else {"days": days})


def expire(store: Store) -> Iterator[str]:
    """Applies the retention period, yielding each run's id as its raw values go."""
    if (days := retention_days(store)) is None:
        return
    for run_id in store.expirable_runs(days * _DAY_S):
        with suppress(NotFound):
            if (run := store.run(run_id)).kind != "capture":
                summary(store, run)  # It is stored, and cannot be worked out afterwards.
            if store.expire_raw_values(run_id, days * _DAY_S):
                yield run_id


def background(store: Store, stop: threading.Event) -> None:
    # While this host or its database was down, silence was not the agents' doing; give them time to come back.
    stop.wait(LOST_AFTER_S)
    tidy_at = time.monotonic()
    while not stop.is_set():
        store.close_lost_runs(LOST_AFTER_S)
        if time.monotonic() >= tidy_at:
            store.sweep()
            for _ in expire(store):
                if stop.is_set():
                    return
            store.release_space()
            tidy_at = time.monotonic() + _TIDY_EVERY_S
        stop.wait(_LOOK_EVERY_S)
