"""Judges one cell of a build, which is the runs of one model and scene: by themselves, and against their baseline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import get_args

from heatsoak.analysis.causes import causes
from heatsoak.analysis.earlier import Earlier
from heatsoak.analysis.fairness import Side
from heatsoak.analysis.figures import text_in_column
from heatsoak.analysis.gate import (
    Rules,
    baseline_warnings,
    frame_coverage,
    frames_seen,
    not_measured,
    own_checks,
    withheld,
)
from heatsoak.analysis.metrics import FOLLOWED, METRICS, NOT_REACHED, Metric
from heatsoak.analysis.night import why_absent
from heatsoak.analysis.regression import Held, hold
from heatsoak.analysis.selection import Judged, Kin
from heatsoak.core.wording import listed
from heatsoak.results.builds import BuildCell, Cause, CellMetric, CellOutcome, CellRun
from heatsoak.results.night import NightCell

WORST_FIRST: tuple[CellOutcome, ...] = get_args(CellOutcome)
_CYCLES = METRICS["frame_gpu_cycles"]
#: A scene that a marker names within a run is gated by itself from this length. Being shorter than the run, it varies
#: more, so its tolerance is this many times the run's.
SHORTEST_GATED_SCENE_S = 60.0
SCENE_TOLERANCE = 1.5
#: A build that saves over this share of its GPU cycles may be sitting in a menu that it did not report.
SUSPECT_SAVING = 0.5
#: A smaller saving is not named as the cause of an improvement.
NAMED_SAVING = 0.02


@dataclass
class Cell:
    #: Newest first.
    runs: list[Judged] = field(default_factory=list)
    #: The plan's runs that never took place.
    absent: list[NightCell] = field(default_factory=list)
    #: Its runs in the baseline's newest build.
    expected: list[Judged] = field(default_factory=list)
    #: The valid runs that are held against `earlier`.
    judged: list[Judged] = field(default_factory=list)
    earlier: Earlier = field(default_factory=lambda: Earlier([]))

    def label(self, one: Judged) -> str:
        """Its phone, and which of that phone's runs it is if there are several."""
        ids = [other.run.id for other in reversed(self.runs) if other.run.device == one.run.device]
        return f"{one.device_name} (run {ids.index(one.run.id) + 1})" if ids[1:] else one.device_name


def judge_cell(kin: Kin, cell: Cell, rules: Rules, figures: int) -> BuildCell:
    shown = BuildCell(
        id=kin.title or "all runs",
        model=kin.model,
        scene=kin.workload,
        variant=kin.variant,
        provenance="simulated" if kin.simulated else "measured",
        outcome="unchanged",
        runs=[
            CellRun(
                id=one.run.id,
                name=one.title,
                device=one.device_name,
                label=cell.label(one),
                verdict=one.summary.verdict,
            )
            for one in cell.runs
        ],
        baseline_runs=[one.run.id for one in cell.earlier.runs],
    )
    found = [*_by_themselves(cell, rules, shown.warnings), *_absences(cell, shown.warnings)]
    if cell.judged:
        found += _against_baseline(cell, rules, figures, shown)
    found.sort(key=lambda pair: WORST_FIRST.index(pair[0]))
    shown.outcome = found[0][0] if found else "unchanged"
    reasons = (text for outcome, text in found if outcome != "no_baseline" or outcome == shown.outcome)
    shown.why = " ".join(dict.fromkeys(filter(None, reasons)))
    return shown


def _by_themselves(cell: Cell, rules: Rules, warnings: list[str]) -> Iterator[tuple[CellOutcome, str]]:
    """A reason that several runs share is given once."""
    sharing: dict[tuple[CellOutcome, str], list[str]] = defaultdict(list)
    for one in reversed(cell.runs):
        later = [
            other
            for other in cell.judged
            if other.run.device == one.run.device and other.run.started_at > one.run.started_at
        ]
        label = cell.label(one)
        checks = [check for check in own_checks(one, rules) if check.status != "pass"]
        failed = [check for check in checks if check.status == "fail"]
        # A run that failed is often invalid for that very reason.
        reason = "; ".join(check.message for check in failed or checks)
        if checks and not failed and later and not _is_planned_repeat(one, later):
            warnings.append(f"{label}: {reason}. A later run on the same phone stands in for it.")
        elif checks:
            sharing["failed" if failed else "invalid", reason].append(label)
        elif one.summary.failures:
            warnings.append(f"{label}: {one.summary.verdict}")
        if not rules.faults(one) and not any(one is other for other in cell.judged):
            sharing["invalid", "of another length than the rest, and one never settled"].append(label)
    for (outcome, reason), labels in sharing.items():
        yield outcome, f"{listed(labels, most=len(labels))}: {reason}."


def _is_planned_repeat(one: Judged, later: Sequence[Judged]) -> bool:
    """The repeats of one night were all asked for, so none of them makes up for another."""
    return one.planned_night is not None and all(other.planned_night == one.planned_night for other in later)


def _absences(cell: Cell, warnings: list[str]) -> Iterator[tuple[CellOutcome, str]]:
    for planned in cell.absent:
        yield "missing", f"{planned.phone} did not run: {why_absent(planned).rstrip('.')}."
    ran = {one.run.device for one in cell.runs} | {planned.device for planned in cell.absent}
    if gone := sorted({one.device_name for one in cell.expected if one.run.device not in ran}):
        build = cell.expected[0].build
        text = f"{listed(gone)} ran it in {f'build {build}' if build else 'the baseline'}, and not in this build."
        if not cell.runs:
            yield "missing", text
        elif len(ran) < len({one.run.device for one in cell.expected}):
            warnings.append(text)


