"""What an import is told, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from heatsoak.core.progress import Progress, unwatched

if TYPE_CHECKING:
    from heatsoak.core.records import Run


@dataclass(frozen=True)
class ImportOptions:
    #: The run that a capture belongs to; found by its clocks if not given.
    run: str | None = None
    offset_s: float | None = None
    device: str | None = None
    name: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    ambient_c: float | None = None
    #: The values of the flags that importers added themselves, by `dest`.
    flags: dict[str, Any] = field(default_factory=dict)
    progress: Progress = unwatched


@dataclass(frozen=True)
class Imported:
    run: Run
    #: What was assumed, skipped or lost, a sentence each.
    warnings: list[str] = field(default_factory=list)
    #: The file was added to `run`, which was already there.
    attached: bool = False
