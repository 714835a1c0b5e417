"""Whether a run reached its planned end, and why not."""

from __future__ import annotations

from heatsoak.core.records import Run
from heatsoak.results.soak import CutShort, Ending, SoakRecord
from heatsoak_agent import endings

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


def ending_of(run: Run, soak: SoakRecord | None) -> Ending | None:
    """How any run ended, or None while it goes on. An imported log, or a run with no planned length, is complete."""
    if soak and soak.ending:
        return soak.ending
    if run.state == "live":
        return None
    stated = run.meta.get("planned_s")
    planned_s = soak.planned_s if soak else stated if isinstance(stated, int | float) else None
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
