"""Says in plain words what bounds an interval of a run or capture, with the numbers that it used."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from heatsoak.analysis.explain import gpu
from heatsoak.analysis.explain.bound import find_bound
from heatsoak.analysis.explain.findings import THRESHOLDS
from heatsoak.analysis.explain.selection import around, widened_note
from heatsoak.analysis.explain.slowdown import find_slowdown
from heatsoak.analysis.explain.windows import Windows, load_windows
from heatsoak.analysis.recording import number, throughput_unit
from heatsoak.core import spans
from heatsoak.core.records import Run
from heatsoak.core.wording import UNITS_A_SECOND, duration
from heatsoak.counters import derived
from heatsoak.results.explain import Bound, Explanation, Finding
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.store import Store


def explain(store: Store, run: Run, from_s: float | None = None, to_s: float | None = None) -> Explanation:
    spans.check_order(from_s, to_s)
    if from_s is not None and from_s > run.duration_s > 0:
        if run.state == "finished":
            raise HeatsoakError(f"the interval starts at {from_s:g} s, but the run lasts {duration(run.duration_s)}")
        text = f"The readings so far end at {duration(run.duration_s)}. Anything drawn after that is a forecast."
        return _explanation(run, Windows(from_s, to_s), "unknown", [Finding("bound", "Not yet recorded", text)])

    wider = around(store, run, from_s, to_s)
    start_s, end_s = wider or (from_s, to_s)
    windows = load_windows(store, run, start_s, end_s)
    totals = derived.totals(store, run, start_s, end_s)
    queue = gpu.dominant_queue(totals) if totals else None
    bound, headline = find_bound(windows, number(run.meta.get("target_fps")), queue)
    if wider:
        headline = replace(headline, text=f"{headline.text} {widened_note(store, run, from_s, to_s, wider)}")
    unit, details = gpu.examine(totals, windows, gpu_bound=bound in ("gpu", *gpu.QUEUE_KINDS))
    if recorded := gpu.cycles_as_recorded(store, run, totals, start_s, end_s):
        details = [*(one for one in details if one and one.id != "counters"), recorded]
    earlier = load_windows(store, run, None, start_s) if start_s is not None else None
    slowdown = find_slowdown(windows, earlier, throughput_unit(run) or UNITS_A_SECOND)
    findings = [finding for finding in (headline, slowdown, *details) if finding]
    return _explanation(run, windows, bound, findings, unit, widened=wider is not None)


def _explanation(
    run: Run, windows: Windows, bound: Bound, findings: list[Finding], unit: str | None = None, widened: bool = False
) -> Explanation:
    return Explanation(
        run=run.id,
        from_s=windows.from_s,
        to_s=windows.to_s,
        widened=widened,
        bound=bound,
        unit=unit,
        findings=findings,
        provenance=run.provenance,
        estimated=windows.estimated,
        thresholds=THRESHOLDS,
    )
