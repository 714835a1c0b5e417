"""The documents of soaks and nights. `results/soak.py` and `results/night.py` describe them."""

from __future__ import annotations

import time
from collections.abc import Mapping

from heatsoak.core.records import Run
from heatsoak.results.night import Night, NightCell, NightHeading
from heatsoak.results.soak import CutShort, Ending, KeptLog, SoakRecord
from heatsoak.store import versioned
from heatsoak.store.errors import NotFound
from heatsoak.store.store import Store
from heatsoak_agent.link import endings

RECORD, LOG = "soak", "log"
#: Each night's heading is kept apart from its cells, so that finding a night does not read every night.
_HEADINGS = "nights"
#: A running night that has not been written for this long has lost its process.
_ABANDONED_S = 180.0
#: How the agent's reasons for ending a run begin, for those that are never the planned end.
_AGENT_ENDS: dict[str, CutShort] = {
    endings.BATTERY_LOW: "battery",
    endings.COMMAND_EXITED: "crashes",
    endings.COMMAND_KILLED: "crashes",
    endings.CANNOT_RUN: "failed",
    endings.BENCH_STOPPED: "failed",
    endings.TURNED_AWAY: "failed",
    endings.AGENT_KILLED: "killed",
}
_STOPPED = (endings.STOPPED, endings.STOPPED_BY_HOST)


def record(store: Store, run_id: str) -> SoakRecord | None:
    return versioned.read(store, f"run:{run_id}", RECORD, SoakRecord)


def save_record(store: Store, run_id: str, soak: SoakRecord) -> None:
    versioned.write(store, f"run:{run_id}", RECORD, soak)


def kept_log(store: Store, run_id: str) -> KeptLog:
    return versioned.read(store, f"run:{run_id}", LOG, KeptLog) or KeptLog()


def save_log(store: Store, run_id: str, log: KeptLog) -> None:
    versioned.write(store, f"run:{run_id}", LOG, log)


def ending(run: Run, soak: SoakRecord | None) -> Ending | None:
    """How any run ended, or None while it goes on. An imported log, or a run with no planned length, is complete."""
    if soak and soak.ending:
        return soak.ending
    if run.state == "live":
        return None
    stated = run.meta.get("planned_s")
    planned_s = soak.planned_s if soak else stated if isinstance(stated, (int, float)) else None
    reason = str(run.meta.get("end", ""))
    cause: CutShort | None
    if run.state == "lost":
        cause, reason = "lost", "its phone fell silent"
    elif soak:
        cause, reason = "killed", "the soak that watched it did not see it to its end"
    elif planned_s is not None and reason in _STOPPED:
        cause, reason = "interrupted", "it was stopped before its time was up"
    else:
        cause = agent_cause(reason)
    return Ending(completed=cause is None, cut_short=cause, reason=reason, planned_s=planned_s)


def agent_cause(reason: str) -> CutShort | None:
    return next((cause for start, cause in _AGENT_ENDS.items() if reason.startswith(start)), None)


def save_night(store: Store, night: Night) -> None:
    versioned.write(store, f"night:{night.id}", "night", night)
    versioned.write(store, _HEADINGS, night.id, NightHeading.model_validate(night.model_dump(exclude={"cells"})))


def night_headings(store: Store) -> list[NightHeading]:
    """Newest first. Those that a later release wrote are left out."""
    stored = [each for each in store.documents(_HEADINGS).values() if each["v"] <= NightHeading.VERSION]
    return sorted(map(NightHeading.model_validate, stored), key=lambda heading: -heading.started_at)


def night(store: Store, reference: str) -> Night:
    """By id, or "latest"."""
    if reference == "latest" and (headings := night_headings(store)):
        reference = headings[0].id
    found = versioned.read(store, f"night:{reference}", "night", Night)
    if found is None:
        raise NotFound(f"there is no night {reference!r}; 'heatsoak soak --plan FILE' runs one")
    if found.state == "running" and time.time() - found.updated_at > _ABANDONED_S:
        found.state = "interrupted"
    return found


def planned_cells(store: Store, tags: Mapping[str, str]) -> list[NightCell]:
    """The cells of every night whose runs have, or would have had, all of these tags. Newest night first."""
    wanted = tags.items()
    nights = [one for one in night_headings(store) if any(wanted <= each.items() for each in one.tag_sets)]
    return [cell for one in nights for cell in night(store, one.id).cells if wanted <= cell.tags.items()]
