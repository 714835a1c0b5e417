"""Everything that `heatsoak-agent run` can be told."""

from __future__ import annotations

import os

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import wire
from heatsoak_agent.link.spool import DEFAULT_LIMIT_BYTES
from heatsoak_agent.model import Goal
from heatsoak_agent.model.goal import numbers
from heatsoak_agent.rules import AMBIENT_RANGE_C

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

MAX_TAGS = 50
_RANGES = {
    "hz": (0.01, 100),
    "port": (0, 65535),
    "duration_s": (0.01, 1e9),
    "minutes": (0.1, 1440),
    "ambient_c": AMBIENT_RANGE_C,
    "cool_to_c": (0, 150),
    "cool_timeout_s": (0, 1e6),
    "battery_floor": (0, 1),
    "spool_mib": (0.01, 1 << 20),
}


class Settings:
    """Each attribute is the flag of the same name. Nonsense is refused at once, with a `HeatsoakError`."""

    state: str | os.PathLike[str] | None = None
    host: str | None = None
    token: str | None = None
    ca_file: str | None = None
    #: None is no endpoint, and 0 any free port.
    port: int | None = None
    hz: float = 1.0
    device_name: str = ""
    device_id: str | None = None
    run_id: str | None = None
    name: str = ""
    tags: dict[str, str] | None = None
    package: str | None = None
    frames: str = "auto"
    counters: str = "default"
    limit_c: float | None = None
    target_fps: float | None = None
    levels: int | None = None
    level_fps: str | None = None
    nx_levels: str | None = None
    horizon_s: float | None = None
    ambient_c: float | None = None
    duration_s: float | None = None
    start_on_marker: str | None = None
    cool_to_c: float | None = None
    cool_timeout_s: float = 1800.0
    battery_floor: float | None = None
    calibrate: bool = False
    #: The built-in load to serve.
    bench: str | None = None
    minutes: float | None = None
    command: Sequence[str] = ()
    repeat: bool = False
    throughput_pattern: str | None = None
    latency_pattern: str | None = None
    unit: str | None = None
    rate_from: str | None = None
    #: No flag. For an agent that is not on its device: the program that runs a command line there.
    shell: Sequence[str] = ()
    spool_mib: float = DEFAULT_LIMIT_BYTES >> 20
    #: How long an agent that is stopping keeps trying to empty its spool.
    drain_s: float = 15.0

    def __init__(self, **given: Any) -> None:
        for name, value in given.items():
            if not hasattr(Settings, name):
                raise TypeError(f"there is no setting {name}")
            if value is not None:
                setattr(self, name, value)
        app = self.package if self.bench is None else self._take_bench(self.bench)
        settings = numbers("--level-fps", self.level_fps), numbers("--nx-levels", self.nx_levels)
        self.goal = Goal(self.limit_c, self.target_fps, self.levels, self.horizon_s, None, app, *settings)
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise HeatsoakError(f"{_flag(name)} must be from {low:g} to {high:g}, not {value:g}")
        for name in ("run_id", "device_id"):
            if (value := getattr(self, name)) is not None and not wire.is_id(value):
                raise HeatsoakError(f"{_flag(name)} must be 1 to 64 letters, digits, dots, dashes or underscores")
        self._check_texts()
        self._check_combinations()

    def _take_bench(self, load: str) -> str:
        """Returns the name under which the profile keeps it."""
        from heatsoak_agent.app.bench import LOADS, workload_name

        if load not in LOADS:
            raise HeatsoakError(f"--bench must be one of {', '.join(LOADS)}, not {load!r}")
        for name in ("command", "package", "rate_from", "calibrate", "start_on_marker", "levels", "target_fps"):
            if getattr(self, name):
                other = "a command" if name == "command" else _flag(name)
                raise HeatsoakError(f"--bench is a load of its own, so it cannot be used with {other}")
        if self.hz < 1:
            raise HeatsoakError("--bench needs --hz of at least 1")
        self.run_id = self.run_id or os.urandom(8).hex()  # or it would carry on a run that was killed
        self.frames = "off"  # the page shows nothing of its work
        return workload_name(load)

    def _check_texts(self) -> None:
        tags = self.tags or {}
        if len(tags) > MAX_TAGS:
            raise HeatsoakError(f"a run may have at most {MAX_TAGS} tags")
        for text in (self.name, self.device_name, self.package, self.start_on_marker, self.unit, *tags, *tags.values()):
            if text and len(text) > wire.MAX_NAME_CHARS:
                raise HeatsoakError(f"{text[:20]!r}… is longer than {wire.MAX_NAME_CHARS} characters")

    def _check_combinations(self) -> None:
        source, _, tag = (self.rate_from or "output").partition(":")
        if source != "logcat" and (source != "output" or tag):
            raise HeatsoakError("--rate-from must be output, logcat or logcat:TAG")
        of_output = ("rate_from", "throughput_pattern", "latency_pattern") if source == "output" else ()
        for name in ("repeat", *of_output):
            if getattr(self, name) and not self.command:
                raise HeatsoakError(f"{_flag(name)} needs a command after --")
        if self.throughput_pattern or self.latency_pattern or self.unit:
            from heatsoak_agent.running.figures import FigureReader

            FigureReader(self.throughput_pattern, self.latency_pattern, self.unit, lambda warning: None)
        if self.minutes is not None and not self.bench:
            raise HeatsoakError("--minutes needs --bench; any other run takes --duration-s")
        if self.calibrate and self.command and not self.levels:
            raise HeatsoakError("--calibrate with a command needs --levels, to know how far its load can be stepped")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
