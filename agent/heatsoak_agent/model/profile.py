"""The profile document: what is known of one device, and of each app's load on it. docs/model.md has the layout.

Only `version` is required. A constant that is left out keeps its prior.
"""

from __future__ import annotations

import math

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.model.content import MOST_SCENES, USUAL_SCATTER, unit_of
from heatsoak_agent.model.curve import MIDDLE, MOST_MARKS, Marks
from heatsoak_agent.model.demand import LOWEST_SHARE, UNITS, USUAL_UTIL, Clocks, Demand
from heatsoak_agent.model.ladder import SPAN_SD, Ladder
from heatsoak_agent.model.play import CPU
from heatsoak_agent.model.priors import CONSTANTS, ROOM_SD_C, SENSORS
from heatsoak_agent.model.settings import Settings
from heatsoak_agent.model.timescales import PASSING_S
from heatsoak_agent.rules import frame_cap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from heatsoak_agent.model.curve import Curve
    from heatsoak_agent.model.priors import Sensor

    #: JSON that other releases also write, so its fields are open. `Profile` checks it and gives typed parts.
    ProfileDocument = dict[str, Any]
    Published = tuple[float | None, float | None]

VERSION = 1
UNNAMED_APP = "default"
MOST_APPS = 32
#: Other content switches other units, so its GPU power may differ by this share.
OTHER_APP_SD = 0.25

_CELSIUS, _MHZ, _COUNT = (-60.0, 200.0), (1.0, 20_000.0), (0.0, 1e12)
_DEVICE = {"runs": _COUNT, "observed_s": _COUNT, "ambient_c": (-300.0, 300.0)}
_GOVERNOR = {**dict.fromkeys(("limit_c", "hold_c", "hottest_free_c"), _CELSIUS), "limit_sd_c": (0.0, 50.0)}
_PUBLISHED = dict.fromkeys(("limit_c", "first_cap_c"), _CELSIUS)
_CLOCKS = dict.fromkeys(Clocks.__slots__, _MHZ)
_LOAD = {
    **dict.fromkeys(("rate", "full_rate"), _COUNT),
    "megacycles": (1e-15, 1e30),
    "gpu_util": (0.05, 1.1),
    **dict.fromkeys(("cpu", "nx", "gpu_share", "scatter"), (0.0, 10.0)),
    "cpu_mhz": _MHZ,
    "level": (0, 999),
    "levels": (1, 1000),
    "rungs_sd": (0.0, 5.0),
}


class Lesson:
    """What one run has taught."""

    #: Value and spread of each constant, and their correlations, in the order of `CONSTANTS`.
    beliefs: dict[str, tuple[float, float]]
    correlation: list[list[float]]
    curves: Mapping[str, Curve]
    clocks: Clocks
    #: The mean temperature while it throttled.
    hold_c: float | None
    published: Published
    demand: Demand | None

    def __init__(self, sensor: Sensor, watched_s: float, ambient_c: float | None, has_power: bool) -> None:
        self.sensor, self.watched_s, self.ambient_c, self.has_power = sensor, watched_s, ambient_c, has_power


