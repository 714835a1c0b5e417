"""What an explanation is made of, and the thresholds behind it."""

from __future__ import annotations

from dataclasses import dataclass, field

from heatsoak.core.wording import figure


@dataclass(frozen=True)
class Thresholds:
    """Rules of thumb of our own, all shares. docs/counters.md says what each decides."""

    gpu_busy: float = 0.9
    gpu_idle: float = 0.05
    at_cap: float = 0.03
    queue_overlap: float = 0.9
    unit_busy: float = 0.6
    memory_stall: float = 0.1
    cores_idle: float = 0.15
    core_starved: float = 0.5
    change: float = 0.05


THRESHOLDS = Thresholds()


@dataclass(frozen=True)
class Number:
    label: str
    value: float
    unit: str
    #: The value and unit, ready to show.
    text: str


@dataclass(frozen=True)
class Finding:
    id: str
    title: str
    text: str
    numbers: list[Number] = field(default_factory=list)


def percent(share: float) -> str:
    return f"{share:.0%}"


def large(value: float) -> str:
    """`400k`, `13.5M`."""
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return figure(value / size) + suffix
    return figure(value)


def share(label: str, value: float) -> Number:
    return Number(label, value, "share", percent(value))


def amount(label: str, value: float, unit: str) -> Number:
    return Number(label, value, unit, f"{figure(value) if unit == 'MHz' else large(value)} {unit}")
