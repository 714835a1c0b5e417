"""Follows one run. Each sample goes to the parts that learn from it, and `state` gives what they know."""

from __future__ import annotations

import math

from heatsoak_agent.model.content import Content, load_of
from heatsoak_agent.model.coordinates import beliefs_of
from heatsoak_agent.model.demand import hidden_need
from heatsoak_agent.model.detect import LOAD, Throttle
from heatsoak_agent.model.governor import Governor
from heatsoak_agent.model.network import Network
from heatsoak_agent.model.physics import Load
from heatsoak_agent.model.play import GPU, SATURATED
from heatsoak_agent.model.priors import SENSORS, SKIN, Sensor
from heatsoak_agent.model.profile import Lesson, Profile
from heatsoak_agent.model.recent import Recent
from heatsoak_agent.model.state import HeatLine, State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.goal import Goal
    from heatsoak_agent.model.sense import Sample

#: The network is stepped this often, on the mean of the readings between.
STEP_S = 3.8
#: After a longer time with no temperature, nothing is known of the heat in between.
UNWATCHED_S = 30.0
#: For this long a profile knows the app's load better than the run does. The host's arrives just after the start.
YOUNG_S = 20.0
#: A network this far from the sensor has been fed nonsense, and is started afresh.
LOST_C = 25.0
#: The body is never taken to be further than this from its sensor, in degrees of skin.
AHEAD_C = 6.0
STATED_ROOM_SD_C = 1.0
_SWITCHES = ("charging", "game.mode", "screen.on")


class Window:
    """The readings since the last step, summed over time."""

    def __init__(self) -> None:
        self.span_s = self.power_s = self.joules = 0.0
        self.temp_weight = self.temp_sum = self.temp_time = 0.0
        self._busy = self._switching = self._cpu = self._nx = self._pace = self._quality = 0.0

    def add(self, dt_s: float, load: Load, power_w: float | None) -> None:
        self.span_s += dt_s
        self._busy += dt_s * (load.busy_mhz + 1e-3)
        self._switching += dt_s * (load.busy_mhz + 1e-3) * load.gpu_mhz**2
        self._cpu += dt_s * load.cpu
        self._nx += dt_s * load.nx
        self._pace += dt_s * load.pace
        self._quality += dt_s * load.quality
        if power_w is not None:
            self.power_s += dt_s
            self.joules += dt_s * power_w

    def add_temp(self, temp_c: float, variance: float) -> None:
        self.temp_weight += 1 / variance
        self.temp_sum += temp_c / variance
        self.temp_time += self.span_s / variance

    def load(self) -> Load:
        """The steady load that makes the same heat."""
        mhz = math.sqrt(self._switching / self._busy)
        return Load(
            mhz, *(total / self.span_s for total in (self._busy, self._cpu, self._nx, self._pace, self._quality))
        )