class Profile:
    """A checked document. None makes the empty profile of a device never seen."""

    def __init__(self, document: Mapping[str, Any] | None) -> None:
        document = {"version": VERSION} if document is None else document
        _check(document)
        self.document = dict(document)
        self.sensor = SENSORS.get(document.get("sensor") or "")
        self.has_power = bool(document.get("has_power"))
        #: The limit and the first cap that the device has published.
        self.published: Published = (
            _part(document, "published").get("limit_c"),
            _part(document, "published").get("first_cap_c"),
        )
        ambient_c = document.get("ambient_c")
        self.room = None if ambient_c is None else (ambient_c, ROOM_SD_C)

    def beliefs(self, app: str | None) -> tuple[dict[str, tuple[float, float]], dict[tuple[str, str], float]]:
        """Value and spread of each known constant, and the correlation of their pairs."""
        own = self._app(app)
        given = {**_part(self.document, "constants"), **_part(own, "constants")}
        known = {name: (entry["value"], entry["sd"]) for name, entry in given.items() if name in CONSTANTS}
        correlation = _part(self.document, "correlation")
        same_app = correlation.get("app") == (app or UNNAMED_APP)
        names = [
            (i, name)
            for i, name in enumerate(correlation.get("names", ()))
            if name in known and (same_app or not CONSTANTS[name].of_app)
        ]
        rows = correlation.get("matrix", ())
        pairs = {(first, second): rows[i][j] for i, first in names for j, second in names if i < j}
        if not own and "gpu_w" in known:
            value, spread = known["gpu_w"]
            known["gpu_w"] = value, math.hypot(spread, OTHER_APP_SD)
            pairs = {pair: shared for pair, shared in pairs.items() if "gpu_w" not in pair}
        return known, pairs

    def clocks(self) -> Clocks:
        return Clocks(**_within(_part(self.document, "clocks"), _CLOCKS))

    def marks(self) -> dict[str, Marks]:
        """By unit. A profile with no `curves` has one limit, so its curve goes from there to where it held."""
        if curves := _part(self.document, "curves"):
            return {unit: Marks(*(_part(curves, unit).get(kind, ()) for kind in Marks.__slots__)) for unit in UNITS}
        part, tops = _part(self.document, "governor"), {unit: self.clocks().top(unit) for unit in UNITS}
        limit_c, sd_c = part.get("limit_c", part.get("hold_c")), max(0.1, part.get("limit_sd_c", 0.5))
        if limit_c is None:
            free_c = part.get("hottest_free_c")
            return {} if free_c is None else {unit: Marks([(MIDDLE * top, free_c)]) for unit, top in tops.items()}
        denied = [(0.95, limit_c + sd_c)]
        if not part.get("watches_die"):
            denied.append((LOWEST_SHARE, max(limit_c, part.get("hold_c", limit_c)) + sd_c))
        return {
            unit: Marks([(top, limit_c - sd_c)], [(share * top, temp_c) for share, temp_c in denied])
            for unit, top in tops.items()
        }

    def demand(self, app: str | None) -> Demand | None:
        load = _part(self._app(app), "load")
        if not load:
            return None
        level = round(load["level"]) if "level" in load else None
        ladder = Ladder(round(load.get("levels", 1)), load.get("rungs", ()), load.get("rungs_sd", SPAN_SD / 2))
        demand = Demand(self.clocks(), ladder, level, load.get("rate_name"), max(load.get("rate") or 1.0, 1e-6))
        demand.full_rate = max(load.get("full_rate") or demand.rate, 1e-6)
        demand.megacycles, demand.scatter = load.get("megacycles"), load.get("scatter", USUAL_SCATTER)
        demand.gpu_util = load.get("gpu_util", USUAL_UTIL)
        for name in ("cpu", "cpu_mhz", "nx", "gpu_share"):
            setattr(demand, name, load.get(name, 0.0))
        demand.paced = bool(load.get("paced", demand.rate_name == "fps" and frame_cap(demand.rate, False)))
        demand.settings = Settings(load.get("level_fps"), load.get("nx_levels"))
        demand.seen_levels = {round(level): (cpu, nx) for level, cpu, nx in load.get("seen_levels", ())}
        scenes = list(_part(load, "scenes").items())[-MOST_SCENES:]
        demand.scenes = {name: (None if at < 0 else round(at), work, cpu) for name, (at, work, cpu) in scenes}
        demand.unit = unit_of(demand, load.get("unit") == CPU)
        return demand

    def with_lesson(self, lesson: Lesson, app: str | None) -> Profile:
        """A run on another sensor replaces the profile only if it is the longer."""
        same_sensor, app = lesson.sensor is self.sensor, app or UNNAMED_APP
        if lesson.watched_s < max(PASSING_S, 0 if same_sensor else self.document.get("observed_s", 0)):
            return self
        old = self.document if same_sensor else {}
        constants: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
        for name, (value, spread) in lesson.beliefs.items():
            constants[CONSTANTS[name].of_app][name] = {"value": _short(value), "sd": _short(spread)}
        apps = dict(_part(old, "apps"))
        known = _part(apps.pop(app, None) or {}, "load")
        own = {"constants": constants[True], "load": _load_part(lesson.demand) if lesson.demand else known}
        # Shrunk a little, so that the matrix is still a valid one after rounding.
        rows = enumerate(lesson.correlation)
        matrix = [[1.0 if i == j else round(0.9995 * r, 5) for j, r in enumerate(row)] for i, row in rows]
        hold_c = _part(old, "governor").get("hold_c") if lesson.hold_c is None else lesson.hold_c
        document = {
            "version": VERSION,
            "sensor": lesson.sensor.kind,
            "runs": min(old.get("runs", 0) + 1, _COUNT[1]),
            "observed_s": round(min(old.get("observed_s", 0) + lesson.watched_s, _COUNT[1])),
            **_within({"ambient_c": lesson.ambient_c}, _DEVICE),
            "has_power": lesson.has_power,
            "constants": constants[False],
            "correlation": {"app": app, "names": list(CONSTANTS), "matrix": matrix} if _is_valid(matrix) else {},
            **governor_parts(lesson.curves, lesson.demand or self.demand(app), hold_c),
            "published": _within(dict(zip(_PUBLISHED, lesson.published, strict=True)), _PUBLISHED),
            "clocks": _within({name: getattr(lesson.clocks, name) for name in _CLOCKS}, _CLOCKS),
            "apps": {**dict(list(apps.items())[1 - MOST_APPS :]), app: own},
        }
        return Profile(document)

    def _app(self, app: str | None) -> Mapping[str, Any]:
        return _part(_part(self.document, "apps"), app or UNNAMED_APP)


