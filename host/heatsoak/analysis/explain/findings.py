"""The thresholds behind an explanation, and the wording of its numbers."""

from __future__ import annotations

from heatsoak.core.wording import figure, large, percent
from heatsoak.results.explain import Number, Thresholds
from heatsoak_agent import rules

#: The first three are the advice's too. The rest are rules of thumb of our own.
THRESHOLDS = Thresholds(
    gpu_busy=rules.BUSY,
    gpu_idle=rules.IDLE,
    at_cap=rules.AT_CAP,
    queue_overlap=0.9,
    unit_busy=0.6,
    memory_stall=0.1,
    cores_idle=0.15,
    core_starved=0.5,
    change=0.05,
)


def share(label: str, value: float) -> Number:
    return Number(label, value, "share", percent(value))


def amount(label: str, value: float, unit: str) -> Number:
    return Number(label, value, unit, f"{figure(value) if unit == 'MHz' else large(value)} {unit}")
