"""Takes captures at the right moments of a live run, imports them, and marks the stretches that they disturbed."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from heatsoak.captures.alignment import NoAlignment
from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.records import Event, Run
from heatsoak.importers.streamline import IMPORTER
from heatsoak.phones.gatord import triggers
from heatsoak.phones.gatord.plan import CapturePlan
from heatsoak.phones.gatord.process import Gatord
from heatsoak.phones.phone import Phone
from heatsoak.store import NotFound, Store
from heatsoak_agent.errors import HeatsoakError

_POLL_S = 1.0
#: The store's newest reading is a little behind the phone.
_LAG_S = 3.0


@contextmanager
def prepared(phone: Phone, package: str | None, plan: CapturePlan) -> Iterator[Taker]:
    """Raises at once if a capture could not be taken. Nothing of gatord stays on the phone after the block."""
    if not package:
        raise HeatsoakError("gatord profiles one app: name it with --package")
    gatord = Gatord(phone, package, plan)
    with gatord.installed():
        plan.folder.mkdir(parents=True, exist_ok=True)
        if not os.access(plan.folder, os.W_OK):
            raise HeatsoakError(f"cannot write captures to {plan.folder}")
        yield Taker(gatord, plan, phone.id)


class Taker:
    def __init__(self, gatord: Gatord, plan: CapturePlan, device_id: str) -> None:
        self._gatord = gatord
        self._plan = plan
        self._device_id = device_id
        self._undisturbed_from_s = 0.0

    def follow(
        self, store: Store, run_id: str, stop: threading.Event, say: Callable[[str], object] = print
    ) -> list[Imported]:
        """Returns when every trigger is dealt with, the run ends or `stop` is set. A failure is only reported."""
        waiting, taken = list(self._plan.triggers), []
        while waiting and not stop.is_set():
            try:
                run = store.run(run_id)
            except NotFound:  # its first batch is still on the way
                stop.wait(_POLL_S)
                continue
            if run.state == "finished":
                break
            recent = self._recent(store, run)
            verdicts = {one: triggers.verdict(one, recent, self._plan.duration_s) for one in waiting}
            trigger = next((one for one, verdict in verdicts.items() if verdict != "wait"), None)
            if trigger is None:
                stop.wait(_POLL_S)
                continue
            waiting.remove(trigger)
            if verdicts[trigger] == "missed":
                say(f"No '{trigger}' capture: that moment has passed.")
            elif imported := self._try(store, run_id, trigger, say):
                taken.append(imported)
        for trigger in waiting:
            say(f"No '{trigger}' capture: that moment never came.")
        return taken

    def take(self, store: Store, run_id: str | None, trigger: str = "now") -> Imported:
        """One capture, now. With no run, it is placed only if a stored one turns out to fit."""
        path = self._free_path(trigger)
        options = ImportOptions(run=run_id, name=path.stem, tags={"trigger": trigger})
        if run_id is None:
            warnings, from_s = self._gatord.record(path), 0.0
            options = replace(options, device=self._device_id)
        else:
            with self._excluding(store, run_id, trigger) as from_s:
                warnings = self._gatord.record(path)
            store.add_events(run_id, [Event(self._undisturbed_from_s, "warning", text) for text in warnings])
        try:
            imported = IMPORTER.load(path, store, options)
        except NoAlignment:
            # A tethered agent and an old gatord share no clock; but we saw when gatord started.
            options = replace(options, offset_s=from_s, offset_source="the time at which gatord was started")
            imported = IMPORTER.load(path, store, options)
            warnings.append("The capture may be placed some seconds early.")
        warnings += [*self._gatord.caveats, f"The capture itself is in {path}."]
        return Imported(imported.run, [*imported.warnings, *warnings])

    def _try(self, store: Store, run_id: str, trigger: str, say: Callable[[str], object]) -> Imported | None:
        say(f"Taking the '{trigger}' capture ({self._plan.duration_s} s).")
        try:
            return self.take(store, run_id, trigger)
        except (HeatsoakError, OSError) as error:
            say(failure := f"The '{trigger}' capture failed: {error}")
            store.add_events(run_id, [Event(store.run(run_id).duration_s, "warning", failure)])
            return None

    @contextmanager
    def _excluding(self, store: Store, run_id: str, trigger: str) -> Iterator[float]:
        """Profiling and copying load the phone, whether or not a capture comes of it."""
        from_s, began = store.run(run_id).duration_s, time.monotonic()
        try:
            yield from_s
        finally:
            self._undisturbed_from_s = from_s + time.monotonic() - began + _LAG_S
            text = f"a Streamline capture ({trigger})"
            store.add_events(run_id, [Event(from_s, "excluded", text, self._undisturbed_from_s)])

    def _recent(self, store: Store, run: Run) -> triggers.Recent:
        columns = store.read(run.id, triggers.SERIES, run.duration_s - triggers.HISTORY_S)
        history = store.overview(run.id, ["temp_c"], None, None, 50).get("temp_c")
        coldest_c = float(history.low.min()) if history else None
        return triggers.Recent(run.duration_s, columns, coldest_c, self._undisturbed_from_s)

    def _free_path(self, trigger: str) -> Path:
        stem = f"{trigger}-{time.strftime('%Y%m%d-%H%M%S')}-{self._device_id[:4]}"
        paths = (self._plan.folder / (f"{stem}-{copy}.apc" if copy else f"{stem}.apc") for copy in count())
        return next(path for path in paths if not path.exists())
