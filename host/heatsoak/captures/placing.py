"""Finds the run that a capture belongs to, and its place there: by clock, else by markers, else by correlation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from heatsoak.captures.alignment import Alignment, NoAlignment
from heatsoak.captures.by_clock import by_clock
from heatsoak.captures.by_markers import by_markers
from heatsoak.core.import_request import ImportOptions
from heatsoak.core.records import Column, Event, Run, StartClocks
from heatsoak.core.wording import duration, listed
from heatsoak.counters.gator import family
from heatsoak.store.query import RunQuery
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.store import Store

#: A live run's newest readings may still be on the phone.
_UPLOAD_LAG_S = 120
#: Runs further than this from the capture by the wall clock are not looked at.
_SEARCH_MARGIN_S = 86_400
_USUAL_LONGEST_RUN_S = 7 * 86_400


@dataclass(frozen=True)
class Clues:
    """What a capture is placed by, whether it is being read or is already stored."""

    duration_s: float
    clocks: StartClocks | None
    gpu: str | None
    markers: Sequence[Event]
    #: The series that it shares with runs.
    signals: Mapping[str, Column]


@dataclass(frozen=True)
class Placement:
    run: Run | None = None
    alignment: Alignment | None = None
    notes: list[str] = field(default_factory=list)
    #: A clause that says why there is no run.
    why_not: str = ""


def place(capture: Clues, store: Store, options: ImportOptions) -> Placement:
    """A run that the user named must fit. With none named and none that fits, the capture stays unplaced."""
    if options.run is None:
        return _search(capture, store, options.device)
    run = store.run(options.run)
    if run.kind == "capture":
        raise HeatsoakError(f"{run.id} is itself a capture; --run names the run to place this one in")
    if options.offset_s is not None:
        return _as_told(capture, store, run, options.offset_s, options.offset_source)
    try:
        return Placement(run, _by_evidence(capture, store, run))
    except NoAlignment as why:
        raise NoAlignment(
            f"not aligned with run {run.id}: {why}; if you know where it starts, give --offset-s"
        ) from None


def _by_evidence(capture: Clues, store: Store, run: Run) -> Alignment:
    if alignment := _by_shared_clock(capture, store, run):
        return alignment
    try:
        return _within(run, capture, by_markers(capture.markers, store.events(run.id, ["marker", "advice"])))
    except NoAlignment as error:
        about_markers = error
    from heatsoak.captures.by_correlation import SHARED, by_correlation  # scipy.signal takes a second to load

    try:
        return by_correlation(capture.signals, store.read(run.id, {one.in_run for one in SHARED}), capture.duration_s)
    except NoAlignment as about_signals:
        raise NoAlignment(f"they share no clock, {about_markers}, and {about_signals}") from None


def _by_shared_clock(capture: Clues, store: Store, run: Run) -> Alignment | None:
    """None if either has no clocks. Raises if the capture cannot be from this run."""
    in_run = run.gpu_facts.get("product")
    if capture.gpu and in_run and family(in_run) != family(capture.gpu):
        raise NoAlignment(f"it is from another phone, with a {capture.gpu} and not a {in_run}")
    if capture.clocks is None or not (pairs := store.clock_pairs(run.id)):
        return None
    return _within(run, capture, by_clock(capture.clocks, capture.duration_s, pairs))


def _within(run: Run, capture: Clues, alignment: Alignment) -> Alignment:
    if alignment.offset_s + capture.duration_s < 0:
        raise NoAlignment(f"it starts {duration(-alignment.offset_s)} before the run, and ends before it too")
    if alignment.offset_s > run.duration_s + (_UPLOAD_LAG_S if run.state == "live" else 0):
        raise NoAlignment(f"it starts {duration(alignment.offset_s - run.duration_s)} after the run's end")
    return alignment


def _as_told(capture: Clues, store: Store, run: Run, offset_s: float, source: str) -> Placement:
    try:
        told = _within(run, capture, Alignment(offset_s, "offset", None, source))
    except NoAlignment as why:
        raise HeatsoakError(f"with --offset-s {offset_s:g}, {why}") from None
    try:
        clock = _by_shared_clock(capture, store, run)
    except NoAlignment as why:
        return Placement(run, told, [f"The capture was placed as told, but {why}."])
    if clock and abs(clock.offset_s - offset_s) > (clock.uncertainty_s or 0) + 0.001:
        return Placement(run, told, [f"The capture was placed as told, but its clock says {clock.offset_s:.3f} s."])
    return Placement(run, told)


def _fitting(capture: Clues, store: Store, among: RunQuery, wall_s: float) -> list[tuple[Run, Alignment]]:
    found = []
    for run in store.each_run(among):
        into_s = wall_s - run.started_at - run.meta.get("clock_error_s", 0)
        if wall_s and not -_SEARCH_MARGIN_S <= into_s <= run.duration_s + _SEARCH_MARGIN_S:
            continue
        with suppress(NoAlignment):
            if alignment := _by_shared_clock(capture, store, run):
                found.append((run, alignment))
    return found


def _search(capture: Clues, store: Store, device: str | None) -> Placement:
    if capture.clocks is None:
        return Placement(why_not="it has no clock to find its run by")
    wall_s = (capture.clocks.wall_ns or 0) / 1e9
    nearby = RunQuery(kinds=("agent",), since=wall_s - _USUAL_LONGEST_RUN_S, before=wall_s + _SEARCH_MARGIN_S)
    # A run whose device had the wrong date is dated by the host, so it may be anywhere in the store.
    found = _fitting(capture, store, nearby, wall_s) or _fitting(capture, store, RunQuery(kinds=("agent",)), wall_s)
    if device:
        named = {device, *(one.id for one in store.devices() if one.name == device)}
        found = [(run, alignment) for run, alignment in found if run.device in named]
    if not found:
        return Placement(why_not="no stored run covers its time on the same phone and boot")
    if len({run.device for run, _ in found}) > 1:
        return Placement(
            why_not=f"its clocks fit the runs {listed([run.id for run, _ in found])}, of different devices"
        )

    def overlap_s(candidate: tuple[Run, Alignment]) -> float:
        run, alignment = candidate
        return min(alignment.offset_s + capture.duration_s, run.duration_s) - max(alignment.offset_s, 0)

    return Placement(*max(found, key=overlap_s))
