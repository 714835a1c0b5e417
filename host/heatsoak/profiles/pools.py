"""The units of one phone model, and the profile of each, or of one not seen yet, in the agent's layout.

Simulated devices form pools of their own, whatever they are called.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import DeviceRecord
from heatsoak.profiles import device_fit, observed
from heatsoak.profiles.documents import AgentJson, Fit
from heatsoak.profiles.posterior import DEVICE, Belief, from_scale, pooled
from heatsoak.store import Store
from heatsoak_agent.model import profile as layout

#: The units fitted last speak for their model.
MOST_UNITS = 24


@dataclass(frozen=True)
class Unit:
    device: str
    belief: Belief
    fit: Fit

    @property
    def runs(self) -> dict[str, float]:
        """The seconds that each run gave."""
        return {run: use.seconds for run, use in self.fit.runs.items() if use.seconds is not None}

    @property
    def has_throttled(self) -> bool:
        return observed.has_throttled(self.fit.habits)

    @property
    def seconds(self) -> float:
        return sum(self.runs.values())


@dataclass(frozen=True)
class Knowledge:
    """What is known of one unit: from its `own` runs, if it has any, and from `others` of its model."""

    own: Unit | None
    others: list[Unit]

    @property
    def units(self) -> list[Unit]:
        return [self.own, *self.others] if self.own else self.others

    def belief(self, more_apps: Iterable[str] = ()) -> Belief:
        return pooled(self.own.belief if self.own else None, [unit.belief for unit in self.others], more_apps)

    def measured(self, app: str) -> Belief:
        """About the first of the units, and so without the doubt of how another unit may differ."""
        return Knowledge(self.units[0], self.units[1:]).belief([app])

    def target_fps(self, app: str) -> float | None:
        return next((unit.fit.target_fps[app] for unit in self.units if app in unit.fit.target_fps), None)

    def habits(self) -> AgentJson:
        sensor = self.units[0].belief.sensor
        seen = observed.merged(sensor, [unit.fit.habits for unit in self.units])
        if self.own and (self.own.has_throttled or not self.others):
            return observed.governed_as(sensor, seen, self.own.fit.habits, is_another_unit=False)
        return observed.governed_as(sensor, seen, seen, is_another_unit=True)

    def profile(self) -> AgentJson:
        belief, seen, newest = self.belief(), self.habits(), self.units[0].fit
        apps = {app: part | {"constants": _constants(belief, app)} for app, part in seen["apps"].items()}
        return seen | {
            "version": layout.VERSION,
            "sensor": belief.sensor.kind,
            "has_power": belief.has_power,
            "runs": len(self.own.runs) if self.own else 0,
            "ambient_c": round(newest.ambient_c, 2),
            "constants": _constants(belief, DEVICE),
            "correlation": _correlation(belief, newest.app),
            # The agent forgets from the front.
            "apps": dict(reversed(list(apps.items())[: layout.MOST_APPS])),
        }


class Pool:
    def __init__(self, store: Store, members: list[DeviceRecord]) -> None:
        fits = [(device.id, device_fit.stored_fit(store, device.id)) for device in members]
        fitted = [Unit(id, Belief.from_document(fit.belief), fit) for id, fit in fits if fit.belief]
        self._units = sorted(fitted, key=lambda unit: -unit.fit.fitted_at)

    @classmethod
    def of(cls, store: Store, device: DeviceRecord) -> Pool:
        """A device of no known model is alone."""
        kin = [one for one in store.devices() if (one.model, one.simulated) == (device.model, device.simulated)]
        return cls(store, kin if device.model else [device])

    def knowledge(self, device_id: str | None = None) -> Knowledge | None:
        """With no device, of a unit not seen before."""
        if not self._units:
            return None
        own = next((unit for unit in self._units if unit.device == device_id), None)
        kind = (own or max(self._units, key=self._seconds_of_its_kind)).belief.kind
        return Knowledge(
            own, [unit for unit in self._units if unit is not own and unit.belief.kind == kind][:MOST_UNITS]
        )

    def _seconds_of_its_kind(self, unit: Unit) -> float:
        return sum(other.seconds for other in self._units if other.belief.kind == unit.belief.kind)


def _constants(belief: Belief, owner: str) -> AgentJson:
    return {
        name: {"value": _short(from_scale(name, belief.mean[i])), "sd": _short(math.sqrt(belief.covariance[i, i]))}
        for i, (name, app) in enumerate(belief.keys)
        if app == owner
    }


def _correlation(belief: Belief, app: str) -> AgentJson:
    places = belief.places(app)
    covariance = belief.covariance[np.ix_(*[list(places.values())] * 2)]
    spreads = np.sqrt(np.diag(covariance))
    # Shrunk a little, so that it is still a valid matrix after rounding.
    matrix = 0.999 * covariance / np.outer(spreads, spreads) + 0.001 * np.eye(len(places))
    return {"app": app, "names": list(places), "matrix": matrix.round(5).tolist()}


def _short(value: float) -> float:
    return float(f"{value:.5g}")
