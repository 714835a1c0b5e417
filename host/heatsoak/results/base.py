"""What every result is built from."""

from __future__ import annotations

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field


class Result(BaseModel):
    """A reply, or a part of one. Fields with defaults are always sent, and the schema says so."""

    # Validators are built on first use, so that a command pays only for the results that it shows.
    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)


class Document(Result):
    """A result that is stored. Raise `VERSION`, and the default of `v` with it, when its meaning changes."""

    VERSION: ClassVar[int] = 1
    v: int = 1


class Interval(Result):
    """A value with its 90% interval. The ends are null where there is nothing to work one out from."""

    value: float
    low: float | None
    high: float | None


class Worded(Result):
    """A figure to show as it is, so that every page and command words it alike."""

    label: str
    text: str
    interval: str = Field(default="", description="The 90% interval; empty where there is none.")
