"""Readings in, one `Sample` out: the values that can be trusted, and what they say the app is doing."""

from __future__ import annotations

import math
import re

from heatsoak_agent import rules
from heatsoak_agent.model.play import Play
from heatsoak_agent.model.priors import BATTERY, DIE, SKIN, Sensor
from heatsoak_agent.model.thermometer import Thermometer
from heatsoak_agent.model.timescales import HELD_S, SWING_S, TREND_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SCREEN_OFF, BACKGROUND = "screen off", "background"
_SENSORS = {"skin_c": SKIN, "thermal.case_c": SKIN, "cpu_c": DIE, "gpu_c": DIE, "battery_c": BATTERY}
_TEMPERATURES = ("temp_c", *rules.GOVERNING_SENSORS)
_CELSIUS, _GPU_MHZ, _CPU_MHZ, _SHARE = (-40.0, 150.0), (1.0, 4000.0), (1.0, 8000.0), (0.0, 1.05)
#: The series that the model reads, and the values that make sense for each.
RANGES = {
    **dict.fromkeys((*_TEMPERATURES, "thermal.limit_c", "thermal.first_cap_c"), _CELSIUS),
    **dict.fromkeys(("gpu_mhz", "gpu_cap_mhz", "gpu_max_mhz"), _GPU_MHZ),
    **dict.fromkeys(("cpu_mhz", "cpu.cap_mhz", "cpu.max_mhz"), _CPU_MHZ),
    **dict.fromkeys(("gpu_util", "cpu_util", "nx_util", "npu_util"), _SHARE),
    **dict.fromkeys(("charging", "screen.on", "app.foreground", "battery.saver"), _SHARE),
    **dict.fromkeys(("app.loading", "app.menu"), _SHARE),
    "gpu.active_mhz": (0.0, _GPU_MHZ[1]),
    "fps": (0.0, 10_000.0),
    "throughput": (0.0, 1e12),
    "power_w": (0.01, 500.0),
    "level": (0.0, 999.0),
    **dict.fromkeys(("thermal_status", "thermal.skin_status"), (0.0, 6.0)),
    "screen.refresh_hz": (1.0, 1000.0),
    "game.mode": (0.0, 100.0),
}
#: The cooling devices that slow each processor. Fans, chargers and the backlight have them too, but take no speed.
COOLING_DEVICE = re.compile(r"cooling\..*?(?:(?P<gpu>gpu|devfreq|mali|g3d)|cpu|cluster|processor).*", re.IGNORECASE)
#: A clock within this share of another is the same step.
SAME_CLOCK = 1 - rules.AT_CAP
#: A clock this many times the highest known is believed only when the next reading is as high.
SPIKE = 1.25


class Processor:
    """The GPU, or the CPU's fastest cluster. What is not read is None."""

    __slots__ = ("busy_mhz", "cap_mhz", "cooling", "mhz", "top_mhz", "util")

    def __init__(
        self, mhz: float | None, util: float | None, cap_mhz: float | None, top_mhz: float | None, cooling: bool | None
    ) -> None:
        self.mhz = mhz
        self.util = util
        #: Millions of busy cycles a second. It is never 0, so that it has a logarithm and is not taken for unread.
        self.busy_mhz = None if mhz is None or util is None else max(mhz * util, 1.0)
        #: The cap that the device shows, whoever set it.
        self.cap_mhz = cap_mhz
        #: The top clock that the device states, or else the highest clock or cap seen twice running.
        self.top_mhz = top_mhz
        #: Whether one of its cooling devices is at work.
        self.cooling = cooling

    def under(self, mhz: float | None) -> bool:
        """Whether it is known to run at a lower step than that."""
        return bool(self.mhz and mhz and self.mhz < SAME_CLOCK * mhz)


class Sample:
    """One reading, made sense of. Nothing changes it once `Sense.take` has returned it."""

    __slots__ = (
        *("away", "bound", "comparable", "cpu", "die_c", "dt_s", "gap_s", "gpu", "level", "rate", "rate_name"),
        *("sensor", "starts_over", "stuck", "t_s", "temp_c", "temp_is_new", "temp_sd_c", "temp_step_c", "values"),
    )

    t_s: float
    #: The time that it stands for: since the last reading, or 1 s at the start and after a gap.
    dt_s: float
    #: How long the readings were broken off just before it; 0 if they were not.
    gap_s: float
    #: The latest believed value of each series in `RANGES`. `power_w` is absent while a charger hides it.
    values: dict[str, float]
    #: The governing temperature; None if there is none, or it is stale or stuck.
    temp_c: float | None
    #: Whether `temp_c` comes from this reading, the error of one such reading, and the size of its usual change.
    temp_is_new: bool
    temp_sd_c: float
    temp_step_c: float
    #: It changes if another sensor takes over, and is `SKIN` before the first temperature.
    sensor: Sensor
    stuck: bool
    #: The temperatures before this one were a glitch at the start, and are to be forgotten.
    starts_over: bool
    #: The hotter of the CPU and the GPU.
    die_c: float | None
    gpu: Processor
    cpu: Processor
    #: `fps` or `throughput`, and its value. A throughput is None between the reports of a job that is still at work.
    rate_name: str | None
    rate: float | None
    level: int | None
    #: `SCREEN_OFF` or `BACKGROUND`, if that keeps the app from its work.
    away: str | None
    #: `GPU`, `CPU`, `FRAME_CAP` or `IDLE`; None if too little is read to tell.
    bound: str | None
    #: Whether this is the app's usual work, and not a menu, a loading screen, a CPU-bound scene or nothing at all.
    comparable: bool


