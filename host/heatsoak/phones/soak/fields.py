"""The kinds of value in a soak's flags and plan. Each checks what it is given, and a `Mistake` names the key."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from heatsoak.phones import PACKAGE_PATTERN
from heatsoak_agent.errors import HeatsoakError

#: A word of a command that starts with one of these means the phone's file, even if this machine has one too.
_ON_THE_PHONE = ("/data/local/", "/system/", "/vendor/", "/apex/", "/bin/", "/dev/", "/proc/", "/sys/", "/sdcard/")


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
Package = Annotated[str, _matching(PACKAGE_PATTERN, "a package name, such as com.example.game")]
Activity = Annotated[str, _matching(r"([\w.]+/)?[\w.$]+", "an activity, such as .MainActivity")]
Apks = Annotated[list[Existing], BeforeValidator(_one_or_several), _files(".apk"), AfterValidator(_packages)]
Files = Annotated[list[Existing], BeforeValidator(_one_or_several), _files("")]
Extra = Annotated[bool | int | float | str, BeforeValidator(_extra)]
Script = Annotated[LocalPath, AfterValidator(_runnable)]
Command = Annotated[list[Word], AfterValidator(_with_local_files)]
