"""One least-squares fit over several runs: shared constants, and each run's own room, start and small deviations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.profiles.evidence import Evidence
from heatsoak.profiles.posterior import Belief, to_scale
from heatsoak.profiles.response import Stretch
from heatsoak_agent.model.priors import COLDEST_C, CONSTANTS, HOTTEST_ROOM_C, ROOM_C, ROOM_SD_C, STATED_ROOM_SD_C

#: These differ a little from run to run, with the grip, the case and the scene. The agent lets `rest_w` move
#: further, for heat that no series shows; here that would leave a run's room unknown.
DRIFT_SD = {name: CONSTANTS[name].drift for name in ("resistance_k_per_w", "gpu_w")} | {"rest_w": 0.1}
#: Of `rest_w`, in a run whose heat is not shown by the same series as that of its app's newest.
OTHER_CONTENT_SD_W = 2.0
IDLE_RISE_SD_C = 3.0
#: How far apart the two masses may be at a start, at least.
UNREST_C = 2.0
#: A model's errors last about this long, so close readings do not count as independent.
ERROR_LASTS_S = 90.0
#: No fit is believed to be closer than this: in degrees of skin from one step to the next, and as a share of the draw.
LEAST_NOISE = (0.02, 0.015)
FIRST_NOISE = (0.15, 0.08)
#: An error of more standard deviations than this counts less and less.
OUTLIER_SD = 3.0
_NUDGE = 1e-5


@dataclass(frozen=True)
class RunFit:
    #: Where this run's own constants are in `mean`; the room comes straight after them.
    places: dict[str, int]
    mean: Floats
    covariance: Floats
    #: Root mean square of the fitted temperature's error.
    error_c: float

    @property
    def room(self) -> tuple[float, float]:
        return float(self.mean[-1]), math.sqrt(self.covariance[-1, -1])


def fit(prior: Belief, runs: Sequence[Evidence]) -> tuple[Belief, list[RunFit]]:
    from scipy.optimize import least_squares  # slow to load, and a host starts without it

    terms = [_Term(prior, evidence, _is_unlike_newest(evidence, runs)) for evidence in runs]
    shared = len(prior.keys)
    centre = np.concatenate([prior.mean, *(term.centre for term in terms)])
    # The unknowns are in standard deviations of the prior, which makes its residuals the unknowns themselves.
    root = np.diag(np.concatenate([np.zeros(shared), *(term.spread for term in terms)]))
    root[:shared, :shared] = np.linalg.cholesky(prior.covariance)
    firsts = shared + np.cumsum([0, *(len(term.centre) for term in terms)])
    picks = [term.picker(int(first), len(centre)) for term, first in zip(terms, firsts, strict=False)]
    views = [(term, pick @ centre, pick @ root) for term, pick in zip(terms, picks, strict=True)]

    def residuals(unknowns: Floats) -> Floats:
        return np.concatenate([unknowns, *(term.residuals(base + along @ unknowns) for term, base, along in views)])

    def jacobian(unknowns: Floats) -> Floats:
        blocks = (term.jacobian(base + along @ unknowns) @ along for term, base, along in views)
        return np.vstack([np.eye(len(unknowns)), *blocks])

    unknowns = np.zeros(len(centre))
    for _ in range(2):  # the first round only shows how noisy each run is
        unknowns = least_squares(residuals, unknowns, jacobian, ftol=1e-3, max_nfev=40).x
        for term, base, along in views:
            term.measure_noise(base + along @ unknowns)
    slopes = jacobian(unknowns)
    mean, covariance = centre + root @ unknowns, root @ np.linalg.inv(slopes.T @ slopes) @ root.T
    fits = [term.result(pick @ mean, pick @ covariance @ pick.T) for term, pick in zip(terms, picks, strict=True)]
    return prior.moved(mean[:shared], covariance[:shared, :shared]), fits


class _Term:
    """One run's residuals, as a function of its own values: constants, room, and three for each stretch's start."""

    def __init__(self, prior: Belief, evidence: Evidence, other_content: bool) -> None:
        self._prior = prior
        self._shared = prior.places(evidence.app)
        self._places = {name: i for i, name in enumerate(self._shared)}
        ranges = [[to_scale(name, end) for end in (CONSTANTS[name].low, CONSTANTS[name].high)] for name in self._shared]
        warmest_c = min(HOTTEST_ROOM_C, float(evidence.steps["temp_c"].mean()))
        coldest_c = min(COLDEST_C / 2, warmest_c)
        #: Of the constants, and then of a room that has to be estimated.
        self._ranges = np.array(ranges + [[coldest_c, warmest_c]] * (evidence.stated_room_c is None))
        self._stretches = [Stretch(steps, evidence.step_s) for steps in evidence.stretches]
        self._kept = math.exp(-evidence.step_s / ERROR_LASTS_S)
        self._worth = math.sqrt(min(1.0, evidence.step_s / ERROR_LASTS_S))
        self._units = np.array([prior.sensor.scale, 1.0])
        self._noise = np.multiply(FIRST_NOISE, self._units)
        room = _room(evidence)
        drifts = DRIFT_SD | {"rest_w": OTHER_CONTENT_SD_W} if other_content else DRIFT_SD
        own = [*((0.0, sd) for sd in drifts.values()), room]
        for steps in evidence.stretches:
            start_c = float(steps["temp_c"][0])
            unrest_c = UNREST_C * prior.sensor.scale + 0.5 * max(0.0, start_c - room[0] - prior.sensor.idle_rise_c)
            # What the sensor reads, how far the fast mass is above the slow one, and the body above the sensor.
            own += [(start_c, prior.sensor.scale), (0.0, unrest_c), (0.0, unrest_c / 3)]
        self.centre, self.spread = np.array(own).T

    def picker(self, first: int, size: int) -> Floats:
        """The matrix that gives this run's values from all the unknowns, of which its own begin at `first`."""
        after_drifts = range(first + len(DRIFT_SD), first + len(self.centre))
        pick = np.eye(size)[[*self._shared.values(), *after_drifts]]
        for offset, name in enumerate(DRIFT_SD):
            pick[self._places[name], first + offset] = 1
        return pick

    def residuals(self, values: Floats) -> Floats:
        of_temp, of_power = self._errors(values)
        # The draw is compared by its level: it is read late and coarsely, so its jumps would flatten every slope.
        surprises = [self._news(of_temp) / self._noise[0], np.concatenate(of_power) / self._noise[1] * self._worth]
        bounded = values[: len(self._ranges)]
        out_of_range = 100 * (bounded - np.clip(bounded, *self._ranges.T))
        return np.append(OUTLIER_SD * np.arcsinh(np.concatenate(surprises) / OUTLIER_SD), out_of_range)

    def jacobian(self, values: Floats) -> Floats:
        here = self.residuals(values)
        nudged = values + _NUDGE * np.eye(len(values))
        return np.column_stack([self.residuals(one) - here for one in nudged]) / _NUDGE

    def measure_noise(self, values: Floats) -> None:
        of_temp, of_power = self._errors(values)
        sizes = _rms(self._news(of_temp)), _rms(np.concatenate(of_power))
        self._noise = np.maximum(sizes, np.multiply(LEAST_NOISE, self._units))

    def result(self, values: Floats, covariance: Floats) -> RunFit:
        size = len(self._places) + 1
        error_c = _rms(np.concatenate(self._errors(values)[0]))
        return RunFit(self._places, values[:size], covariance[:size, :size], error_c)

    def _errors(self, values: Floats) -> tuple[list[Floats], list[Floats]]:
        """For each stretch: of the temperature in degrees, and of the draw as a share, where it was measured."""
        plain = values.tolist()
        constants, room_c = self._prior.constants(self._places, plain), plain[len(self._places)]
        starts = values[len(self._places) + 1 :].reshape(-1, 3).tolist()
        of_temp, of_power = [], []
        for stretch, (start_c, apart_c, ahead_c) in zip(self._stretches, starts, strict=True):
            watts, drawn_w = stretch.heat_w(constants), stretch.steps["power_w"]
            measured = np.isfinite(drawn_w) & self._prior.has_power
            of_power.append(((watts - drawn_w) / np.maximum(drawn_w, 0.5))[measured])
            slow_c = start_c + ahead_c - constants["fast_share"] * apart_c
            source_c = room_c + constants["resistance_k_per_w"] * np.where(measured, drawn_w, watts)
            sensed_c = stretch.sensed_c(constants, source_c, slow_c + apart_c, slow_c, start_c)
            of_temp.append(sensed_c - stretch.steps["temp_c"])
        return of_temp, of_power

    def _news(self, errors: list[Floats]) -> Floats:
        """What each error adds to the one before it."""
        first = math.sqrt(1 - self._kept**2)
        return np.concatenate(
            [part for each in errors for part in (first * each[:1], each[1:] - self._kept * each[:-1])]
        )


def _is_unlike_newest(evidence: Evidence, runs: Sequence[Evidence]) -> bool:
    """An app has one `rest_w`, for all the heat that no series shows. That is another amount with other series."""

    def shown(one: Evidence) -> list[bool]:
        return [bool(one.steps[part].any()) for part in ("gpu_mhz", "cpu", "pace")]

    return shown(evidence) != shown(next(one for one in runs if one.app == evidence.app))


def _room(evidence: Evidence) -> tuple[float, float]:
    """Unless it was stated: a cool device has been idle in the room, and a hot one says little about it."""
    if evidence.stated_room_c is not None:
        return evidence.stated_room_c, STATED_ROOM_SD_C
    idle_room_c = float(evidence.stretches[0]["temp_c"][0]) - evidence.sensor.idle_rise_c
    warm_c = max(0.0, idle_room_c - ROOM_C - ROOM_SD_C)
    likeliest_c = max(min(idle_room_c, ROOM_C), idle_room_c - 1.5 * warm_c)
    return likeliest_c, min(1.5 * ROOM_SD_C, IDLE_RISE_SD_C * evidence.sensor.scale + warm_c)


def _rms(values: Floats) -> float:
    return math.sqrt(np.mean(values**2)) if len(values) else 0.0
