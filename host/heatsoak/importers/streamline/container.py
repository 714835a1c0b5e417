"""Finds a capture's files in a folder or a zip. Nothing is ever extracted: members are read as streams."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from heatsoak.importers.sizes import MAX_RATIO
from heatsoak.importers.zips import check_readable, member_name
from heatsoak_agent.errors import HeatsoakError

DATA = "0000000000"
_RATIO_APPLIES_FROM = 16 << 20
_ESCAPING = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


class Container:
    def size(self, name: str) -> int | None:
        """None if the capture has no such file."""
        raise NotImplementedError

    def open(self, name: str) -> IO[bytes]:
        raise NotImplementedError


class _Folder(Container):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def size(self, name: str) -> int | None:
        path = self._folder / name
        return path.stat().st_size if path.is_file() else None

    def open(self, name: str) -> IO[bytes]:
        return (self._folder / name).open("rb")


class _Zip(Container):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        members = {member_name(member): member for member in archive.infolist()}
        for name, member in members.items():
            _check(name, member)
        folder = _only_shallowest([name for name in members if _is_data(name)]).removesuffix(DATA)
        self._members = {name[len(folder) :]: member for name, member in members.items() if name.startswith(folder)}

    def size(self, name: str) -> int | None:
        return self._members[name].file_size if name in self._members else None

    def open(self, name: str) -> IO[bytes]:
        member = self._members[name]
        check_readable(member)
        if member.header_offset < 0:
            raise zipfile.BadZipFile("a member starts before the file does")
        return self._archive.open(member)


def looks_like_capture(path: Path) -> bool:
    if path.name == DATA or path.name.lower().endswith((".apc", ".apc.zip")):
        return True
    if path.is_dir():
        return bool(_data_files(path))
    try:
        with zipfile.ZipFile(path) as archive:
            return any(_is_data(member_name(member)) for member in archive.infolist())
    except (*_ZIP_ERRORS, OSError):
        return False


@contextmanager
def open_container(path: Path) -> Iterator[Container]:
    if path.is_dir():
        yield _Folder((path / _only_shallowest(_data_files(path))).parent)
    elif path.name == DATA:
        yield _Folder(path.parent)
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                yield _Zip(archive)
        except _ZIP_ERRORS as error:
            raise HeatsoakError(f"the zip is truncated or damaged ({error}); copy it again") from error


def _is_data(name: str) -> bool:
    return name.rpartition("/")[2] == DATA


def _data_files(folder: Path) -> list[str]:
    """Unzipping often puts the capture one level down."""
    found = (path for pattern in (DATA, f"*/{DATA}") for path in folder.glob(pattern) if path.is_file())
    return [path.relative_to(folder).as_posix() for path in found]


def _only_shallowest(names: list[str]) -> str:
    """A capture may hold a second data file, under `energy/`."""
    if not names:
        raise HeatsoakError(f"not a Streamline capture: it has no data file ({DATA})")
    depth = min(name.count("/") for name in names)
    shallowest = [name for name in names if name.count("/") == depth]
    if len(shallowest) > 1:
        raise HeatsoakError(f"it holds {len(shallowest)} captures; name each .apc by itself")
    return shallowest[0]


def _check(name: str, member: zipfile.ZipInfo) -> None:
    if _ESCAPING.search(name):
        raise HeatsoakError(f"refused: the path {name[:80]!r} leaves the archive")
    if member.file_size > max(_RATIO_APPLIES_FROM, MAX_RATIO * member.compress_size):
        raise HeatsoakError(
            f"refused as a zip bomb: {name[:80]!r} would grow more than {MAX_RATIO} times, to {member.file_size >> 20} "
            "MiB; if you trust it, unzip it and import the folder"
        )
