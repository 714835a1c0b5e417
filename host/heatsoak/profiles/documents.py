"""What the profiles keep in the store. Parts in the agent's layout stay JSON, and the agent's `Profile` checks them."""

from __future__ import annotations

import json
import zlib
from typing import Any

from pydantic import Field

from heatsoak.results.base import Document, Result
from heatsoak.results.profiles import Choice

#: A profile, or a part of one, as agents of any release write it.
AgentJson = dict[str, Any]


class Choices(Document):
    """What users have said of each run."""

    runs: dict[str, Choice] = Field(default_factory=dict)


class Reset(Document):
    at: float
    sensor: str | None = None


class Offer(Document):
    revision: str
    document: AgentJson


class Gathered(Result):
    """The fields of `Evidence`."""

    app: str
    step_s: float
    stretches: list[dict[str, list[float | None]]]
    learned: AgentJson
    stated_room_c: float | None
    target_fps: float | None
    lowest_mhz: float | None


class KeptEvidence(Document):
    stamp: str
    evidence: Gathered


class KeptBelief(Result):
    sensor: str
    has_power: bool
    keys: list[tuple[str, str]]
    mean: list[float]
    covariance: list[list[float]]


class RunUse(Result):
    """Either why a run was left out, or what it gave."""

    reason: str | None = None
    seconds: float | None = None
    room_c: float | None = None
    error_c: float | None = None


class Fit(Document):
    """One device's own. `belief` and the fields after it are there if any run was used."""

    stamp: str = ""
    fitted_at: float = 0.0
    runs: dict[str, RunUse] = Field(default_factory=dict)
    belief: KeptBelief | None = None
    #: The parts of a profile that are observed rather than fitted.
    habits: AgentJson = Field(default_factory=dict)
    app: str = ""
    target_fps: dict[str, float | None] = Field(default_factory=dict)
    ambient_c: float = 0.0


def digest(value: object) -> str:
    return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
