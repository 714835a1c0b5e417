"""Runs, or groups of runs, against the first. Groups that span models or scenes are paired by them."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from heatsoak.analysis.fairness import Side, doubts, in_same_units, mixtures, unfairness
from heatsoak.analysis.figures import ESTIMATED, label_of
from heatsoak.analysis.listing import labels
from heatsoak.analysis.metrics import FAILURES, FOLLOWED, METRICS, NOT_REACHED, Metric
from heatsoak.analysis.selection import Judged, Kin, judged, select
from heatsoak.core.change import NEGLIGIBLE, Change, Verdict, change_between, paired_change
from heatsoak.core.estimate import Estimate
from heatsoak.core.records import Run
from heatsoak.core.wording import change_verdict, counted, in_sentence, listed
from heatsoak.results.comparison import ComparedMetric, ComparedPair, ComparedSide, Comparison, Difference, Value
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

MOST_SIDES = 12
#: The sides, narrowed to the runs of one model and scene.
Pair = list[Side]


class Chosen(NamedTuple):
    """One side as the user named it, and its runs or its capture."""

    reference: str
    runs: list[Run]


def choose(store: Store, references: Sequence[str]) -> list[Chosen]:
    if not 2 <= len(references) <= MOST_SIDES:
        raise HeatsoakError(f"give from 2 to {MOST_SIDES} runs to compare")
    return [Chosen(reference, select(store, reference)) for reference in references]


def compare(store: Store, chosen: Sequence[Chosen]) -> Comparison:
    sides = sides_of(store, chosen)
    pairs = _pairs(sides)
    warnings = [warning for side in sides for warning in doubts(side)]
    if pairs:
        warnings += _unpaired(sides, pairs)
        sides = [
            replace(side, runs=_paired_runs(side, [pair[n] for pair in pairs.values()])) for n, side in enumerate(sides)
        ]
    else:
        warnings += [warning for side in sides for warning in mixtures(side)]
    warnings += [warning for side in sides[1:] for warning in unfairness(sides[0], side)]
    metrics = _rows(list(METRICS), list(pairs.values()) or [sides])
    _weigh_power_by_work(metrics)
    shown_pairs = [
        ComparedPair(
            id=kin.title,
            model=kin.model,
            scene=kin.workload,
            metrics=_rows([*FOLLOWED, *FAILURES], [pair], one_of_many=True),
        )
        for kin, pair in pairs.items()
        if len(pairs) > 1
    ]
    return Comparison(
        sentence=" ".join(_sentence(sides, n, metrics, shown_pairs) for n in range(1, len(sides))),
        runs=[_described(side) for side in sides],
        warnings=list(dict.fromkeys(warnings)),
        uncertainty=_uncertainty(sides, len(pairs)),
        metrics=metrics,
        pairs=shown_pairs,
    )


def sides_of(store: Store, chosen: Sequence[Chosen]) -> list[Side]:
    return _told_apart([_side(one.reference, [judged(store, run) for run in one.runs]) for one in chosen])


def _side(reference: str, runs: list[Judged]) -> Side:
    if len(runs) == 1:
        return Side(runs[0].title, runs)
    valid = [one for one in runs if one.summary.valid and not one.summary.live] or runs
    failed = [one for one in runs if one.summary.failures and not any(one is other for other in valid)]
    return Side(reference, valid, len(runs) - len(valid), failed)


def _told_apart(sides: list[Side]) -> list[Side]:
    """Runs of one name are labelled by the tags in which they differ, or else by their phones and dates."""

    def label(side: Side) -> str:
        run = side.runs[0].run
        namesakes = [one for one in sides if one is not side and one.label == side.label]
        others = [one.runs[0].run for one in namesakes]
        if not others:
            return side.label
        own = {key: value for key, value in run.tags.items() if any(one.tags.get(key) != value for one in others)}
        if own and not any(own.items() <= one.tags.items() for one in others):
            return f"{side.label} ({', '.join(f'{key}={value}' for key, value in own.items())})"
        return labels([run, *others], [one.runs[0].device_name for one in (side, *namesakes)])[0]

    return [replace(side, label=label(side)) for side in sides]


def _pairs(sides: list[Side]) -> dict[Kin, Pair]:
    """Empty if there is nothing to pair by. A trait in which the sides differ wholly is what is being compared."""
    traits = [[{one.kin[n] for one in side.runs} for side in sides] for n in range(len(Kin._fields))]
    blank = Kin("", False, "", "")._asdict()
    compared = {
        name: blank[name] for name, found in zip(Kin._fields, traits, strict=True) if not set.intersection(*found)
    }
    grouped: dict[Kin, list[list[Judged]]] = defaultdict(lambda: [[] for _ in sides])
    for n, side in enumerate(sides):
        for one in side.runs:
            grouped[one.kin._replace(**compared)][n].append(one)
    return {
        kin: [
            replace(side, runs=runs, failed=[one for one in side.failed if one.kin._replace(**compared) == kin])
            for side, runs in zip(sides, groups, strict=True)
        ]
        for kin, groups in sorted(grouped.items())
        if len(grouped) > 1 and all(groups)
    }


def _paired_runs(side: Side, parts: list[Side]) -> list[Judged]:
    paired = {one.run.id for part in parts for one in part.runs}
    return [one for one in side.runs if one.run.id in paired]


def _unpaired(sides: list[Side], pairs: dict[Kin, Pair]) -> Iterator[str]:
    paired = {one.run.id for pair in pairs.values() for part in pair for one in part.runs}
    for side in sides:
        if alone := sorted({one.kin.title for one in side.runs if one.run.id not in paired}):
            yield f"{side.label} leaves out {listed(alone)}, which another side does not have."


def _described(side: Side) -> ComparedSide:
    newest = side.runs[0]
    return ComparedSide(
        id=newest.run.id,
        name=side.label,
        device=listed(sorted({one.device_name for one in side.runs}), most=3),
        simulated=any(one.run.simulated for one in side.runs),
        verdict=newest.summary.verdict if len(side.runs) == 1 else f"The mean of {len(side.runs)} runs.",
        repeats=[one.run.id for one in side.runs],
    )


def _uncertainty(sides: list[Side], pairs: int) -> str:
    if pairs > 1:
        return f"Runs are paired by model and scene. Intervals are 90%, across the differences of {pairs} pairs."
    if all(len(side.runs) > 1 for side in sides):
        return "Intervals are 90%, across each side's runs."
    return "Intervals are 90% and, for a single run, cover only the noise within it; nights differ by more."


def _rows(names: list[str], pairs: list[Pair], one_of_many: bool = False) -> list[ComparedMetric]:
    """Among many pairs some differ a little by chance, so there a change counts only from its metric's tolerance."""
    metrics = [METRICS[name] for name in names]
    return [row for one in metrics if (row := _row(one, pairs, one.tolerance if one_of_many else NEGLIGIBLE))]


