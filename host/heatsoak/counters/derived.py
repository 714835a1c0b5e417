"""Reads a run's series as the store does, and also those that follow from its Mali counts.

`mali.<formula>` is one of Arm's formulas, and `mali.<count>_per_s` is a count over its sample's length. Over a stretch
of time a formula is applied to the summed counts: a mean of ratios would give an idle second the weight of a busy one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from heatsoak.core.records import Column, Envelope, Floats, Run
from heatsoak.counters.tables import table_for
from heatsoak_agent.sources.mali import formulas
from heatsoak_agent.sources.mali.table import DURATION, PREFIX, Table

if TYPE_CHECKING:
    from heatsoak.store import Store

RATE = "_per_s"
_CORE_SERIES = re.compile(r"mali\.core(\d+)\.\w+")
_CLOCK_SERIES = re.compile(r"mali\.\w+_cycles")
# Percentages that compare two clocks, and so may rightly pass 100.
_CLOCK_RATIOS = ("MaliClockRatioNX", "MaliClockRatioSC", "MaliAnyUtil")
# An expression that divides by nothing but numbers.
_ADDITIVE = re.compile(r"[^/]*(/ \d+[^/]*)*")


def _divide(top: Any, bottom: Any) -> Any:
    """As in the agent: 0/0 is 0, and anything else over 0 has no value."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom != 0, np.divide(top, bottom), np.where(top == 0, 0.0, np.nan))


