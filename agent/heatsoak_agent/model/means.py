"""The running mean that the estimators share."""

from __future__ import annotations


class Mean:
    """Once it spans `memory_s`, it forgets at that rate."""

    __slots__ = ("memory_s", "span_s", "value")

    def __init__(self, memory_s: float, value: float = 0.0, span_s: float = 0.0) -> None:
        self.memory_s = memory_s
        self.value = value
        self.span_s = span_s

    def add(self, value: float, dt_s: float) -> None:
        self.span_s = min(self.span_s + dt_s, max(self.memory_s, dt_s))
        self.value += (value - self.value) * dt_s / self.span_s

    def forget(self) -> None:
        self.value = self.span_s = 0.0
