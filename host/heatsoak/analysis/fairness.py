"""A group of runs, and what makes it doubtful by itself or unfair to hold against another."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from heatsoak.analysis.listing import labels
from heatsoak.analysis.metrics import FAILURES, Metric
from heatsoak.analysis.selection import Judged
from heatsoak.analysis.verdict import PLUG_WORDS, failure_sentence
from heatsoak.core.estimate import Estimate, mean_of
from heatsoak.core.wording import counted, duration, listed

#: Differences past these change what a phone sustains, or how soon it throttles, by more than its usual noise.
UNFAIR_START_C = 3.0
UNFAIR_AMBIENT_C = 2.0
UNFAIR_LENGTH = 1.25
_SENSOR_WORDS = {"skin_c": "the skin", "battery_c": "the battery", "cpu_c": "the CPU", "gpu_c": "the GPU"}


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


@dataclass(frozen=True)
class Side:
    label: str
    runs: Sequence[Judged]
    left_out: int = 0
    #: Those left out that crashed or hung. They count for those two metrics alone.
    failed: Sequence[Judged] = ()

    def never_reached(self, metric: Metric) -> bool:
        return all(metric.is_beyond_run(one.summary) for one in self.runs)

    def at_least(self, metric: Metric) -> Estimate | None:
        """Repeats give an interval across runs; a single run has only its own."""
        runs = [*self.runs, *(self.failed if metric.id in FAILURES else ())]
        found = [estimate for one in runs if (estimate := metric.at_least(one.summary))]
        return mean_of([one.value for one in found]) if len(found) > 1 else next(iter(found), None)

    def estimate(self, metric: Metric) -> Estimate | None:
        return None if self.never_reached(metric) else self.at_least(metric)

    @property
    def start_c(self) -> float | None:
        return mean_of_known(one.summary.temperature.start_c for one in self.runs)

    @property
    def ambient_c(self) -> float | None:
        return mean_of_known(one.summary.temperature.ambient_c for one in self.runs)


def doubts(side: Side) -> Iterator[str]:
    names = _names(side)
    if side.left_out:
        yield f"{side.label} leaves out {counted(side.left_out, 'invalid or unfinished run')}."
    for one in side.failed:
        yield f"{names[one.run.id]}: {failure_sentence(one.summary)}"
    for one in side.runs:
        if one.summary.invalid:
            yield f"{names[one.run.id]} is not a valid run ({'; '.join(one.summary.invalid)})."
    if unsettled := [one for one in side.runs if one.summary.settled is False and one.summary.valid]:
        which = f"{len(unsettled)} runs of {side.label}" if unsettled[1:] else names[unsettled[0].run.id]
        yield f"{which} never settled, so {'their' if unsettled[1:] else 'its'} figures may be too good to last."


def _names(side: Side) -> dict[str, str]:
    """By id. A lone run is called what its side is, and namesakes are told apart."""
    runs = [*side.runs, *side.failed]
    if len(runs) == 1 and not side.left_out:
        return {runs[0].run.id: side.label}
    names = [one.title for one in runs]
    if len(set(names)) < len(names):
        names = labels([one.run for one in runs], [one.device_name for one in runs])
    return {one.run.id: name for one, name in zip(runs, names, strict=True)}


def mixtures(side: Side) -> Iterator[str]:
    for what, found in (
        ("device models", {one.model for one in side.runs}),
        ("scenes", {one.workload for one in side.runs}),
    ):
        if len(known := sorted(found - {""})) > 1:
            yield f"{side.label} mixes {what}: {listed(known)}."


def _sensor(one: Judged) -> str | None:
    return _SENSOR_WORDS.get(str(one.run.facts.get("temp_source")))


_TRAITS: dict[str, Callable[[Judged], str | None]] = {
    "Charging differs, and a charger adds heat": lambda one: PLUG_WORDS.get(one.summary.plug.state),
    "The provenance differs": lambda one: one.summary.provenance,
    "The device models differ": lambda one: one.model,
    "Temperatures are from different sensors": _sensor,
    "The workloads differ": lambda one: one.workload,
    "The units of work differ, so throughput is not compared": lambda one: one.summary.throughput_unit,
}


def unfairness(a: Side, b: Side) -> Iterator[str]:
    temperatures = (
        ("start", a.start_c, b.start_c, UNFAIR_START_C),
        ("room", a.ambient_c, b.ambient_c, UNFAIR_AMBIENT_C),
    )
    for what, first, second, most in temperatures:
        if first is not None and second is not None and abs(first - second) > most:
            yield f"The {what} temperatures differ: {first:.1f} °C for {a.label}, {second:.1f} °C for {b.label}."
        elif what == "room" and (first is None) != (second is None):
            yield f"The room temperature of {a.label if first is None else b.label} is not known."
    for finding, trait in _TRAITS.items():
        ours, theirs = (sorted(set(filter(None, map(trait, side.runs)))) for side in (a, b))
        if ours and theirs and ours != theirs:
            yield f"{finding}: {listed(ours)} for {a.label}, {listed(theirs)} for {b.label}."
    devices = [{one.run.device for one in side.runs} for side in (a, b)]
    if devices[0] != devices[1] and not all(one.model for side in (a, b) for one in side.runs):
        yield f"Nothing shows that {a.label} and {b.label} are from the same model of device."
    lengths = [statistics.fmean(one.summary.analysed_s for one in side.runs) for side in (a, b)]
    if lengths_differ(*lengths):
        yield f"The lengths differ: {duration(lengths[0])} for {a.label}, {duration(lengths[1])} for {b.label}."


def lengths_differ(*lengths_s: float) -> bool:
    return max(lengths_s) > UNFAIR_LENGTH * min(lengths_s)


def in_same_units(metric: Metric, runs: Iterable[Judged]) -> bool:
    """Tokens a second cannot be held against inferences a second."""
    units = {one.summary.throughput_unit for one in runs} - {None}
    return len(units) < 2 or not (metric.unit == "/s" or metric.id == "mj_per_unit")
