"""What one run of a soak does. The flags of `heatsoak soak` and the keys of a plan both come to this."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from heatsoak.analysis.gate import Rules
from heatsoak.analysis.quality import Validity
from heatsoak.phones.soak.fields import (
    Activity,
    Apks,
    Command,
    Extra,
    Files,
    Minutes,
    Mistake,
    Package,
    Script,
    Share,
    Table,
    Word,
    local_file,
)
from heatsoak_agent.defaults import BATTERY_FLOOR
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.running.settings import Settings

#: The settings that mean something only beside a `package`, or only beside a `command`.
BELONGING = {
    "package": ("apk", "reinstall", "activity", "extras", "script", "script_args", "script_plays", "start_on_marker"),
    "command": ("push",),
}
_FOR_THE_AGENT = (
    *("package", "hz", "frames", "counters", "ambient_c", "limit_c", "target_fps", "levels"),
    *("start_on_marker", "battery_floor", "throughput_pattern", "latency_pattern", "unit", "rate_from"),
)


class Recipe(Table):
    """The keys are the flags of `heatsoak soak`; docs/soak.md gives the exceptions."""

    package: Package | None = None
    apk: Apks = Field(default_factory=list)
    reinstall: bool = False
    activity: Activity | None = None
    extras: dict[Word, Extra] = Field(default_factory=dict)
    script: Script | None = None
    script_args: list[Word] = Field(default_factory=list)
    script_plays: bool = False
    start_on_marker: Word | None = None

    command: Command = Field(default_factory=list)
    push: Files = Field(default_factory=list)
    throughput_pattern: Word | None = None
    latency_pattern: Word | None = None
    unit: Word | None = None
    rate_from: Word | None = None

    minutes: Annotated[float, Field(ge=0.01, le=100_000)] = 30
    brightness: Annotated[float, Field(ge=1, le=255)] = 128
    #: None is "room temperature, or as cool as it gets".
    cool_to_c: Annotated[float, Field(ge=0, le=150)] | None = None
    min_battery: Share = 0.5
    battery_floor: Share = BATTERY_FLOOR
    wait_minutes: Minutes = 30
    return_minutes: Minutes = 5
    allow_crashes: Annotated[int, Field(ge=0)] = 0
    allow_hangs: Annotated[int, Field(ge=0)] = 0
    min_duration_s: Annotated[float, Field(ge=0)] | None = None

    name: Word | None = None
    tags: dict[Word, Word] = Field(default_factory=dict)
    hz: float | None = None
    frames: Literal["auto", "full", "off"] | None = None
    counters: Word | None = None
    ambient_c: float | None = None
    limit_c: float | None = None
    target_fps: float | None = None
    levels: int | None = None

    @property
    def duration_s(self) -> float:
        return self.minutes * 60

    @property
    def return_s(self) -> float:
        """How long a phone that is out of reach is waited for."""
        return self.return_minutes * 60

    @property
    def files(self) -> list[Path]:
        """What the command needs on the phone."""
        return list(dict.fromkeys([*filter(None, map(local_file, self.command)), *self.push]))

    @property
    def subject(self) -> str:
        """The app or the program."""
        return self.package or Path(self.command[0]).name

    @property
    def rules(self) -> Rules:
        """What fails a run, or makes it invalid."""
        validity = Validity() if self.min_duration_s is None else Validity(self.min_duration_s)
        return Rules(validity=validity, allowed={"crashes": self.allow_crashes, "hangs": self.allow_hangs})

    def agent_options(self) -> dict[str, object]:
        """By the names of the agent's `Settings`, which the deployment's file stores as they are."""
        options = {name: getattr(self, name) for name in _FOR_THE_AGENT}
        if self.command:
            options |= {"command": self.command, "repeat": True, "rate_from": self.rate_from or "output"}
        return options

    def check_whole(self) -> None:
        """What no one setting can show."""
        if bool(self.package) == bool(self.command):
            raise Mistake(("package",), "name either an app with --package, or a command after --")
        needs = {key: subject for subject, keys in BELONGING.items() for key in keys}
        for key, other in (needs | {"script_args": "script", "script_plays": "script", "reinstall": "apk"}).items():
            if getattr(self, key) and not getattr(self, other):
                raise Mistake((key,), "needs a command after --" if other == "command" else f"needs --{other}")
        if self.activity and "/" in self.activity and not self.activity.startswith(f"{self.package}/"):
            raise Mistake(("activity",), f"is not one of {self.package}")
        names = [path.name for path in self.files]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise Mistake(("command",), f"two of its files are called {twice}, and they share one folder on the phone")
        if self.command and self.command[0].startswith(".") and self.subject not in names:
            raise Mistake(("command",), f"{self.command[0]}: no such file")
        try:
            Settings(**self.agent_options(), name=self.name, tags=self.tags)
        except HeatsoakError as error:
            flag = re.match(r"--([a-z-]+)", str(error))
            raise Mistake((flag[1].replace("-", "_"),) if flag else (), str(error)) from None
