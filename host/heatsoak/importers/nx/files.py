"""A capture's files, in a folder or a zip. Only listed files can be read, so no path in a document leads outside."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from heatsoak.importers.zips import check_readable, member_name
from heatsoak_agent.errors import HeatsoakError

MANIFEST = "capture.json"
MOST_FILES = 50_000
MOST_BYTES = 4 << 30
#: Unzipping, or pulling an app's folder, puts the capture a level or two down.
_PLACES = (MANIFEST, f"*/{MANIFEST}", f"*/*/{MANIFEST}")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


class Damaged(HeatsoakError):
    """One part of a capture cannot be used. The rest may be."""


@dataclass(frozen=True)
class Files:
    name: str
    #: By path from the capture's root, with `/`.
    sizes: dict[str, int]
    _read: Callable[[str], bytes]

    def __post_init__(self) -> None:
        if len(self.sizes) > MOST_FILES or sum(self.sizes.values()) > MOST_BYTES:
            raise HeatsoakError(
                f"it has more than {MOST_FILES} files or {MOST_BYTES >> 30} GiB; capture fewer dispatches with the "
                "layer's dispatch_filter"
            )

    def read(self, path: str, most_bytes: int) -> bytes:
        if path not in self.sizes:
            raise Damaged(f"{path[:120]} is missing")
        if self.sizes[path] > most_bytes:
            raise Damaged(f"{path} is larger than {most_bytes >> 20} MiB")
        try:
            return self._read(path)
        except _ZIP_ERRORS as error:
            raise Damaged(f"{path} cannot be read ({error})") from error


def looks_like_capture(path: Path) -> bool:
    if path.is_dir():
        return any(map(_is_manifest, _manifests_under(path)))
    if path.name == MANIFEST:
        return _is_manifest(path)
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(_manifests_in(archive))
    except _ZIP_ERRORS:
        return False


@contextmanager
def open_files(path: Path) -> Iterator[Files]:
    if path.is_dir() or path.name == MANIFEST:
        found = list(filter(_is_manifest, _manifests_under(path))) if path.is_dir() else [path]
        root = Path(_only(list(map(str, found)))).parent.resolve()
        yield Files(root.name, dict(_plain_files(root)), lambda name: (root / name).read_bytes())
        return
    with zipfile.ZipFile(path) as archive:
        prefix = _only(_manifests_in(archive)).removesuffix(MANIFEST)
        members = {
            member_name(one).removeprefix(prefix): one
            for one in archive.infolist()
            if member_name(one).startswith(prefix)
        }
        # Statistics are mostly zeros and shrink a thousandfold, so sizes are limited and ratios are not.
        for member in members.values():
            check_readable(member)

        def read(name: str) -> bytes:
            with archive.open(members[name]) as member:
                return member.read(members[name].file_size)

        yield Files(path.stem, {name: one.file_size for name, one in members.items()}, read)


def _is_manifest(path: Path) -> bool:
    """Other tools have a capture.json too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"statistics_mode" in file.read(1 << 16).replace(b"\0", b"") or any(path.parent.glob("pipeline_*/"))


def _manifests_under(folder: Path) -> list[Path]:
    return next((found for place in _PLACES if (found := list(folder.glob(place)))), [])


def _manifests_in(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in map(member_name, archive.infolist()) if name.rpartition("/")[2] == MANIFEST]


def _only(manifests: list[str]) -> str:
    if len(manifests) != 1:
        raise HeatsoakError(f"it holds {len(manifests)} NX statistics captures; name one of them")
    return manifests[0]


def _plain_files(root: Path) -> Iterator[tuple[str, int]]:
    """No links, and one more than is allowed at most."""
    paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    plain = (path for path in paths if not path.is_symlink() and path.is_file())
    for _, path in zip(range(MOST_FILES + 1), plain, strict=False):
        yield path.relative_to(root).as_posix(), path.stat().st_size
