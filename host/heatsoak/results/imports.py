"""What a file holds, and what has to be asked before it can be read."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import ConfigDict, Field, SerializeAsAny

from heatsoak.core.records import StartClocks
from heatsoak.results.base import Document, Result


class SeriesContents(Result):
    """Counts stay integers, so that their sums are exact."""

    count: int
    min: int | float
    max: int | float
    sum: int | float


class CounterContents(SeriesContents):
    unit: str
    kind: str = Field(serialization_alias="class")


class Marker(Result):
    t_s: float
    text: str


class Contents(Result):
    """What `heatsoak inspect` says of every format."""

    kind: str
    duration_s: float
    series: dict[str, SerializeAsAny[SeriesContents]]
    markers: list[Marker]
    spans: int
    warnings: list[str]

    def plain(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return self.model_dump(mode="json", by_alias=True)


class CaptureContents(Contents):
    #: The spans on each track.
    tracks: dict[str, int]
    frames: int
    #: What is known of the GPU, and under `totals` its counters as the agent would count them.
    mali: dict[str, str | int | dict[str, float]] | None
    clocks: StartClocks | None
    #: Whatever the file says of its recorder and its device, which differs from format to format.
    facts: dict[str, Any]
    #: How much of each kind could not be used.
    skipped: dict[str, int]


class ChainContents(Result):
    operators: list[str]
    labels: list[str]
    cycles: int


class DispatchContents(Result):
    id: int
    graph: str
    cycles: int
    chains: list[ChainContents]


class NxContents(Contents):
    mode: int
    dispatches: list[DispatchContents]


class Choice(Result):
    """One answer to a question: send the file again with `option` set to `value`."""

    label: str
    #: A parameter of `POST /v1/imports`, and with dashes a flag of `heatsoak import`. A `column` adds to earlier ones.
    option: Literal["column", "interval_s", "decimal_mark", "part"]
    #: Null where the user has to type it.
    value: str | None


class Question(Result):
    text: str
    choices: list[Choice]


class Preview(Result):
    """The first rows, as they were cut into columns."""

    columns: list[str]
    rows: list[list[str]]


class Refusal(Result):
    """Why a file was not stored. It has a `question` if an answer would settle it."""

    # Other refusals have `detail` alone.
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    detail: str
    question: Question | None = None
    preview: Preview | None = None


class RecordedSeries(Result):
    name: str
    unit: str
    #: Streamline's class, such as `delta` or `absolute`.
    kind: str = Field(alias="class")


class CaptureDocument(Document):
    """What is too long for a stored capture's `meta`."""

    #: The headlines first.
    series: list[RecordedSeries] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    #: For placing it later. Null if the file has none, or if the release that stored it did not keep them.
    clocks: StartClocks | None = None


class FileImports(Document):
    """The runs that came from files with one digest, oldest first. Some may have been deleted since."""

    runs: list[str]
