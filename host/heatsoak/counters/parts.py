"""The GPU's queues, its cores' units and NX's units, by the names that users see."""

from __future__ import annotations

from dataclasses import dataclass

from heatsoak.counters.derived import Totals
from heatsoak.results.explain import QueueKind

# Each formula's queue: its name, which changes between generations, and its kind.
_QUEUES: dict[str, tuple[str, QueueKind]] = {
    "MaliFragQueueUtil": ("fragment", "fragment"),
    "MaliMainQueueUtil": ("main phase (fragment)", "fragment"),
    "MaliNonFragQueueUtil": ("non-fragment", "non-fragment"),
    "MaliVertQueueUtil": ("vertex", "non-fragment"),
    "MaliBinningQueueUtil": ("binning", "non-fragment"),
    "MaliCompQueueUtil": ("compute", "non-fragment"),
    "MaliNeuralQueueUtil": ("neural", "neural"),
}
CORE_UNITS = {
    "MaliALUUtil": "arithmetic",
    "MaliLSUtil": "load/store",
    "MaliTexUtil": "texture",
    "MaliVarUtil": "varying",
}

#: NX's units: the name, and the two letters that stand for it in Arm's counters and statistics.
NX_COMPUTING_UNITS = {"convolution": "ce", "vector": "ve", "transform": "tu", "motion": "me"}
NX_MOVING_UNITS = {"input reader": "ir", "weight fetch": "wf", "output writer": "ow"}
NX_UNITS = NX_COMPUTING_UNITS | NX_MOVING_UNITS
#: The formula that gives each one's load.
NX_LOADS = {f"MaliNX{code.upper()}Util": name for name, code in NX_UNITS.items()}


@dataclass(frozen=True)
class Queue:
    name: str
    kind: QueueKind
    #: Of GPU active cycles.
    share: float


def queues_of(totals: Totals) -> list[Queue]:
    """The busiest first."""
    queues = [Queue(*_QUEUES[name], value / 100) for name, value in totals.values.items() if name in _QUEUES]
    return sorted(queues, key=lambda queue: -queue.share)


def without_nx(product: str) -> str:
    return f"This {product} has no NX: its driver lists no neural block."
