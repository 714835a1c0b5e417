"""For `heatsoak up`: deploy to each phone as it is plugged in."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from heatsoak.phones import assignments, deploy, pushed
from heatsoak.phones.adb import Adb
from heatsoak.phones.phone import Phone, PhoneError, PhoneGone
from heatsoak_agent.errors import HeatsoakError

_LOOK_S = 1.0
_LOOK_WITHOUT_ADB_S = 30.0
#: A phone that was away for less is not new: adbd restarts when its USB mode changes, and on `deploy --stop`.
_AWAY_S = 15.0


class Adoption(threading.Thread):
    def __init__(self, host: str, say: Callable[[str], object]) -> None:
        super().__init__(name="adoption", daemon=True)
        self._host = host
        self._say = say
        self._adb = Adb()
        self._deployer = deploy.Deployer(self._adb, say)
        self._seen_at: dict[str, float] = {}
        self._problems: set[str] = set()
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._launching: list[threading.Thread] = []
        #: How many phones adb has, usable or not.
        self.phones = 0
        self._has_adb = self._look()

    def close(self) -> None:
        """Waits for agents that are being started, so that the rack can stop them. Other deploys are abandoned."""
        with self._lock:
            self._closed.set()
        for thread in self._launching:
            thread.join()

    def run(self) -> None:
        while not self._closed.wait(_LOOK_S if self._has_adb else _LOOK_WITHOUT_ADB_S):
            self._has_adb = self._look()

    def _look(self) -> bool:
        try:
            found = self._adb.phones()
        except PhoneError:
            self.phones = 0
            return False
        self.phones = len(found)
        problems = {str(error) for error in found if isinstance(error, PhoneError)}
        for problem in sorted(problems - self._problems):
            self._say(problem)
        self._problems = problems
        now = time.monotonic()
        for phone in found:
            if isinstance(phone, Phone):
                is_new = now - self._seen_at.get(phone.id, -_AWAY_S) >= _AWAY_S
                self._seen_at[phone.id] = now
                if is_new:
                    threading.Thread(target=self._adopt, args=(phone,), daemon=True).start()
        return True

    def _adopt(self, phone: Phone) -> None:
        try:
            with suppress(TimeoutError), assignments.changing(phone.id).acquire(blocking=False):
                if self._is_taken(phone):
                    return
                self._say(f"{phone.name}: deploying")
                prepared = self._deployer.prepare(phone)
                with self._lock:
                    if self._closed.is_set():
                        return
                    self._launching = [threading.current_thread(), *filter(threading.Thread.is_alive, self._launching)]
                deploy.launch(prepared, self._host, {}, temporary=True)
                cause = f" ({prepared.tethered_because})" if prepared.tethered_because else ""
                self._say(f"{phone.name}: recording, {prepared.mode}{cause}")
        except PhoneGone:
            self._seen_at.pop(phone.id, None)  # try again as soon as it is back
        except (HeatsoakError, OSError) as error:
            self._say(str(error))

    def _is_taken(self, phone: Phone) -> bool:
        assignment = assignments.load(phone.id)
        if assignments.is_held(assignments.soaking(phone.id)):
            return True
        if assignment is None:
            return False
        if assignment.host != self._host:
            return assignments.is_held(assignments.supervising(phone.id))
        return assignment.tethered or pushed.status(phone) != "ended"
