"""Answers "what if this run had been in another room, shorter, or lighter?", with 90% intervals."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from heatsoak.analysis.recording import throughput_unit
from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import Run
from heatsoak.core.wording import UNITS_A_SECOND, duration, figure
from heatsoak.profiles import device_fit, observed, refit
from heatsoak.profiles.evidence import Evidence, Unusable, evidence_of
from heatsoak.profiles.pools import Pool
from heatsoak.profiles.posterior import Belief
from heatsoak.profiles.prediction import Outcome, Predictor, Setting
from heatsoak.profiles.wording import what_if_figures
from heatsoak.results.base import Interval
from heatsoak.results.profiles import Conditions, Prediction, TimeInterval, WhatIf
from heatsoak.results.summary import Summary
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.curve import ASSUMED, LEARNED
from heatsoak_agent.model.timescales import REACTION_S
from heatsoak_agent.rules import INTERVAL_SDS

RANGES = {"warmer_c": (-50, 50), "ambient_c": (-40, 80), "minutes": (0.5, 1440), "gpu_work": (0.1, 4)}
#: Beyond this change of room, or this factor of work, the answer rests on the equations more than on the run.
FAR_C, FAR_WORK = 12.0, 2.0
#: In degrees of skin. A worse fit means that the load changed in ways that no series shows.
POOR_FIT_C = 0.5
#: An answer agrees with a verdict if it is within this share of it.
SAME_SHARE = 0.05


@dataclass(frozen=True)
class Question:
    """What is left out stays as it was in the run; the length is then endless."""

    warmer_c: float | None = None
    ambient_c: float | None = None
    minutes: float | None = None
    gpu_work: float | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise HeatsoakError(f"{name} must be from {low:g} to {high:g}, not {value:g}")
        if self.warmer_c is not None and self.ambient_c is not None:
            raise HeatsoakError("ask for a warmer room or for a room's temperature, not both")


def what_if(store: Store, run: Run, question: Question) -> WhatIf:
    try:
        if run.kind == "capture":
            raise Unusable("it is a capture; ask about the run that it belongs to")
        evidence = evidence_of(store, run)
        predictor, runs = _predictor(store, run, evidence)
        _hold_to_verdict(predictor, evidence)
    except Unusable as reason:
        raise HeatsoakError(f"nothing can be predicted from run {run.id}: {reason}") from None
    stated_c, work = evidence.stated_room_c, question.gpu_work or 1.0
    if work != 1 and not predictor.workload.demand.feels_levels:
        raise HeatsoakError(f"run {run.id} shows neither the GPU nor a rate of work, so its GPU work cannot be scaled")
    own_room_c = predictor.fit.room[0] if stated_c is None else stated_c
    warmer_c = question.warmer_c or 0.0 if question.ambient_c is None else question.ambient_c - own_room_c
    # A stated room may be a little off what the device felt, and the other room would be off in the same way.
    room_c = question.ambient_c if stated_c is None else None
    outcomes = predictor.outcomes(Setting(warmer_c, room_c, question.minutes and 60 * question.minutes, work))
    answer, overheats = summed_up(predictor, outcomes, evidence), fmean(one.overheats for one in outcomes) > 0.5
    as_run = answer if question == Question() else summed_up(predictor, predictor.outcomes(Setting()), evidence)
    conditions = Conditions(
        warmer_c=round(warmer_c, 2),
        ambient_c=round(own_room_c + warmer_c, 1),
        ambient_stated=stated_c is not None,
        minutes=question.minutes,
        gpu_work=work,
    )
    work_unit = throughput_unit(run) or UNITS_A_SECOND
    return WhatIf(
        run=run.id,
        provenance="simulated" if run.simulated else "estimated",
        sentence=_sentence(answer, question, overheats, work_unit),
        question=conditions,
        answer=answer,
        as_run=as_run,
        figures=what_if_figures(conditions, answer, as_run, work_unit),
        runs=runs,
        caveats=list(_caveats(predictor, conditions, overheats, run_summary(store, run))),
    )


def lone_predictor(evidence: Evidence, level: int | None = None, summary: Summary | None = None) -> Predictor:
    """With no help from the device's other runs."""
    prior = Belief.prior(evidence.sensor, evidence.has_power, [evidence.app])
    return Predictor(evidence, prior, observed.merged(evidence.sensor, [evidence.learned]), level, summary)


