"""A Gaussian belief about a device's constants and its apps', and how the units of one model inform each other.

A constant that the agent treats as logarithmic is held as its logarithm.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats
from heatsoak.profiles.documents import KeptBelief
from heatsoak_agent.model.physics import Load, heat_w
from heatsoak_agent.model.priors import CONSTANTS, SENSORS, Sensor

#: A constant's name, and the app that it belongs to; "" for the device.
Key = tuple[str, str]
DEVICE = ""
#: Each app switches other parts of the GPU, so its power per cycle is its own, this close to the device's.
APP_GPU_SD = 0.2
#: With no measured draw only heat times resistance shows, so the resistance is held and the watts are nominal.
NOMINAL_SD = 0.01
#: The least that two units of a model are taken to differ by: an assumption, until three units show more.
UNIT_SD = {"fast_share": 0.02, "voltage_share": 0.02, "rest_w": 0.1, "level_span": 0.05}
UNIT_SHARE_SD = 0.06


@dataclass(frozen=True)
class Belief:
    sensor: Sensor
    has_power: bool
    keys: list[Key]
    mean: Floats
    covariance: Floats

    @classmethod
    def prior(cls, sensor: Sensor, has_power: bool, apps: Iterable[str]) -> Belief:
        spreads = {name: sensor.constants[name][1] for name in CONSTANTS if sensor.constants[name][1]}
        if not has_power:
            spreads["resistance_k_per_w"] = NOMINAL_SD
        keys = [(name, DEVICE) for name in spreads if not CONSTANTS[name].of_app]
        keys += [(name, app) for app in sorted(set(apps)) for name in spreads if _is_per_app(name)]
        covariance = np.diag([APP_GPU_SD if name == "gpu_w" and app else spreads[name] for name, app in keys]) ** 2
        gpus = [i for i, (name, _) in enumerate(keys) if name == "gpu_w"]
        covariance[gpus[0], gpus[0]] = 0
        covariance[np.ix_(gpus, gpus)] += spreads["gpu_w"] ** 2
        mean = np.array([to_scale(name, sensor.constants[name][0]) for name, _ in keys])
        return cls(sensor, has_power, keys, mean, covariance)

    @classmethod
    def from_document(cls, kept: KeptBelief) -> Belief:
        return cls(SENSORS[kept.sensor], kept.has_power, kept.keys, np.array(kept.mean), np.array(kept.covariance))

    def document(self) -> KeptBelief:
        mean, covariance = self.mean.tolist(), self.covariance.tolist()
        kind = self.sensor.kind
        return KeptBelief(sensor=kind, has_power=self.has_power, keys=self.keys, mean=mean, covariance=covariance)

    @property
    def kind(self) -> tuple[str, bool]:
        """Beliefs of different kinds use different degrees or watts, and cannot be combined."""
        return self.sensor.kind, self.has_power

    @property
    def apps(self) -> list[str]:
        return sorted({app for _, app in self.keys} - {DEVICE})

    def places(self, app: str) -> dict[str, int]:
        """Where each constant that applies to `app` is."""
        return {name: i for i, (name, owner) in enumerate(self.keys) if owner in (DEVICE, app)}

    def constants(self, places: dict[str, int], point: Sequence[float]) -> dict[str, float]:
        """A whole set for the agent's equations, from one point of this belief's space."""
        fixed = {name: float(value) for name, (value, _) in self.sensor.constants.items()}
        return fixed | {name: from_scale(name, point[i]) for name, i in places.items()}

    def end_sd_c(self, app: str) -> Callable[[Load], float]:
        """How well the temperature at which a load of `app` ends is known, in a given room."""
        places = self.places(app)
        nudged = self.mean + np.vstack([np.zeros(len(self.mean)), np.linalg.cholesky(self.covariance).T])
        sets = [self.constants(places, point) for point in nudged.tolist()]

        def sd_c(load: Load) -> float:
            rise_c, *others = (one["resistance_k_per_w"] * heat_w(one, load, self.sensor.limit_c) for one in sets)
            return math.hypot(*(other_c - rise_c for other_c in others))

        return sd_c

    def moved(self, mean: Floats, covariance: Floats) -> Belief:
        return Belief(self.sensor, self.has_power, self.keys, mean, (covariance + covariance.T) / 2)


def to_scale(name: str, value: float) -> float:
    return math.log(value) if CONSTANTS[name].logarithmic else value


def from_scale(name: str, point: float) -> float:
    constant = CONSTANTS[name]
    value = math.exp(min(point, 20)) if constant.logarithmic else point
    # Just inside the range, so that it is still there after rounding.
    return float(min(constant.high, max(constant.low + 0.002 * abs(constant.low), value)))


def pooled(own: Belief | None, others: Sequence[Belief], more_apps: Iterable[str] = ()) -> Belief:
    """The belief about one unit, given its `own` fit and those of `others` of its model. Each was fitted alone.

    Units scatter about their model's constants. What each other unit's data says is blurred by that scatter twice:
    on the way up to the model, and on the way down to this unit.
    """
    units = [own, *others] if own else list(others)
    prior = Belief.prior(units[0].sensor, units[0].has_power, [*more_apps, *(a for unit in units for a in unit.apps)])
    precision = np.linalg.inv(prior.covariance)
    information = np.zeros_like(precision), np.zeros_like(prior.mean)
    scatter = _scatter(prior, units)
    for unit in others:
        information = _added(information, _blurred(_information(unit, prior), scatter))
    information = _blurred(information, scatter)
    if own:
        information = _added(information, _information(own, prior))
    covariance = np.linalg.inv(precision + information[0])
    return prior.moved(prior.mean + covariance @ information[1], covariance)


#: What data alone says: a precision, and that times the data's offset from the prior's mean.
_Information = tuple[Floats, Floats]


def _information(unit: Belief, space: Belief) -> _Information:
    prior, precision = Belief.prior(unit.sensor, unit.has_power, unit.apps), np.linalg.inv(unit.covariance)
    into = np.array([[key == own for own in unit.keys] for key in space.keys], float)
    return into @ (precision - np.linalg.inv(prior.covariance)) @ into.T, into @ precision @ (unit.mean - prior.mean)


def _added(first: _Information, second: _Information) -> _Information:
    return first[0] + second[0], first[1] + second[1]


def _blurred(information: _Information, variances: Floats) -> _Information:
    loss = np.linalg.inv(np.eye(len(variances)) + information[0] * variances)
    return loss @ information[0], loss @ information[1]


def _scatter(space: Belief, units: Sequence[Belief]) -> Floats:
    variances = []
    for key in space.keys:
        seen = [
            (unit.mean[i], unit.covariance[i, i]) for unit in units for i, own in enumerate(unit.keys) if own == key
        ]
        means, doubts = np.array(seen).reshape(-1, 2).T
        unexplained = float(np.var(means, ddof=1) - np.mean(doubts)) if len(seen) >= 3 else 0.0
        variances.append(max(UNIT_SD.get(key[0], UNIT_SHARE_SD) ** 2, unexplained))
    return np.array(variances)


def _is_per_app(name: str) -> bool:
    return CONSTANTS[name].of_app or name == "gpu_w"
