"""Units, and how to tell them from a column's size when its name does not say or is wrong."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from heatsoak.core.records import Floats


@dataclass(frozen=True)
class Unit:
    label: str
    scale: float
    offset: float = 0.0

    def apply(self, values: Floats) -> Floats:
        # Dividing keeps 247 tenths at exactly 24.7, where multiplying by 0.1 would not.
        return (values / round(1 / self.scale, 9) if self.scale < 1 else values * self.scale) + self.offset


@dataclass(frozen=True)
class Quantity:
    name: str
    units: dict[str, Unit]
    #: The units to try, in order, when none is stated.
    guesses: tuple[str, ...] = ()
    #: A column's typical reading, in the series' own unit, lies in this range.
    typical: tuple[float, float] = (-math.inf, math.inf)
    #: Outside this range a reading is a failed one.
    possible: tuple[float, float] = (-math.inf, math.inf)
    #: The percentile that counts as typical. A clock or load idles for most of a log, so theirs is high.
    percentile: float = 50
    #: Whether a logger's 0 means that the read failed.
    zero_is_failure: bool = False

    def fits(self, unit: str, values: Floats) -> bool:
        read = values[~np.isnan(values) & (values != 0)]
        if not len(read):
            return not self.zero_is_failure
        typical = np.percentile(self.units[unit].apply(read), self.percentile)
        return bool(self.typical[0] <= typical <= self.typical[1])

    def guess(self, values: Floats) -> str | None:
        return next((unit for unit in self.guesses if self.fits(unit, values)), None)


def _prefixed(base: str, label: str) -> dict[str, Unit]:
    return {base: Unit(label, 1), f"m{base}": Unit(f"m{label}", 1e-3), f"u{base}": Unit(f"µ{label}", 1e-6)}


TEMPERATURE = Quantity(
    "temperature",
    {
        "c": Unit("°C", 1),
        "dc": Unit("tenths of a degree", 0.1),
        "cc": Unit("hundredths of a degree", 0.01),
        "mc": Unit("thousandths of a degree", 1e-3),
        "f": Unit("°F", 5 / 9, -160 / 9),
        "k": Unit("kelvin", 1, -273.15),
    },
    ("c", "dc", "cc", "mc"),
    typical=(-30, 125),
    possible=(-39.9, 150),
    zero_is_failure=True,
)
CLOCK = Quantity(
    "clock",
    {"mhz": Unit("MHz", 1), "khz": Unit("kHz", 1e-3), "hz": Unit("Hz", 1e-6), "ghz": Unit("GHz", 1e3)},
    ("mhz", "khz", "hz", "ghz"),
    typical=(25, 8000),
    possible=(1, 10_000),
    percentile=98,
)
SHARE = Quantity(
    "share",
    {"share": Unit("a share of 1", 1), "%": Unit("percent", 0.01)},
    ("share", "%"),
    typical=(0, 1.05),
    possible=(0, 1.05),
    percentile=99,
)
POWER = Quantity("power", _prefixed("w", "W"), ("w", "mw", "uw"), (-100, 100), (-500, 500), zero_is_failure=True)
VOLTAGE = Quantity("voltage", _prefixed("v", "V"), ("v", "mv", "uv"), (2, 25), (1, 30))
CURRENT = Quantity("current", _prefixed("a", "A"), ("a", "ma", "ua"), (0, 10), (-30, 30), zero_is_failure=True)
TIME = Quantity(
    "time",
    {
        "s": Unit("seconds", 1),
        "ms": Unit("milliseconds", 1e-3),
        "us": Unit("microseconds", 1e-6),
        "ns": Unit("nanoseconds", 1e-9),
        "min": Unit("minutes", 60),
        "h": Unit("hours", 3600),
        "days": Unit("days", 86_400),
    },
)
FRAME_TIME = Quantity(
    "frame time",
    {key: Unit(unit.label, unit.scale * 1e3) for key, unit in TIME.units.items()},
    ("ms", "us", "ns", "s"),
    typical=(1, 900),
    possible=(0.01, math.inf),
)
_PLAIN = {"": Unit("", 1)}
RATE = Quantity("rate", _PLAIN, ("",), possible=(0, math.inf))
STATUS = Quantity("thermal status", _PLAIN, ("",), (0, 6), (0, 6))
SWITCH = Quantity("switch", _PLAIN, ("",))
NUMBER = Quantity("number", _PLAIN, ("",))

_MEASURED = (TEMPERATURE, CLOCK, SHARE, POWER, VOLTAGE, CURRENT, TIME)
_SPELLINGS = {
    "c": "degc celsius deg degree degrees centigrade",
    "dc": "decic decidegrees decicelsius tenths",
    "mc": "mdegc millic millidegrees millicelsius milli",
    "f": "degf fahrenheit",
    "k": "kelvin",
    "%": "pct perc percent percentage",
    "w": "watt watts",
    "v": "volt volts",
    "a": "amp amps",
    "s": "sec secs second seconds",
    "ms": "msec millis millisecond milliseconds",
    "us": "usec micros microsecond microseconds",
    "ns": "nsec nanos nanosecond nanoseconds",
    "min": "mins minute minutes",
    "h": "hr hrs hour hours",
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def unit_key(text: str) -> str:
    """`m°C`, `[mC]` and `millidegrees` are all `mc`."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")
    plain = "%" if "%" in plain else re.sub(r"[\s°º'()\[\]]", "", plain)
    return _KEYS.get(plain, plain)


def is_unit(text: str) -> bool:
    key = unit_key(text)
    bracketed = re.fullmatch(r"\s*[(\[].*[)\]]\s*", text)
    return bool(bracketed) or key in ("fps", "hh:mm:ss") or any(key in quantity.units for quantity in _MEASURED)


def conversion(source: str, target: str) -> float:
    """The factor between two units of one quantity; NaN if there is none. No unit at all is taken as the other."""
    if source == target or not source or (not target and is_unit(source)):
        return 1.0
    for quantity in _MEASURED:
        ends = quantity.units.get(source), quantity.units.get(target)
        if ends[0] and ends[1] and not ends[0].offset and not ends[1].offset:
            return ends[0].scale / ends[1].scale
    return math.nan
