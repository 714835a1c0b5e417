"""Judges a whole build: each model and scene against its baseline, with one chance of a false alarm among them all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from heatsoak.analysis.cell import WORST_FIRST, Cell, judge_cell, scene_metrics
from heatsoak.analysis.earlier import Baselines
from heatsoak.analysis.gate import Rules
from heatsoak.analysis.metrics import FOLLOWED
from heatsoak.analysis.night import UnderTest
from heatsoak.analysis.regression import are_comparable
from heatsoak.analysis.selection import Judged, Kin, Tags
from heatsoak.core.wording import counted, listed
from heatsoak.results.builds import BuildCell, BuildReport, CellOutcome


def judge_build(
    name: str, tags: Tags, tested: UnderTest, baselines: Baselines, references: Sequence[str], rules: Rules
) -> BuildReport:
    cells = _cells(tags, tested, baselines)
    _find_baselines(cells, baselines, rules)
    figures = _figures(cells, rules)
    shown = [judge_cell(kin, cell, rules, figures) for kin, cell in sorted(cells.items())]
    shown.sort(key=lambda cell: (WORST_FIRST.index(cell.outcome), -_worst_share(cell)))
    compared = [cell for cell in shown if cell.baseline_runs]
    common = [text for cell in compared[:1] for text in cell.warnings if all(text in one.warnings for one in compared)]
    for each in compared:
        each.warnings = [text for text in each.warnings if text not in common]
    outcomes = {cell.outcome for cell in shown}
    return BuildReport(
        sentence=_sentence(name, shown),
        build=name,
        baseline=list(references),
        baseline_text=_baseline_text(references, [one for cell in cells.values() for one in cell.earlier.runs]),
        exit_code=1 if outcomes & {"failed", "regressed"} else 3 if outcomes & {"invalid", "missing"} else 0,
        cells=shown,
        warnings=common,
    )


def figures_judged(runs: Sequence[Judged], baselines: Baselines, rules: Rules) -> int:
    """How many figures share the one chance of a false alarm in the report of the build that has these runs."""
    cells: dict[Kin, Cell] = defaultdict(Cell)
    for one in runs:
        cells[one.kin].runs.append(one)
    _find_baselines(cells, baselines, rules)
    return _figures(cells, rules)


def _find_baselines(cells: dict[Kin, Cell], baselines: Baselines, rules: Rules) -> None:
    for cell in cells.values():
        if valid := [one for one in cell.runs if not rules.faults(one)]:
            typical = sorted(valid, key=lambda one: one.summary.analysed_s)[len(valid) // 2]
            cell.judged = [one for one in valid if are_comparable(typical, one)]
            cell.earlier = baselines.of(typical)


def _figures(cells: dict[Kin, Cell], rules: Rules) -> int:
    return sum(
        len(rules.gated(FOLLOWED, one.earlier.runs)) + len(scene_metrics(one, rules))
        for one in cells.values()
        if one.earlier.runs
    )


def _baseline_text(references: Sequence[str], runs: Sequence[Judged]) -> str:
    oldest_first = sorted(runs, key=lambda one: one.run.started_at)
    builds = list(dict.fromkeys(one.build for one in oldest_first if one.build))
    if not runs:
        return ""
    if not all(one.build for one in runs):
        named = counted(len({one.run.id for one in runs}), "run")
    elif builds[3:]:
        named = f"{len(builds)} builds, from {builds[0]} to {builds[-1]}"
    else:
        named = f"build{'s' * (len(builds) > 1)} {listed(builds)}"
    chosen = [
        text
        for text in references
        if not text.startswith("previous") and text not in (f"build={one}" for one in builds)
    ]
    return f"{named} ({listed(chosen)})" if chosen else named


def _cells(tags: Tags, tested: UnderTest, baselines: Baselines) -> dict[Kin, Cell]:
    cells: dict[Kin, Cell] = defaultdict(Cell)
    for one in tested.runs:
        cells[one.kin].runs.append(one)
    for planned in tested.absent:
        place = (planned.model or planned.phone, planned.scene, planned.variant)
        known = (kin for kin in cells if (kin.model, kin.workload, kin.variant) == place)
        cells[next(known, Kin(place[0], False, *place[1:]))].absent.append(planned)
    own_variants = {one.kin.variant for one in tested.runs}
    for one in baselines.newest_build(tested.runs[0].run, tags) if tested.runs else ():
        for variant in own_variants if baselines.compares_variants else [one.kin.variant]:
            cells[one.kin._replace(variant=variant)].expected.append(one)
    return cells


def _worst_share(cell: BuildCell) -> float:
    """Time to throttle swings far more than the rest, and would always come first."""
    return max((abs(one.share or 0) for one in cell.metrics if one.movement == "worse" and one.unit != "s"), default=0)


def _sentence(name: str, cells: Sequence[BuildCell]) -> str:
    def where(outcome: CellOutcome) -> str:
        models = defaultdict(list)
        for cell in cells:
            if cell.outcome == outcome:
                models[f"{cell.scene} {cell.variant}".strip()].append(cell.model or "an unknown model")
        found = {scene: counted(len(each), "model") if each[2:] else listed(each) for scene, each in models.items()}
        return listed([f"{scene} ({on})" if scene else f"its runs on {on}" for scene, on in found.items()], most=3)

    verbs: dict[CellOutcome, str] = {
        "failed": "failed in",
        "regressed": "regressed in",
        "invalid": "cannot be judged in",
        "missing": "is missing",
    }
    simulated = " (simulated)" * any(cell.provenance == "simulated" for cell in cells)
    outcomes = [cell.outcome for cell in cells]
    if bad := [f"{verb} {where(outcome)}" for outcome, verb in verbs.items() if outcome in outcomes]:
        return f"{name}{simulated} {', '.join(bad[:-1]) + ', and ' if bad[1:] else ''}{bad[-1]}."
    if not (compared := len(cells) - outcomes.count("no_baseline")):
        return f"{name}{simulated} ran with no failure, and has no baseline to be compared with."
    rest = [f"it improved in {where('improved')}"] * ("improved" in outcomes)
    rest += [f"{where('no_baseline')} had no baseline"] * ("no_baseline" in outcomes)
    return (
        "; ".join(
            [f"{name}{simulated} passed, with no regression in {counted(compared, 'pair')} of model and scene", *rest]
        )
        + "."
    )
