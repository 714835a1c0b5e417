"""`--column SERIES=COLUMN[:UNIT]`."""

from __future__ import annotations

from dataclasses import dataclass

from heatsoak.core.wording import listed
from heatsoak.importers.logs.table import Field, Table, quoted, slug
from heatsoak.importers.logs.units import unit_key
from heatsoak.results.imports import Choice
from heatsoak_agent.errors import HeatsoakError


@dataclass(frozen=True)
class Override:
    series: str
    #: None leaves the series out.
    field: Field | None
    unit: str = ""


def read_overrides(flags: list[str], table: Table) -> list[Override]:
    return [_override(flag, table) for flag in flags]


def column_choice(label: str, series: str, field: Field, table: Table, unit: str = "") -> Choice:
    column = field.name if table.named else str(table.fields.index(field) + 1)
    return Choice(label=label, option="column", value=f"{series}={column}" + (f":{unit}" if unit else ""))


def _override(flag: str, table: Table) -> Override:
    series, equals, column = (part.strip() for part in flag.partition("="))
    if not series or not equals:
        raise HeatsoakError(f"--column {quoted(flag)} is not SERIES=COLUMN[:UNIT], as in temp_c=battery:dC")
    if not column:
        return Override(series, None)
    name, colon, unit = column.rpartition(":")
    # A column's own name may hold a colon.
    exact = next((one for one in table.fields if one.name == column), None)
    if exact or not colon or not find_column(name, table):
        name, unit = column, ""
    if field := exact or find_column(name, table):
        return Override(series, field, unit.strip() if series == "throughput" else unit_key(unit))
    names = listed([quoted(one.name) for one in table.fields], most=12)
    raise HeatsoakError(f"it has no column {quoted(column)}; its columns are {names}")


def find_column(name: str, table: Table) -> Field | None:
    for same in (lambda one: one.name == name, lambda one: slug(one.name) == slug(name)):
        if found := next(filter(same, table.fields), None):
            return found
    if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= len(table.fields):
        return table.fields[int(name) - 1]
    return None
