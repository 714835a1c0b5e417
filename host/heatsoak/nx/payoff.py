"""Does it pay? A neural feature on against off, at thermal equilibrium."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from heatsoak.analysis.comparison import UNFAIR_START_C, Side, compared, doubts, side_of, unfairness
from heatsoak.analysis.metrics import SHARE, Better, Metric
from heatsoak.core.records import Run
from heatsoak.core.wording import listed
from heatsoak.nx import rates
from heatsoak.nx.counters import accelerators, why_no_counters
from heatsoak.nx.equilibrium import START_SPREAD_C, at_equilibrium, marked_stretch
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

Row = dict[str, Any]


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


def payoff(store: Store, on: str, off: str, run: Run | None = None) -> dict[str, Any]:
    """`on` and `off` are runs or KEY=VALUE tags; with `run`, the markers at which its two stretches begin."""
    with_nx, without = _side(store, on, off, run), _side(store, off, on, run)
    if on == off or (run is None and {one.run.id for one in with_nx.runs} & {one.run.id for one in without.runs}):
        raise HeatsoakError("on and off must be different runs, or different markers")
    warnings = []
    if _uses_more(without, with_nx):
        with_nx, without = without, with_nx
        warnings.append(f"{with_nx.label} uses NX more than {without.label}, so it is taken as on.")
    differs = _uses_more(with_nx, without)
    if not differs:
        newest = with_nx.runs[0].run
        cause = f" {why_no_counters(store, newest)}" if not accelerators(newest) else ""
        warnings.append(f"Nothing shows that {with_nx.label} uses NX more than {without.label}.{cause}")
    rows = {metric.id: row for metric in METRICS if (row := _row(metric, with_nx, without))}
    settled = all(one.summary["settled"] for side in (with_nx, without) for one in side.runs)
    answer = _answer(rows)
    sentence, *details = _sentences(answer, rows, settled)
    return {
        "on": _described(with_nx),
        "off": _described(without),
        "nx_use_differs": differs,
        "answer": answer,
        "at_equilibrium": settled,
        "sentence": sentence,
        "details": details,
        "metrics": list(rows.values()),
        "warnings": [*warnings, *doubts(with_nx), *doubts(without), *unfairness(with_nx, without)],
        "notes": list(_notes(rows, with_nx, without)),
    }


def _side(store: Store, reference: str, other: str, run: Run | None) -> Side:
    if run is None:
        side = side_of(store, reference)
        return replace(side, runs=[at_equilibrium(store, one.run) for one in side.runs])
    stretch = marked_stretch(store, run, reference, other)
    return Side(reference, [at_equilibrium(store, replace(run, name=reference), stretch)])


def _described(side: Side) -> Row:
    simulated = any(one.run.simulated for one in side.runs)
    closing = [{"id": one.run.id, **(one.summary["sustained_window"] or {})} for one in side.runs]
    return {"name": side.label, "provenance": "simulated" if simulated else "measured", "runs": closing}


def _uses_more(side: Side, other: Side) -> bool:
    for metric in _NX_USE:
        ours, theirs = side.estimate(metric), other.estimate(metric)
        if ours and theirs:
            return ours.value > _CLEARLY_MORE * theirs.value and ours.low > theirs.high
    # A side that dispatches no graph has no such series.
    return bool(ours and ours.low > 0 and not theirs)


def _row(metric: Metric, on: Side, off: Side) -> Row | None:
    cells = {name: _cell(metric, side) for name, side in (("on", on), ("off", off))}
    if not any(cells.values()):
        return None
    change = compared(metric, on.estimate(metric), off.estimate(metric))
    if metric is _THROTTLE:
        change = _throttle_change(on, off, change)
    return metric.described() | cells | {"difference": change}


def _cell(metric: Metric, side: Side) -> Row | None:
    source = side.runs[0].summary["nx_sources"].get(metric.id)
    if estimate := side.estimate(metric):
        texts = {"text": metric.text(estimate.value), "interval": metric.interval_text(estimate)}
        return estimate.shown() | texts | {"source": source}
    if (held_s := _held_s(side)) is None or metric is not _THROTTLE:
        return None
    text = f"over {metric.text(held_s)}"
    return {"value": None, "low": held_s, "high": None, "text": text, "interval": "", "source": source}


def _held_s(side: Side) -> float | None:
    """How long it ran, if it never throttled."""
    never = all(_THROTTLE.is_beyond_run(one.summary) for one in side.runs)
    return min(one.summary["duration_s"] for one in side.runs) if never else None


def _start_alike(on: Side, off: Side) -> bool:
    first, second = on.temperature("start_c"), off.temperature("start_c")
    return first is None or second is None or abs(first - second) <= UNFAIR_START_C


def _throttle_change(on: Side, off: Side, change: Row | None) -> Row | None:
    """A side that never throttled gives only a bound."""
    if not _start_alike(on, off):
        return None
    for lasting, other, verdict, word in ((on, off, "better", "later"), (off, on, "worse", "sooner")):
        held_s, onset = _held_s(lasting), other.estimate(_THROTTLE)
        if held_s and onset and held_s > onset.high:
            text = f"at least {_THROTTLE.text(held_s - onset.value)} {word}"
            return dict.fromkeys(("value", "low", "high", "share")) | {"verdict": verdict, "text": text}
    return change


def _verdict(rows: dict[str, Row], name: str) -> str | None:
    return (rows.get(name, {}).get("difference") or {}).get("verdict")


def _answer(rows: dict[str, Row]) -> str:
    verdicts = {_verdict(rows, name) for name in _DECISIVE}
    if "better" in verdicts:
        return "mixed" if "worse" in verdicts else "yes"
    return "no" if "worse" in verdicts else "same" if "same" in verdicts else "unknown"


def _sentences(answer: str, rows: dict[str, Row], settled: bool) -> Iterator[str]:
    def change(name: str) -> str:
        row = rows[name]
        on, off = (row[side]["text"] for side in ("on", "off"))
        return f"{row['label'].lower()} is {on} against {off}"

    changes = [change(name) for name in _DECISIVE if _verdict(rows, name) in ("better", "worse")]
    provisional = not settled and answer != "unknown"
    yield f"{_ANSWERS[answer]}{' so far' * provisional}{': ' * bool(changes)}{listed(changes)}."
    if _verdict(rows, "rendered_fps") == "worse":
        yield f"The {change('rendered_fps')}, and input latency follows it."
    gpu, nx = (rows.get(f"{unit}_mcycles_per_frame", {}).get("difference") for unit in ("gpu", "nx"))
    if gpu and nx and gpu["verdict"] == "better" and nx["value"] > 0:
        saved, spent = (f"{abs(one['value']):.3g} million" for one in (gpu, nx))
        yield f"Each presented frame saves {saved} GPU cycles and spends {spent} NX cycles."
    if provisional:
        yield "This is provisional: a side did not reach thermal equilibrium."


def _notes(rows: dict[str, Row], on: Side, off: Side) -> Iterator[str]:
    if all(len(side.runs) > 1 for side in (on, off)):
        yield "Figures are of each run's last quarter. Intervals are 90%, across each side's runs."
    else:
        yield (
            "Figures are of each side's last quarter. Intervals are 90% and cover only the noise within a run. That of "
            f"time to throttle is estimated: how far it moves for a phone {START_SPREAD_C} °C warmer or cooler."
        )
    if not rows.get("rendered_fps", {}).get("difference"):
        yield rates.NO_RENDERED
    if not rows.get("power_w", {}).get("difference"):
        yield "Energy cannot be compared: a side was on a charger, or its power was not read."
    if _THROTTLE.id in rows and not _start_alike(on, off):
        yield "Times to throttle are not compared, because the sides began at different temperatures."
    if "nx_mcycles_per_frame" in rows:
        yield (
            "NX cycles are one accelerator's, on NX's own clock, and cost other energy than GPU cycles. The GPU counts "
            "as active while NX works. Picture quality is not measured."
        )
