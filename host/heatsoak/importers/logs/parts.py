"""A file may hold several recordings: two phones' rows, or the frames of every app on a screen. One is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from heatsoak.core.wording import counted, listed
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.table import Field, Table, quoted, slug
from heatsoak.importers.question import Ambiguous, ask
from heatsoak.results.imports import Choice
from heatsoak_agent.errors import HeatsoakError

_DEVICE_KEYS = ("device", "device_id", "device_name", "serial", "phone", "host", "hostname")
_APP_KEYS = ("application", "app", "package", "package_name", "process_name")


def one_part(
    table: Table, numbers: NumberReader, tools_keys: Sequence[str], chosen: str | None, notes: list[str]
) -> Table:
    """Two devices are never one run. Apps are, if one follows the other."""
    by_name = {slug(one.name): one for one in table.fields}

    def named(keys: Sequence[str]) -> list[Field]:
        return [by_name[key] for key in keys if key in by_name and numbers.read(by_name[key]) is None]

    devices = named(_DEVICE_KEYS)
    own = [by_name[slug(key)] for key in tools_keys if slug(key) in by_name]
    for keys in (*([one] for one in devices), own or named(_APP_KEYS)):
        owners = ["/".join(cells) for cells in zip(*(one.texts() for one in keys), strict=True)]
        rows = Counter(owner for owner in owners if owner.strip("/"))
        if chosen in rows:
            notes.append(f"Only the rows of {quoted(chosen, 80)} were read.")
            return _without(table.rows(np.flatnonzero(np.array(owners, dtype=object) == chosen)), own)
        is_device = bool(keys) and keys[0] in devices
        if len(rows) > 1 and (is_device or _overlap([owner for owner in owners if owner in rows])):
            doubt = f"column {quoted(keys[0].name)} names {len(rows)} {'devices' if is_device else 'apps at once'}"
            raise which_part(doubt, rows, chosen)
    if chosen is not None:
        raise HeatsoakError(f"it holds one recording, and no part {quoted(chosen)}; leave out --part")
    return _without(table, own)


def which_part(doubt: str, rows: Mapping[str, int], chosen: str | None) -> Ambiguous:
    names = sorted(rows, key=lambda name: -rows[name])
    choices = [Choice(label=f"{name} ({counted(rows[name], 'row')})", option="part", value=name) for name in names]
    doubt = doubt if chosen is None else f"{doubt}, and none is {quoted(chosen)}"
    remedy = f"give --part with {listed([quoted(name, 80) for name in names], 'or')}"
    return ask(doubt, "The file holds several recordings. Which should be read?", choices, remedy)


def _overlap(owners: list[str]) -> bool:
    """Whether rows take turns. A user who leaves an app and comes back to it does not make them."""
    changes = sum(map(str.__ne__, owners, owners[1:]))
    return changes >= len(set(owners)) and changes > len(owners) / 10


def _without(table: Table, keys: list[Field]) -> Table:
    """A process's number is no reading."""
    names = {one.name for one in keys}
    return replace(table, fields=[one for one in table.fields if one.name not in names]) if names else table
