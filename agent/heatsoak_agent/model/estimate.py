"""Follows one run. Each sample goes to the parts that learn from it, and `state` gives what they know."""

from __future__ import annotations

import math

from heatsoak_agent.model.clock_range import ClockWatch
from heatsoak_agent.model.content import Content, load_of
from heatsoak_agent.model.coordinates import beliefs_of
from heatsoak_agent.model.demand import hidden_need
from heatsoak_agent.model.detect import Throttle
from heatsoak_agent.model.governor import Governor
from heatsoak_agent.model.network import Network
from heatsoak_agent.model.priors import ROOM_SD_C, SKIN, STATED_ROOM_SD_C, Sensor
from heatsoak_agent.model.profile import Lesson, Profile
from heatsoak_agent.model.recent import Recent
from heatsoak_agent.model.sense import NO_READING
from heatsoak_agent.model.state import HeatLine, State
from heatsoak_agent.model.timescales import PASSING_S, STEADY_S, STEP_S, SWING_S
from heatsoak_agent.model.window import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.model.goal import Goal
    from heatsoak_agent.model.sense import Sample

#: The body is never taken to be further than this from its sensor, in degrees of skin. A network that is several times
#: as far from it has been fed nonsense, and is started afresh.
AHEAD_C = 6.0
_SWITCHES = {"charging", "game.mode", "screen.on"}


class Estimator:
    _network: Network
    _governor: Governor
    #: Seconds of readings that had a temperature from the present sensor.
    _watched_s: float

    def __init__(self, goal: Goal, profile: Profile, ambient_c: float | None) -> None:
        self._goal, self._profile = goal, profile
        self._room = None if ambient_c is None else (ambient_c, STATED_ROOM_SD_C)
        self._sample = NO_READING
        self._throttle = Throttle()
        self._recent, self._window = Recent(), Window()
        self._clocks = profile.clocks()
        self._content = Content(goal, self._clocks, profile.demand(goal.app))
        self._temp_s = -math.inf
        self._last_c, self._repeats = math.nan, 0
        self._clock_watch = ClockWatch()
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
        lesson.hold_c = governor.hold.value if governor.hold.span_s >= STEADY_S else None
        lesson.published = governor.published
        lesson.demand = state.demand if state.played_s else None
        return self._profile.with_lesson(lesson, self._goal.app)

    def adopt(self, profile: Profile) -> None:
        """In mid-run the constants give way to the profile's; what this run has seen at first hand stays."""
        watched_s, governor, network = self._watched_s, self._governor, self._network
        if watched_s and profile.sensor is not network.sensor:
            return
        self._profile = profile
        if self._content.played_s < PASSING_S:  # until then a profile knows the app's load better than the run does
            self._clocks = profile.clocks()
            young, self._content = self._content, Content(self._goal, self._clocks, profile.demand(self._goal.app))
            self._content.settings = young.settings
            self._content.set_scene(young.scene_name)
        if not watched_s:
            self._use_sensor(profile.sensor or SKIN, self._room or profile.room)
            return
        self._use_sensor(network.sensor, self._room or (network.ambient_c, ROOM_SD_C))
        self._network.resume(self._last_c)
        self._watched_s, self._governor = watched_s, governor if governor.throttled_s else self._governor

    def take(self, sample: Sample, throttle: Throttle) -> bool:
        """True if the estimates have moved."""
        before, content = self._sample, self._content
        self._sample, self._throttle = sample, throttle
        switches = _SWITCHES & before.values.keys() & sample.values.keys()
        if sample.gap_s:
            self._window, self._recent, self._temp_s = Window(), Recent(), -math.inf
        elif any(before.values[name] != sample.values[name] for name in switches):
            self._network.expect_change()
        self._clock_watch.take(sample, throttle, self._clocks)
        old_level, new_level = content.level, content.watch_level(sample.level)
        if content.settings.faster(content.level, old_level) != 1:
            self._recent.forget_rates()
        quality = content.ladder.quality(content.level)
        load = load_of(sample, self._clocks, content.full_rate(sample.rate_name), quality)
        self._window.add(sample.dt_s, load, sample.values.get("power_w"))
        if sample.temp_c is not None and sample.temp_is_new:
            self._take_temp(sample, sample.temp_c)
        if not new_level:  # that reading may span both levels
            content.watch(sample, load, throttle.active)
        self._recent.watch(sample, throttle.active)
        due = before is NO_READING or bool(sample.gap_s) or self._window.span_s >= STEP_S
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

    def _take_temp(self, sample: Sample, temp_c: float) -> None:
        sensor = sample.sensor
        if not self._watched_s or sample.starts_over or sensor is not self._network.sensor:
            self._use_sensor(sensor, self._room)
            self._network.start(temp_c, room_is_stated=self._room is not None)
            self._window.forget_temps()
            self._recent = Recent()
        elif sample.t_s - sample.dt_s - self._temp_s > SWING_S:  # nothing is known of the heat in between
            self._network.resume(temp_c, sample.gap_s)
        # Repeats share one error, and may be an old value that the source is holding, so each says less than the last.
        self._repeats = self._repeats + 1 if temp_c == self._last_c else 0
        self._window.add_temp(temp_c, (sample.temp_sd_c**2 + 0.02**2) * min(1 + 2 * self._repeats, STEADY_S))
        self._last_c, self._temp_s = temp_c, sample.t_s
        self._watched_s += sample.dt_s

    def _step(self) -> None:
        window, network = self._window, self._network
        self._window = Window()
        before_c = network.sensed_c
        network.advance(window.span_s, window.load(), window.power_w)
        if not window.temp_weight:
            return
        # The mean of the readings belongs to the middle of the window, and the network stands at its end.
        behind = 1 - window.temp_time / window.temp_weight / window.span_s
        temp_c = window.temp_sum / window.temp_weight + behind * (network.sensed_c - before_c)
        network.take_temp(temp_c, 1 / window.temp_weight, window.span_s)
        if not abs(network.body_c - self._last_c) < 4 * AHEAD_C * network.sensor.scale:
            self._network = Network(network.sensor, {}, {}, False, self._room)
            self._network.start(self._last_c, room_is_stated=self._room is not None)
