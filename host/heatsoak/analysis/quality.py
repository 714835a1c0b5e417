"""How far a run can be trusted: its gaps, its start, the agent's own cost, and how good the forecasts were."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.core import spans
from heatsoak.core.trace import Trace
from heatsoak.core.wording import duration
from heatsoak.results.summary import AgentCost, Completeness, Excluded, Findings, ForecastSkill, Temperatures
from heatsoak_agent.forecast import HORIZONS_S
from heatsoak_agent.rules import longest_step

#: A start from which a case or a die has clearly not cooled since its last load.
HOT_START_C = {True: 40.0, False: 70.0}
#: Forecasts made before the model has seen this much are not scored.
WARM_UP_S = 60.0
#: A benchmark may work this long before it prints its first figure, and no data is missing meanwhile.
FIRST_FIGURE_S = 300.0
#: A run may end in a loading screen or a menu by chance. One that lasts longer than this may be stuck.
LONGEST_LAST_PAUSE_S = 60.0
#: How two kinds of fault begin, for those who treat them apart.
STARTED_HOT, CUT_SHORT = "started hot", "cut short"


@dataclass(frozen=True)
class Validity:
    """What a run needs to count in a gate or a trend."""

    min_duration_s: float = 300.0
    #: By default, by the kind of sensor.
    max_start_c: float | None = None
    min_completeness: float = 0.9

    def faults(self, summary: Findings) -> list[str]:
        found = []
        if summary.ending and not summary.ending.completed:
            found.append(f"{CUT_SHORT}: {summary.ending.reason or summary.ending.cut_short}")
        elif pause := self._last_pause(summary):
            found.append(f"{CUT_SHORT} at {duration(pause.from_s)}: {pause.reason.rstrip('.')}")
        if summary.analysed_s < self.min_duration_s:
            found.append(f"too short: {duration(summary.analysed_s)} of the {duration(self.min_duration_s)} needed")
        most = HOT_START_C[bool(summary.temperature.on_case)] if self.max_start_c is None else self.max_start_c
        if (start_c := summary.temperature.start_c) is None:
            found.append("data missing: no temperature was read")
        elif start_c > most:
            found.append(f"{STARTED_HOT}: {start_c:.1f} °C, over {most:g} °C")
        elif summary.time_to_throttle_s == 0 and self.max_start_c is None:
            found.append(f"{STARTED_HOT}: already throttling")
        if (share := summary.completeness.share) < self.min_completeness and start_c is not None:
            found.append(f"data missing: readings cover {share:.0%} of the run, under {self.min_completeness:.0%}")
        return found

    def _last_pause(self, summary: Findings) -> Excluded | None:
        """The stretch that ends a run whose app quit, lost the screen or got stuck well before its planned end."""
        if not summary.ending or not (planned_s := summary.ending.planned_s):
            return None
        longest_s = max(LONGEST_LAST_PAUSE_S, (1 - self.min_completeness) * planned_s)
        before_s = min(planned_s, summary.duration_s - longest_s)
        return next((one for one in summary.excluded if one.from_s < before_s and one.to_s >= summary.duration_s), None)


def temperatures(recording: Recording, on_case: bool) -> Temperatures:
    trace = recording.whole.get("temp_c")
    return Temperatures(
        start_c=float(trace.values[0]) if trace else None,
        max_c=recording.hottest_c,
        end_c=float(trace.values[-1]) if trace else None,
        limit_c=recording.limit_c,
        ambient_c=recording.ambient_c,
        on_case=on_case if trace else None,
    )


def completeness(recording: Recording) -> Completeness:
    """The share of the analysed time in which both the temperature and the rate of work were being read."""
    watched = [recording.whole[name] for name in ("temp_c", recording.rate) if name in recording.whole]
    watched = watched or list(recording.whole.values())[:1]
    if not watched:
        return Completeness(share=0.0, gaps=0, longest_gap_s=None)
    silent = spans.merged(gap for trace in watched for gap in _gaps(trace, recording.run.duration_s))
    if recording.rate == "throughput" and (first_s := float(recording.whole["throughput"].t_s[0])) <= FIRST_FIGURE_S:
        unread = _gaps(watched[0], recording.run.duration_s) if len(watched) > 1 else []
        silent = spans.merged([*spans.without(silent, [(-np.inf, first_s)]), *unread])
    gaps = [gap for gap in spans.without(silent, recording.excluded) if gap[1] - gap[0] >= 1]
    return Completeness(
        share=1 - spans.length(gaps) / recording.analysed_s if recording.analysed_s > 0 else 1.0,
        gaps=len(gaps),
        longest_gap_s=max((end - start for start, end in gaps), default=0.0),
    )


def _gaps(trace: Trace, duration_s: float) -> list[spans.Span]:
    times = np.concatenate([[-trace.step_s], trace.t_s, [duration_s]])
    before = np.flatnonzero(np.diff(times) > longest_step(trace.step_s))
    return [(float(times[n] + trace.step_s), float(times[n + 1])) for n in before]


def agent_cost(recording: Recording) -> AgentCost | None:
    cpu, memory = recording.whole.get("agent.cpu_util"), recording.whole.get("agent.rss_mib")
    if not cpu and not memory:
        return None
    return AgentCost(cpu_util=cpu.mean() if cpu else None, rss_mib=float(memory.values.max()) if memory else None)


def level_changes_per_hour(recording: Recording) -> float | None:
    level = recording.traces.get("level")
    if level is None or len(level) < 2:
        return None
    return float(np.count_nonzero(np.diff(level.values)) * 3600 / level.seconds)


def forecast_skill(recording: Recording) -> dict[str, ForecastSkill]:
    """Each horizon's mean error, beside that of forecasting that the temperature stays as it is."""
    temperature, skill = recording.whole.get("temp_c"), {}
    for ahead in HORIZONS_S:
        forecast = recording.traces.get(f"advice.forecast_{ahead}_c")
        if forecast is None or temperature is None:
            continue
        # A forecast assumes the same load, so one that a gap or an excluded stretch cuts through is not scored.
        breaks = np.ravel(spans.merged([*_gaps(temperature, recording.run.duration_s), *recording.excluded]))
        unbroken = np.searchsorted(breaks, forecast.t_s) == np.searchsorted(breaks, forecast.t_s + ahead)
        scored = forecast.where(unbroken & (forecast.t_s >= WARM_UP_S) & (forecast.t_s + ahead <= temperature.t_s[-1]))
        if not len(scored):
            continue
        truth = np.interp(scored.t_s + ahead, temperature.t_s, temperature.values)
        low, high = (recording.traces.get(f"advice.forecast_{ahead}_{end}_c") for end in ("low", "high"))
        within = (low.at(scored.t_s) <= truth) & (truth <= high.at(scored.t_s)) if low and high else None
        skill[str(ahead)] = ForecastSkill(
            count=len(scored),
            error_c=float(np.abs(scored.values - truth).mean()),
            persistence_error_c=float(np.abs(temperature.at(scored.t_s) - truth).mean()),
            coverage=None if within is None else float(within.mean()),
        )
    return skill