def _weigh_power_by_work(rows: list[ComparedMetric]) -> None:
    """Less power is no gain where less work was done, nor more a loss where more was. Energy per frame tells that."""
    rates = [row for row in rows if row.id in ("sustained_fps", "sustained_throughput")]
    for row in (row for row in rows if row.id == "power_w"):
        for n, power in enumerate(row.differences):
            verdicts = {change.verdict for change in (power, *(rate.differences[n] for rate in rates)) if change}
            if power and {"better", "worse"} <= verdicts:
                power.verdict = power.verdict_text = "differs"


def _row(metric: Metric, pairs: list[Pair], negligible: float) -> ComparedMetric | None:
    """Over the pairs in which every side has the metric, if there are several."""
    if len(pairs) > 1:
        pairs = [pair for pair in pairs if _tells(metric, pair)]
    wholes = [_joined(parts) for parts in zip(*pairs, strict=True)]
    estimates = [side.estimate(metric) for side in wholes]
    if not any(estimates):
        return None
    runs = [one for side in wholes for one in side.runs]
    comparable = in_same_units(metric, runs)
    own_units = [metric.in_unit_of(side.runs[0].summary) for side in wholes]
    metric = own_units[0] if comparable else metric
    if len(pairs) > 1:
        estimates = [one and _mean_over(metric, [pair[n] for pair in pairs]) for n, one in enumerate(estimates)]
    values = [value_of(own, one) if one else None for own, one in zip(own_units, estimates, strict=True)]
    changes = [_difference(metric, [(pair[n], pair[0]) for pair in pairs], negligible) for n in range(1, len(wholes))]
    return ComparedMetric(
        **replace(metric, label=label_of(metric, *(one.summary for one in runs))).described(),
        values=values,
        texts=[
            one.text if one else NOT_REACHED * side.never_reached(metric)
            for one, side in zip(values, wholes, strict=True)
        ],
        differences=[None, *(change if comparable else None for change in changes)],
        headline=metric.is_headline(*estimates),
    )


def _tells(metric: Metric, pair: Pair) -> bool:
    return all(side.at_least(metric) for side in pair) and not all(side.never_reached(metric) for side in pair)


def _joined(parts: Sequence[Side]) -> Side:
    runs, failed = [one for part in parts for one in part.runs], [one for part in parts for one in part.failed]
    return replace(parts[0], runs=runs, failed=failed)


