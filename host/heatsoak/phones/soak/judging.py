"""What a finished run makes of its cell, by the checks that `heatsoak check` always makes."""

from __future__ import annotations

from heatsoak.analysis.gate import own_checks, worst
from heatsoak.analysis.metrics import METRICS
from heatsoak.analysis.selection import judged
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.results.night import NightCell
from heatsoak.store import Store

#: The results that /metrics shows.
_KEPT = ("sustained_fps", "sustained_throughput", "time_to_throttle_s", "frame_gpu_cycles")
_STATES = {"pass": "done", "fail": "failed", "invalid": "invalid"}


def judge(store: Store, cell: NightCell, recipe: Recipe, run_id: str) -> NightCell:
    one = judged(store, store.run(run_id))
    checks, summary = own_checks(one, recipe.rules), one.summary
    status = worst(checks)
    why = "; ".join(check.message for check in checks if check.status == status != "pass")
    valid = not recipe.rules.faults(one)
    figures = {name: figure.value for name in _KEPT if valid and (figure := METRICS[name].of(summary))}
    results = {"crashes": summary.crashes, "hangs": summary.hangs, "figures": figures}
    return cell.model_copy(update={"state": _STATES[status], "why": why, "run": run_id, **results})
