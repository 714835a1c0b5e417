"""Placing a stored capture in a run, or moving it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.captures.placing import place
from heatsoak.captures.storing import move_capture, stored_clues
from heatsoak.core.import_request import OFFSET_NEEDS_RUN, Imported, ImportOptions
from heatsoak.core.records import Run
from heatsoak.nx.statistics import save_statistics, statistics_of
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.store import Store


def place_capture(store: Store, capture: Run, run: str | None, offset_s: float | None) -> Imported:
    """With no `run`, an offset moves it within its run, and otherwise its clocks must fit a stored run."""
    if capture.kind != "capture":
        raise HeatsoakError(f"{capture.id} is a run; only a capture can be placed")
    if run is None and offset_s is not None and (run := capture.parent) is None:
        raise HeatsoakError(OFFSET_NEEDS_RUN)
    if "format" not in capture.meta and statistics_of(store, capture):
        return _attach_statistics(store, capture, run, offset_s)
    placement = place(stored_clues(store, capture), store, ImportOptions(run=run, offset_s=offset_s))
    if placement.run is None:
        raise HeatsoakError(f"capture {capture.id} was left where it is: {placement.why_not}; name its run with --run")
    return move_capture(store, capture, placement)


def _attach_statistics(store: Store, capture: Run, run: str | None, offset_s: float | None) -> Imported:
    """NX statistics have no times, so they become a part of the run."""
    if run is None or offset_s is not None:
        raise HeatsoakError("an NX statistics capture holds no times: give --run, and no --offset-s")
    target = store.run(run)
    if target.id == capture.id:
        raise HeatsoakError(f"{capture.id} is the capture itself; --run names the run to place it in")
    for statistics in statistics_of(store, capture):
        save_statistics(store, target.id, statistics)
    store.delete_run(capture.id)
    return Imported(target, [f"Its statistics are now a part of run {target.id}."], attached=True)
