"""The steps that put the agent on one phone, and take it off again."""

from __future__ import annotations

import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heatsoak.core import wording
from heatsoak.phones import assignments, journal, pushed, tethered, wireless
from heatsoak.phones.adb import Adb
from heatsoak.phones.assignments import Assignment
from heatsoak.phones.bundle import Bundle, cache_file, cached_bundle
from heatsoak.phones.phone import HOME, Phone, PhoneError, PhoneGone
from heatsoak.phones.rescue import rescue_readings
from heatsoak.results.phones import Mode
from heatsoak.store import Store
from heatsoak_agent.doctor.document import Document
from heatsoak_agent.doctor.text import answer_lines
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.sources import frame_counts

_HANDOVER_TIMEOUT_S = 30
_FRAME_STATISTICS = "frame_statistics"

#: Something more to put on a phone before its agent starts. It returns a sentence that says what it did. Its files
#: belong under `HOME`, and its changes are made with `lasting=True`, so that `--stop` and `--remove` undo them.
Extra = Callable[[Phone], str]


@dataclass
class Prepared:
    """A phone that is ready to record. It becomes tethered if `launch` cannot start its agent."""

    phone: Phone
    sent_bytes: int
    #: The report of `heatsoak-agent doctor`.
    doctor: Document
    #: Why the agent cannot run on the phone itself; empty if it can.
    tethered_because: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def mode(self) -> Mode:
        return tethered.LABEL if self.tethered_because else "on the phone"

    def lines(self) -> list[str]:
        """For a terminal, ending with the answers that this phone supports."""
        cause = [f"Tethered because {self.tethered_because}."] if self.tethered_because else []
        findings = [finding["text"] for finding in self.doctor["findings"]]
        return [*("  " + line for line in (*cause, *self.notes, *findings)), *answer_lines(self.doctor)]


class Deployer:
    """Shared by the threads that each deploy to one phone."""

    def __init__(self, adb: Adb, say: Callable[[str], object], bundle: Bundle | None = None) -> None:
        self._adb = adb
        self._say = say
        self._bundle = bundle
        self._building = threading.Lock()

    def prepare(
        self,
        phone: Phone,
        package: str | None = None,
        *,
        over_wifi: bool = False,
        extras: Sequence[Extra] = (),
        progress: Callable[[int, int], object] = lambda _sent, _total: None,
    ) -> Prepared:
        """End the phone's run if it has one, bring its files up to date, and find out what works on it.

        The caller holds `assignments.changing`, and keeps it until `launch` has returned.
        """
        retire(phone)
        try:
            notes = [
                f"Restored {one}, which an earlier run left changed."
                for one in journal.restore(phone, only_abandoned=True)
            ]
        except journal.NotRestored as error:
            notes = [f"An earlier run's change remains: {error}."]
        if over_wifi:
            phone = wireless.over_wifi(self._adb, phone)
            notes.append("It is on Wi-Fi: the cable can be pulled.")
        sent, cause = 0, ""
        try:
            pushed.check_platform(phone)
            sent = pushed.install(phone, self._get_bundle(), progress)
            doctor = pushed.doctor(phone, package)
        except (HeatsoakError, OSError) as failure:
            # If the cause is that the phone has gone, this raises too.
            doctor, cause = tethered.doctor(phone, package), _clause(failure, phone)
        return Prepared(phone, sent, doctor, cause, notes + [extra(phone) for extra in extras])

    def _get_bundle(self) -> Bundle:
        with self._building:
            self._bundle = self._bundle or cached_bundle(self._say)
            return self._bundle


def launch(prepared: Prepared, host: str, options: dict[str, Any], *, temporary: bool = False) -> Assignment:
    """Start a new run. A rack at `host` brings its data in, and runs the agent itself if the phone is tethered."""
    try:
        return _assign(prepared, host, options, temporary)
    except PhoneError as failure:
        # A tethered agent hears no marker, and serves the phone no page.
        if prepared.tethered_because or options.get("start_on_marker") or options.get("bench"):
            raise
        return relaunch_tethered(prepared, _clause(failure, prepared.phone), host, options, temporary=temporary)


def relaunch_tethered(
    prepared: Prepared, cause: str, host: str, options: dict[str, Any], *, temporary: bool = False
) -> Assignment:
    """Give up on the agent on the phone, and start a new run without it."""
    retire(prepared.phone)
    prepared.doctor, prepared.tethered_because = tethered.doctor(prepared.phone, options.get("package")), cause
    return _assign(prepared, host, options, temporary)


