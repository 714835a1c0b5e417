"""Chooses the sensor that `temp_c` follows. Once a run is under way a failure is a gap, never a step to another."""

from __future__ import annotations

from heatsoak_agent.rules import GOVERNING_SENSORS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.base import Reading

#: For this long a better sensor takes over: its first read may have failed, or its source been slow to start.
SETTLING_S = 30.0


class GoverningTemperature:
    def __init__(self, now_s: float) -> None:
        self.series: str | None = None
        self.settled = False
        self._settles_s = now_s + SETTLING_S

    def choose(self, reading: Reading, now_s: float, skin_pending: bool) -> None:
        """For each reading until `settled`. `skin_pending` says that a source of `skin_c` is still starting."""
        values, late = reading.values, now_s >= self._settles_s
        if skin_pending and not late and "skin_c" not in values:
            return
        best = next((name for name in GOVERNING_SENSORS if name in values or name == self.series), self.series)
        best = best or max((name for name in values if name.startswith("zone.")), key=values.__getitem__, default=None)
        if self.series and best != self.series:
            text = f"temp_c follows {best} from here on; until now it followed {self.series}."
            reading.events.append({"kind": "warning", "text": text})
        self.series, self.settled = best, late and best is not None

    def add_to(self, reading: Reading) -> None:
        """Call it once the reading's reasons are in."""
        if self.series in reading.values:
            reading.values["temp_c"] = reading.values[self.series]
        elif self.series:
            reason = reading.missing.get(self.series, "it gave no valid reading")
            reading.missing["temp_c"] = f"its sensor ({self.series}) is missing: {reason}"
        else:
            reading.missing["temp_c"] = f"no temperature can be read: {reading.missing.get('skin_c', 'no sensor')}"
