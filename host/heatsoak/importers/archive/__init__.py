"""A whole run with its captures, as `heatsoak export` writes it: a zip file.

`heatsoak.json` holds `v`, the device with its documents, and for each run its record, series names, clock pairs and
documents. Run N has its events in `N/events.json`, and its series M in `N/M.t_s` and `N/M.values`, as little-endian
doubles.
"""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.importers.base import Importer, contents, statistics
from heatsoak.results.imports import Contents

if TYPE_CHECKING:
    from heatsoak.store import Store

VERSION = 1
MANIFEST = "heatsoak.json"


def events_entry(run: int) -> str:
    return f"{run}/events.json"


def series_entries(run: int, series: int) -> tuple[str, str]:
    return f"{run}/{series}.t_s", f"{run}/{series}.values"


class ArchiveImporter(Importer):
    order = 5

    def claims(self, path: Path) -> bool:
        if not path.is_file():
            return False
        try:
            with zipfile.ZipFile(path) as archive:
                return MANIFEST in archive.namelist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            # One that was cut short has lost its list of contents, and is still ours to report.
            return path.suffix.lower() == ".heatsoak"

    def inspect(self, path: Path, options: ImportOptions) -> Contents:
        from heatsoak.importers.archive.reading import open_archive

        with open_archive(path) as archive:
            run, *captures = (entry.run for entry in archive.manifest.runs)
            note = f"It holds run {run.id}{' (simulated)' * run.simulated} and {len(captures)} of its captures."
            return contents("archive", run.duration_s, statistics(archive.series(0)), archive.events(0), [note])

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        from heatsoak.importers.archive.storing import store_archive

        return store_archive(path, store, options)


IMPORTER = ArchiveImporter()
