"""Whether heat could be what slowed a device at some moment. A slowdown alone does not say why it happened."""

from __future__ import annotations

import numpy as np

from heatsoak.analysis.recording import Recording
from heatsoak.core.records import Floats
from heatsoak.core.spans import Mask
from heatsoak.core.trace import Trace

#: Hot enough that most devices act: Pixels report moderate throttling from 43 °C of skin, and boards trip at 75 to 85.
HOT_CASE_C = 43.0
HOT_DIE_C = 75.0
#: Below this, a known skin temperature rules heat out unless a die is hot. A battery lags too far to rule it out.
COOL_SKIN_C = 34.0
#: A sensor that is never above this is on the case or the battery.
HOTTEST_CASE_C = 56.0
NEAR_LIMIT_C = 2.0
#: No governor waits for a larger fall than this before it lets go.
HYSTERESIS_C = 5.0
#: A governor first acts at a new high: after a rise of this much, some of it in the last `RECENT_S`.
LEAST_RISE_C = 1.5
RECENT_RISE_C = 0.25
RECENT_S = 600.0
#: Settings that change speed with no heat involved, and how a verdict names a change in each.
SETTINGS = {
    "battery.saver": "battery saver changed",
    "screen.refresh_hz": "the screen's refresh rate changed",
    "game.mode": "the game mode changed",
}
#: How late the agent may see a setting or the thermal status change.
SETTING_LAG_S = 35.0
STATUS_LAG_S = 15.0


class Heat:
    def __init__(self, recording: Recording) -> None:
        self._traces = recording.whole
        self._limit_c = recording.limit_c
        names = [name for name in ("temp_c", "skin_c", "battery_c", "cpu_c", "gpu_c") if name in self._traces]
        self._smooth: dict[str, Trace] = {name: _smooth(self._traces[name]) for name in names}

    def on_case(self, name: str) -> bool:
        """Whether the sensor is on the skin or battery, rather than on a die."""
        if name != "temp_c":
            return name in ("skin_c", "battery_c")
        mean = self._traces[name].mean()
        same = (other for other in self._smooth if other != name and abs(self._traces[other].mean() - mean) < 0.1)
        twin = next(same, None)
        return self.on_case(twin) if twin else bool(self._smooth[name].values.max() <= HOTTEST_CASE_C)

    def is_hot(self, t_s: Floats) -> Mask:
        """By the device's own word, its limit, or temperatures at which devices commonly act."""
        hot = np.zeros(len(t_s), dtype=bool)
        for name, trace in self._smooth.items():
            hot |= trace.at(t_s) >= (HOT_CASE_C if self.on_case(name) else HOT_DIE_C)
        if self._limit_c is not None and "temp_c" in self._smooth:
            hot |= self._smooth["temp_c"].at(t_s) >= self._limit_c - NEAR_LIMIT_C
        if "thermal_status" in self._traces:
            hot |= self._traces["thermal_status"].at(t_s + STATUS_LAG_S) >= 1
        return hot

    def is_climbing(self, t_s: Floats) -> Mask:
        climbing = np.zeros(len(t_s), dtype=bool)
        for name, trace in self._smooth.items():
            highs = Trace(trace.t_s, np.maximum.accumulate(trace.values), trace.weights, trace.step_s)
            now, high = trace.at(t_s), highs.at(t_s)
            rise = high - np.interp(t_s, trace.t_s, np.minimum.accumulate(trace.values))
            at_high = now >= high - np.maximum(1, 0.15 * rise)
            least = LEAST_RISE_C if self.on_case(name) else 5 * LEAST_RISE_C
            climbing |= at_high & (rise >= least) & (high - highs.at(t_s - RECENT_S) >= RECENT_RISE_C)
        if "skin_c" in self._smooth:
            climbing &= self._smooth["skin_c"].at(t_s) >= COOL_SKIN_C
        return climbing

    def could_explain(self, t_s: Floats) -> Mask:
        """For moments in order. Once heat has explained one, it explains any later one that is about as warm."""
        undisturbed = np.ones(len(t_s), dtype=bool)
        for changed in self._setting_changes(t_s).values():
            undisturbed &= ~changed
        could = (self.is_hot(t_s) | self.is_climbing(t_s)) & undisturbed
        if could.any() and "temp_c" in self._smooth:
            first, temperature = could.argmax(), self._smooth["temp_c"].at(t_s)
            could[first:] |= (temperature[first:] >= temperature[first] - NEAR_LIMIT_C) & undisturbed[first:]
        return could

    def stays_warm(self, t_s: Floats, after_s: float) -> Mask:
        """When the load ends, a device cools at once. When it throttles, it stays near its peak."""
        if (trace := self._smooth.get("temp_c")) is None:
            return np.zeros(len(t_s), dtype=bool)
        before = np.interp(t_s - 3, trace.t_s, trace.values)
        floor: Floats = before - 1 - 0.15 * (before - trace.values.min())
        return trace.at(t_s + after_s) >= floor

    def is_well_off_peak(self, t_s: Floats) -> Mask:
        """Not hot, and further under the highest temperature so far than any governor's hysteresis."""
        if (trace := self._smooth.get("temp_c")) is None:
            return np.zeros(len(t_s), dtype=bool)
        highest = np.interp(t_s, trace.t_s, np.maximum.accumulate(trace.values))
        return (trace.at(t_s) < highest - HYSTERESIS_C) & ~self.is_hot(t_s)

    def setting_changed(self, t_s: float) -> str | None:
        changes = self._setting_changes(np.array([t_s]))
        return next((SETTINGS[name] for name, changed in changes.items() if changed[0]), None)

    def _setting_changes(self, t_s: Floats) -> dict[str, Mask]:
        known = {name: self._traces[name] for name in SETTINGS if name in self._traces}
        changes = {name: one.at(t_s - SETTING_LAG_S) != one.at(t_s + SETTING_LAG_S) for name, one in known.items()}
        # Some phones lower the refresh rate because they are hot.
        if "screen.refresh_hz" in changes:
            changes["screen.refresh_hz"] &= ~self.is_hot(t_s)
        return changes


def _smooth(trace: Trace) -> Trace:
    return Trace(trace.t_s, trace.smoothed(5), trace.weights, trace.step_s)
