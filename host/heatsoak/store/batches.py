"""Checks a decoded wire batch and turns it into typed values. Nothing here touches the database.

Fields that this release does not know are ignored, so a newer agent may add some without changing the version.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from heatsoak.core import limits
from heatsoak.core.records import AgentMeta, ClockPair, DeviceRecord, Event, Floats, RunMeta
from heatsoak.store.errors import NewerFormat
from heatsoak.store.series import to_microseconds
from heatsoak.store.text import storable
from heatsoak_agent import __version__
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire

_KINDS: dict[type, str] = {dict: "a map", list: "a list", str: "text"}
_SCALARS = (float, int, str, type(None))
_KEYS = {*_SCALARS, bool}
_HOSTS_META = RunMeta.__optional_keys__ - AgentMeta.__optional_keys__
_T = TypeVar("_T")


class Readings(NamedTuple):
    """A row for each time and a column for each name; NaN where nothing was read."""

    names: tuple[str, ...]
    t_s: Floats
    cells: Floats


@dataclass
class Batch:
    run: str
    seq: int
    device: DeviceRecord
    clock: ClockPair
    readings: list[Readings] = field(default_factory=list)
    frames: Readings | None = None
    events: list[Event] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    run_documents: dict[str, Any] = field(default_factory=dict)
    device_documents: dict[str, Any] = field(default_factory=dict)
    end: str | None = None
    #: A hash of the secret by which the agent's state folder proves that a run is its own.
    key: str | None = None
    #: Why its values were refused. Such a batch still takes its place in the run, as a gap.
    fault: str | None = None
    #: What it costs to read and store, if it came in a request; see `work`.
    work_us: float = 0.0

    @property
    def tables(self) -> list[Readings]:
        return self.readings + ([self.frames] if self.frames else [])

    @property
    def first_s(self) -> float:
        """The time of its earliest reading, or else of its clock."""
        return min((float(table.t_s.min()) for table in self.readings), default=self.clock.t_s)


class Stray(NamedTuple):
    """A batch too broken to place in a run."""

    run: str | None
    seq: int | None
    reason: str


def check(raw: object) -> Batch | Stray:
    """Raises only `NewerFormat`: that batch is sound, and must stay with its agent until a host can read it."""
    run = seq = None
    try:
        fields = _typed(raw, dict, "a batch")
        version = fields.get("v")
        if type(version) is int and version > wire.VERSION:
            raise NewerFormat(
                f"the agent sends wire format {version} and this host ({__version__}) reads {wire.VERSION}; "
                "upgrade the host, and the agent will send what it has kept"
            )
        run = _id(fields.get("run"), "a run's id")
        seq = _integer(fields.get("seq"), "seq", 0, wire.MAX_SEQ)
        if version != wire.VERSION:
            raise HeatsoakError(f"v must be {wire.VERSION}; deploy this host's agent")
        header = (run, seq, _device(fields.get("device")), _clock(fields.get("clock")))
    except NewerFormat:
        raise
    except HeatsoakError as error:
        return Stray(run, seq, str(error))
    batch = Batch(*header)
    if isinstance(secret := fields["device"].get("key"), str):
        batch.key = hashlib.sha256(storable(secret).encode()).hexdigest()[:32]
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        batch.readings, batch.frames = _values(given)
    except HeatsoakError as error:
        batch.fault = str(error)
    for name, value in given.items():
        try:
            _take_note(batch, name, value)
        except HeatsoakError as error:
            batch.events.append(Event(batch.clock.t_s, "warning", f"the host ignored a batch's {name}: {error}"))
    return batch


def _values(given: dict[str, Any]) -> tuple[list[Readings], Readings | None]:
    room = limits.VALUES_PER_BATCH
    tables = []
    for block in _typed(given.get("blocks", []), list, "blocks"):
        if (readings := _block(_typed(block, dict, "a block"), room)) is not None:
            tables.append(readings)
            room -= readings.t_s.size + readings.cells.size
    return tables, _frames(_typed(given["frames"], dict, "frames"), room) if "frames" in given else None


def _take_note(batch: Batch, name: str, value: object) -> None:
    """Takes one of the things that a batch says beside its values. A fault in one costs only that one."""
    match name:
        case "events":
            events = _typed(value, list, name)
            if len(events) > wire.MAX_EVENTS:
                raise HeatsoakError(f"a batch may hold at most {wire.MAX_EVENTS} events")
            batch.events += [_event(_typed(event, dict, "an event")) for event in events]
        case "meta":
            batch.meta = _meta(value)
        case "advice" | "health" | "missing":
            batch.run_documents[name] = _document(value, name)
        case "documents":
            # Only these two: an agent must not be able to overwrite what the host keeps about its device.
            for sent, stored in (("doctor", "doctor"), ("profile", "agent_profile")):
                if (document := _typed(value, dict, name).get(sent)) is not None:
                    batch.device_documents[stored] = _document(document, sent)
        case "end":
            batch.end = _text(value, name)


def _id(value: object, what: str) -> str:
    if not wire.is_id(value):
        raise HeatsoakError(f"{what} must be up to 64 letters, digits, dots, dashes and underscores")
    return str(value)


def _device(value: object) -> DeviceRecord:
    fields = _typed(value, dict, "device")
    id = _id(fields.get("id"), "device.id")
    name, model = (_text(fields.get(key) or "", f"device.{key}", limits.NAME_CHARACTERS) for key in ("name", "model"))
    return DeviceRecord(id, name or id, model, bool(fields.get("simulated")))


def _clock(value: object) -> ClockPair:
    fields = _typed(value, dict, "clock")
    readings = [
        _integer(fields.get(name), f"clock.{name}", -(2**63), 2**63 - 1)
        for name in ("raw_ns", "mono_ns", "boot_ns", "wall_ns")
    ]
    boot_id = _text(fields.get("boot_id") or "", "clock.boot_id", limits.NAME_CHARACTERS)
    return ClockPair(_time(fields.get("t_s"), "clock.t_s"), boot_id, *readings)


def _block(block: dict[str, Any], room: int) -> Readings | None:
    names, rows = _typed(block.get("names"), list, "names"), _typed(block.get("rows"), list, "rows")
    if len(names) > limits.SERIES_PER_RUN:
        raise HeatsoakError(f"a run may hold at most {limits.SERIES_PER_RUN} series")
    if not set(map(type, names)) <= {str}:
        raise HeatsoakError("a series' name must be text")
    time_place, series = _columns(tuple(names))
    if not rows:
        return None
    table = _table(rows, len(names), room)
    return Readings(series, _times(table[:, time_place]), np.delete(table, time_place, axis=1))


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    cleaned = [_name(name, "a series' name") for name in names]
    if "t_s" not in cleaned or len(set(cleaned)) < len(cleaned):
        raise HeatsoakError("a block must name t_s, and no series twice")
    return cleaned.index("t_s"), tuple(name for name in cleaned if name != "t_s")


def _frames(frames: dict[str, Any], room: int) -> Readings | None:
    t_s = _typed(frames.get("t_s"), list, "frames.t_s")
    table = _table([t_s, frames.get("ms")], len(t_s), room)
    return Readings(("frame_ms",), _times(table[0]), table[1].reshape(-1, 1)) if t_s else None


def _table(rows: list[Any], width: int, room: int) -> Floats:
    if len(rows) * width > room:
        raise HeatsoakError(f"a batch may hold at most {limits.VALUES_PER_BATCH} values")
    kinds: set[type] = set()
    for row in rows:
        if type(row) is not list or len(row) != width:
            raise HeatsoakError("rows must be lists of one length, with a value for each name")
        kinds.update(map(type, row))
    if not kinds <= {int, float, bool, type(None)}:
        raise HeatsoakError("a value must be a number, or nil where nothing was read")
    table = np.array(rows, np.float64)
    table[np.abs(table) > limits.LARGEST_VALUE] = np.nan
    return table


def _times(t_s: Floats) -> Floats:
    if not (np.abs(t_s) <= limits.LATEST_T_S).all():
        raise HeatsoakError("t_s must be the seconds since the run began")
    return to_microseconds(t_s)


def _event(fields: dict[str, Any]) -> Event:
    end_s = None if fields.get("end_s") is None else _time(fields["end_s"], "an event's end_s")
    kind, text = _name(fields.get("kind"), "an event's kind"), _text(fields.get("text") or "", "an event's text")
    return Event(
        _time(fields.get("t_s"), "an event's t_s"), kind, text, end_s, _document(fields.get("data") or {}, "data")
    )


def _meta(value: object) -> dict[str, Any]:
    meta = {name: item for name, item in _document(value, "meta").items() if item is not None}
    meta = {name: item for name, item in meta.items() if name not in _HOSTS_META}
    if "name" in meta:
        meta["name"] = _text(meta["name"], "meta.name", limits.NAME_CHARACTERS)
    if "tags" in meta:
        tags = _typed(meta["tags"], dict, "meta.tags")
        if len(tags) > limits.TAGS_PER_RUN:
            raise HeatsoakError(f"a run may have at most {limits.TAGS_PER_RUN} tags")
        meta["tags"] = {_name(key, "a tag's name"): _text(str(item), "a tag") for key, item in tags.items()}
    # The analysis relies on these types, and one agent must not be able to break everyone's list of runs.
    for name in ("hz", "target_fps", "levels", "limit_c", "ambient_c", "planned_s"):
        if name in meta and not (type(meta[name]) in (int, float) and abs(meta[name]) < 1e9):
            raise HeatsoakError(f"meta.{name} must be a number")
    for name in meta.keys() & {"package", "throughput_unit", "device_kind", "agent_version"}:
        meta[name] = _text(meta[name], f"meta.{name}", limits.NAME_CHARACTERS)
    facts = _typed(meta.get("facts", {}), dict, "meta.facts")
    _typed(facts.get("mali", {}), dict, "meta.facts.mali")
    for name in _typed(facts.get("estimated", []), list, "meta.facts.estimated"):
        _typed(name, str, "each of meta.facts.estimated")
    return meta


def _document(value: object, what: str) -> dict[str, Any]:
    """Refuses what msgpack can say and JSON cannot, and nesting that would exhaust a later reader's stack."""
    document = _typed(value, dict, what)
    level: list[Any] = [document]
    size = 0
    for _ in range(wire.MAX_NESTING):
        items: list[Any] = []
        for container in level:
            if type(container) is dict:
                if not set(map(type, container)) <= _KEYS:
                    raise HeatsoakError(f"{what} has a key that JSON cannot hold")
                items += container.values()
            elif type(container) in (list, tuple):
                items += container
            else:
                raise HeatsoakError(f"{what} has a value that JSON cannot hold")
        if (size := size + len(items)) > limits.ITEMS_PER_DOCUMENT:
            raise HeatsoakError(f"{what} has more than {limits.ITEMS_PER_DOCUMENT} items")
        if not (level := [item for item in items if not isinstance(item, _SCALARS)]):
            return document
    raise HeatsoakError(f"{what} is nested more than {wire.MAX_NESTING} deep")


def _typed(value: object, kind: type[_T], what: str) -> _T:
    if not isinstance(value, kind):
        raise HeatsoakError(f"{what} must be {_KINDS[kind]}")
    return value


def _text(value: object, what: str, longest: int = limits.TEXT_CHARACTERS) -> str:
    """Words for people are cut short rather than cost their batch."""
    return storable(_typed(value, str, what)[:longest])


def _name(value: object, what: str) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= limits.NAME_CHARACTERS:
        raise HeatsoakError(f"{what} must be text of 1 to {limits.NAME_CHARACTERS} characters")
    return storable(value)


def _integer(value: object, what: str, lowest: int, highest: int) -> int:
    if type(value) is not int or not lowest <= value <= highest:
        raise HeatsoakError(f"{what} must be an integer from {lowest} to {highest}")
    return value


def _time(value: object, what: str) -> float:
    if not isinstance(value, int | float) or not abs(value) <= limits.LATEST_T_S:
        raise HeatsoakError(f"{what} must be the seconds since the run began")
    return float(value)
