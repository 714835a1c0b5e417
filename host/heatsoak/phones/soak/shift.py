"""One phone's part of a night: each of its runs in turn. A run that fails costs only itself."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal, Protocol

from heatsoak.phones import assignments, deploy
from heatsoak.phones.phone import RESTORE_LATER, Phone, PhoneError, PhoneGone
from heatsoak.phones.soak import Interrupted
from heatsoak.phones.soak.judging import judge
from heatsoak.phones.soak.plan import Plan
from heatsoak.phones.soak.progress import NightProgress
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.phones.soak.rig import Rig
from heatsoak.phones.soak.session import Job, Session
from heatsoak.results.night import NightCell
from heatsoak.results.soak import BUILD_TAG, VARIANT_TAG
from heatsoak.store import soaks
from heatsoak_agent.errors import HeatsoakError, internal_error
from heatsoak_agent.link.wire import MAX_NAME_CHARS

_COOL_AND_HOT = ("cold", "throttled")


class Audience(Protocol):
    """Called from each phone's thread."""

    def say(self, line: str) -> None: ...
    def alert(self, cell: NightCell, kind: Literal["crash", "lost"], text: str) -> None: ...
    def run_ended(self, cell: NightCell, error: HeatsoakError | None) -> None: ...
    def phone_ended(self, cells: list[NightCell]) -> None: ...


class Shift:
    def __init__(self, rig: Rig, plan: Plan, progress: NightProgress, phone: Phone, audience: Audience) -> None:
        self._rig = rig
        self._plan = plan
        self._progress = progress
        self._phone = phone
        self._audience = audience
        self._cells = [cell for cell in progress.night.cells if cell.device == phone.id]
        self._prepared: deploy.Prepared | None = None
        #: Whether the phone is to be deployed to afresh, as after anything went wrong.
        self._in_doubt = True
        self._lost = False

    def run(self) -> None:
        waiting = [cell for cell in self._cells if cell.state == "waiting"]
        try:
            lock = assignments.soaking(self._phone.id).acquire(blocking=False)
        except TimeoutError:
            for cell in waiting:
                self._end(cell, None, PhoneError(assignments.IN_USE))
        else:
            with lock:
                self._run_all(waiting)
        self._audience.phone_ended(self._cells)

    def _run_all(self, cells: list[NightCell]) -> None:
        displaced = None
        with suppress(HeatsoakError):  # deploying reports it
            displaced = assignments.load(self._phone.id)
        for cell in cells:
            if not self._rig.stop.is_set():
                self._run(cell)
        if displaced and self._prepared and not self._lost:
            self._rig.resume(self._prepared, displaced, lambda line: self._audience.say(f"{self._phone.name}: {line}"))

    def _run(self, cell: NightCell) -> None:
        recipe, say = self._recipe(cell), self._speaker(cell)
        session = None
        error: HeatsoakError | None = None
        try:
            self._set(cell, "cooling", None)
            prepared = self._deploy(recipe, say)
            session = Session(
                self._rig, prepared, self._job(cell), say, lambda kind, text: self._alert(cell, kind, text)
            )
            session.run(lambda run_id: self._set(cell, "running", run_id))
        except Interrupted:
            self._set(cell, "waiting", None)
            return
        except PhoneGone as gone:
            error = PhoneGone(f"{gone}. {RESTORE_LATER}")
            self._alert(cell, "lost", f"{gone}.")
        except HeatsoakError as failure:
            error = failure
        except Exception as failure:  # the rest of the night is worth more than a traceback
            error = HeatsoakError(internal_error(failure))
        self._end(cell, session.run_id if session else None, error)
        self._in_doubt = cell.state not in ("done", "failed") or error is not None

    def _deploy(self, recipe: Recipe, say: Callable[[str], object]) -> deploy.Prepared:
        phone = self._find(recipe, say)
        if self._prepared and not self._in_doubt and self._prepared.phone.serial == phone.serial:
            self._prepared = replace(self._prepared, phone=phone)
            return self._prepared
        with assignments.changing(phone.id):
            prepared = self._rig.deployer.prepare(phone, recipe.package, over_wifi=self._plan.wireless)
        for note in prepared.notes:
            say(note)
        if prepared.tethered_because and not self._prepared:
            say(f"{prepared.mode}: {prepared.tethered_because}")
        self._prepared, self._phone = prepared, prepared.phone
        return prepared

    def _find(self, recipe: Recipe, say: Callable[[str], object]) -> Phone:
        """A phone that has gone is waited for once. Its later runs only look for it."""
        deadline = time.monotonic() + (0 if self._lost else recipe.return_s)
        waiting = False
        while True:
            try:
                phone = self._rig.adb.find(self._phone.id, self._phone.serial)
                self._lost = False
                return phone
            except PhoneGone:
                if time.monotonic() >= deadline:
                    raise
            if not waiting:
                say("waiting for the phone to come back")
            waiting = True
            if self._rig.stop.wait(1):
                raise Interrupted

    def _job(self, cell: NightCell) -> Job:
        recipe, captures = self._recipe(cell), self._plan.captures
        cool_and_hot = self._plan.cool_and_hot and cell.repeat == 1 and bool(recipe.package)
        if cool_and_hot or not recipe.package:
            captures = replace(
                captures, triggers=tuple(dict.fromkeys((*_COOL_AND_HOT, *captures.triggers))) if recipe.package else ()
            )
        parts = (cell.scene, cell.tags.get(VARIANT_TAG), cell.tags.get(BUILD_TAG), cell.phone)
        made = re.sub(r"[\s=,]+", "-", "-".join(filter(None, parts))) + f"-{cell.repeat}" * (self._plan.repeats > 1)
        return Job(recipe, recipe.name or made[:MAX_NAME_CHARS], cell.tags, captures, cool_and_hot)

    def _recipe(self, cell: NightCell) -> Recipe:
        return self._plan.recipes[cell.scene, cell.variant]

    def _speaker(self, cell: NightCell) -> Callable[[str], None]:
        who = cell.title if self._plan.from_file else cell.phone
        return lambda line: self._audience.say(f"{who}: {line}")

    def _set(self, cell: NightCell, state: Literal["waiting", "cooling", "running"], run_id: str | None) -> None:
        with self._progress.changing(cell):
            cell.state, cell.run = state, run_id

    def _alert(self, cell: NightCell, kind: Literal["crash", "lost"], text: str) -> None:
        if kind != "lost" or not self._lost:
            self._audience.alert(cell, kind, text)
        self._lost |= kind == "lost"

    def _end(self, cell: NightCell, run_id: str | None, error: HeatsoakError | None) -> None:
        ended = cell.model_copy(update={"state": "missing", "why": str(error)})
        if run_id:
            try:
                ended = judge(self._rig.store, cell, self._recipe(cell), run_id)
                record = soaks.record(self._rig.store, run_id)
                if record and record.ending and record.ending.cut_short == "lost":
                    self._alert(cell, "lost", f"Its run was cut short: {record.ending.reason}.")
                self._lost = isinstance(error, PhoneGone)
            except HeatsoakError as failure:
                ended.state, ended.why = "invalid", f"its run cannot be read: {failure}"
        with self._progress.changing(cell):
            for name, value in ended:
                setattr(cell, name, value)
        self._audience.run_ended(cell, error)
