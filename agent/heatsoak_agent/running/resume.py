"""Whether a start carries on the last run, and if so where on its clock and at which batch number.

A killed agent may have sent batches of which its disk knows nothing. So a resumed run numbers its batches from its own
clock, in milliseconds: batches are made far more slowly than that, and no number can have been used before.
"""

from __future__ import annotations

import os
import re
import time

from heatsoak_agent import endings
from heatsoak_agent.link import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.clocks import Clocks
    from heatsoak_agent.link.spool import Spool
    from heatsoak_agent.running.run_window import Progress
    from heatsoak_agent.running.settings import Settings
    from heatsoak_agent.running.state import PastRun, RunFile

#: Unless `--run-id` insists, a run that has been dead for longer than this is over.
RESUME_WITHIN_S = 3600.0
#: A wall clock that says a reboot took longer than this was not set.
_LONGEST_REBOOT_S = 7 * 86_400.0
#: How many earlier runs `--run-id` can carry on. The host turns away an older one's id.
_REMEMBERED_RUNS = 50
_MADE_UP_ID = r"\d{8}-\d{6}-[0-9a-f]{8}"
_CLOCK_TYPES = {"t_s": float, "boot_id": str, "raw_ns": int, "mono_ns": int, "boot_ns": int, "wall_ns": int}


class Start:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.t_s = 0.0
        self.first_seq = 0
        self.gap: wire.Event | None = None
        #: The key with which the run began, if it is carried on.
        self.key: str | None = None
        self.earlier: list[PastRun] = []
        #: What `RunWindow.progress` last saved, if the same window carries on.
        self.progress: Progress | None = None


def purpose(settings: Settings, device_id: str) -> list[object]:
    """What must be the same for two starts to be one run."""
    return [device_id, settings.name, settings.tags or {}, settings.package, list(settings.command)]


def new_device_id(name: str) -> str:
    """Random, so that two phones with one name stay apart; the name is there only to be read."""
    stem = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40] or "device"
    return f"{stem}-{os.urandom(4).hex()}"


def choose_start(saved: RunFile, spool: Spool, settings: Settings, device_id: str, now: Clocks, boot_id: str) -> Start:
    """A killed run that is not carried on gets its end here."""
    earlier = [run for run in saved["earlier"] if _is_sound(run)] if isinstance(saved.get("earlier"), list) else []
    start = None
    if _is_sound(saved) and isinstance(saved.get("progress"), dict):
        to_s = last.to_s if (last := spool.last(saved["id"])) else 0.0
        latest: PastRun = {"id": saved["id"], "device": saved["device"], "clock": saved["clock"], "to_s": to_s}
        again, dead_s = _carry_on(latest, spool, now, boot_id)
        killed = not saved.get("ended")
        same = saved.get("purpose") == purpose(settings, device_id)
        if settings.run_id == again.run_id or (not settings.run_id and killed and same and dead_s < RESUME_WITHIN_S):
            start = again
            start.progress = saved["progress"] if killed else None
        else:
            if killed:
                batch = wire.empty_batch(again.run_id, again.first_seq, saved["device"], saved["clock"])
                spool.append({**batch, "end": endings.AGENT_KILLED})
            if not re.fullmatch(_MADE_UP_ID, again.run_id):
                earlier.insert(0, latest)
    if start is None:
        start = next((_carry_on(run, spool, now, boot_id)[0] for run in earlier if run["id"] == settings.run_id), None)
    if start is None:
        start = Start(settings.run_id or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(4).hex()}")
        if last := spool.last(start.run_id):  # run.json is lost, but the spool remembers
            text = "The agent was not running for an unknown time."
            _place(start, last.to_s, last.to_s + 1, last.seq, "restart", text)
    start.earlier = [run for run in earlier if run["id"] != start.run_id][:_REMEMBERED_RUNS]
    return start


def _is_sound(saved: object) -> bool:
    return (
        isinstance(saved, dict)
        and wire.is_id(saved.get("id"))
        and isinstance(saved.get("device"), dict)
        and isinstance(saved.get("to_s", 0.0), float)
        and isinstance(clock := saved.get("clock"), dict)
        and all(isinstance(clock.get(name), kind) for name, kind in _CLOCK_TYPES.items())
    )


def _carry_on(run: PastRun, spool: Spool, now: Clocks, boot_id: str) -> tuple[Start, float]:
    """The start that would carry the run on, and for how long the run has been dead."""
    start, clock, from_s = Start(run["id"]), run["clock"], run.get("to_s", 0.0)
    start.key = run["device"].get("key")
    last = spool.last(start.run_id)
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
