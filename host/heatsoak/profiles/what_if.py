"""Answers "what if this run had been in another room, shorter, or lighter?", with 90% intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from heatsoak.analysis.recording import throughput_unit
from heatsoak.analysis.summary import run_summary
from heatsoak.core.records import Run
from heatsoak.core.wording import UNITS_A_SECOND, duration, figure
from heatsoak.profiles import device_fit, explanation, observed, refit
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
from heatsoak_agent.model.timescales import REACTION_S
from heatsoak_agent.rules import AMBIENT_RANGE_C, INTERVAL_SHARE

RANGES = {"warmer_c": (-50, 50), "ambient_c": AMBIENT_RANGE_C, "minutes": (0.5, 1440), "gpu_work": (0.1, 4)}
#: An answer agrees with a verdict if it is within this share of it.
SAME_SHARE = 0.05
#: A profile that moves a run's room by more standard deviations than this is of other content, or of another setup.
MISFIT_SD = 2.0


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
    if predictor.workload.hides_full_rate and answer.time_to_throttle_s.value is None:
        raise HeatsoakError(
            f"run {run.id} was throttled all along, so it never showed how fast its content goes when cool. "
            "Ask about a warmer room or more work, or record a run from a cool start"
        )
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
        sentence=explanation.sentence(answer, conditions, question.ambient_c is not None, overheats, work_unit),
        question=conditions,
        answer=answer,
        as_run=as_run,
        figures=what_if_figures(conditions, answer, as_run, work_unit),
        runs=runs,
        caveats=list(explanation.caveats(predictor, conditions, overheats, run_summary(store, run))),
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
    scaled = device_fit.on_one_scale(evidence, seen["apps"][evidence.app]["load"])
    runs = sum(len(unit.runs) for unit in knowledge.units) + (not counted)
    predictor = Predictor(scaled, knowledge.belief([evidence.app]), seen, None, summary)
    if runs > 1:
        alone = lone_predictor(evidence, None, summary)
        (room_c, sd_c), (own_c, own_sd_c) = predictor.fit.room, alone.fit.room
        if abs(room_c - own_c) > MISFIT_SD * math.hypot(sd_c, own_sd_c):
            return alone, 1
    return predictor, runs


def _hold_to_verdict(predictor: Predictor, evidence: Evidence) -> None:
    """Equations that cannot give the run itself are not asked about anything else."""
    if (verdict := predictor.course.verdict) is None or (window := verdict.sustained_window) is None:
        return
    # The middle of the closing stretch stands for its mean. If the run first throttled within that, no moment does.
    by_rates = predictor.course.closes_as_verdict
    until_s = (window.from_s + window.to_s) / 2 if by_rates else None
    said = summed_up(predictor, predictor.outcomes(Setting(horizon_s=until_s)), evidence)
    if difference := _other_onset(said, verdict) or (by_rates and _other_rate(said, verdict)):
        raise Unusable(f"no steady load does what it did. {difference}. Soak one scene at one level, from a cool start")


def _other_onset(said: Prediction, verdict: Summary) -> str | None:
    said_s, seen_s = said.time_to_throttle_s.value, verdict.time_to_throttle_s
    if verdict.throttled and said_s is None:
        return "It throttled, and the equations do not"
    if verdict.throttled is False and said_s is not None:
        return "The equations throttle, and it did not"
    if said_s is not None and seen_s is not None and abs(said_s - seen_s) > max(2 * REACTION_S, SAME_SHARE * seen_s):
        return f"It throttled after {duration(seen_s)}, and the equations do after {duration(said_s)}"
    return None


def _other_rate(said: Prediction, verdict: Summary) -> str | None:
    for name, unit in (("fps", "fps"), ("throughput", verdict.throughput_unit or UNITS_A_SECOND), ("gpu_mhz", "MHz")):
        ours, seen = getattr(said, name), verdict.sustained.get(name)
        if ours and seen and abs(ours.value - seen.value) > SAME_SHARE * seen.value:
            return f"It sustained {figure(seen.value)} {unit}, and the equations give {figure(ours.value)}"
    return None


def summed_up(predictor: Predictor, outcomes: list[Outcome], evidence: Evidence) -> Prediction:
    def ends(field: str) -> list[float]:
        shares = [0.5, (1 - INTERVAL_SHARE) / 2, (1 + INTERVAL_SHARE) / 2]
        found = np.quantile([getattr(one, field) for one in outcomes], shares, method="nearest").tolist()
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
