"""Does it pay? A neural feature on against off, at thermal equilibrium."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from heatsoak.analysis.comparison import bounded_difference, choose, difference_of, sides_of, value_of
from heatsoak.analysis.fairness import UNFAIR_START_C, Side, doubts, mixtures, unfairness
from heatsoak.analysis.metrics import Metric
from heatsoak.analysis.selection import Judged
from heatsoak.core.change import Better
from heatsoak.core.records import Run
from heatsoak.core.wording import SHARE, counted, listed
from heatsoak.nx import rates
from heatsoak.nx.counters import accelerators, why_no_counters
from heatsoak.nx.equilibrium import START_SPREAD_C, NeuralSummary, at_equilibrium, marked_stretch
from heatsoak.results.comparison import Difference
from heatsoak.results.payoff import Answer, ClosingStretch, Payoff, PayoffMetric, PayoffSide, SourcedValue
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

Rows = dict[str, PayoffMetric]


def _metric(name: str, label: str, unit: str, better: Better = None) -> Metric:
    return Metric(name, label, unit, better, f"nx.{name}")


_THROTTLE = _metric("time_to_throttle_s", "Time to throttle", "s", "higher")
_NX_USE = (_metric("nx_util", "NX busy", SHARE), _metric("dispatch_hz", "Graph dispatches", "a second"))
METRICS = (
    _metric("presented_fps", "Presented frame rate", "fps", "higher"),
    _metric("rendered_fps", "Rendered frame rate", "fps", "higher"),
    _metric("mj_per_presented_frame", "Energy per presented frame", "mJ", "lower"),
    _metric("mj_per_rendered_frame", "Energy per rendered frame", "mJ", "lower"),
    _metric("power_w", "Power", "W", "lower"),
    _metric("gpu_mcycles_per_frame", "GPU cycles per presented frame", "Mcycles", "lower"),
    _metric("nx_mcycles_per_frame", "NX cycles per presented frame", "Mcycles"),
    _THROTTLE,
    _metric("temp_c", "Temperature", "°C", "lower"),
    *_NX_USE,
)
#: What the answer rests on. Rendering fewer frames is what frame rate upscaling is for, so that is told, not judged.
_DECISIVE = ("presented_fps", "mj_per_presented_frame", _THROTTLE.id)
#: One side uses NX and the other does not, if it has this many times the use.
_CLEARLY_MORE = 1.5
_ANSWERS = {
    "yes": "It pays",
    "no": "It does not pay",
    "mixed": "It is a trade",
    "same": "It makes no measurable difference",
    "unknown": "There is nothing to judge it by",
}


def payoff(store: Store, on: str, off: str, run: Run | None = None) -> Payoff:
    """`on` and `off` are runs or KEY=VALUE tags; with `run`, the markers at which its two stretches begin."""
    with_nx, without = _stretches(store, run, on, off) if run else _runs(store, on, off)
    if on == off or (run is None and {one.run.id for one in with_nx.runs} & {one.run.id for one in without.runs}):
        raise HeatsoakError("on and off must be different runs, or different markers")
    warnings = []
    matched = [_matched(with_nx, without), _matched(without, with_nx)]
    if matched[0].runs:
        warnings += [
            f"{side.label} leaves out {counted(dropped, 'run')} whose phone and scene the other side does not have."
            for side, kept in zip((with_nx, without), matched, strict=True)
            if (dropped := len(side.runs) - len(kept.runs))
        ]
        with_nx, without = matched
    if _uses_more(without, with_nx):
        with_nx, without = without, with_nx
        warnings.append(f"{with_nx.label} uses NX more than {without.label}, so it is taken as on.")
    differs = _uses_more(with_nx, without)
    if not differs:
        newest = with_nx.runs[0].run
        cause = f" {why_no_counters(store, newest)}" if not accelerators(newest) else ""
        warnings.append(f"Nothing shows that {with_nx.label} uses NX more than {without.label}.{cause}")
    rows = {metric.id: row for metric in METRICS if (row := _row(metric, with_nx, without))}
    settled = all(one.summary.settled for side in (with_nx, without) for one in side.runs)
    answer = _answer(rows) if matched[0].runs else "unknown"
    sentence, *details = _sentences(answer, rows, settled) if matched[0].runs else _cannot_tell(with_nx, without)
    warnings += [warning for side in (with_nx, without) for warning in (*doubts(side), *mixtures(side))]
    return Payoff(
        on=_described(with_nx),
        off=_described(without),
        nx_use_differs=differs,
        answer=answer,
        at_equilibrium=settled,
        sentence=sentence,
        details=details,
        metrics=list(rows.values()),
        warnings=[*warnings, *unfairness(with_nx, without)],
        notes=list(_notes(rows, with_nx, without)),
    )


def _runs(store: Store, on: str, off: str) -> list[Side]:
    sides = sides_of(store, choose(store, [on, off]))
    return [replace(side, runs=[at_equilibrium(store, one.run) for one in side.runs]) for side in sides]


def _stretches(store: Store, run: Run, on: str, off: str) -> list[Side]:
    return [
        Side(marker, [at_equilibrium(store, replace(run, name=marker), marked_stretch(store, run, marker, other))])
        for marker, other in ((on, off), (off, on))
    ]


def _matched(side: Side, other: Side) -> Side:
    """With only the runs whose phone played the same scene on the other side. Even phones of one model differ."""

    def is_twin(a: Judged, b: Judged) -> bool:
        return a.run.device == b.run.device and (a.workload == b.workload or not (a.workload and b.workload))

    return replace(side, runs=[one for one in side.runs if any(is_twin(one, each) for each in other.runs)])


def _cannot_tell(on: Side, off: Side) -> Iterator[str]:
    if {one.run.device for one in on.runs} & {one.run.device for one in off.runs}:
        what, names = "scenes", [{one.workload for one in side.runs} - {""} for side in (on, off)]
    else:
        what, names = "phones", [{one.device_name for one in side.runs} for side in (on, off)]
    ours, theirs = (listed(sorted(each), most=3) for each in names)
    yield f"Whether it pays cannot be told: the sides are of different {what} ({ours} against {theirs})."
    yield "Run one scene on one phone, with the feature on and with it off."


def _described(side: Side) -> PayoffSide:
    simulated = any(one.run.simulated for one in side.runs)
    closing = [ClosingStretch(id=one.run.id, **dict(one.summary.sustained_window or {})) for one in side.runs]
    return PayoffSide(name=side.label, provenance="simulated" if simulated else "measured", runs=closing)


def _uses_more(side: Side, other: Side) -> bool:
    for metric in _NX_USE:
        ours, theirs = side.estimate(metric), other.estimate(metric)
        if ours and theirs:
            return ours.value > _CLEARLY_MORE * theirs.value and ours.low > theirs.high
    # A side that dispatches no graph has no such series.
    return bool(ours and ours.low > 0 and not theirs)


def _row(metric: Metric, on: Side, off: Side) -> PayoffMetric | None:
    with_nx, without = _cell(metric, on), _cell(metric, off)
    if not with_nx and not without:
        return None
    change = difference_of(metric, on.estimate(metric), off.estimate(metric))
    if metric is _THROTTLE:
        change = (bounded_difference(metric, on, off) or change) if _start_alike(on, off) else None
    return PayoffMetric(**metric.described(), on=with_nx, off=without, difference=change)


def _cell(metric: Metric, side: Side) -> SourcedValue | None:
    summary = side.runs[0].summary
    assert isinstance(summary, NeuralSummary)
    source = summary.nx_sources.get(metric.id)
    if estimate := side.estimate(metric):
        return SourcedValue(**dict(value_of(metric, estimate)), source=source)
    if not side.never_reached(metric):
        return None
    held_s = min(one.summary.analysed_s for one in side.runs)
    return SourcedValue(
        value=None, low=held_s, high=None, text=f"over {metric.text(held_s)}", interval="", source=source
    )


def _start_alike(on: Side, off: Side) -> bool:
    return on.start_c is None or off.start_c is None or abs(on.start_c - off.start_c) <= UNFAIR_START_C


def _change(rows: Rows, name: str) -> Difference | None:
    return rows[name].difference if name in rows else None


def _verdict(rows: Rows, name: str) -> str | None:
    return change.verdict if (change := _change(rows, name)) else None


def _answer(rows: Rows) -> Answer:
    verdicts = {_verdict(rows, name) for name in _DECISIVE}
    if "better" in verdicts:
        return "mixed" if "worse" in verdicts else "yes"
    return "no" if "worse" in verdicts else "same" if "same" in verdicts else "unknown"


def _sentences(answer: str, rows: Rows, settled: bool) -> Iterator[str]:
    def change(name: str) -> str:
        row = rows[name]
        on, off = (side.text if side else "unknown" for side in (row.on, row.off))
        return f"{row.label.lower()} is {on} against {off}"

    changes = [change(name) for name in _DECISIVE if _verdict(rows, name) in ("better", "worse")]
    provisional = not settled and answer != "unknown"
    yield f"{_ANSWERS[answer]}{' so far' * provisional}{': ' * bool(changes)}{listed(changes)}."
    if _verdict(rows, "rendered_fps") == "worse":
        yield f"The {change('rendered_fps')}, and input latency follows it."
    gpu, nx = (_change(rows, f"{unit}_mcycles_per_frame") for unit in ("gpu", "nx"))
    if gpu and nx and gpu.verdict == "better" and (nx.value or 0) > 0:
        saved, spent = (f"{abs(one.value or 0):.3g} million" for one in (gpu, nx))
        yield f"Each presented frame saves {saved} GPU cycles and spends {spent} NX cycles."
    if provisional:
        yield "This is provisional: a side did not reach thermal equilibrium."


def _notes(rows: Rows, on: Side, off: Side) -> Iterator[str]:
    if all(len(side.runs) > 1 for side in (on, off)):
        yield "Figures are of each run's last quarter. Intervals are 90%, across each side's runs."
    else:
        yield (
            "Figures are of each side's last quarter. Intervals are 90% and cover only the noise within a run. That of "
            f"time to throttle is estimated: how far it moves for a phone {START_SPREAD_C} °C warmer or cooler."
        )
    if not _change(rows, "rendered_fps"):
        yield rates.NO_RENDERED
    if not _change(rows, "power_w"):
        yield "Energy cannot be compared: a side was on a charger, or its power was not read."
    if _THROTTLE.id in rows and not _start_alike(on, off):
        yield "Times to throttle are not compared, because the sides began at different temperatures."
    if "nx_mcycles_per_frame" in rows:
        yield (
            "NX cycles are one accelerator's, on NX's own clock, and cost other energy than GPU cycles. The GPU counts "
            "as active while NX works. Picture quality is not measured."
        )
