"""What the runs of all the phones share, and how a soak or a bench begins and ends one."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from heatsoak.core.records import Run
from heatsoak.phones import assignments, deploy
from heatsoak.phones.adb import Adb
from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak.phones.soak import Interrupted
from heatsoak.phones.soak.presence import Presence
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError

_FIRST_READING_TIMEOUT_S = 60


@dataclass(frozen=True)
class Rig:
    adb: Adb
    deployer: deploy.Deployer
    store: Store
    #: From `assignments.host_key`.
    host: str
    stop: threading.Event

    def begin_run(self, prepared: deploy.Prepared, options: dict[str, object]) -> Run:
        """Returns once its first reading is stored."""
        with assignments.changing(prepared.phone.id):
            run_id = deploy.launch(prepared, self.host, options).run_id
        deadline = time.monotonic() + _FIRST_READING_TIMEOUT_S
        while time.monotonic() < deadline:
            with suppress(NotFound):
                return self.store.run(run_id)
            if self.stop.wait(0.2):
                raise Interrupted
        raise PhoneError("its agent started, but no reading reached the host; restart the host, and see its messages")

    def end_run(self, phone: Phone, presence: Presence, return_s: float, say: Callable[[str], object]) -> None:
        """A phone that has been away for less than `return_s` is waited for."""
        waiting = False
        while True:
            try:
                with assignments.changing(phone.id):
                    deploy.retire(phone)
                    return
            except PhoneGone:
                if presence.away_s >= return_s or self.stop.wait(1):
                    raise
                if not waiting:
                    say("waiting for the phone to come back, to fetch the rest of its run and restore it")
                waiting = True

    def resume(self, prepared: deploy.Prepared, earlier: assignments.Assignment, say: Callable[[str], object]) -> None:
        """The agent that was displaced gets a new run, unless it was another soak's, or its host has gone."""
        if "duration_s" in earlier.options or (earlier.temporary and earlier.host != self.host):
            return
        try:
            with assignments.changing(prepared.phone.id):
                deploy.launch(prepared, earlier.host, earlier.options, temporary=earlier.temporary)
        except HeatsoakError as error:
            say(f"its earlier agent did not start again: {error}")
