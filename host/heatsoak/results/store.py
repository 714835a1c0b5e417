"""What `heatsoak store` prints."""

from __future__ import annotations

from pydantic import Field

from heatsoak.results.base import Result


class StoreInfo(Result):
    store: str
    bytes: int
    devices: int
    runs: int
    samples: int
    retention_days: float | None
    host: str | None = Field(description="The URL of a host on this machine that serves it.")


class Copied(Result):
    source: str = Field(serialization_alias="from")
    to: str
    runs: int


class Retained(Result):
    retention_days: float | None
    expired: list[str] = Field(description="The runs whose raw values went just now.")
