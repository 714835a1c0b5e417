"""Everything that changes a profile: a user's word, or a run that has ended."""

from __future__ import annotations

import threading
import time

from heatsoak.core.records import DeviceRecord, Run
from heatsoak.profiles import agent_sync, device_fit
from heatsoak.profiles.documents import Reset
from heatsoak.profiles.pools import Pool
from heatsoak.store import Store, versioned
from heatsoak_agent.errors import HeatsoakError

_FITTING = threading.Lock()


def refit(store: Store, device: DeviceRecord) -> None:
    with _FITTING:
        taught = device_fit.stored_fit(store, device.id).belief
        device_fit.refit(store, device)
        pool = Pool.of(store, device)
        agent_sync.offer_to(store, device, pool)
        if taught or device_fit.stored_fit(store, device.id).belief:
            agent_sync.offer_to_newcomers(store, device, pool)


def ensure_fitted(store: Store, device: DeviceRecord) -> None:
    runs = store.runs(device.id, limit=device_fit.MOST_CONSIDERED)
    if device_fit.stored_fit(store, device.id).stamp != device_fit.stamp(store, device, runs):
        refit(store, device)


def set_included(store: Store, run: Run, included: bool) -> DeviceRecord:
    """Including a run also overrules its being invalid."""
    if run.kind == "capture":
        raise HeatsoakError(f"{run.id} is a capture; profiles are fitted from runs")
    device = store.device(run.device)
    if included and run.simulated != device.simulated:
        raise HeatsoakError("simulated and real runs never share a profile")
    device_fit.choose(store, device.id, {run.id: device_fit.INCLUDED if included else device_fit.EXCLUDED})
    refit(store, device)
    return device


def reset(store: Store, device: DeviceRecord) -> None:
    """The runs so far stay in the store but no longer count, and the agent is told to forget them too."""
    owner = f"device:{device.id}"
    earlier = versioned.read(store, owner, "reset", Reset)
    sensor = agent_sync.agent_profile(store, device.id).get("sensor") or (earlier.sensor if earlier else None)
    device_fit.choose(store, device.id, {run.id: device_fit.RESET for run in store.runs(device.id)})
    versioned.write(store, owner, "reset", Reset(at=time.time(), sensor=sensor))
    store.put_document(owner, "agent_profile", None)
    refit(store, device)
