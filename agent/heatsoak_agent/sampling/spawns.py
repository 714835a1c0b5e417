"""The budget for starting processes. On a phone one `dumpsys` costs more than many seconds of everything else."""

from __future__ import annotations

from _thread import allocate_lock

#: The most in any one minute.
SPAWNS_PER_MINUTE = 30
#: One is kept back for undoing changes at the end, and three for a turn that searches a frozen app's other layers.
_BUDGET = SPAWNS_PER_MINUTE - 4
_MINUTE_S = 60.0

#: Hurrying is paid for with saved turns, which holds any hour to 15 a minute however often the model is alarmed.
_EARNED_PER_MINUTE = 13
MOST_SAVED = 110


class SpawnPacer:
    """Hands out evenly spaced turns, so that no minute holds more than the budget. Time is an argument."""

    def __init__(self, now_s: float, tick_s: float) -> None:
        self._now_s = self._next_s = self._last_s = now_s
        self._early_s = tick_s / 2
        self._recent_s: list[float] = []
        self._unused_turns = 0
        self._saved = float(MOST_SAVED)
        self._lock = allocate_lock()

    def has_turn(self, now_s: float, per_minute: float | None) -> bool:
        """`per_minute` is the pace to keep, or None for the whole budget."""
        self._now_s = now_s
        if now_s < self._next_s:
            return False
        return per_minute is None or now_s - self._last_s + self._early_s >= _MINUTE_S / per_minute

    def saved(self, now_s: float) -> float:
        """The turns that may be spent on hurrying."""
        return min(MOST_SAVED, self._saved + (now_s - self._last_s) * _EARNED_PER_MINUTE / _MINUTE_S)

    def take_turn(self) -> None:
        with self._lock:
            self._unused_turns += 1
            self._record()

    def count_spawn(self) -> None:
        """Every process is counted, since a probe starts its own without waiting for a turn."""
        with self._lock:
            if self._unused_turns:
                self._unused_turns -= 1
            else:
                self._record()

    def _record(self) -> None:
        now_s = self._now_s
        self._saved, self._last_s = max(-MOST_SAVED, self.saved(now_s) - 1), now_s
        recent_s = self._recent_s = [at_s for at_s in self._recent_s if now_s - at_s <= _MINUTE_S] + [now_s]
        if len(recent_s) >= _BUDGET:
            self._next_s = recent_s[-_BUDGET] + _MINUTE_S + self._early_s
            return
        # Spread the turns that are left over the time until each earlier spawn stops counting.
        wait_s = max((at_s + _MINUTE_S - now_s) / (_BUDGET - newer) for newer, at_s in enumerate(reversed(recent_s)))
        self._next_s = now_s + wait_s - self._early_s
