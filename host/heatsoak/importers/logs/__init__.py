"""Logs that people already have: CSV, TSV, JSON, JSON lines, and what shell loops and monitors print.

text -> table (`delimited`, `documents`, `loops`, `tools`) -> numbers and times -> series (`meanings`, `units`,
`mapping`) -> `storing`.
Whatever is assumed on the way is said in a note. Where two readings are equally likely, the file is refused with
the flag that settles it.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.importers.base import Importer, contents, statistics
from heatsoak.results.imports import Contents

if TYPE_CHECKING:
    from heatsoak.store import Store


class LogImporter(Importer):
    # A log has no signature, so it gets every file that no other format claims.
    order = 100

    def claims(self, path: Path) -> bool:
        return not path.is_dir()

    def inspect(self, path: Path, options: ImportOptions) -> Contents:
        from heatsoak.importers.logs.log import read_log

        log = read_log(path, options)
        return contents("log", log.duration_s, statistics(log.series.items()), log.events, log.notes)

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        from heatsoak.importers.logs.storing import store_log

        return store_log(path, store, options)


IMPORTER = LogImporter()
