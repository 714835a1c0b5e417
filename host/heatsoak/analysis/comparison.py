"""Runs, or groups of repeated runs, against the first: differences, their uncertainty, and what makes them unfair."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from heatsoak.analysis.metrics import METRICS, Metric
from heatsoak.analysis.selection import Judged, judged, select
from heatsoak.analysis.verdict import PLUG_WORDS
from heatsoak.core.estimate import Estimate, difference, mean_of
from heatsoak.core.wording import counted, duration, listed
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

MOST_SIDES = 12
#: Differences past these change what a phone sustains, or how soon it throttles, by more than its usual noise.
UNFAIR_START_C = 3.0
UNFAIR_AMBIENT_C = 2.0
UNFAIR_LENGTH = 1.25
#: A difference under this share is called the same, however sure it is.
NEGLIGIBLE = 0.005
_SENSOR_WORDS = {"skin_c": "the skin", "battery_c": "the battery", "cpu_c": "the CPU", "gpu_c": "the GPU"}


@dataclass(frozen=True)
class Side:
    label: str
    runs: list[Judged]
    left_out: int = 0

    def estimate(self, metric: Metric) -> Estimate | None:
        """Repeats give an interval across runs; a single run has only its own."""
        if all(metric.is_beyond_run(one.summary) for one in self.runs):
            return None
        found = [estimate for one in self.runs if (estimate := metric.at_least(one.summary))]
        return mean_of([one.value for one in found]) if len(found) > 1 else next(iter(found), None)

    def temperature(self, key: str) -> float | None:
        values = [value for one in self.runs if (value := one.summary["temperature"][key]) is not None]
        return statistics.fmean(values) if values else None


def compare(store: Store, references: Sequence[str]) -> dict[str, Any]:
    if not 2 <= len(references) <= MOST_SIDES:
        raise HeatsoakError(f"give from 2 to {MOST_SIDES} runs to compare")
    sides = [side_of(store, reference) for reference in references]
    labels = [side.label for side in sides]
    sides = [
        side if labels.count(side.label) == 1 else Side(side.runs[0].run.id, side.runs, side.left_out) for side in sides
    ]
    warnings = [warning for side in sides for warning in doubts(side)]
    warnings += [warning for side in sides[1:] for warning in unfairness(sides[0], side)]
    return {
        "runs": [_described(side) for side in sides],
        "warnings": list(dict.fromkeys(warnings)),
        "uncertainty": (
            "Intervals are 90%, across each side's runs."
            if all(len(side.runs) > 1 for side in sides)
            else "Intervals are 90% and, for a single run, cover only the noise within it; nights differ by more."
        ),
        "metrics": [row for metric in METRICS.values() if (row := _row(metric, sides))],
    }


def side_of(store: Store, reference: str) -> Side:
    runs = [judged(store, run) for run in select(store, reference)]
    if len(runs) == 1:
        return Side(runs[0].title, runs)
    valid = [one for one in runs if one.summary["valid"] and not one.summary["live"]] or runs
    return Side(reference, valid, len(runs) - len(valid))


def _described(side: Side) -> dict[str, Any]:
    newest = side.runs[0]
    return {
        "id": newest.run.id,
        "name": side.label,
        "device": listed(sorted({one.device_name for one in side.runs}), most=3),
        "simulated": any(one.run.simulated for one in side.runs),
        "verdict": newest.summary["verdict"] if len(side.runs) == 1 else f"The mean of {len(side.runs)} runs.",
        "repeats": [one.run.id for one in side.runs],
    }


def _row(metric: Metric, sides: list[Side]) -> dict[str, Any] | None:
    estimates = [side.estimate(metric) for side in sides]
    if not any(estimates):
        return None
    return metric.described() | {
        "values": [one and one.shown() | {"text": metric.text(one.value)} for one in estimates],
        "differences": [None, *(compared(metric, one, estimates[0]) for one in estimates[1:])],
    }


def compared(metric: Metric, new: Estimate | None, old: Estimate | None) -> dict[str, Any] | None:
    if new is None or old is None:
        return None
    change = difference(new, old)
    share = change.value / abs(old.value) if old.value and metric.unit != "°C" else None
    if abs(change.value) <= NEGLIGIBLE * abs(old.value) or change.low < 0 < change.high:
        verdict = "same"
    elif not change.reach:
        verdict = "unknown"
    elif metric.better is None:
        verdict = "differs"
    else:
        verdict = "better" if (change.value > 0) == (metric.better == "higher") else "worse"
    text = (
        "+" * (change.value > 0) + metric.text(change.value) + (f" ± {metric.text(change.reach)}" * bool(change.reach))
    )
    return change.shown() | {"share": share, "verdict": verdict, "text": text}


def _sensor(one: Judged) -> str:
    facts = one.run.meta.get("facts")
    return str(facts.get("temp_source")) if isinstance(facts, dict) else ""


def doubts(side: Side) -> Iterator[str]:
    if side.left_out:
        yield f"{side.label} leaves out {counted(side.left_out, 'invalid or unfinished run')}."
    if len(models := sorted({one.model for one in side.runs} - {""})) > 1:
        yield f"{side.label} mixes device models: {listed(models)}."
    for one in side.runs:
        if one.summary["invalid"]:
            yield f"{one.title} is not a valid run ({'; '.join(one.summary['invalid'])})."
        elif one.summary["settled"] is False:
            yield f"{one.title} never settled, so its sustained figures may be too high."


def unfairness(a: Side, b: Side) -> Iterator[str]:
    for what, key, most in (("start", "start_c", UNFAIR_START_C), ("room", "ambient_c", UNFAIR_AMBIENT_C)):
        first, second = a.temperature(key), b.temperature(key)
        if first is not None and second is not None and abs(first - second) > most:
            yield f"The {what} temperatures differ: {first:.1f} °C for {a.label}, {second:.1f} °C for {b.label}."
        elif key == "ambient_c" and (first is None) != (second is None):
            yield f"The room temperature of {a.label if first is None else b.label} is not known."
    traits: dict[str, Callable[[Judged], str | None]] = {
        "Charging differs, and a charger adds heat": lambda one: PLUG_WORDS.get(one.summary["plug"]["state"]),
        "The provenance differs": lambda one: one.summary["provenance"],
        "The device models differ": lambda one: one.model,
        "Temperatures are from different sensors": lambda one: _SENSOR_WORDS.get(_sensor(one)),
        "The workloads differ": lambda one: one.workload,
    }
    for finding, trait in traits.items():
        ours, theirs = (sorted(set(filter(None, map(trait, side.runs)))) for side in (a, b))
        if ours and theirs and ours != theirs:
            yield f"{finding}: {listed(ours)} for {a.label}, {listed(theirs)} for {b.label}."
    lengths = [statistics.fmean(one.summary["analysed_s"] for one in side.runs) for side in (a, b)]
    if max(lengths) > UNFAIR_LENGTH * min(lengths):
        yield f"The lengths differ: {duration(lengths[0])} for {a.label}, {duration(lengths[1])} for {b.label}."