def _predictor(store: Store, run: Run, evidence: Evidence) -> tuple[Predictor, int]:
    """With how many runs stand behind it. A run that does not go with its device's profile speaks for itself."""
    device, sensor, summary = store.device(run.device), evidence.sensor, run_summary(store, run)
    refit.ensure_fitted(store, device)
    knowledge = Pool.of(store, device).knowledge(device.id) if run.simulated == device.simulated else None
    if knowledge is None or knowledge.units[0].belief.sensor is not sensor:
        return lone_predictor(evidence, None, summary), 1
    seen = knowledge.habits()
    counted = bool(knowledge.own and run.id in knowledge.own.runs)
    if not counted:
        seen = observed.merged(sensor, [evidence.learned, seen])
    evidence = device_fit.on_one_scale(evidence, seen["apps"][evidence.app]["load"])
    runs = sum(len(unit.runs) for unit in knowledge.units) + (not counted)
    return Predictor(evidence, knowledge.belief([evidence.app]), seen, None, summary), runs


def _hold_to_verdict(predictor: Predictor, evidence: Evidence) -> None:
    """Equations that cannot give the run itself are not asked about anything else."""
    if (verdict := predictor.course.verdict) is None or (window := verdict.sustained_window) is None:
        return
    # The answer for the run's closing stretch, unless it first throttled later still.
    until_s = max(
        (window.from_s + window.to_s) / 2, verdict.duration_s * bool(verdict.throttled and not predictor.course.held)
    )
    said = summed_up(predictor, predictor.outcomes(Setting(horizon_s=until_s)), evidence)
    if difference := disagreement(said, verdict):
        raise Unusable(
            f"no steady load does what it did ({difference}). Soak one scene at one level, from a cool start"
        )


def disagreement(said: Prediction, verdict: Summary) -> str | None:
    """How an answer for the run's own room, load and length differs from its verdict, if it does."""
    said_s, seen_s = said.time_to_throttle_s.value, verdict.time_to_throttle_s
    if verdict.throttled is not None and (said_s is not None) != verdict.throttled:
        return (
            "it throttled, and the equations do not" if verdict.throttled else "the equations throttle, and it did not"
        )
    if said_s is not None and seen_s is not None and abs(said_s - seen_s) > max(2 * REACTION_S, SAME_SHARE * seen_s):
        return f"it throttled after {duration(seen_s)}, and the equations do after {duration(said_s)}"
    for name in ("fps", "throughput", "gpu_mhz"):
        ours, seen = getattr(said, name), verdict.sustained.get(name)
        if ours and seen and abs(ours.value - seen.value) > SAME_SHARE * seen.value:
            return f"it sustained a {name} of {figure(seen.value)}, and the equations give {figure(ours.value)}"
    return None


def summed_up(predictor: Predictor, outcomes: list[Outcome], evidence: Evidence) -> Prediction:
    def ends(field: str) -> list[float]:
        found = np.quantile([getattr(one, field) for one in outcomes], [0.5, 0.05, 0.95], method="nearest").tolist()
        return [float(f"{end:.4g}") for end in found]

    def spread(field: str) -> Interval:
        value, low, high = ends(field)
        return Interval(value=value, low=low, high=high)

    demand = predictor.workload.demand
    value, low, high = (float(round(end)) if math.isfinite(end) else None for end in ends("throttle_s"))
    return Prediction(
        throttle_chance=round(fmean(math.isfinite(one.throttle_s) for one in outcomes), 2),
        time_to_throttle_s=TimeInterval(value=value, low=low, high=high),
        fps=spread("rate") if demand.rate_name == "fps" else None,
        throughput=spread("rate") if demand.rate_name == "throughput" else None,
        gpu_mhz=spread("gpu_mhz") if demand.megacycles is not None and demand.feels_levels else None,
        temp_c=spread("temp_c"),
        power_w=spread("power_w") if evidence.has_power else None,
        load_scale=spread("load_scale") if demand.feels_levels else None,
    )


