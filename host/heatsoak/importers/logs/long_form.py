"""Logs with one row per sensor (`time, zone, temp`) turned into one column per sensor."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.table import Cells, Field, Table, cells_of, check_size, quoted, slug

# The most telling first: `type` says more than `zone`, which is often a number.
_SENSOR_KEYS = (
    "type", "zone_type", "sensor_name", "zone_name", "sensor", "name", "metric", "counter", "series", "variable",
    "key", "channel", "thermal_zone", "zone", "cluster", "policy", "core",
)  # fmt: skip


def widen(table: Table, numbers: NumberReader, times: list[Field], notes: list[str]) -> Table:
    """The rows stay as they are; each becomes a reading of its own sensor alone."""
    by_name = {slug(one.name): one for one in table.fields}
    sensor = next((by_name[name] for name in _SENSOR_KEYS if name in by_name and _takes_turns(by_name[name])), None)
    if sensor is None:
        return table
    readings = [one for one in table.fields if one not in times and slug(one.name) not in _SENSOR_KEYS]
    readings = [one for one in readings if numbers.read(one)]
    sensors = sorted(set(sensor.texts()) - {""})
    check_size(len(table), len(sensors) * len(readings))
    notes.append(f"Each row is one sensor's reading; column {quoted(sensor.name)} says which.")
    wide, owners = [], cells_of(sensor.texts())
    for name in sensors:
        label = f"{sensor.name}{name}" if name.isdigit() else name
        for one in readings:
            title = label if slug(one.name) in ("value", "reading") else f"{label} {one.name}"
            wide.append(Field(title, _only(one, owners == name), one.unit))
    return replace(table, fields=[*times, *wide])


def _only(column: Field, rows: NDArray[np.bool_]) -> Cells:
    return np.where(rows, column.cells, np.nan) if column.is_parsed else cells_of(np.where(rows, column.cells, ""))


def _takes_turns(column: Field) -> bool:
    cells = cells_of(column.texts())
    changes = cells[1:] != cells[:-1]
    return len(changes) > 2 and changes.mean() > 0.8 and len(set(cells.tolist())) <= len(cells) / 2
