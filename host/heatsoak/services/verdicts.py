"""What the commands and routes show of runs' summaries."""

from __future__ import annotations

from collections.abc import Sequence

from heatsoak.analysis.comparison import choose, compare
from heatsoak.analysis.figures import figures, scene_rows
from heatsoak.analysis.selection import judged
from heatsoak.captures.compare import compare_captures
from heatsoak.core.records import Run
from heatsoak.results.captures import CaptureComparison
from heatsoak.results.comparison import Comparison
from heatsoak.results.summary import ShownSummary
from heatsoak.store import Store


def shown_summary(store: Store, run: Run) -> ShownSummary:
    summary = judged(store, run).summary
    return ShownSummary(**dict(summary), figures=figures(summary), scene_rows=scene_rows(summary))


def compare_runs(store: Store, references: Sequence[str]) -> Comparison:
    return compare(store, choose(store, references))


def compare_runs_or_captures(store: Store, references: Sequence[str]) -> Comparison | CaptureComparison:
    chosen = choose(store, references)
    runs = [run for one in chosen for run in one.runs]
    return compare_captures(store, *runs) if any(run.kind == "capture" for run in runs) else compare(store, chosen)