class Estimator:
    _network: Network
    _governor: Governor
    #: Seconds of readings that had a temperature from the present sensor.
    _watched_s: float

    def __init__(self, goal: Goal, profile: Profile, ambient_c: float | None) -> None:
        self._goal, self._profile = goal, profile
        self._room = None if ambient_c is None else (ambient_c, STATED_ROOM_SD_C)
        self._sample: Sample | None = None
        self._throttle = Throttle()
        self._recent, self._window = Recent(), Window()
        self._clocks = profile.clocks()
        self._content = Content(goal, self._clocks, profile.demand(goal.app))
        self._temp_s = -math.inf
        self._last_c = self._last_gpu_mhz = math.nan
        self._repeats, self._slack_s = 0, 0.0
        self._use_sensor(profile.sensor or SKIN, self._room or profile.room)

    @property
    def profiled(self) -> bool:
        return self._profile.sensor is self._network.sensor

    def target_fps(self, level: object) -> float | None:
        """Of the level in a reading, or else of the last one, if levels have targets of their own."""
        content = self._content
        return content.settings.fps(
            round(level) if isinstance(level, (int, float)) and 0 <= level < 1e3 else content.level
        )

    def set_scene(self, name: str) -> None:
        self._content.set_scene(name)

    def state(self, goal: Goal) -> State:
        network, content = self._network, self._content
        if goal.levels and not self._goal.levels and goal.levels > (content.level or 0):
            content.ladder = content.ladder.with_levels(goal.levels)
        content.settings = self._goal.settings or goal.settings or content.settings
        heat = HeatLine(network.constants, network.body(), network.steady_sd_c)
        curves = self._governor.curves(self._clocks, goal.limit_c)
        state = State(network.sensor, heat, curves, content.demand(goal.levels))
        state.knows_watts, state.sample, state.throttle = network.knows_watts, self._sample, self._throttle
        state.recent, state.watched_s, state.played_s = self._recent, self._watched_s, content.played_s
        state.throttled_s, state.recalls = self._governor.throttled_s, content.recalls
        return state

    def profile(self) -> Profile:
        """The profile with this run added."""
        state, governor = self.state(self._goal), self._governor
        lesson = Lesson(state.sensor, self._watched_s, state.room_c, state.knows_watts)
        lesson.beliefs, lesson.correlation = beliefs_of(self._network.filter)
        lesson.curves, lesson.clocks = governor.curves(self._clocks, None), self._clocks
        lesson.hold_c = governor.hold.value if governor.hold.span_s >= 3 * YOUNG_S else None
        lesson.published = governor.published
        lesson.demand = state.demand if state.played_s else None
        return self._profile.with_lesson(lesson, self._goal.app)

    def adopt(self, profile: Profile) -> None:
        """In mid-run the constants give way to the profile's; what this run has seen at first hand stays."""
        watched_s, governor, network = self._watched_s, self._governor, self._network
        if watched_s and profile.sensor is not network.sensor:
            return
        self._profile = profile
        if self._content.played_s < YOUNG_S:
            self._clocks = profile.clocks()
            young, self._content = self._content, Content(self._goal, self._clocks, profile.demand(self._goal.app))
            self._content.settings = young.settings
            if young.scene_name is not None:
                self._content.set_scene(young.scene_name)
        room = (network.ambient_c, 3.0) if watched_s else profile.room
        self._use_sensor(profile.sensor or SKIN, self._room or room)
        if watched_s:
            self._network.resume(self._last_c)
            self._watched_s = watched_s
            self._governor = governor if governor.throttled_s else self._governor

    def take(self, sample: Sample, throttle: Throttle) -> bool:
        """True if the estimates have moved."""
        before, content = self._sample, self._content
        self._sample, self._throttle = sample, throttle
        if sample.gap_s:
            self._window, self._recent, self._temp_s = Window(), Recent(), -math.inf
        elif before and any(before.values.get(name) != sample.values.get(name) for name in _SWITCHES):
            self._network.expect_change()
        self._watch_clocks(sample, throttle)
        if sample.level is not None and content.settings.faster(sample.level, content.level) != 1:
            self._recent.forget_rates()
        new_level = content.watch_level(sample.level)
        quality = content.ladder.quality(content.level)
        load = load_of(sample, self._clocks, content.full_rate(sample.rate_name), quality)
        self._window.add(sample.dt_s, load, sample.values.get("power_w"))
        if sample.temp_c is not None and sample.temp_is_new:
            self._take_temp(sample, sample.temp_c)
        if not new_level:  # that reading may span both levels
            content.watch(sample, load, throttle.active)
        self._recent.watch(sample, throttle.active)
        due = before is None or bool(sample.gap_s) or self._window.span_s >= STEP_S
        if due:
            self._step()
        if sample.temp_c is not None and self._watched_s:
            hidden_speed = hidden_need(content.ladder, content.level, load.pace * bool(sample.rate))
            pace = (sample.rate or 1.0) / (content.full_rate(sample.rate_name) or 1.0)
            reach_c = AHEAD_C * self._network.sensor.scale
            body_c = min(sample.temp_c + reach_c, max(sample.temp_c - reach_c, self._network.governed_c))
            self._governor.watch(sample, throttle, body_c, pace, hidden_speed)
        return due or new_level

    def _use_sensor(self, sensor: Sensor, room: tuple[float, float] | None) -> None:
        profile = self._profile if self._profile.sensor is sensor else Profile(None)
        self._network = Network(sensor, *profile.beliefs(self._goal.app), profile.has_power, room)
        self._governor = Governor(sensor, profile.marks(), profile.published)
        self._watched_s = 0.0

    def _watch_clocks(self, sample: Sample, throttle: Throttle) -> None:
        clocks, gpu = self._clocks, sample.gpu
        # A clock counts once it has been read twice running, which keeps a glitch out of the profile.
        mhz, last_mhz = gpu.mhz or gpu.busy_mhz or math.nan, self._last_gpu_mhz
        self._last_gpu_mhz = mhz
        clocks.cpu_highest_mhz = max(clocks.cpu_highest_mhz, sample.cpu.top_mhz or 0.0)
        clocks.gpu_top_mhz = sample.values.get("gpu_max_mhz", clocks.gpu_top_mhz)
        if math.isnan(mhz + last_mhz):
            return
        clocks.gpu_highest_mhz = max(clocks.gpu_highest_mhz, gpu.top_mhz or min(mhz, last_mhz))
        at_top = throttle.cause == LOAD and sample.bound == GPU and (gpu.util or 0) >= SATURATED
        if gpu.cap_mhz or (at_top and mhz >= clocks.gpu_highest_mhz):
            clocks.gpu_top_mhz = max(clocks.gpu_top_mhz, clocks.gpu_highest_mhz)
        if gpu.mhz and mhz == last_mhz:
            clocks.gpu_lowest_mhz = min(clocks.gpu_lowest_mhz or mhz, mhz)
        # A governor boosts the clock for a few seconds after a launch or a touch, however idle the GPU is.
        self._slack_s = self._slack_s + sample.dt_s if gpu.util is not None and gpu.util < 0.5 else 0.0
        if self._slack_s >= YOUNG_S:
            clocks.gpu_floor_mhz = min(clocks.gpu_lowest_mhz, clocks.top(GPU) / 2)

    def _take_temp(self, sample: Sample, temp_c: float) -> None:
        sensor = SENSORS[sample.sensor or SKIN.kind]
        if not self._watched_s or sample.starts_over or sensor is not self._network.sensor:
            self._use_sensor(sensor, self._room)
            self._network.start(temp_c, room_is_stated=self._room is not None)
            self._window.temp_weight = self._window.temp_sum = self._window.temp_time = 0.0
            self._recent = Recent()
        elif sample.t_s - sample.dt_s - self._temp_s > UNWATCHED_S:
            self._network.resume(temp_c, sample.gap_s)
        # Repeats share one error, and may be an old value that the source is holding, so each says less than the last.
        self._repeats = self._repeats + 1 if temp_c == self._last_c else 0
        self._window.add_temp(temp_c, (sample.temp_sd_c**2 + 0.02**2) * min(1 + 2 * self._repeats, 60))
        self._last_c, self._temp_s = temp_c, sample.t_s
        self._watched_s += sample.dt_s

    def _step(self) -> None:
        window, network = self._window, self._network
        self._window = Window()
        before_c = network.sensed_c
        network.advance(window.span_s, window.load(), window.joules / window.power_s if window.power_s else None)
        if not window.temp_weight:
            return
        # The mean of the readings belongs to the middle of the window, and the network stands at its end.
        behind = 1 - window.temp_time / window.temp_weight / window.span_s
        temp_c = window.temp_sum / window.temp_weight + behind * (network.sensed_c - before_c)
        network.take_temp(temp_c, 1 / window.temp_weight, window.span_s)
        if not abs(network.body_c - self._last_c) < LOST_C * network.sensor.scale:
            self._network = Network(network.sensor, {}, {}, False, self._room)
            self._network.start(self._last_c, room_is_stated=self._room is not None)
