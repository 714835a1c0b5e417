"""Opens a run archive, and trusts nothing in it."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from heatsoak.core import limits
from heatsoak.core.records import ClockPair, Column, DeviceRecord, Event, Run
from heatsoak.importers import sizes
from heatsoak.importers.archive import MANIFEST, VERSION, events_entry, series_entries
from heatsoak.importers.base import naming
from heatsoak.importers.zips import check_readable
from heatsoak.store import NewerFormat
from heatsoak_agent.errors import HeatsoakError

#: Each entry is held in memory whole. This is 64 million values, or three days of frames at 240 fps.
ENTRY_BYTES = 512 * limits.MIB
ARCHIVE_BYTES = 16_384 * limits.MIB
_FINITE = ConfigDict(allow_inf_nan=False)


def _few_enough_tags(run: object) -> object:
    tags = run.get("tags") if isinstance(run, dict) else None
    if isinstance(tags, dict) and len(tags) > limits.ITEMS_PER_DOCUMENT:
        raise ValueError(f"a run has more than {limits.ITEMS_PER_DOCUMENT:,} tags, the limit")
    return run


# Every list stops at its first bad item: pydantic otherwise describes each one, and aborts when memory runs out.
class Entry(BaseModel):
    model_config = _FINITE
    run: Annotated[Run, BeforeValidator(_few_enough_tags)]
    series: Annotated[list[str], Field(max_length=limits.SERIES_PER_RUN, fail_fast=True)]
    clock_pairs: Annotated[list[ClockPair], Field(fail_fast=True)]
    documents: dict[str, Any]


class Manifest(BaseModel):
    model_config = _FINITE
    device: DeviceRecord | None
    device_documents: dict[str, Any]
    runs: Annotated[list[Entry], Field(min_length=1, max_length=1000, fail_fast=True)]


class Archive:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        if sum(entry.file_size for entry in file.infolist()) > ARCHIVE_BYTES:
            raise HeatsoakError(f"it unpacks to more than {ARCHIVE_BYTES >> 30} GiB, the limit")
        document = self._json(MANIFEST)
        version = document.get("v") if isinstance(document, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise NewerFormat(f"it is a version {version} archive, and this release reads {VERSION}; upgrade heatsoak")
        self.manifest = Manifest.model_validate(document)

    def events(self, run: int) -> list[Event]:
        events: TypeAdapter[list[Event]] = TypeAdapter(Annotated[list[Event], Field(fail_fast=True)], config=_FINITE)
        return events.validate_python(self._json(events_entry(run)))

    def series(self, run: int) -> Iterator[tuple[str, Column]]:
        for number, name in enumerate(self.manifest.runs[run].series):
            t_s, values = (np.frombuffer(self._read(one, ENTRY_BYTES), "<f8") for one in series_entries(run, number))
            if len(t_s) != len(values) or not (np.isfinite(t_s).all() and np.isfinite(values).all()):
                raise ValueError(f"the times and values of {name!r} do not fit")
            yield name, Column(t_s, values)

    def _json(self, name: str) -> Any:
        data = self._read(name, sizes.JSON_BYTES)
        sizes.check_json(name, len(data), sizes.json_values(data))
        return json.loads(data)

    def _read(self, name: str, most: int) -> bytes:
        member = self._file.getinfo(name)
        check_readable(member, "import the file as 'heatsoak export' wrote it")
        size = member.file_size
        if size > most:
            raise HeatsoakError(f"{name} unpacks to more than {most >> 20} MiB, the limit")
        with self._file.open(name) as entry:
            # Asking for a size keeps an entry that lies about its own from filling memory.
            return entry.read(size + 1)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    """Damage, wherever in the block it is met, becomes one line that names the file."""
    try:
        with naming(path), zipfile.ZipFile(path) as file:
            yield Archive(file)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise HeatsoakError(f"{path}: the archive is damaged ({place}: {first['msg']})") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, OverflowError, RuntimeError) as error:
        raise HeatsoakError(f"{path}: the archive is damaged or cut short ({error})") from error
