"""Android's `getThermalHeadroom` at the temperatures where a phone model was seen to lose speed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heatsoak.core.records import Run
from heatsoak.results.base import Interval
from heatsoak.store import Store
from heatsoak_agent import rules
from heatsoak_agent.model.priors import SKIN
from heatsoak_agent.model.state import State
from heatsoak_agent.sources.thermal_service import HEADROOM_SPAN_C, headroom_at


class Headroom:
    """Where it cannot be known, `first_loss` is None and `reason` says why."""

    def __init__(self, store: Store, runs: Sequence[Run], state: State) -> None:
        self.first_loss: Interval | None = None
        self.reason: str | None = None
        capped = [curve for curve in state.curves.values() if curve.marks.denied]
        severe_c = next(filter(None, (_severe_c(store, run) for run in runs)), None)
        self._severe_c = severe_c or 0.0
        if state.sensor is not SKIN:
            self.reason = "Headroom follows the skin's temperature, which these runs do not have."
        elif severe_c is None:
            self.reason = "No run has thermal.headroom; 'heatsoak-agent doctor' on the phone says why."
        elif not capped:
            self.reason = "The headroom at which it slows is known only once it has throttled."
        else:
            first = min(capped, key=lambda curve: curve.temp_c(curve.top))
            temp_c, reach_c = first.temp_c(first.top), rules.INTERVAL_SDS * first.sd_c(first.top)
            self.first_loss = Interval(
                value=self.at(temp_c), low=self.at(temp_c - reach_c), high=self.at(temp_c + reach_c)
            )

    def at(self, skin_c: float) -> float:
        return round(headroom_at(skin_c, self._severe_c), 3)


def _severe_c(store: Store, run: Run) -> float | None:
    """Where the run's headroom would reach 1. Of several skin sensors, the one that leads when it is hot counts."""
    columns = store.read(run.id, ["thermal.headroom", "temp_c"])
    headroom, temp = columns.get("thermal.headroom"), columns.get("temp_c")
    if headroom is None or temp is None or not len(temp.t_s) or not (headroom.values > 0).any():
        return None
    hot = (headroom.values >= np.quantile(headroom.values, 0.75)) & (headroom.values > 0)
    skin_c = np.interp(headroom.t_s[hot], temp.t_s, temp.values)
    return float(np.median(skin_c + HEADROOM_SPAN_C * (1 - headroom.values[hot])))
