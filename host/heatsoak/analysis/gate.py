"""A build's gate. A run that cannot be judged is invalid, which is not the same as failing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from heatsoak.analysis.baseline import FEWEST_FOR_NOISE, MOST_RUNS, Baseline
from heatsoak.analysis.fairness import Side, unfairness
from heatsoak.analysis.metrics import GATED, METRICS, Metric
from heatsoak.analysis.quality import Validity
from heatsoak.analysis.selection import Judged
from heatsoak.core.wording import counted, duration

Status = Literal["pass", "fail", "invalid"]


@dataclass(frozen=True)
class Threshold:
    metric: Metric
    bound: Literal["min", "max"]
    limit: float


@dataclass(frozen=True)
class Check:
    id: str
    status: Status
    message: str
    value: float | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Gate:
    thresholds: list[Threshold] = field(default_factory=list)
    #: Newest first. Each run is held against those of its own kin.
    baseline: list[Judged] = field(default_factory=list)
    #: What the baseline gates; by default, the headlines that it has.
    metrics: list[Metric] = field(default_factory=list)
    tolerance: float | None = None
    validity: Validity = field(default_factory=Validity)

    def apply(self, one: Judged) -> dict[str, Any]:
        faults = self._faults(one)
        checks = [Check("valid", "invalid", "; ".join(faults)) if faults else Check("valid", "pass", "a valid run")]
        warnings: list[str] = []
        if not faults:
            checks += [_against_threshold(one, threshold) for threshold in self.thresholds]
            checks += self._against_baseline(one, warnings)
        statuses = {check.status for check in checks}
        return {
            "id": one.run.id,
            "name": one.title,
            "device": one.device_name,
            "provenance": one.summary.provenance,
            "verdict": one.summary.verdict,
            "status": next(status for status in ("fail", "invalid", "pass") if status in statuses),
            "checks": [vars(check) for check in checks],
            "warnings": warnings,
        }

    def _faults(self, one: Judged) -> list[str]:
        return ["still running"] if one.summary.live else self.validity.faults(one.summary)

    def _against_baseline(self, one: Judged, warnings: list[str]) -> Iterator[Check]:
        if not self.baseline:
            return
        usable = [other for other in self.baseline if other.run.id != one.run.id and not self._faults(other)]
        # A baseline of a single kin was chosen on purpose, even if it is not this run's.
        if len({other.kin for other in self.baseline}) > 1:
            usable = [other for other in usable if other.kin == one.kin]
        earlier = usable[:MOST_RUNS]
        metrics = self.metrics or [
            METRICS[name] for name in GATED if any(METRICS[name].at_least(other.summary) for other in earlier)
        ]
        if not earlier or not metrics:
            yield Check("baseline", "invalid", "the baseline has no other valid run like this one with figures to gate")
            return
        warnings += unfairness(Side("the baseline", earlier), Side(one.title, [one]))
        if len(earlier) < FEWEST_FOR_NOISE:
            warnings.append(f"With fewer than {FEWEST_FOR_NOISE} baseline runs, night-to-night noise is not known.")
        for metric in metrics:
            if not self.metrics and metric.path.startswith("energy") and one.summary.energy.withheld:
                warnings.append(f"{metric.label} is not gated: {one.summary.energy.withheld}.")
            else:
                yield self._against_earlier(one, metric, earlier)

    def _against_earlier(self, one: Judged, metric: Metric, earlier: list[Judged]) -> Check:
        name = f"{metric.id} against the baseline"
        known = [estimate for other in earlier if (estimate := metric.at_least(other.summary))]
        if not known:
            return Check(name, "invalid", f"data missing: the baseline has no {metric.id}")
        baseline = Baseline.of(metric, known, self.tolerance)
        check = _against_threshold(
            one, Threshold(metric, "min" if metric.better == "higher" else "max", baseline.limit)
        )
        basis = f"the baseline is {metric.text(baseline.mean)} over {counted(baseline.runs, 'run')}"
        return Check(name, check.status, f"{check.message}; {basis}", check.value, check.limit)


def _against_threshold(one: Judged, threshold: Threshold) -> Check:
    metric, limit, is_min = threshold.metric, threshold.limit, threshold.bound == "min"
    name = f"{metric.id} {'>=' if is_min else '<='} {limit:g}"
    estimate = metric.at_least(one.summary)
    if estimate is None:
        withheld = metric.path.startswith("energy") and one.summary.energy.withheld
        return Check(name, "invalid", f"data missing: {withheld or 'the run has no ' + metric.id}", limit=limit)
    value = estimate.value
    passes = value >= limit if is_min else value <= limit
    shown, bar = metric.text(value), metric.text(limit)
    if metric.is_beyond_run(one.summary):
        if value < limit:
            return Check(name, "invalid", f"too short: it held for {duration(value)}, and {bar} is asked", None, limit)
        shown = f"over {shown}"
    elif shown == bar and value != limit:
        shown, bar = f"{value:.6g}", f"{limit:.6g}"
    relation = (("under", "at least") if is_min else ("over", "at most"))[passes]
    return Check(name, "pass" if passes else "fail", f"{metric.label} is {shown}, {relation} {bar}", value, limit)
