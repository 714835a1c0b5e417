"""Whether some runs are worse than their baseline. `check`, the build report and trends all ask here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from heatsoak.analysis.baseline import Baseline, Sample
from heatsoak.analysis.causes import Circumstances, warmth
from heatsoak.analysis.fairness import Side, in_same_units, lengths_differ
from heatsoak.analysis.metrics import Metric
from heatsoak.analysis.selection import Judged
from heatsoak.core.wording import figure
from heatsoak.results.builds import Movement

#: A device that ran less than this above its room is taken to have run this much, so that the allowance stays finite.
LEAST_RISE_C = 10.0
#: For cycles a frame in an app that lowers its quality as it heats, and so makes them depend on the room.
ADAPTIVE_PER_RISE = 1.5
_COSTS_OF_A_FRAME = ("frame_gpu_cycles", "mj_per_frame")


@dataclass(frozen=True)
class Held:
    """One metric of some runs, held against earlier runs."""

    metric: Metric
    value: float
    baseline: Baseline
    movement: Movement
    #: The worst value that is not a regression.
    limit: float
    circumstances: Circumstances

    @property
    def excuse(self) -> str:
        """Why a figure that moved is not held against the build."""
        if self.movement == "level" and (levels := self.circumstances.levels):
            new, old = map(figure, levels)
            return f"The app played quality level {new}, against {old}, so its frames are not the same work."
        warmer = " ".join(cause.text for cause in warmth(self.circumstances, least_c=0.05))
        warmer = warmer or "The phone was at another temperature."
        if self.movement == "unclear":
            return f"{warmer} That could account for it, and nothing was read that tells it from heavier work."
        if self.circumstances.adapts:
            return f"{warmer} That accounts for it, since the app changes its quality with heat."
        return f"{warmer} That accounts for it, since the work is no heavier."


def are_comparable(one: Judged, other: Judged) -> bool:
    """A run that never settled is still on its way down, so only a run of its own length is like it."""
    both_settled = one.summary.settled and other.summary.settled
    return bool(both_settled) or not lengths_differ(one.summary.analysed_s, other.summary.analysed_s)


def hold(
    metric: Metric, runs: Sequence[Judged], earlier: Sequence[Judged], tolerance: float | None = None, figures: int = 1
) -> Held | None:
    """None unless both sides have the metric. `earlier` is newest first."""
    runs = [one for one in runs if one.figure(metric)]
    if not runs:
        return None
    earlier = [one for one in earlier if _is_measured_alike(metric, runs[0], one)]
    new, old = (_samples(metric, each, _held_s(metric, [*runs, *earlier])) for each in (runs, earlier))
    if not old:
        return None
    baseline = Baseline.of(metric, new, old, tolerance, figures)
    used = {one.run for one in baseline.samples}
    both = Circumstances(Side("this build", runs), Side("the baseline", [one for one in earlier if one.run.id in used]))
    value, sign = fmean(one.estimate.value for one in new), 1 if metric.better == "higher" else -1
    gain = sign * (value - baseline.mean)
    warmer, cooler = _allowances(metric, both, abs(baseline.mean))
    margin = baseline.margin(0.0 if (both.more_gpu_work or both.more_cpu_work) and not both.adapts else warmer)
    movement: Movement = "same"
    if gain < -margin:
        movement = "worse"
    elif gain < -baseline.margin():
        movement = "unclear" if both.gpu_rise is None else "warmer"
    elif gain > baseline.margin(cooler):
        movement = "better"
    if movement != "same" and metric.id in _COSTS_OF_A_FRAME and (levels := both.levels):
        movement = "level" if (levels[0] > levels[1]) == (value > baseline.mean) else movement
    return Held(metric.in_unit_of(runs[0].summary), value, baseline, movement, baseline.mean - sign * margin, both)


def _is_measured_alike(metric: Metric, one: Judged, other: Judged) -> bool:
    if metric.id == "frame_gpu_cycles" and one.summary.work and other.summary.work:
        return one.summary.work.gpu_cycles_from == other.summary.work.gpu_cycles_from
    return in_same_units(metric, (one, other))


def _held_s(metric: Metric, runs: Sequence[Judged]) -> float:
    """A run that never throttled shows nothing past its own end, so no later onset is told from that."""
    return min((one.summary.analysed_s for one in runs if metric.is_beyond_run(one.summary)), default=math.inf)


def _samples(metric: Metric, runs: Sequence[Judged], most: float) -> list[Sample]:
    return [
        Sample(found if found.value <= most else found.around(most), one.run.device, one.night, one.run.id)
        for one in runs
        if (found := one.figure(metric))
    ]


def _allowances(metric: Metric, both: Circumstances, size: float) -> tuple[float, float]:
    """How much worse, and how much better, the difference in temperature alone could make the metric.

    The power that a phone can shed goes with its rise over the room, so a warmer room takes that share of it away.
    """
    summaries = [one.summary for side in (both.new, both.old) for one in side.runs]
    per_rise = ADAPTIVE_PER_RISE if metric.id == "frame_gpu_cycles" and both.adapts else metric.per_rise
    if not per_rise or both.rise_c is None:
        return 0.0, 0.0
    warmer_c = both.warmer_c(for_onset=metric.unit == "s")
    share = per_rise * abs(warmer_c) / max(both.rise_c, LEAST_RISE_C)
    if metric.unit == "°C":
        worse = better = abs(warmer_c)
    elif not both.adapts and all(one.throttled is False for one in summaries):
        return 0.0, 0.0
    else:
        fall, rise = -size * math.expm1(-share), size * math.expm1(min(share, 10))
        worse, better = (fall, rise) if metric.better == "higher" else (rise, fall)
    # Throttling saves power and often energy, so a cooler room can make those worse.
    if metric.path.startswith("energy") or metric.id == "frame_gpu_cycles":
        return worse, better
    return (worse, 0.0) if warmer_c > 0 else (0.0, better)
