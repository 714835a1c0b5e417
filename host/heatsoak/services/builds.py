"""The gate and the build report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from heatsoak.analysis.build import judge_build
from heatsoak.analysis.earlier import Baselines
from heatsoak.analysis.gate import Rules, check_runs
from heatsoak.analysis.night import UnderTest, under_test
from heatsoak.analysis.selection import tags_of
from heatsoak.captures.compare import compare_captures
from heatsoak.captures.thermal import thermal_state
from heatsoak.core.records import Run
from heatsoak.core.wording import counted, listed
from heatsoak.results.builds import BuildCell, BuildReport, CapturePair
from heatsoak.results.captures import CaptureComparison, CaptureRow, Warmth
from heatsoak.results.checks import CheckedRun
from heatsoak.results.soak import BUILD_TAG, NIGHT_TAG
from heatsoak.store import RunQuery, Store
from heatsoak_agent.errors import HeatsoakError

#: Captures are large, so they are compared only for this many of the worst cells.
MOST_CELLS_WITH_CAPTURES = 6
#: A pass or counter stands out if its change is this far from that of the whole frame.
STANDS_OUT = 0.03


def check(store: Store, references: Sequence[str], baseline: Sequence[str], rules: Rules) -> list[CheckedRun]:
    tested = under_test(store, references)
    baselines = _baselines(store, baseline, tested, rules)
    results = check_runs(tested, baselines, rules)
    if list(references) == ["latest"]:
        results[0].warnings += _unchecked(store, tested.runs[0].run)
    elif len(references) == 1 and tested.runs and (tags := tags_of(store, references[0])):
        ran = {(one.run.device, one.workload) for one in tested.runs}
        ran |= {(cell.device, cell.scene) for cell in tested.absent}
        if gone := {
            f"{one.workload or 'a run'} on {one.device_name}"
            for one in baselines.newest_build(tested.runs[0].run, tags)
            if (one.run.device, one.workload) not in ran
        }:
            for result in results:
                result.warnings.append(
                    f"The baseline's newest build also had {listed(sorted(gone))}; this one did not."
                )
    return results


def build_report(store: Store, reference: str, baseline: Sequence[str] = (), rules: Rules | None = None) -> BuildReport:
    """`reference` is KEY=VALUE,… or a single run. Each baseline is that too, or `previous`."""
    rules, tags = rules or Rules(), tags_of(store, reference) or {}
    tested = under_test(store, [reference])
    name = ",".join(f"{key}={value}" for key, value in tags.items()) or tested.runs[0].title
    report = judge_build(name, tags, tested, _baselines(store, baseline, tested, rules), baseline, rules)
    compared = 0
    for cell in report.cells:
        if cell.causes:
            compared += _add_captures(store, cell, compare=compared < MOST_CELLS_WITH_CAPTURES)
    return report


def _baselines(store: Store, references: Sequence[str], tested: UnderTest, rules: Rules) -> Baselines:
    if (rules.metrics or rules.tolerance is not None) and not references:
        raise HeatsoakError("--metric and --tolerance need a --baseline")
    return Baselines(store, references, tested.runs, rules.validity)


def _unchecked(store: Store, latest: Run) -> Iterator[str]:
    key = next((key for key in (BUILD_TAG, NIGHT_TAG) if key in latest.tags), None)
    if key and (others := store.count_runs(RunQuery(tags=[(key, latest.tags[key])])) - 1):
        yield f"This {key} has {counted(others, 'other run')}, which 'latest' leaves unchecked; check {key}=latest."


def _add_captures(store: Store, cell: BuildCell, compare: bool) -> bool:
    """Whether both builds have captures."""
    ours = next(filter(None, (_captures(store, one.id) for one in cell.runs)), [])
    theirs = [found for run in cell.baseline_runs if (found := _captures(store, run))] if ours else []
    if not theirs:
        return False
    before = next((found for found in theirs if found[0].device == ours[0].device), theirs[0])
    if not compare:
        cell.warnings.append(f"Its captures were not compared; run 'heatsoak compare {before[0].id} {ours[0].id}'.")
        return True
    old, new = ({thermal_state(store, one).state: one for one in captures} for captures in (before, ours))
    for state in (state for state in new if state in old and state != "unknown"):
        with suppress(HeatsoakError):  # They have no frame and no counter in common.
            cell.captures.append(_pair(store, state, old[state], new[state]))
    if not cell.captures:
        cell.warnings.append("The two builds have no captures that can be compared in the same thermal state.")
    return True


def _captures(store: Store, run_id: str) -> list[Run]:
    return store.runs(parent=run_id, kinds=["capture"])[::-1]


def _pair(store: Store, state: Warmth, old: Run, new: Run) -> CapturePair:
    compared = compare_captures(store, old, new)
    moved = [*compared.moved_most("span"), *compared.moved_most("counter")]
    return CapturePair(
        state=state,
        baseline=old.id,
        capture=new.id,
        sentence=compared.sentence,
        moved=moved,
        text=_what_moved(compared, moved),
        warnings=compared.warnings,
    )


def _what_moved(compared: CaptureComparison, moved: list[CaptureRow]) -> str:
    """Most counters only restate the frame's cycles, and are not worth naming."""
    whole = next((row.change or 0 for row in compared.rows if row.kind == "work"), 0)
    if own := [row for row in moved if row.change is None or abs(row.change - whole) > STANDS_OUT]:
        return f"What moved most: {listed([_named(row) for row in own])}."
    largest = [f" The largest change is in {_named(row)}." for row in moved[:1] if row.kind == "span"]
    return "".join(["No pass or counter moved more than the whole frame did.", *largest]) if moved else ""


def _named(row: CaptureRow) -> str:
    return f"{row.name.removeprefix('mali.')} ({row.change_text or 'new'})"
