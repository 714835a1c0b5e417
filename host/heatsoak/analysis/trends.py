"""Headline figures across builds and nights, for each phone model and workload, with regressions marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from heatsoak.analysis.baseline import MOST_BUILDS, NORM_BUILDS
from heatsoak.analysis.build import figures_judged
from heatsoak.analysis.causes import causes
from heatsoak.analysis.earlier import Baselines, counts_as_previous, without_failures
from heatsoak.analysis.figures import is_unsettled, text_in_column
from heatsoak.analysis.gate import Rules
from heatsoak.analysis.metrics import FAILURES, FOLLOWED, METRICS, NOT_REACHED, Metric
from heatsoak.analysis.regression import Held, are_comparable, hold
from heatsoak.analysis.selection import Judge, Judged, Kin
from heatsoak.analysis.verdict import failure_sentence
from heatsoak.core.wording import duration
from heatsoak.results.soak import BUILD_TAG, NIGHT_TAG
from heatsoak.results.summary import MetricName
from heatsoak.results.trends import Trend, TrendPoint
from heatsoak.store import RunQuery, Store

#: Each model and workload shows this many of its newest runs unless told otherwise, and says how many it left out.
USUAL_RUNS = 2000
#: No build's report has more figures than this.
_MOST_FIGURES = 100_000
#: The search for builds of a comparable length goes back this far.
_SEARCHED_BUILDS = 3 * MOST_BUILDS


@dataclass
class _Build:
    """The valid runs of one build that are of one length."""

    runs: list[Judged]
    #: The comparable runs of the builds before it, newest first.
    earlier: list[Judged] = field(default_factory=list)
    regressions: list[str] = field(default_factory=list)
    why: str = ""


class _Reports:
    """Holds a build's figure as `report --baseline previous` does, whose limits widen with the figures that it has."""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store, self._judge = store, judge
        self._figures: dict[str, int] = {}

    def hold(self, metric: Metric, build: _Build) -> Held | None:
        """Counting the figures reads every model's runs, so it is done only where the count decides."""
        held = hold(metric, build.runs, build.earlier)
        if not held or held.movement != "worse":
            return held
        widest = hold(metric, build.runs, build.earlier, figures=_MOST_FIGURES)
        if widest and widest.movement == "worse":
            return held
        return hold(metric, build.runs, build.earlier, figures=self._count(build.runs[0]))

    def _count(self, one: Judged) -> int:
        if one.night not in self._figures:
            key, rules = BUILD_TAG if one.build else NIGHT_TAG, Rules()
            runs = self._judge(self._store.runs(tags={key: one.night})) if one.build or one.planned_night else [one]
            baselines = Baselines(self._store, ["previous"], runs, rules.validity)
            self._figures[one.night] = max(figures_judged(runs, baselines, rules), 1)
        return self._figures[one.night]


def trends(
    store: Store,
    tags: Sequence[tuple[str, str]] = (),
    model: str | None = None,
    scene: str | None = None,
    limit: int = USUAL_RUNS,
) -> list[Trend]:
    query = RunQuery(tags=tags, model=model, workload=scene, states=("finished", "lost"))
    judge, found = Judge(store), []
    reports = _Reports(store, judge)
    for (its_model, simulated, workload), count in sorted(store.count_by_workload(query).items()):
        runs = store.find_runs(replace(query, model=its_model, simulated=simulated, workload=workload), limit=limit)
        variants = defaultdict(list)
        for one in reversed(judge(runs)):
            variants[Kin(its_model, simulated, workload, one.kin.variant)].append(one)
        found += [_trend(kin, each, count - len(runs), reports) for kin, each in sorted(variants.items())]
    return found


