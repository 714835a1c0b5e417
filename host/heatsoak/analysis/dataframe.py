"""A run as a pandas dataframe."""

from __future__ import annotations

import os
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from heatsoak.analysis.listing import run_view
from heatsoak.analysis.tabular import RunTable
from heatsoak.store import open_store


def load_run(run: str, store: str | os.PathLike[str] | None = None, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A run's series, indexed by `t_s`, with NaN where a series was not read.

    `run` is an id, the start of one, a name or "latest". `store` is a folder or a postgresql:// URL; by default, the
    one that the commands use. `names` picks series, and is how to get `frame_ms` or a derived Mali value. The run's
    record and its `summary` are in `attrs`. Raises `HeatsoakError` if the run or a series does not exist.
    """
    with open_store(store) as opened:
        record = opened.run(run)
        table = RunTable(opened, record, [names] if isinstance(names, str) else names)
        frame: pd.DataFrame = pa.Table.from_batches(table.batches(), table.schema).to_pandas().set_index("t_s")
        frame.attrs.update(run_view(opened, record).model_dump(mode="json"))
        return frame
