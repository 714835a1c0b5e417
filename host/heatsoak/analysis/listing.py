"""A run as the commands and the API show it: its record, what to call it, and its summary."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from heatsoak.analysis.summary import listed_summaries, run_summary
from heatsoak.core.records import Run
from heatsoak.results.runs import RunView
from heatsoak.results.summary import Summary
from heatsoak.store import NotFound, Store, Unavailable


def run_views(store: Store, runs: Sequence[Run], fresh: bool = False) -> list[RunView]:
    """Unless `fresh`, a live run's summary may be a little behind."""
    names = store.device_names()
    shown_as = [names.get(run.device, run.device) for run in runs]
    summaries = _summaries(store, [run for run in runs if run.kind != "capture"], fresh)
    return [
        RunView(**vars(run), device_name=name, title=title(run, name), label=label, summary=summaries.get(run.id))
        for run, name, label in zip(runs, shown_as, labels(runs, shown_as), strict=True)
    ]


def run_view(store: Store, run: Run) -> RunView:
    return run_views(store, [run], fresh=True)[0]


def title(run: Run, device_name: str) -> str:
    return run.name or (
        f"{run.workload} on {device_name}" if run.workload else f"{device_name}, {started(run.started_at)}"
    )


def labels(runs: Sequence[Run], device_names: Sequence[str]) -> list[str]:
    """What to call runs that are shown together. No two are alike."""
    plain = [_label(run, name) for run, name in zip(runs, device_names, strict=True)]
    uses = Counter(plain)
    return [label if uses[label] == 1 else f"{label} · {run.id}" for run, label in zip(runs, plain, strict=True)]


def _label(run: Run, device_name: str) -> str:
    build = run.tags.get("build")
    parts = (run.name or run.workload, build and f"build {build}", device_name, started(run.started_at))
    return " · ".join(dict.fromkeys(filter(None, parts)))


def started(unix_s: float) -> str:
    """In the host's time zone."""
    return f"{datetime.fromtimestamp(unix_s):%Y-%m-%d %H:%M}" if 1e6 < unix_s < 1e10 else "undated"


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
