"""A run as the commands and the API show it: its record, what to call it, and its summary."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from heatsoak.analysis.metrics import METRICS
from heatsoak.analysis.summary import listed_summaries, run_summary
from heatsoak.core.records import Run
from heatsoak.core.wording import is_dated
from heatsoak.results.runs import Ranking, RunView
from heatsoak.results.soak import BUILD_TAG, SCENE_TAG
from heatsoak.results.summary import Summary
from heatsoak.store import NotFound, Store, Unavailable

_SUMMARIES_AT_ONCE = 200
_LISTED = (
    *("sustained_fps", "sustained_throughput", "sustained_gpu_mhz", "sustained_cpu_mhz"),
    *("time_to_throttle_s", "sustained_over_peak", "low_1pct_fps", "completeness"),
)


def run_views(store: Store, runs: Sequence[Run], fresh: bool = False) -> list[RunView]:
    """Unless `fresh`, a live run's summary may be a little behind."""
    names = store.device_names()
    shown_as = [names.get(run.device, run.device) for run in runs]
    found = _summaries(store, [run for run in runs if run.kind != "capture"], fresh)
    summaries = [found.get(run.id) for run in runs]
    return [
        RunView(**vars(run), device_name=name, title=title(run, name), label=label, summary=one, texts=_texts(one))
        for run, name, label, one in zip(runs, shown_as, labels(runs, shown_as), summaries, strict=True)
    ]


def run_view(store: Store, run: Run) -> RunView:
    return run_views(store, [run], fresh=True)[0]


def title(run: Run, device_name: str) -> str:
    return run.name or (
        f"{run.workload} on {device_name}" if run.workload else f"{device_name} at {started(run.started_at)}"
    )


def labels(runs: Sequence[Run], device_names: Sequence[str]) -> list[str]:
    """What to call runs that are shown together. No two are alike."""
    plain = [_label(run, name) for run, name in zip(runs, device_names, strict=True)]
    uses = Counter(plain)
    return [label if uses[label] == 1 else f"{label} · {run.id}" for run, label in zip(runs, plain, strict=True)]


def _label(run: Run, device_name: str) -> str:
    build, scene = run.tags.get(BUILD_TAG), run.tags.get(SCENE_TAG)
    parts = (run.name or run.workload, scene, build and f"build {build}", device_name, started(run.started_at))
    return " · ".join(dict.fromkeys(filter(None, parts)))


def started(unix_s: float) -> str:
    """In the host's time zone."""
    return f"{datetime.fromtimestamp(unix_s):%Y-%m-%d %H:%M}" if is_dated(unix_s) else "undated"


def worst_first(store: Store, runs: Sequence[Run], metric: Ranking) -> list[Run]:
    """Runs that lack the figure come last, in the order that they had."""
    judged = [run for run in runs if run.kind != "capture"]
    values: dict[str, float] = {}
    for start in range(0, len(judged), _SUMMARIES_AT_ONCE):
        summaries = _summaries(store, judged[start : start + _SUMMARIES_AT_ONCE], fresh=False)
        values |= {id: figure.value for id, summary in summaries.items() if (figure := METRICS[metric].of(summary))}
    return sorted(runs, key=lambda run: values.get(run.id, math.inf))


def _texts(summary: Summary | None) -> dict[str, str]:
    if summary is None:
        return {}
    metrics = (METRICS[name].in_unit_of(summary) for name in _LISTED)
    return {metric.id: metric.text(found.value) for metric in metrics if (found := metric.of(summary))}


def _summaries(store: Store, runs: Sequence[Run], fresh: bool) -> dict[str, Summary]:
    try:
        found = [run_summary(store, run) for run in runs] if fresh else listed_summaries(store, runs)
        return {run.id: summary for run, summary in zip(runs, found, strict=True)}
    except Exception as error:
        # One run's odd data must not hide the others, or stop its own deletion.
        if len(runs) > 1:
            return {id: summary for run in runs for id, summary in _summaries(store, [run], fresh).items()}
        # These two mean that it was deleted just now, or that the disk is too full to keep the result.
        if not isinstance(error, NotFound | Unavailable):
            logging.getLogger("heatsoak").exception("heatsoak: cannot summarise run %s", runs[0].id)
        return {}
