"""How often to run Android's commands: seldom while the phone is steady, often near a cap or after a change."""

from __future__ import annotations

from heatsoak_agent.rules import is_level
from heatsoak_agent.sampling.spawns import MOST_SAVED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.base import Hints, Reading

#: Commands a minute while the temperature is level, and while it moves.
_LEVEL_PER_MINUTE, _MOVING_PER_MINUTE = 9, 12
_SLOPE_S = 60.0
#: A cap that is forecast this soon is near. The forecast is rough, so this is several calm periods long.
_NEAR_S = 90.0
#: The model knows nothing at first, and learns most from the start of the warm-up.
_FIRST_S = 60.0
_AFTER_CHANGE_S = 20.0
#: A change may spend saved turns only down to here. The rest is kept for a cap, and for a freeze.
_KEPT_FOR_CAP = MOST_SAVED / 2
_KEPT_FOR_FREEZE = MOST_SAVED / 10
_FPS_CHANGE = 0.1
#: What shows the GPU's work at every tick with no command run, best first, and the factor that makes a step in it.
_LOADS = ("gpu.active_mhz", "gpu_util", "gpu_mhz")
_LOAD_STEP = 2.5
#: Under this share of the most seen, a load is only noise.
_LEAST_LOAD = 0.05


class Pace:
    def __init__(self, now_s: float, hints: Hints) -> None:
        self._hints = hints
        self._now_s = now_s
        self._throttling: bool | None = None
        self._cap_until_s = now_s + _FIRST_S
        self._change_until_s = now_s
        self._first_cap_s: float | None = None
        self._temp: tuple[float, float] | None = None
        self._level = False
        self._fps: float | None = None
        self._load_series: str | None = None
        self._load = self._top_load = 0.0

    def follow(self, throttling: bool, time_to_throttle_s: float | None) -> None:
        near = not throttling and time_to_throttle_s is not None and time_to_throttle_s <= _NEAR_S
        if near or (throttling and self._throttling is False):
            self._cap_until_s = max(self._cap_until_s, self._now_s + _AFTER_CHANGE_S)
        self._throttling = throttling
        if throttling and self._first_cap_s is None:
            self._first_cap_s = self._now_s
        # Up to the first cap the frame rate is read as often as all else, so that the onset is timed well.
        awaited = self._first_cap_s is None or self._now_s < self._first_cap_s + _AFTER_CHANGE_S
        self._hints.pace_varies = not (awaited and self._now_s < self._cap_until_s)

    def watch(self, reading: Reading, now_s: float) -> None:
        """Call it with each reading, once its changes of state are marked."""
        self._now_s = now_s
        values = reading.values
        fps, before = values.get("fps"), self._fps
        self._fps = fps
        if reading.events or (fps and before and abs(fps - before) > _FPS_CHANGE * before):
            self._change_until_s = now_s + _AFTER_CHANGE_S
        if (fps is None) != (before is None) and self._throttling is not None:
            self._hints.doubted_s = now_s  # the screen or the app in front may have changed
        if "temp_c" in values and (self._temp is None or now_s - self._temp[0] >= _SLOPE_S):
            last, self._temp = self._temp, (now_s, values["temp_c"])
            if last:
                self._level = is_level(60 * (values["temp_c"] - last[1]) / (now_s - last[0]), bool(self._throttling))
        self._load_series = self._load_series or next((name for name in _LOADS if name in values), None)
        if self._load_series:
            self._watch_load(values.get(self._load_series, 0.0), now_s)

    def _watch_load(self, load: float, now_s: float) -> None:
        """A GPU that falls idle, or wakes, is the first sign that an app has frozen or thawed."""
        self._top_load = max(self._top_load, load)
        load = max(load, _LEAST_LOAD * self._top_load)
        if self._load / _LOAD_STEP <= load <= self._load * _LOAD_STEP:
            self._load = max(load, 0.9 * self._load)
        else:
            self._load, self._hints.load_stepped_s = load, now_s

    def allows_urgency(self, saved: float) -> bool:
        return self._throttling is None or saved > 1

    def per_minute(self, now_s: float, saved: float) -> float | None:
        """None is the whole budget: until the model is heard from, and when hurrying."""
        near_cap = now_s < self._cap_until_s and saved > _KEPT_FOR_FREEZE
        changed = now_s < self._change_until_s and saved > _KEPT_FOR_CAP
        if self._throttling is None or near_cap or changed:
            return None
        return _LEVEL_PER_MINUTE if self._level else _MOVING_PER_MINUTE
