"""A run as one table: a row for each time at which anything was read, and a column for each series."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from heatsoak.analysis.recording import require_raw_values
from heatsoak.core.progress import Progress, unwatched
from heatsoak.core.records import Column, Event, Run
from heatsoak.core.wording import listed
from heatsoak.counters import derived
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

#: About this many cells are in memory at once.
CELLS_PER_BATCH = 2_000_000
MARKER = "marker"


def raw_values_from_s(run: Run) -> float | None:
    """Where the raw values start, if the earlier ones expired and a phone's backlog came afterwards."""
    expired_to_s = run.meta.get("raw_expired_to_s")
    return expired_to_s if expired_to_s is not None and run.duration_s > expired_to_s else None


def chosen_series(store: Store, run: Run, names: Sequence[str] | None) -> list[str]:
    """The named series, or every stored one, headline series first."""
    if raw_values_from_s(run) is None:
        require_raw_values(run)
    if not names:
        return sorted(store.series_names(run.id), key=lambda name: ("." in name, name))
    if unknown := sorted(set(names) - {"t_s", *derived.series_names(store, run)}):
        raise HeatsoakError(
            f"run {run.id} has no series {listed([repr(name) for name in unknown])}; it has "
            + listed(chosen_series(store, run, None), most=20)
        )
    return [name for name in dict.fromkeys(names) if name != "t_s"]


class RunTable:
    """Frame times are left out unless named: each has a row of its own, and they would swamp the rest."""

    def __init__(self, store: Store, run: Run, names: Sequence[str] | None = None) -> None:
        self._store, self._run = store, run
        chosen = chosen_series(store, run, names)
        self.names = [name for name in chosen if name not in ("t_s", MARKER) and (names or name != "frame_ms")]
        self._markers = [] if names else store.events(run.id, ["marker"])
        text_columns = [(MARKER, pa.string())] if self._markers else []
        self.schema = pa.schema([*((name, pa.float64()) for name in ("t_s", *self.names)), *text_columns])

    def batches(self, progress: Progress = unwatched) -> Iterator[pa.RecordBatch]:
        count = max(1, math.ceil(self._run.samples * len(self.names) / CELLS_PER_BATCH))
        edges = [-math.inf, *(self._run.duration_s * n / count for n in range(1, count)), math.inf]
        for done, (from_s, next_s) in enumerate(pairwise(edges), 1):
            to_s = math.nextafter(next_s, -math.inf)
            columns = derived.read(self._store, self._run, self.names, from_s, to_s)
            yield self._batch(columns, [one for one in self._markers if from_s <= one.t_s <= to_s])
            progress(done, count)

    def _batch(self, columns: dict[str, Column], markers: list[Event]) -> pa.RecordBatch:
        t_s = np.unique(np.concatenate([[one.t_s for one in markers], *(column.t_s for column in columns.values())]))
        arrays = [pa.array(t_s)]
        for name in self.names:
            values = np.full(len(t_s), np.nan)
            if name in columns:
                values[np.searchsorted(t_s, columns[name].t_s)] = columns[name].values
            arrays.append(pa.array(values, mask=np.isnan(values)))
        if self._markers:
            texts: list[str | None] = [None] * len(t_s)
            for marker in markers:
                row = int(np.searchsorted(t_s, marker.t_s))
                texts[row] = f"{texts[row]}; {marker.text}" if texts[row] else marker.text
            arrays.append(pa.array(texts, pa.string()))
        return pa.record_batch(arrays, schema=self.schema)
