"""Gives the wheel a folder `heatsoak_data`, with the little that heatsoak needs of two large packages.

As dependencies of the installed program, uplot-python (through IPython) and py-rattler would add 150 MB.
"""

from __future__ import annotations

from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig
from rattler import Channel


class DataHook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = TemporaryDirectory()
        channel = Path(self._scratch.name, "conda-forge.url")
        channel.write_text(Channel("conda-forge").base_url, encoding="utf-8")
        uplot = Path(str(distribution("uplot-python").locate_file("uplot/static")))
        for file in (channel, uplot / "uPlot.iife.js", uplot / "uPlot.min.css"):
            build_data["force_include"][str(file)] = f"heatsoak_data/{file.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
