"""Says in plain words what bounds an interval of a run or capture, with the numbers that it used."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from heatsoak.analysis.explain import gpu
from heatsoak.analysis.explain.bound import find_bound
from heatsoak.analysis.explain.findings import THRESHOLDS
from heatsoak.analysis.explain.slowdown import find_slowdown
from heatsoak.analysis.explain.windows import load_windows
from heatsoak.core.records import Run
from heatsoak.core.wording import duration
from heatsoak.counters import derived
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.store import Store


def explain(store: Store, run: Run, from_s: float | None = None, to_s: float | None = None) -> dict[str, Any]:
    if from_s is not None and to_s is not None and from_s > to_s:
        raise HeatsoakError(f"the interval ends at {to_s:g} s, before it starts at {from_s:g} s")
    if from_s is not None and from_s > run.duration_s > 0:
        raise HeatsoakError(f"the interval starts at {from_s:g} s, but the run lasts {duration(run.duration_s)}")
    windows = load_windows(store, run, from_s, to_s)
    totals = derived.totals(store, run, from_s, to_s)
    queue = gpu.dominant_queue(totals) if totals else None
    bound, headline = find_bound(windows, run.meta.get("target_fps"), queue)
    unit, details = gpu.examine(totals, windows, gpu_bound=bound in ("gpu", *gpu.QUEUE_KINDS))
    earlier = load_windows(store, run, None, from_s) if from_s is not None else None
    findings = [headline, find_slowdown(windows, earlier), *details]
    return {
        "run": run.id,
        "from_s": windows.from_s,
        "to_s": windows.to_s,
        "bound": bound,
        "unit": unit,
        "findings": [asdict(finding) for finding in findings if finding],
        "provenance": "simulated" if run.simulated else "measured",
        "estimated": windows.estimated,
        "thresholds": asdict(THRESHOLDS),
    }
