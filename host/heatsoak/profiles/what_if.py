"""Answers "what if this run had been in another room, shorter, or lighter?", with 90% intervals."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Run
from heatsoak.core.wording import duration, figure
from heatsoak.profiles import device_fit, observed, refit
from heatsoak.profiles.documents import Document
from heatsoak.profiles.evidence import Evidence, Unusable, evidence_of
from heatsoak.profiles.pools import Pool
from heatsoak.profiles.posterior import Belief
from heatsoak.profiles.prediction import Conditions, Outcome, Predictor
from heatsoak.store import Store
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.governor import ASSUMED, LEARNED

RANGES = {"warmer_c": (-50, 50), "ambient_c": (-40, 80), "minutes": (0.5, 1440), "gpu_work": (0.1, 4)}
#: Beyond this change of room, the answer rests on the equations more than on the run.
FAR_C = 15.0
#: In degrees of skin. A worse fit means that the load changed in ways that no series shows.
POOR_FIT_C = 0.5
_UNITS = {"fps": "fps", "throughput": "a second"}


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


def what_if(store: Store, run: Run, question: Question) -> Document:
    try:
        if run.kind == "capture":
            raise Unusable("it is a capture; ask about the run that it belongs to")
        evidence = evidence_of(store, run)
    except Unusable as reason:
        raise HeatsoakError(f"nothing can be predicted from run {run.id}: {reason}") from None
    conditions = _conditions(question, evidence)
    predictor, runs = _predictor(store, run, evidence)
    if conditions.work != 1 and not predictor.demand.feels_gpu_work:
        raise HeatsoakError(f"run {run.id} shows neither the GPU nor a rate of work, so its GPU work cannot be scaled")
    answer = _figures(predictor, predictor.outcomes(conditions), evidence)
    stated_c = evidence.stated_room_c
    room_c = predictor.fit.room[0] if stated_c is None else stated_c
    return {
        "run": run.id,
        "provenance": "simulated" if run.simulated else "estimated",
        "sentence": _sentence(answer, conditions, question),
        "question": {
            "warmer_c": conditions.warmer_c,
            "ambient_c": round(room_c + conditions.warmer_c, 1),
            "ambient_stated": stated_c is not None,
            "minutes": question.minutes,
            "gpu_work": conditions.work,
        },
        "answer": answer,
        "as_run": _figures(predictor, predictor.outcomes(Conditions()), evidence),
        "runs": runs,
        "caveats": list(_caveats(predictor, conditions)),
    }


def _conditions(question: Question, evidence: Evidence) -> Conditions:
    warmer_c = question.warmer_c or 0.0
    if question.ambient_c is not None:
        if evidence.stated_room_c is None:
            raise HeatsoakError(
                f"run {evidence.run} was not given --ambient-c, so its room is not known; ask for a warmer room instead"
            )
        warmer_c = question.ambient_c - evidence.stated_room_c
    return Conditions(warmer_c, question.minutes and 60 * question.minutes, question.gpu_work or 1.0)


def _predictor(store: Store, run: Run, evidence: Evidence) -> tuple[Predictor, int]:
    """With how many runs stand behind it. A run that does not go with its device's profile speaks for itself."""
    device = store.device(run.device)
    refit.ensure_fitted(store, device)
    knowledge = Pool.of(store, device).knowledge(device.id) if run.simulated == device.simulated else None
    if knowledge is None or knowledge.units[0].belief.sensor is not evidence.sensor:
        prior = Belief.prior(evidence.sensor, evidence.has_power, [evidence.app])
        return Predictor(evidence, prior, observed.merged([evidence.learned])), 1
    seen = knowledge.habits()
    counted = bool(knowledge.own and "seconds" in knowledge.own.fit["runs"].get(run.id, {}))
    if not counted:
        seen = observed.merged([seen, evidence.learned])
    evidence = device_fit.on_one_scale(evidence, seen["apps"][evidence.app]["load"])
    runs = sum(len(unit.runs) for unit in knowledge.units) + (not counted)
    return Predictor(evidence, knowledge.belief([evidence.app]), seen), runs