def _against_baseline(cell: Cell, rules: Rules, figures: int, shown: BuildCell) -> Iterator[tuple[CellOutcome, str]]:
    runs, earlier = cell.judged, cell.earlier.runs
    gated = rules.gated(FOLLOWED, earlier) if earlier else []
    if not gated:
        shown.metrics = [
            _metric(one, runs, None) for one in rules.gated(FOLLOWED, runs) if any(run.figure(one) for run in runs)
        ]
        if cell.earlier.obstacle:
            yield "invalid", f"It cannot be compared: {cell.earlier.obstacle}."
        else:
            yield "no_baseline", "The baseline has no valid run of this model and scene with figures to gate."
        return
    shown.warnings += baseline_warnings(Side("this build", runs), earlier)
    moved: list[Held] = []
    for metric in gated:
        if held := hold(metric, runs, earlier, rules.tolerance, figures):
            shown.metrics.append(_metric(metric, runs, held))
            moved += [held] * (held.movement != "same")
        elif rules.is_excused(metric, runs[0]):
            shown.warnings.append(f"{metric.label} is not gated: {withheld(metric, runs[0])}.")
        elif metric.id == "frame_gpu_cycles" and not rules.metrics:
            shown.warnings.append(f"{metric.label} are not gated: {not_measured(metric, runs[0])}.")
        else:
            yield "invalid", f"It cannot be compared: {not_measured(metric, runs[0])}."
    scenes = _heavier_scenes(cell, rules, figures, moved)
    shown.metrics += [_metric(held.metric, runs, held) for held in scenes]
    texts = {(one.id, one.marker): one for one in shown.metrics}
    shown.what = " ".join(_what(texts[held.metric.id, held.metric.scene], held) for held in (*moved, *scenes))
    yield from _findings(moved, scenes, shown)


def scene_metrics(cell: Cell, rules: Rules) -> list[Metric]:
    """One heavier scene of several hardly shows in the whole run's cycles."""
    if rules.metrics and _CYCLES not in rules.metrics:
        return []
    long_enough = [
        {one.id for one in each.summary.scenes if one.duration_s >= SHORTEST_GATED_SCENE_S} for each in cell.judged
    ]
    names = sorted(set.intersection(*long_enough))
    tolerance = SCENE_TOLERANCE * (_CYCLES.tolerance if rules.tolerance is None else rules.tolerance)
    return [
        replace(_CYCLES, label=f"{_CYCLES.label} in {name}", scene=name, tolerance=tolerance)
        for name in names
        if names[1:]
    ]


def _heavier_scenes(cell: Cell, rules: Rules, figures: int, moved: Sequence[Held]) -> list[Held]:
    """None is singled out if all are heavier, and the whole run shows it."""
    found = [hold(metric, cell.judged, cell.earlier.runs, figures=figures) for metric in scene_metrics(cell, rules)]
    heavier = [held for held in found if held and held.movement == "worse"]
    shows_in_whole = any(held.metric.id == _CYCLES.id and held.movement == "worse" for held in moved)
    return [] if shows_in_whole and len(heavier) == len(found) else heavier


def _findings(moved: Sequence[Held], scenes: Sequence[Held], shown: BuildCell) -> Iterator[tuple[CellOutcome, str]]:
    first = {held.movement: held for held in reversed(moved)}
    if "worse" in first or scenes:
        shown.causes = causes(first["worse"].circumstances) if "worse" in first else []
        if scenes:
            where = listed([f"{held.metric.scene} ({held.value / held.baseline.mean - 1:+.0%})" for held in scenes])
            placed = Cause(kind="gpu_work", text=f"More GPU cycles a frame in {where}.")
            shown.causes = [placed, *(cause for cause in shown.causes if cause.kind not in ("unknown", "cap"))]
        yield "regressed", " ".join(cause.text for cause in shown.causes)
    elif "unclear" in first:
        yield "invalid", first["unclear"].excuse
    elif "better" in first:
        rise = first["better"].circumstances.gpu_rise or 0
        if rise < -SUSPECT_SAVING:
            shown.warnings.append("So much less GPU work may mean that the scene was not played, or not drawn.")
        yield "improved", f"{-rise:.0%} fewer GPU cycles for the same work." if rise < -NAMED_SAVING else ""
    elif excused := first.get("warmer") or first.get("level"):
        yield "unchanged", excused.excuse


def _metric(metric: Metric, runs: Sequence[Judged], held: Held | None) -> CellMetric:
    metric = metric.in_unit_of(runs[0].summary)
    value = (
        None
        if Side("", runs).never_reached(metric)
        else fmean(found.value for one in runs if (found := one.figure(metric)))
    )
    shown = CellMetric(
        **metric.described(),
        marker=metric.scene,
        value=value,
        text=NOT_REACHED if value is None else text_in_column(metric, value, *(one.summary for one in runs)),
    )
    if held:
        before = None if held.circumstances.old.never_reached(metric) else held.baseline.mean
        earlier = (one.summary for one in held.circumstances.old.runs)
        shown.baseline = before
        shown.baseline_text = NOT_REACHED if before is None else text_in_column(metric, before, *earlier)
        shown.limit, shown.movement = held.limit, held.movement
        if before and value is not None:
            shown.share = held.value / before - 1
            shown.change_text = f"{shown.share:+.0%}" if abs(shown.share) >= 0.005 else "0%"
    return shown


def _what(shown: CellMetric, held: Held) -> str:
    seen = frames_seen(frame_coverage(held.metric, held.circumstances.new.runs))
    return f"{shown.label}: {shown.text}, against {shown.baseline_text}{seen}."
