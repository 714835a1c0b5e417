"""What a host does to its store as time passes: closing runs whose agents vanished, and expiring old raw values."""

from __future__ import annotations

from contextlib import suppress

from heatsoak.analysis.summary import run_summary
from heatsoak.store import NotFound, Store

LOST_AFTER_S = 60
_DAY_S = 86400


def retention_days(store: Store) -> float | None:
    """Kept in the store, so that every host on it follows one rule. None keeps raw values for ever."""
    days: float | None = (store.document("host", "retention") or {}).get("days")
    return days


def set_retention(store: Store, days: float | None) -> None:
    store.put_document("host", "retention", None if days is None else {"days": days})


def due(store: Store) -> list[str]:
    """The runs whose raw values are older than the retention period."""
    days = retention_days(store)
    return [] if days is None else store.expirable_runs(days * _DAY_S)


def expire(store: Store, run_id: str) -> bool:
    """False if the run has been pinned, reopened or deleted meanwhile, or the period changed."""
    with suppress(NotFound):
        if (run := store.run(run_id)).kind != "capture":
            run_summary(store, run)  # It is stored, and cannot be worked out as well afterwards.
        days = retention_days(store)
        return days is not None and store.expire_raw_values(run_id, days * _DAY_S)
    return False