class Sense:
    """`limit_c` only helps to tell where an unnamed sensor sits. `target_fps` may be changed at any time."""

    def __init__(self, target_fps: float | None = None, limit_c: float | None = None) -> None:
        self.target_fps = target_fps
        self._limit_c = limit_c
        self._play = Play(target_fps)
        self._t_s = math.nan
        #: Seconds of readings so far. Unlike `t_s`, it never jumps or runs backwards.
        self._watched_s = 0.0
        self._worked_s = -math.inf
        self._usual_dt_s = SWING_S
        self._values: dict[str, float] = {}
        self._seen_s: dict[str, float] = {}
        #: Best first.
        self._thermometers = {name: Thermometer(_SENSORS.get(name, SKIN)) for name in _TEMPERATURES}
        self._governing = self._thermometers["temp_c"]
        self._gpu = _Clock("gpu_mhz", "gpu_util", "gpu_cap_mhz", "gpu_max_mhz")
        self._cpu = _Clock("cpu_mhz", "cpu_util", "cpu.cap_mhz", "cpu.max_mhz")
        self._width = 0
        self._temp_is_copy = False

    def take(self, t_s: float, reading: Mapping[str, object]) -> Sample:
        """Values that make no sense are passed over."""
        sample = Sample()
        self._keep_time(sample, t_s)
        fresh = {
            name: value
            for name in RANGES.keys() & reading.keys()
            if isinstance(value := reading[name], (float, int)) and RANGES[name][0] <= value <= RANGES[name][1]
        }
        self._read_temperatures(sample, fresh)
        values = sample.values = self._hold(fresh, sample.gap_s)
        if len(reading) != self._width:
            self._find_cooling_devices(reading)
        sample.gpu, sample.cpu = self._gpu.read(values, reading), self._cpu.read(values, reading)
        if sample.gpu.busy_mhz is None and "gpu.active_mhz" in values:
            sample.gpu.busy_mhz = max(values["gpu.active_mhz"], 1.0)
        sample.die_c = max((values[name] for name in ("cpu_c", "gpu_c") if name in values), default=None)
        self._read_rate(sample)
        sample.level = round(values["level"]) if "level" in values else None
        sample.away = _away(values)
        self._play.target_fps = self.target_fps
        sample.bound = self._play.bound(sample)
        sample.comparable = self._play.is_comparable(sample)
        return sample

    def _keep_time(self, sample: Sample, t_s: float) -> None:
        dt_s = 1.0 if math.isnan(self._t_s) else t_s - self._t_s
        is_gap = not 0 < dt_s <= max(SWING_S, rules.longest_step(self._usual_dt_s))
        self._usual_dt_s += (min(abs(dt_s), TREND_S) - self._usual_dt_s) / 3
        self._t_s = sample.t_s = t_s
        sample.dt_s, sample.gap_s = (1.0, abs(dt_s)) if is_gap else (dt_s, 0.0)
        self._watched_s += sample.dt_s

    def _read_temperatures(self, sample: Sample, fresh: dict[str, float]) -> None:
        """Removes from `fresh` the temperatures that are not believed."""
        now_s, thermometers = self._watched_s, self._thermometers
        sensors = {name: _SENSORS[name] for name in rules.GOVERNING_SENSORS if name in fresh}
        if "temp_c" in fresh:
            sensors["temp_c"] = self._sensor_of_temp(fresh, sensors)
        for name, sensor in sensors.items():
            thermometer = thermometers[name] if thermometers[name].sensor is sensor else Thermometer(sensor)
            if thermometer.read(now_s, sample.dt_s, fresh[name]):
                thermometers[name] = thermometer
            else:
                del fresh[name]
        # A stand-in takes over once the better sensor is stale, and gives way as soon as that is back.
        recent = (one for one in thermometers.values() if now_s - one.read_s <= TREND_S)
        governing = self._governing = next(recent, self._governing)
        is_new = governing.read_s == now_s
        sample.sensor, sample.stuck = governing.sensor, governing.stuck
        sample.temp_step_c, sample.temp_sd_c = governing.step_c, governing.sd_c
        sample.temp_is_new, sample.starts_over = is_new and not sample.stuck, is_new and governing.starts_over
        sample.gap_s = sample.gap_s or sample.dt_s * sample.starts_over
        is_current = is_new or (not sample.gap_s and now_s - governing.read_s <= TREND_S)
        sample.temp_c = governing.temp_c if is_current and not sample.stuck else None

    def _sensor_of_temp(self, fresh: Mapping[str, float], named: Mapping[str, Sensor]) -> Sensor:
        """`temp_c` is the named sensor that it copies. With none, one that gets too hot for a case is on the chip."""
        temp_c, known = fresh["temp_c"], self._thermometers["temp_c"]
        copied = [sensor for name, sensor in named.items() if fresh[name] == temp_c]
        # An unnamed sensor may read the same as a named one by chance.
        self._temp_is_copy = self._temp_is_copy or (bool(copied) and not known.has_moved)
        if copied and self._temp_is_copy:
            return known.sensor if known.sensor in copied else copied[0]
        if known.has_moved:
            return DIE if known.sensor is SKIN and known.temp_c > DIE.cool_c and not named else known.sensor
        return DIE if max(temp_c, self._limit_c or 0) > DIE.cool_c else known.sensor if named else SKIN

    def _hold(self, fresh: dict[str, float], gap_s: float) -> dict[str, float]:
        now_s, seen_s, held = self._watched_s, self._seen_s, self._values
        seen_s.update(dict.fromkeys(fresh, now_s))
        for name in held.keys() - fresh.keys():
            if name == "level" or (not gap_s and now_s - seen_s[name] <= HELD_S):
                fresh[name] = held[name]
        if fresh.get("charging"):
            fresh.pop("power_w", None)
        self._values = fresh
        return fresh

    def _read_rate(self, sample: Sample) -> None:
        """Work that the app reports comes before frames, which may only be those of its progress bar."""
        values = sample.values
        name = sample.rate_name = next((name for name in ("throughput", "fps") if name in values), None)
        rate = sample.rate = round(values[name], 6) if name else None  # so that a vanishing rate is no work at all
        if rate:
            self._worked_s = self._watched_s
        elif name == "throughput" and self._watched_s - self._worked_s <= TREND_S:
            sample.rate = None  # some jobs log 0 until each piece of work is done

    def _find_cooling_devices(self, reading: Mapping[str, object]) -> None:
        self._width = len(reading)
        found = [match for name in reading if (match := COOLING_DEVICE.fullmatch(name))]
        self._gpu.cooling_devices = [match.string for match in found if match["gpu"]]
        self._cpu.cooling_devices = [match.string for match in found if not match["gpu"]]


