"""Estimates the thermal network as it runs: its temperatures, the room, and the constants of `physics`.

The filter works in coordinates in which the equations are all but linear:

    heat      = rest + cpu·share + nx·share + activity·(floor + rise·speed²)
    d flow/dt = (heat − flow) / fast_s
    d slow/dt = warming·flow − cooling·slow + inflow          inflow = cooling·ambient
    body      = slow + near·flow
    d sensed/dt = (body − sensed) / lag_s

In resistances and time constants an extended filter grows sure of its first wrong guesses and never recovers.
"""

from __future__ import annotations

import math

from heatsoak_agent.model.coordinates import (
    COOLING,
    CPU,
    FAST_S,
    FLOOR,
    FLOW,
    HIDDEN,
    INFLOW,
    LAG_S,
    NEAR,
    NX,
    REST,
    RISE,
    SENSED,
    SLOW,
    SPAN,
    WARMING,
    constants_of,
    filter_from,
)
from heatsoak_agent.model.physics import FARTHEST_S, Body, Load, gpu_activity, heat_w, hidden_speed, volts_squared
from heatsoak_agent.model.priors import COLDEST_C, HOTTEST_ROOM_C, ROOM_C, ROOM_SD_C, Sensor
from heatsoak_agent.model.timescales import PASSING_S, STEP_S, SWING_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from heatsoak_agent.model.kalman import Gradient

#: Variance gained each second: in °C² by the room, and in W² by heat that no series shows.
ROOM_DRIFT, HEAT_DRIFT = 2e-5, 3e-6
#: Errors that lean one way by more than this many standard deviations mean that something unseen has changed.
#: Each second, this share of the excess is then added to the doubt about that.
LEAN, JUMP = 0.9, 0.3
#: An error counts as this many standard deviations at most, so that one wild value moves little.
MOST_SD = 3.0
#: How far from equilibrium a device that seems idle may be.
UNREST_C = 3.0


