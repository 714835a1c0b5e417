"""The parts of a profile that are observed rather than fitted: the governor, the clocks and each app's load."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median, pstdev, pvariance

from heatsoak.profiles.documents import Document

#: No two units, and no two firmware builds, trip at exactly the same reading.
UNIT_LIMIT_SD_C = 0.5
#: Trips that spread this far on the body, and less on the die, show that the governor watches the die.
WANDERING_TRIP_SD_C = 1.0


def merged(profiles: Sequence[Document]) -> Document:
    """From the profiles of several runs or units, newest first."""
    loads: dict[str, list[Document]] = {}
    for profile in profiles:
        for app, part in profile.get("apps", {}).items():
            loads.setdefault(app, []).extend([part["load"]] if part.get("load") else [])
    return {
        "governor": _governor([profile.get("governor", {}) for profile in profiles]),
        "clocks": _clocks([profile.get("clocks", {}) for profile in profiles]),
        "apps": {app: {"load": load(seen)} for app, seen in loads.items()},
        "memory": next((profile["memory"] for profile in profiles if profile.get("memory")), []),
    }


def for_another_unit(governor: Document) -> Document:
    """One trip of its own is enough to outweigh it."""
    if "limit_c" not in governor:
        return governor
    return governor | {"limit_sd_c": math.hypot(governor["limit_sd_c"], UNIT_LIMIT_SD_C), "trips": 1}


def _governor(seen: list[Document]) -> Document:
    """Medians, so that one odd run cannot move the limit."""
    found = {
        name: values for name in ("limit_c", "hold_c", "die_trip_c", "die_k_per_w") if (values := _all(seen, name))
    }
    governor: Document = {name: median(values) for name, values in found.items()}
    if free := _all(seen, "hottest_free_c"):
        governor["hottest_free_c"] = median(free) if "limit_c" in found else max(free)
    if hottest := _all(seen, "hottest_c"):
        governor["hottest_c"] = max(hottest)
    if "limit_c" in found:
        doubt = median(_all(seen, "limit_sd_c") or [0.5]) ** 2
        governor["limit_sd_c"] = math.sqrt(doubt + pvariance(found["limit_c"]))
        governor["trips"] = sum(_all(seen, "trips"))
    if "die_trip_c" in found:
        votes = [bool(one.get("watches_die")) for one in seen if "die_trip_c" in one]
        on_body, on_die = pstdev(found.get("limit_c", [0])), pstdev(found["die_trip_c"])
        wanders = len(votes) > 1 and on_body > max(WANDERING_TRIP_SD_C, 2 * on_die)
        governor["watches_die"] = wanders or 2 * sum(votes) >= len(votes)
    return governor


def _clocks(seen: list[Document]) -> Document:
    names = sorted({name for one in seen for name in one})
    return {name: (min if "lowest" in name else max)(_all(seen, name)) for name in names}


def load(seen: list[Document]) -> Document:
    """The newest build's cost, on the ladder of the run that stepped through it best."""
    if not seen:
        return {}
    alike = [one for one in seen if one.get("levels") == seen[0].get("levels")]
    ladder = min(alike, key=lambda one: one.get("rungs_sd", math.inf))
    return seen[0] | {name: ladder[name] for name in ("rungs", "rungs_sd") if name in ladder}


def _all(seen: list[Document], name: str) -> list[float]:
    return [one[name] for one in seen if name in one]
