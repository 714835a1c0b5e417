"""A few minutes of stepped load. Steps separate what a steady load cannot: the two masses, the room, each level."""

from __future__ import annotations

#: Seconds, and the share of the way from the lightest level to the heaviest.
STEPS = ((30.0, 0.0), (80.0, 1.0), (50.0, 0.0), (40.0, 0.5), (70.0, 1.0), (30.0, 0.25))
DURATION_S = sum(seconds for seconds, _ in STEPS)


class Calibration:
    def __init__(self) -> None:
        self._elapsed_s = 0.0
        self._too_hot = False

    @property
    def left_s(self) -> float:
        return DURATION_S - self._elapsed_s

    def advance(self, dt_s: float, throttling: bool) -> bool:
        """False once it is over."""
        self._elapsed_s += dt_s
        self._too_hot = self._too_hot or throttling
        return self.left_s > 0

    def level(self, levels: int) -> int:
        """Once the limit has shown itself, more heat teaches nothing, so the heavy steps are halved."""
        into_s = self._elapsed_s
        for seconds, share in STEPS:
            if into_s < seconds:
                return round((min(share, 0.5) if self._too_hot else share) * (levels - 1))
            into_s -= seconds
        return 0