_ARRAYS: formulas.Operations = {"divide": _divide, "min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Totals:
    """A stretch of a run's counters, added up."""

    #: By Arm's machine name: the summed counts, and every formula that they allow.
    values: dict[str, float]
    seconds: float
    #: Each shader core's execution-core active cycles. Streamline does not record them.
    per_core: list[float]
    #: The run's `mali` facts: `product`, `cores` and so on.
    gpu: dict[str, Any]


@dataclass(frozen=True)
class _Recipe:
    """How to compute one series from stored ones."""

    expression: str
    #: Each variable of the expression, and the stored series that it stands for.
    inputs: dict[str, str]
    constants: dict[str, float]
    ceiling: float = np.inf

    def compute(self, columns: Mapping[str, Floats]) -> Floats:
        """Clamped as Arm's tools clamp it: a difference of two counters can be negative."""
        values = {**self.constants, **{variable: columns[series] for variable, series in self.inputs.items()}}
        values["seconds"] = columns[DURATION] / 1e9
        result: Floats = formulas.evaluate(self.expression, values, _ARRAYS)
        return result.clip(0.0, self.ceiling)

    @property
    def series(self) -> list[str]:
        return [DURATION, *self.inputs.values()]

    @property
    def is_count(self) -> bool:
        """It grows with the length of a sample, as bytes do and a percentage does not."""
        return _ADDITIVE.fullmatch(self.expression) is not None


def series_names(store: Store, run: Run) -> list[str]:
    """The stored series, then those that can be computed from them."""
    stored = list(store.series_names(run.id))
    return stored + sorted(_recipes(run, stored))


def read(
    store: Store, run: Run, names: Iterable[str], from_s: float | None = None, to_s: float | None = None
) -> dict[str, Column]:
    stored, recipes = _split(store, run, names)
    found = store.read(run.id, stored, from_s, to_s) if stored else {}
    for name, recipe in recipes.items():
        t_s, columns = _aligned(store.read(run.id, recipe.series, from_s, to_s), recipe.series)
        values = recipe.compute(columns)
        known = np.isfinite(values)
        if known.any():
            found[name] = Column(t_s[known], values[known])
    return found


def overview(
    store: Store, run: Run, names: Iterable[str], from_s: float | None, to_s: float | None, points: int
) -> dict[str, Envelope]:
    stored, recipes = _split(store, run, names)
    found = store.overview(run.id, stored, from_s, to_s, points) if stored else {}
    for name, recipe in recipes.items():
        inputs, bucket_s = store.read(run.id, recipe.series, from_s, to_s), 0.0
        if not inputs:
            # Raw values may have expired. Their buckets' means give the same ratios, but not the spikes.
            buckets = store.overview(run.id, recipe.series, from_s, to_s, points)
            inputs = {series: Column(envelope.t_s, envelope.mean) for series, envelope in buckets.items()}
            bucket_s = max((envelope.bucket_s for envelope in buckets.values()), default=0.0)
        envelope = _envelope(recipe, *_aligned(inputs, recipe.series), points)
        if len(envelope.t_s):
            found[name] = replace(envelope, bucket_s=envelope.bucket_s or bucket_s)
    return found


def totals(store: Store, run: Run, from_s: float | None = None, to_s: float | None = None) -> Totals | None:
    """Of the samples that end in the stretch. None if there are none."""
    gpu, table = run.gpu_facts, _table_of(run)
    if table is None:
        return None
    stored = store.series_names(run.id)
    durations = store.read(run.id, [DURATION], from_s, to_s).get(DURATION)
    if not durations or durations.values.sum() <= 0:
        return None
    # A live run grows between these reads.
    to_s = float(durations.t_s[-1])
    counts, cores = {}, {}
    # One series at a time: a long run of every counter does not fit in memory.
    for series in stored:
        name, core = series.removeprefix(PREFIX), _CORE_SERIES.fullmatch(series)
        if name in table.counters or core or _CLOCK_SERIES.fullmatch(series):
            column = store.read(run.id, [series], from_s, to_s).get(series)
            # A counter that covers only part of the stretch cannot be compared with the others.
            if column is None or len(column) != len(durations):
                continue
            if core:
                cores[int(core[1])] = float(column.values.sum())
            else:
                counts[name] = float(column.values.sum())
    seconds = float(durations.values.sum()) / 1e9
    computed = formulas.derive_all(table, {**counts, **formulas.constants(gpu), "seconds": seconds})
    shown = {name: min(max(value, 0.0), _ceiling(table, name)) for name, value in computed.items()}
    return Totals({**counts, **shown}, seconds, [cores[core] for core in sorted(cores)], gpu)


def unit_of(run: Run, series: str) -> str | None:
    """The unit that a capture recorded for a series, or Arm's unit for one of the run's `mali.*` series."""
    recorded = run.meta.get("units") if run.kind == "capture" else None
    if isinstance(recorded, dict) and series in recorded:
        return str(recorded[series])
    table = _table_of(run)
    name = series.removeprefix(PREFIX).removesuffix(RATE)
    entry = table and (table.counters.get(name) or table.formulas.get(name))
    return entry.unit + "/second" * series.endswith(RATE) if entry else None


def _table_of(run: Run) -> Table | None:
    return table_for(run.gpu_facts.get("product", ""))


def _split(store: Store, run: Run, names: Iterable[str]) -> tuple[list[str], dict[str, _Recipe]]:
    names = list(names)
    known = _recipes(run, store.series_names(run.id)) if any(name.startswith(PREFIX) for name in names) else {}
    return [name for name in names if name not in known], {name: known[name] for name in names if name in known}


def _recipes(run: Run, stored_series: Iterable[str]) -> dict[str, _Recipe]:
    stored = set(stored_series)
    gpu, table = run.gpu_facts, _table_of(run)
    if table is None or DURATION not in stored:
        return {}
    constants = formulas.constants(gpu)
    recipes = {}
    for series in stored:
        if series.removeprefix(PREFIX) in table.counters or _CORE_SERIES.fullmatch(series):
            recipes[series + RATE] = _Recipe("count / seconds", {"count": series}, {})
    for name, formula in table.formulas.items():
        inputs = {counter.name: PREFIX + counter.name for counter in table.inputs(name)}
        if not inputs:
            continue  # A constant of the GPU, such as its tile size.
        if stored >= set(inputs.values()) and formulas.variables(formula.expression) <= {
            *inputs,
            *constants,
            "seconds",
        }:
            recipe = recipes[PREFIX + name] = _Recipe(formula.expression, inputs, constants, _ceiling(table, name))
            if recipe.is_count:
                recipes[PREFIX + name + RATE] = _Recipe(f"({formula.expression}) / seconds", inputs, constants)
    return {series: recipe for series, recipe in recipes.items() if series not in stored}


def _ceiling(table: Table, name: str) -> float:
    return 100.0 if table.formulas[name].unit == "percent" and name not in _CLOCK_RATIOS else np.inf


def _aligned(columns: Mapping[str, Column], series: list[str]) -> tuple[Floats, dict[str, Floats]]:
    """The times at which every one of `series` has a value, and those values."""
    if any(name not in columns for name in series):
        return np.empty(0), {name: np.empty(0) for name in series}
    t_s = reduce(lambda a, b: a if np.array_equal(a, b) else np.intersect1d(a, b), (c.t_s for c in columns.values()))
    return t_s, {
        name: column.values if len(column) == len(t_s) else column.values[np.searchsorted(column.t_s, t_s)]
        for name, column in columns.items()
    }


def _envelope(recipe: _Recipe, t_s: Floats, columns: Mapping[str, Floats], points: int) -> Envelope:
    values = recipe.compute(columns)
    known = np.isfinite(values)
    t_s, values = t_s[known], values[known]
    if len(t_s) <= points or t_s[0] == t_s[-1]:
        return Envelope(t_s, values, values, values, 0.0)
    bucket_s = float(t_s[-1] - t_s[0]) / points
    buckets = np.minimum((t_s - t_s[0]) // bucket_s, points - 1)
    starts = np.flatnonzero(np.diff(buckets, prepend=-1))
    sizes = np.diff(starts, append=len(t_s))
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    mean = recipe.compute({name: np.add.reduceat(column[known], starts) / sizes for name, column in columns.items()})
    return Envelope(np.add.reduceat(t_s, starts) / sizes, np.clip(mean, low, high), low, high, bucket_s)
