"""The parts of a profile that are observed rather than fitted: the governor, the clocks and each app's load."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median

from heatsoak.profiles.documents import AgentJson
from heatsoak_agent.model.curve import Curve, Marks
from heatsoak_agent.model.demand import UNITS, Clocks
from heatsoak_agent.model.priors import Sensor
from heatsoak_agent.model.profile import VERSION, Profile, governor_parts

#: No two units, and no two firmware builds, act at exactly the same reading.
UNITS_DIFFER_C = 0.5


def merged(sensor: Sensor, profiles: Sequence[AgentJson]) -> AgentJson:
    """From the profiles of several runs or units, newest first. Where they contradict each other, the newer wins."""
    loads: dict[str, list[AgentJson]] = {}
    for profile in profiles:
        for app, part in profile.get("apps", {}).items():
            loads.setdefault(app, []).extend([part["load"]] if part.get("load") else [])
    marks = {unit: Marks() for unit in UNITS}
    for profile in reversed(profiles):
        for unit, newer in _read(profile).marks().items():
            for speed, temp_c in newer.allowed:
                marks[unit] = marks[unit].allowing(speed, temp_c, sensor.scale)
            for cap, temp_c in newer.denied:
                marks[unit] = marks[unit].denying(cap, temp_c, sensor.scale)
    holds_c = _all([profile.get("governor", {}) for profile in profiles], "hold_c")
    seen = {
        "clocks": _clocks([profile.get("clocks", {}) for profile in profiles]),
        "apps": {app: {"load": load(seen)} for app, seen in loads.items()},
        "published": next((profile["published"] for profile in profiles if profile.get("published")), {}),
    }
    return _with_marks(sensor, seen, marks, median(holds_c) if holds_c else None)


def governed_as(sensor: Sensor, seen: AgentJson, source: AgentJson, is_another_unit: bool) -> AgentJson:
    """`seen` with the governor of `source`. Another unit's marks are moved apart, to leave room for this one's."""
    apart_c = is_another_unit * UNITS_DIFFER_C * sensor.scale
    marks = {
        unit: Marks(((s, c - apart_c) for s, c in one.allowed), ((s, c + apart_c) for s, c in one.denied))
        for unit, one in _read(source).marks().items()
    }
    return _with_marks(sensor, seen, marks, source["governor"].get("hold_c"))


def has_throttled(profile: AgentJson) -> bool:
    return any(marks.denied for marks in _read(profile).marks().values())


def curves(sensor: Sensor, seen: AgentJson) -> dict[str, Curve]:
    return _curves(sensor, _read(seen), _read(seen).marks())


def clocks(seen: AgentJson) -> Clocks:
    return _read(seen).clocks()


def load(seen: list[AgentJson]) -> AgentJson:
    """The newest build's cost, on the ladder of the run that stepped through it best."""
    if not seen:
        return {}
    alike = [one for one in seen if one.get("levels") == seen[0].get("levels")]
    ladder = min(alike, key=lambda one: one.get("rungs_sd", math.inf))
    # Only the agent hears the names of scenes, so they come from whichever profile has them.
    scenes = {name: scene for one in reversed(alike) for name, scene in one.get("scenes", {}).items()}
    return (
        seen[0]
        | ({"scenes": scenes} if scenes else {})
        | {name: ladder[name] for name in ("rungs", "rungs_sd") if name in ladder}
    )


def _read(parts: AgentJson) -> Profile:
    return Profile({"version": VERSION, **parts})


def _curves(sensor: Sensor, profile: Profile, marks: dict[str, Marks]) -> dict[str, Curve]:
    top = profile.clocks().top
    return {unit: Curve(sensor, top(unit), marks.get(unit, Marks()), None, *profile.published) for unit in UNITS}


def _with_marks(sensor: Sensor, seen: AgentJson, marks: dict[str, Marks], hold_c: float | None) -> AgentJson:
    profile = _read(seen)
    return seen | governor_parts(
        _curves(sensor, profile, marks), profile.demand(next(iter(seen["apps"]), None)), hold_c
    )


def _clocks(seen: list[AgentJson]) -> AgentJson:
    names = sorted({name for one in seen for name in one})
    return {name: (min if name in ("gpu_lowest_mhz", "gpu_floor_mhz") else max)(_all(seen, name)) for name in names}


def _all(seen: list[AgentJson], name: str) -> list[float]:
    return [one[name] for one in seen if name in one]
