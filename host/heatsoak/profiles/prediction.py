"""What a run's content would do in other conditions, for many draws of all that is uncertain."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from heatsoak.profiles.documents import Document
from heatsoak.profiles.evidence import Evidence
from heatsoak.profiles.fit import fit
from heatsoak.profiles.posterior import Belief
from heatsoak.profiles.workload import Demand, Point
from heatsoak_agent.model.governor import ASSUMED, LEARNED, PUBLISHED, published_limit
from heatsoak_agent.model.physics import Body, Load, heat_w, solve
from heatsoak_agent.model.priors import BATTERY

DRAWS = 300
#: What the equations leave out, as a share. The rate's doubt grows with its distance from what the run showed: by
#: the second figure as a rule, the third at the GPU's lowest clock, and the fourth where the GPU is hidden.
RATE_SD, FAR_RATE_SD, FLOOR_SD, HIDDEN_RATE_SD = 0.02, 0.25, 0.03, 0.3
TIME_SD = 0.08
#: Governors decide every 1 to 30 s. The spread is that of the logarithm.
REACTION_S, REACTION_SD = 5.0, 1.2
HOLD_SD_C = 0.4
DEEPEST_HOLD_C = 5.0
#: The watts that a change of GPU work saves or adds, as a share of them.
WORK_SD = 0.1
#: No governor stops an app altogether, and none is asked for more than this many times its work.
LEAST_SPEED, MOST_WORK = 0.05, 4.0


@dataclass(frozen=True)
class Conditions:
    warmer_c: float = 0.0
    horizon_s: float | None = None
    #: Multiplies the GPU's work for a frame.
    work: float = 1.0


@dataclass(frozen=True)
class Outcome:
    """At the end of the horizon. `throttle_s` is infinite if it does not throttle by then."""

    throttle_s: float
    rate: float
    gpu_mhz: float
    temp_c: float
    power_w: float
    #: The most GPU work, as a multiple of the run's, that lasts to the horizon without throttling. 0 if none does.
    load_scale: float


@dataclass(frozen=True)
class Limit:
    """On the body's temperature plus `die_k_per_w` times the heat."""

    trip_c: float
    sd_c: float
    #: Where the governor then keeps it, on average.
    hold_c: float
    die_k_per_w: float
    source: str = LEARNED


