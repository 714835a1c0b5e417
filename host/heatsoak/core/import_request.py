"""What an import is told, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from heatsoak.core.progress import Progress, unwatched
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.core.records import Run

DecimalMark = Literal["point", "comma"]
MOST_SHADER_CORES = 64
OFFSET_NEEDS_RUN = "--offset-s is a time in a run: name the run with --run"


@dataclass(frozen=True)
class ImportOptions:
    #: The run that a capture belongs to; found by its clocks if not given.
    run: str | None = None
    offset_s: float | None = None
    #: Where `offset_s` came from, to follow "Aligned by".
    offset_source: str = "the offset that was given"
    device: str | None = None
    name: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    ambient_c: float | None = None
    #: Unix time of the start, in place of what the file says.
    started_at: float | None = None
    #: Give back the earlier run, and store nothing, if this file has been imported before.
    skip_repeated: bool = False

    # How to read a log.
    columns: Sequence[str] = ()
    interval_s: float | None = None
    decimal_mark: DecimalMark | None = None
    #: Which of the file's several recordings to read: one app's frames, one device's rows, one list of a document.
    part: str | None = None
    limit_c: float | None = None

    # What a capture leaves out, or has wrong.
    gpu: str | None = None
    shader_cores: int | None = None

    progress: Progress = unwatched


@dataclass(frozen=True)
class Imported:
    run: Run
    #: What was assumed, skipped or lost, a sentence each.
    warnings: list[str] = field(default_factory=list)
    #: The file was added to `run`, which was already there.
    attached: bool = False
    #: The stored run that came from an identical file. It is `run` itself if no second copy was stored.
    repeats: str | None = None


def unix_time(date: str) -> float:
    """From ISO 8601. A time with no zone is local."""
    try:
        return datetime.fromisoformat(date).timestamp()
    except (ValueError, OverflowError, OSError):
        raise HeatsoakError(f"{date!r} is not a date such as 2025-03-01 or 2025-03-01T22:30") from None
