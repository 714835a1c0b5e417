"""The definitions that the agent, the model and the host's analysis must agree on. docs/metrics.md explains each."""

from __future__ import annotations

#: The sensors that `temp_c` may follow, best first. `thermal.case_c` is a thermistor near the case that is not named
#: as skin. Without either, a chip's own trips are what throttles it, and the battery only lags behind.
GOVERNING_SENSORS = ("skin_c", "thermal.case_c", "cpu_c", "gpu_c", "battery_c")

#: A processor that is busy for this share of the time has no room for more work at its present clock.
BUSY = 0.9
#: Under this share it does no work worth the name, and its clock says nothing about what it could hold.
IDLE = 0.05
#: `cpu_util` is the mean of all cores, so one saturated cluster shows as about this share.
CPU_BUSY = 0.4

#: Rates to which games, frame pacers and vendors' game modes hold an app.
FRAME_CAPS_FPS = (20, 24, 25, 30, 40, 45, 48, 50, 60, 72, 90, 120, 144)
#: A frame rate within this share of a cap is at it.
AT_CAP = 0.02

#: Readings further apart than this many usual steps, and than `SHORTEST_GAP_S`, have a gap between them.
GAP_STEPS = 5
SHORTEST_GAP_S = 5.0

#: A longer wait between two frames is a pause and no frame, unless the app is known to have been on the screen.
PAUSE_S = 5.0

#: A load has settled once it has lasted this long, its rate moves by under this share, and it no longer warms.
SHORTEST_SETTLED_S = 300.0
SETTLED_CHANGE = 0.05
SETTLED_C_PER_MIN = 0.1

#: A user may say that the room is anywhere between these.
AMBIENT_RANGE_C = (-40, 80)

#: Every interval holds the truth this often. A normal error reaches `INTERVAL_SDS` standard deviations either way.
INTERVAL_SHARE = 0.9
INTERVAL_SDS = 1.645
#: The mean of only four values reaches this many standard errors: Student's t, which the agent has no library for.
INTERVAL_ERRORS_OF_FOUR = 2.353


def frame_cap(fps: float, busy: bool, target_fps: float | None = None, refresh_hz: float | None = None) -> float | None:
    """The cap that holds this frame rate, or None. `busy` says that the GPU has no room at its present clock.

    A governor keeps a capped GPU busy by lowering its clock, so the app's target and the refresh rate count even then.
    Any other round rate is a cap only while the GPU has time to spare.
    """
    caps = [cap for cap in (target_fps, refresh_hz) if cap]
    if not busy:
        caps += FRAME_CAPS_FPS
        caps += [refresh_hz / vsyncs for vsyncs in (2, 3, 4)] if refresh_hz else []
    return next((cap for cap in caps if abs(fps - cap) <= AT_CAP * cap), None)


def longest_step(usual_step_s: float) -> float:
    """The longest time between two readings that is not a gap."""
    return max(GAP_STEPS * usual_step_s, SHORTEST_GAP_S)


def is_level(c_per_min: float, throttled: bool) -> bool:
    """Whether the temperature has settled. Under a governor it wanders about its limit, so more is allowed."""
    return abs(c_per_min) <= SETTLED_C_PER_MIN * (2 if throttled else 1)


def on_charger(values: dict[str, float]) -> bool:
    """A full battery takes no charge, but its cable still feeds the device."""
    return bool(values.get("battery.plugged", values.get("charging")))
