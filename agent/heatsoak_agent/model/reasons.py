"""The words that go with a budget."""

from __future__ import annotations

from heatsoak_agent.model import solve
from heatsoak_agent.model.curve import ASSUMED
from heatsoak_agent.model.detect import FRAME_LIMIT, LOAD, REFRESH, SAVER, UNKNOWN
from heatsoak_agent.model.play import CPU
from heatsoak_agent.model.policy import Levels
from heatsoak_agent.model.sense import BACKGROUND, NO_READING, SAME_CLOCK, SCREEN_OFF

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.advice import Outlook, Sustainable

_NOT_HEAT = {
    SCREEN_OFF: "The screen is off, so the budget is the one from before.",
    BACKGROUND: "The app is in the background, so the budget is the one from before.",
    SAVER: "Battery saver is holding the speed down, not heat.",
    REFRESH: "The display's refresh rate is holding the frame rate down, not heat.",
    FRAME_LIMIT: "The frame rate is pinned to a round number, as in a menu or under a vendor's frame limit.",
    LOAD: "The GPU is at its top clock and still misses the frame rate; the content is too heavy, not too hot.",
    UNKNOWN: "Speed has dropped, and nothing that is read shows why: cause unknown.",
}


def reason(outlook: Outlook, held: Sustainable, level: int | None) -> str:
    state, sample = outlook.state, outlook.state.sample
    if sample is NO_READING and outlook.informed:
        return "Nothing has been measured yet, so this comes from the device's profile."
    if sample.values.get("app.loading") or sample.values.get("app.menu"):
        return "The app is not playing, so the budget is for the play to come."
    if state.throttle.cause == LOAD and sample.bound == CPU:
        return "The CPU is what holds the rate down, not heat, so a lighter level would not help."
    if state.throttle.cause in _NOT_HEAT:
        return _NOT_HEAT[state.throttle.cause]
    if sample.temp_c is None:
        return "The temperature sensor seems stuck." if sample.stuck else "There is no temperature to go by."
    if state.demand is None:
        return "No load has been seen yet, so there is no budget."
    return f"{_heat(outlook, sample.temp_c)}{_remedy(outlook, held, level)}."


def _heat(outlook: Outlook, temp_c: float) -> str:
    state, part = outlook.state, outlook.state.sensor.label
    limit = f"{'an assumed limit of ' if outlook.curve.source == ASSUMED else ''}{outlook.limit_c:.0f} °C"
    if state.throttle.active:
        return f"The device is throttling{' its CPU' if state.throttle.unit == CPU else ''} at {temp_c:.0f} °C"
    cap_mhz = state.standing_cap_mhz
    if cap_mhz and state.demand and cap_mhz < SAME_CLOCK * state.demand.clocks.gpu_top_mhz:
        part = f"A setting, not heat, holds the GPU to {cap_mhz:.0f} MHz. {part}"
    if outlook.until_s is None:
        return f"{part} stays under {limit} at this load"
    if outlook.until_s < 10:
        return f"{part} is at {temp_c:.0f} °C, and speed may be lost from {limit}"
    return f"{part} reaches {limit} in about {duration(outlook.until_s)} at this load"


def _remedy(outlook: Outlook, held: Sustainable, level: int | None) -> str:
    state, steady = outlook.state, held.steady_level
    assert state.demand
    if held.surely_too_hot:
        return "; in this room no GPU load can be held beside the rest of the app's"
    each = Levels(state, state.demand, outlook.goal)
    if level == 0 and held.none_holds:
        return "; not even level 0 can be held in this room"
    if level is None or level == outlook.reported_level:
        cpu_bound = state.throttle.active and state.throttle.unit == CPU
        return "; the CPU sets the rate, so a lighter level would help only by cooling it" if cpu_bound else ""
    lasts_s = solve.time_to_throttle_s(state, each.work(level))
    if lasts_s is None or lasts_s < 60:
        return f"; level {level} {'can be held' if lasts_s is None else 'lets it cool'}"
    then = f", and level {steady} can be held" if steady is not None and steady < level else ""
    return f"; level {level} lasts about {duration(lasts_s)}{then}"


def duration(seconds: float) -> str:
    return f"{max(10, round(seconds, -1)):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
