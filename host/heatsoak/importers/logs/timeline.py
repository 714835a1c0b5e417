"""A log's times made into one rising axis: midnight, restarts, rows out of order, and rows that share a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heatsoak.core.records import Event, Floats
from heatsoak.core.wording import counted
from heatsoak.importers.logs.dates import DAY_S
from heatsoak.importers.logs.table import Table, quoted
from heatsoak.importers.logs.time_column import TimeColumn
from heatsoak_agent.errors import HeatsoakError

#: A step back of more rows than this is a restart; a smaller one is rows written out of order.
RESTART_STEPS = 5
#: Nothing says how long a restarted logger was stopped. This is long enough to be drawn as a gap.
RESTART_GAP_STEPS = 30
#: A board with no battery starts in the past, and jumps ahead when it finds a time server.
CLOCK_SET_S = 30 * DAY_S
#: The store keeps times to a microsecond.
TICK_S = 1e-6
LONGEST_S = 366 * DAY_S


@dataclass(frozen=True)
class Timeline:
    #: The rows that have a time, in time order.
    rows: NDArray[np.intp]
    t_s: Floats
    #: The column's own reading at `t_s` = 0.
    origin: float
    restarts: list[Event]


def timeline(time: TimeColumn, table: Table, notes: list[str]) -> Timeline:
    timed = np.isfinite(time.seconds)
    if not timed.all():
        first = np.flatnonzero(~timed)[0]
        example = f"{table.place(first)}: {quoted(time.fields[0].texts([first])[0])}"
        notes.append(f"Skipped {counted(int((~timed).sum()), 'row')} with no time, first at {example}.")
    rows = np.flatnonzero(timed)
    rows = rows[~_strays(time.seconds[rows], table, rows, notes)]
    steps = np.diff(time.seconds[rows])
    if (steps < 0).sum() > (steps > 0).sum():
        rows = rows[::-1]
        notes.append("The newest row comes first; the order was reversed.")
    seconds = time.seconds[rows]
    seconds = _past_midnight(seconds) if time.time_of_day else seconds
    t_s, restarts = _past_restarts(seconds - seconds[0])
    if len(restarts):
        notes.append(
            f"Time goes back or leaps {counted(len(restarts), 'time')}, first at {table.place(rows[restarts[0]])}. "
            "Each later stretch is placed after a gap, whose true length is not known."
        )
    start = t_s.min()
    gaps = [Event(float(t_s[n - 1] - start), "gap", "the log's time restarts", float(t_s[n] - start)) for n in restarts]
    if (np.diff(t_s) < 0).any():
        notes.append("Some rows were out of order; they were sorted by time.")
    if t_s.max() - start > LONGEST_S:
        raise HeatsoakError(f"its times span more than a year, read as {time.reading}; see --column t_s=COLUMN:UNIT")
    order = np.argsort(t_s, kind="stable")
    return Timeline(rows[order], _spread(t_s[order] - start, notes), float(seconds[0] + start), gaps)


def _usual_step(seconds: Floats) -> float:
    steps = np.diff(seconds)
    return float(np.median(np.abs(steps[steps != 0]))) if steps.any() else 1.0


def _strays(seconds: Floats, table: Table, rows: NDArray[np.intp], notes: list[str]) -> NDArray[np.bool_]:
    """Single rows whose time is far from both neighbours', while those two follow each other."""
    stray = np.zeros(len(seconds), dtype=bool)
    if len(seconds) > 4:
        far = RESTART_GAP_STEPS * _usual_step(seconds)
        stray[1:-1] = (np.abs(seconds[2:] - seconds[:-2]) < far) & (np.abs(seconds[1:-1] - seconds[:-2]) > 2 * far)
        # A first row of zeros, written before the clock was read.
        stray[0] = seconds[0] == 0 and seconds[1] > LONGEST_S
    if stray.any():
        place = table.place(rows[stray][0])
        notes.append(f"Skipped {counted(int(stray.sum()), 'row')} with a stray time, first at {place}.")
    return stray


def _past_midnight(seconds: Floats) -> Floats:
    """A clock that falls by nearly 24 hours has passed midnight; by nearly 12, it is a 12-hour clock."""
    steps = np.diff(seconds, prepend=seconds[0])
    turns = np.zeros(len(seconds))
    for face in (DAY_S / 2, DAY_S):
        turns[(steps + face >= 0) & (steps + face < 3600)] = face
    return seconds + np.cumsum(turns)


def _past_restarts(t_s: Floats) -> tuple[Floats, NDArray[np.intp]]:
    step = _usual_step(t_s)
    steps = np.diff(t_s, prepend=t_s[0])
    restarted = (steps < -RESTART_STEPS * step) | ((steps < -step) & (t_s <= t_s[0]))
    restarted |= steps > max(CLOCK_SET_S, RESTART_GAP_STEPS * step)
    return t_s + np.cumsum(np.where(restarted, RESTART_GAP_STEPS * step - steps, 0)), np.flatnonzero(restarted)


def _spread(t_s: Floats, notes: list[str]) -> Floats:
    """Rows that share a coarse time are spread over its tick. Those of the last tick stay close, to keep the length."""
    ticks = np.round(t_s / TICK_S).astype(np.int64)
    times, first, counts = np.unique(ticks, return_index=True, return_counts=True)
    if len(times) < len(ticks):
        notes.append(f"Spread out {counted(len(ticks) - len(times), 'row')} that had the same time as the row before.")
        room = np.minimum(np.diff(times, append=times[-1]), round(_usual_step(t_s) / TICK_S))
        position = np.arange(len(ticks))
        ticks = ticks + (position - np.repeat(first, counts)) * np.repeat(room // counts, counts)
        ticks = np.maximum.accumulate(ticks - position) + position
    return ticks / round(1 / TICK_S)
