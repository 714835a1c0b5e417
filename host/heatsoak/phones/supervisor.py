"""Looks after one phone for as long as it is assigned to this host."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from filelock import BaseFileLock

from heatsoak.phones import assignments, journal, pushed, tethered
from heatsoak.phones.adb import Adb
from heatsoak.phones.assignments import Assignment
from heatsoak.phones.bundle import cached_bundle
from heatsoak.phones.host_token import HostToken
from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak.phones.relay import Relay
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.running.loop import BATCH_S, QUIET_BATCHES_PER_REQUEST

#: Asking a phone starts processes on it, so it is asked only when its agent falls silent.
_SILENCE_S = QUIET_BATCHES_PER_REQUEST * BATCH_S + 1
_RETRY_S = 1.0
_MAX_RETRY_S = 120.0
_MAX_RECHECK_S = 15.0
_STOP_IT = "'heatsoak deploy --stop' stops it"


class Supervisor(threading.Thread):
    """Restores the phone's forwarded port after a reconnect, and restarts its agent into the same run."""

    def __init__(
        self, assignment: Assignment, claim: BaseFileLock, adb: Adb, relay: Relay, say: Callable[[str], object]
    ) -> None:
        super().__init__(name=f"supervisor {assignment.device_id}", daemon=True)
        self.assignment = assignment
        self._claim = claim
        self._adb = adb
        self._relay = relay
        self._say = say
        self._dismissed = threading.Event()
        self._paused = threading.Event()
        self._trouble = ""

    def dismiss(self) -> None:
        """The assignment is over. This ends a tethered run."""
        self._dismissed.set()

    def leave(self) -> None:
        """The host is stopping. Unless the run is temporary it waits for the next host, spooling or paused."""
        assignment = self.assignment
        if not assignment.temporary:
            self._paused.set()
        elif not assignment.tethered:
            try:
                with assignments.changing(assignment.device_id):
                    if self._is_assigned():
                        pushed.stop(self._adb.find(assignment.device_id, assignment.serial))
                        assignments.forget(assignment.device_id)
            except HeatsoakError as error:
                self._say(f"{assignment.device_name}: its agent may still be running ({error}); {_STOP_IT}")
        self.dismiss()
        self.join()

    def run(self) -> None:
        host_token = HostToken(self.assignment, self._relay.host, self._say)
        self._relay.admit(self.assignment.device_id, self.assignment.token, host_token)
        try:
            self._keep()
        finally:
            self._relay.dismiss(self.assignment.device_id)
            if not self.assignment.tethered:
                with suppress(PhoneError):
                    self._adb.find(self.assignment.device_id, self.assignment.serial).unreverse(pushed.UPLINK_PORT)
            with suppress(HeatsoakError, OSError):
                if not self._is_assigned():
                    host_token.revoke()
            self._claim.release()

    def _keep(self) -> None:
        delay_s = 0.0
        while not self._dismissed.wait(delay_s):
            silent_s = time.monotonic() - self._relay.heard_at(self.assignment.device_id)
            if silent_s < _SILENCE_S and not self.assignment.tethered:
                delay_s = _RETRY_S
                continue
            try:
                if not (self._record_tethered() if self.assignment.tethered else self._tend()):
                    return
                delay_s = min(delay_s * 2 or _RETRY_S, _MAX_RECHECK_S)
            except PhoneGone as error:
                self._report(f"{error}; its run carries on when it is back")
                delay_s = _RETRY_S
            except (HeatsoakError, OSError) as error:
                self._report(str(error))
                delay_s = min(delay_s * 2 or _RETRY_S, _MAX_RETRY_S)

    def _tend(self) -> bool:
        """Whether the run goes on."""
        phone = self._adb.find(self.assignment.device_id, self.assignment.serial)
        if phone.reversed_ports().get(pushed.UPLINK_PORT) != self._relay.port:
            phone.reverse(pushed.UPLINK_PORT, self._relay.port)
        self._report("")
        try:
            changing = assignments.changing(phone.id).acquire(blocking=False)
        except TimeoutError:
            return True
        with changing:
            if not self._is_assigned():
                return False
            status = pushed.status(phone)
            if status != "ended" and not pushed.is_safe_to_run(phone):
                self._reinstall(phone)
            elif status == "killed":
                pushed.restart(phone, self.assignment)
                self._say(f"{self.assignment.device_name}: its agent was killed; restarted it in the same run")
            elif status == "ended":
                journal.restore(phone, only_abandoned=True)
                assignments.forget(phone.id)
            return status != "ended"

    def _reinstall(self, phone: Phone) -> None:
        """An agent that an earlier release deployed runs from files that any app can rewrite."""
        try:
            bundle = cached_bundle(self._say)
        except HeatsoakError as error:
            raise PhoneError(f"its agent's files are open to other apps; deploy to it again ({error})") from error
        pushed.kill(phone)
        pushed.install(phone, bundle, lambda _sent, _total: None)
        pushed.restart(phone, self.assignment)
        self._say(f"{self.assignment.device_name}: its agent's files were open to other apps; replaced them")

    def _record_tethered(self) -> bool:
        phone = self._adb.find(self.assignment.device_id, self.assignment.serial)
        if not self._is_assigned():
            return False
        self._report("")
        tethered.record(phone, self.assignment, self._relay.port, self._dismissed, self._paused)
        # Nobody assigns the phone anew until this supervisor has let go.
        if self._is_assigned():
            assignments.forget(phone.id)
        journal.restore(phone, only_abandoned=True)
        return False

    def _is_assigned(self) -> bool:
        return assignments.load(self.assignment.device_id) == self.assignment

    def _report(self, trouble: str) -> None:
        """Say each change once."""
        if trouble != self._trouble and not self._dismissed.is_set():
            self._say(f"{self.assignment.device_name}: {trouble or 'it is back'}")
        self._trouble = trouble
