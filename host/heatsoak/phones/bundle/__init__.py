"""The aarch64 Python that phones run the agent with.

A bundle is a zip of its files and `bundle.json`, which has the format version, the packages that the files came from
and each file's SHA-256.
"""

from __future__ import annotations

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import platformdirs
from filelock import FileLock

from heatsoak.phones.bundle.packages import PINNED, Package
from heatsoak_agent.errors import HeatsoakError

FORMAT = 1
#: Raise this when other files are taken from the packages, so that cached bundles are built again.
RECIPE = 1
PYTHON = "3.13"
LOADER = "lib/ld-linux-aarch64.so.1"
INTERPRETER = "bin/python"
MAX_UNPACKED_BYTES = 100_000_000
_MANIFEST = "bundle.json"
_RELATIVE_PATH = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)


class _NewerBundle(HeatsoakError):
    pass


@dataclass(frozen=True)
class Bundle:
    files: Mapping[str, bytes] = field(repr=False)
    packages: list[Package]

    def save(self, path: Path) -> None:
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}
        packages = [asdict(package) for package in self.packages]
        manifest = json.dumps({"format": FORMAT, "packages": packages, "files": digests}, indent=1, sort_keys=True)
        partial = path.with_name(path.name + ".part")
        with zipfile.ZipFile(partial, "w") as archive:
            for name, data in sorted({**self.files, _MANIFEST: manifest.encode()}.items()):
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Bundle:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format"] > FORMAT:
                    raise _NewerBundle(f"{path}: a newer heatsoak built this bundle; upgrade, or build another")
                files = {name: _checked(archive, name, digest) for name, digest in manifest["files"].items()}
                if not {LOADER, INTERPRETER} <= files.keys():
                    raise ValueError("it holds no interpreter")
                return cls(files, [Package(**fields) for fields in manifest["packages"]])
        except (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, ValueError, TypeError, AttributeError) as error:
            raise HeatsoakError(f"{path}: not a whole heatsoak bundle ({error}); copy or build it again") from error


def _checked(archive: zipfile.ZipFile, name: str, digest: str) -> bytes:
    if not _RELATIVE_PATH.fullmatch(name):
        raise ValueError(f"it names the path {name!r}")
    data = archive.read(name)
    if hashlib.sha256(data).hexdigest() != digest:
        raise ValueError(f"{name} fails its checksum")
    return data


def cache_file() -> Path:
    folder = platformdirs.user_cache_path("heatsoak", appauthor=False, ensure_exists=True)
    return folder / f"python{PYTHON}-aarch64-{RECIPE}.zip"


def cached_bundle(say: Callable[[str], object]) -> Bundle:
    """The bundle in the user's cache, built first if it is missing, damaged or not of the pinned packages."""
    path = cache_file()
    with FileLock(f"{path}.lock"):
        try:
            if set((cached := Bundle.load(path)).packages) == set(PINNED.values()):
                return cached
        except _NewerBundle:
            raise
        except (FileNotFoundError, HeatsoakError):
            pass
        from heatsoak.phones.bundle.build import build

        say("Building the phones' Python from conda-forge. This downloads about 65 MB, once.")
        bundle = build()
        bundle.save(path)
        return bundle
