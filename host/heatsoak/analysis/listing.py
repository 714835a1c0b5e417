"""A run as the commands and the API show it: its record, with its summary."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from heatsoak.analysis.summary import cached_summary, summary
from heatsoak.core.import_request import Imported
from heatsoak.core.records import Run

if TYPE_CHECKING:
    from heatsoak.store import Store


def describe_run(store: Store, run: Run, fresh: bool = True) -> dict[str, Any]:
    summarised = None if run.kind == "capture" else (summary if fresh else cached_summary)(store, run)
    return {**asdict(run), "device_name": store.device_names().get(run.device, run.device), "summary": summarised}


def describe_import(store: Store, imported: Imported) -> dict[str, Any]:
    return {
        **describe_run(store, store.run(imported.run.id)),
        "warnings": imported.warnings,
        "attached": imported.attached,
    }
