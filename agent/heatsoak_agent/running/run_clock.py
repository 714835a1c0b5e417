"""A run's own time, which counts through suspend and ignores the wall clock, and the breaks in it."""

from __future__ import annotations

from heatsoak_agent.link import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from heatsoak_agent.clocks import Clocks

#: Anything shorter than these is not worth an event.
_SHORTEST_SUSPEND_S = 0.5
_SHORTEST_STALL_S = 2.0
_SMALLEST_JUMP_S = 2.0


class RunClock:
    def __init__(self, now: Clocks, start_s: float, boot_id: str) -> None:
        self._origin_ns = now.boot_ns - round(start_s * 1e9)
        self._boot_id = boot_id

    def t_s(self, now: Clocks) -> float:
        return (now.boot_ns - self._origin_ns) / 1e9

    def beside(self, now: Clocks) -> wire.Clock:
        """The run's time together with the device's clocks, as a batch carries them."""
        return {
            "t_s": self.t_s(now),
            "boot_id": self._boot_id,
            "raw_ns": now.raw_ns,
            "mono_ns": now.mono_ns,
            "boot_ns": now.boot_ns,
            "wall_ns": now.wall_ns,
        }

    def breaks(self, last: Clocks, now: Clocks, missed: int) -> Iterator[wire.Event]:
        """What happened between two readings, of which the second came after `missed` skipped ticks."""
        from_s, to_s = self.t_s(last), self.t_s(now)
        asleep_s = to_s - from_s - (now.mono_ns - last.mono_ns) / 1e9
        if asleep_s > _SHORTEST_SUSPEND_S:
            yield wire.gap_event(from_s, to_s, "suspend", f"The device was suspended for {asleep_s:.0f} s.")
        elif missed and to_s - from_s >= _SHORTEST_STALL_S:
            yield wire.gap_event(from_s, to_s, "stall", f"The agent was held up, and missed {missed} readings.")
        jumped_s = ((now.wall_ns - last.wall_ns) - (now.boot_ns - last.boot_ns)) / 1e9
        if abs(jumped_s) > _SMALLEST_JUMP_S:
            text = f"The wall clock jumped by {jumped_s:+.0f} s; the run's own clock did not."
            yield {"t_s": to_s, "kind": "note", "text": text}
