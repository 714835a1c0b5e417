"""Runs and their notes, as commands and routes show them, and the changes that users can ask for."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    StringConstraints,
    WrapSerializer,
    WrapValidator,
)
from pydantic_core import CoreSchema
from typing_extensions import TypedDict

from heatsoak.core import limits
from heatsoak.core.records import Kind, RunMeta, State
from heatsoak.results.advice import Advice
from heatsoak.results.base import Result, Worded
from heatsoak.results.summary import Summary
from heatsoak_agent.rules import AMBIENT_RANGE_C

_T = TypeVar("_T")


class _NothingRequired:
    """`Result` has the schema promise every field, and pydantic would extend that to a TypedDict's optional keys."""

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        described = handler(schema)
        parts: list[object] = [described]
        while parts:
            if isinstance(part := parts.pop(), list):
                parts += part
            elif isinstance(part, dict):
                part = handler.resolve_ref_schema(part)
                part.pop("required", None)
                parts += part.values()
        return described


#: Described in the schema, but passed on as it was stored: an agent of another release must not break a reply.
AsSent = Annotated[
    _T, WrapValidator(lambda value, _: value), WrapSerializer(lambda value, _: value), _NothingRequired()
]
Ranking = Literal["time_to_throttle_s", "sustained_over_peak", "low_1pct_fps"]
Name = Annotated[str, StringConstraints(max_length=limits.NAME_CHARACTERS)]
Key = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_CHARACTERS)]
Text = Annotated[str, StringConstraints(max_length=limits.TEXT_CHARACTERS)]
Sentence = Annotated[str, StringConstraints(min_length=1, max_length=limits.TEXT_CHARACTERS)]
Time = Annotated[float, Field(ge=-limits.LATEST_T_S, le=limits.LATEST_T_S)]


class SourceHealth(TypedDict, total=False):
    """One of an agent's sources. `state` is `working`, or else `reason` and `remedy` explain it."""

    state: str
    reason: str
    remedy: str
    cost_ms: float | None


class RunView(Result):
    id: str
    device: str = Field(description="The device's id.")
    device_name: str
    kind: Kind
    state: State
    name: str = Field(description="Empty if nobody has named it.")
    title: str = Field(description="Its name, or else what ran and where.")
    label: str = Field(description="The title, with the build, device and start that tell runs of one name apart.")
    simulated: bool
    started_at: float = Field(description="Unix time of t_s = 0; by the host's clock if the device's was wrong.")
    duration_s: float
    samples: int = Field(description="Readings stored.")
    tags: AsSent[dict[str, str]]
    pinned: bool
    parent: str | None = Field(description="For a capture, the run in which it was taken, `offset_s` after its start.")
    offset_s: float | None
    meta: AsSent[RunMeta]
    summary: Summary | None
    texts: dict[str, str] = Field(description="The figures that a list shows, by metric, as the run's page words them.")


class RunDetail(RunView):
    advice: Advice | None
    advice_figures: list[Worded]
    health: AsSent[dict[str, SourceHealth] | None]
    missing: AsSent[dict[str, str] | None] = Field(description="Why each absent series is absent.")


class RunPage(Result):
    total: int = Field(description="How many runs match, on all pages.")
    offset: int
    runs: list[RunView]


class Deleted(Result):
    id: str
    deleted: bool = True


class RunChange(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")
    name: Name | None = None
    tags: Annotated[dict[Key, Text], Field(max_length=limits.TAGS_PER_RUN)] | None = Field(
        default=None, description="Replaces all of the run's tags."
    )
    set_tags: dict[Key, Text | None] | None = Field(
        default=None, description="Changes only the tags named; null removes one."
    )
    pinned: bool | None = None
    device: Key | None = Field(default=None, description="Of an imported run: a device's id or name, or a new name.")
    started_at: Annotated[float, Field(ge=0, le=limits.LATEST_START)] | None = Field(
        default=None, description="Of an imported run: its start, in Unix time."
    )
    ambient_c: Annotated[float, Field(ge=AMBIENT_RANGE_C[0], le=AMBIENT_RANGE_C[1])] | None = Field(
        default=None, description="The room's temperature; null, if given, makes it unknown."
    )


class NewEvent(BaseModel):
    model_config = ConfigDict(extra="forbid")
    text: Sentence
    kind: Literal["note", "marker"] = "note"
    t_s: Time | None = Field(default=None, description="By default, the run's newest reading.")
    end_s: Time | None = None


class NoteChange(BaseModel):
    """What is left out stays as it is. An `end_s` of null makes the note one of a moment."""

    model_config = ConfigDict(extra="forbid")
    text: Sentence | None = None
    t_s: Time | None = None
    end_s: Time | None = None