class _Clock:
    """Follows one processor's series, and keeps spikes out of its clock."""

    def __init__(self, *names: str) -> None:
        self.cooling_devices: list[str] = []
        self._names = names
        self._highest_mhz = self._last_mhz = 0.0

    def read(self, values: dict[str, float], reading: Mapping[str, object]) -> Processor:
        mhz, util, cap_mhz, top_mhz = map(values.get, self._names)
        # A clock far above what the device says it may do is never real. With no such word, a repeat makes it so.
        stated_mhz = top_mhz or (cap_mhz and max(cap_mhz, self._highest_mhz)) or math.inf
        shown_mhz = max(mhz if mhz and mhz <= SPIKE * stated_mhz else 0.0, cap_mhz or 0.0)
        self._highest_mhz = max(self._highest_mhz, min(shown_mhz, self._last_mhz))
        self._last_mhz = shown_mhz
        top_mhz = top_mhz or self._highest_mhz or None
        if mhz and top_mhz and mhz > SPIKE * max(top_mhz, self._highest_mhz):
            del values[self._names[0]]
            mhz = None
        states = [state for name in self.cooling_devices if isinstance(state := reading.get(name), (float, int))]
        return Processor(mhz, util and min(util, 1.0), cap_mhz, top_mhz, max(states) > 0 if states else None)


def _away(values: Mapping[str, float]) -> str | None:
    """An inference job may well run with the screen off; only frames stop with it."""
    if values.get("throughput"):
        return None
    return SCREEN_OFF if values.get("screen.on") == 0 else BACKGROUND if values.get("app.foreground") == 0 else None


#: Stands for the latest sample until there is one.
NO_READING = Sense().take(-math.inf, {})