def _figures(predictor: Predictor, outcomes: list[Outcome], evidence: Evidence) -> Document:
    def spread(field: str) -> Document:
        """An end that is null lies at "never"."""
        ends = np.quantile([getattr(one, field) for one in outcomes], [0.5, 0.05, 0.95], method="nearest").tolist()
        shown = [float(f"{end:.3g}") if math.isfinite(end) else None for end in ends]
        return dict(zip(("value", "low", "high"), shown, strict=True))

    demand = predictor.demand
    chance = sum(math.isfinite(one.throttle_s) for one in outcomes) / len(outcomes)
    return {
        "throttle_chance": round(chance, 2),
        "time_to_throttle_s": spread("throttle_s"),
        **{name: spread("rate") if name == demand.rate_name else None for name in _UNITS},
        "gpu_mhz": spread("gpu_mhz") if demand.free.load.gpu_mhz else None,
        "temp_c": spread("temp_c"),
        "power_w": spread("power_w") if evidence.has_power else None,
        "load_scale": spread("load_scale") if demand.feels_gpu_work else None,
    }


def _sentence(answer: Document, conditions: Conditions, question: Question) -> str:
    warmer_c, work = conditions.warmer_c, conditions.work
    if question.ambient_c is not None:
        setting = f"In a room at {question.ambient_c:g} °C"
    elif warmer_c:
        setting = f"In a room {abs(warmer_c):g} °C {'warmer' if warmer_c > 0 else 'cooler'}"
    else:
        setting = "In the same room"
    if work != 1:
        setting += f", with {abs(work - 1):.0%} {'more' if work > 1 else 'less'} GPU work"
    length = duration(conditions.horizon_s) if conditions.horizon_s else None
    rate = next((_quoted(answer[name], unit) for name, unit in _UNITS.items() if answer[name]), None)
    until_s, chance = answer["time_to_throttle_s"]["value"], answer["throttle_chance"]
    doubt = f" The chance that it throttles is about {chance:.0%}." if 0.05 < chance < 0.95 else ""
    if until_s is None:
        held = f"holds {rate}" if rate else "runs"
        return f"{setting}, it {held} {f'for {length} ' if length else ''}without throttling.{doubt}"
    when = f"after about {duration(round(until_s, -1))}" if until_s >= 10 else "at once"
    ending = "" if not rate else f" and is at {rate} after {length}" if length else f" and settles at {rate}"
    return f"{setting}, it throttles {when}{ending}.{doubt}"


def _quoted(estimate: Document, unit: str) -> str:
    value, low, high = (figure(estimate[end]) for end in ("value", "low", "high"))
    return f"{value} {unit}" + (f" ({low} to {high})" if low != high else "")


def _caveats(predictor: Predictor, conditions: Conditions) -> Iterator[str]:
    demand, limit = predictor.demand, predictor.limit
    if limit.source != LEARNED:
        origin = "assumed" if limit.source == ASSUMED else "estimated from the one that it publishes"
        yield f"This device has not been seen to throttle, so a limit near {limit.trip_c:.0f} °C is {origin}."
    if predictor.fit.error_c > POOR_FIT_C * predictor.belief.sensor.scale:
        yield f"The equations miss this run's temperature by {predictor.fit.error_c:.1f} °C, so trust this little."
    if predictor.began_warm:
        yield "The run began warm; the time to throttle here is from a device at rest."
    if not demand.seen_free:
        yield "The run was throttled all along, so the content may be faster when cool than is said here."
    if demand.free.load.pace:
        yield "The GPU cannot be read, so its share of the heat is inferred from the rate."
    if abs(conditions.warmer_c) > FAR_C:
        yield "That room is far from the run's, and a governor may behave differently there."
    if demand.level is not None:
        yield f"The app is taken to stay at level {demand.level}, the one that it played most."
