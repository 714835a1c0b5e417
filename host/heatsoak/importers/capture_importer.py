"""What the importers of all profiler formats share. Each only fills in a `Capture`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.core.import_request import OFFSET_NEEDS_RUN, Imported, ImportOptions
from heatsoak.core.progress import Progress
from heatsoak.importers.base import Importer, naming
from heatsoak.results.imports import Contents
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.captures.model import Capture
    from heatsoak.store import Store

_STEPS = 1000
#: Storing a capture takes about twice as long as reading it.
_READING_STEPS = 330


class CaptureImporter(Importer):
    def kind(self, path: Path) -> str:
        raise NotImplementedError

    def read(self, path: Path, capture: Capture, options: ImportOptions, progress: Progress) -> None:
        raise NotImplementedError

    def inspect(self, path: Path, options: ImportOptions) -> Contents:
        from heatsoak.importers.capture_contents import contents

        with self.opened(path, options) as capture:
            return contents(capture)

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        from heatsoak.captures.storing import store_capture

        if options.run is not None:
            store.run(options.run)  # a mistyped run should not cost the time to read the file
        elif options.offset_s is not None:
            raise HeatsoakError(OFFSET_NEEDS_RUN)
        with self.opened(path, replace(options, progress=_part(options.progress, 0, _READING_STEPS))) as capture:
            name = options.name or path.resolve().name.removesuffix(".zip").removesuffix(".apc")
            with naming(path):
                progress = _part(options.progress, _READING_STEPS, _STEPS)
                return store_capture(capture, store, replace(options, name=name, progress=progress))

    @contextmanager
    def opened(self, path: Path, options: ImportOptions) -> Iterator[Capture]:
        from heatsoak.captures.comparable import core_count_notes
        from heatsoak.captures.model import Capture
        from heatsoak.captures.regions import add_regions

        with Capture(self.kind(path)) as capture:
            with naming(path):
                self.read(path, capture, options, options.progress)
            add_regions(capture)
            if capture.gpu:
                capture.notes[:0] = core_count_notes(capture.gpu)
            yield capture


def _part(progress: Progress, first: int, last: int) -> Progress:
    return lambda done, total: progress(first + (last - first) * done // max(total, 1), _STEPS)