def _clause(failure: Exception, phone: Phone) -> str:
    return str(failure).removeprefix(f"{phone.serial}: ")


def _assign(prepared: Prepared, host: str, options: dict[str, Any], temporary: bool) -> Assignment:
    phone = prepared.phone
    assignment = Assignment(
        device_id=phone.id,
        device_name=phone.name,
        serial=phone.serial,
        host=host,
        run_id=uuid.uuid4().hex[:16],
        options={name: value for name, value in options.items() if value is not None},
        tethered=bool(prepared.tethered_because),
        temporary=temporary,
    )
    _note_frame_statistics(phone)
    assignment.save()
    if not assignment.tethered:
        try:
            pushed.start(phone, assignment)
        except BaseException:
            assignments.forget(phone.id)
            raise
    return assignment


def _note_frame_statistics(phone: Phone) -> None:
    """The agent switches them on, and cannot switch them off again if it is killed. Their dump is empty while off."""
    if phone.is_older_than(frame_counts.FIRST_SDK):
        return  # It has none, and would answer with the compositor's whole dump.
    found = phone.run(frame_counts.DUMP)
    if not (found.stdout + found.stderr).strip():
        try:
            with journal.change(phone, _FRAME_STATISTICS, ["true"], frame_counts.SWITCH_OFF, lasting=True):
                pass
        except PhoneGone:
            raise
        except PhoneError:
            pass  # A full phone has no room for the journal, and can still be recorded tethered.


def retire(phone: Phone) -> None:
    """End the phone's run. Raises unless its agent has been seen to be gone."""
    assignments.load(phone.id)  # refuses a newer release's deployment before anything is changed
    supervised = assignments.is_held(assignments.supervising(phone.id))
    pushed.stop(phone, drain=supervised)  # first, while its route to the host is still open
    release(phone.id)
    pushed.discard_open_code(phone)
    with suppress(journal.NotRestored):  # It stays in the journal, and `stop` reports it.
        journal.undo(phone, _FRAME_STATISTICS)


def release(device_id: str) -> None:
    """Have the phone's supervisor let go of it, which ends a tethered run."""
    assignments.forget(device_id)
    try:
        with assignments.supervising(device_id).acquire(timeout=_HANDOVER_TIMEOUT_S):
            pass
    except TimeoutError:
        raise PhoneError("the host that looks after this phone does not let go of it; restart that host") from None


def stop(adb: Adb, phone: Phone) -> list[str]:
    """Leave the phone as it was found, but for the files that make the next deploy quick. Says what was done."""
    with _stopped(adb, phone) as done:
        return done


def remove(adb: Adb, phone: Phone, store: Store) -> list[str]:
    with _stopped(adb, phone) as done:
        if count := rescue_readings(phone, store):
            done.append(f"stored {wording.counted(count, 'unsent reading')} in {store.location}")
        phone.delete(HOME)
        shutil.rmtree(assignments.tether_state(phone.id), ignore_errors=True)
        done.append(f"removed {HOME}")
        return done


@contextmanager
def _stopped(adb: Adb, phone: Phone) -> Iterator[list[str]]:
    """Wi-Fi is turned off after the block, since it may be the only way to the phone."""
    with assignments.changing(phone.id):
        assignment = assignments.load(phone.id)
        running_here = assignment and assignment.tethered and assignments.is_held(assignments.supervising(phone.id))
        running = running_here or pushed.status(phone) == "running"
        retire(phone)
        if running or assignment:
            phone.unreverse(pushed.UPLINK_PORT)  # in case its host was killed
        done = ["stopped the agent" if running else "no agent was running"]
        done += [f"restored {name}" for name in journal.restore(phone)]
        on_wifi = wireless.opened_by_heatsoak(phone)
        yield done
        if on_wifi:
            unconfirmed = "asked it to turn adb over Wi-Fi off, and got no answer (a reboot also turns it off)"
            done.append("turned adb over Wi-Fi off" if wireless.close(adb, phone) else unconfirmed)


def bundle_at(path: Path, say: Callable[[str], object]) -> Bundle:
    """The bundle in that file, which is built first if there is none."""
    if path.exists():
        return Bundle.load(path)
    if not path.parent.is_dir():
        raise HeatsoakError(f"{path.parent}: no such folder")
    bundle = cached_bundle(say)
    Path(shutil.copyfile(cache_file(), path.with_name(path.name + ".part"))).replace(path)
    say(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB).")
    return bundle