def _trend(kin: Kin, runs: list[Judged], left_out: int, reports: _Reports) -> Trend:
    metrics = [METRICS[name] for name in FOLLOWED if any(METRICS[name].of(one.summary) for one in runs)]
    builds = _builds(runs)
    for metric in metrics:
        for build, held in _drops(metric, builds, reports):
            build.regressions.append(metric.id)
            build.why = " ".join(cause.text for cause in causes(held.circumstances))
    metrics += [METRICS[name] for name in FAILURES if any(getattr(one.summary, name) for one in runs)]
    build_of = {one.run.id: build for build in builds for one in build.runs}
    points = [_point(one, metrics, build_of.get(one.run.id)) for one in runs]
    _mark_failures(runs, points)
    return Trend(
        id=kin.title,
        model=kin.model,
        simulated=kin.simulated,
        workload=kin.workload,
        variant=kin.variant,
        metrics=[MetricName(**metric.in_unit_of(runs[-1].summary).described()) for metric in metrics],
        points=points,
        regressed_builds=len({one.night for one, point in zip(runs, points, strict=True) if point.regressions}),
        earlier_runs=left_out,
    )


def _builds(runs: list[Judged]) -> list[_Build]:
    """Oldest first."""
    builds: list[_Build] = []
    by_night: dict[str, list[_Build]] = defaultdict(list)
    for one in (one for one in runs if one.summary.valid):
        if alike := next((each for each in by_night[one.night] if are_comparable(one, each.runs[0])), None):
            alike.runs.append(one)
            continue
        before = (each.runs for each in reversed(builds[-_SEARCHED_BUILDS:]) if each.runs[0].night != one.night)
        admitted = (others for others in before if counts_as_previous(others[0].run, one.run))
        comparable = [others for others in admitted if are_comparable(one, others[0])][:MOST_BUILDS]
        earlier = [other for others in comparable for other in others]
        builds.append(_Build([one], without_failures(earlier)))
        by_night[one.night].append(builds[-1])
    return builds


def _drops(metric: Metric, builds: Sequence[_Build], reports: _Reports) -> Iterator[tuple[_Build, Held]]:
    """A drop is marked at the build that brought it. A build that only stays down is not marked again."""
    sign = 1 if metric.better == "higher" else -1
    drop: Held | None = None
    lasted = 0
    for build in builds:
        if (held := reports.hold(metric, build)) is None:
            continue
        lasted += 1
        if drop and (lasted > NORM_BUILDS or abs(held.value - drop.baseline.mean) < abs(held.value - drop.value)):
            drop = None
        if held.movement == "worse" and (
            not drop or sign * (drop.value - held.value) > abs(held.limit - held.baseline.mean)
        ):
            drop, lasted = held, 0
            yield build, held


def _mark_failures(runs: Sequence[Judged], points: Sequence[TrendPoint]) -> None:
    """A build that crashes or hangs where the one before did not has regressed, even if that cut its run short."""
    nights = list(dict.fromkeys(one.night for one in runs))
    night_before = dict(zip(nights[1:], nights, strict=False))
    for name in FAILURES:
        failing = {one.night for one in runs if getattr(one.summary, name)}
        for one, point in zip(runs, points, strict=True):
            if getattr(one.summary, name) and night_before.get(one.night) not in failing:
                point.regressions.append(name)
                point.why = point.why or failure_sentence(one.summary)


def _point(one: Judged, metrics: Sequence[Metric], build: _Build | None) -> TrendPoint:
    summary = one.summary
    values = {metric.id: found.value if (found := metric.of(summary)) else None for metric in metrics}

    def text(metric: Metric) -> str:
        if (value := values[metric.id]) is None:
            return NOT_REACHED * metric.is_beyond_run(summary)
        return text_in_column(metric.in_unit_of(summary), value, summary)

    earlier = build.earlier if build else []
    last_build = [other for other in earlier if other.night == earlier[0].night]
    previous = next((other for other in last_build if other.run.device == one.run.device), next(iter(earlier), None))
    unsettled = f"never settled in {duration(summary.analysed_s)}" if summary.settled is False else ""
    return TrendPoint(
        run=one.run.id,
        name=one.title,
        device=one.device_name,
        started_at=one.run.started_at,
        build=one.build,
        duration_s=summary.duration_s,
        valid=summary.valid,
        note="; ".join(summary.invalid) or unsettled,
        values=values,
        texts={metric.id: text(metric) for metric in metrics},
        unsettled=[metric.id for metric in metrics if is_unsettled(metric, summary)],
        regressions=list(build.regressions) if build else [],
        why=build.why if build else "",
        previous_run=previous.run.id if previous else None,
    )
