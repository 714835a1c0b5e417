"""Runs an imported log through the model that advises a live phone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from heatsoak.core.progress import Progress
from heatsoak.core.records import Column
from heatsoak_agent.model import Adviser
from heatsoak_agent.model.series import advice_series

if TYPE_CHECKING:
    from heatsoak_agent.model.advice import Advice

#: Advice is asked for once a second, or less often where a log is long enough to give more pieces than this.
MOST_ADVICE = 3600
_NOT_FOR_THE_MODEL = ("log.", "zone.", "mali.", "frame_ms")


def replay(
    series: Mapping[str, Column], adviser: Adviser, progress: Progress
) -> tuple[dict[str, Column], Advice | None]:
    """The `advice.*` series, and the last advice."""
    read = {name: column for name, column in series.items() if not name.startswith(_NOT_FOR_THE_MODEL)}
    if "temp_c" not in read:
        return {}, None
    t_s = np.unique(np.concatenate([column.t_s for column in read.values()]))
    rows = np.full((len(t_s), len(read)), np.nan)
    for place, column in enumerate(read.values()):
        rows[np.searchsorted(t_s, column.t_s), place] = column.values

    every_s = max(0.9, t_s[-1] / MOST_ADVICE)
    advised: dict[str, list[tuple[float, float]]] = defaultdict(list)
    due_s, advice = 0.0, None
    for done, (time, row) in enumerate(zip(t_s.tolist(), rows, strict=True), 1):
        adviser.observe({"t_s": time} | {n: v for n, v in zip(read, row.tolist(), strict=True) if v == v})
        if time >= due_s or done == len(t_s):
            due_s, advice = time + every_s, adviser.advise()
            for name, value in advice_series(advice).items():
                advised[name].append((time, value))
            progress(done, len(t_s))
    return {name: Column(*np.array(points).T) for name, points in advised.items()}, advice
