"""What `check` finds of each run."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from heatsoak.core.records import Provenance
from heatsoak.results.base import Result

Status = Literal["pass", "fail", "invalid"]


class Check(Result):
    id: str
    status: Status
    message: str
    value: float | None = None
    limit: float | None = None
    coverage: float | None = Field(default=None, description="For jank and lows: the share of frames that were seen.")


class CheckedRun(Result):
    id: str = Field(description="The run; for one that never took place, it begins with `missing:`.")
    name: str
    test: str = Field(description="Its phone, scene and variant, which are the same every night.")
    device: str
    provenance: Provenance
    verdict: str
    status: Status
    checks: list[Check]
    why: str = Field(default="", description="The cause of a regression against the baseline.")
    warnings: list[str] = Field(default_factory=list)
