"""A run's bookkeeping: what it holds and where. It changes in the same transaction as the data that it counts."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from heatsoak.core import limits
from heatsoak.core.records import Floats
from heatsoak.store.database import Connection, Row, placeholders
from heatsoak.store.errors import NotFound, TooLarge
from heatsoak.store.text import storable

SeriesNumbers = NDArray[np.uint16]


@dataclass
class Ledger:
    #: The run's key in every other table.
    run: int
    samples: int = 0
    first_s: float = 0.0
    duration_s: float = 0.0
    #: Unix time, by the host's clock, of the last write.
    written_at: float = 0.0
    #: One more than the highest batch number stored, and the agent's `t_s` when it made that batch.
    next_seq: int = 0
    clock_s: float | None = None
    events: int = 0
    #: Rows in the inbox, and how much they weigh towards being sealed.
    inboxed: int = 0
    pending: int = 0
    #: Segments count from 0. Those below `rolled` are in rollups; those below `expired` are in rollups only.
    segments: int = 0
    rolled: int = 0
    expired: int = 0
    #: Segments below this are in digests.
    digested: int = 0
    #: The host's time less the run's, and the `t_s` since which that has held steady; see `dating`.
    step_origin: float | None = None
    step_s: float = 0.0
    #: The agent processes that have written the run, as JSON; see `writers`.
    writers: str = "null"
    #: The last clock pair that was kept, as JSON.
    kept_clock: str = "null"
    #: A series' number is its place here.
    names: tuple[str, ...] = ()
    #: The newest value of each series; NaN where the newest readings have none.
    latest: Floats = field(default_factory=lambda: np.empty(0))

    def numbers(self, names: Sequence[str]) -> SeriesNumbers:
        """The numbers of these series, giving new ones as needed."""
        known = _places(self.names)
        if new := [name for name in dict.fromkeys(names) if name not in known]:
            if len(known) + len(new) > limits.SERIES_PER_RUN:
                raise TooLarge(f"a run may hold at most {limits.SERIES_PER_RUN} series")
            self.names += tuple(new)
            self.latest = np.concatenate([self.latest, np.full(len(new), np.nan)])
            known = _places(self.names)
        return np.array([known[name] for name in names], "<u2")

    def find(self, names: Sequence[str]) -> dict[str, int]:
        known = _places(self.names)
        return {name: known[stored] for name in names if (stored := storable(name)) in known}

    def cover(self, from_s: float, to_s: float) -> None:
        self.first_s = min(self.first_s, from_s)
        self.duration_s = max(self.duration_s, to_s)

    def latest_values(self) -> dict[str, float]:
        values = {name: value for name, value in zip(self.names, self.latest.tolist(), strict=True) if value == value}
        return {"t_s": self.duration_s, **values} if values else {}


_FIELDS = [column.name for column in fields(Ledger)]
COLUMNS = ", ".join(f"ledgers.{name}" for name in _FIELDS)
_SAVE = (
    f"INSERT INTO ledgers ({', '.join(_FIELDS)}) VALUES ({placeholders(len(_FIELDS))}) ON CONFLICT (run) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in _FIELDS[1:])
)


def from_row(row: Row) -> Ledger:
    ledger = Ledger(*row)
    ledger.names = _parsed_names(row[-2])
    ledger.latest = np.frombuffer(row[-1], "<f8").copy()
    return ledger


def load(db: Connection, run_id: str) -> Ledger:
    sql = f"SELECT {COLUMNS} FROM runs JOIN ledgers USING (run) WHERE id = ? AND state <> 'deleted'"
    for row in db.rows(sql, storable(run_id)):
        return from_row(row)
    raise NotFound(f"there is no run {run_id!r}; 'heatsoak runs' lists them")


def save(db: Connection, ledger: Ledger, touch: bool = True) -> None:
    if touch:
        ledger.written_at = time.time()
    plain = (getattr(ledger, name) for name in _FIELDS[:-2])
    db.execute(_SAVE, *plain, _names_json(ledger.names), ledger.latest.astype("<f8").tobytes())


# A fleet has few distinct lists of names, and each is needed for every batch.
@lru_cache(maxsize=64)
def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


@lru_cache(maxsize=64)
def _parsed_names(text: str) -> tuple[str, ...]:
    return tuple(json.loads(text))


@lru_cache(maxsize=64)
def _names_json(names: tuple[str, ...]) -> str:
    return json.dumps(names, separators=(",", ":"))
