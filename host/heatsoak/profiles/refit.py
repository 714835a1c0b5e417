"""Everything that changes a profile: a user's word, or a run that has ended."""

from __future__ import annotations

import logging
import threading
import time
from collections import defaultdict

from heatsoak.core.records import DeviceRecord, Run
from heatsoak.profiles import agent_sync, device_fit
from heatsoak.profiles.documents import Reset
from heatsoak.profiles.pools import Pool
from heatsoak.store import NotFound, Store, Unavailable, versioned
from heatsoak_agent.errors import HeatsoakError

ROUND_S = 2.0
#: Fits take at most this share of one core, however many runs end at once.
CPU_SHARE = 0.1
#: What other processes did, such as an import or a deletion, is picked up this often.
SWEEP_S = 60.0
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


def keep_fitted(store: Store, stop: threading.Event) -> None:
    was_live: set[tuple[str, str]] = set()
    swept: dict[str, list[tuple[str, int]]] = {}
    sweep_at = time.monotonic()
    while not stop.wait(ROUND_S):
        live = {(run.device, run.id) for run in store.runs(state="live")}
        due, was_live = [device_id for device_id, _ in was_live - live], live
        if time.monotonic() >= sweep_at:
            closed = _closed_runs(store)
            due += [device_id for device_id in {**swept, **closed} if closed.get(device_id) != swept.get(device_id)]
            swept, sweep_at = closed, time.monotonic() + SWEEP_S
        for device_id in dict.fromkeys(due):
            if stop.wait(_refresh(store, device_id) * (1 / CPU_SHARE - 1)):
                return


def _closed_runs(store: Store) -> dict[str, list[tuple[str, int]]]:
    closed = defaultdict(list)
    for run in store.runs():
        if run.state != "live":
            closed[run.device].append((run.id, run.samples))
    return dict(closed)


def _refresh(store: Store, device_id: str) -> float:
    """Returns the CPU time that it took."""
    began = time.thread_time()
    try:
        ensure_fitted(store, store.device(device_id))
    except NotFound:
        pass
    except Unavailable:
        raise  # the host starts this job again, with a sweep
    except Exception:
        # One device's odd data must not starve the others.
        logging.getLogger("heatsoak").exception("heatsoak: cannot fit the profile of %s", device_id)
    return time.thread_time() - began
