"""What one run of a soak does. The flags of `heatsoak soak` and the keys of a plan both come to this."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from heatsoak.analysis.gate import Rules
from heatsoak.analysis.quality import Validity
from heatsoak.phones.phone import PACKAGE_PATTERN
from heatsoak_agent.defaults import BATTERY_FLOOR
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.running.settings import Settings

#: A word of a command that starts with one of these means the phone's file, even if this machine has one too.
_ON_THE_PHONE = ("/data/local/", "/system/", "/vendor/", "/apex/", "/bin/", "/dev/", "/proc/", "/sys/", "/sdcard/")
#: The settings that mean something only beside a `package`, or only beside a `command`.
BELONGING = {
    "package": ("apk", "reinstall", "activity", "extras", "script", "script_args", "script_plays", "start_on_marker"),
    "command": ("push",),
}
_FOR_THE_AGENT = (
    *("package", "hz", "frames", "counters", "ambient_c", "limit_c", "target_fps", "levels"),
    *("start_on_marker", "battery_floor", "throughput_pattern", "latency_pattern", "unit", "rate_from"),
)


class Mistake(HeatsoakError):
    """`key` leads to the setting at fault. `text` names any other setting by its flag."""

    def __init__(self, key: tuple[str, ...], text: str) -> None:
        super().__init__(f"{'.'.join(key)}: {text}")
        self.key = key
        self.text = text


class Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, given: Mapping[str, object], folder: Path) -> Self:
        """Paths count from `folder`."""
        try:
            return cls.model_validate(given, context=folder)
        except ValidationError as error:
            first = error.errors()[0]
            text = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
            if first["type"] == "extra_forbidden":
                text = "there is no such key" + _nearest(str(first["loc"][-1]), cls)
            raise Mistake(tuple(part for part in first["loc"] if isinstance(part, str)), text) from None


def _nearest(key: str, table: type[BaseModel]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(key, [*table.model_fields, "scenes", "variants", "phones", "repeats", "notify"], 1)
    return f"; did you mean {near[0]}?" if near else ""


def _located(path: object, info: ValidationInfo) -> Path:
    if not isinstance(path, str | Path):
        raise ValueError("must be a path, in quotes")
    return Path(os.path.abspath(Path(info.context or "") / os.path.expanduser(path)))


def _existing(path: Path) -> Path:
    if not os.path.exists(path):
        raise ValueError(f"{path}: no such file")
    return path


def _one_or_several(given: object) -> object:
    return [given] if isinstance(given, str | Path) else given


def _files(suffix: str) -> AfterValidator:
    """A folder stands for those of its files whose names end so."""

    def within(paths: list[Path]) -> list[Path]:
        found = []
        for path in paths:
            inside = sorted(filter(Path.is_file, path.glob("*" + suffix))) if path.is_dir() else [path]
            if not inside:
                raise ValueError(f"{path} holds no {suffix or 'such'} file")
            found += inside
        return list(dict.fromkeys(found))

    return AfterValidator(within)


def _packages(paths: list[Path]) -> list[Path]:
    for path in paths:
        try:
            with zipfile.ZipFile(path) as archive:
                archive.getinfo("AndroidManifest.xml")
        except (zipfile.BadZipFile, OSError):
            raise ValueError(f"{path} is not an APK, or is damaged") from None
        except KeyError:
            raise ValueError(
                f"{path} is not an APK; for a bundle, give what 'bundletool extract-apks' writes"
            ) from None
    return paths


def _runnable(path: Path) -> Path:
    if not (os.path.isfile(path) and (path.suffix == ".py" or os.access(path, os.X_OK))):
        raise ValueError(f"{path}: not a Python script or an executable file")
    return path


def _matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


def _word(given: object) -> object:
    """A number is text where only text can stand, as in `build = 1432`."""
    if isinstance(given, str) and "\0" in given:
        raise ValueError("must not hold a NUL character")
    return str(given) if type(given) is int else given


def _extra(given: object) -> object:
    if not isinstance(given, str | int | float):
        raise ValueError("must be text, a number, true or false")
    return _word(given) if isinstance(given, str) else given


def _share(given: object) -> object:
    if isinstance(given, str) and re.fullmatch(r"\d+(\.\d+)?%", given):
        given = float(given[:-1]) / 100
    if not (isinstance(given, int | float) and 0 <= given <= 1):
        raise ValueError('must be a share from 0 to 1, or a percentage such as "40%"')
    return given


def _with_local_files(words: list[str], info: ValidationInfo) -> list[str]:
    """Each word that names a file of this machine, alone or after `--flag=`, gets that file's whole path."""
    located = []
    for word in words:
        flag, value = split_flag(word)
        path = _located(value, info)
        located.append(flag + str(path) if os.path.isfile(path) and not value.startswith(_ON_THE_PHONE) else word)
    return located


def split_flag(word: str) -> tuple[str, str]:
    flag, equals, value = word.partition("=")
    return (flag + equals, value) if equals and word.startswith("-") else ("", word)


def local_file(word: str) -> Path | None:
    """The file that a word of a checked command names, if it is one to push."""
    value = split_flag(word)[1]
    return (
        Path(value) if os.path.isabs(value) and os.path.isfile(value) and not value.startswith(_ON_THE_PHONE) else None
    )


LocalPath = Annotated[Path, BeforeValidator(_located)]
Existing = Annotated[LocalPath, AfterValidator(_existing)]
Word = Annotated[str, BeforeValidator(_word)]
Share = Annotated[float, BeforeValidator(_share)]
Minutes = Annotated[float, Field(ge=0, le=100_000)]


class Recipe(Table):
    """The keys are the flags of `heatsoak soak`; docs/soak.md gives the exceptions."""

    package: Annotated[str, _matching(PACKAGE_PATTERN, "a package name, such as com.example.game")] | None = None
    apk: Annotated[list[Existing], BeforeValidator(_one_or_several), _files(".apk"), AfterValidator(_packages)] = []
    reinstall: bool = False
    activity: Annotated[str, _matching(r"([\w.]+/)?[\w.$]+", "an activity, such as .MainActivity")] | None = None
    extras: dict[Word, Annotated[bool | int | float | str, BeforeValidator(_extra)]] = {}
    script: Annotated[LocalPath, AfterValidator(_runnable)] | None = None
    script_args: list[Word] = []
    script_plays: bool = False
    start_on_marker: Word | None = None

    command: Annotated[list[Word], AfterValidator(_with_local_files)] = []
    push: Annotated[list[Existing], BeforeValidator(_one_or_several), _files("")] = []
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
    tags: dict[Word, Word] = {}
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
