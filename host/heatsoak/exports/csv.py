"""CSV that `heatsoak import` reads back, and in which a spreadsheet finds no formula."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from heatsoak.analysis.tabular import RunTable
from heatsoak.core.progress import Progress
from heatsoak.core.records import Run
from heatsoak.store import Store


def write(store: Store, run: Run, path: Path, names: Sequence[str] | None, progress: Progress) -> None:
    table = RunTable(store, run, names)
    schema = pa.schema([field.with_name(as_text(field.name)) for field in table.schema])
    if run.simulated:
        schema = schema.append(pa.field("provenance", pa.string()))
    with path.open("wb") as file, pyarrow.csv.CSVWriter(file, schema) as writer:
        for batch in table.batches(progress):
            columns = [_safe(column) for column in batch.columns]
            if run.simulated:
                columns.append(pa.repeat("simulated", len(batch)))
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _safe(column: pa.Array) -> pa.Array:
    if column.type != pa.string():
        return column
    return pa.array([text and as_text(text) for text in column.to_pylist()], pa.string())


def as_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell."""
    return "'" + text if text[:1] in "\t\r\n" or text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
