"""A selection that is shorter than the time between readings, such as a few frames of a run sampled once a second."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heatsoak.core.records import Run
from heatsoak.core.trace import usual_step
from heatsoak.core.wording import counted, figure
from heatsoak_agent.rules import longest_step
from heatsoak_agent.sources.mali.table import DURATION

if TYPE_CHECKING:
    from heatsoak.store import Store

_SAMPLED = ("fps", "throughput", "gpu_util", "gpu.active_mhz", DURATION)


def reach_s(run: Run) -> float:
    """How far on either side of an interval a reading may be, and still not be across a gap."""
    return longest_step(run.duration_s / max(run.samples, 1))


def around(store: Store, run: Run, from_s: float | None, to_s: float | None) -> tuple[float, float] | None:
    """The selection stretched to the readings on either side of it. None if it has enough, or lies in a gap."""
    first_s, last_s = from_s or 0.0, run.duration_s if to_s is None else to_s
    reach = reach_s(run)
    if (from_s is None and to_s is None) or last_s - first_s > 2 * reach:
        return None
    # A capture has its clock only where it changes, and its frame rate only as frames.
    names = (*_SAMPLED, "frame_ms" if run.kind == "capture" else "gpu_mhz")
    start_s, end_s = first_s, last_s
    for column in store.read(run.id, names, first_s - 2 * reach, last_s + 2 * reach).values():
        if len(column.between(first_s, last_s)) >= 2:
            continue
        longest = longest_step(usual_step(column.t_s))
        before, after = column.t_s[column.t_s <= first_s][-1:], column.t_s[column.t_s >= last_s][:1]
        start_s = min([start_s, *before[before >= first_s - longest].tolist()])
        end_s = max([end_s, *after[after <= last_s + longest].tolist()])
    return None if (start_s, end_s) == (first_s, last_s) else (start_s, end_s)


def widened_note(store: Store, run: Run, from_s: float | None, to_s: float | None, used: tuple[float, float]) -> str:
    decimals = 1 if used[1] - used[0] >= 1 else 3
    note = (
        "The selection is too short to hold readings of its own, so this is from those around it, "
        f"{used[0]:.{decimals}f} to {used[1]:.{decimals}f} s. They cannot say why one frame was slow."
    )
    if frames := store.read(run.id, ["frame_ms"], from_s, to_s).get("frame_ms"):
        note += f" It holds {counted(len(frames), 'frame')}, the longest of {figure(float(frames.values.max()))} ms."
    return note
