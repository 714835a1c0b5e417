"""Arm Streamline: native .apc captures, as folders or zips, and the text that Streamline exports."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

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

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("Streamline")
        group.add_argument(
            "--shader-cores", type=_core_count, metavar="N", help="the GPU's shader cores, if the capture has it wrong"
        )
        group.add_argument("--gpu", type=_gpu_name, metavar="NAME", help="the GPU of a text export, such as Mali-G720")

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        if options.run is not None:
            facts = store.run(options.run).meta.get("facts", {})
            options = replace(options, flags=options.flags | {"mali_of_run": facts.get("mali")})
        return super().load(path, store, options)

    def kind(self, path: Path) -> str:
        return "streamline" if looks_like_capture(path) else "streamline-export"

    def read(self, path: Path, capture: Capture, options: ImportOptions, progress: Progress) -> None:
        if capture.kind == "streamline":
            from heatsoak.importers.streamline.reader import read_apc

            read_apc(path, capture, progress, options.flags.get("shader_cores"))
        else:
            from heatsoak.importers.streamline.export_gpu import find_export_gpu
            from heatsoak.importers.streamline.text_export import read_export

            for file in export_files(path):
                read_export(file, capture, progress, options.flags.get("decimal_mark"))
            given = {"product": options.flags.get("gpu"), "cores": options.flags.get("shader_cores")}
            known = options.flags.get("mali_of_run") or {}
            find_export_gpu(capture, known | {name: value for name, value in given.items() if value})


def _gpu_name(text: str) -> str:
    from heatsoak_agent.sources.mali.table import product_named

    if not product_named(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a GPU that heatsoak knows, such as Mali-G78 or Mali-G720")
    return text


def _core_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 64):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of cores from 1 to 64")
    return int(text)


IMPORTER = StreamlineImporter()
