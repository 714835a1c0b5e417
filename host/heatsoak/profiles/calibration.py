"""Starts a calibration on a live agent through the host's command queue, and follows it in the store."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Literal

from heatsoak.core.records import DeviceRecord
from heatsoak.core.wording import duration, listed
from heatsoak.profiles import refit
from heatsoak.results.advice import Advice, Budget
from heatsoak.results.profiles import Calibrated
from heatsoak.store import Store
from heatsoak.store.statuses import SILENT_S, DeviceStatus
from heatsoak_agent.errors import HeatsoakError, InvalidRun
from heatsoak_agent.model.calibration import DURATION_S

POLL_S = 1.0
PASSIVE = (
    "No app on it takes a level from the agent, so nothing was started; it learns passively from whatever runs. "
    "To step a load of your own, start its agent as: heatsoak-agent run --calibrate --levels N -- COMMAND {level}"
)


def live_device(store: Store, reference: str | None) -> DeviceRecord:
    """With no reference, the only one."""
    live = [status.device for status in store.statuses() if _is_connected(status)]
    if reference is not None:
        device = store.device(reference)
        if all(one.id != device.id for one in live):
            raise HeatsoakError(f"no agent on {device.name} is sending to a host; start one with 'heatsoak deploy'")
        return device
    if not live:
        raise HeatsoakError("no agent is sending to a host on this store; start one with 'heatsoak up'")
    if len(live) > 1:
        raise HeatsoakError(f"{len(live)} devices are live; name one: {listed([one.name for one in live])}")
    return live[0]


def calibrate(
    store: Store, device: DeviceRecord, say: Callable[[str], None], wait: Callable[[float], object] = time.sleep
) -> Calibrated:
    [status] = store.statuses(device.id)
    if "level" not in status.latest or _budget(status).level is None:
        return _result(status, "passive", PASSIVE)
    store.queue_command(device.id, {"kind": "calibrate", "run": status.run})
    say(f"Calibrating {device.name} for {duration(DURATION_S)}. Ctrl-C only stops following it.")
    status, played = _follow(store, status, say, wait)
    if len(played) < 2:
        raise InvalidRun(f"the app on {device.name} did not follow budget.level, so the load was never stepped")
    refit.refit(store, device)
    return _result(status, "stepped", _budget(status).reason)


def _result(status: DeviceStatus, mode: Literal["stepped", "passive"], sentence: str) -> Calibrated:
    return Calibrated(
        id=status.device.id,
        run=status.run,
        provenance="simulated" if status.device.simulated else "estimated",
        mode=mode,
        sentence=sentence,
        advice=Advice.model_validate(status.advice) if status.advice else None,
    )


def _follow(
    store: Store, first: DeviceStatus, say: Callable[[str], None], wait: Callable[[float], object]
) -> tuple[DeviceStatus, set[float]]:
    """The status once it is over, and the levels that the app played meanwhile."""
    asked_s, asked, played = first.latest["t_s"], None, set[float]()
    while True:
        wait(POLL_S)
        [status] = store.statuses(first.device.id)
        if status.run != first.run or not _is_connected(status):
            raise InvalidRun(f"the run on {first.device.name} ended, or its agent went silent, during the calibration")
        budget, latest = _budget(status), status.latest
        if not budget.calibrating:
            if asked is not None:
                return status, played
            if latest["t_s"] - asked_s > SILENT_S:
                raise InvalidRun(f"the agent on {first.device.name} did not begin to calibrate")
        elif budget.level is not None:
            played.add(latest.get("level", -1))
            if budget.level != asked:
                asked, heat = budget.level, f", {latest['temp_c']:.1f} °C" if "temp_c" in latest else ""
                say(f"  {duration(round(latest['t_s'] - asked_s)):>10}: level {asked}{heat}")
        else:
            raise InvalidRun(f"the app on {first.device.name} stopped asking for a level during the calibration")


def _budget(status: DeviceStatus) -> Budget:
    return Advice.model_validate(status.advice or {}).budget


def _is_connected(status: DeviceStatus) -> bool:
    return status.is_up and "t_s" in status.latest