class Predictor:
    """The run is fitted again, starting from the profile, because its room and its constants err together."""

    def __init__(self, evidence: Evidence, belief: Belief, habits: Document) -> None:
        _, [self.fit] = fit(belief, [evidence])
        self.belief, self._sensor = belief, evidence.sensor
        clocks = habits["clocks"]
        self.demand = demand = Demand(evidence, clocks.get("gpu_top_mhz") or clocks.get("gpu_highest_mhz"))
        governor, held = habits["governor"], demand.held
        trip_c = -math.inf if governor.get("watches_die") else governor.get("limit_c", -math.inf)
        #: Where the governor held this very run. Far under the trip, it was something else that slowed it.
        self.held = held if held and held.temp_c > trip_c - DEEPEST_HOLD_C * self._sensor.scale else None
        self.limit = self._limit(governor, evidence.published_limit_c)
        self.start_c = float(evidence.stretches[0]["temp_c"][0])
        self.began_warm = self.start_c - self.fit.room[0] > 2 * self._sensor.idle_rise_c
        likeliest = belief.constants(self.fit.places, self.fit.mean.tolist())
        free = demand.free
        cpu_w = likeliest["cpu_w"] * free.load.cpu
        self.slows_cpu = demand.slows_cpu(cpu_w / max(heat_w(likeliest, free.load, free.temp_c), 1e-3))

    def outcomes(self, conditions: Conditions) -> list[Outcome]:
        """The same draws serve every question, so that two answers differ only by what was asked."""
        random = np.random.default_rng(0)
        points = random.multivariate_normal(self.fit.mean, self.fit.covariance, DRAWS // 2, method="eigh")
        errors = random.standard_normal((DRAWS // 2, 5))
        mirrored = np.vstack([points, 2 * self.fit.mean - points]).tolist(), np.vstack([errors, -errors]).tolist()
        return [_Draw(self, conditions, *draw).outcome() for draw in zip(*mirrored, strict=True)]

    def _limit(self, governor: Document, published_c: float | None) -> Limit:
        sensor = self._sensor
        if governor.get("watches_die") and "die_k_per_w" in governor:
            return Limit(governor["die_trip_c"], 1.0, governor["die_trip_c"], governor["die_k_per_w"])
        hold_c = self.held.temp_c if self.held else governor.get("hold_c")
        if "limit_c" in governor:
            trip_c = governor["limit_c"]
            return Limit(trip_c, max(0.15, governor["limit_sd_c"]), trip_c if hold_c is None else hold_c, 0.0)
        if hold_c is not None:
            return Limit(hold_c, sensor.scale, hold_c, 0.0)
        hottest_free_c = governor.get("hottest_free_c", -math.inf)
        if published := published_limit(sensor, published_c, hottest_free_c):
            return Limit(published.temp_c, published.sd_c, published.temp_c, 0.0, PUBLISHED)
        assumed_c = max(sensor.limit_c, hottest_free_c + sensor.limit_sd_c)
        return Limit(assumed_c, sensor.limit_sd_c, assumed_c, 0.0, ASSUMED)


class _Draw:
    """One device that the run could have been on, under the conditions asked about."""

    def __init__(self, predictor: Predictor, conditions: Conditions, point: list[float], errors: list[float]) -> None:
        self._predictor, self._conditions = predictor, conditions
        self._demand, self._limit, self._sensor = predictor.demand, predictor.limit, predictor.belief.sensor
        self._of_limit, self._of_hold, self._of_rate, self._of_time, self._of_work = errors
        self._constants = predictor.belief.constants(predictor.fit.places, point)
        room_c = point[-1] + conditions.warmer_c
        start_c = room_c + min(predictor.start_c - point[-1], self._sensor.idle_rise_c)
        self._body = Body(self._constants, room_c, start_c, start_c, self._limit.die_k_per_w)
        self._trip_c = self._limit.trip_c + self._of_limit * self._limit.sd_c
        self._steady_w = self._body.allowed_w(self._trip_c, None)

    def outcome(self) -> Outcome:
        demand, body, horizon_s, work = self._demand, self._body, self._conditions.horizon_s, self._conditions.work
        allowed_w = max(self._steady_w, body.allowed_w(self._trip_c, horizon_s))
        load_scale = solve(self._wanted_w, allowed_w, LEAST_SPEED, demand.most_work(MOST_WORK))
        load_scale = load_scale if load_scale > LEAST_SPEED else 0.0
        watts, rate, mhz = self._wanted_w(work), demand.wanted_rate(work), demand.wanted_load(work).gpu_mhz
        throttle_s = self._throttle_s(watts)
        if math.isinf(throttle_s):
            temp_c = body.temp_c(watts, horizon_s)
        else:
            temp_c = self._hold_c()
            held_w = self._held_w(temp_c, watts, throttle_s)
            rate, watts = self._fitted_into(held_w, rate)
            mhz = min(mhz, demand.mean_mhz(demand.capped_load(rate, work, self._predictor.slows_cpu)))
            if watts > held_w:  # the governor has nothing left to take
                temp_c = max(temp_c, body.temp_c(watts, horizon_s))
        return Outcome(throttle_s, rate, mhz, temp_c - self._limit.die_k_per_w * watts, watts, load_scale)

    def _heat_w(self, load: Load, near: Point) -> float:
        """Where the draw was measured, the equations only say how it changes from there."""
        watts = heat_w(self._constants, load, self._trip_c - self._limit.die_k_per_w * self._steady_w)
        if not (near.power_w > 0 and self._predictor.belief.has_power):
            return watts
        return watts * near.power_w / max(1e-3, heat_w(self._constants, near.load, near.temp_c))

    def _wanted_w(self, work: float) -> float:
        demand = self._demand
        as_run_w, scaled_w = (self._heat_w(demand.wanted_load(scale), demand.free) for scale in (1.0, work))
        return as_run_w + (scaled_w - as_run_w) * math.exp(self._of_work * WORK_SD)

    def _throttle_s(self, watts: float) -> float:
        if (until_s := self._body.time_to_s(self._trip_c, watts)) is None:
            return math.inf
        lag_s = 0.0 if self._sensor is BATTERY else self._constants["lag_s"]  # no governor waits for the battery
        until_s = until_s * math.exp(self._of_time * TIME_SD) + lag_s
        until_s += REACTION_S * math.exp(self._of_time * REACTION_SD)
        return until_s if until_s <= (self._conditions.horizon_s or math.inf) else math.inf

    def _hold_c(self) -> float:
        """As in this very run if it throttled, else as uncertain as the trip. Other loads are held a little off it."""
        held, limit, asked = self._predictor.held, self._limit, self._conditions
        hold_c = limit.hold_c + self._trip_c - limit.trip_c
        if held:
            hold_c = held.temp_c + limit.die_k_per_w * self._heat_w(held.load, held)
        otherness = min(2.5, 0.3 + abs(asked.warmer_c) / 7 + 3 * abs(math.log(asked.work)))
        return hold_c + self._of_hold * HOLD_SD_C * self._sensor.scale * otherness

    def _held_w(self, hold_c: float, wanted_w: float, throttle_s: float) -> float:
        """While the slow mass still fills, the governor can allow more than it will in the end."""
        constants, final_w = self._constants, min(wanted_w, max(0.0, self._body.allowed_w(hold_c, None)))
        fills_s = constants["fast_s"] + max(0.0, constants["fast_share"]) * constants["slow_s"]
        since_s = (self._conditions.horizon_s or math.inf) - throttle_s
        return final_w + (wanted_w - final_w) * math.exp(-since_s / fills_s)

    def _fitted_into(self, held_w: float, wanted_rate: float) -> tuple[float, float]:
        """The rate that a governor leaves, and its heat."""
        demand, work, slows_cpu = self._demand, self._conditions.work, self._predictor.slows_cpu
        anchor = demand.anchor

        def capped_w(rate: float) -> float:
            return self._heat_w(demand.capped_load(rate, work, slows_cpu), anchor)

        floor = 0.0 if slows_cpu else min(wanted_rate, demand.least_rate(work))
        rate = solve(capped_w, held_w, max(floor, LEAST_SPEED * wanted_rate), wanted_rate)
        watts, far_sd = (held_w, FAR_RATE_SD) if rate > floor else (max(held_w, capped_w(floor)), FLOOR_SD)
        if anchor.load.pace:
            # With the GPU hidden, one run cannot tell the heat that goes with the rate from the heat that stays.
            # The rate is then taken to fall no faster than the heat allowed.
            in_proportion = (
                anchor.rate / max(1.0, work) * min(1.0, held_w / max(1e-3, self._heat_w(anchor.load, anchor)))
            )
            rate, far_sd = min(wanted_rate, max(rate, in_proportion)), HIDDEN_RATE_SD
        if rate < wanted_rate:
            rate *= math.exp(self._of_rate * math.hypot(RATE_SD, far_sd * math.log(rate / anchor.rate)))
        return min(rate, wanted_rate), watts