def _mean_over(metric: Metric, parts: list[Side]) -> Estimate:
    """Each pair counts once. The spread between models and scenes is not noise, so it makes no interval."""
    return Estimate.around(statistics.fmean(found.value for part in parts if (found := part.at_least(metric))))


def value_of(metric: Metric, estimate: Estimate) -> Value:
    texts = {"text": metric.text(estimate.value), "interval": metric.interval_text(estimate)}
    return Value.model_validate(estimate.shown() | texts)


def _difference(metric: Metric, pairs: list[tuple[Side, Side]], negligible: float) -> Difference | None:
    if len(pairs) == 1 and any(side.never_reached(metric) for side in pairs[0]):
        return bounded_difference(metric, *pairs[0])
    known = [(new, old) for a, b in pairs if (new := a.at_least(metric)) and (old := b.at_least(metric))]
    if not known:
        return None
    change = paired_change(known, metric.better, negligible)
    each = {change_between(new, old, metric.better, metric.tolerance).verdict for new, old in known}
    if each in ({"worse"}, {"better"}):  # By different amounts, which a few pairs would take for noise.
        change = replace(change, verdict=each.pop())
    if metric.id in FAILURES and (more := change.amount.value):  # They are counted, so there is no noise to allow for.
        change = replace(change, amount=Estimate.around(more), verdict="worse" if more > 0 else "better")
    return _shown(metric, change)


def difference_of(metric: Metric, new: Estimate | None, old: Estimate | None) -> Difference | None:
    return _shown(metric, change_between(new, old, metric.better)) if new and old else None


def bounded_difference(metric: Metric, new: Side, old: Side) -> Difference | None:
    """Of times to throttle, where one side never throttled and so gives only a bound."""
    cases: list[tuple[Side, Side, Verdict, str]] = [(new, old, "better", "later"), (old, new, "worse", "sooner")]
    for lasting, other, verdict, word in cases:
        held_s, onset = min(one.summary.analysed_s for one in lasting.runs), other.estimate(metric)
        if lasting.never_reached(metric) and onset and held_s > onset.high:
            text = f"at least {metric.text(held_s - onset.value)} {word}"
            return Difference(value=None, verdict=verdict, text=text, verdict_text=verdict)
    return None


def _shown(metric: Metric, change: Change) -> Difference:
    amount, reach = metric.text(change.amount.value), metric.text(change.amount.reach)
    zero = metric.text(0)
    text = "+" * (change.amount.value > 0 and amount != zero) + amount + f" ± {reach}" * (reach != zero)
    return Difference.model_validate(
        change.amount.shown()
        | {"share": change.share.value if change.share and metric.unit != "°C" else None, "text": text}
        | {"verdict": change.verdict, "verdict_text": change_verdict(change.verdict)}
    )


def _sentence(sides: list[Side], n: int, metrics: list[ComparedMetric], pairs: list[ComparedPair]) -> str:
    def moved(rows: list[ComparedMetric], verdict: Verdict) -> list[ComparedMetric]:
        judged_by = (row for row in rows if row.id in (*FOLLOWED, *FAILURES))
        return [row for row in judged_by if (change := row.differences[n]) and change.verdict == verdict]

    def clause(row: ComparedMetric) -> str:
        name, estimated, _ = in_sentence(row.label).partition(ESTIMATED)
        return f"{name} ({'an estimated ' * bool(estimated)}{row.texts[n]} against {row.texts[0]})"

    def is_large(row: ComparedMetric) -> bool:
        return bool((change := row.differences[n]) and abs(change.share or 0) > METRICS[row.id].tolerance)

    worse, better = (listed([clause(row) for row in moved(metrics, verdict)]) for verdict in ("worse", "better"))
    found = ", and ".join(filter(None, (worse and f"worse in {worse}", better and f"better in {better}")))
    new, old = sides[n].label, sides[0].label
    if not any(row.differences[n] for row in metrics if row.id in FOLLOWED) and not found:
        return f"{new} and {old} have no headline figure in common."
    unsure = listed([clause(row) for row in moved(metrics, "unknown") if is_large(row)])
    clauses = (found and f"is {found}", unsure and f"differs in {unsure}, where the noise is not known")
    sentence = f"Against {old}, {new} {'; it '.join(filter(None, clauses)) or 'shows no clear change overall'}."
    if behind := [pair.id for pair in pairs if moved(pair.metrics, "worse")]:
        sentence += f" It is worse in {len(behind)} of {counted(len(pairs), 'pair')}: {listed(behind, most=4)}."
    if failed := len(sides[n].failed):  # Their pair may have no valid run, and so be in none of the figures.
        sentence += f" The app crashed or hung in {counted(failed, 'run')} of {new} that could not be compared."
    return sentence