class Network:
    """`known` holds value and spread of the constants that a profile knows; `correlation` their pairs."""

    def __init__(
        self,
        sensor: Sensor,
        known: Mapping[str, tuple[float, float]],
        correlation: Mapping[tuple[str, str], float],
        knows_watts: bool,
        room: tuple[float, float] | None = None,
    ) -> None:
        self.sensor = sensor
        self.has_power = False
        #: The draw has been measured, now or in an earlier run.
        self.knows_watts = knows_watts
        #: Seconds that have passed with the draw never measured.
        self._unmeasured_s = math.inf if known and not knows_watts else 0.0
        self.filter = filter_from(sensor, known, correlation)
        self.constants = constants_of(self.filter)
        self._temp_lean = self._power_lean = 0.0
        self._power_noise = 0.1**2  # as a share of the draw, squared
        self._misfit = 1.0
        self._earlier_gradient: Gradient = ()
        room_c, room_sd = room or (ROOM_C, ROOM_SD_C)
        self._set_room(room_c, room_sd**2)
        self.resume(room_c + sensor.idle_rise_c)

    def start(self, temp_c: float, room_is_stated: bool) -> None:
        """The first temperature hints at the room: a cool device has been idle in it, and a hot one says little."""
        if not room_is_stated:
            idle_room_c = temp_c - self.sensor.idle_rise_c
            idle_sd = 2.5 * self.sensor.scale + 0.6 * max(0.0, idle_room_c - ROOM_C - ROOM_SD_C)
            weight = ROOM_SD_C**2 / (ROOM_SD_C**2 + idle_sd**2)
            self._set_room(ROOM_C + weight * (idle_room_c - ROOM_C), weight * idle_sd**2)
        self.resume(temp_c)

    def resume(self, temp_c: float, gap_s: float = 0.0) -> None:
        """Take up from a temperature whose history is unknown."""
        kalman, resistance = self.filter, self.constants["resistance_k_per_w"]
        self._widen_room(ROOM_SD_C**2 * min(1.0, gap_s / FARTHEST_S))  # the device may have been carried elsewhere
        rise_c = max(0.0, temp_c - self.ambient_c)
        unrest_c = UNREST_C + 0.4 * max(0.0, rise_c - self.sensor.idle_rise_c)
        flow_w, near = rise_c / resistance, kalman.mean[NEAR]
        kalman.reset(FLOW, flow_w, (unrest_c / resistance) ** 2)
        kalman.reset(SENSED, temp_c, 0.3**2)
        kalman.move(SLOW, temp_c - near * flow_w, [(SENSED, 1.0), (FLOW, -near), (NEAR, -flow_w)])
        if self.sensor.trails:
            kalman.widen(SLOW, (unrest_c / 3) ** 2)

    def expect_change(self) -> None:
        """A charger or the screen was switched: the heat that no series explains is about to move."""
        self.filter.widen(REST, 0.5**2)
        if self.has_power:
            self._widen_room(1.5**2)

    @property
    def ambient_c(self) -> float:
        """The room, as the device feels it: it includes heat that the power reading misses."""
        return self.filter.mean[INFLOW] / self.filter.mean[COOLING]

    @property
    def body_c(self) -> float:
        mean = self.filter.mean
        return mean[SLOW] + mean[NEAR] * mean[FLOW]

    @property
    def sensed_c(self) -> float:
        return self.filter.mean[SENSED]

    @property
    def governed_c(self) -> float:
        """What a governor acts on. It does not wait for the battery, whose sensor trails the body by minutes."""
        return self.body_c if self.sensor.trails else self.sensed_c

    def body(self) -> Body:
        ambient_c, mean, constants = self.ambient_c, self.filter.mean, self.constants
        fast_c = ambient_c + constants["resistance_k_per_w"] * mean[FLOW]
        slow_c = ambient_c + (mean[SLOW] - ambient_c) / (1 - constants["fast_share"])
        return Body(constants, ambient_c, fast_c, slow_c)

    def heat_w(self, load: Load) -> float:
        return heat_w(self.constants, load, self.body_c)

    def steady_sd_c(self, load: Load) -> float:
        """How well the temperature that `load` would end at is known."""
        watts, by_heat = self.heat_w(load), self._heat_gradient(load)
        mean, resistance = self.filter.mean, self.constants["resistance_k_per_w"]
        slow_s = 1 / mean[COOLING]
        slow_c = (mean[INFLOW] + mean[WARMING] * watts) * slow_s
        gradient = [(INFLOW, slow_s), (COOLING, -slow_c * slow_s), (NEAR, watts), (WARMING, watts * slow_s)]
        return math.sqrt(self.filter.variance(gradient + [(i, resistance * slope) for i, slope in by_heat]))

    def advance(self, dt_s: float, load: Load, power_w: float | None) -> None:
        """Let `dt_s` pass under `load`, whose mean draw was `power_w`."""
        self.filter.widen(REST, HEAT_DRIFT * self.sensor.scale**2 * dt_s)
        self._widen_room(ROOM_DRIFT * dt_s)
        by_heat, unsure_w2 = self._lasting(dt_s, self._heat_gradient(load))
        self.has_power = power_w is not None
        if power_w is not None:
            self._free_scale()
            self._take_power(self.heat_w(load), by_heat, unsure_w2, power_w)
        elif not self.knows_watts:
            self._fix_scale(dt_s)
        steps, watts = math.ceil(dt_s / PASSING_S), self.heat_w(load)
        self.filter.widen(FLOW, unsure_w2 * math.expm1(-dt_s / self.constants["fast_s"]) ** 2)
        for _ in range(steps):
            before_c = self.body_c
            self._flow(dt_s / steps, watts, by_heat)
            self._sense(dt_s / steps, before_c)

    def take_temp(self, temp_c: float, variance: float, dt_s: float) -> None:
        kalman = self.filter
        rows = kalman.covariance
        # The product of two doubtful states is noise too; left out, it makes the first readings count for too much.
        variance = variance * self._misfit + rows[NEAR][NEAR] * rows[FLOW][FLOW]
        surprise = kalman.correct([(SENSED, 1.0)], temp_c - self.sensed_c, variance, MOST_SD)
        self._temp_lean = _leaning(self._temp_lean, surprise)
        self._misfit = max(1.0, min(400.0, self._misfit * (1 + 0.02 * (min(abs(surprise), MOST_SD) ** 2 - 1.5))))
        # Without this the constants would bend to explain a draught, a charger or a download.
        unseen = JUMP * max(0.0, abs(self._temp_lean) - LEAN) * min(dt_s, PASSING_S) * self.sensor.scale**2
        unseen_w = unseen / self.constants["resistance_k_per_w"] ** 2
        kalman.widen(FLOW, unseen_w)
        if self.has_power:
            self._widen_room(unseen)
        else:
            kalman.widen(REST, unseen_w)
        self.constants = constants_of(kalman)
        # Past what any room could be, the fault lies with the constants.
        room_c = min(HOTTEST_ROOM_C, max(COLDEST_C, self.ambient_c))
        if room_c != self.ambient_c:
            self._set_room(room_c, ROOM_SD_C**2)

    def _lasting(self, dt_s: float, gradient: Gradient) -> tuple[Gradient, float]:
        """The gradient of the last minute, and the variance of the heat that this step's change from it adds.

        A load is a noisy reading. If errors were shared out by this step's own, noise that the heat does not follow
        would show the GPU to cost nothing.
        """
        earlier, share = self._earlier_gradient or gradient, dt_s / (dt_s + SWING_S)
        news = [(i, now - before) for (i, now), (_, before) in zip(gradient, earlier, strict=True)]
        self._earlier_gradient = [(i, old + share * new) for (i, old), (_, new) in zip(earlier, news, strict=True)]
        return earlier, self.filter.variance(news)

    def _take_power(self, watts: float, by_heat: Gradient, unsure_w2: float, power_w: float) -> None:
        size = max(watts, power_w / 2, 0.5)
        self.filter.widen(REST, (max(0.0, abs(self._power_lean) - LEAN) * 0.1 * size) ** 2)
        surprise = self.filter.correct(by_heat, power_w - watts, self._power_noise * size**2 + unsure_w2, MOST_SD)
        self._power_lean = _leaning(self._power_lean, surprise)
        noisier = 1 + 0.06 * (min(abs(surprise), MOST_SD) ** 2 - 1)
        self._power_noise = max(0.02**2, min(0.5, self._power_noise * noisier))
        self.constants = constants_of(self.filter)

    def _heat_gradient(self, load: Load) -> Gradient:
        constants = self.constants
        activity, speed = gpu_activity(load, self.body_c), hidden_speed(constants, load)
        volts = volts_squared(constants, speed)
        by_speed = constants["hidden_w"] * speed * (volts + 2 * constants["voltage_share"] * speed**2)
        return (
            *((REST, 1.0), (CPU, load.cpu), (NX, load.nx)),
            *((FLOOR, activity), (RISE, activity * (load.gpu_mhz / 1000) ** 2)),
            *((HIDDEN, speed * volts), (SPAN, by_speed * load.quality)),
        )

    def _flow(self, dt_s: float, watts: float, by_heat: Gradient) -> None:
        kalman, mean = self.filter, self.filter.mean
        lapse = dt_s / self.constants["fast_s"]
        kept = math.exp(-lapse)
        # The slow mass sees the mean flow over the step, of which this share is still the old flow.
        old = (1 - kept) / lapse
        behind_w = mean[FLOW] - watts
        flow_w = watts + old * behind_w
        span_s = -math.expm1(-dt_s * mean[COOLING]) / mean[COOLING]
        by_flow = span_s * mean[WARMING]
        rise_c = by_flow * flow_w + span_s * (mean[INFLOW] - mean[COOLING] * mean[SLOW])
        gradient = [
            (SLOW, 1 - span_s * mean[COOLING]),
            (INFLOW, span_s),
            (COOLING, -span_s * (mean[SLOW] + rise_c / 2)),
            (WARMING, span_s * flow_w),
            (FLOW, by_flow * old),
            (FAST_S, by_flow * behind_w * (old - kept)),
            *((i, by_flow * (1 - old) * slope) for i, slope in by_heat),
        ]
        kalman.move(SLOW, mean[SLOW] + rise_c, gradient)
        gradient = [(FLOW, kept), (FAST_S, behind_w * kept * lapse), *((i, (1 - kept) * slope) for i, slope in by_heat)]
        kalman.move(FLOW, watts + kept * behind_w, gradient)
        kalman.widen(FLOW, HEAT_DRIFT * self.sensor.scale**2 * dt_s)

    def _sense(self, dt_s: float, before_c: float) -> None:
        """The sensor follows the body, which has just moved from `before_c`."""
        lapse = dt_s / self.constants["lag_s"]
        kept = math.exp(-lapse)
        old = (1 - kept) / lapse
        moved_c, behind_c = self.body_c - before_c, self.sensed_c - before_c
        mean = self.filter.mean
        gradient = [
            (SENSED, kept),
            (LAG_S, behind_c * kept * lapse - moved_c * (old - kept)),
            (SLOW, 1 - kept),
            (FLOW, (1 - kept) * mean[NEAR]),
            (NEAR, (1 - kept) * mean[FLOW]),
        ]
        self.filter.move(SENSED, self.body_c - old * moved_c + kept * behind_c, gradient)

    def _fix_scale(self, dt_s: float) -> None:
        """With no power reading only the product of heat and warming shows, so the heat takes the doubt of both."""
        self._unmeasured_s += dt_s
        if self._unmeasured_s - dt_s <= STEP_S < self._unmeasured_s:
            self._trade_scale(1.0)
            self.filter.reset(WARMING, self.filter.mean[WARMING], 0.0)

    def _free_scale(self) -> None:
        """The first power reading turns nominal watts into real ones."""
        if self._unmeasured_s > STEP_S:
            share = self.sensor.constants["resistance_k_per_w"][1]
            self.filter.widen(WARMING, (share * self.filter.mean[WARMING]) ** 2)
            self._trade_scale(-1.0)
        self.knows_watts, self._unmeasured_s = True, 0.0

    def _trade_scale(self, sign: float) -> None:
        """More watts that each warm less give the same temperatures."""
        kalman, mean = self.filter, self.filter.mean
        for state in (FLOW, REST, FLOOR, RISE, CPU, NX, HIDDEN, NEAR):
            slope = sign * mean[state] / mean[WARMING]
            kalman.move(state, mean[state], [(state, 1.0), (WARMING, -slope if state == NEAR else slope)])

    def _set_room(self, room_c: float, variance: float) -> None:
        cooling = self.filter.mean[COOLING]
        self.filter.move(INFLOW, cooling * room_c, [(COOLING, room_c)])
        self._widen_room(variance)

    def _widen_room(self, variance: float) -> None:
        self.filter.widen(INFLOW, variance * self.filter.mean[COOLING] ** 2)


def _leaning(lean: float, surprise: float) -> float:
    """The mean of the last few errors, in standard deviations."""
    return lean + 0.15 * (max(-2 * MOST_SD, min(2 * MOST_SD, surprise)) - lean)
