"""What every importer is, and the part of `heatsoak inspect` that all formats share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.results.imports import Contents, Marker, SeriesContents
from heatsoak_agent.errors import HeatsoakError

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

    def inspect(self, path: Path, options: ImportOptions) -> Contents:
        raise NotImplementedError

    def load(self, path: Path, store: Store, options: ImportOptions) -> Imported:
        """Store the file. On any failure the store is left as it was."""
        raise NotImplementedError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before an error's message, since an import may be given many."""
    try:
        yield
    except HeatsoakError as error:
        error.args = (f"{path}: {error}",)
        raise


def contents(
    kind: str, duration_s: float, series: Mapping[str, SeriesContents], events: Sequence[Event], warnings: Sequence[str]
) -> Contents:
    markers = sorted((event for event in events if event.kind == "marker"), key=lambda event: event.t_s)
    return Contents(
        kind=kind,
        duration_s=duration_s,
        series=dict(series),
        markers=[Marker(t_s=event.t_s, text=event.text) for event in markers],
        spans=sum(event.kind == "span" for event in events),
        warnings=list(warnings),
    )


def statistics(series: Iterable[tuple[str, Column]]) -> dict[str, SeriesContents]:
    """For `contents`, headline series first."""
    found = {
        name: SeriesContents(
            count=len(values), min=values.min().item(), max=values.max().item(), sum=values.sum().item()
        )
        for name, column in series
        if len(values := column.values)
    }
    return {name: found[name] for name in sorted(found, key=lambda name: ("." in name, name))}
