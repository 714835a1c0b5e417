"""What the governor made of one run: when it first cut in, and where the run closed. A what-if starts from these."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from heatsoak.analysis.sustained import LAST_SHARE
from heatsoak.profiles.evidence import FEWEST_STEPS, Evidence
from heatsoak.profiles.workload import MOSTLY, Point, Workload, point_of
from heatsoak.results.summary import Summary
from heatsoak_agent.rules import INTERVAL_SDS

#: The governor is taken to be holding the device if it acts for this share of the closing stretch.
HOLDING_SHARE = 0.3


class Course:
    """The figures are the verdict's, if there is one and the run kept to the workload's level.

    Its times count from `start_s`, the end of any lobby, because the equations know only the steady load after that.
    """

    def __init__(self, evidence: Evidence, workload: Workload, summary: Summary | None) -> None:
        steps = evidence.steps
        throttled, place = steps["throttled"] > 0.5, np.arange(len(steps["throttled"]))
        self.verdict = verdict = summary if workload.at_level.mean() > MOSTLY else None
        onset = int(throttled.argmax()) if throttled.any() else len(place)
        first = workload.lobby_steps
        if summary and summary.throttled and (summary.time_to_throttle_s or 0.0) <= steps["t_s"][first]:
            first = 0
        self.start_s = float(steps["t_s"][first] - steps["t_s"][0])
        t_s = steps["t_s"] - self.start_s
        #: When it first throttled, if it had kept to the level until then.
        self.onset_s = None
        if summary and summary.throttled and (verdict or workload.at_level[: onset + 1].mean() > MOSTLY):
            self.onset_s = summary.time_to_throttle_s and summary.time_to_throttle_s - self.start_s
        self.start_c = float(steps["temp_c"][first])
        self.onset_c = float(np.interp(self.onset_s or 0.0, t_s, steps["temp_c"]))

        quarter = min((1 - LAST_SHARE) * len(place), len(place) - 1)
        #: Whether the verdict's closing stretch lies all on one side of the onset. Its figures are else a mixture.
        self.closes_as_verdict = verdict is not None and not (verdict.throttled and onset >= quarter)
        later = workload.playing & (place >= (onset + len(place) - 1) / 2)
        closing = place >= quarter if self.closes_as_verdict else later
        if (closing & workload.playing).any():
            closing = closing & workload.playing
        is_enough = closing.sum() >= (1 if verdict else FEWEST_STEPS)
        #: Whether the governor was holding the device as the run closed.
        self.held = bool(is_enough and throttled[closing].mean() >= HOLDING_SHARE)
        #: Where the run closed, and when. With no verdict to go by, it is known only if the device was held.
        self.closing = point_of(steps, closing) if self.closes_as_verdict or self.held else None
        self.closing_s = float(t_s[closing].mean()) if self.closing else 0.0
        if verdict and self.closing and self.closes_as_verdict:
            self.closing = _as_sustained(self.closing, verdict, workload.demand.rate_name)
        self.settled = bool(verdict and verdict.settled and self.closes_as_verdict)
        #: Where it was held. A governor's swings can outlast the closing stretch, so a settled rate is a longer mean.
        self.hold = self.closing if self.held else None
        if self.hold and self.settled and later.sum() > closing.sum():
            self.hold = replace(self.hold, rate=point_of(steps, later).rate)

    def sd(self, series: str | None) -> float:
        """Of what the run sustained, as a share of it. 0 if the verdict does not say."""
        one = self.verdict.sustained.get(series or "") if self.verdict else None
        if one is None or one.low is None or one.high is None or one.value <= 0:
            return 0.0
        return (one.high - one.low) / (2 * INTERVAL_SDS * one.value)


def _as_sustained(point: Point, verdict: Summary, rate_name: str | None) -> Point:
    def sustained(series: str | None, own: float) -> float:
        one = verdict.sustained.get(series or "")
        return one.value if one and one.value > 0 else own

    return replace(
        point,
        rate=sustained(rate_name, point.rate),
        temp_c=sustained("temp_c", point.temp_c),
        mean_mhz=sustained("gpu_mhz", point.mean_mhz),
        power_w=sustained("power_w", point.power_w),
    )
