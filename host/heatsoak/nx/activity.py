"""NX's activity in a stretch of a run: counters, queue and operations together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from heatsoak.analysis.recording import has_expired, number
from heatsoak.core import spans
from heatsoak.core.records import Run
from heatsoak.core.trace import time_mean
from heatsoak.nx import GROUPINGS, leads, queues, rates
from heatsoak.nx.counters import accelerators, counter_figures, why_no_counters
from heatsoak.nx.figures import figure, source_in
from heatsoak.nx.operations import operations_table
from heatsoak.nx.statistics import statistics_of
from heatsoak.results.nx import DetailWindow, NxActivity, NxFigure
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError

_EXPIRED = "The run's raw values have expired; only its charts are left."
_NO_WORK = "No graph or kernel was reported in this stretch. The Vulkan layer or the app can report them."
_NO_OPERATIONS = "No statistics capture is attached; 'heatsoak import CAPTURE --run RUN' attaches one."


def nx_activity(
    store: Store, run: Run, from_s: float | None = None, to_s: float | None = None, group_by: str = GROUPINGS[0]
) -> NxActivity:
    if group_by not in GROUPINGS:
        raise HeatsoakError(f"operations can be grouped by {', '.join(GROUPINGS)}")
    spans.check_order(from_s, to_s)
    start_s, end_s = 0.0 if from_s is None else from_s, run.duration_s if to_s is None else to_s
    readings = _readings_over(run, start_s, end_s)
    counters = counter_figures(store, run, *readings)
    windows = queues.read_windows(store, run, start_s, end_s)
    queue = [*queues.total_figures(store, run, *readings), *queues.detail_figures(run, windows)]
    frames = list(_frame_rates(store, run, *readings))
    statistics = statistics_of(store, run)
    by_operator = [operations_table(one, GROUPINGS[0]) for one in statistics]
    found = leads.find_leads(_by_id(counters), _by_id(queue), by_operator)
    reasons = {
        "counters": not counters and (_EXPIRED if has_expired(run) else why_no_counters(store, run)),
        "queue": not queue and not windows and (_EXPIRED if has_expired(run) else _NO_WORK),
        "rendered_fps": frames and "rendered_fps" not in _by_id(frames) and rates.NO_RENDERED,
        "operations": not statistics and _NO_OPERATIONS,
    }
    return NxActivity(
        run=run.id,
        from_s=start_s,
        to_s=end_s,
        provenance=run.provenance,
        accelerators=accelerators(run),
        counters=counters,
        frames=frames,
        queue=queue,
        graphs=queues.graph_rows(run, windows),
        windows=[DetailWindow(from_s=each[0].submit_s, to_s=each[-1].submit_s) for each in windows],
        group_by=group_by,
        operations=[operations_table(one, group_by) for one in statistics],
        leads=found,
        notes=[*([leads.CAUTION] if found else []), *queues.caveats(windows)],
        missing={part: reason for part, reason in reasons.items() if isinstance(reason, str)},
    )


def _readings_over(run: Run, from_s: float, to_s: float) -> tuple[float, float]:
    """A reading covers the time before it, so a few frames are described by the reading that follows them."""
    if run.kind == "capture":
        return from_s, to_s
    step_s = 1 / (number(run.meta.get("hz")) or 1.0)
    return from_s, max(to_s, from_s + step_s)


def _by_id(figures: Iterable[NxFigure]) -> dict[str, NxFigure]:
    """Where two sources give a figure, the first."""
    return {one.id: one for one in reversed(list(figures))}


def _frame_rates(store: Store, run: Run, from_s: float, to_s: float) -> Iterator[NxFigure]:
    columns = store.read(run.id, [*rates.PRESENTED, *rates.RENDERED], from_s, to_s)
    for word, choices in (("presented", rates.PRESENTED), ("rendered", rates.RENDERED)):
        if name := next(filter(columns.__contains__, choices), None):
            mean, source = time_mean(columns[name]), source_in(run, choices[name])
            yield figure(f"{word}_fps", f"{word.capitalize()} frame rate", mean, "fps", source)
