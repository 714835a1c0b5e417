"""What a finished run makes of its cell."""

from __future__ import annotations

from heatsoak.analysis.metrics import METRICS
from heatsoak.analysis.quality import Validity
from heatsoak.analysis.summary import run_summary
from heatsoak.core import wording
from heatsoak.phones.soak.recipe import Recipe
from heatsoak.results.night import NightCell
from heatsoak.store import Store

#: The results that /metrics shows.
_KEPT = ("sustained_fps", "sustained_throughput", "time_to_throttle_s", "frame_gpu_cycles")


def judge(store: Store, cell: NightCell, recipe: Recipe, run_id: str) -> NightCell:
    found = run_summary(store, store.run(run_id))
    crashes, hangs = found.crashes or 0, found.hangs or 0
    validity = Validity() if recipe.min_duration_s is None else Validity(min_duration_s=recipe.min_duration_s)
    faults = validity.faults(found)
    if (recipe.command or recipe.rate_from) and "throughput" not in store.series_names(run_id):
        faults.append("no figure was read; give --throughput-pattern or --latency-pattern")
    gave_up = found.ending is not None and found.ending.cut_short == "crashes"
    changes: dict[str, object] = {"state": "invalid" if faults else "done", "why": "; ".join(faults)}
    if gave_up or crashes > recipe.allow_crashes or hangs > recipe.allow_hangs:
        counts = [f"{crashes} crash{'es' * (crashes > 1)}"] * bool(crashes) + [wording.counted(hangs, "hang")] * bool(
            hangs
        )
        first = min(found.failures, key=lambda failure: failure.t_s)
        when = f"{'the first ' * (crashes + hangs > 1)}at {wording.duration(first.t_s)}"
        changes = {"state": "failed", "why": f"{wording.listed(counts)}, {when}: {first.text.removesuffix('.')}"}
    figures = {name: figure.value for name in _KEPT if not faults and (figure := METRICS[name].of(found))}
    return cell.model_copy(
        update=changes | {"run": run_id, "crashes": found.crashes, "hangs": found.hangs, "figures": figures}
    )
