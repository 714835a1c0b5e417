"""A run has one writer at a time. These are the pure rules for who that is.

A writer is one agent process, known by its boot and by where `t_s` = 0 lies on that boot's clock. A restarted agent is
a new writer, and may carry the run on from where the last one stopped. One whose readings overlap another's is not a
restart: it is a second agent, from a copied state folder or a reused id, and it is turned away.
"""

from __future__ import annotations

import json
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING

from heatsoak.core.records import ClockPair
from heatsoak.store.device_tokens import DeviceToken
from heatsoak.store.ledger import Ledger

if TYPE_CHECKING:
    from heatsoak_agent.link.wire import Stop

#: One process's origin is the same to the rounding of a double.
_SAME_PROCESS_NS = 2000
#: A restart within one boot keeps the run's clock, give or take the time that starting took.
_SAME_CLOCK_NS = 1_000_000_000
#: The first writer, and the newest others up to this many, are remembered.
_REMEMBERED = 16


@dataclass(frozen=True)
class Sender:
    """Whose token a request came with. With neither field, it is the agents' shared one."""

    is_user: bool = True
    token: DeviceToken | None = None


@dataclass
class Writer:
    boot_id: str
    origin_ns: int
    first_s: float
    #: The `t_s` of its newest batch, and one more than its highest number.
    clock_s: float
    next_seq: int = 0
    ended: bool = False
    #: Why it was turned away, if it was.
    rejected: Stop | None = None
    #: The number of the batch that was stored last.
    last_seq: int = -2


@dataclass
class Writers:
    #: What the run's first batch proved itself with: its state folder's key, and a token of the device's own.
    key: str | None = None
    has_own_token: bool = False
    known: list[Writer] = field(default_factory=list)

    @classmethod
    def of(cls, ledger: Ledger) -> Writers:
        if stored := json.loads(ledger.writers):
            return cls(stored[0], stored[1], [Writer(*each) for each in stored[2]])
        if kept := json.loads(ledger.kept_clock):  # An older release stored the run.
            clock = ClockPair(*kept)
            return cls(known=[Writer(clock.boot_id, clock.origin_ns, 0.0, ledger.clock_s or 0.0, ledger.next_seq)])
        return cls()

    def to_json(self) -> str:
        del self.known[1:-_REMEMBERED]
        return json.dumps(astuple(self), separators=(",", ":"))

    @property
    def current(self) -> Writer | None:
        return next((writer for writer in reversed(self.known) if not writer.rejected), None)

    def find(self, clock: ClockPair, within_ns: int = _SAME_PROCESS_NS) -> Writer | None:
        origin = clock.origin_ns
        for writer in reversed(self.known):
            if writer.boot_id == clock.boot_id and abs(writer.origin_ns - origin) <= within_ns:
                return writer
        return None

    def shares_a_clock(self, clock: ClockPair) -> bool:
        return self.find(clock, _SAME_CLOCK_NS) is not None

    def admits(self, key: str | None, sender: Sender) -> bool:
        """Knowing a run's id is not enough to write it."""
        if self.key is not None:
            return key == self.key
        return not self.has_own_token or sender.is_user or sender.token is not None

    def was_ended_for(self, writer: Writer) -> bool:
        """Whether a stranger may have ended this writer's run, which only a run with no key allows."""
        return self.key is None and not writer.ended and bool(self.after(writer))

    def after(self, writer: Writer) -> list[Writer]:
        """Those that took the run over from this one."""
        return [later for later in self.known[self.known.index(writer) + 1 :] if not later.rejected]
