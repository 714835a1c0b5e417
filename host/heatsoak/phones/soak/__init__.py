"""A soak: `gate` waits for a fair start, `app` launches the content, `watch` follows it, and `session` joins them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class SoakPlan:
    package: str
    duration_s: float
    #: The fields of the agent's `Settings` that the user chose.
    options: dict[str, Any]
    brightness: int
    #: None is "room temperature, or as cool as it gets".
    cool_to_c: float | None
    #: Shares, 0 to 1.
    min_battery: float
    battery_floor: float
    wait_s: float
    script: Path | None = None
    marker: str | None = None
    over_wifi: bool = False


class Interrupted(Exception):
    """The user ended the soak before its run began."""
