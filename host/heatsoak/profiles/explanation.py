"""A what-if answer in a sentence, and the reasons to doubt it."""

from __future__ import annotations

from collections.abc import Iterator

from heatsoak.core.wording import duration, figure, with_ends
from heatsoak.profiles.prediction import Predictor
from heatsoak.results.base import Interval
from heatsoak.results.profiles import Conditions, Prediction
from heatsoak.results.summary import Summary
from heatsoak_agent.model.curve import ASSUMED, LEARNED
from heatsoak_agent.model.play import SHORT
from heatsoak_agent.rules import INTERVAL_SDS

#: Beyond this change of room, or this factor of work, the answer rests on the equations more than on the run.
FAR_C, FAR_WORK = 12.0, 2.0
#: In degrees of skin. A worse fit means that the load changed in ways that no series shows.
POOR_FIT_C = 0.5


def sentence(answer: Prediction, question: Conditions, names_room: bool, overheats: bool, work_unit: str) -> str:
    """`names_room` is whether the question gave the room's temperature, and not a change in it."""
    warmer_c, work = question.warmer_c, question.gpu_work
    if names_room:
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
    return with_ends(estimate.value, estimate.low, estimate.high, unit)


def caveats(predictor: Predictor, conditions: Conditions, overheats: bool, summary: Summary) -> Iterator[str]:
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
    if start_s := predictor.course.start_s:
        yield f"The run began with {duration(start_s)} of light content, such as a lobby, and so does this answer."
    if seen_s is not None and predictor.course.onset_s is None:
        yield f"The run throttled after {duration(seen_s)}, but had played other levels until then."
    if workload.hides_full_rate:
        yield "The run was throttled all along, so the content may be faster when cool than is said here."
    if summary.settled is False and (conditions.minutes is None or 60 * conditions.minutes > summary.duration_s):
        yield f"The run had not settled after {duration(summary.duration_s)}, so what follows rests on the equations."
    closing = predictor.course.closing
    if closing and not predictor.course.held and closing.rate < SHORT * workload.free.rate:
        yield (
            f"The run closed at a rate of {figure(closing.rate)}, under the {figure(workload.free.rate)} of its usual "
            "play. Heat was not the cause, so this answer keeps that loss."
        )
    if workload.free.load.pace:
        yield "The GPU cannot be read, so its share of the heat is inferred from the rate."
    if conditions.gpu_work < 1 and workload.gpu_sets_rate and not workload.most_rate:
        yield "The rate is taken to rise as the GPU's work falls. A frame cap or the CPU may stop it sooner."
    if abs(conditions.warmer_c) > FAR_C:
        yield "That room is far from the run's, and a governor may behave differently there."
    if not 1 / FAR_WORK <= conditions.gpu_work <= FAR_WORK:
        yield "That load is far from the run's, and something other than the GPU may then set the rate."
    clocks = workload.demand.clocks
    if not clocks.gpu_top_mhz and workload.work(conditions.gpu_work).load.busy_mhz > clocks.gpu_highest_mhz > 0:
        yield f"That load needs more than {figure(clocks.gpu_highest_mhz)} MHz, the highest clock seen."
    if workload.demand.level is not None:
        yield f"The app is taken to stay at level {workload.demand.level}, the one that it played most."
