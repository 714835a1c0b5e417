"""What every importer is, and the part of `heatsoak inspect` that all formats share."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heatsoak.core.import_request import Imported, ImportOptions
    from heatsoak.core.records import Column, Event
    from heatsoak.store import Store


class Importer:
    #: Lower is asked first; a format that is hard to recognise goes last.
    order = 50

    def claims(self, path: Path) -> bool:
        """Judged quickly, from names and first bytes."""
        raise NotImplementedError

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Flags of this format's own, for `inspect` and `import`."""

    def inspect(self, path: Path, options: ImportOptions) -> dict[str, Any]:
        """The document that `heatsoak inspect --json` prints."""
        raise NotImplementedError

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        """Store the file. On any failure the store is left as it was."""
        raise NotImplementedError


def contents(
    kind: str, duration_s: float, series: dict[str, Any], events: Sequence[Event], warnings: Sequence[str]
) -> dict[str, Any]:
    """What `heatsoak inspect --json` prints of every format. `series` has each one's count, min, max and sum."""
    markers = sorted((event for event in events if event.kind == "marker"), key=lambda event: event.t_s)
    return {
        "kind": kind,
        "duration_s": duration_s,
        "series": series,
        "markers": [{"t_s": event.t_s, "text": event.text} for event in markers],
        "spans": sum(event.kind == "span" for event in events),
        "warnings": list(warnings),
    }


def statistics(series: Mapping[str, Column]) -> dict[str, Any]:
    """For `contents`, headline series first."""
    return {
        name: {"count": len(values), "min": float(values.min()), "max": float(values.max()), "sum": float(values.sum())}
        for name in sorted(series, key=lambda name: ("." in name, name))
        if len(values := series[name].values)
    }
