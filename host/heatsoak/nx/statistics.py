"""An imported statistics capture, as a run's document keeps it. Counters are named as in Arm's reader."""

from __future__ import annotations

import hashlib
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from heatsoak.core.records import Run
from heatsoak.results.base import Document
from heatsoak.store import Store, versioned
from heatsoak_agent.errors import HeatsoakError

_DOCUMENT_PREFIX = "nx_statistics."

Cycles = Annotated[int, Field(ge=0, lt=2**63)]


class Chain(BaseModel):
    """Operations that the compiler fused. Nothing divides the chain's cycles among them."""

    operators: list[str]
    labels: list[str]
    #: Summed over the graph's dispatches.
    counters: dict[str, Cycles]


class Dispatch(BaseModel):
    id: int
    #: For each of the graph's chains.
    chain_cycles: list[Cycles]
    counters: dict[str, Cycles]


class Graph(BaseModel):
    name: str
    chains: list[Chain]
    dispatches: list[Dispatch] = Field(min_length=1)
    #: Operations that probably ran on shader cores.
    shader_labels: list[str]

    @model_validator(mode="after")
    def _every_dispatch_has_every_chain(self) -> Self:
        if any(len(one.chain_cycles) != len(self.chains) for one in self.dispatches):
            raise ValueError("a dispatch lacks a chain")
        return self


class Statistics(Document):
    name: str
    gpu: str
    #: 0 counts sections, which overlap; 1 counts units and stalls. Their cycles cannot be compared.
    mode: int
    graphs: list[Graph]
    warnings: list[str]
    simulated: bool = False

    def document_name(self) -> str:
        """By content, so that a second import of a capture replaces the first."""
        return _DOCUMENT_PREFIX + hashlib.sha256(self.model_dump_json(include={"graphs"}).encode()).hexdigest()[:12]


def save_statistics(store: Store, run_id: str, statistics: Statistics) -> None:
    versioned.write(store, f"run:{run_id}", statistics.document_name(), statistics)


def statistics_of(store: Store, run: Run) -> list[Statistics]:
    try:
        found = versioned.read_all(store, f"run:{run.id}", _DOCUMENT_PREFIX, Statistics)
    except ValidationError:
        raise HeatsoakError(f"the NX statistics of run {run.id} are damaged; import the capture again") from None
    return sorted(found, key=lambda one: one.name)
