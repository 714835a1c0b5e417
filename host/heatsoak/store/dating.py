"""When a run began. A device's wall clock may be days out, so it is believed only while the host's agrees."""

from __future__ import annotations

import time

from heatsoak.core.records import ClockPair
from heatsoak.store.database import Connection
from heatsoak.store.ledger import Ledger

#: Clocks that differ by less than this agree.
TOLERANCE_S = 30.0
#: Readings are arriving as they are taken once the run's clock has kept within `_SLIP_S` of the host's for this long.
_IN_STEP_S = 4.0
_SLIP_S = 1.0


def by_device(clock: ClockPair) -> float:
    return clock.wall_ns / 1e9 - clock.t_s


def at_first(clock: ClockPair) -> float:
    """A run cannot begin after its first batch arrives. It may have begun long before, if the host was out of reach."""
    now = time.time()
    return by_device(clock) if by_device(clock) <= now + TOLERANCE_S else now - clock.t_s


def corrected(started_at: float, clock: ClockPair, ledger: Ledger) -> float:
    """`clock` is that of the newest readings, which have just arrived."""
    now, claimed = time.time(), by_device(clock)
    by_host = now - clock.t_s
    if ledger.step_origin is None or abs(by_host - ledger.step_origin) > _SLIP_S:
        ledger.step_origin, ledger.step_s = by_host, clock.t_s
    if clock.t_s - ledger.step_s >= _IN_STEP_S:
        best = claimed if abs(claimed - by_host) <= TOLERANCE_S else by_host
    else:
        # In a backlog, all that can be told is that a clock which was behind has been set.
        best = claimed if started_at < claimed <= now + TOLERANCE_S else started_at
    return best if abs(best - started_at) > TOLERANCE_S else started_at


def correct_stored(db: Connection) -> None:
    """Format 1 dated a run by its first wall clock. Its last one, and the time of its last write, know better."""
    sql = (
        "SELECT run, started_at, written_at, duration_s,"
        " (SELECT wall_ns / 1e9 - t_s FROM clocks WHERE clocks.run = runs.run ORDER BY t_s DESC LIMIT 1)"
        " FROM runs JOIN ledgers USING (run) WHERE kind = 'agent' AND state <> 'deleted'"
    )
    for key, started_at, written_at, duration_s, last_claim in db.rows(sql):
        claims = [float(claim) for claim in (started_at, last_claim) if claim is not None]
        best = max((claim for claim in claims if claim <= written_at + TOLERANCE_S), default=written_at - duration_s)
        if abs(best - started_at) > TOLERANCE_S:
            db.execute("UPDATE runs SET started_at = ? WHERE run = ?", best, key)