def governor_parts(curves: Mapping[str, Curve], demand: Demand | None, hold_c: float | None) -> ProfileDocument:
    """`curves` has the marks. `governor` sums them up as one limit, for people and for agents that know no curve."""
    work = demand.work(demand.level) if demand else None
    curve = curves[work.unit if work else UNITS[0]]
    speed = work.speed if work else curve.top
    summary = {"hold_c": hold_c, "hottest_free_c": curve.marks.allowed_c(LOWEST_SHARE * speed)}
    if curve.marks.denied:
        summary |= {"limit_c": curve.temp_c(speed), "limit_sd_c": curve.sd_c(speed)}
    marks = {
        unit: {
            kind: [[_short(speed), round(c, 2)] for speed, c in getattr(curve.marks, kind) if _fits(c, *_CELSIUS)]
            for kind in Marks.__slots__
        }
        for unit, curve in curves.items()
    }
    return {"governor": _within(summary, _GOVERNOR), "curves": marks}


def _load_part(demand: Demand) -> dict[str, Any]:
    ladder = demand.ladder
    numbers = {name: getattr(demand, name, None) for name in _LOAD} | {
        "levels": ladder.levels,
        "rungs_sd": ladder.span_sd,
    }
    kinds = {"rate_name": demand.rate_name, "paced": demand.paced, "unit": demand.unit}
    seen = [[level, _short(cpu), _short(nx)] for level, (cpu, nx) in demand.seen_levels.items() if level is not None]
    scenes = {name: [-1 if at is None else at, *map(_short, rest)] for name, (at, *rest) in demand.scenes.items()}
    said: dict[str, object] = {name: list(getattr(demand.settings, name)) for name in Settings.__slots__}
    said = {name: part for name, part in {**said, "seen_levels": seen, "scenes": scenes}.items() if part}
    return {**_within(numbers, _LOAD), **kinds, **said, "rungs": list(map(_short, ladder.rungs))}


