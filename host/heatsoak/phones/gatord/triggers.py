"""Decides, from a live run's recent readings, whether the moment for a capture has come, is to come, or is past."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from heatsoak.core.records import Column, Floats
from heatsoak.core.trace import time_mean

Verdict = Literal["fire", "wait", "missed"]

SERIES = ("temp_c", "fps", "app.foreground", "advice.throttling", "advice.time_to_throttle_s")
HISTORY_S = 75.0
#: An app spends its first seconds loading, and a profiled one takes a few to recover.
_SETTLING_S = 10.0
_COLD_WITHIN_C = 3.0
#: The time that gatord takes to start, and some for the forecast's error.
_LEAD_S = 20.0
_THROTTLED_FOR_S = 20.0
_DROP_FOR_S, _DROP_TO = 5.0, 0.85


@dataclass(frozen=True)
class Recent:
    now_s: float
    #: `SERIES` over the last `HISTORY_S`.
    columns: Mapping[str, Column]
    #: The lowest temperature of the whole run.
    coldest_c: float | None
    #: When the last capture stopped disturbing the run.
    undisturbed_from_s: float = 0.0

    def last(self, name: str, seconds: float, until_s_ago: float = 0.0) -> Floats:
        column = self.columns.get(name)
        return column.between(self.now_s - seconds, self.now_s - until_s_ago).values if column else np.empty(0)

    def share_throttled(self, seconds: float) -> float:
        column = self.columns.get("advice.throttling")
        recent = column.between(self.now_s - seconds, self.now_s) if column else None
        return time_mean(recent) if recent else 0.0


def verdict(trigger: str, recent: Recent, capture_s: float) -> Verdict:
    if trigger == "now":
        return "fire"
    if trigger in ("cold", "before-throttle") and recent.share_throttled(_SETTLING_S) > 0.5:
        return "missed"
    if not recent.last("app.foreground", _DROP_FOR_S).all():
        return "wait"
    if trigger == "cold":
        return _cold(recent)
    if trigger == "before-throttle":
        ahead_s = recent.last("advice.time_to_throttle_s", _DROP_FOR_S)
        due = len(ahead_s) > 0 and float(np.median(ahead_s)) <= capture_s + _LEAD_S
    elif trigger == "throttled":
        due = recent.now_s >= _THROTTLED_FOR_S and recent.share_throttled(_THROTTLED_FOR_S) >= 0.8
    else:
        due = _dropped(recent)
    return "fire" if due else "wait"


def _cold(recent: Recent) -> Verdict:
    if recent.now_s < _SETTLING_S:
        return "wait"
    temperatures = recent.last("temp_c", HISTORY_S)
    if recent.coldest_c is None or not len(temperatures):
        return "fire" if recent.now_s <= HISTORY_S else "missed"
    # A die sensor leaps as soon as there is load, so the start of a run is cold whatever it reads.
    return (
        "fire" if recent.now_s <= 3 * _SETTLING_S or temperatures[-1] <= recent.coldest_c + _COLD_WITHIN_C else "missed"
    )


def _dropped(recent: Recent) -> bool:
    """A drop that a capture caused is not one to capture."""
    if recent.now_s < recent.undisturbed_from_s + _SETTLING_S + _DROP_FOR_S:
        return False
    now, before = recent.last("fps", _DROP_FOR_S), recent.last("fps", HISTORY_S, _DROP_FOR_S)
    return len(now) >= 2 and len(before) >= 5 and bool(np.median(now) < _DROP_TO * np.median(before))
