"""The one solver: where the heat line meets the governor's curve. Advice, profiles and what-if all ask it.

`doubt_c` moves the heat line up against the curve. Every interval is the same answer with that doubt either way.
"""

from __future__ import annotations

import math

from heatsoak_agent import rules
from heatsoak_agent.model.curve import ASSUMED, LEARNED, OVERRULED_C, STATED, TREAD
from heatsoak_agent.model.demand import HIDDEN, Work
from heatsoak_agent.model.physics import highest
from heatsoak_agent.model.play import CPU, GPU
from heatsoak_agent.model.priors import ROOM_C
from heatsoak_agent.model.recent import Recent
from heatsoak_agent.model.timescales import REACTION_S, STEADY_S, TREND_S, TYPICAL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from heatsoak_agent.model.curve import Curve
    from heatsoak_agent.model.demand import Demand
    from heatsoak_agent.model.physics import Load
    from heatsoak_agent.model.state import State

    #: A value, and the low and high ends of its 90% interval.
    Estimate = tuple[float, float, float]

#: What two masses and one voltage curve leave out, as a share of the rise above the room.
STRUCTURE_SD = 0.02
#: The search goes from this share of a speed, and to this multiple of a load.
LEAST_SHARE, MOST_SCALE = 0.05, 4.0
#: Power goes roughly as this power of speed.
POWER_LAW = 2.0
#: The doubt about a rate that is carried forward: at least this share, and this share of the loss foreseen.
CARRIED_SD, LOSS_SD = 0.06, 0.25


def limit_c(state: State, work: Work, heavier: float = 1.0) -> float:
    """Up to which `work` keeps its rate, even in a scene that is this much heavier.

    An app that paces itself needs its CPU too, but only a cap that was seen to go under that need counts.
    """
    own_c = state.curves[work.unit].temp_c(heavier * work.speed)
    if state.demand is None or not state.demand.paced:
        return own_c
    return min(own_c, state.curves[CPU].marks.denied_c(state.demand.cpu_mhz))


def temp_c(state: State, work: Work, ahead_s: float | None) -> float:
    """Where `work` takes the device with no governor. None is in the end."""
    curve = state.curves[work.unit]
    return state.heat.body.temp_c(state.heat.watts(work.under(curve.top), curve.middle_c), ahead_s)


def excess_c(state: State, load: Load, allowed_c: float, horizon_s: float | None) -> float:
    """How far `load` takes the device over `allowed_c`. One that would end under it can be held to any horizon."""
    watts, body = state.heat.watts(load, allowed_c), state.heat.body
    end_c = body.temp_c(watts, None)
    return (end_c if horizon_s is None else min(end_c, body.temp_c(watts, horizon_s))) - allowed_c


def settled_cap(state: State, work: Work, horizon_s: float | None = None, doubt_c: float = 0.0) -> float:
    """The speed that the governor leaves `work`."""
    curve = state.curves[work.unit]

    def lasts(cap: float) -> bool:
        return excess_c(state, work.under(cap), curve.temp_c(min(cap, work.speed)), horizon_s) + doubt_c <= 0

    most = min(work.free_speed, max(curve.top, work.speed if work.unit == HIDDEN else 0.0))
    return highest(lasts, LEAST_SHARE * min(most, work.speed), most)


def doubt_c(state: State, work: Work, cap: float) -> float:
    """Half the width of the 90% interval of the gap between the heat line and the curve, at `cap`."""
    curve, heat = state.curves[work.unit], state.heat
    rise_c = curve.temp_c(cap) - heat.body.ambient_c
    return rules.INTERVAL_SDS * math.hypot(heat.sd_c(work.under(cap)), curve.sd_c(cap), STRUCTURE_SD * rise_c)


