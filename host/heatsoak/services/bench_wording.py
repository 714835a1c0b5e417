"""A bench's result in words: its sentence, its rows of figures, its caveats and its failures."""

from __future__ import annotations

import math
from collections.abc import Iterator

from heatsoak.core.wording import UNITS_A_SECOND, duration, figure, signed_percent
from heatsoak.profiles.bench import MEASURES_AFTER_S, FlatOut
from heatsoak.results.base import Interval
from heatsoak.results.bench import BenchFailure, BenchFigure, BenchResult, Cause
from heatsoak.results.profiles import TimeInterval
from heatsoak.results.summary import Summary
from heatsoak_agent.app.bench import STEPPED_S
from heatsoak_agent.app.bench.progress import FAILURES
from heatsoak_agent.model.curve import ASSUMED
from heatsoak_agent.rules import BUSY

_CLAUSES = FAILURES | {
    "no_browser": "no web browser was found",
    "welcome_screen": "the browser stayed on its welcome screen",
    "not_opened": "the page did not start",
}
_REMEDIES: dict[Cause, str] = {
    "no_browser": "Install or enable one, such as Chrome, or check --browser.",
    "welcome_screen": "Tap through it once on the phone, and try again.",
    "not_opened": "Look at the screen for a lock, a welcome screen or a prompt, and try again.",
    "no_webgl": "Update the browser, or choose another with --browser.",
    "software_renderer": "That is a software renderer, so nothing here measures the GPU. Try another browser.",
    "hidden_tab": "Leave the screen unlocked and the page in front.",
    "lost_context": "The GPU was reset or stopped answering. Restart the browser, and try again.",
    "page_closed": "Leave the page alone until it has ended.",
    "critical": "Let the device cool, and keep it out of its case and off the charger.",
    "battery": "Charge the device.",
}
_NEVER = "over 2 h"


def failure_of(cause: Cause, clause: str = "") -> BenchFailure:
    clause = clause or _CLAUSES[cause]
    return BenchFailure(cause=cause, sentence=f"Stopped: {clause}. {_REMEDIES.get(cause, '')}".strip())


def sentence(result: BenchResult) -> str:
    peak, forecast, found = result.peak_speed, result.forecast, result.measurement
    stopped = result.failure.sentence if result.failure else ""
    if not peak:
        return stopped
    text = f"It peaks at {figure(peak.value)} {UNITS_A_SECOND}"
    if found and found.speed:
        share, minutes = found.speed.value / peak.value, duration(round(result.duration_s, -1))
        text += f", and held {share:.0%} of that at the end of {minutes}"
    elif forecast and (until_s := forecast.time_to_throttle_s.value) is not None:
        text += f", should throttle after about {_time(until_s)}"
        text += f", and can sustain about {forecast.speed.value / peak.value:.0%} of that" if forecast.speed else ""
    elif forecast:
        text += ", and should hold that without throttling"
    return f"{text}. {stopped}".strip()


def figures(result: BenchResult) -> list[BenchFigure]:
    if not result.peak_speed:
        return []
    forecast, found = result.forecast, result.measurement
    basis = "simulated" if result.provenance == "simulated" else "estimated"
    rows = [BenchFigure(id="peak_speed", label="Peak speed", text=_text(result.peak_speed), basis=result.provenance)]
    speed, clock, time = (
        BenchFigure(id="sustainable_speed", label="Sustainable speed", text="", basis=basis),
        BenchFigure(id="sustainable_gpu_mhz", label="Sustainable clock", text="", basis=basis),
        BenchFigure(id="time_to_throttle_s", label="Time to throttle", text="", basis=basis),
    )
    for row, name, unit in (
        (speed, "speed", UNITS_A_SECOND),
        (clock, "gpu_mhz", "MHz"),
        (time, "time_to_throttle_s", "s"),
    ):
        early, later = (getattr(part, name, None) for part in (forecast, found))
        row.text, row.later_text, row.check = _text(early, unit), _text(later, unit), _check(early, later)
    if found and found.throttled is False:
        time.later_text = "it did not throttle"
    return rows + [row for row in (speed, clock, time) if row.text or row.later_text]


def caveats(result: BenchResult, top: FlatOut, summary: Summary) -> Iterator[str]:
    forecast, found = result.forecast, result.measurement
    if forecast and forecast.limit_source == ASSUMED and not found:
        yield "It neither throttled nor publishes a limit, so a usual one is assumed. --minutes 20 measures its own."
    if forecast and not forecast.gpu_mhz:
        yield "The GPU's clock cannot be read, so its heat is inferred from the speed."
    if top.gpu_util is not None and top.gpu_util < BUSY:
        yield f"Flat out, the GPU was only {top.gpu_util:.0%} busy, so the browser may have held it back."
    if summary.plug.state in ("charger", "mixed"):
        yield (
            "It was plugged in, which hides its power draw, and charging adds heat. On its battery it may hold more: "
            "use --wireless and pull the cable."
        )
    if found and found.settled is False:
        yield "It had not settled by the end, so it may go on to hold less."
    if not (found or result.failure) and result.duration_s > 1.1 * STEPPED_S:
        yield f"Measuring what it holds takes at least {duration(MEASURES_AFTER_S)}."


def _time(seconds: float | None) -> str:
    return _NEVER if seconds is None else duration(round(seconds, -1) if seconds >= 60 else seconds)


def _text(estimate: Interval | TimeInterval | None, unit: str = UNITS_A_SECOND) -> str:
    if estimate is None:
        return ""
    ends = (estimate.value, estimate.low, estimate.high)
    value, low, high = (_time(end) if unit == "s" else "" if end is None else figure(end) for end in ends)
    return (value if unit == "s" else f"{value} {unit}") + (f" ({low} to {high})" if low != high else "")


def _check(early: Interval | TimeInterval | None, later: Interval | None) -> str:
    if early is None or later is None or not later.value:
        return ""
    low, high = (math.inf if end is None else end for end in (early.low, early.high))
    # The ends are rounded to three digits.
    where = "inside" if 0.995 * low <= later.value <= 1.005 * high else "outside"
    error = "missed it" if early.value is None else f"off by {signed_percent(early.value / later.value - 1)}"
    return f"{error}, {where} its interval"
