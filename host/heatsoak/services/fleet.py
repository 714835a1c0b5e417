"""The fleet as it is now, how much trouble each device is in, and devices' tokens."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import get_args

from heatsoak.core.wording import counted, duration, figure
from heatsoak.results.devices import Device, DeviceAdvice, DeviceDetail, Level, NewToken, Token, Trouble
from heatsoak.services import runs
from heatsoak.services.advice_wording import live_texts
from heatsoak.store import Conflict, NotFound, RunQuery, Store
from heatsoak.store.dating import TOLERANCE_S
from heatsoak.store.statuses import DeviceStatus
from heatsoak_agent.rules import longest_step

#: Of the dotted series, a fleet's list has only these: a phone can have hundreds.
_AT_A_GLANCE = ("advice.", "agent.", "app.", "battery.", "screen.", "thermal.")
#: An agent sends this often, or at every second reading if that is less often.
_SENDS_EVERY_S = 2.0
#: A device whose agent was lost longer ago than this has been put away, and is idle.
_LOST_MATTERS_S = 86400
_SOON_S = 600


def devices(store: Store, by_trouble: bool = False) -> list[Device]:
    """By name, or with the worst first."""
    statuses = store.statuses()
    found = [_device(status, everything=False) for status in statuses]
    ranked = sorted(found, key=_severity)
    for rank, device in enumerate(ranked):
        device.trouble.rank = rank
    return ranked if by_trouble else found


def device(store: Store, reference: str) -> DeviceDetail:
    record = store.device(reference)
    for status in store.statuses(record.id):
        return DeviceDetail(
            **vars(_device(replace(status, device=record), everything=True)),
            facts=record.facts,
            missing=(status.run and store.document(f"run:{status.run}", "missing")) or {},
            doctor=store.document(f"device:{record.id}", "doctor"),
        )
    raise NotFound(f"there is no device {reference!r}")


def advice(store: Store, reference: str) -> DeviceAdvice:
    found = device(store, reference)
    if found.advice is None:
        raise NotFound(f"no agent on {reference!r} has sent advice yet")
    now = {"age_s": found.age_s, "run": found.run, "live": found.state == "live", "simulated": found.simulated}
    return DeviceAdvice.model_validate(found.advice.model_dump() | now)


def remove(store: Store, device_id: str, with_runs: bool) -> None:
    """Its profile and tokens go too. A pinned run, or an agent that is still sending, stops it."""
    if any(status.state == "live" or status.refused for status in store.statuses(device_id)):
        raise Conflict("the device's agent is still sending, and would bring it back; stop the agent first")
    its_runs = RunQuery(device=device_id, kinds=None)
    if (count := store.count_runs(its_runs)) and not with_runs:
        raise Conflict(f"the device has {counted(count, 'run')}; delete them first, or remove it with its runs")
    runs.delete(store, store.find_runs(its_runs), unless_pinned=True)
    store.remove_device(device_id)


def _device(status: DeviceStatus, everything: bool) -> Device:
    record, now = status.device, time.time()
    age_s = None if record.last_seen is None else round(max(now - record.last_seen, 0.0), 3)
    latest_age_s = None
    if age_s is not None and status.read_at is not None:
        # A run's date is good only to the tolerance, so it tells the age only of a backlog.
        latest_age_s = round(now - status.read_at, 3) if now - status.read_at > age_s + 2 * TOLERANCE_S else age_s
    is_stale = latest_age_s is not None and latest_age_s > longest_step(_SENDS_EVERY_S * max(1.0, status.step_s))
    stale = f"{duration(latest_age_s)} ago" if latest_age_s is not None and is_stale else None
    level, text = _trouble(status, stale, age_s)
    advice = runs.readable_advice(status.advice)
    return Device(
        id=record.id,
        name=record.name,
        model=record.model,
        simulated=record.simulated,
        last_seen=record.last_seen,
        age_s=age_s,
        run=status.run,
        state=status.state,
        live_run=status.run if status.state == "live" else None,
        latest={
            name: value
            for name, value in status.latest.items()
            if everything or "." not in name or name.startswith(_AT_A_GLANCE)
        },
        latest_age_s=latest_age_s,
        stale=stale,
        trouble=Trouble(level=level, text=text, rank=0),
        texts=live_texts(
            status.latest, status.throughput_unit, advice if level in ("throttling", "warming", "fine") else None
        ),
        advice=advice,
        health=status.health,
    )


def _trouble(status: DeviceStatus, stale: str | None, age_s: float | None) -> tuple[Level, str]:
    latest = status.latest
    if status.refused:
        return "not_recording", "Its run was deleted, so nothing is recorded; restart its agent."
    if age_s is None:
        return "idle", "No agent has reported from it."
    if status.state == "lost" and age_s < _LOST_MATTERS_S:
        return "lost", f"Its agent was lost {duration(age_s)} ago."
    if status.state != "live":
        return "idle", f"Last heard from {duration(max(1, round(age_s)))} ago."
    if stale:
        return "silent", f"Its newest reading is from {stale}."
    if latest.get("advice.throttling") or (status.advice or {}).get("throttling") is True:
        return "throttling", f"Throttling at {figure(latest['temp_c'])} °C." if "temp_c" in latest else "Throttling."
    if "temp_c" not in latest:
        return "blind", "No temperature can be read."
    if (left_s := latest.get("advice.time_to_throttle_s", math.inf)) < _SOON_S:
        return "warming", f"Expected to throttle in {duration(left_s)}." if left_s >= 1 else "About to throttle."
    return "fine", "Not throttling."


def _severity(device: Device) -> tuple[float, ...]:
    """Within a level: by Android's thermal status, then the time left before throttling, then the temperature."""
    level = device.trouble.level
    latest = device.latest if device.live_run and not device.stale else {}
    left_s = 0.0 if level == "throttling" else latest.get("advice.time_to_throttle_s", math.inf)
    # In whole minutes and degrees, so that rows do not swap places at every reading.
    minutes, degrees = round(min(left_s, 1e9) / 60), round(latest.get("temp_c", 0))
    return get_args(Level).index(level), -latest.get("thermal_status", 0), minutes, -degrees


def issue_token(store: Store, device_id: str) -> NewToken:
    """The device need not have sent anything yet."""
    token, secret = store.issue_token(device_id)
    return NewToken(**vars(token), device_name=store.device_names().get(device_id, device_id), token=secret)


def tokens(store: Store) -> list[Token]:
    names = store.device_names()
    return [Token(**vars(token), device_name=names.get(token.device, token.device)) for token in store.tokens()]


def revoke_tokens(store: Store, reference: str) -> list[Token]:
    """One token by its id, or all of a device's by the device's id or name."""
    found = [token for token in tokens(store) if reference in (token.id, token.device, token.device_name)]
    if not found:
        raise NotFound("no token has that id or device; 'heatsoak tokens' lists them")
    for token in found:
        store.revoke_token(token.id)
    return found
