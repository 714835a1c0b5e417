"""Reads `thermal_info_config.json`, the policy of Google's thermal HAL.

Each sensor there is a control loop. Its arrays have a slot for each of Android's seven statuses, and it is off until
the sensor reaches its first threshold. The loops that matter follow the skin sensor and are bound to a CPU or the GPU.
"""

from __future__ import annotations

import json
import math
import re

from heatsoak_agent.catalogue import THERMAL_STATUSES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from heatsoak_agent.sources.facts import BudgetPoint, Policy

    #: An object of the maker's file. A wrong shape in it is caught once, in `read_policy`.
    Entry = dict[str, Any]

_MOST_FILES = 16
_SKIN_RANGE_C = (25.0, 70.0)
_PROCESSORS = {"cpu": re.compile("cpu|uclamp"), "gpu": re.compile("gpu")}


def read_policy(name: str, text: str, read: Callable[[str], str | None]) -> Policy | None:
    """None if the file caps no processor by skin temperature. `read` gives an included file. Raises ValueError."""
    try:
        return _policy(_sensors(name, text, read, {name}))
    except (TypeError, KeyError, AttributeError, IndexError, OverflowError, RecursionError):
        raise ValueError(f"{name} does not have the form that a Pixel's has") from None


def _sensors(name: str, text: str, read: Callable[[str], str | None], seen: set[str]) -> dict[str, Entry]:
    """By name, with those of included files. An entry of the including file wins whole."""
    try:
        document = json.loads(text)
    except ValueError:
        raise ValueError(f"{name} is not valid JSON") from None
    sensors = {sensor["Name"]: sensor for sensor in document.get("Sensors", ())}
    for other in document.get("Include", ()):
        if other in seen:
            continue
        seen.add(other)
        if len(seen) > _MOST_FILES:
            raise ValueError(f"it is spread over more than {_MOST_FILES} files")
        if not re.fullmatch(r"\w[\w.-]{0,99}", other) or (included := read(other)) is None:
            raise ValueError(f"{name} includes {other[:100]!r}, which cannot be read")
        sensors = _sensors(other, included, read, seen) | sensors
    return sensors


def _policy(sensors: dict[str, Entry]) -> Policy | None:
    for name, skin in sensors.items():
        if skin.get("Type") != "SKIN" or skin.get("Hidden"):
            continue
        loops = [sensor for sensor in sensors.values() if sensor is skin or _repeats(sensor, name)]
        for loop in loops:
            _check_rising(loop)
        cpu, gpu = (_loops_capping(processor, loops) for processor in ("cpu", "gpu"))
        if not cpu and not gpu:
            continue
        thresholds = zip(THERMAL_STATUSES, _slots(skin, "HotThreshold"), strict=True)
        policy: Policy = {"kind": "pixel", "sensor": name[:80], "first_cap_c": min(at_c for at_c, _ in cpu + gpu)}
        policy["thresholds"] = [{"name": status, "c": at_c} for status, at_c in thresholds if at_c is not None]
        if cpu:
            policy["first_cpu_cap_c"] = cpu[0][0]
        if gpu:
            policy["first_gpu_cap_c"] = gpu[0][0]
            if budget := _budget(*gpu[0]):
                policy["budget"], policy["target_c"] = budget, budget[-1]["c"]
        return policy
    return None


def _check_rising(loop: Entry) -> None:
    """The HAL refuses a file whose thresholds fall, so it cannot be the one in force."""
    thresholds = [at_c for at_c in _slots(loop, "HotThreshold") if at_c is not None]
    if thresholds != sorted(thresholds):
        raise ValueError(f"the thresholds of {str(loop['Name'])[:80]} do not rise")


def _repeats(sensor: Entry, skin: str) -> bool:
    """Whether a virtual sensor always equals the skin. A coefficient that names a sensor makes it conditional."""
    if sensor.get("Combination") != [skin] or sensor.get("Formula") not in ("MAXIMUM", "MINIMUM", "WEIGHTED_AVG"):
        return False
    return str(sensor["Coefficient"][0]) in ("1", "1.0") and not float(sensor.get("Offset", 0))


def _loops_capping(processor: str, loops: list[Entry]) -> list[tuple[float, Entry]]:
    """Each loop that can cap it, with the temperature from which it can, coolest first."""
    found = []
    for loop in loops:
        for device in loop.get("BindedCdevInfo", ()):
            if _PROCESSORS[processor].search(device["CdevRequest"]) and not device.get("Disabled"):
                found += [(at_c, loop) for at_c in _caps_from_c(loop, device)]
    if not all(_SKIN_RANGE_C[0] <= at_c for at_c, _ in found):
        raise ValueError(f"it caps the {processor.upper()} at a skin temperature under {_SKIN_RANGE_C[0]:g} °C")
    return sorted((each for each in found if each[0] <= _SKIN_RANGE_C[1]), key=lambda each: each[0])


def _caps_from_c(loop: Entry, device: Entry) -> list[float]:
    """The thresholds at which a loop may cap a device: by its share of a power budget, or by a fixed step."""
    budgeted = "PIDInfo" in loop and "CdevWeightForPID" in device
    ceilings, steps = _states(device, "CdevCeiling"), _states(device, "LimitInfo")
    return [
        at_c
        for status, at_c in enumerate(_slots(loop, "HotThreshold"))
        if status and at_c is not None and ((budgeted and ceilings[status] != 0) or steps[status])
    ]


def _states(device: Entry, key: str) -> list[float | None]:
    """By status, how far below the top clock a device is sent: 0 is not at all. Newer files give clocks instead."""
    clocks = _slots(device, f"{key}Frequency")
    if (top := clocks[0]) is None:
        return _slots(device, key)
    return [None if clock is None else top - clock for clock in clocks]


def _budget(wakes_c: float, loop: Entry) -> list[BudgetPoint]:
    """What the loop allows once a load has lasted: a falling line, raised by the integral wherever that is active."""
    gains, thresholds = loop.get("PIDInfo", {}), _slots(loop, "HotThreshold")
    powers = enumerate(_slots(gains, "S_Power"))
    slot = next((slot for slot, mw in powers if mw is not None and (thresholds[slot] or 0) > wakes_c), None)
    if slot is None:
        return []
    target_c = thresholds[slot] or 0.0
    base, slope, integral, cutoff, least, most = (
        _slots(gains, key)[slot] or 0.0
        for key in ("S_Power", "K_Pu", "I_Max", "I_Cutoff", "MinAllocPower", "MaxAllocPower")
    )

    def point(at_c: float, added_mw: float) -> BudgetPoint:
        mw = max(least, min(most or math.inf, base + slope * (target_c - at_c) + added_mw))
        return {"c": at_c, "w": round(mw / 1000, 3)}

    integrates_c = max(wakes_c, target_c - cutoff)
    line = [point(wakes_c, 0), point(integrates_c, 0)] if integrates_c > wakes_c else []
    return [*line, point(integrates_c, integral), point(target_c, integral), point(target_c, -integral)]


def _slots(entry: Entry, key: str) -> list[float | None]:
    """Numbers may be written as strings, and NaN means that a slot is not set."""
    values = entry.get(key, ["NaN"] * len(THERMAL_STATUSES))
    try:
        numbers = [float(value) for value in values]
    except ValueError:
        numbers = []
    if len(numbers) != len(THERMAL_STATUSES) or any(abs(number) > 1e12 for number in numbers):
        raise ValueError(f"one {key} is not a list of {len(THERMAL_STATUSES)} numbers")
    return [None if math.isnan(number) else number for number in numbers]