def _sentence(answer: Prediction, question: Question, overheats: bool, work_unit: str) -> str:
    warmer_c, work = question.warmer_c, question.gpu_work or 1.0
    if question.ambient_c is not None:
        setting = f"In a room at {question.ambient_c:g} °C"
    elif warmer_c:
        setting = f"In a room {abs(warmer_c):g} °C {'warmer' if warmer_c > 0 else 'cooler'}"
    else:
        setting = "In the same room"
    if work != 1:
        setting += f", with {abs(work - 1):.0%} {'more' if work > 1 else 'less'} GPU work"
    length = duration(60 * question.minutes) if question.minutes else None
    rate = _quoted(answer.fps, "fps") or _quoted(answer.throughput, work_unit)
    until_s, chance = answer.time_to_throttle_s.value, answer.throttle_chance
    doubt = f" The chance that it throttles is about {chance:.0%}." if 0.05 < chance < 0.95 else ""
    if until_s is None:
        held = f"holds {rate}" if rate else "runs"
        return f"{setting}, it {held} {f'for {length} ' if length else ''}without throttling.{doubt}"
    when = f"after about {duration(round(until_s, -1))}" if until_s >= 10 else "at once"
    if overheats:
        return f"{setting}, it throttles {when}, and not even its lowest clock can be held.{doubt}"
    ending = "" if not rate else f" and is at {rate} after {length}" if length else f" and settles at {rate}"
    return f"{setting}, it throttles {when}{ending}.{doubt}"


def _quoted(estimate: Interval | None, unit: str) -> str | None:
    if estimate is None or estimate.low is None or estimate.high is None:
        return None
    value, low, high = map(figure, (estimate.value, estimate.low, estimate.high))
    return f"{value} {unit}" + (f" ({low} to {high})" if low != high else "")


def _caveats(predictor: Predictor, conditions: Conditions, overheats: bool, summary: Summary) -> Iterator[str]:
    workload, curve, seen_s = predictor.workload, predictor.curve, summary.time_to_throttle_s
    if curve.source != LEARNED and seen_s is None:
        origin = "assumed" if curve.source == ASSUMED else "estimated from the one that it publishes"
        yield f"This device has not been seen to throttle, so a limit near {curve.middle_c:.0f} °C is {origin}."
    if overheats:
        yield "The figures are those of the lowest clock. A real device would go on to dim its screen or stop the app."
    if conditions.warmer_c and not conditions.ambient_stated:
        room_c, reach_c = predictor.fit.room[0], INTERVAL_SDS * predictor.fit.room[1]
        yield (
            f"The run's own room was not stated. It is estimated at {room_c:.0f} °C ({room_c - reach_c:.0f} to "
            f"{room_c + reach_c:.0f}), and the answer depends on that{' above all' if predictor.began_warm else ''}: "
            "record or import the run with --ambient-c."
        )
    if predictor.fit.error_c > POOR_FIT_C * predictor.belief.sensor.scale:
        yield f"The equations miss this run's temperature by {predictor.fit.error_c:.1f} °C, so trust this little."
    if predictor.starts_at_rest:
        yield "The run began warm; the time to throttle here is from a device at rest."
    elif predictor.began_warm:
        yield "The run began warm, and so does this answer. A device at rest would take longer to throttle."
    if seen_s is not None and predictor.course.onset_s is None:
        yield f"The run throttled after {duration(seen_s)}, but had played other levels until then."
    if not workload.seen_free and seen_s == 0:
        yield "The run was throttled all along, so the content may be faster when cool than is said here."
    if workload.free.load.pace:
        yield "The GPU cannot be read, so its share of the heat is inferred from the rate."
    if abs(conditions.warmer_c) > FAR_C:
        yield "That room is far from the run's, and a governor may behave differently there."
    if not 1 / FAR_WORK <= conditions.gpu_work <= FAR_WORK:
        yield "That load is far from the run's, and something other than the GPU may then set the rate."
    clocks = workload.demand.clocks
    if not clocks.gpu_top_mhz and workload.work(conditions.gpu_work).load.busy_mhz > clocks.gpu_highest_mhz > 0:
        yield f"That load needs more than {figure(clocks.gpu_highest_mhz)} MHz, the highest clock seen."
    if workload.demand.level is not None:
        yield f"The app is taken to stay at level {workload.demand.level}, the one that it played most."
