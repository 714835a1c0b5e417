"""What the commands and routes show of runs' summaries."""

from __future__ import annotations

from collections.abc import Sequence

from heatsoak.analysis.comparison import compare
from heatsoak.analysis.figures import figures, scene_rows
from heatsoak.analysis.selection import judged, select
from heatsoak.captures.compare import compare_captures
from heatsoak.core.records import Run
from heatsoak.results.captures import CaptureComparison
from heatsoak.results.comparison import Comparison
from heatsoak.results.summary import ShownSummary
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError


def shown_summary(store: Store, run: Run) -> ShownSummary:
    summary = judged(store, run).summary
    return ShownSummary(**dict(summary), figures=figures(summary), scene_rows=scene_rows(summary))


def compare_runs_or_captures(store: Store, references: Sequence[str]) -> Comparison | CaptureComparison:
    captures = [one for reference in references for one in select(store, reference) if one.kind == "capture"]
    if captures and (len(captures), len(references)) != (2, 2):
        raise HeatsoakError("compare runs with runs, or one capture with another")
    return compare_captures(store, *captures) if captures else compare(store, references)
