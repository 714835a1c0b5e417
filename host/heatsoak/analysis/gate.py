"""Judges each run by itself and against its baseline. A run that cannot be judged is invalid, which is not failing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from heatsoak.analysis.baseline import FEWEST_FOR_NOISE
from heatsoak.analysis.causes import causes
from heatsoak.analysis.earlier import Baselines
from heatsoak.analysis.fairness import Side, unfairness
from heatsoak.analysis.metrics import FAILURES, GATED, METRICS, Metric
from heatsoak.analysis.night import UnderTest, why_absent
from heatsoak.analysis.quality import Validity
from heatsoak.analysis.regression import Held, hold
from heatsoak.analysis.selection import Judged
from heatsoak.analysis.verdict import times
from heatsoak.core.wording import counted, duration
from heatsoak.results.checks import Check, CheckedRun, Status
from heatsoak.results.night import NightCell, ReportOptions

_VERBS = {"crashes": "crashed", "hangs": "hung"}


@dataclass(frozen=True)
class Threshold:
    metric: Metric
    bound: Literal["min", "max"]
    limit: float


@dataclass(frozen=True)
class Rules:
    thresholds: Sequence[Threshold] = ()
    #: What the baseline gates; by default, the usual metrics that it has.
    metrics: Sequence[Metric] = ()
    tolerance: float | None = None
    validity: Validity = field(default_factory=Validity)
    #: How many `crashes` and `hangs` a run may have; by default, none.
    allowed: Mapping[str, int] = field(default_factory=dict)

    def faults(self, one: Judged) -> list[str]:
        """A late batch reopens a run that its soak gave up on, which is still one that was cut short."""
        ending = one.summary.ending
        if one.summary.live and (ending is None or ending.completed):
            return ["still running"]
        return self.validity.faults(one.summary)

    def report_options(self, baseline: str | None) -> ReportOptions:
        least_s = self.validity.min_duration_s
        return ReportOptions(
            baseline=baseline or "previous",
            allow_crashes=self.allowed.get("crashes", 0),
            allow_hangs=self.allowed.get("hangs", 0),
            min_duration_s=None if least_s == Validity.min_duration_s else least_s,
        )

    def gated(self, usual: Sequence[str], earlier: Sequence[Judged]) -> list[Metric]:
        known = (METRICS[name] for name in usual if any(other.figure(METRICS[name]) for other in earlier))
        return list(self.metrics or known)

    def is_excused(self, metric: Metric, one: Judged) -> bool:
        """Energy that a charger hides is not gated, unless it was asked for by name."""
        return not self.metrics and bool(withheld(metric, one))


def withheld(metric: Metric, one: Judged) -> str | None:
    return one.summary.energy.withheld if metric.path.startswith("energy") else None


def own_checks(one: Judged, rules: Rules) -> list[Check]:
    """Those that need no baseline. A crash or a hang fails even a run that cannot otherwise be judged."""
    faults = rules.faults(one)
    valid = Check(id="valid", status="invalid" if faults else "pass", message="; ".join(faults) or "a valid run")
    thresholds = [each for each in rules.thresholds if not faults or each.metric.id in FAILURES]
    return [valid, *_failures(one, rules), *(_against_threshold(one, each) for each in thresholds)]


def _failures(one: Judged, rules: Rules) -> Iterator[Check]:
    limited = {each.metric.id for each in rules.thresholds if each.bound == "max"}
    for name, count in (("crashes", one.summary.crashes), ("hangs", one.summary.hangs)):
        if count is None or name in limited:
            continue
        allowed = rules.allowed.get(name, 0)
        message = f"no {name}"
        if count:
            own = [each for each in one.summary.failures if (each.kind == "crash") == (name == "crashes")]
            message = f"The app {_VERBS[name]} {times(count)}"
            if own:
                message += f", {'first ' * (count > 1)}at {duration(own[0].t_s)}"
            if own and (detail := own[0].text.removeprefix("The app crashed").strip(" .:")):
                message += f" ({detail[0].lower() + detail[1:] if detail[1:2].islower() else detail})"
            message += f", with {allowed} allowed" * bool(allowed)
        yield Check(id=name, status="fail" if count > allowed else "pass", message=message, value=count, limit=allowed)


def worst(checks: Sequence[Check]) -> Status:
    statuses = {check.status for check in checks}
    return "fail" if "fail" in statuses else "invalid" if "invalid" in statuses else "pass"


def check_runs(tested: UnderTest, baselines: Baselines, rules: Rules) -> list[CheckedRun]:
    """Newest first, and then those that never ran."""
    any_kin = len({one.kin for one in tested.runs}) == 1
    results = [*(_checked(one, baselines, rules, any_kin) for one in tested.runs), *map(_never_ran, tested.absent)]
    seen: Counter[str] = Counter()
    for result in [*reversed(results[: len(tested.runs)]), *results[len(tested.runs) :]]:
        seen[result.test] += 1
        result.test += f" #{seen[result.test]}" * (seen[result.test] > 1)
    return results


def _test_name(device: str, scene: str, variant: str, simulated: bool = False) -> str:
    return ": ".join(filter(None, (device, scene, variant))) + " (simulated)" * simulated


def _checked(one: Judged, baselines: Baselines, rules: Rules, any_kin: bool) -> CheckedRun:
    checks = own_checks(one, rules)
    result = CheckedRun(
        id=one.run.id,
        name=one.run.name or one.run.id,
        test=_test_name(one.device_name, one.workload, one.kin.variant, one.run.simulated),
        device=one.device_name,
        provenance=one.summary.provenance,
        verdict=one.summary.verdict,
        status="pass",
        checks=checks,
    )
    if baselines and not rules.faults(one):
        _add_baseline(result, one, baselines, rules, any_kin)
    result.status = worst(result.checks)
    return result


def _never_ran(cell: NightCell) -> CheckedRun:
    test = _test_name(cell.phone, cell.scene, cell.variant)
    return CheckedRun(
        id=cell.run or f"missing:{cell.serial}:{cell.scene}:{cell.variant}:{cell.repeat}",
        name=" ".join(filter(None, (cell.scene, cell.variant))) or cell.phone,
        test=test,
        device=cell.phone,
        provenance="measured",
        verdict="It should have run, and did not.",
        status="invalid",
        checks=[Check(id="valid", status="invalid", message=f"missing: {why_absent(cell)}")],
    )


def _add_baseline(result: CheckedRun, one: Judged, baselines: Baselines, rules: Rules, any_kin: bool) -> None:
    earlier = baselines.of(one, any_kin)
    metrics = rules.gated(GATED, earlier.runs)
    if not earlier.runs or not metrics:
        none = "the baseline has no other valid run like this one, of an earlier build, with figures to gate"
        result.checks.append(Check(id="baseline", status="invalid", message=earlier.obstacle or none))
        return
    result.warnings += baseline_warnings(Side(result.name, [one]), earlier.runs)
    for metric in metrics:
        name = f"{metric.id} against the baseline"
        if rules.is_excused(metric, one):
            result.warnings.append(f"{metric.label} is not gated: {withheld(metric, one)}.")
        elif held := hold(metric, [one], earlier.runs, rules.tolerance):
            result.checks.append(_against_baseline(name, one, held))
            if held.movement == "worse":
                result.why = " ".join(cause.text for cause in causes(held.circumstances))
        else:
            result.checks.append(Check(id=name, status="invalid", message=not_measured(metric, one)))


def baseline_warnings(new: Side, earlier: Sequence[Judged]) -> Iterator[str]:
    yield from unfairness(Side("the baseline", earlier), new)
    if len({other.night for other in earlier}) < FEWEST_FOR_NOISE:
        yield f"With fewer than {FEWEST_FOR_NOISE} builds in the baseline, night-to-night noise is not known."
    if min(other.run.started_at for other in earlier) > max(one.run.started_at for one in new.runs):
        yield f"The baseline ran after {new.label}. It counts because it was named."


def not_measured(metric: Metric, one: Judged) -> str:
    if one.figure(metric):
        return f"data missing: the baseline has no {metric.id} that was measured the same way"
    return f"data missing: {withheld(metric, one) or 'the run has no ' + metric.id}"


def _against_baseline(name: str, one: Judged, held: Held) -> Check:
    metric, baseline = held.metric, held.baseline
    check = _against_threshold(one, Threshold(metric, "min" if metric.better == "higher" else "max", held.limit))
    message = (
        f"{check.message}; the baseline is {metric.text(baseline.mean)} over {counted(len(baseline.samples), 'run')}"
    )
    if held.movement in ("warmer", "unclear", "level"):
        message += f". {held.excuse}"
    status: Status = "fail" if held.movement == "worse" else "invalid" if held.movement == "unclear" else "pass"
    return check.model_copy(update={"id": name, "status": status, "message": message})


def _against_threshold(one: Judged, threshold: Threshold) -> Check:
    metric, limit, is_min = threshold.metric.in_unit_of(one.summary), threshold.limit, threshold.bound == "min"
    name = f"{metric.id} {'>=' if is_min else '<='} {limit:g}"
    estimate = one.figure(metric)
    if estimate is None:
        return Check(id=name, status="invalid", message=not_measured(metric, one), limit=limit)
    value = estimate.value
    passes = value >= limit if is_min else value <= limit
    shown, bar = metric.text(value), metric.text(limit)
    if metric.is_beyond_run(one.summary):
        if value < limit:
            message = f"too short: it held for {duration(value)}, and {bar} is asked"
            return Check(id=name, status="invalid", message=message, limit=limit)
        shown = f"over {shown}"
    elif shown == bar and value != limit:
        shown, bar = f"{value:.6g}", f"{limit:.6g}"
    coverage = frame_coverage(metric, [one])
    relation = (("under", "at least") if is_min else ("over", "at most"))[passes]
    message = f"{metric.label} is {shown}, {relation} {bar}{frames_seen(coverage)}"
    return Check(
        id=name, status="pass" if passes else "fail", message=message, value=value, limit=limit, coverage=coverage
    )


def frame_coverage(metric: Metric, runs: Sequence[Judged]) -> float | None:
    """For a metric of single frames, the least share of a run that it rests on."""
    shares = [frames.coverage for one in runs if (frames := one.summary.frames) and frames.coverage is not None]
    return min(shares, default=None) if metric.needs_each_frame else None


def frames_seen(coverage: float | None) -> str:
    return "" if coverage is None else f" (frames were seen for {coverage:.0%} of the run)"
