"""The agent run on the host for a phone that cannot run it, reading through a `ShellDevice`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Final

from heatsoak.phones.assignments import Assignment, tether_state
from heatsoak.phones.phone import Phone, PhoneGone
from heatsoak.phones.shell import ShellDevice
from heatsoak_agent.doctor.document import Document
from heatsoak_agent.doctor.examination import examine
from heatsoak_agent.running.loop import Agent, Settings
from heatsoak_agent.sampling.sampler import SampleOptions, sampled

LABEL: Final = "tethered, no counters"


def doctor(phone: Phone, package: str | None) -> Document:
    """What `heatsoak-agent doctor` would report."""
    with closing(ShellDevice(phone)) as device, sampled(device, SampleOptions(package)) as sampler:
        return examine(sampler)


def record(
    phone: Phone, assignment: Assignment, relay_port: int, stop: threading.Event, pause: threading.Event
) -> None:
    """Until the run ends. On `pause` or a lost phone it raises `PhoneGone`, and another call carries the run on."""
    options = {**assignment.options, "tags": {**assignment.options.get("tags", {}), "mode": LABEL}}
    settings = Settings(
        state=str(tether_state(assignment.device_id)),
        host=f"http://127.0.0.1:{relay_port}",
        token=assignment.token,
        port=None,  # Forwarding the app's port would open it to the phone's Wi-Fi.
        device_id=assignment.device_id,
        device_name=assignment.device_name,
        run_id=assignment.run_id,
        shell=[*phone.adb_command, "shell", "-tt"] if options.get("command") else (),
        **options,
    )
    with closing(ShellDevice(phone)) as device:
        try:
            Agent(device, settings).run(_StopOrPause(stop, lambda: pause.is_set() or device.lost.is_set()))
        except ConnectionError as error:
            raise PhoneGone(f"{phone.serial}: lost the phone; check its cable or Wi-Fi") from error


class _StopOrPause(threading.Event):
    """The agent waits on this between readings. An exception from there leaves its run open, as a kill would."""

    def __init__(self, stop: threading.Event, paused: Callable[[], bool]) -> None:
        super().__init__()
        self._stop = stop
        self._paused = paused

    def wait(self, timeout: float | None = None) -> bool:
        stopped = self._stop.wait(timeout)
        if self._paused():
            raise ConnectionError
        return stopped
