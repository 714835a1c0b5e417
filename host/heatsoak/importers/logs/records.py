"""Records, each a set of named readings, flattened into a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from heatsoak.importers.logs.table import Field, Table, cells_of, check_size

Record = dict[str, Any]


def table_of(records: Iterable[tuple[int, Any]], row_noun: str = "line") -> Table:
    """Each record comes with its place. Nested keys are joined with dots. Lists give unnamed columns."""
    columns: dict[str, list[str]] = {}
    places: list[int] = []
    named = False
    for place, record in records:
        for name, cell in flatten(record):
            if name not in columns:
                check_size(len(places), len(columns) + 1)
            cells = columns.setdefault(name, [])
            if len(cells) != len(places):
                cells[len(places) :] = [""] * (len(places) - len(cells))
            cells.append(cell)
        places.append(place)
        named = named or isinstance(record, dict)
        check_size(len(places), len(columns))
    for cells in columns.values():
        cells += [""] * (len(places) - len(cells))
    fields = [
        Field(name if named else f"column {n}", cells_of(cells)) for n, (name, cells) in enumerate(columns.items(), 1)
    ]
    return Table(fields, np.array(places), row_noun, named)


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        children = list(value.items())
    elif isinstance(value, list):
        children = [(_label(item) or str(n), item) for n, item in enumerate(value)]
    else:
        if value is not None:
            yield encodable(path), encodable(str(value))
        return
    for key, child in children:
        yield from flatten(child, f"{path}.{key}" if path else key)


def encodable(text: str) -> str:
    """JSON can spell half a character, which no file or database takes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _label(item: Any) -> str | None:
    """`[{"name": "skin", "temp": 41}]` names its column better than a position does."""
    if not isinstance(item, dict):
        return None
    return next((item[key] for key in ("name", "type", "sensor", "zone") if isinstance(item.get(key), str)), None)
