"""A profile's and a what-if answer's figures as text. The Device page and the commands show these as they are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from heatsoak.core.wording import CYCLES, SHARE, duration, interval_text, value_text
from heatsoak.results.base import Interval, Worded
from heatsoak.results.budgets import BudgetRow
from heatsoak.results.profiles import Conditions, CurvePoint, Prediction, RoomRow, TimeInterval, WhatIfFigure

_TABLE_STEP_C = 5
#: A throughput has the unit of its own workload.
_SERIES = {
    "fps": ("Frame rate", "fps"),
    "throughput": ("Throughput", ""),
    "gpu_mhz": ("GPU clock", "MHz"),
    "temp_c": ("Temperature", "°C"),
    "power_w": ("Power", "W"),
    "load_scale": ("GPU work that would last", SHARE),
}


def _estimate(name: str, estimate: Interval | None, work_unit: str) -> Worded:
    label, unit = _SERIES[name]
    unit = unit or work_unit
    if estimate is None:
        return Worded(label=label, text="")
    return Worded(
        label=label, text=value_text(estimate.value, unit), interval=interval_text(estimate.low, estimate.high, unit)
    )


def _onset(time: TimeInterval, minutes: float | None) -> Worded:
    never = "never" if minutes is None else f"not within {duration(60 * minutes)}"
    open_ended = time.low is not None and time.high is None
    return Worded(
        label="Throttles after",
        text=never if time.value is None else duration(time.value),
        interval=f"{duration(time.low or 0)} or later" if open_ended else interval_text(time.low, time.high, "s"),
    )


def what_if_figures(question: Conditions, answer: Prediction, as_run: Prediction, work_unit: str) -> list[WhatIfFigure]:
    def figures(prediction: Prediction, minutes: float | None) -> Iterator[Worded]:
        yield _onset(prediction.time_to_throttle_s, minutes)
        yield from (_estimate(name, getattr(prediction, name), work_unit) for name in _SERIES if getattr(answer, name))

    changed = question.warmer_c != 0 or question.gpu_work != 1 or question.minutes is not None
    return [
        WhatIfFigure(**dict(one), unchanged=before if changed and before.text else None)
        for one, before in zip(figures(answer, question.minutes), figures(as_run, None), strict=True)
    ]


def room_rows(budgets: Sequence[BudgetRow], work_unit: str) -> list[RoomRow]:
    """Empty if no room has a figure."""
    rows = [one for one in budgets if one.ambient_c % _TABLE_STEP_C == 0]
    columns = [
        [_estimate(name, getattr(one, name), work_unit) for one in rows]
        for name in ("gpu_mhz", "fps", "throughput", "power_w")
    ]
    for label, name, unit in (("Cycles a frame", "gpu_cycles_per_frame", CYCLES), ("Level", "level", "")):
        values = (getattr(one, name) for one in rows)
        columns.append([Worded(label=label, text="" if value is None else value_text(value, unit)) for value in values])
    known = [column for column in columns if any(cell.text for cell in column)]
    return [
        RoomRow(room=value_text(one.ambient_c, "°C"), cells=[column[n] for column in known])
        for n, one in enumerate(rows if known else ())
    ]


def crossing(ambient_c: float, meets_at: CurvePoint | None, unit: str, holds_top: bool) -> str:
    room = f"In a room at {value_text(ambient_c, '°C')} the lines"
    if meets_at is None:
        outcome = "it can sustain its top speed" if holds_top else "it cannot sustain even its lowest speed"
        return f"{room} do not cross: {outcome} (estimated)."
    speed = value_text(meets_at.speed, unit) if unit else f"{value_text(meets_at.speed, SHARE)} of the full work"
    return f"{room} cross at {speed} and {value_text(meets_at.temp_c, '°C')}, which is what it can sustain (estimated)."
