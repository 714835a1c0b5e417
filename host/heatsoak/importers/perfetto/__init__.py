"""Perfetto traces: their counters, GPU work and frames. A Streamline capture embeds one as its Mali Timeline."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.core.import_request import ImportOptions
from heatsoak.core.progress import Progress
from heatsoak.importers.capture_importer import CaptureImporter
from heatsoak.importers.perfetto.packets import starts_like_trace
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.captures.model import Capture

_SUFFIXES = (".pftrace", ".perfetto-trace", ".perfetto_trace", ".perfetto")


class PerfettoImporter(CaptureImporter):
    order = 20

    def claims(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return path.suffix.lower() in _SUFFIXES or starts_like_trace(file)

    def kind(self, path: Path) -> str:
        return "perfetto"

    def read(self, path: Path, capture: Capture, options: ImportOptions, progress: Progress) -> None:
        from heatsoak.importers.perfetto.trace import Trace

        trace, size = Trace(capture), path.stat().st_size
        with path.open("rb") as file:
            trace.read(file, lambda: progress(file.tell(), size))
        trace.finish(layer=options.part)
        if not trace.packets:
            raise HeatsoakError("it is truncated, or is not a Perfetto trace in protobuf form")
        if capture.empty:
            capture.notes.append("The trace has no GPU, thermal, frequency or counter track.")


IMPORTER = PerfettoImporter()
