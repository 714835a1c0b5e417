"""Arm Streamline: native .apc captures, as folders or zips, and the text that Streamline exports."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.core.progress import Progress
from heatsoak.importers.capture_importer import CaptureImporter
from heatsoak.importers.streamline.container import looks_like_capture
from heatsoak.importers.streamline.export_files import export_files

if TYPE_CHECKING:
    from heatsoak.captures.model import Capture
    from heatsoak.store import Store


class StreamlineImporter(CaptureImporter):
    order = 10

    def claims(self, path: Path) -> bool:
        return looks_like_capture(path) or bool(export_files(path))

    def __init__(self, gpu_of_run: Mapping[str, Any] | None = None) -> None:
        """A text export does not name its GPU, but the run that it is placed in has the agent's `mali` facts."""
        self._gpu_of_run = dict(gpu_of_run or {})

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        gpu = None if options.run is None else store.run(options.run).gpu_facts
        return CaptureImporter.load(StreamlineImporter(gpu), path, store, options)

    def kind(self, path: Path) -> str:
        return "streamline" if looks_like_capture(path) else "streamline-export"

    def read(self, path: Path, capture: Capture, options: ImportOptions, progress: Progress) -> None:
        if capture.kind == "streamline":
            from heatsoak.importers.streamline.reader import read_apc

            read_apc(path, capture, progress, options.shader_cores)
        else:
            from heatsoak.importers.streamline.export_gpu import find_export_gpu
            from heatsoak.importers.streamline.text_export import read_export

            for file in export_files(path):
                read_export(file, capture, progress, options.decimal_mark)
            given = {"product": options.gpu, "cores": options.shader_cores}
            find_export_gpu(capture, self._gpu_of_run | {name: value for name, value in given.items() if value})


IMPORTER = StreamlineImporter()
