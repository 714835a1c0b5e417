"""Files that other tools wrote. Each format is one module or package here that defines `IMPORTER`."""

from __future__ import annotations

import importlib
import pkgutil
from pathlib import Path

from heatsoak.importers.base import Importer, naming
from heatsoak.importers.sizes import check_zip_directory
from heatsoak_agent.errors import HeatsoakError


def importers() -> list[Importer]:
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return sorted((module.IMPORTER for module in modules if hasattr(module, "IMPORTER")), key=lambda one: one.order)


def importer_for(path: Path) -> Importer:
    if not path.exists():
        raise HeatsoakError(f"{path}: no such file or folder")
    with naming(path):
        if path.is_file():
            check_zip_directory(path)
        for importer in importers():
            if importer.claims(path):
                return importer
    raise HeatsoakError(f"{path}: the folder is not a capture or a Streamline export; name the logs in it instead")