def settled_caps(state: State, work: Work, horizon_s: float | None) -> Estimate:
    """No governor takes the GPU below its lowest step, though it may then cut the CPU."""
    cap = settled_cap(state, work, horizon_s)
    reach_c, step = doubt_c(state, work, cap), work.lowest_speed
    low, high = (settled_cap(state, work, horizon_s, shift_c) for shift_c in (reach_c, -reach_c))
    return max(step, cap), max(step, low), max(step, high)


def most_work(state: State, work_at: Callable[[float], Work], horizon_s: float | None, doubt_c: float = 0.0) -> float:
    """The highest multiple of some work that keeps its rate to the horizon; `LEAST_SHARE` if none does."""

    def lasts(scale: float) -> bool:
        work = work_at(scale)
        fits = work.unit != GPU or work.speed <= state.curves[GPU].top
        return fits and excess_c(state, work.load, limit_c(state, work), horizon_s) + doubt_c <= 0

    return highest(lasts, LEAST_SHARE, MOST_SCALE)


def full_gpu(state: State, demand: Demand) -> Callable[[float], Work]:
    """A GPU that is fully busy at a share of its top clock, beside the rest of this app's load."""
    rest, top_mhz, step_mhz = demand.work(demand.level).load, state.curves[GPU].top, demand.clocks.gpu_step_mhz

    def work_at(share: float) -> Work:
        mhz = top_mhz * min(1.0, share)
        return Work(rest.with_gpu(max(mhz, step_mhz), mhz), demand.rate, GPU, mhz, step_mhz)

    return work_at


def sustainable_mhz(state: State, demand: Demand, horizon_s: float | None) -> Estimate:
    """The most busy GPU cycles that can be held. Under the lowest step, the GPU has to idle for part of the time."""
    work_at, top_mhz = full_gpu(state, demand), state.curves[GPU].top
    share = most_work(state, work_at, horizon_s)
    reach_c = doubt_c(state, work_at(share), work_at(share).speed)
    # The guess with the least relative error lies below the median, by a part that grows as the square of the doubt.
    caution_c = reach_c**2 / 2 / max(reach_c, 1.0, state.curves[GPU].middle_c - state.heat.body.ambient_c)
    # A governor with a slope may creep, as a recent Pixel's does: it caps early, and in time allows the usual limit.
    curve, unseen = state.curves[GPU], math.exp(-state.throttled_s / TYPICAL_S)
    creep_c = unseen * (min(state.sensor.limit_c, curve.temp_c(0.0)) - curve.temp_c(share * top_mhz))
    shifts_c = (caution_c, reach_c, -max(reach_c, creep_c))
    shares = (most_work(state, work_at, horizon_s, shift_c) for shift_c in shifts_c)
    value, low, high = (top_mhz * min(1.0, share) for share in shares)
    # What the device has held counts for more than the equations do, and what it is holding now may prove to last.
    seen = Recent() if _overruns(state, state.curves[GPU]) else state.recent
    value = min(top_mhz, max(value, seen.held_mhz))
    high = max(high, seen.level_mhz(STEADY_S), (1 + TREAD) * value)
    low = min(max(low, rules.BUSY * seen.held_mhz), value if value == top_mhz else (1 - TREAD) * value)
    return value, low, min(top_mhz, high)


def allowed_w(state: State, work: Work, cap: float, horizon_s: float | None) -> Estimate:
    """The heat that takes the device to the curve at `cap`."""
    body, allowed_c = state.heat.body, state.curves[work.unit].temp_c(cap)
    watts = max(body.allowed_w(allowed_c, None), body.allowed_w(allowed_c, horizon_s))
    reach_w = doubt_c(state, work, cap) / body.response(None)[1]
    return max(0.0, watts), max(0.0, watts - reach_w), max(0.0, watts + reach_w)


