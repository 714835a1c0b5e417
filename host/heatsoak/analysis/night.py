"""The runs that a gate is asked to judge, and those that a plan expected and that never took place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from heatsoak.analysis.selection import Judged, judged, select, tags_of
from heatsoak.core.records import Run
from heatsoak.results.night import NightCell
from heatsoak.results.soak import NIGHT_TAG
from heatsoak.store import NotFound, Store, soaks


@dataclass(frozen=True)
class UnderTest:
    #: Newest first.
    runs: list[Judged]
    absent: list[NightCell]


def under_test(store: Store, references: Sequence[str]) -> UnderTest:
    runs: dict[str, Run] = {}
    planned: list[NightCell] = []
    named = set()
    for reference in references:
        tags = tags_of(store, reference)
        cells = soaks.planned_cells(store, tags) if tags else []
        planned += [cell for cell in cells if cell not in planned]
        try:
            chosen = select(store, reference)
        except NotFound:
            if not cells:
                raise
            chosen = []
        runs |= {run.id: run for run in chosen}
        named |= {run.id for run in chosen if tags is None}
    newest_first = sorted(runs.values(), key=lambda run: (run.started_at, run.id), reverse=True)
    found = [
        one for run in newest_first if (one := judged(store, run)).run.id in named or not _was_repeated(one, planned)
    ]
    return UnderTest(found, _absent(planned, found))


def _was_repeated(one: Judged, planned: list[NightCell]) -> bool:
    """A night that is resumed runs an interrupted cell again. What the app did wrong the first time still counts."""
    ending = one.summary.ending
    if not ending or ending.completed or one.summary.failures or NIGHT_TAG not in one.run.tags:
        return False
    own_night = [cell for cell in planned if cell.tags.get(NIGHT_TAG) == one.run.tags[NIGHT_TAG]]
    return bool(own_night) and all(cell.run != one.run.id for cell in own_night)


def _absent(planned: list[NightCell], runs: list[Judged]) -> list[NightCell]:
    """`planned` has the newest night first. A cell that a later night made up for is not absent."""
    stored = {one.run.id for one in runs}
    newest: dict[tuple[str, str, str, int], NightCell] = {}
    for cell in planned:
        key = (cell.device or cell.serial, cell.scene, cell.variant, cell.repeat)
        if key not in newest or cell.run in stored:
            newest[key] = cell
    return [cell for cell in newest.values() if cell.run not in stored]


def why_absent(cell: NightCell) -> str:
    """A clause."""
    if cell.run:
        return f"its run {cell.run} is no longer in the store, or has other tags"
    return cell.why or (
        "the night has not reached it" if cell.state in ("waiting", "cooling", "running") else "it made no run"
    )
