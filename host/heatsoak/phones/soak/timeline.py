"""A soak's run as the host writes to it: its clock, the stretches that are left out, and what went wrong."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Literal

from heatsoak.core.records import Event, Run
from heatsoak.results.soak import FailureData, KeptLog, LogExcerpt
from heatsoak.store import Store, soaks

STARTING = "The app was starting."
BACKGROUND = "The app was in the background."
_MOST_EXCERPTS = 30


class Timeline:
    """Times are the run's. While the phone is away they are carried forward by this machine's clock."""

    def __init__(self, store: Store, run: Run, say: Callable[[str], object]) -> None:
        self.store = store
        #: As it was at the latest `refresh`.
        self.run = run
        self.say = say
        #: The sentence for each crash and ANR so far.
        self.failures: list[str] = []
        #: The stretch that is being left out, as its start and its reason.
        self.leaving_out: tuple[float, str] | None = None
        #: How long the app has been in the background.
        self.background_s = 0.0
        self._origin = time.monotonic() - run.duration_s
        self._log = KeptLog()

    def now_s(self) -> float:
        return time.monotonic() - self._origin

    def refresh(self) -> Run:
        self.run = self.store.run(self.run.id)
        self._origin = min(self._origin, time.monotonic() - self.run.duration_s)
        return self.run

    def leave_out(self, from_s: float, reason: str) -> None:
        self.count_again(from_s)
        self.leaving_out = (from_s, reason)

    def count_again(self, t_s: float) -> None:
        if self.leaving_out and t_s > self.leaving_out[0]:
            from_s, reason = self.leaving_out
            self.store.add_events(self.run.id, [Event(from_s, "excluded", reason, t_s)])
            self.background_s += t_s - from_s if reason == BACKGROUND else 0.0
        self.leaving_out = None

    def warn(self, text: str) -> None:
        self.store.add_events(self.run.id, [Event(self.now_s(), "warning", text)])
        self.say(text)

    def fail(self, t_s: float, kind: Literal["crash", "anr"], text: str, data: FailureData, lines: list[str]) -> None:
        data = data.model_copy(update={"excerpt": self.keep_log(t_s, kind, lines)})
        self.store.add_events(self.run.id, [Event(t_s, kind, text, data=data.model_dump())])
        self.failures.append(text)
        self.say(text)

    def keep_log(self, t_s: float, kind: Literal["crash", "anr", "hang"], lines: list[str]) -> int | None:
        """Returns the excerpt's place in the run's log. Hangs may take half of the room, so that a crash has some."""
        if not lines or len(self._log.excerpts) >= _MOST_EXCERPTS // (2 if kind == "hang" else 1):
            return None
        self._log.excerpts.append(LogExcerpt(t_s=t_s, kind=kind, lines=lines))
        soaks.save_log(self.store, self.run.id, self._log)
        return len(self._log.excerpts) - 1
