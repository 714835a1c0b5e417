"""Headline figures across builds and nights, for each phone model and workload, with regressions marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from heatsoak.analysis.baseline import FEWEST_FOR_NOISE, MOST_RUNS, Baseline
from heatsoak.analysis.metrics import GATED, METRICS, Metric
from heatsoak.analysis.selection import Judged, Kin
from heatsoak.analysis.summary import listed_summary
from heatsoak.store import Store

MOST_POINTS = 2000


def trends(store: Store, tags: Mapping[str, str] | None = None, model: str | None = None) -> list[dict[str, Any]]:
    devices = {device.id: (device.name, device.model or device.name) for device in store.devices()}
    groups: dict[Kin, list[Judged]] = defaultdict(list)
    for run in reversed(store.runs(tags=tags, limit=MOST_POINTS)):
        name, its_model = devices.get(run.device, (run.device, run.device))
        if run.state != "live" and model in (None, its_model):
            one = Judged(run, listed_summary(store, run), name, its_model)
            groups[one.kin].append(one)
    return [_trend(runs) for _, runs in sorted(groups.items())]


def _trend(runs: list[Judged]) -> dict[str, Any]:
    model, simulated, workload, _ = runs[0].kin
    metrics = [METRICS[name] for name in GATED if any(METRICS[name].of(one.summary) for one in runs)]
    regressed = {metric.id: _regressions(metric, runs) for metric in metrics}
    return {
        "id": " · ".join(filter(None, (model, workload, "simulated" * simulated))),
        "model": model,
        "simulated": simulated,
        "workload": workload,
        "metrics": [metric.described() for metric in metrics],
        "points": [
            {
                "run": one.run.id,
                "name": one.title,
                "device": one.device_name,
                "started_at": one.run.started_at,
                "build": one.run.tags.get("build"),
                "valid": one.summary.valid,
                "values": {metric.id: (found := metric.of(one.summary)) and found.value for metric in metrics},
                "regressions": [metric.id for metric in metrics if one.run.id in regressed[metric.id]],
            }
            for one in runs
        ],
    }


def _regressions(metric: Metric, runs: list[Judged]) -> set[str]:
    """Each valid run against the runs of earlier builds. A regression stays marked until it has become the norm."""
    measured = [(one, found) for one in runs if one.summary.valid and (found := metric.at_least(one.summary))]
    marked: set[str] = set()
    for position, (one, estimate) in enumerate(measured):
        build = one.run.tags.get("build")
        before = [pair for pair in measured[:position] if not build or pair[0].run.tags.get("build") != build]
        recent = before[-MOST_RUNS:]
        sound = [found for other, found in recent if other.run.id not in marked]
        earlier = sound if len(sound) >= FEWEST_FOR_NOISE else [found for _, found in recent]
        if len(earlier) < FEWEST_FOR_NOISE or metric.is_beyond_run(one.summary):
            continue
        if Baseline.of(metric, earlier).is_regression(estimate.value):
            marked.add(one.run.id)
    return marked
