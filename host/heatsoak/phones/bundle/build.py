"""Cut conda-forge's aarch64 Python and glibc down to what the agent needs. Nothing that is downloaded is run here."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from elftools.elf.elffile import ELFFile

from heatsoak.phones.bundle import INTERPRETER, LOADER, PYTHON, Bundle
from heatsoak.phones.bundle.download import download
from heatsoak.phones.elf import needed_libraries

_STDLIB = f"lib/python{PYTHON}"
_UNUSED = re.compile(
    "_asyncio|_codecs_.*|_ctypes_test|_elementtree|_interp.*|_pydecimal|_pyrepl|_test.*|_?xx.*|asyncio|config-3|curses|"
    "dbm|doctest|ensurepip|idlelib|multiprocessing|pdb|pydoc.*|sqlite3|test|tkinter|turtle.*|unittest|venv|wsgiref|xml.*"
)
# glibc opens this by name when a thread exits, so no file lists it as needed.
_UNWINDER = "libgcc_s.so.1"


def build() -> Bundle:
    with tempfile.TemporaryDirectory(prefix="heatsoak-", ignore_cleanup_errors=True) as folder:
        packages = download(Path(folder))
        return Bundle(trimmed(Path(folder)), packages)


def trimmed(folder: Path) -> dict[str, bytes]:
    """The bundle's files, from a folder with one unpacked package in each subfolder."""
    libraries = _libraries(folder)
    files = {}
    interpreter = (folder / "python" / "bin" / f"python{PYTHON}").read_bytes()
    wanted = {Path(LOADER).name, _UNWINDER} | _needed(interpreter)
    files[INTERPRETER] = _stripped(interpreter)
    for name, data in _modules(folder):
        if name.endswith(".so"):
            needs = _needed(data)
            if not needs <= libraries.keys():
                continue  # ssl, sqlite3 and others whose libraries were not fetched
            wanted |= needs
            data = _stripped(data)
        files[name] = _always_fresh(data) if name.endswith(".pyc") else data
    while wanted:
        name = wanted.pop()
        data = libraries[name].read_bytes()
        files[f"lib/{name}"] = _stripped(data)
        wanted |= {other for other in _needed(data) if f"lib/{other}" not in files}
    for licence in folder.glob("*/info/licenses/*"):
        if licence.is_file():
            files[f"licenses/{licence.parents[2].name}/{licence.name}"] = licence.read_bytes()
    return files


def _libraries(folder: Path) -> dict[str, Path]:
    """Shared libraries by the name they are asked for, which is `libz.so.1` for `libz.so.1.3.2`."""
    found = {}
    for path in [*folder.glob("*/lib/*.so.*"), *folder.glob("*/*/sysroot/lib64/*.so.*")]:
        stem, _, version = path.name.partition(".so.")
        found[f"{stem}.so.{version.partition('.')[0]}"] = path
    return found


def _modules(folder: Path) -> Iterator[tuple[str, bytes]]:
    for stdlib in folder.glob(f"*/{_STDLIB}"):
        for path in stdlib.rglob("*"):
            relative = path.relative_to(stdlib)
            module = next((part for part in relative.parts if part not in ("lib-dynload", "__pycache__")), "")
            unused = _UNUSED.fullmatch(module.partition(".")[0]) or ".opt-" in path.name
            if path.suffix in (".py", ".pyc", ".so") and not unused:
                yield f"{_STDLIB}/{relative.as_posix()}", path.read_bytes()


def _needed(binary: bytes) -> set[str]:
    return needed_libraries(ELFFile(BytesIO(binary)))


def _stripped(binary: bytes) -> bytes:
    """Only what the loader maps. Debug data and the section table follow it, and are most of the file."""
    end = max(segment["p_offset"] + segment["p_filesz"] for segment in ELFFile(BytesIO(binary)).iter_segments())
    kept = bytearray(binary[:end])
    kept[0x28:0x30] = bytes(8)  # e_shoff
    kept[0x3C:0x40] = bytes(4)  # e_shnum, e_shstrndx
    return bytes(kept)


def _always_fresh(bytecode: bytes) -> bytes:
    """Mark bytecode as unchecked (PEP 552): the time stamp that it expects of its source does not survive the trip."""
    return bytecode[:4] + (1).to_bytes(4, "little") + bytecode[8:]
