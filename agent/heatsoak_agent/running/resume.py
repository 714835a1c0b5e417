"""Whether a start carries on the last run, and if so where on its clock and at which batch number.

A killed agent may have sent batches of which its disk knows nothing. So a resumed run numbers its batches from its own
clock, in milliseconds: batches are made far more slowly than that, and no number can have been used before.
"""

from __future__ import annotations

import os
import re
import time

from heatsoak_agent.link import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.link.spool import Spool
    from heatsoak_agent.running.settings import Settings

#: Unless `--run-id` insists, a run that has been dead for longer than this is over.
RESUME_WITHIN_S = 3600.0
#: A wall clock that says a reboot took longer than this was not set.
_LONGEST_REBOOT_S = 7 * 86_400.0
_CLOCK_TYPES = {"t_s": float, "boot_id": str, "raw_ns": int, "mono_ns": int, "boot_ns": int, "wall_ns": int}


class Start:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.t_s = 0.0
        self.first_seq = 0
        self.gap: dict[str, Any] | None = None
        #: What `RunWindow.progress` last saved, if the same window carries on.
        self.progress: dict[str, Any] = {}


def purpose(settings: Settings, device_id: str) -> list[object]:
    """What must be the same for two starts to be one run."""
    return [device_id, settings.name, settings.tags or {}, settings.package, list(settings.command)]


def new_device_id(name: str) -> str:
    """Random, so that two phones with one name stay apart; the name is there only to be read."""
    stem = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40] or "device"
    return f"{stem}-{os.urandom(4).hex()}"


def choose_start(
    saved: dict[str, Any], spool: Spool, settings: Settings, device_id: str, now: Clocks, boot_id: str
) -> Start:
    """`saved` is run.json. A killed run that is not carried on gets its end here."""
    if _is_sound(saved):
        start, dead_s = _carry_on(saved, spool, now, boot_id)
        killed = not saved.get("ended")
        same = saved.get("purpose") == purpose(settings, device_id)
        if settings.run_id == start.run_id or (not settings.run_id and killed and same and dead_s < RESUME_WITHIN_S):
            return start
        if killed:
            batch = wire.empty_batch(start.run_id, start.first_seq, saved["device"], saved["clock"])
            spool.append({**batch, "end": "the agent was killed"})
    start = Start(settings.run_id or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(4).hex()}")
    if last := spool.last(start.run_id):  # run.json is lost, but the spool remembers
        _place(start, last.to_s, last.to_s + 1, last.seq, "restart", "The agent was not running for an unknown time.")
    return start


def _is_sound(saved: dict[str, Any]) -> bool:
    clock = saved.get("clock")
    return (
        wire.is_id(saved.get("id"))
        and isinstance(saved.get("device"), dict)
        and isinstance(saved.get("progress"), dict)
        and isinstance(clock, dict)
        and all(isinstance(clock.get(name), kind) for name, kind in _CLOCK_TYPES.items())
    )


def _carry_on(saved: dict[str, Any], spool: Spool, now: Clocks, boot_id: str) -> tuple[Start, float]:
    """The start that would carry the run on, and for how long the run has been dead."""
    start, clock = Start(saved["id"]), saved["clock"]
    if not saved.get("ended"):
        start.progress = saved["progress"]
    last = spool.last(start.run_id)
    from_s = last.to_s if last else 0.0
    known_s = max(from_s, clock["t_s"])
    by_wall_s = clock["t_s"] + (now.wall_ns - clock["wall_ns"]) / 1e9
    if boot_id == clock["boot_id"] and now.boot_ns >= clock["boot_ns"]:
        t_s = clock["t_s"] + (now.boot_ns - clock["boot_ns"]) / 1e9
        cause, text = "restart", "The agent was not running."
    elif known_s < by_wall_s < known_s + _LONGEST_REBOOT_S:
        t_s, cause, text = by_wall_s, "reboot", "The device restarted; its wall clock gives the length of this gap."
    else:
        t_s = known_s + now.boot_ns / 1e9
        cause, text = "reboot", "The device restarted and its wall clock is wrong, so this gap may have been longer."
    _place(start, from_s, max(t_s, known_s + 0.001), last.seq if last else 0, cause, text)
    return start, start.t_s - known_s


def _place(start: Start, from_s: float, t_s: float, last_seq: int, cause: str, text: str) -> None:
    start.t_s = t_s
    start.first_seq = max(int(t_s * 1000), last_seq + 1)
    start.gap = wire.gap_event(from_s, t_s, cause, text)
