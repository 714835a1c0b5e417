"""Works out a run's summary from its recording."""

from __future__ import annotations

import math
from dataclasses import dataclass

from heatsoak.analysis import failures, quality
from heatsoak.analysis.ending import ending_of
from heatsoak.analysis.energy import energy, plug_state
from heatsoak.analysis.frames import FrameSource, frame_metrics, frames_in_memory, frames_outside
from heatsoak.analysis.recording import Recording, throughput_unit
from heatsoak.analysis.scenes import scene_figures
from heatsoak.analysis.sustained import Sustained, find_sustained
from heatsoak.analysis.throttling import find_throttling, rate_falls, setting_changed
from heatsoak.analysis.verdict import caveats, verdict
from heatsoak.analysis.work import caps_in, work_done
from heatsoak.core import spans
from heatsoak.core.records import Column
from heatsoak.core.trace import Trace
from heatsoak.counters.derived import Totals
from heatsoak.results.base import Interval
from heatsoak.results.soak import SoakRecord
from heatsoak.results.summary import Drop, Excluded, Outcome, Stretch, Summary
from heatsoak_agent.app.bench import STEPPED_S
from heatsoak_agent.model.detect import FALLEN
from heatsoak_agent.rules import SHORTEST_SETTLED_S

SHORTEST_JUDGED_S = 60.0
MOST_SPANS = 200


@dataclass(frozen=True)
class Details:
    """What a stored run has beside its recording."""

    soak: SoakRecord | None = None
    counters: Totals | None = None
    #: Without it, the frames are those that the recording holds.
    frames: FrameSource | None = None
    #: Every reading of the frame rate, where the recording has only means. A short freeze would not show in those.
    fps: Column | None = None


def summary_from(recording: Recording, details: Details | None = None) -> Summary:
    details = details or Details()
    run = recording.run
    throttling = find_throttling(recording)
    sustained = None if _ends_in_steps(recording) else find_sustained(recording, bool(throttling.throttled))
    window = sustained.window if sustained else None
    kept_share = _kept_share(recording, sustained)
    drop = None if throttling.throttled else _drop(recording, kept_share)
    ending = ending_of(run, details.soak)
    away = failures.not_drawing(recording)
    read_frames = frames_outside(details.frames or frames_in_memory(recording.frames), away)
    frames = read_frames([(-math.inf, math.inf)])
    fps = Trace.of(details.fps) if details.fps else recording.whole.get("fps")
    crashes = failures.crashes(recording, ending, under_soak=details.soak is not None)
    hangs = failures.hangs(recording, failures.freezes(recording, fps, frames.pauses if frames else None))
    drawing_s = spans.length(spans.without([(0.0, run.duration_s)], away))
    work = work_done(recording, details.counters)
    # The last is always kept, because it shows whether the app played to the end.
    listed_exclusions = [*recording.exclusions[:-1][: MOST_SPANS - 1], *recording.exclusions[-1:]]
    summary = Summary(
        verdict="",
        caveats=[],
        outcome=_outcome(throttling.throttled, recording.analysed_s, drop),
        valid=True,
        invalid=[],
        live=run.state == "live",
        provenance=run.provenance,
        estimated=[name for name in recording.whole if name in run.estimated],
        duration_s=run.duration_s,
        analysed_s=recording.analysed_s,
        headline=recording.headline,
        clock=recording.clock,
        throttled=throttling.throttled,
        time_to_throttle_s=throttling.onset_s,
        throttle_evidence=throttling.evidence.text if throttling.evidence else None,
        time_throttled_s=None if throttling.throttled is None else spans.length(throttling.spans),
        throttled_spans=_fewest(throttling.spans),
        settled=sustained.unsettled is None if sustained else None,
        sustained_window=Stretch(from_s=window[0], to_s=window[1]) if window else None,
        sustained=_intervals(sustained),
        peak=dict(sustained.peak) if sustained else {},
        sustained_over_peak=kept_share,
        stability=sustained.stability if sustained else None,
        drop=drop,
        temperature=quality.temperatures(recording, throttling.on_case),
        plug=plug_state(recording),
        excluded=[Excluded.model_validate(one, from_attributes=True) for one in listed_exclusions],
        frames=frame_metrics(fps and fps.where(~spans.inside(fps.t_s, recording.excluded)), frames, drawing_s),
        energy=energy(recording, window),
        level_changes_per_hour=quality.level_changes_per_hour(recording),
        forecast_skill=quality.forecast_skill(recording),
        agent_cost=quality.agent_cost(recording),
        completeness=quality.completeness(recording),
        ending=ending,
        crashes=None if crashes is None else len(crashes),
        hangs=None if hangs is None else len(hangs),
        failures=sorted([*(crashes or ()), *(hangs or ())], key=lambda one: one.t_s)[:MOST_SPANS],
        frame_gpu_cycles=work.gpu_cycles if work and work.per == "frame" else None,
        work=work,
        caps=caps_in(recording, window),
        scenes=scene_figures(recording, read_frames, None if throttling.throttled is None else throttling.spans),
        throughput_unit=throughput_unit(run),
    )
    summary.invalid = quality.Validity().faults(summary)
    summary.valid = not summary.invalid
    summary.verdict = verdict(summary)
    summary.caveats = caveats(summary, recording, throttling, sustained.unsettled if sustained else None)
    return summary


def _fewest(spells: list[spans.Span]) -> list[spans.Span]:
    bridge_s = 15.0
    while len(spells) > MOST_SPANS:
        spells, bridge_s = spans.merged(spells, bridge_s), 2 * bridge_s
    return spells


def _intervals(sustained: Sustained | None) -> dict[str, Interval]:
    return {
        name: Interval(value=one.value, low=one.low, high=one.high)
        for name, one in (sustained.values.items() if sustained else ())
        if math.isfinite(one.value + one.reach)
    }


def _kept_share(recording: Recording, sustained: Sustained | None) -> float | None:
    headline = recording.headline or ""
    if sustained is None or not sustained.peak.get(headline) or headline not in sustained.values:
        return None
    return min(1.0, sustained.values[headline].value / sustained.peak[headline])


def _ends_in_steps(recording: Recording) -> bool:
    """The built-in load steps itself up and down at first, which is neither a slowdown nor a speed that is held."""
    return "bench" in recording.run.meta and recording.analysed_s < STEPPED_S + SHORTEST_SETTLED_S


def _drop(recording: Recording, kept_share: float | None) -> Drop | None:
    if recording.rate is None or kept_share is None or kept_share >= FALLEN:
        return None
    falls = spans.merged(rate_falls(recording.traces[recording.rate]), bridge_s=60)
    if not falls:
        return None
    t_s, _ = max(falls, key=lambda span: span[1] - span[0])
    return Drop(t_s=t_s, cause=setting_changed(recording, t_s))


def _outcome(throttled: bool | None, analysed_s: float, drop: Drop | None) -> Outcome:
    if throttled:
        return "throttled"
    if analysed_s < SHORTEST_JUDGED_S:
        return "too_short"
    return "dropped" if drop else "unknown" if throttled is None else "held"
