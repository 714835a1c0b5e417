"""Advice as flat series, so that it is stored and charted like any reading."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from heatsoak_agent.model.advice import Advice

_TOP_FIELDS = ("throttling", "time_to_throttle_s", "limit_c", "ambient_c")
_BUDGET_FIELDS = ("level", "load_scale", "nx_load_scale", "gpu_cycles_per_frame", "calibrating")
# section, field, then the series for its value and, where they are stored, its low and high ends
_ESTIMATES = (
    *(
        ("forecast_c", ahead, *(f"advice.forecast_{ahead}{end}_c" for end in ("", "_low", "_high")))
        for ahead in ("30", "60", "300")
    ),
    ("sustainable", "gpu_mhz", "advice.gpu_mhz", "advice.gpu_low_mhz", "advice.gpu_high_mhz"),
    ("sustainable", "power_w", "advice.power_w"),
    ("sustainable", "fps", "advice.fps"),
    ("sustainable", "throughput", "advice.throughput"),
    ("settles_at", "fps", "advice.settles_fps"),
    ("settles_at", "throughput", "advice.settles_throughput"),
    ("settles_at", "gpu_mhz", "advice.settles_gpu_mhz"),
    ("settles_at", "cpu_mhz", "advice.settles_cpu_mhz"),
)


def advice_series(advice: Advice) -> dict[str, float]:
    """The numbers in one piece of advice, under `advice.*` names. What is not known is left out."""
    series = {}
    parts: dict[str, Any] = dict(advice)
    for section, fields in ((parts, _TOP_FIELDS), (parts["budget"], _BUDGET_FIELDS)):
        for field in fields:
            if (value := section.get(field)) is not None:
                series[f"advice.{field}"] = float(value)
    for part, field, *names in _ESTIMATES:
        if estimate := parts[part].get(field):
            for name, end in zip(names, ("value", "low", "high"), strict=False):
                series[name] = float(estimate[end])
    return series
