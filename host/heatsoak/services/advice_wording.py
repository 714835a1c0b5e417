"""A live device's readings and advice as text, for the fleet and for its run's page."""

from __future__ import annotations

from collections.abc import Mapping

from heatsoak.core.wording import CYCLES, duration, interval_text, value_text
from heatsoak.results.advice import Advice
from heatsoak.results.base import Worded
from heatsoak.results.devices import LiveTexts

CANNOT_TELL = "cannot tell"


def advice_figures(advice: Advice) -> list[Worded]:
    estimates = (
        ("In 5 minutes", advice.forecast_c.get("300"), "°C"),
        ("Sustainable clock", advice.sustainable.get("gpu_mhz"), "MHz"),
        ("Sustainable rate", advice.sustainable.get("fps"), "fps"),
    )
    budget = advice.budget
    amounts = (("Quality level", budget.level, ""), ("GPU cycles a frame", budget.gpu_cycles_per_frame, CYCLES))
    return [
        Worded(label="Throttling", text=throttles(advice)),
        *(
            Worded(label=label, text=value_text(one.value, unit), interval=interval_text(one.low, one.high, unit))
            for label, one, unit in estimates
            if one
        ),
        *(Worded(label=label, text=value_text(value, unit)) for label, value, unit in amounts if value is not None),
    ]


def throttles(advice: Advice) -> str:
    if advice.throttling:
        return "now"
    if (left_s := advice.time_to_throttle_s) is not None:
        return f"in {duration(left_s)}" if left_s >= 1 else "at any moment"
    return "not expected" if advice.limit_c is not None and advice.basis != "insufficient" else CANNOT_TELL


def live_texts(latest: Mapping[str, float], throughput_unit: str | None, advice: Advice | None) -> LiveTexts:
    """`advice` is None where it is too old to say anything of the present."""

    def reading(name: str, unit: str) -> str | None:
        return value_text(latest[name], unit) if name in latest else None

    texts = LiveTexts(
        temperature=reading("temp_c", "°C"),
        clock=reading("gpu_mhz", "MHz"),
        rate=reading("fps", "fps") or reading("throughput", throughput_unit or "/s"),
        throttles=CANNOT_TELL,
    )
    if advice and "temp_c" in latest:
        texts.throttles = throttles(advice)
        if advice.limit_c is not None:
            room_c = round(advice.limit_c - latest["temp_c"], 1)
            texts.headroom = (
                f"{value_text(room_c, '°C')} of headroom" if room_c > 0 and not advice.throttling else "no headroom"
            )
        if held := advice.sustainable.get("gpu_mhz"):
            texts.sustainable_clock = value_text(held.value, "MHz")
    return texts