def time_to_throttle_s(state: State, work: Work, doubt_c: float = 0.0) -> float | None:
    """Until `work` first loses speed to heat; None if it does not within two hours."""
    # A heavy scene is the first to meet a cap, and scenes that vary make more heat than their mean does.
    scatter = state.demand.scatter if state.demand else 0.0
    heavy, uneven = math.exp(scatter), math.exp((POWER_LAW * scatter) ** 2 / 2)
    heat, sensor, allowed_c = state.heat, state.sensor, limit_c(state, work, heavy) - doubt_c
    if state.curves[work.unit].source != LEARNED:
        allowed_c += sensor.past_limit_c
    now_c = heat.body.temp_c(0.0, 0.0)
    watts = heat.watts(work.under(state.curves[work.unit].top), (now_c + allowed_c) / 2) * uneven
    until_s = heat.body.time_to_s(allowed_c, watts)
    lag_s = 0.0 if sensor.trails else heat.constants["lag_s"]
    return until_s and until_s + lag_s + REACTION_S / 2


def settles_at(state: State, demand: Demand, level: int | None) -> dict[str, Estimate]:
    """Where each series that was read ends up, if the app changes nothing."""
    work, recent = demand.work(level), state.recent
    curve = state.curves[work.unit]
    seen = recent.means()
    understood = curve.source != ASSUMED and work.unit == GPU
    # A user's limit bounds the budget, but a device that runs free above it will go on doing so.
    if state.throttle.active or _overruns(state, curve) or not (demand.paced or understood):
        loss, sd = _loss_still_to_come(state, work)
        return {name: _carried(mean, loss, math.hypot(sd, 0.3 * recent.scatter(name))) for name, mean in seen.items()}
    caps = settled_caps(state, work, None)
    if curve.source == ASSUMED:  # a guess at the limit widens the interval, but is no ground to foretell a loss
        caps = caps[2], caps[1], caps[2]
    found = {}
    for name, mean in seen.items():
        ends = [mean * work.share(cap) for cap in caps]
        if name == demand.rate_name:
            ends = [demand.rate * work.share(cap) for cap in caps]
        elif name == "gpu_mhz" and work.load.gpu_mhz:
            ends = [work.under(cap).gpu_mhz for cap in caps]
        elif name == "cpu_mhz" and work.unit != CPU:
            ends = [mean, ends[1], mean]
        scatter = min(0.9, max(0.5 * recent.scatter(name), CARRIED_SD if work.share(caps[0]) < 1 else rules.AT_CAP))
        found[name] = ends[0], ends[1] * (1 - scatter), ends[2] * (1 + scatter)
    return found


def _overruns(state: State, curve: Curve) -> bool:
    """Whether the device is well over the user's limit, so that what it does says nothing of what that allows."""
    return curve.source == STATED and (state.temp_c or 0) > curve.middle_c + OVERRULED_C * state.sensor.scale


def _loss_still_to_come(state: State, work: Work) -> tuple[float, float]:
    """The logarithm of the speed that a load which takes all it is given has yet to lose, and the doubt about that.

    It is the same meeting of line and curve, drawn through the present point: heat that is still flowing into the
    body has to be given up. This needs no watts, which a steady load on its own does not reveal.
    """
    sensor, curve = state.sensor, state.curves[work.unit]
    stored_c = sensor.constants["slow_s"][0] * max(0.0, state.recent.warming())
    # A load that is known to end under the curve loses nothing.
    if (work.load.gpu_mhz or curve.source not in (ASSUMED, LEARNED)) and not state.throttle.active:
        stored_c = max(0.0, min(stored_c, temp_c(state, work, None) - limit_c(state, work)))
    loss = math.log1p(stored_c / (sensor.limit_c - ROOM_C)) / POWER_LAW
    youth = max(1.0, 2 * TREND_S / max(state.played_s, STEADY_S))  # the first minutes show little of the trend
    return loss, math.hypot(youth * CARRIED_SD, LOSS_SD * loss)


def _carried(mean: float, loss: float, sd: float) -> Estimate:
    value, reach = mean * math.exp(-loss), math.exp(rules.INTERVAL_SDS * sd)
    return value, value / reach, value * reach
