"""Describing, copying and trimming the store."""

from __future__ import annotations

import time

from heatsoak.results.store import Copied, Retained, StoreInfo
from heatsoak.services import discovery, retention
from heatsoak.store import Store, open_store
from heatsoak_agent.errors import HeatsoakError

#: A phone heard from this recently is still sending to some host.
_IN_USE_S = 5


def describe(store: Store) -> StoreInfo:
    runs, samples = store.totals()
    return StoreInfo(
        store=store.location,
        bytes=store.size_bytes(),
        devices=len(store.device_names()),
        runs=runs,
        samples=samples,
        retention_days=retention.retention_days(store),
        host=discovery.running_host(store),
    )


def back_up(store: Store, target: str) -> Copied:
    if not target:
        raise HeatsoakError("name the folder or URL to copy to")
    location = store.copy_to(target)
    with open_store(target, create=False) as copy:
        return Copied(source=store.location, to=location, runs=copy.totals()[0])


def move(store: Store, target: str) -> Copied:
    heard = max((device.last_seen or 0 for device in store.devices()), default=0)
    if discovery.running_host(store) or (store.folder is None and time.time() - heard < _IN_USE_S):
        raise HeatsoakError(
            "a host is using this store, and what it takes in would be left behind; "
            "stop it first (agents keep their data meanwhile), or use 'heatsoak store backup'"
        )
    return back_up(store, target)


def retain(store: Store, days: float | None) -> Retained:
    retention.set_retention(store, days)
    store.sweep()
    expired = [run_id for run_id in retention.due(store) if retention.expire(store, run_id)]
    store.release_space()
    return Retained(retention_days=days, expired=expired)