def _within(numbers: Mapping[str, float | None], ranges: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """Those that are known, so that whatever is written can be read back."""
    return {name: _short(v) for name in ranges if (v := numbers.get(name)) is not None and _fits(v, *ranges[name])}


def _short(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.6g}")


def _fits(value: object, low: float, high: float) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and low <= value <= high


def _part(parent: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    part = parent.get(name) or {}
    _require(isinstance(part, dict), name)
    return part


def _require(holds: bool, field: str) -> None:
    if not holds:
        raise HeatsoakError(f"the profile's {field[:60]!r} is damaged; delete the profile to start afresh")


def _check(document: Mapping[str, Any]) -> None:
    version = document.get("version") if isinstance(document, dict) else None
    if not isinstance(version, int) or version < 1:
        raise HeatsoakError("this is not a heatsoak profile: it has no version")
    if version > VERSION:
        raise HeatsoakError(f"the profile has version {version} and this agent reads {VERSION}; update the agent")
    _require(document.get("sensor") in (None, *SENSORS), "sensor")
    _check_numbers(document, _DEVICE)
    _check_numbers(_part(document, "governor"), _GOVERNOR)
    _check_numbers(_part(document, "clocks"), _CLOCKS)
    _check_numbers(_part(document, "published"), _PUBLISHED)
    _check_constants(document)
    apps = _part(document, "apps")
    for app in (_part(apps, name) for name in apps):
        _check_constants(app)
        load = _part(app, "load")
        _check_numbers(load, _LOAD)
        _require(load.get("rate_name") in (None, "fps", "throughput"), "rate_name")
        _require(_is_row(load.get("level_fps", []), 1, 10_000), "level_fps")
        _require(_is_row(load.get("nx_levels", []), *_LOAD["level"]), "nx_levels")
        for name, rows in (("seen_levels", load.get("seen_levels", [])), ("scenes", [*_part(load, "scenes").values()])):
            _require(_is_table(rows, 3, 1e30) and all(min(row[1:]) >= 0 for row in rows), name)
        _require(load.get("unit") in (None, *UNITS), "unit")
        _require(_is_row(load.get("rungs", []), 0, 3), "rungs")
    if correlation := _part(document, "correlation"):
        names, rows = correlation.get("names"), correlation.get("matrix")
        _require(isinstance(names, list) and all(name in tuple(CONSTANTS) for name in names), "correlation")
        size = len(set(correlation["names"]))
        _require(size == len(correlation["names"]) and _is_table(rows, size, 1), "correlation")
        _require(len(correlation["matrix"]) == size and _is_valid(correlation["matrix"]), "correlation")
    curves = _part(document, "curves")
    for marks in (_part(curves, unit).get(kind, []) for unit in UNITS for kind in Marks.__slots__):
        _require(_is_table(marks, 2, 1e5) and len(marks) <= MOST_MARKS, "curves")
        _require(all(speed > 0 and _fits(temp_c, *_CELSIUS) for speed, temp_c in marks), "curves")


def _check_numbers(part: Mapping[str, Any], ranges: Mapping[str, tuple[float, float]]) -> None:
    for name in ranges.keys() & part.keys():
        _require(_fits(part[name], *ranges[name]), name)


def _check_constants(owner: Mapping[str, Any]) -> None:
    constants = _part(owner, "constants")
    for name in CONSTANTS.keys() & constants.keys():
        entry, constant = _part(constants, name), CONSTANTS[name]
        in_range = _fits(entry.get("value"), constant.low - 1e-6, constant.high + 1e-3)
        _require(in_range and _fits(entry.get("sd"), 0, 1e3), name)


def _is_row(row: object, low: float, high: float) -> bool:
    return isinstance(row, list) and all(_fits(value, low, high) for value in row)


def _is_table(rows: object, width: int, most: float) -> bool:
    return isinstance(rows, list) and all(_is_row(row, -most, most) and len(row) == width for row in rows)


def _is_valid(matrix: list[list[float]]) -> bool:
    """Whether correlations can all hold at once (Cholesky); the filter would diverge on ones that cannot."""
    lower: list[list[float]] = []
    for i in range(len(matrix)):
        row: list[float] = []
        for j, other in enumerate(lower):
            row.append((matrix[j][i] - sum(a * b for a, b in zip(row, other, strict=False))) / other[j])
        rest = 1 - sum(value * value for value in row)
        if not rest > 0:
            return False
        lower.append([*row, math.sqrt(rest)])
    return True
