"""The documents of soaks and nights. `results/soak.py` and `results/night.py` describe them."""

from __future__ import annotations

import time
from collections.abc import Mapping

from heatsoak.results.night import Night, NightCell, NightHeading
from heatsoak.results.soak import KeptLog, SoakRecord
from heatsoak.store import versioned
from heatsoak.store.errors import NotFound
from heatsoak.store.store import Store

RECORD, LOG = "soak", "log"
#: Each night's heading is kept apart from its cells, so that finding a night does not read every night.
_HEADINGS = "nights"
#: A running night that has not been written for this long has lost its process.
_ABANDONED_S = 180.0


def record(store: Store, run_id: str) -> SoakRecord | None:
    return versioned.read(store, f"run:{run_id}", RECORD, SoakRecord)


def save_record(store: Store, run_id: str, soak: SoakRecord) -> None:
    versioned.write(store, f"run:{run_id}", RECORD, soak)


def kept_log(store: Store, run_id: str) -> KeptLog:
    return versioned.read(store, f"run:{run_id}", LOG, KeptLog) or KeptLog()


def save_log(store: Store, run_id: str, log: KeptLog) -> None:
    versioned.write(store, f"run:{run_id}", LOG, log)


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
