"""Checks a column that is named as a load against the rest of the file: it may be a share, a percentage or a time."""

from __future__ import annotations

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.core.wording import figure
from heatsoak.importers.logs.meanings import OWN_NAME_RANK, Meaning, meaning_of, words_of
from heatsoak.importers.logs.numbers import NumberReader
from heatsoak.importers.logs.overrides import column_choice
from heatsoak.importers.logs.table import Field, Table, quoted
from heatsoak.importers.logs.time_checks import frame_times_ms, usual_frame_ms
from heatsoak.importers.logs.units import SHARE
from heatsoak.importers.question import ask
from heatsoak.results.imports import Choice

_MOST_SHARE = SHARE.possible[1]
#: A share worked out from two counters that are read at different moments can overshoot as far as this.
_MOST_OVERSHOOT = 1.5


def share_unit(
    field: Field, meaning: Meaning, values: Floats, stated: str, table: Table, numbers: NumberReader
) -> tuple[str, str] | None:
    """The unit and a note on it, where the column's name and size alone would mislead. Raises if doubt remains."""
    # What is too much even for a percentage is a failed read, and says nothing of the unit.
    top = float(np.max(values, initial=0, where=values <= 100 * _MOST_SHARE))
    rivals = [other for one in table.fields if (other := meaning_of(one.name)) and other.series == meaning.series]
    # A column with the series' own name is believed, and no other is then used.
    if top <= 0 or any(one.rank == OWN_NAME_RANK for one in rivals):
        return None
    if not stated:
        _refuse_frame_times(field, meaning, values, table, numbers)
    if top > _MOST_OVERSHOOT:
        return None
    has_fractions = bool((np.nan_to_num(values) % 1).any())
    others_in_percent = any(_is_in_percent(one, numbers) for one in table.fields if one is not field)
    if others_in_percent and not has_fractions:
        return "%", "percent, as the other loads are"
    if stated != "%" and SHARE.fits("share", values):
        return None
    # Nothing draws frames on under 1% of a GPU or of all the cores, and no phone runs long on under 1% of its battery.
    # Nor does every core idle under 1% for a whole log.
    is_whole = not any(map(str.isdigit, words_of(field.name)))
    every_core = not is_whole and len(rivals) > 1
    at_work = is_whole and meaning.series in ("gpu_util", "cpu_util") and bool(usual_frame_ms(table, numbers))
    is_share = meaning.series == "battery_level" or ((at_work or every_core) and not others_in_percent)
    if is_share and has_fractions and top <= _MOST_SHARE:
        return "share", "a share of 1, by its size" + ", although it says percent" * (stated == "%")
    if (others_in_percent or not has_fractions) and not at_work:
        return None
    says = "says percent, but " if stated == "%" else ""
    choices = [
        column_choice(f"{figure(100 * top)}% at most", meaning.series, field, table, "share"),
        column_choice(f"{figure(top)}% at most", meaning.series, field, table, "%"),
    ]
    doubt = f"column {quoted(field.name)} {says}never passes {figure(top)}, so it may be a share of 1"
    raise ask(doubt, f"How high does {field.name} go?", choices)


def _is_in_percent(field: Field, numbers: NumberReader) -> bool:
    meaning = meaning_of(field.name)
    read = numbers.read(field) if meaning and meaning.series.endswith("_util") else None
    return read is not None and bool(np.nanmax(read.values) > _MOST_SHARE)


def _refuse_frame_times(field: Field, meaning: Meaning, values: Floats, table: Table, numbers: NumberReader) -> None:
    """Beside frame times, a "busy" that stays within each frame's length is as likely to be milliseconds."""
    if "busy" not in field.name.lower():
        return
    frames = frame_times_ms(table, numbers)
    if frames is None and np.nanmax(values) > _MOST_SHARE and (usual_ms := usual_frame_ms(table, numbers)):
        frames = np.full(len(values), usual_ms)
    if frames is None or len(frames) != len(values) or (values > 1.2 * frames).mean() > 0.1:
        return
    unit = "%" if np.nanmax(values) > _MOST_SHARE else "share"
    choices = [
        Choice(label="Milliseconds a frame, so no load", option="column", value=f"{meaning.series}="),
        column_choice("A load", meaning.series, field, table, unit),
    ]
    doubt = f"column {quoted(field.name)} stays within the frame times, so it may be milliseconds and not a load"
    raise ask(doubt, f"What is {field.name}?", choices)
