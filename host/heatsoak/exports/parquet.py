"""Parquet, with the run's record and summary as JSON in the file's `heatsoak` metadata."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet

from heatsoak.analysis.listing import run_view
from heatsoak.analysis.tabular import RunTable
from heatsoak.core.progress import Progress
from heatsoak.core.records import Run
from heatsoak.store import Store

#: Of the metadata.
VERSION = 1


def write(store: Store, run: Run, path: Path, names: Sequence[str] | None, progress: Progress) -> None:
    table = RunTable(store, run, names)
    record = {"v": VERSION, **run_view(store, run).model_dump(mode="json")}
    schema = table.schema.with_metadata({"heatsoak": json.dumps(record)})
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in table.batches(progress):
            writer.write_batch(batch)
