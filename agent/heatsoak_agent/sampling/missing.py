"""Gives every missing series a cause and a remedy, and notices those that stop in mid-run.

A reason is one string, "cause. Remedy." A source that expects a series to come and go says so in a remedy of its own.
So a series that was being read, and is now missing with a bare cause, has failed.
"""

from __future__ import annotations

from heatsoak_agent.sampling.remedies import remedy_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.base import Reading
    from heatsoak_agent.sources.facts import Route

STOPPED_REMEDY = (
    "It was being read earlier in this run. Check that the driver or service still works and that the agent's user"
    " may still read it. If it does not come back, restart the agent."
)
#: Sensors fail a read now and then, which is not worth a word.
_STOPPED_AFTER_S = 5.0


def cause_and_remedy(reason: str) -> tuple[str, str]:
    cause, _, remedy = reason.partition(". ")
    return cause, remedy


class MissingSeries:
    def __init__(self, route: Route) -> None:
        self.route = route
        #: The cause for each series that has failed for a while.
        self.stopped: dict[str, str] = {}
        self._given: dict[str, str] | None = None
        self._explained: dict[str, str] = {}
        self._seen: set[str] = set()
        self._failed_since_s: dict[str, float] = {}
        self._warned: set[str] = set()

    def explain(self, reading: Reading, now_s: float) -> None:
        if reading.missing != self._given:
            self._take(reading, now_s)
        if self._failed_since_s or self.stopped:
            self._note_stopped(reading, now_s)
        reading.missing = self._explained

    def _take(self, reading: Reading, now_s: float) -> None:
        self._given = reading.missing
        self._seen.update(reading.values)
        self._explained = dict(reading.missing)
        bare = [name for name, reason in reading.missing.items() if not cause_and_remedy(reason)[1]]
        self._failed_since_s = {name: self._failed_since_s.get(name, now_s) for name in bare if name in self._seen}
        for name in bare:
            remedy = STOPPED_REMEDY if name in self._seen else remedy_for(name, self.route)
            self._explained[name] = f"{reading.missing[name].rstrip('.')}. {remedy}"

    def _note_stopped(self, reading: Reading, now_s: float) -> None:
        failed = self._failed_since_s.items()
        self.stopped = {name: reading.missing[name] for name, since_s in failed if now_s - since_s >= _STOPPED_AFTER_S}
        if new := sorted(self.stopped.keys() - self._warned):
            self._warned.update(new)
            text = f"{', '.join(new)} can no longer be read: {self.stopped[new[0]]}."
            reading.events.append({"kind": "warning", "text": text})
